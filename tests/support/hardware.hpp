// Test hardware with round parameter values, so that expected times can be calculated by hand.
#pragma once

#include <numeric>
#include <vector>

#include "network/topology/rank_placement.hpp"
#include "scenario/cluster.hpp"

namespace fabricast {

inline Server make_test_server() {
  Server server;
  server.scaleup_rate = gigabytes_per_second(450);
  server.nic_rate = gigabytes_per_second(50);
  server.pcie_rate = gigabytes_per_second(1000);
  server.host_staging_rate = gigabytes_per_second(100);
  return server;
}

/// Returns Hopper's tuner constants with zero-cost kernels, so that only links limit a collective.
inline CollectiveLibraryParams make_zero_overhead_library() {
  const auto make_rates = [](double one_node, double two_nodes, double many_nodes) {
    return ByNodeCount<Rate>{gigabytes_per_second(one_node), gigabytes_per_second(two_nodes),
                             gigabytes_per_second(many_nodes)};
  };
  CollectiveLibraryParams library;
  library.tuner = {.scaleup_fraction = 0.824,
                   .intra_node_channel_rate = gigabytes_per_second(60),
                   .inter_node_channel_rate = gigabytes_per_second(48),
                   .ll_rate_limit = make_rates(141, 39, 20.4),
                   .ring_ll128_rate_limit = gigabytes_per_second(36.7),
                   .tree_rate_limit = make_rates(38.7, 41.4, 36),
                   .tree_ll128_rate_limit = make_rates(36.7, 36.7, 29),
                   .nvls_tree_rate_limit = make_rates(1, 57.7, 45.5)};
  constexpr Rate kUnlimited(1e30);
  library.nvls_efficiency = 1;
  library.scaleup_efficiency = 1;
  library.channel_rate = library.nvls_rate = kUnlimited;
  library.ll_proxy_rate = library.p2p_channel_rate = kUnlimited;
  return library;
}

inline std::vector<network::GpuId> make_strided_gpus(int count, int stride = 1) {
  std::vector<network::GpuId> gpus;
  gpus.reserve(count);
  for (int i = 0; i < count; ++i) gpus.emplace_back(i * stride);
  return gpus;
}

}  // namespace fabricast
