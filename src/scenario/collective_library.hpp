// Parameters of the collective library (NCCL or RCCL) on one GPU generation: tuner constants and kernel
// performance.
#pragma once

#include <array>

#include "scenario/nccl.hpp"
#include "scenario/param.hpp"

namespace fabricast::inline scenario {

/// One value each for the LL, LL128 and Simple protocols.
template <class T>
using ByProtocol = std::array<T, 3>;
/// One value each for one node, two nodes, and more than two.
template <class T>
using ByNodeCount = std::array<T, 3>;

/// Constants of NCCL's tuner. They affect only the selection of algorithm, protocol and channel count.
struct TunerConstants {
  double scaleup_fraction = 0.8;
  Rate intra_node_channel_rate;
  Rate inter_node_channel_rate;
  bool prefers_wide_channels = true;
  ByNodeCount<Rate> ll_rate_limit;
  Rate ring_ll128_rate_limit;
  ByNodeCount<Rate> tree_rate_limit;
  ByNodeCount<Rate> tree_ll128_rate_limit;
  ByNodeCount<Rate> nvls_tree_rate_limit;
  bool nvls_tree_corrected = false;
  double ring_plateau_factor = 1.4;
};

struct CollectiveLibraryParams : CatalogEntry {
  TunerConstants tuner;

  double nvls_efficiency = 0;
  ByNodeCount<int> nvls_channel_counts{16, 16, 16};
  Bytes p2p_chunk_size = kibibytes(128);

  Duration launch_latency;
  double scaleup_efficiency = 0.8;
  Rate channel_rate;
  ByProtocol<Duration> local_hop_latency;
  ByProtocol<Duration> network_hop_latency;
  ByProtocol<Duration> proxy_step_latency;
  Rate ll_proxy_rate;
  double tree_rate_fraction = 0.5;
  Duration nvls_latency;
  Rate nvls_rate;
  Duration nvls_chunk_overhead;
  Rate p2p_channel_rate;
  double nic_efficiency = 1;
  double many_peer_efficiency = 1;

  Duration token_latency;
  double token_nic_efficiency = 1;
};
void declare_params(Params& params, CollectiveLibraryParams& library);

}  // namespace fabricast::inline scenario
