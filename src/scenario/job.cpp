#include "scenario/job.hpp"

#include "scenario/cluster.hpp"

namespace fabricast::inline scenario {

void declare_params(Params& params, CollectiveSpec& collective) {
  params.add_required("op", collective.op, "Collective operation, over all of the job's GPUs");
  params.add_required(
      "size", collective.size,
      "Total buffer size, as nccl-tests reports it; for dispatch and combine, the size of one GPU's tokens",
      {Bytes(1), kMaxMessageSize});
  params.add("times", collective.iteration_count,
             "Number of iterations; they reuse the same connections, which are new at the first", {1, 1e6});
  params.add("gap", collective.iteration_gap, "Idle time between iterations", {Duration(), seconds(3600)});
  TokenRouting& routing = collective.routing;
  params.add("expert_kernel", routing.kernel, "For dispatch and combine: the MoE communication kernel");
  params.add("experts", routing.expert_count,
             "For dispatch and combine: total number of experts over all GPUs", {1, 4096});
  params.add("top_k", routing.top_k,
             "For dispatch and combine: number of experts that each token is routed to", {1, 4096});
  params.add("expert_groups", routing.group_count,
             "For dispatch and combine: number of equal-sized expert groups in node-limited routing",
             {1, 256});
  params.add("top_groups", routing.top_groups,
             "For dispatch and combine: maximum number of expert groups per token", {1, 256});
  params.add("expert_spread", routing.load_spread,
             "For dispatch and combine: expert load imbalance, as standard deviation over mean", {0, 4});
}

void declare_params(Params& params, TrafficSpec& traffic) {
  params.add("pattern", traffic.pattern,
             "Traffic pattern, with one endpoint per NIC and no collective library");
  params.add("size", traffic.size, "Size of each flow", {Bytes(1), kMaxMessageSize});
  params.add("senders", traffic.sender_count,
             "Number of senders in an incast; default: all NICs except the receiver", {1, kMaxGpus});
  params.add("file", traffic.file,
             "An htsim connection matrix or ns-3 flow file, as an alternative to pattern and size");
}

void declare_params(Params& params, JobSpec& job) {
  params.add("name", job.name, "Name of the job, for reports and for references from other sections");
  params.add("kind", job.kind, "Type of job; it determines which other keys apply");
  params.add("gpus", job.gpus,
             "Number of GPUs for this job; default: an equal part of the GPUs that other jobs do not claim",
             {1, kMaxGpus});
  params.add("share", job.gpu_hour_fraction,
             "Time-shares the cluster: this job's fraction of all GPU-hours. gpus is then the size of one "
             "run, by default the entire cluster. Unrelated to comm_share",
             {0.001, 1});
  params.add(
      "traffic_class", job.traffic_class,
      "Ethernet priority or InfiniBand virtual lane of this job's traffic; default: the fabric's data_class",
      {0, 7});
  constexpr Range kDurationRange(Duration(), seconds(7 * 86400));
  params.add("placement", job.placement, "Placement policy of this job; default: network.placement");
  params.add("hosts", job.hosts, "Servers of this job as a Slurm host list, such as gpu[001-016,020]");
  params.add("start", job.arrival_time, "Arrival time of the job", kDurationRange);
  params.add("stay", job.lifetime,
             "Lifetime of the job: it repeats its work for this duration and then departs", kDurationRange);
  params.add("repeat", job.repeat,
             "The job repeats its work, as background load, while other jobs are measured; default: true if "
             "it trains, serves or sets stay");
  params.add("copies", job.copy_count,
             "Number of identical jobs; each gets gpus GPUs, or an equal part of hosts", {1, 4096});
  params.add("stagger", job.copy_arrival_interval, "Time between the arrivals of consecutive copies",
             kDurationRange);
}

}  // namespace fabricast::inline scenario
