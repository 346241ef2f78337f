#include <gmock/gmock.h>

#include <array>
#include <utility>

#include "sim/simulation.hpp"
#include "support/scenarios.hpp"

namespace fabricast::sim {
namespace {

/// One job, simulated on InfiniBand.
struct SimulatedJob {
  explicit SimulatedJob(Scenario job_scenario) : scenario(std::move(job_scenario)) {
    Warnings warnings;
    const Fabric& fabric = design::find_fabric(scenario, "infiniband", {});
    const design::Network network(design::design_network(scenario, fabric, warnings));
    job = prepare_jobs(scenario, warnings).front();
    result = Simulation(scenario, fabric, network, {}).run({&job, 1}).jobs.front();
  }

  Scenario scenario;
  PreparedJob job;
  JobSimulationResult result;
};

TEST(JobModel, TrainingThroughputIsDerivedFromMeanStepTime) {
  const SimulatedJob training(
      load_test_scenario({"cluster.gpus=16", "job.model=llama-3.1-8b", "job.global_batch=16",
                          "job.seq_len=1024", "job.tp=8", "job.pp=1"}));
  EXPECT_TRUE(training.job.is_steady_state());
  EXPECT_EQ(training.result.steps_per_iteration, 1);
  EXPECT_EQ(training.result.token_count, 16 * 1024);

  JobSimulationResult mean = training.result;
  mean.time = seconds(2);
  training.job.model->average_details(std::array{&training.result}, mean);
  EXPECT_DOUBLE_EQ(std::get<TrainingMetrics>(mean.details).tokens_per_second, 8 * 1024);
}

TEST(JobModel, ServingTimeIsDerivedFromThroughput) {
  const SimulatedJob serving(
      load_test_scenario({"cluster.gpus=8", "job.kind=serving", "job.model=llama-3.1-8b"}));
  EXPECT_TRUE(serving.job.is_steady_state());
  EXPECT_FALSE(serving.result.has_steps());
  EXPECT_NEAR(to_seconds(serving.result.time) *
                  std::get<ServingMetrics>(serving.result.details).tokens_per_second_within_target,
              serving.result.token_count.value_or(0), 1e-3);
}

TEST(JobModel, CollectiveRunsProgramWithoutSteps) {
  const SimulatedJob collective(
      load_test_scenario({"cluster.gpus=16", "job.kind=collective", "job.op=all_reduce", "job.size=1MB"}));
  EXPECT_FALSE(collective.job.is_steady_state());
  EXPECT_EQ(collective.job.find_program()->get_rank_count(), 16);
  EXPECT_EQ(std::get<CollectiveSpec>(collective.result.details).size, Bytes(1'000'000));
}

TEST(JobModel, TrafficReportsFlowCompletionTimes) {
  const SimulatedJob traffic(
      load_test_scenario({"cluster.gpus=16", "job.kind=traffic", "job.pattern=permutation", "job.size=1MB"}));
  EXPECT_EQ(traffic.job.find_program(), nullptr);
  const FctSummary& flows = std::get<TrafficMetrics>(traffic.result.details).fct_summary;
  EXPECT_EQ(flows.flow_count, 16);
  EXPECT_EQ(flows.max, traffic.result.time);
}

}  // namespace
}  // namespace fabricast::sim
