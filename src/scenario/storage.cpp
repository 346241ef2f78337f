#include "scenario/storage.hpp"

#include "scenario/mechanisms.hpp"

namespace fabricast::inline scenario {

void declare_params(Params& params, StorageSettings& storage) {
  params.add("network", storage.network,
             "Network that carries storage traffic: a separate one, or the compute fabric");
  params.add("servers", storage.servers, "Number of storage servers; default: one per 128 GPUs", {1, 16384});
  params.add("ports_per_server", storage.ports_per_server,
             "NICs per storage server, each at the link rate of its network", {1, 16});
  params.add("server_rate", storage.server_rate,
             "Read and write bandwidth of one storage server's drives (default assumed)",
             {gigabytes_per_second(0.01), gigabytes_per_second(1e4)});
  params.add(
      "traffic_class", storage.traffic_class,
      "On the compute fabric: priority or virtual lane of storage traffic; default: the fabric's data_class",
      {0, kTrafficClassCount - 1});
  params.add("hosts", storage.hosts,
             "On an imported compute fabric: the storage servers, such as oss[01-08]; default: the adapters "
             "that the cluster does not use");
  params.add("fabric", storage.fabric, "For a separate network: its fabric, by name");
  params.add("nics_per_node", storage.nics_per_node, "For a separate network: storage NICs per GPU server",
             {1, 16});
  params.add("nic_rate", storage.nic_rate, "For a separate network: link rate",
             {gigabits_per_second(1), gigabits_per_second(6400)});
  params.add("oversubscription", storage.oversubscription,
             "For a separate network: oversubscription ratio of each tier, from the leaves upward", {1, 64});
  params.add("checkpoint", storage.checkpoint_mode,
             "Checkpoint mode: blocking stalls the job until its state is in storage, asynchronous only "
             "until it is in host memory");
  params.add("checkpoint_interval", storage.checkpoint_interval,
             "Training time between checkpoints (default assumed)", {microseconds(1), seconds(7 * 86400)});
  params.add("checkpoint_size", storage.checkpoint_size,
             "Checkpoint size of each job that runs in steps; default: parameter_size x trainable parameters",
             {Bytes(1), gibibytes(1 << 20)});
  params.add("parameter_size", storage.bytes_per_parameter,
             "Checkpoint bytes per trainable parameter; the default is a 16-bit weight, its 32-bit master "
             "copy and Adam's two moments",
             {Bytes(1), Bytes(1024)});
  params.add("token_size", storage.bytes_per_token,
             "Dataset bytes read per training token: a token ID for text, far more for images and video",
             {Bytes(0), gibibytes(1)});
}

}  // namespace fabricast::inline scenario
