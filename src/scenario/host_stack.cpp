#include "scenario/host_stack.hpp"

namespace fabricast::inline scenario {

void declare_params(Params& params, HostStack& host) {
  constexpr Range kSoftwareDelayRange(Duration(), seconds(0.01));
  constexpr Range kChunkSizeRange(kibibytes(4), mebibytes(128));
  params.add(
      "kernel_bypass", host.kernel_bypass,
      "NICs transfer data by RDMA. If false, the kernel's network stack copies it and GPUDirect is off");
  params.add("core_rate", host.core_rate,
             "Kernel networking throughput of one CPU core, which is also the limit of one socket",
             {gigabits_per_second(0.1), gigabits_per_second(6400)});
  params.add("network_cores", host.network_core_count,
             "CPU cores per server that are available to kernel networking", {1, 4096});

  NetworkPlugin& plugin = host.plugin;
  params.add("plugin_latency", plugin.latency,
             "Latency that NCCL's network plugin, such as aws-ofi-nccl, adds to every message",
             kSoftwareDelayRange);
  params.add("plugin_eager_limit", plugin.eager_limit,
             "Largest message that the plugin sends eagerly; a larger one also waits for plugin_rendezvous",
             {Bytes(0), gibibytes(1)});
  params.add("plugin_rendezvous", plugin.rendezvous_latency,
             "Latency of the rendezvous handshake with the receiver", kSoftwareDelayRange);
  params.add("plugin_rate", plugin.message_rate,
             "Per-stripe rate of the plugin; each message is delayed by the time of one stripe at this rate",
             {gigabits_per_second(0.1), Rate(1e13)});
  params.add("plugin_stripe", plugin.stripe_size,
             "Stripe size; the plugin splits a larger message into stripes that are sent in parallel",
             kChunkSizeRange);
  params.add("plugin_efficiency", plugin.efficiency,
             "NIC utilization with the plugin, relative to NCCL's built-in verbs transport", {0.05, 1});
  params.add("plugin_reported_latency", plugin.reported_latency,
             "Latency that the plugin reports to NCCL's tuner; it affects only the algorithm selection",
             kSoftwareDelayRange);
  params.add("plugin_buffsize", plugin.buffer_size, "The plugin's default for nccl.buffsize",
             {kibibytes(32), gibibytes(1)});
  params.add("plugin_p2p_chunk", plugin.p2p_chunk_size, "The plugin's default for nccl.p2p_net_chunksize",
             kChunkSizeRange);
  params.add("plugin_nvls_chunk", plugin.nvls_chunk_size, "The plugin's chunk size for NVLSTree",
             kChunkSizeRange);
}

}  // namespace fabricast::inline scenario
