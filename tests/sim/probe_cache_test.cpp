#include <gtest/gtest.h>

#include "sim/simulation.hpp"
#include "support/fabric_keys.hpp"
#include "support/scenarios.hpp"

namespace fabricast::sim {
namespace {

/// Returns the time of a permutation on each of `fabrics`, simulated in that order on one network.
std::vector<Duration> simulate_fabrics_in_order(const Scenario& scenario,
                                                const std::vector<Fabric>& fabrics) {
  Warnings warnings;
  const design::Network network(
      design::design_network(scenario, design::find_fabric(scenario, "roce-default", {}), warnings));
  const std::vector<PreparedJob> jobs = prepare_jobs(scenario, warnings);
  std::vector<Duration> times;
  times.reserve(fabrics.size());
  for (const Fabric& fabric : fabrics)
    times.push_back(Simulation(scenario, fabric, network, {}).run(jobs).jobs.front().time);
  return times;
}

TEST(ProbeCache, ResultsOfSameNamedFabricsAreIndependentOfSimulationOrder) {
  // At 800 Gb/s these NICs have two ports, so a probe's line rate depends on the load balancing.
  const Scenario scenario = load_test_scenario(
      {"cluster.gpu=b300", "cluster.gpus=64", "network.topology=fat-tree", "part.ethernet-51.2t.ports=16",
       "network.oversubscription=2", "job.kind=traffic", "job.pattern=permutation", "job.size=2MB"});
  const Fabric& original = design::find_fabric(scenario, "roce-default", {});
  for (const std::string_view change :
       {"load_balancing=adaptive", "congestion_control=none", "dcqcn_variant=paper", "hop_latency=5us"}) {
    Fabric variant = original;
    set_fabric_keys(variant, change);
    const std::vector<Duration> forward = simulate_fabrics_in_order(scenario, {original, variant});
    const std::vector<Duration> backward = simulate_fabrics_in_order(scenario, {variant, original});
    EXPECT_NE(forward[0], forward[1]) << change;
    EXPECT_EQ(forward[0], backward[1]) << change;
    EXPECT_EQ(forward[1], backward[0]) << change;
  }
}

}  // namespace
}  // namespace fabricast::sim
