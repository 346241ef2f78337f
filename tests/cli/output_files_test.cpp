#include "api/output_files.hpp"

#include <gmock/gmock.h>
#include <sys/resource.h>

#include <csignal>
#include <map>

#include "base/interruption.hpp"
#include "cli/cli_runner.hpp"
#include "cli/signals.hpp"
#include "support/error_matchers.hpp"
#include "support/temporary_directory.hpp"

namespace fabricast::cli {
namespace {

struct OutputFlagCase {
  const char* name;
  /// Command line whose last token is the output flag under test.
  const char* command_line;
  const char* flag_value;
  /// Name of one file that the command writes for `flag_value`.
  const char* expected_file;
  std::vector<const char*> input_files;
};

std::vector<OutputFlagCase> make_output_flag_cases() {
  const std::vector scenario_inputs{"s.toml", "prices.csv", "offer.csv", "model/config.json"};
  const std::vector flow_inputs{"flows.toml", "flows.cm"};
  return {
      {"Init", "init", "a.toml", "a.toml", {}},
      {"ComparePage", "compare s.toml --fabrics x --seeds 1 --report", "a.html", "a.html", scenario_inputs},
      {"CompareTrace",
       "compare --trace trace --fabrics roce --seeds 1 --report",
       "a.md",
       "a.md",
       {"trace/rank1.json"}},
      {"SweepTable", "sweep s.toml --vary job.tp=2 --fabrics x --seeds 1 --csv", "a.csv", "a.csv",
       scenario_inputs},
      {"SweepPage", "sweep s.toml --vary job.tp=2 --fabrics x --seeds 1 --report", "a.html", "a.html",
       scenario_inputs},
      {"Timeline", "simulate flows.toml --fabric roce --perfetto", "a.json", "a.json", flow_inputs},
      {"Explanation", "simulate flows.toml --fabric roce --report", "a.html", "a.html", flow_inputs},
      {"Tables", "simulate flows.toml --fabric roce --csv", "a", "a-links.csv", flow_inputs},
      {"Capture", "simulate flows.toml --fabric roce --engine packet --pcap", "a", "a", flow_inputs},
      {"Variables", "simulate flows.toml --fabric roce --engine packet --variables", "a", "a", flow_inputs},
      {"Parts", "design s.toml --fabric x --parts", "a.csv", "a.csv", scenario_inputs},
      {"Cables", "design s.toml --fabric x --cables", "a.csv", "a.csv", scenario_inputs},
      {"DesignExport", "design s.toml --fabric x --export", "a.dot", "a.dot", scenario_inputs},
      {"ShowExport", "show cabling.csv --export", "a.dot", "a.dot", {"cabling.csv"}},
      {"Configure", "configure s.toml --fabric roce -o", "", "fabric.toml", scenario_inputs},
      {"Tune", "tune flows.toml --fabric roce --budget 0.1s -o", "", "fabric.toml", flow_inputs},
      {"Calibrate", "calibrate run.log --scenario gpu.toml -o", "a.toml", "a.toml", {"run.log", "gpu.toml"}},
      {"Validate", "validate runs.toml --plot", "a.svg", "a.svg", {"runs.toml"}},
  };
}

std::map<std::string, std::string> read_directory_contents(const std::filesystem::path& directory) {
  std::map<std::string, std::string> contents;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(directory))
    contents[entry.path().lexically_relative(directory)] =
        entry.is_directory() ? "" : read_file_text(entry.path());
  return contents;
}

/// Sets RLIMIT_FSIZE to 10 bytes and ignores SIGXFSZ for the lifetime of the object, so that longer writes
/// fail.
class ScopedFileSizeLimit {
 public:
  ScopedFileSizeLimit() {
    getrlimit(RLIMIT_FSIZE, &previous_limit_);
    const rlimit limit{10, previous_limit_.rlim_max};
    setrlimit(RLIMIT_FSIZE, &limit);
  }
  ScopedFileSizeLimit(const ScopedFileSizeLimit&) = delete;
  ScopedFileSizeLimit& operator=(const ScopedFileSizeLimit&) = delete;
  ~ScopedFileSizeLimit() {
    setrlimit(RLIMIT_FSIZE, &previous_limit_);
    std::signal(SIGXFSZ, previous_handler_);
  }

 private:
  rlimit previous_limit_{};
  sighandler_t previous_handler_ = std::signal(SIGXFSZ, SIG_IGN);
};

class OutputFlagTest : public testing::TestWithParam<OutputFlagCase> {
 protected:
  void SetUp() override {
    directory.write_file(
        "s.toml",
        "[cluster]\ngpu = 'h100'\ngpus = 16\n[prices]\nfile = 'prices.csv'\n[[job]]\nmodel = "
        "'model'\ntp = 2\n"
        "pp = 1\n[offer.x]\nfabric = 'roce'\nquote = 'offer.csv'\n");
    directory.write_file("prices.csv", "part,price\nconnectx-7,1500\n");
    directory.write_file("offer.csv", "item,quantity,price\nswitch,1,50000\n");
    directory.write_file("model/config.json",
                         R"({"model_type": "llama", "num_hidden_layers": 2, "hidden_size": 512,
        "intermediate_size": 1024, "num_attention_heads": 8, "vocab_size": 1000, "max_position_embeddings": 512})");
    directory.write_file(
        "flows.toml", "[cluster]\ngpu = 'h100'\ngpus = 16\n[[job]]\nkind = 'traffic'\nfile = 'flows.cm'\n");
    directory.write_file("flows.cm", "Nodes 16\nConnections 1\n0->8 start 0 size 100000\n");
    directory.write_file("gpu.toml", "[cluster]\ngpu = 'h100'\n");
    directory.write_file(
        "runs.toml",
        "[source]\nlab = 'Ours'\n[[runs]]\nset = 'A'\nsource = 'lab'\nsizes = '1GiB'\ntimes_us = '4485'\n"
        "keys = 'name=a fabric=roce gpu=h100 gpus=16 op=all_reduce'\n");
    directory.write_file("cabling.csv", read_file_text("examples/cabling.csv"));
    directory.write_file("run.log", read_file_text("examples/synthetic-all-reduce.log"));
    copy(std::filesystem::path(FABRICAST_SOURCE_DIR) / "examples/synthetic-trace",
         directory.get_path() / "trace");
    create_directory(output_directory);
    current_path(directory.get_path());
  }
  void TearDown() override { std::filesystem::current_path(FABRICAST_SOURCE_DIR); }

  CommandOutcome run_with_output_directory(const std::filesystem::path& output_path) {
    std::vector<std::string> tokens = split_trimmed(GetParam().command_line, ' ');
    tokens.push_back(output_path / GetParam().flag_value);
    std::ostringstream ignored;
    return run_command(tokens, {.out = ignored, .err = ignored, .on_progress = [this](double /*share*/) {
                                  simulation_started = true;
                                  stop_source.request_stop();
                                }});
  }

  TemporaryDirectory directory;
  std::filesystem::path output_directory = directory.get_path() / "out";
  std::filesystem::path target_path = output_directory / GetParam().expected_file;
  std::atomic<bool> simulation_started = false;
  std::stop_source stop_source;
};

TEST_P(OutputFlagTest, RejectsUnwritableOrInputPathBeforeSimulation) {
  EXPECT_THAT(run_with_output_directory(directory.get_path() / "s.toml/below").error,
              HasSubstrings("cannot write"));
  for (const char* input : GetParam().input_files) {
    create_symlink(directory.get_path() / input, target_path);
    const auto before = read_directory_contents(directory.get_path());
    const CommandOutcome result = run_with_output_directory(output_directory);
    EXPECT_EQ(result.status, 2) << input;
    EXPECT_THAT(result.error, HasSubstrings("would overwrite", input));
    EXPECT_EQ(read_directory_contents(directory.get_path()), before);
    remove(target_path);
  }
  EXPECT_FALSE(simulation_started);
}

TEST_P(OutputFlagTest, WritesFilesAtomically) {
  const CommandOutcome failed = [&] {
    const ScopedFileSizeLimit size_limit;
    return run_with_output_directory(output_directory);
  }();
  EXPECT_THAT(failed.error, HasSubstrings("cannot write", "too large"));
  EXPECT_THAT(read_directory_contents(output_directory), testing::IsEmpty());

  ASSERT_EQ(run_with_output_directory(output_directory).error, "");
  const auto complete_contents = read_directory_contents(output_directory);
  EXPECT_GT(complete_contents.at(GetParam().expected_file).size(), 10);
  EXPECT_THAT(complete_contents, testing::Each(testing::Key(testing::Not(testing::EndsWith(".partial")))));

  if (!simulation_started) return;
  stop_source = {};
  const InterruptScope interrupt_scope(stop_source.get_token());
  EXPECT_THROW(run_with_output_directory(output_directory), Interrupted);
  EXPECT_EQ(read_directory_contents(output_directory), complete_contents);
}

INSTANTIATE_TEST_SUITE_P(Flags, OutputFlagTest, testing::ValuesIn(make_output_flag_cases()),
                         [](const auto& flag) { return flag.param.name; });

TEST(OutputFilesDeathTest, SignalRemovesTemporaryFilesAndTerminatesProcess) {
  const TemporaryDirectory directory;
  const auto write_and_raise_signal = [&] {
    api::OutputFiles outputs({});
    outputs.make_directory({"-o"}, directory.get_path() / "new/inner");
    outputs.open_file({"-o"}, directory.get_path() / "new/inner/a").write("text");
    std::raise(SIGTERM);
    outputs.commit_files();
    return 0;
  };
  EXPECT_EXIT(run_with_signal_handlers(write_and_raise_signal), testing::KilledBySignal(SIGTERM), "");
  EXPECT_THAT(read_directory_contents(directory.get_path()), testing::IsEmpty());
}

}  // namespace
}  // namespace fabricast::cli
