#include "cli/cli.hpp"

#include <gmock/gmock.h>

#include <filesystem>
#include <sstream>

#include "base/strings.hpp"
#include "cli/cli_runner.hpp"
#include "cli/progress_bar.hpp"
#include "support/error_matchers.hpp"
#include "support/temporary_directory.hpp"

namespace fabricast::cli {
namespace {

TEST(Cli, ComparePrintsAllMetricsAndVerdict) {
  const CliResult run = run_command_line("compare --gpus 256 --gpu h100 --model llama-3.1-70b");
  EXPECT_EQ(run.exit_status, 0);
  EXPECT_EQ(run.err, "");
  EXPECT_THAT(run.out, HasSubstrings("Excluded efa (only rented", "infiniband-sharp", "slingshot *", "MFU",
                                     "network time", "cores", "tokens", "Verdict", "Reasons"));
  for (const std::string& line : split_trimmed(run.out, '\n')) EXPECT_LE(line.size(), 100) << line;
  EXPECT_THAT(run_command_line("compare --gpus 256 --gpu h100 --model llama-3.1-8b --fabrics roce,tcp").out,
              HasSubstrings("step time", "MFU", "exposed communication", "CPU cores", "network capex",
                            "network power", "cost per 1M tokens"));
}

TEST(Cli, JsonContainsDocumentedKeys) {
  const std::string cluster_flags = " --gpus 32 --gpu h100 --json";
  EXPECT_THAT(run_command_line("compare --model llama-3.1-8b" + cluster_flags).out,
              HasSubstrings("\"schema\": 1", "\"time_s\"", "\"exposed_comm_s\"", "\"network_capex_usd\"",
                            "\"network_tco_usd\"", "\"network_power_w\"", "\"cost_per_million_tokens_usd\"",
                            "\"choice\"", "\"decisive\"", "\"margin\"", "\"confidence\"", "\"reasons\"",
                            "\"left_out\"", "\"kernel_cores\""));
  EXPECT_THAT(run_command_line("simulate examples/permutation.toml --fabric roce" + cluster_flags).out,
              HasSubstrings("\"count\": 32", "\"fct_p99_s\"", "\"payload_bytes\": 2048000000"));
  EXPECT_THAT(run_command_line("bench alltoall --fabric roce --sizes 4096,1MiB" + cluster_flags).out,
              HasSubstrings("\"size_bytes\": 1048576", "\"busbw_bytes_per_s\"", "\"algorithm\": \"P2P\""));
  EXPECT_THAT(run_command_line("design --fabric roce" + cluster_flags).out,
              HasSubstrings("\"leaf\": 1", "\"node_leaf\": 32"));
  EXPECT_THAT(run_command_line("show llama-3.1-8b --json").out, HasSubstrings("\"parameters\": 8030261248"));
}

TEST(Cli, InvalidInputExitsWithStatus2AndSuggestsFix) {
  const TemporaryDirectory directory;
  const std::string file =
      directory.write_file("s.toml", "[cluster]\ngpu = 'h100'\ngpus = 64\nnic_rate = 400\n");
  const std::vector<std::pair<std::string, std::string>> cases{
      {"design --fabric roce " + file, "s.toml:4: nic_rate = 400 has no unit"},
      {"compre", "did you mean 'compare'?"},
      {"compare --modl x", "did you mean '--model'?"},
      {"compare --gpus 8 --gpu h1000 --model llama-3.1-8b", "did you mean 'h100'?"},
      {"simulate examples/permutation.toml", "give --fabric infiniband"},
      {"bench allreduce --gpus 8 --gpu h100 --fabric roce", "did you mean 'all_reduce'?"},
      {"bench all_reduce --gpus 8 --gpu h100 --fabric roce -b 0", "no size lies between"},
      {"bench all_reduce --gpus 8 --gpu h100 --fabric ideal", "takes no time"},
      {"show no/such/config.json", "no/such/config.json"},
  };
  for (const auto& [line, message] : cases) {
    const CliResult run = run_command_line(line);
    EXPECT_EQ(run.exit_status, 2) << line;
    EXPECT_EQ(run.out, "") << line;
    EXPECT_THAT(run.err, HasSubstrings(message, "fix: ")) << line;
  }
}

TEST(Cli, JobThatCannotFinishExitsWithStatus3) {
  const CliResult run = run_command_line(
      "simulate examples/permutation.toml --fabric roce --gpus 64 --set job.pattern=incast --set "
      "job.size=16TB --set cluster.nic_rate=1Gb/s");
  EXPECT_EQ(run.exit_status, 3);
  EXPECT_THAT(run.err, HasSubstrings("would last more than", "63 flows"));
}

TEST(Cli, BenchParsesItsOutputAndDetectsSlowCluster) {
  const TemporaryDirectory directory;
  const std::string cluster_flags = " --gpus 32 --gpu h100 --fabric infiniband";
  const std::string healthy_log =
      directory.write_file("healthy.txt", run_command_line("bench all_reduce -f 8" + cluster_flags).out);
  const std::string slow_log = directory.write_file(
      "slow.txt",
      run_command_line("bench all_reduce -f 8 --set cluster.nics_per_node=2" + cluster_flags).out);
  EXPECT_THAT(run_command_line("bench all_reduce --json --against " + healthy_log + cluster_flags).out,
              HasSubstrings("\"falls_short\": false", "1.00 times the predicted"));
  EXPECT_THAT(run_command_line("bench all_reduce --against " + slow_log + cluster_flags).out,
              HasSubstrings("Large messages (1 GiB to 8 GiB) take", "fall short"));
}

TEST(Cli, BenchChecksPointToPointLog) {
  const TemporaryDirectory directory;
  const std::string log = directory.write_file(
      "osu.txt",
      "# OSU MPI Bandwidth Test v7.0\n# Size      Bandwidth (MB/s)\n1048576 24000.00\n4194304 24500.00\n");
  const std::string command = "bench --fabric infiniband --against " + log;
  EXPECT_THAT(run_command_line(command).out, HasSubstrings("fall short"));
  EXPECT_THAT(run_command_line(command + " --set cluster.nic_rate=200Gb/s").out,
              HasSubstrings("within the model's error"));
}

TEST(Cli, SanitizesEscapeSequencesInJobName) {
  const CliResult run =
      run_command_line("simulate examples/permutation.toml --gpus 16 --fabric roce --set job.name=a\x1b[2Jb");
  EXPECT_THAT(run.out, HasSubstrings("a?[2Jb"));
}

TEST(ProgressBar, RendersOnlyAfterInitialDelay) {
  std::ostringstream terminal;
  ProgressBar(terminal, std::chrono::hours(1)).update_progress(0.5);
  EXPECT_EQ(terminal.str(), "");
  ProgressBar(terminal, {}).update_progress(0.5);
  EXPECT_THAT(terminal.str(), HasSubstrings(" 50%", "\r\x1b[K"));
}

TEST(Docs, ReferenceMatchesGeneratedOutput) {
  EXPECT_TRUE(run_command_line("show --reference").out == read_file_text("docs/reference/keys.md"))
      << "run ./dev docs";
}

TEST(Library, RunsInlineScenarioAndHonorsStopToken) {
  CommandRequest request{.words = {"simulate", "made-up.toml", "--fabric", "roce", "--model", "llama-3.1-8b"},
                         .scenario = "[cluster]\ngpu = 'h100'\ngpus = 16\n"};
  EXPECT_EQ(fabricast::run_command(request).report,
            run_command_line("simulate --gpu h100 --gpus 16 --fabric roce --model llama-3.1-8b").out);
  std::stop_source stop;
  request.stop = stop.get_token();
  stop.request_stop();
  EXPECT_EQ(fabricast::run_command(request).status, 130);
}

}  // namespace
}  // namespace fabricast::cli
