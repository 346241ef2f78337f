#include <gtest/gtest.h>

#include "support/hardware.hpp"
#include "workload/collective/collective_plan.hpp"

namespace fabricast::workload {
namespace {

class LatencyModelTest : public testing::Test {
 protected:
  CollectivePlan make_plan(Collective collective, Bytes size, int node_count,
                           const TokenRouting& routing = {}) const {
    return CollectivePlanner({server_, library_, settings_, false, plugin_})
        .plan_collective(collective, size, {8 * node_count, node_count, 8, 8, 1}, routing);
  }

  Server server_ = make_test_server();
  CollectiveLibraryParams library_ = make_zero_overhead_library();
  NcclSettings settings_;
  NetworkPlugin plugin_;
};

TEST_F(LatencyModelTest, TreeAddsProxyDelayToEveryChunkExceptFirst) {
  settings_.algo = {scenario::Algorithm::Tree};
  settings_.proto = {Protocol::Simple};
  const CollectivePlan baseline_plan = make_plan(Collective::AllReduce, gibibytes(1), 4);
  library_.proxy_step_latency[2] = microseconds(8);
  const CollectivePlan delayed_plan = make_plan(Collective::AllReduce, gibibytes(1), 4);
  ASSERT_EQ(delayed_plan.message_count, 2048 / delayed_plan.channel_count);
  EXPECT_EQ(delayed_plan.time_bounds.back().fixed_time - baseline_plan.time_bounds.back().fixed_time,
            microseconds(6) * (delayed_plan.message_count - 1));
}

TEST_F(LatencyModelTest, NvlsFillGrowsFromTwoToFourStagesWithLoopCount) {
  settings_.algo = {scenario::Algorithm::Nvls};
  const auto compute_fill_stages = [&](Bytes size) {
    const CollectivePlan plan = make_plan(Collective::AllReduce, size, 1);
    return plan.pipeline_fill.fixed_time / (plan.slice_size * (plan.channel_count * plan.head_count) /
                                            (server_.scaleup_rate * plan.scaleup_efficiency));
  };
  EXPECT_NEAR(compute_fill_stages(mebibytes(1)), 2, 0.01);
  EXPECT_NEAR(compute_fill_stages(gibibytes(16)), 4, 0.01);
}

TEST_F(LatencyModelTest, HostPostedTokensAddOneRoundTrip) {
  const TokenRouting routing{ExpertKernel::LowLatency};
  const DependencyChainCost gpu_posted =
      make_plan(Collective::Dispatch, mebibytes(1), 4, routing).pipeline_fill;
  plugin_.latency = microseconds(10);
  const DependencyChainCost host_posted =
      make_plan(Collective::Dispatch, mebibytes(1), 4, routing).pipeline_fill;
  EXPECT_EQ(gpu_posted.crossing_count, 1);
  EXPECT_EQ(host_posted.crossing_count, 3);
  EXPECT_EQ(host_posted.fixed_time - gpu_posted.fixed_time, microseconds(30));
  EXPECT_EQ(make_plan(Collective::Dispatch, mebibytes(1), 1, routing).pipeline_fill.crossing_count, 0);
}

}  // namespace
}  // namespace fabricast::workload
