#include "network/topology/clos_scaling.hpp"

#include <gtest/gtest.h>

#include <algorithm>

#include "network/routing/clos_routes.hpp"
#include "network/topology/clos.hpp"

namespace fabricast::network {
namespace {

/// Returns the highest tier on the static paths from NIC 0 to every other NIC.
int find_max_tier_used(const ClosShape& shape) {
  const Topology topology = build_clos(shape, gigabits_per_second(400));
  const ClosRoutes routes(shape, topology);
  int max_tier = 0;
  for (int nic = 1; nic < shape.nic_count; ++nic) {
    walk_path(
        topology, NicId(0), NicId(nic),
        [&](NodeId node) { return routes.get_static_next_hop(node, NicId(nic)); },
        [&](LinkId link) {
          max_tier = std::max(max_tier, topology.get_node(topology.get_link(link).to).tier);
        });
  }
  return max_tier;
}

TEST(ClosScaling, PreservesTiersAndOversubscription) {
  for (const TopologyKind kind : {TopologyKind::Rail, TopologyKind::FatTree}) {
    for (const int server_count : {40, 128, 1000, 16384}) {
      for (const int nics_per_server : {1, 4, 8}) {
        for (const double ratio : {1, 2, 3}) {
          SCOPED_TRACE(testing::Message() << get_enum_name(kind) << ' ' << server_count << ' '
                                          << nics_per_server << ' ' << ratio);
          const ClosShape original = design_clos({kind, server_count, nics_per_server, 64, {ratio}});
          const ClosShape scaled = scale_down_clos(original, 16, server_count / 16.0);
          EXPECT_EQ(scaled.nic_count, 16 * nics_per_server);
          EXPECT_EQ(find_max_tier_used(scaled), original.tiers.size());
          EXPECT_NEAR(scaled.tiers[0].get_oversubscription() / original.tiers[0].get_oversubscription(), 1,
                      0.15);
        }
      }
    }
  }
}

}  // namespace
}  // namespace fabricast::network
