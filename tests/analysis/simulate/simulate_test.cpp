#include "analysis/simulate/simulate.hpp"

#include <gmock/gmock.h>

#include "support/error_matchers.hpp"
#include "support/scenarios.hpp"

namespace fabricast::simulate {
namespace {

using testing::Contains;
using testing::IsEmpty;

class SimulateTest : public testing::Test {
 protected:
  using Settings = std::initializer_list<std::string_view>;

  SimulateAnalysis run_simulate(std::string_view fabric, Settings settings) {
    const Scenario scenario = load_test_scenario(settings);
    return simulate_scenario(scenario, design::find_fabric(scenario, fabric, {}), {}, warnings);
  }

  Warnings warnings;
};

TEST_F(SimulateTest, WarnsAboutUnusedSettings) {
  run_simulate("infiniband", {"cluster.gpus=16", "job.kind=collective", "job.op=all_reduce", "job.size=1MB",
                              "network.oversubscription=2", "nccl.collnet_enable=1", "fabric.roce.qps=2",
                              "fabric.infiniband.dcqcn_timer=55us", "fabric.infiniband.headroom=1kB"});
  for (const char* key : {"oversubscription", "collnet_enable", "qps", "dcqcn_timer", "headroom"}) {
    EXPECT_THAT(warnings.get_messages(), Contains(HasSubstrings(key, "has no effect")));
  }
  warnings = {};
  run_simulate("roce-default", {"cluster.gpus=16", "job.kind=collective", "job.op=all_reduce", "job.size=1MB",
                                "fabric.roce.mtu=1KiB"});
  EXPECT_THAT(warnings.get_messages(), IsEmpty());
}

TEST_F(SimulateTest, DataParallelPayloadMatchesGradientSize) {
  // Each of 8 parallel communicators is a ring of 4 servers, which reduce-scatters and all-gathers 1/8 of the
  // 16-bit weights.
  const SimulateAnalysis result =
      run_simulate("roce", {"cluster.gpus=32", "job.model=llama-3.1-8b", "job.tp=8", "job.pp=1", "job.cp=1"});
  const double weight_bytes = 2.0 * static_cast<double>(result.jobs[0].find_training()->parameter_count);
  EXPECT_NEAR(result.network_totals.payload_bytes / (2 * 3 * weight_bytes), 1, 0.01);
}

TEST_F(SimulateTest, DefaultToleranceErrorIsBelowOnePercent) {
  const auto simulate_exposed_time = [&](std::string_view tolerance) {
    return run_simulate("roce-default", {"cluster.gpus=1024", "job.model=llama-3.1-70b", "job.tp=8",
                                         "job.pp=4", "job.global_batch=256", "network.placement=scattered",
                                         "network.oversubscription=4", tolerance})
        .jobs[0]
        .exposed_fabric_time;
  };
  EXPECT_NEAR(simulate_exposed_time("job.cp=1") / simulate_exposed_time("flow.tolerance=0"), 1, 0.01);
}

}  // namespace
}  // namespace fabricast::simulate
