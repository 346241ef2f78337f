#include <gmock/gmock.h>

#include <filesystem>
#include <fstream>

#include "analysis/compare/compare.hpp"
#include "analysis/simulate/simulate.hpp"
#include "support/decision_codes.hpp"
#include "support/error_matchers.hpp"
#include "support/scenarios.hpp"
#include "workload/training/parallelism_search.hpp"

namespace fabricast::compare {
namespace {

Scenario load_multi_job_scenario(const std::string& jobs, int gpu_count = 64) {
  const std::filesystem::path path =
      std::filesystem::path(testing::TempDir()) /
      (std::string(testing::UnitTest::GetInstance()->current_test_info()->name()) + "-mix.toml");
  std::ofstream(path) << "[cluster]\ngpu = 'h100'\ngpus = " << gpu_count << "\n" << jobs;
  config::ScenarioRequest request;
  request.file = path;
  Warnings ignored_warnings;
  Scenario scenario = config::load_scenario(request, ignored_warnings);
  std::filesystem::remove(path);
  return scenario;
}

std::string make_small_job_toml(const std::string& name, const std::string& keys) {
  return "[[job]]\nname = '" + name + "'\nmodel = 'llama-3.1-8b'\ntp = 2\npp = 1\nglobal_batch = 32\n" +
         keys + "\n";
}

CompareResult compare_named_candidates(const Scenario& scenario, std::vector<std::string> names) {
  Warnings warnings;
  return compare_fabrics(scenario, {std::move(names)}, {}, warnings);
}

TEST(MultiJob, WorkloadCostWeightsSlowdownsByGpuHourFraction) {
  const Scenario scenario =
      load_multi_job_scenario(make_small_job_toml("heavy", "share = 0.3\ngpus = 32\nseq_len = 1024") +
                              make_small_job_toml("light", "share = 0.7\ngpus = 16\nlora_rank = 8"));
  const CompareResult result = compare_named_candidates(scenario, {"roce", "tcp"});
  const CandidateCost& roce = result.candidates[0];
  const CandidateCost& tcp = result.candidates[1];
  ASSERT_EQ(tcp.jobs.size(), 2);
  const double hourly_cost = roce.compute_hourly_cost().count();
  EXPECT_NEAR(roce.compute_work_cost().count(), hourly_cost, 1e-6);
  const double slowdown =
      0.3 * (tcp.jobs[0].time / roce.jobs[0].time) + 0.7 * (tcp.jobs[1].time / roce.jobs[1].time);
  EXPECT_NEAR(tcp.compute_work_cost().count(), tcp.compute_hourly_cost().count() * slowdown, 1e-6);
  EXPECT_NEAR(result.decision.margin, tcp.compute_work_cost().count() / hourly_cost - 1, 1e-9);
  EXPECT_EQ(result.decision.deciding_job, "heavy");
  const auto contributions = get_decision_item<reason::JobContributions>(result.decision.reasons);
  EXPECT_EQ(contributions.deciding_factor, reason::JobContributions::DecidingFactor::FirstJob);
  EXPECT_NEAR(contributions.job_fractions.at(0).fraction + contributions.job_fractions.at(1).fraction,
              result.decision.margin, 1e-9);

  Warnings warnings;
  const simulate::SimulateAnalysis standalone_result = simulate::simulate_scenario(
      scenario, tcp.pools[0].fabric, {}, warnings, {.explain_level = simulate::ExplainLevel::Summary});
  ASSERT_EQ(standalone_result.jobs.size(), 2);
  for (const std::size_t job : {0U, 1U})
    EXPECT_EQ(standalone_result.jobs[job].time, tcp.jobs[job].seed_times[0]);
  // Filler copies run beside each job, and must not appear as jobs of their own.
  ASSERT_EQ(standalone_result.explanations.size(), 2);
  for (const int job : {0, 1}) {
    const explain::Explanation& explanation = standalone_result.explanations[job];
    ASSERT_EQ(explanation.paths.size(), 1);
    EXPECT_EQ(explanation.paths.front().job_index, job);
    for (const explain::LatencyDistribution& latency : explanation.latencies)
      EXPECT_EQ(latency.job_index, job);
  }
}

TEST(MultiJob, SplittingJobPreservesMargin) {
  const auto compute_margin = [](const std::string& jobs) {
    return compare_named_candidates(load_multi_job_scenario(jobs), {"roce", "infiniband"}).decision.margin;
  };
  EXPECT_NEAR(compute_margin(make_small_job_toml("a", "")),
              compute_margin(make_small_job_toml("a", "share = 0.2") + make_small_job_toml("b", "")), 1e-9);
}

TEST(MultiJob, DedicatedJobsAreWeightedByGpuCount) {
  const CandidateCost roce =
      compare_named_candidates(load_multi_job_scenario(make_small_job_toml("a", "gpus = 16") +
                                                       make_small_job_toml("b", "gpus = 32")),
                               {"roce"})
          .candidates[0];
  EXPECT_NEAR(roce.compute_work_cost(1) / roce.compute_work_cost(0), 2, 1e-9);
}

TEST(MultiJob, RejectsInvalidGpuHourFractions) {
  EXPECT_THAT(get_error_message([] {
                compare_named_candidates(load_multi_job_scenario(make_small_job_toml("a", "share = 0.7") +
                                                                 make_small_job_toml("b", "share = 0.7")),
                                         {"roce"});
              }),
              HasSubstrings("140", "GPU-hours"));
  EXPECT_THAT(
      get_error_message([] { load_multi_job_scenario("[[job]]\nkind = 'comm-share'\nshare = 0.2\n"); }),
      HasSubstrings("GPU-hours", "comm_share"));
}

TEST(Offers, PoolsHaveSeparateNetworksAndJobCosts) {
  const std::string jobs = make_small_job_toml("a", "gpus = 16") + make_small_job_toml("b", "gpus = 32");
  const std::string offer =
      "[offer.split]\nfabric = 'roce'\npools = ['fast']\n[pool.fast]\nfabric = 'infiniband'\n";
  const CandidateCost split =
      compare_named_candidates(load_multi_job_scenario(jobs + offer + "jobs = ['a']\n", 48), {"split"})
          .candidates[0];
  const CandidateCost fast_pool_candidate =
      compare_named_candidates(load_multi_job_scenario(make_small_job_toml("a", ""), 16), {"infiniband"})
          .candidates[0];
  const CandidateCost default_pool_candidate =
      compare_named_candidates(load_multi_job_scenario(make_small_job_toml("b", ""), 32), {"roce"})
          .candidates[0];
  EXPECT_EQ(split.compute_capex(),
            fast_pool_candidate.compute_capex() + default_pool_candidate.compute_capex());
  EXPECT_EQ(split.jobs[0].cost_per_million_tokens, fast_pool_candidate.jobs[0].cost_per_million_tokens);
  EXPECT_EQ(split.jobs[1].cost_per_million_tokens, default_pool_candidate.jobs[0].cost_per_million_tokens);
  EXPECT_THAT(get_error_message([&] { load_multi_job_scenario(jobs + offer + "jobs = ['c']\n"); }),
              HasSubstrings("no job 'c'"));
  EXPECT_THAT(get_error_message([&] {
                compare_named_candidates(load_multi_job_scenario(jobs + offer + "jobs = ['a']\ngpus = 8\n"),
                                         {"split"});
              }),
              HasSubstrings("need 16 GPUs"));
}

TEST(Offers, MixedPoolsAreNotDecisiveWithoutEqualPartitioning) {
  const Scenario scenario =
      load_multi_job_scenario(make_small_job_toml("a", "gpus = 64") + make_small_job_toml("b", "gpus = 64") +
                                  make_small_job_toml("c", "gpus = 64") +
                                  "[offer.split]\nfabric = 'roce'\npools = ['fast']\n"
                                  "[pool.fast]\nfabric = 'infiniband'\njobs = ['a']\n",
                              192);
  const Decision verdict = compare_named_candidates(scenario, {"split", "roce"}).decision;
  EXPECT_EQ(verdict.choice, "split");
  EXPECT_FALSE(verdict.is_decisive());
  EXPECT_EQ(get_decision_item<blocker::PoolCountAdvantage>(verdict.blockers).competing_fabric_name, "roce");
}

TEST(Offers, StorageCostAndDelayUsePerOfferStorageNetwork) {
  const Scenario scenario =
      load_multi_job_scenario(make_small_job_toml("a", "") +
                                  "[offer.two]\nfabric = 'infiniband'\nstorage = 'separate'\n"
                                  "[offer.one]\nfabric = 'roce'\nstorage = 'compute'\n",
                              32);
  for (const CandidateCost& candidate : compare_named_candidates(scenario, {"two", "one"}).candidates) {
    const PoolDesign& pool = candidate.pools[0];
    const StorageNetwork choice =
        candidate.name == "two" ? StorageNetwork::Separate : StorageNetwork::Compute;
    Warnings warnings;
    const Usd storage = design::design_storage(scenario, pool.fabric, choice, warnings).tco.capital_cost;
    EXPECT_GT(storage, Usd());
    EXPECT_NEAR(candidate.compute_capex() /
                    (design::design_fabric(scenario, pool.fabric, warnings).tco.capital_cost + storage),
                1, 1e-9);
    const simulate::SimulateAnalysis standalone_result =
        simulate::simulate_scenario(*pool.scenario, pool.fabric, {}, warnings);
    EXPECT_GT(standalone_result.storage_effects->jobs[0].get_total_overhead(), Duration());
    EXPECT_EQ(
        candidate.jobs[0].seed_times[0],
        standalone_result.jobs[0].time + standalone_result.storage_effects->jobs[0].get_total_overhead());
  }
}

TEST(ParallelismPerFabric, EachFabricSelectsItsFastestParallelism) {
  const Scenario scenario = load_test_scenario(
      {"cluster.gpus=64", "job.model=llama-3.1-8b", "job.global_batch=64", "job.seq_len=2048"});
  const CompareResult result = compare_named_candidates(scenario, {"infiniband", "tcp"});
  const auto get_parallelism = [&](std::size_t i) {
    return result.candidates[i].jobs[0].find_training()->parallelism;
  };
  ASSERT_FALSE(workload::is_same_parallelism(get_parallelism(0), get_parallelism(1)));
  for (const std::size_t candidate_index : {0U, 1U}) {
    const Fabric& fabric = result.candidates[candidate_index].pools[0].fabric;
    Warnings warnings;
    EXPECT_TRUE(
        workload::is_same_parallelism(simulate::simulate_scenario(scenario, fabric, {.seed = 9}, warnings)
                                          .jobs[0]
                                          .find_training()
                                          ->parallelism,
                                      get_parallelism(candidate_index)));
    Scenario swapped = scenario;
    auto& spec = std::get<TrainingSpec>(swapped.jobs[0].workload);
    const workload::ParallelismConfig other = get_parallelism(1 - candidate_index);
    std::tie(spec.tp, spec.cp, spec.pp, spec.vpp, spec.micro_batch, spec.recompute) =
        std::tie(other.tp, other.cp, other.pp, other.vpp, other.micro_batch, other.recompute);
    EXPECT_GT(compare_named_candidates(swapped, {fabric.name}).candidates[0].jobs[0].time,
              result.candidates[candidate_index].jobs[0].time);
  }
}

TEST(FaultRecovery, TransientFaultIsCountedOncePerInterval) {
  const std::string fault = "[[fault]]\nkind = 'slow-gpu'\nwhere = 'gpu3'\nslowdown = 2\nevery = '1h'\n";
  const auto simulate_job_with_fault = [&](const std::string& keys) {
    return compare_named_candidates(load_multi_job_scenario(make_small_job_toml("a", "") + fault + keys, 16),
                                    {"roce"})
        .candidates[0]
        .jobs[0];
  };
  const JobCost transient_fault_job = simulate_job_with_fault("duration = '200ms'\n");
  EXPECT_NEAR(to_seconds(*transient_fault_job.recovery_time), 0.1, 0.05);
  EXPECT_NEAR(transient_fault_job.time / *transient_fault_job.fault_free_time,
              1 + to_seconds(*transient_fault_job.recovery_time) / 3600, 1e-9);
  // A 10 min fault at about half the nominal speed delays the job by 300 s.
  EXPECT_NEAR(to_seconds(*simulate_job_with_fault("duration = '10min'\n").recovery_time), 300, 30);
  const JobCost permanent_fault_job = simulate_job_with_fault("at = '500ms'\n");
  EXPECT_NEAR(permanent_fault_job.time / *permanent_fault_job.fault_free_time, 2, 0.15);
}

}  // namespace
}  // namespace fabricast::compare
