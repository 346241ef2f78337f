#include <gmock/gmock.h>

#include "cli/cli_runner.hpp"
#include "support/error_matchers.hpp"
#include "support/temporary_directory.hpp"

namespace fabricast::cli {
namespace {

TEST(PacketRuns, EveryReportIncludesEngineName) {
  const TemporaryDirectory directory;
  const std::string bench_command = "bench all_reduce --gpus 16 --gpu h100 --fabric roce ";
  const std::string log =
      directory.write_file("log.txt", run_command_line(bench_command + "--sizes 1K,1M").out);
  for (const std::string engine : {"flow", "packet"}) {
    for (const std::string& command : std::vector<std::string>{
             "simulate examples/incast.toml --fabric roce", "compare examples/incast.toml",
             bench_command + "--sizes 1M", std::string(bench_command).append("--against ").append(log)}) {
      const std::string line = std::string(command).append(" --engine ").append(engine);
      EXPECT_THAT(run_command_line(line).out, testing::AnyOf(HasSubstrings("Engine   " + engine),
                                                             HasSubstrings("; " + engine + " engine")))
          << line;
      EXPECT_THAT(run_command_line(line + " --json").out, HasSubstrings("\"engine\": \"" + engine)) << line;
    }
  }
}

TEST(PacketRuns, SimulateReportsLatencyCountersAndLinks) {
  const std::string line = "simulate examples/incast.toml --engine packet --fabric uec";
  const CliResult run = run_command_line(line);
  EXPECT_EQ(run.err, "");
  EXPECT_THAT(run.out, HasSubstrings("7,824 of data", "p99.9 latency", "trims", "credit stalls", "timeouts",
                                     "leaf0:nic", "max queue", "congested of 34"));
  EXPECT_THAT(run_command_line(line + " --all-links").out, HasSubstrings("all 34"));
  EXPECT_THAT(run_command_line(line + " --json").out,
              HasSubstrings("\"latency_p999_s\"", "\"links\"", "\"queue_mean_bytes\"", "\"blocked_s\""));
}

TEST(PacketRuns, OutputIsIndependentOfThreadCount) {
  for (const std::string line :
       {"simulate examples/permutation.toml --set job.size=100kB --fabric infiniband --engine packet "
        "--all-links --json",
        "bench alltoall --gpus 16 --gpu h100 --fabric roce --sizes 1K,64K --engine packet --json",
        "compare examples/incast.toml --engine packet --seeds 2 --json",
        "compare examples/incast.toml --verify --json"}) {
    const CliResult single_thread_run = run_command_line(line + " --threads 1");
    EXPECT_EQ(single_thread_run.exit_status, 0) << line << single_thread_run.err;
    EXPECT_TRUE(single_thread_run.out == run_command_line(line + " --threads 2").out) << line;
  }
}

TEST(PacketRuns, WarnsAboutHeadroomDropsWatchdogFlushesAndTimeouts) {
  const std::string line = "simulate examples/incast.toml --engine packet --fabric roce";
  const std::string pfc_command = line + " --set fabric.roce.pause_above=50kB";
  EXPECT_THAT(run_command_line(pfc_command).err,
              testing::Not(testing::ContainsRegex("headroom|watchdog|timeouts")));
  EXPECT_THAT(run_command_line(pfc_command + " --set fabric.roce.headroom=5kB").err,
              HasSubstrings("of a lossless class", "leaf0:nic", "headroom"));
  EXPECT_THAT(run_command_line(pfc_command + " --gpus 256 --set fabric.roce.pfc_watchdog=2us").err,
              HasSubstrings("watchdog flushed"));
  EXPECT_THAT(run_command_line(line + " --set network.loss=0.02").err,
              HasSubstrings("timeouts dominate", "16 ms"));
}

TEST(PacketRuns, VerifyReportsEngineDifferencesAndSummary) {
  const std::string line = "compare examples/incast.toml --fabrics infiniband,uec,ideal --verify";
  EXPECT_THAT(run_command_line(line).out,
              HasSubstrings("Packet-level verification", "incast of 2 MB, run at that size on all 32 GPUs",
                            "gap", "The verdict "));
  EXPECT_THAT(run_command_line(line + " --json").out,
              HasSubstrings("\"verification\"", "\"packet_time_s\"", "\"stands\""));
  EXPECT_EQ(run_command_line(line + " --engine packet").exit_status, 2);
  EXPECT_THAT(run_command_line("compare --gpus 8 --gpu h100 --model llama-3.1-8b --verify").out,
              HasSubstrings("nothing to check"));
}

}  // namespace
}  // namespace fabricast::cli
