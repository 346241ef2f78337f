#include <fabricast/bench.hpp>
#include <fabricast/compare.hpp>
#include <fabricast/design.hpp>
#include <fabricast/simulate.hpp>
#include <fabricast/sweep.hpp>
#include <gmock/gmock.h>

#include "support/error_matchers.hpp"
#include "support/temporary_directory.hpp"

namespace fabricast::api {
namespace {

constexpr const char* kAllReduceScenario =
    "[cluster]\ngpu = 'h100'\ngpus = 16\n[[job]]\nkind = 'collective'\nop = 'all_reduce'\nsize = '1MB'\n";

TEST(LoadScenario, PrecedenceIsOverridesThenMembersThenToml) {
  ScenarioSource source{.text = kAllReduceScenario};
  EXPECT_EQ(load_scenario(source).scenario.cluster.gpus, 16);
  source.gpu_count = 32;
  EXPECT_EQ(load_scenario(source).scenario.cluster.gpus, 32);
  source.overrides = {{"cluster.gpus", "64"}};
  EXPECT_EQ(load_scenario(source).scenario.cluster.gpus, 64);
}

TEST(Request, LoadedScenarioMatchesScenarioSourceResult) {
  const ScenarioSource source{.text = kAllReduceScenario};
  const ComparisonOptions options{.fabrics = {"infiniband", "roce"}, .seed_count = 1};
  const CompareResult result = run_request(CompareRequest{.scenario = source, .options = options});
  EXPECT_EQ(result.comparison.candidates.size(), 2);
  EXPECT_EQ(format_json(run_request(CompareRequest{.scenario = load_scenario(source), .options = options})),
            format_json(result));
}

TEST(Request, RunsAModifiedScenario) {
  LoadedScenario loaded = load_scenario({.text = kAllReduceScenario});
  loaded.scenario.cluster.gpus = 32;
  const BenchResult result = run_request(BenchRequest{
      .collective = Collective::AllGather, .scenario = loaded, .fabric = "roce", .sizes = {mebibytes(1)}});
  const bench::BenchResult& benchmark = std::get<BenchPrediction>(result.outcome).benchmark;
  EXPECT_EQ(benchmark.rank_count, 32);
  ASSERT_EQ(benchmark.rows.size(), 1);
  EXPECT_EQ(benchmark.rows.front().size, mebibytes(1));
}

TEST(Request, LoadedScenarioProtectsItsInputFiles) {
  const TemporaryDirectory directory;
  const std::filesystem::path quote = directory.write_file("quote.csv", "part,price\nconnectx-7,1000\n");
  const LoadedScenario loaded = load_scenario({.text = kAllReduceScenario, .prices_file = quote});
  EXPECT_THAT(get_error_message([&] {
                run_request(DesignRequest{.scenario = loaded, .fabric = "roce", .parts_file = quote});
              }),
              HasSubstrings("`parts`: it would overwrite", "quote.csv"));
  EXPECT_THAT(
      get_error_message([&] {
        run_request(CompareRequest{.scenario = loaded, .report_files = {directory.get_path() / "a.html"}});
      }),
      HasSubstrings("`report`", "pass a ScenarioSource"));
}

TEST(Request, ValidationErrorsUseContextOptionSpelling) {
  const RunContext context{.option_spelling = [](std::string_view name) { return "@" + std::string(name); }};
  const auto get_error = [&](SimulateRequest request) {
    request.scenario = ScenarioSource{.text = kAllReduceScenario};
    request.fabric = "roce";
    return get_error_message([&] { run_request(request, context); });
  };
  EXPECT_THAT(get_error({.run_options = {.thread_count = 0}}),
              HasSubstrings("@threads: 0 is out of range", "1 to 4096"));
  EXPECT_THAT(get_error({.include_all_links = true}), HasSubstrings("@all_links: ", "add @engine packet"));
  EXPECT_THAT(get_error({.snap_length = 64}), HasSubstrings("@snaplen: it requires @pcap"));
  EXPECT_THAT(get_error({.skip_explanation = true, .trace_slow_flows = true}),
              HasSubstrings("@explain: it cannot be combined with @no_explain"));
}

TEST(Request, SweepReportsWarningsAndFailedPoints) {
  std::vector<std::string> received_warnings;
  const SweepResult result =
      run_request(SweepRequest{.scenario = {.text = kAllReduceScenario, .gpu_count = 32},
                               .keys = {{.assignment_text = "cluster.gpus=16,0"}},
                               .options = {.fabrics = {"infiniband", "roce"}, .seed_count = 1}},
                  {.on_warning = [&](const std::string& message) { received_warnings.push_back(message); }});
  EXPECT_TRUE(result.has_faults);
  EXPECT_EQ(result.sweep->count_failed_points(), 1);
  EXPECT_THAT(received_warnings, testing::Contains(HasSubstrings("`gpus` 32", "no effect")));
  EXPECT_EQ(received_warnings, result.warnings.get_messages());
}

TEST(Request, StopRequestThrowsInterrupted) {
  std::stop_source stop_source;
  stop_source.request_stop();
  const SimulateRequest request{.scenario = ScenarioSource{.text = kAllReduceScenario}, .fabric = "roce"};
  EXPECT_THROW(run_request(request, {.stop_token = stop_source.get_token()}), Interrupted);
}

}  // namespace
}  // namespace fabricast::api
