#include <gmock/gmock.h>

#include "analysis/bench/bench.hpp"
#include "support/scenarios.hpp"

namespace fabricast::bench {
namespace {

TEST(Bench, SharpSpeedupIsBelowTwoAndRequiresCollnet) {
  const auto simulate_all_reduce_time = [&](std::string_view fabric, std::string_view collnet) {
    const Scenario scenario = load_test_scenario({"cluster.gpus=512", collnet});
    Warnings warnings;
    return run_bench(scenario, design::find_fabric(scenario, fabric, {}), Collective::AllReduce,
                     std::array{gibibytes(4)}, {}, warnings)
        .rows.front()
        .time;
  };
  const Duration baseline_time = simulate_all_reduce_time("infiniband", "nccl.collnet_enable=0");
  EXPECT_THAT(baseline_time / simulate_all_reduce_time("infiniband-sharp", "nccl.collnet_enable=1"),
              testing::AllOf(testing::Gt(1.1), testing::Lt(2)));
  EXPECT_EQ(simulate_all_reduce_time("infiniband-sharp", "nccl.collnet_enable=0"), baseline_time);
}

}  // namespace
}  // namespace fabricast::bench
