#include <gmock/gmock.h>

#include "analysis/bench/bench.hpp"
#include "analysis/compare/compare.hpp"
#include "analysis/simulate/simulate.hpp"
#include "sim/packet_run_estimate.hpp"
#include "support/decision_codes.hpp"
#include "support/error_matchers.hpp"
#include "support/scenarios.hpp"

namespace fabricast::simulate {
namespace {

const Fabric& get_named_fabric(const Scenario& scenario, std::string_view name) {
  return design::find_fabric(scenario, name, {});
}

TEST(PacketRunEstimate, PredictsPacketCount) {
  for (const char* op : {"job.op=all_reduce", "job.op=alltoall", "job.op=all_gather"}) {
    for (const char* name : {"roce", "infiniband-sharp"}) {
      const Scenario scenario =
          load_test_scenario({"cluster.gpus=32", "job.kind=collective", op, "job.size=4MiB"});
      const Fabric& fabric = get_named_fabric(scenario, name);
      Warnings warnings;
      const sim::PacketRunEstimate estimate = sim::estimate_packet_run(
          scenario, fabric, design::Network(design::design_network(scenario, fabric, warnings)),
          sim::prepare_jobs(scenario, warnings), 1);
      std::vector<double> progress_values;
      const SimulateAnalysis result =
          simulate_scenario(scenario, fabric,
                            {.progress = [&](double progress) { progress_values.push_back(progress); },
                             .engine = sim::EngineKind::Packet},
                            warnings);
      EXPECT_NEAR(
          estimate.packet_count / static_cast<double>(result.network_totals.packets->data_packet_count), 1,
          0.05)
          << op << name;
      EXPECT_TRUE(std::ranges::is_sorted(progress_values));
      EXPECT_GT(progress_values.size(), 2);
      EXPECT_NEAR(progress_values.back(), 1, 1e-9);
    }
  }
}

TEST(PacketRunEstimate, ReportsEstimatedDurationBeforeLongRun) {
  const Scenario scenario = load_test_scenario(
      {"cluster.gpus=64", "job.kind=traffic", "job.pattern=permutation", "job.size=4096GB"});
  Warnings warnings;
  const auto throw_on_notice = [](const std::string& message) { throw InputError({}, message, "none"); };
  const sim::StudyOptions options{.engine = sim::EngineKind::Packet, .on_notice = throw_on_notice};
  EXPECT_THAT(get_error_message([&] {
                simulate_scenario(scenario, get_named_fabric(scenario, "roce"), options, warnings);
              }),
              HasSubstrings("64.0 billion packets will take about", "flow engine"));
  EXPECT_THAT(get_error_message(
                  [&] { compare::compare_fabrics(scenario, {{"roce", "infiniband"}}, options, warnings); }),
              HasSubstrings("128.0 billion", refer_to_option("verify")));
}

TEST(PacketRunEstimate, RejectsRunThatExceedsMemory) {
  const Scenario scenario =
      load_test_scenario({"cluster.gpus=256", "job.kind=traffic", "job.pattern=alltoall", "job.size=1MB"});
  Warnings warnings;
  const sim::StudyOptions options{.engine = sim::EngineKind::Packet, .memory_limit = mebibytes(256)};
  EXPECT_THAT(get_error_message([&] {
                simulate_scenario(scenario, get_named_fabric(scenario, "roce"), options, warnings);
              }),
              HasSubstrings("1,044,480 queue pairs", "there is 268 MB"));
}

TEST(PacketBench, MatchesFlowEngineOnUncongestedRing) {
  const Scenario scenario = load_test_scenario({"cluster.gpus=16", "nccl.algo=Ring"});
  const auto run_all_gather_bench = [&](sim::EngineKind engine) {
    Warnings warnings;
    return bench::run_bench(scenario, get_named_fabric(scenario, "infiniband"), Collective::AllGather,
                            std::array{mebibytes(256)}, {.engine = engine}, warnings)
        .rows.at(0);
  };
  const bench::BenchRow packet_row = run_all_gather_bench(sim::EngineKind::Packet);
  EXPECT_NEAR(packet_row.time / run_all_gather_bench(sim::EngineKind::Flow).time, 1, 0.1);
  EXPECT_GT(packet_row.packets->data_packet_count, 2 * mebibytes(256).count() / 4096);
}

TEST(PacketCompare, SampleMatchesSimulateWithSameSeed) {
  const Scenario scenario =
      load_test_scenario({"cluster.gpus=256", "network.topology=fat-tree", "job.kind=traffic",
                          "job.pattern=permutation", "job.size=400kB"});
  Warnings warnings;
  const sim::StudyOptions options{.seed = 3, .engine = sim::EngineKind::Packet};
  const compare::CandidateCost candidate =
      compare::compare_fabrics(scenario, {{"roce-default", "ideal"}}, options, warnings).candidates.front();
  EXPECT_THAT(
      candidate.jobs[0].seed_times,
      testing::ElementsAre(
          simulate_scenario(scenario, candidate.pools[0].fabric, options, warnings).jobs.front().time));
  EXPECT_GT(candidate.jobs[0].collision_time, Duration());
}

TEST(Links, NameLookupRoundTrips) {
  const Scenario scenario = load_test_scenario({"cluster.gpus=128"});
  Warnings warnings;
  const design::Network network(
      design::design_network(scenario, get_named_fabric(scenario, "infiniband"), warnings));
  for (int link = 0; link < network.topology.get_links().size(); ++link)
    EXPECT_EQ(network::resolve_link_name(
                  network.topology, network::format_link_name(network.topology, network::LinkId(link)), {}),
              network::LinkId(link));
}

TEST(Verify, ScaledScenarioPreservesTiersOversubscriptionAndAlgorithm) {
  const Scenario scenario =
      load_test_scenario({"cluster.gpus=4096", "network.oversubscription=2", "network.placement=scattered",
                          "job.model=llama-3.1-8b", "job.global_batch=1024", "job.tp=4", "job.pp=2"});
  Warnings warnings;
  const compare::CompareResult result =
      compare::compare_fabrics(scenario, {{"infiniband"}, 1, 1e5}, {}, warnings);
  const std::vector<compare::EngineCheck>& checks = result.verification->checks;
  const auto check = std::ranges::find(
      checks, "dp", [](const compare::EngineCheck& engine_check) { return engine_check.operation.purpose; });
  ASSERT_NE(check, checks.end());
  EXPECT_EQ(check->gpu_count, 128);
  EXPECT_EQ(check->network.tiers.size(), result.candidates.front().pools[0].design.network.tiers.size());
  EXPECT_EQ(check->network.get_clos_tiers().front().get_oversubscription(), 2);
  EXPECT_LT(check->message_size, check->operation.message_size);
  EXPECT_THAT(check->algorithm, HasSubstrings("Ring"));
  // The `verify_packet_budget` of 1e5 is below the minimum, so the check runs the minimum bandwidth-bound
  // size of 8 MiB, 3 times on 128 GPUs.
  EXPECT_GE(check->packet_totals.data_packet_count, mebibytes(8).count() * 3 * 128 / 4096);
  EXPECT_NEAR(check->compute_relative_error(), 0, 0.25);
  EXPECT_TRUE(result.verification->is_confirmed);
}

TEST(Verify, ScaledScenarioPreservesExpertGroups) {
  const Scenario scenario =
      load_test_scenario({"cluster.gpus=1024", "job.model=qwen3-30b-a3b", "job.global_batch=4096",
                          "job.seq_len=2048", "job.tp=1", "job.pp=2", "job.ep=32", "job.stack=deepseek"});
  Warnings warnings;
  const compare::CompareResult result =
      compare::compare_fabrics(scenario, {{"infiniband"}, 1, 1e5}, {}, warnings);
  const compare::EngineCheck& check = result.verification->checks.at(0);
  EXPECT_EQ(check.operation.purpose, "ep");
  EXPECT_EQ(check.gpu_count, 128);
  EXPECT_NEAR(check.compute_relative_error(), 0, 0.15);
}

TEST(Verify, JobWithinPacketBudgetRunsUnscaled) {
  const Scenario scenario = load_test_scenario(
      {"cluster.gpus=64", "job.kind=traffic", "job.pattern=incast", "job.senders=4", "job.size=2MB"});
  Warnings warnings;
  const compare::CompareResult result = compare::compare_fabrics(
      scenario, {{"roce-default"}, 1, compare::kDefaultVerifyPacketBudget}, {}, warnings);
  const compare::EngineCheck& check = result.verification->checks.at(0);
  EXPECT_EQ(check.flow_time, result.candidates.front().jobs[0].time);
  EXPECT_EQ(check.packet_time, simulate_scenario(scenario, get_named_fabric(scenario, "roce-default"),
                                                 {.engine = sim::EngineKind::Packet}, warnings)
                                   .jobs.front()
                                   .time);
  EXPECT_NEAR(result.verification->corrected_candidates.at(0).job_times[0] / check.packet_time, 1, 1e-6);
}

TEST(Verify, EngineErrorThatChangesBestCandidateMakesVerdictIndecisive) {
  const Scenario scenario =
      load_test_scenario({"cluster.gpus=256", "job.model=llama-3.1-8b", "job.global_batch=256", "job.tp=1",
                          "job.pp=1", "part.qm9700.price=200000USD"});
  Warnings warnings;
  const compare::CompareResult result =
      compare::compare_fabrics(scenario, {{"infiniband", "roce"}}, {}, warnings);
  ASSERT_EQ(result.decision.choice, "roce");
  ASSERT_TRUE(result.decision.is_decisive());
  const auto verify_with_slowdown = [&](double slowdown) {
    const compare::EngineCheck check{.candidate_name = "roce",
                                     .operation = {"dp"},
                                     .flow_time = seconds(1),
                                     .packet_time = seconds(slowdown)};
    const compare::Verification verification =
        compare::verify_decision(result.decision, result.candidates, {check}, 1);
    return std::pair(verification, compare::apply_verification(result.decision, verification));
  };
  const auto [small_error_verification, retained_verdict] = verify_with_slowdown(1.02);
  EXPECT_TRUE(small_error_verification.is_confirmed);
  EXPECT_TRUE(retained_verdict.is_decisive());
  const auto [large_error_verification, withdrawn_verdict] = verify_with_slowdown(50);
  EXPECT_FALSE(large_error_verification.is_confirmed);
  EXPECT_EQ(large_error_verification.corrected_choice, "infiniband");
  EXPECT_FALSE(withdrawn_verdict.is_decisive());
  EXPECT_EQ(
      get_decision_item<compare::blocker::EngineDisagreement>(withdrawn_verdict.blockers).corrected_choice,
      "infiniband");
  const JobResult& job = result.candidates[1].jobs[0];
  EXPECT_NEAR(large_error_verification.corrected_candidates[1].job_times[0] /
                  (job.time + job.exposed_fabric_time * 49),
              1, 1e-9);
}

}  // namespace
}  // namespace fabricast::simulate
