#include "scenario/nccl.hpp"

namespace fabricast::inline scenario {

void declare_params(Params& params, NcclSettings& nccl) {
  constexpr Range kChannelRange(1, kMaxChannels);
  params.add(
      "algo", nccl.algo,
      "Algorithms that NCCL's tuner may select; default: all. Send, receive and all-to-all always use P2P");
  params.add("proto", nccl.proto,
             "Protocols that NCCL's tuner may select; default: all that are safe on the hardware");
  params.add("min_nchannels", nccl.min_nchannels, "Minimum number of channels (also NCCL_MIN_CTAS)",
             kChannelRange);
  params.add("max_nchannels", nccl.max_nchannels, "Maximum number of channels (also NCCL_MAX_CTAS)",
             kChannelRange);
  params.add("nchannels_per_net_peer", nccl.nchannels_per_net_peer,
             "Point-to-point channels per peer across the fabric; default: derived from the NIC rate",
             kChannelRange);
  params.add("buffsize", nccl.buffsize,
             "Buffer size per connection for the Simple protocol, which limits the bytes in flight",
             {kibibytes(32), gibibytes(1)});
  params.add("p2p_net_chunksize", nccl.p2p_net_chunksize,
             "Chunk size of point-to-point transfers across the fabric; default: the library's p2p_chunk",
             {kibibytes(4), mebibytes(128)});
  params.add("ib_qps_per_connection", nccl.ib_qps_per_connection,
             "Queue pairs per connection on every fabric; default: each fabric's qps", {1, 128});
  params.add("ib_split_data_on_qps", nccl.ib_split_data_on_qps,
             "Split each message across all queue pairs, instead of using them round-robin");
  params.add("cross_nic", nccl.cross_nic,
             "0: a ring enters and leaves a server through the same NIC; 1: through two NICs, crossing "
             "rails; 2: through two NICs, swapped in the next server so that each link stays on its rail",
             {0, 2});
  params.add("pxn_disable", nccl.pxn_disable,
             "Disables PXN, which forwards data over NVLink to the NIC on the destination's rail");
  params.add("nvls_enable", nccl.nvls_enable,
             "Enables NVLink SHARP (NVLS), reduction in the NVSwitch, on GPUs that support it");
  params.add("collnet_enable", nccl.collnet_enable,
             "Enables CollNet, reduction in the fabric's switches (SHARP); default: true if the fabric has "
             "in_switch_reduction");
  params.add("pat_enable", nccl.pat_enable,
             "Enables the PAT (parallel aggregated trees) algorithm, which requires one GPU per node; "
             "default: true");
}

}  // namespace fabricast::inline scenario
