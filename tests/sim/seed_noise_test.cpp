#include <gtest/gtest.h>

#include "sim/parallelism_search.hpp"
#include "support/scenarios.hpp"

namespace fabricast::sim {
namespace {

TEST(ParallelismSearch, SeedNoiseDeterminesSimulatedSeedCount) {
  const auto count_simulated_seeds = [](std::string_view setting) {
    const Scenario scenario = load_test_scenario(
        {"cluster.gpus=32", "part.ethernet-51.2t.ports=8", "network.topology=fat-tree", "flow.probes=false",
         "job.model=llama-3.1-8b", "job.global_batch=32", "job.pp=1", setting});
    const Fabric& fabric = design::find_fabric(scenario, "roce-default", {});
    Warnings warnings;
    const design::Network network(design::design_network(scenario, fabric, warnings));
    return ParallelismSearch(scenario, network, 2, {.thread_count = 1}, warnings)
        .select_parallelism(fabric, network)
        .seed_results.size();
  };
  EXPECT_EQ(count_simulated_seeds("flow.seed_noise=0"), 1);
  EXPECT_EQ(count_simulated_seeds("flow.seed_noise=1000"), 4);
}

}  // namespace
}  // namespace fabricast::sim
