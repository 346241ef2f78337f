#include "scenario/collective_library.hpp"

namespace fabricast::inline scenario {
namespace {

constexpr Range kLibraryRateRange(Rate(1e7), Rate(1e13));
constexpr Range kLibraryDelayRange(Duration(), seconds(0.01));
constexpr Range kLibraryFractionRange(0.05, 1);

void declare_tuner_params(Params& params, TunerConstants& tuner) {
  params.add("tuner_scaleup_share", tuner.scaleup_fraction,
             "Fraction of scaleup_rate that NCCL's ring search assumes. All tuner_ keys affect only the "
             "selection of algorithm, protocol and channel count",
             kLibraryFractionRange);
  params.add_required("tuner_inside_channel", tuner.intra_node_channel_rate,
                      "Highest per-channel bandwidth that the ring search tries within one node",
                      kLibraryRateRange);
  params.add_required("tuner_across_channel", tuner.inter_node_channel_rate,
                      "Highest per-channel bandwidth that the ring search tries across nodes",
                      kLibraryRateRange);
  params.add("tuner_wide_channels", tuner.prefers_wide_channels,
             "Do not double the channel count when there are more than four rings below 50 GB/s each");
  params.add_required("tuner_ll_cap", tuner.ll_rate_limit,
                      "Tuner's limit on total LL protocol bandwidth, for 1, 2 and more nodes",
                      kLibraryRateRange);
  params.add_required("tuner_ring_ll128_cap", tuner.ring_ll128_rate_limit,
                      "Tuner's limit on Ring LL128 bandwidth per channel", kLibraryRateRange);
  params.add_required("tuner_tree_cap", tuner.tree_rate_limit,
                      "Tuner's limit on Tree bandwidth per channel, for 1, 2 and more nodes",
                      kLibraryRateRange);
  params.add_required("tuner_tree_ll128_cap", tuner.tree_ll128_rate_limit,
                      "Tuner's limit on Tree LL128 bandwidth per channel, for 1, 2 and more nodes",
                      kLibraryRateRange);
  params.add_required("tuner_nvls_tree_cap", tuner.nvls_tree_rate_limit,
                      "Tuner's limit on NVLSTree bandwidth per channel, for 1, 2 and more nodes",
                      kLibraryRateRange);
  params.add("tuner_nvls_tree_corrected", tuner.nvls_tree_corrected,
             "Apply Tree's size-dependent correction factor to NVLSTree too, where each server is its own "
             "scale-up domain");
  params.add(
      "tuner_ring_plateau", tuner.ring_plateau_factor,
      "Tuner's multiplier on the inter-node latency of Ring with the Simple protocol (NCCL's plateau effect)",
      {1, 10});
}

}  // namespace

void declare_params(Params& params, CollectiveLibraryParams& library) {
  params.add_required("launch", library.launch_latency,
                      "Launch and completion overhead of one collective kernel", kLibraryDelayRange);
  params.add("scaleup_efficiency", library.scaleup_efficiency,
             "Payload bandwidth as a fraction of the nominal scaleup_rate", kLibraryFractionRange);
  params.add_required("channel_rate", library.channel_rate,
                      "Throughput of one channel (thread block) with the Simple protocol", kLibraryRateRange);
  params.add_required(
      "local_hop", library.local_hop_latency,
      "Latency of one hop between GPUs of a scale-up domain, for the LL, LL128 and Simple protocols",
      kLibraryDelayRange);
  params.add_required("network_hop", library.network_hop_latency,
                      "Software latency added to each hop across the fabric, for LL, LL128 and Simple",
                      kLibraryDelayRange);
  params.add_required(
      "proxy_step", library.proxy_step_latency,
      "Time that a ring step waits for the slowest of many CPU proxy threads, for LL, LL128 and Simple",
      kLibraryDelayRange);
  params.add_required("ll_proxy_rate", library.ll_proxy_rate,
                      "Rate at which the CPU proxy thread checks one channel's LL flags", kLibraryRateRange);
  params.add("tree_share", library.tree_rate_fraction,
             "Fraction of channel_rate available to a channel that both reduces and broadcasts in a tree",
             kLibraryFractionRange);
  params.add(
      "nvls_efficiency", library.nvls_efficiency,
      "Fraction of the scale-up payload bandwidth that NVLink SHARP (NVLS) reaches; 0 if the GPU has no NVLS",
      {0, 1});
  params.add("nvls_channels", library.nvls_channel_counts, "NVLS channel count, for 1, 2 and more nodes",
             {1, kMaxChannels});
  params.add_required("nvls_latency", library.nvls_latency,
                      "Latency of one NVLS scatter, reduce and gather through the NVSwitch",
                      kLibraryDelayRange);
  params.add_required("nvls_rate", library.nvls_rate, "Throughput of one NVLS channel", kLibraryRateRange);
  params.add_required("nvls_chunk_overhead", library.nvls_chunk_overhead,
                      "Time overhead of each chunk that an NVLS channel passes to a NIC", kLibraryDelayRange);
  params.add("p2p_chunk", library.p2p_chunk_size,
             "Chunk size of point-to-point (send/receive) transfers across the fabric",
             {kibibytes(4), mebibytes(4)});
  params.add_required("p2p_channel_rate", library.p2p_channel_rate,
                      "Throughput of one point-to-point channel across the fabric", kLibraryRateRange);
  params.add("nic_efficiency", library.nic_efficiency,
             "NIC utilization that the library sustains to one peer, as a fraction", kLibraryFractionRange);
  params.add("many_peer_efficiency", library.many_peer_efficiency,
             "NIC utilization that the library sustains to several peers, as in trees and all-to-all",
             kLibraryFractionRange);
  params.add(
      "token_latency", library.token_latency,
      "Fixed latency of a DeepEP-style MoE dispatch or combine, in addition to launch and transfer time",
      {Duration(), seconds(1)});
  params.add("token_nic_efficiency", library.token_nic_efficiency,
             "NIC utilization that MoE dispatch and combine kernels sustain, as a fraction",
             kLibraryFractionRange);
  declare_tuner_params(params, library.tuner);
}

}  // namespace fabricast::inline scenario
