// Tests file access restrictions for untrusted reports, removal of absolute paths from output files, and
// overwrite protection.
#include <gmock/gmock.h>

#include <format>

#include "cli/cli_runner.hpp"
#include "formats/record/decision_record.hpp"
#include "report/common/json_document.hpp"
#include "support/error_matchers.hpp"
#include "support/temporary_directory.hpp"

namespace fabricast::cli {
namespace {

constexpr const char* kCollectiveScenario =
    "[cluster]\ngpu = 'h100'\ngpus = 16\n[[job]]\nkind = 'collective'\nop = 'all_reduce'\nsize = '1MB'\n";
constexpr const char* kPrivateQuote = "part,price\nconnectx-7,1234.56\n";

class SharedFiles : public testing::Test {
 protected:
  std::string get_path(std::string_view name) const { return directory.get_path() / name; }

  CliResult rerun_untrusted_report(formats::ScenarioSnapshot scenario, const std::string& flags = "") const {
    formats::DecisionRecord record;
    record.scenario = std::move(scenario);
    record.fabrics = {"roce", "infiniband"};
    record.engine = "flow";
    const auto report = directory.write_file(
        "inbox/theirs.html", std::format("<script id=\"{}\">{}</script>", formats::kRecordElementId,
                                         formats::format_record_json(record)));
    return run_command_line(
        std::format("compare {} --seeds 1 --report {} {}", report.string(), get_path("mine.html"), flags));
  }

  void expect_file_access_rejected(formats::ScenarioSnapshot scenario, const std::string& file_name) const {
    const CliResult result = rerun_untrusted_report(std::move(scenario));
    EXPECT_EQ(result.exit_status, 2);
    EXPECT_THAT(result.err, HasSubstrings(file_name, "outside the report's directory", "--set"));
    EXPECT_FALSE(std::filesystem::exists(get_path("mine.html")));
  }

  TemporaryDirectory directory;
  std::string private_file = directory.write_file("private/quote.csv", kPrivateQuote);
};

TEST_F(SharedFiles, ReportCannotReadOutsideItsDirectoryByAnyKey) {
  const std::string cluster = "[cluster]\ngpu = 'h100'\ngpus = 16\n";
  for (const std::string& path : {private_file, std::string("../private/quote.csv")}) {
    for (const std::string_view table :
         {"[prices]\nfile = '{}'", "[network]\nfile = ['{}']", "[fabric.roce]\nconfigs = ['{}']",
          "[offer.a]\nfabric = 'roce'\nquote = '{}'", "[[job]]\nmodel = '{}'", "[[job]]\nmodel.base = '{}'",
          "[[job]]\nkind = 'trace'\nfile = '{}'", "[[job]]\nkind = 'traffic'\nfile = '{}'"}) {
      SCOPED_TRACE(table);
      expect_file_access_rejected({cluster + std::vformat(table, std::make_format_args(path))}, path);
    }
    expect_file_access_rejected({kCollectiveScenario, {{"prices.file", path}}}, path);
    expect_file_access_rejected({kCollectiveScenario, {{"prices.file", "a.csv"}}, {{"a.csv", {path}}}}, path);
  }
}

TEST_F(SharedFiles, AccessErrorSuggestsOverrideForFile) {
  const std::string scenario =
      std::format("{}[offer.a]\nfabric = 'roce'\nquote = '{}'", kCollectiveScenario, private_file);
  EXPECT_THAT(rerun_untrusted_report({scenario}).err, HasSubstrings("--set offer.a.quote=PATH"));
  EXPECT_THAT(rerun_untrusted_report({kCollectiveScenario, {{"prices.file", private_file}}}).err,
              HasSubstrings("--set prices.file=PATH"));
}

TEST_F(SharedFiles, ReportCannotReadHiddenFilesOrExternalSymlinks) {
  directory.write_file("inbox/.ssh/quote.csv", kPrivateQuote);
  expect_file_access_rejected({kCollectiveScenario, {{"prices.file", ".ssh/quote.csv"}}}, ".ssh/quote.csv");
  std::filesystem::create_symlink(private_file, get_path("inbox/link.csv"));
  expect_file_access_rejected({kCollectiveScenario, {{"prices.file", "link.csv"}}}, "link.csv");
  std::filesystem::create_directory(get_path("inbox/configs"));
  std::filesystem::create_symlink(private_file, get_path("inbox/configs/leaf.cfg"));
  expect_file_access_rejected({kCollectiveScenario, {{"fabric.roce.configs", "configs"}}}, "leaf.cfg");
}

TEST_F(SharedFiles, ReportReadsFilesInReportDirectoryOrFromFlags) {
  directory.write_file("inbox/data/quote.csv", kPrivateQuote);
  EXPECT_EQ(rerun_untrusted_report({kCollectiveScenario, {{"prices.file", "data/quote.csv"}}}).exit_status,
            0);

  const std::string allowed = directory.write_file("allowed.csv", "part,price\nconnectx-7,777\n");
  const CliResult result =
      rerun_untrusted_report({kCollectiveScenario, {{"prices.file", private_file}}}, "--prices " + allowed);
  EXPECT_EQ(result.exit_status, 0) << result.err;
  EXPECT_THAT(read_file_text(get_path("mine.html")),
              AllOf(HasSubstrings("connectx-7,777"), Not(HasSubstrings("1234.56"))));
}

TEST_F(SharedFiles, OutputsOmitAbsolutePathsAndAreRelocatable) {
  const std::string model =
      directory.write_file("my_models/config.json", read_file_text("examples/config.json"));
  // The unknown part causes a warning that contains the path of the quote file.
  const std::string quote =
      directory.write_file("R&D_é/quote.csv", std::string(kPrivateQuote) + "no-such-part,1\n");
  const std::string scenario = directory.write_file(
      "out/s.toml", std::format("[cluster]\ngpu = 'h100'\ngpus = 16\n[prices]\nfile = '{}'\n", quote));
  const std::string flags =
      std::format("{} --model {} --fabrics roce,infiniband --seeds 1 --json", scenario, model);
  const CliResult original = run_command_line(std::format(
      "compare {0} --report {1}.html --report {1}.md --report {1}.csv", flags, get_path("out/report")));
  ASSERT_EQ(original.exit_status, 0) << original.err;
  const std::string sweep =
      std::format("sweep {0} --vary prices.file={2},{3} --report {1}.html --csv {1}.csv --journal {1}.jsonl",
                  flags, get_path("out/sweep"), quote, private_file);
  const CliResult swept = run_command_line(sweep);
  ASSERT_EQ(swept.exit_status, 0) << swept.err;
  for (const char* name :
       {"report.html", "report.md", "report.csv", "sweep.html", "sweep.csv", "sweep.jsonl"})
    EXPECT_THAT(read_file_text(get_path("out/") + name), Not(HasSubstrings(directory.get_path().filename())))
        << name;

  // Verifies that the sweep resumes from a copy of the journal in another directory.
  const std::string moved_journal =
      directory.write_file("moved/sweep.jsonl", read_file_text(get_path("out/sweep.jsonl")));
  const CliResult resumed = run_command_line(sweep.substr(0, sweep.rfind(' ') + 1) + moved_journal);
  EXPECT_THAT(resumed.err, HasSubstrings("the journal has 2 of 2"));
  EXPECT_EQ(resumed.out, swept.out);

  const TemporaryDirectory recipient;
  const CliResult rerun =
      run_command_line("compare --json " +
                       recipient.write_file("a.html", read_file_text(get_path("out/report.html"))).string());
  ASSERT_EQ(rerun.exit_status, 0) << rerun.err;
  EXPECT_EQ(report::Json::parse(rerun.out)["verdict"], report::Json::parse(original.out)["verdict"]);
}

TEST_F(SharedFiles, OutputsHoldNoAbsolutePathOfAMissingFileOrAModel) {
  const std::string scenario = directory.write_file(
      "s.toml", std::format("[cluster]\ngpu = 'h100'\ngpus = 16\n[[job]]\nmodel = '{}'\n",
                            get_path("gone/config.json")));
  const std::string model = directory.write_file("config.json", read_file_text("examples/config.json"));
  const std::string flags = scenario + " --fabrics roce,infiniband --seeds 1";
  EXPECT_EQ(
      run_command_line(std::format("compare {} --model {} --report {}", flags, model, get_path("a.html")))
          .exit_status,
      0);
  EXPECT_EQ(
      run_command_line(std::format("sweep {0} --vary job.model={1},{2} --journal {3}.jsonl --csv {3}.csv",
                                   flags, model, get_path("missing.json"), get_path("b")))
          .exit_status,
      1);
  EXPECT_EQ(run_command_line(std::format("init {} --model {}", get_path("c.toml"), model)).exit_status, 0);
  for (const char* name : {"a.html", "b.jsonl", "b.csv", "c.toml"})
    EXPECT_THAT(read_file_text(get_path(name)), Not(HasSubstrings(directory.get_path().filename()))) << name;
}

TEST_F(SharedFiles, RerunDistinguishesExternalTracesWithOneName) {
  std::string text = "[cluster]\ngpu = 'h100'\ngpus = 16\n";
  const auto copy_trace = [&](const std::string& destination) {
    std::filesystem::create_directories(get_path(destination));
    std::filesystem::copy(FABRICAST_SOURCE_DIR "/examples/synthetic-trace", get_path(destination));
  };
  for (const char* trace : {"a/trace", "b/trace"}) {
    copy_trace(trace);
    text += std::format("[[job]]\nkind = 'trace'\nfile = '{}'\ngpus = 4\n", trace);
  }
  copy_trace("out/trace");
  const std::string rerun = "compare " + get_path("out/r.html");
  const CliResult original =
      run_command_line(std::format("compare {} --fabrics roce,infiniband --seeds 1 --report {}",
                                   directory.write_file("s.toml", text).string(), get_path("out/r.html")));
  ASSERT_EQ(original.exit_status, 0) << original.err;
  EXPECT_THAT(run_command_line(rerun).err, HasSubstrings("a/trace", "no such file"));
  copy_trace("out/a/trace");
  copy_trace("out/b/trace");
  EXPECT_EQ(run_command_line(rerun).exit_status, 0);
}

TEST_F(SharedFiles, CalibrateReplacesOnlyItsUnmodifiedOutput) {
  const std::string output = directory.write_file("fit.toml", kCollectiveScenario);
  const std::string command = "calibrate examples/synthetic-all-reduce.log --gpu h100 -o " + output;
  EXPECT_THAT(run_command_line(command).err, HasSubstrings("would replace", "fit.toml", "--force"));
  EXPECT_EQ(read_file_text(output), kCollectiveScenario);
  EXPECT_EQ(run_command_line(command + " --force").exit_status, 0);
  EXPECT_EQ(run_command_line(command).exit_status, 0);
  directory.write_file("fit.toml", read_file_text(output) + kCollectiveScenario);
  EXPECT_EQ(run_command_line(command).exit_status, 2);
}

TEST_F(SharedFiles, ConfigureAndTuneReplaceOnlyTheirUnmodifiedOutput) {
  const std::string switch_config = directory.write_file("configs/sonic.json", "{\"PORT\": {}}");
  const std::string flags = " examples/tune-incast.toml --fabric roce -o " + get_path("configs");
  for (const char* command : {"configure", "tune"})
    EXPECT_THAT(run_command_line(command + flags).err,
                HasSubstrings("would replace", "sonic.json", "--force"));
  EXPECT_EQ(read_file_text(switch_config), "{\"PORT\": {}}");
  EXPECT_FALSE(std::filesystem::exists(get_path("configs/nic.sh")));
  EXPECT_EQ(run_command_line("configure --force" + flags).exit_status, 0);
  EXPECT_EQ(run_command_line("configure --ports 32" + flags).exit_status, 0);
  directory.write_file("configs/nic.sh", read_file_text(get_path("configs/nic.sh")) + "# local change\n");
  EXPECT_THAT(run_command_line("configure" + flags).err, HasSubstrings("would replace", "nic.sh"));
}

}  // namespace
}  // namespace fabricast::cli
