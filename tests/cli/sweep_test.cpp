#include "analysis/sweep/sweep.hpp"

#include <gmock/gmock.h>

#include <atomic>

#include "base/interruption.hpp"
#include "cli/cli_runner.hpp"
#include "report/common/json_document.hpp"
#include "report/sweep/point_json.hpp"
#include "report/sweep/point_record.hpp"
#include "report/sweep/sweep_journal.hpp"
#include "report/sweep/sweep_report.hpp"
#include "support/error_matchers.hpp"
#include "support/temporary_directory.hpp"

namespace fabricast::cli {
namespace {

constexpr const char* kSmallTrainingToml =
    "[cluster]\ngpu = 'h100'\ngpus = 16\n[[job]]\nmodel = 'llama-3.1-8b'\ntp = 4\npp = 1\nglobal_batch = 4\n";

class SweepTest : public testing::Test {
 protected:
  CliResult run_sweep_command(const std::string& flags) const {
    return run_command_line("sweep " + scenario + " --fabrics roce,tcp --seeds 1 " + flags);
  }

  /// Stub for `compare`, in which fabric "a" costs 3 and "b" costs 7.5 / oversubscription.
  static sweep::SweepPoint make_stub_point(const config::SweepGrid& grid, int index, const Scenario& point) {
    if (point.network.packet_loss_fraction > 0) throw StallError("nothing arrives");
    const double cost = 7.5 / point.network.oversubscription.front();
    const auto make_fabric_json = [&](const char* name, double token_cost) {
      return report::Json{{"name", name},
                          {"jobs", {{{"time_s", 1e-5}, {"exposed_comm_s", 0}}}},
                          {"network_capex_usd", 1},
                          {"network_tco_usd", 2},
                          {"network_power_w", 3},
                          {"cost_per_million_tokens_usd", token_cost},
                          {"cost_per_year_usd", token_cost},
                          {"margin", token_cost / std::min(3.0, cost) - 1}};
    };
    const double margin = std::abs(cost / 3 - 1);
    return *report::make_point_codec().parse_record(
        report::format_json_line({{"values", report::make_point_values_json(grid, index)},
                                  {"fabrics", {make_fabric_json("a", 3), make_fabric_json("b", cost)}},
                                  {"verdict",
                                   {{"choice", cost > 3 ? "a" : "b"},
                                    {"decisive", margin > 0.3},
                                    {"margin", margin},
                                    {"confidence", 0.5}}},
                                  {"warnings", report::Json::array()},
                                  {"error", nullptr}}));
  }

  /// Runs a sweep with make_stub_point() as the evaluator. `axes` is a space-separated list of "key=values".
  sweep::SweepResult run_stub_sweep(const std::string& axes, const std::function<void()>& on_point = [] {}) {
    sweep::SweepRequest request{.scenario = {.file = scenario, .overrides = overrides}};
    for (const std::string& axis : split_trimmed(axes, ' '))
      request.key_variations.push_back({.assignment_text = axis});
    sweep::SweepCallbacks callbacks{.codec = report::make_point_codec()};
    callbacks.evaluate_point = [&](const config::SweepGrid& grid, int index, const Scenario& point) {
      ++evaluated_point_count;
      on_point();
      return make_stub_point(grid, index, point);
    };
    if (use_journal) {
      callbacks.open_journal = [&](const sweep::SweepIdentity& identity,
                                   const sweep::SweepCallbacks::Paths& inputs) {
        return std::make_unique<report::SweepJournal>(journal_path, identity, "stub", inputs, warnings);
      };
    }
    return *sweep::run_sweep(request, callbacks, options, warnings);
  }

  std::string run_stub_sweep_to_json(const std::string& axes) {
    return report::format_json_report(run_stub_sweep(axes), warnings);
  }

  TemporaryDirectory directory;
  std::string scenario = directory.write_file("s.toml", kSmallTrainingToml);
  std::string journal_path = directory.get_path() / "journal.jsonl";
  std::atomic<int> evaluated_point_count = 0;
  Warnings warnings;
  std::vector<config::Override> overrides;
  sim::StudyOptions options{.thread_count = 1};
  bool use_journal = false;
};

TEST_F(SweepTest, PointsMatchCompareAtAnyThreadCount) {
  const std::string flags = "--vary job.overlap=[],[dp,tp] --vary cluster.nic_rate=200Gb/s,400Gb/s --json";
  const CliResult run = run_sweep_command(flags);
  ASSERT_EQ(run.exit_status, 0) << run.err;
  EXPECT_EQ(run.out, run_sweep_command(flags + " --threads 1").out);
  const report::Json points = report::Json::parse(run.out)["points"];
  ASSERT_EQ(points.size(), 4);
  EXPECT_EQ(points[2]["values"].dump(), R"({"job.overlap":"[dp,tp]","cluster.nic_rate":"200Gb/s"})");
  const report::Json compare_result = report::Json::parse(
      run_command_line(
          "compare " + scenario +
          " --fabrics roce,tcp --seeds 1 --set job.overlap=[dp,tp] --set cluster.nic_rate=200Gb/s --json")
          .out);
  EXPECT_EQ(points[2]["fabrics"], compare_result["fabrics"]);
  EXPECT_EQ(points[2]["verdict"], compare_result["verdict"]);
  EXPECT_NE(points[0]["fabrics"], compare_result["fabrics"]);
}

// A resumed point is parsed from its journal record, whereas a computed point is built from the
// CompareResult.
TEST_F(SweepTest, ResumedPointsEqualComputedPoints) {
  const std::string csv_path = directory.get_path() / "points.csv";
  const std::string flags = "--vary job.tp=4,8 --set goal.tokens=1e9 --set goal.deadline_days=30 --csv " +
                            csv_path + " --journal " + journal_path;
  const CliResult computed = run_sweep_command(flags);
  ASSERT_EQ(computed.exit_status, 0) << computed.err;
  const std::string computed_csv = read_file_text(csv_path);
  const CliResult resumed = run_sweep_command(flags);
  EXPECT_THAT(resumed.err, HasSubstrings("the journal has 2 of 2"));
  EXPECT_EQ(resumed.out, computed.out);
  EXPECT_EQ(read_file_text(csv_path), computed_csv);
  EXPECT_THAT(run_sweep_command(flags + " --gpus 32").err, HasSubstrings("--gpus was not given and is 32"));
}

TEST_F(SweepTest, RecordsFailedPointAndContinues) {
  const std::string csv_path = directory.get_path() / "points.csv";
  const CliResult run = run_sweep_command("--vary network.placement==cmd,packed --csv " + csv_path);
  EXPECT_EQ(run.exit_status, 1);
  EXPECT_THAT(run.out, HasSubstrings("failed", "At network.placement==cmd: ", "Of 2 points, "));
  const std::vector<std::string> rows = split_trimmed(read_file_text(csv_path), '\n');
  ASSERT_EQ(rows.size(), 4);
  EXPECT_THAT(rows[0], testing::StartsWith("network.placement,fabric,job,time_s,"));
  EXPECT_THAT(rows[1], testing::StartsWith("'=cmd" + std::string(15, ',')));
  EXPECT_THAT(rows[3], testing::StartsWith("packed,tcp,1,"));
  EXPECT_EQ(std::ranges::count(rows[3], ','), std::ranges::count(rows[0], ','));
}

TEST_F(SweepTest, RejectsInvalidArgumentsBeforeRunning) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"--vary network.oversubscripton=1..5", "did you mean 'oversubscription'?"},
      {"--vary network.placement=a,b", "every point failed; at network.placement=a"},
      {"--vary cluster.gpus=1,024,2,048", "'1,024' looks like one number"},
      {"--with job.tp=1 --vary job.pp=1", "no --vary precedes it"},
      {"--vary job.tp=4 --csv /no/such/folder/a.csv", "cannot write"},
      {"--vary job.tp=4 --csv " + scenario, "would overwrite"},
      {"--vary job.tp=4 --csv " + journal_path + " --journal " + journal_path, "would overwrite"},
      {"--vary job.tp=4 --journal " + directory.write_file("notes.txt", "mine").string(),
       "not the journal of a sweep"}};
  for (const auto& [flags, message] : cases) {
    const CliResult run = run_sweep_command(flags);
    EXPECT_EQ(run.exit_status, 2) << flags;
    EXPECT_THAT(run.err, HasSubstrings(message, "fix: ")) << flags;
  }
  EXPECT_EQ(read_file_text(directory.get_path() / "notes.txt"), "mine");
}

TEST_F(SweepTest, FindsCrossoverAndIndecisiveRange) {
  const report::Json crossovers =
      report::Json::parse(run_stub_sweep_to_json("network.oversubscription=8,1,2,3"))["crossovers"];
  ASSERT_EQ(crossovers.size(), 1);
  EXPECT_NEAR(crossovers[0]["estimate"].get<double>(), 7.5 / 3, 0.06);
  EXPECT_EQ(
      crossovers[0]["summary"],
      "a gives way to b between network.oversubscription=2 and 3, at about 2.6. The first is decisive at 1, "
      "and the second at 8.");
  const report::Json indecisive_crossover =
      report::Json::parse(run_stub_sweep_to_json("network.oversubscription=2,3"))["crossovers"][0];
  EXPECT_EQ(indecisive_crossover["decisive"], false);
  EXPECT_THAT(indecisive_crossover["summary"].get<std::string>(),
              HasSubstrings("Both sides are too close to call"));
}

TEST_F(SweepTest, HtmlReportMarksIndecisivePointsAndEscapesText) {
  const std::string report_html = report::render_sweep_page(
      run_stub_sweep("network.oversubscription=1,2,8 network.placement=packed,<script>"), "", warnings);
  EXPECT_THAT(report_html, HasSubstrings(">a<small>", ">a?<small>", ">b<small>", "class=indecisive",
                                         "class=failed", "left solid", "a gives way to b"));
  EXPECT_THAT(report_html, testing::Not(HasSubstrings("<script")));
}

TEST_F(SweepTest, ResumesFromJournalTruncatedAtAnyOffset) {
  use_journal = true;
  const std::string axes = "network.oversubscription=1,2 network.loss=0,0.5";
  const std::string expected = run_stub_sweep_to_json(axes);
  EXPECT_THAT(expected, HasSubstrings(R"("kind":"stall")"));
  const std::string journal_text = read_file_text(journal_path);
  std::vector<std::size_t> truncation_offsets{0, 5, 40};
  for (std::size_t end = journal_text.find('\n'); end != std::string::npos;
       end = journal_text.find('\n', end + 1))
    truncation_offsets.insert(truncation_offsets.end(), {end - 9, end + 1});
  for (const std::size_t offset : truncation_offsets) {
    directory.write_file("journal.jsonl", journal_text.substr(0, offset));
    evaluated_point_count = 0;
    EXPECT_EQ(run_stub_sweep_to_json(axes), expected) << offset;
    EXPECT_EQ(evaluated_point_count,
              std::min<std::int64_t>(4, std::ranges::count(journal_text.substr(offset), '\n')))
        << offset;
    EXPECT_EQ(read_file_text(journal_path), journal_text) << offset;
  }
}

TEST_F(SweepTest, ReusesJournalAndRerunsCorruptedEntries) {
  use_journal = true;
  run_stub_sweep("network.oversubscription=1,2,2");
  EXPECT_EQ(evaluated_point_count.exchange(0), 2);
  std::string journal_text = read_file_text(journal_path);
  journal_text[journal_text.find('\n') + 1] = '\0';
  directory.write_file("journal.jsonl", journal_text);
  run_stub_sweep("network.oversubscription=1..3");
  EXPECT_EQ(evaluated_point_count, 2);
  EXPECT_THAT(warnings.get_messages(), testing::ElementsAre(HasSubstrings("journal.jsonl:2", "damaged")));
}

TEST_F(SweepTest, RejectsAndPreservesMismatchedJournal) {
  directory.write_file("quote.csv", "part,price\nconnectx-7,1000\n");
  const std::string text = std::string(kSmallTrainingToml) + "[prices]\nfile = 'quote.csv'\n";
  directory.write_file("s.toml", text);
  use_journal = true;
  const std::string axes = "network.oversubscription=1";
  run_stub_sweep(axes);
  const std::string journal_text = read_file_text(journal_path);
  const auto get_sweep_error = [&](const std::string& extra_axes) {
    return get_error_message([&] { run_stub_sweep(axes + extra_axes); });
  };
  options.thread_count = 2;
  EXPECT_EQ(get_sweep_error(""), "(accepted)");
  options.seed = 2;
  EXPECT_THAT(get_sweep_error(""), HasSubstrings("--seed was 1 and is 2"));
  options.seed = 1;
  overrides = {config::parse_override("job.tp=2")};
  EXPECT_THAT(get_sweep_error(""), HasSubstrings("--set was not given and is job.tp=2"));
  overrides.clear();
  EXPECT_THAT(get_sweep_error(" job.tp=2"), HasSubstrings("the list of keys"));
  directory.write_file("quote.csv", "part,price\nconnectx-7,1001\n");
  EXPECT_THAT(get_sweep_error(""), HasSubstrings("quote.csv has changed"));
  directory.write_file("s.toml", text + "[network]\nplacement = 'scattered'\n");
  EXPECT_THAT(get_sweep_error(""), HasSubstrings("the scenario's contents have changed"));
  EXPECT_EQ(read_file_text(journal_path), journal_text);
  EXPECT_EQ(evaluated_point_count, 1);

  const auto get_error_after_edit = [&](const std::string& from, const std::string& to) {
    directory.write_file("journal.jsonl",
                         std::string(journal_text).replace(journal_text.find(from), from.size(), to));
    return get_sweep_error("");
  };
  EXPECT_THAT(get_error_after_edit("journal\":1", "journal\":2"), HasSubstrings("it has format 2"));
}

TEST_F(SweepTest, RecomputesAndPreservesPointsWithDifferentModelDigest) {
  use_journal = true;
  const std::string axes = "network.oversubscription=1,2";
  const std::string expected = run_stub_sweep_to_json(axes);
  // Edits the last journal record to have a different model digest and a different TCO.
  std::string stored = read_file_text(journal_path);
  stored.insert(stored.rfind(R"("model":")") + 9, "old");
  stored.insert(stored.rfind(R"("network_tco_usd":)") + 18, "99");
  directory.write_file("journal.jsonl", stored);

  evaluated_point_count = 0;
  EXPECT_EQ(report::Json::parse(run_stub_sweep_to_json(axes))["points"],
            report::Json::parse(expected)["points"]);
  EXPECT_EQ(evaluated_point_count.exchange(0), 1);
  EXPECT_THAT(warnings.get_messages(),
              testing::ElementsAre(HasSubstrings("1 point from another version", "recomputes")));
  EXPECT_THAT(read_file_text(journal_path), testing::StartsWith(stored));

  warnings = {};
  EXPECT_EQ(run_stub_sweep_to_json(axes), expected);
  EXPECT_EQ(evaluated_point_count, 0);
}

TEST_F(SweepTest, AbortsIfInputFileChanges) {
  const auto quote = directory.write_file("quote.csv", "part,price\nconnectx-7,1000\n");
  directory.write_file("s.toml", std::string(kSmallTrainingToml) + "[prices]\nfile = 'quote.csv'\n");
  const auto touch_quote = [&] { last_write_time(quote, last_write_time(quote) + std::chrono::seconds(5)); };
  EXPECT_THAT(get_error_message([&] { run_stub_sweep("job.tp=2,4", touch_quote); }),
              HasSubstrings("quote.csv", "modified during the sweep"));
  EXPECT_EQ(evaluated_point_count, 1);
}

TEST_F(SweepTest, RejectsConcurrentJournalWriter) {
  use_journal = true;
  const std::string axes = "job.tp=4";
  std::string second_error;
  run_stub_sweep(axes,
                 [&] { second_error = run_sweep_command("--vary job.tp=4 --journal " + journal_path).err; });
  EXPECT_THAT(second_error, HasSubstrings("another sweep is writing to it"));
}

TEST_F(SweepTest, InterruptionPreservesCompletedPoints) {
  use_journal = true;
  const std::string axes = "network.oversubscription=1..3";
  EXPECT_THROW(run_stub_sweep(axes,
                              [&] {
                                if (evaluated_point_count == 2) throw Interrupted();
                              }),
               Interrupted);
  evaluated_point_count = 0;
  EXPECT_EQ(run_stub_sweep(axes).count_failed_points(), 0);
  EXPECT_EQ(evaluated_point_count, 2);

  std::stop_source stop_source;
  stop_source.request_stop();
  const InterruptScope interrupt_scope(stop_source.get_token());
  EXPECT_THROW(run_sweep_command("--vary job.tp=2,4"), Interrupted);
}

TEST(Init, TemplateIsValidWithAllKeysUncommented) {
  const TemporaryDirectory directory;
  const std::string file = directory.get_path() / "start.toml";
  ASSERT_EQ(run_command_line("init " + file + " --gpus 32 --model llama-3.1-8b").exit_status, 0);
  const std::string text = read_file_text(file);
  std::string uncommented;
  for (const std::string& line : split_trimmed(text, '\n'))
    uncommented += line.substr(line.starts_with("# ") ? 2 : 0) + '\n';
  for (const std::string& scenario : {file, directory.write_file("all.toml", uncommented).string()}) {
    const CliResult run = run_command_line("compare --seeds 1 --fabrics infiniband," +
                                           std::string(scenario == file ? "roce " : "my-roce ") + scenario);
    EXPECT_EQ(run.exit_status, 0);
    EXPECT_EQ(run.err, "");
  }
  EXPECT_THAT(run_command_line("init " + file).err, HasSubstrings("never overwrites"));
  EXPECT_EQ(read_file_text(file), text);
}

TEST(Init, RoundsToFullRacksAndWritesNoFileOnError) {
  const TemporaryDirectory directory;
  const std::string file = directory.get_path() / "start.toml";
  EXPECT_THAT(run_command_line("init " + file + " --gpu h1000").err, HasSubstrings("did you mean 'h100'?"));
  ASSERT_EQ(run_command_line("init " + file + " --gpu gb200").exit_status, 0);
  EXPECT_THAT(read_file_text(file), HasSubstrings("gpus = 1152"));
}

}  // namespace
}  // namespace fabricast::cli
