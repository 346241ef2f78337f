#include "analysis/calibrate/calibrate.hpp"

#include <gmock/gmock.h>

#include <format>

#include "analysis/bench/bench_comparison.hpp"
#include "cli/cli_runner.hpp"
#include "support/temporary_directory.hpp"

namespace fabricast::cli {
namespace {

using testing::HasSubstr;
using testing::Not;

/// Fixture that generates benchmark logs by simulating a cluster with known constants.
class CalibrateTest : public testing::Test {
 protected:
  std::string write_file(std::string_view name, std::string_view text) const {
    return directory_.write_file(name, text).string();
  }
  std::string get_path(std::string_view name) const { return (directory_.get_path() / name).string(); }

  std::string write_nccl_log(std::string_view name, const std::string& op, int rank_count,
                             const std::string& flags = "", const std::string& sizes = "-b 32 -f 4",
                             const std::string& fabric = "infiniband", int gpus_per_node = 8) const {
    const CliResult bench = run_command_line(
        std::format("bench {} --gpu h100 --gpus {} --set cluster.gpus_per_node={} --fabric {} {} {}", op,
                    rank_count, gpus_per_node, fabric, sizes, flags));
    EXPECT_EQ(bench.exit_status, 0) << bench.err;
    std::string text =
        std::format("# Collective test starting: {}_perf\n# nThread 1 nGpus 1 minBytes 32\n", op);
    for (int rank = 0; rank < rank_count; ++rank) {
      text += std::format("#  Rank {0} Group  0 Pid {0} on node{1} device {2} [0x1b] NVIDIA H100 80GB HBM3\n",
                          rank, rank / gpus_per_node, rank % gpus_per_node);
    }
    return write_file(name, text + bench.out.substr(bench.out.find("#\n")));
  }

  /// Writes an OSU log computed analytically for one switch with 0.45 us latency and 4,096 B packets at 400
  /// Gb/s.
  std::string write_osu_log(double nic_latency_us, double header_bytes) const {
    const double bytes_per_us = 50e3 * 4096 / (4096 + header_bytes);
    std::string latency = "# OSU MPI Latency Test v7.3\n# Size          Latency (us)\n";
    std::string rate = "# OSU MPI Bandwidth Test v7.3\n# Size      Bandwidth (MB/s)\n";
    for (int size = 1; size <= 1 << 24; size *= 4) {
      latency += std::format("{} {:.2f}\n", size, nic_latency_us + 0.45 + size / bytes_per_us);
      rate += std::format("{} {:.2f}\n", size, bytes_per_us);
    }
    return write_file("osu.log", latency + rate);
  }

  calibrate::CalibrationResult run_calibration(const std::vector<std::string>& logs,
                                               const std::string& fabric = "infiniband") {
    return calibrate::calibrate_model({.log_paths = {logs.begin(), logs.end()}, .fabric = fabric}, {},
                                      warnings_);
  }

  static calibrate::CalibratedParameter find_calibrated_parameter(const calibrate::CalibrationResult& result,
                                                                  std::string_view key) {
    const auto parameter = std::ranges::find(result.parameters, key, &calibrate::CalibratedParameter::key);
    return parameter == result.parameters.end() ? calibrate::CalibratedParameter() : *parameter;
  }

  static std::vector<std::string> list_fitted_keys(const calibrate::CalibrationResult& result,
                                                   calibrate::ParameterOwner owner) {
    std::vector<std::string> keys;
    for (const calibrate::CalibratedParameter& constant : result.parameters) {
      if (constant.status == calibrate::FitStatus::Fitted && constant.owner == owner)
        keys.push_back(constant.key);
    }
    return keys;
  }

  /// Copies `log`, a 32-rank all-reduce, with the time of each row multiplied by get_factor(row).
  template <class FactorFunction>
  std::string write_scaled_log(const std::string& log, FactorFunction get_factor) const {
    std::istringstream lines(read_file_text(log));
    std::string text;
    int index = 0;
    for (std::string line; std::getline(lines, line); text += line + "\n") {
      if (line.starts_with('#')) continue;
      const std::vector<std::string> cells = split_trimmed(line, ' ');
      const double size = std::stod(cells[0]);
      const double time = std::stod(cells[5]) * get_factor(index++);
      const double algbw = size / time / 1e3;
      const std::string result = std::format("{:.2f} {:.2f} {:.2f} 0", time, algbw, algbw * 62 / 32);
      line = std::format("{0} {1} {2} {3} {4} {5} {5}", cells[0], cells[1], cells[2], cells[3], cells[4],
                         result);
    }
    return write_file("distorted.log", text);
  }

  const std::vector<std::string>& get_warnings() const { return warnings_.get_messages(); }

 private:
  TemporaryDirectory directory_;
  Warnings warnings_;
};

constexpr const char* kSlowPluginFlags =
    " --set fabric.infiniband.plugin_latency=6us --set fabric.infiniband.plugin_efficiency=0.8";
constexpr const char* kSlowLibraryFlags =
    " --set library.nccl-hopper.launch=14us --set library.nccl-hopper.scaleup_efficiency=0.72";

TEST_F(CalibrateTest, RecoversInjectedFabricAndLibraryConstants) {
  const std::string injected_flags =
      std::string(kSlowPluginFlags) + std::string(kSlowLibraryFlags) +
      " --set fabric.infiniband.nic_latency=1.2us --set fabric.infiniband.header=200B";
  const calibrate::CalibrationResult result =
      run_calibration({write_osu_log(1.2, 200), write_nccl_log("four.log", "all_reduce", 32, injected_flags),
                       write_nccl_log("one.log", "all_gather", 8, injected_flags)});
  EXPECT_THAT(list_fitted_keys(result, calibrate::ParameterOwner::Fabric),
              testing::ElementsAre("nic_latency", "header", "plugin_latency", "plugin_efficiency"));
  EXPECT_THAT(list_fitted_keys(result, calibrate::ParameterOwner::Library),
              testing::ElementsAre("launch", "scaleup_efficiency"));
  for (const auto& [key, value] : {std::pair{"nic_latency", 1.2e-6},
                                   {"header", 200},
                                   {"plugin_latency", 6e-6},
                                   {"plugin_efficiency", 0.8},
                                   {"launch", 14e-6},
                                   {"scaleup_efficiency", 0.72}}) {
    EXPECT_NEAR(find_calibrated_parameter(result, key).value_after, value, value * 0.02) << key;
  }
  ASSERT_TRUE(result.holdout_error);
  EXPECT_GT(result.holdout_error.value_or(calibrate::HoldoutError()).mean_before, 0.2);
  EXPECT_LT(result.holdout_error.value_or(calibrate::HoldoutError()).mean_after, 0.005);
}

TEST_F(CalibrateTest, RecoversConstantsDespiteNoiseAndOutlier) {
  const auto compute_noise_factor = [](int index) {
    return index == 0 ? 3 : 1 + 0.03 * std::sin(index * 2.4);
  };
  const calibrate::CalibrationResult result = run_calibration({write_scaled_log(
      write_nccl_log("four.log", "all_reduce", 32, kSlowPluginFlags, "-b 32"), compute_noise_factor)});
  EXPECT_NEAR(find_calibrated_parameter(result, "plugin_latency").value_after, 6e-6, 0.6e-6);
  EXPECT_NEAR(find_calibrated_parameter(result, "plugin_efficiency").value_after, 0.8, 0.035);
  EXPECT_THAT(get_warnings(), testing::Contains(HasSubstr("no run on one node")));
}

TEST_F(CalibrateTest, FitsEfficiencyFromOneLargeRingWhenBaselineIsNvlinkBound) {
  const calibrate::CalibrationResult result = run_calibration({write_nccl_log(
      "ring.log", "all_gather", 32, "--set fabric.infiniband.plugin_efficiency=0.7", "-b 8G")});
  EXPECT_NEAR(find_calibrated_parameter(result, "plugin_efficiency").value_after, 0.7, 0.01);
  EXPECT_THAT(get_warnings(), testing::Contains(HasSubstr("nothing checks the fit")));
}

TEST_F(CalibrateTest, RecoversPluginRendezvousLatency) {
  const calibrate::CalibrationResult result =
      run_calibration({write_nccl_log("efa.log", "all_reduce", 4, "--set fabric.efa.plugin_rendezvous=45us",
                                      "-b 32", "efa", 1)},
                      "efa");
  EXPECT_THAT(list_fitted_keys(result, calibrate::ParameterOwner::Fabric),
              testing::ElementsAre("plugin_rendezvous"));
  EXPECT_NEAR(find_calibrated_parameter(result, "plugin_rendezvous").value_after, 45e-6, 1e-6);
}

TEST_F(CalibrateTest, AttributesSpeedupBeyondFabricLimitsToLibrary) {
  const calibrate::CalibrationResult result = run_calibration(
      {write_nccl_log("four.log", "all_reduce", 32, "--set library.nccl-hopper.network_hop=2us,7.9us,8us")});
  EXPECT_THAT(list_fitted_keys(result, calibrate::ParameterOwner::Fabric), testing::IsEmpty());
  EXPECT_NEAR(find_calibrated_parameter(result, "network_hop").value_after, 2e-6, 0.05e-6);
  EXPECT_THAT(find_calibrated_parameter(result, "network_hop").formatted_value_after,
              testing::EndsWith(", 5.6us, 12us"));
}

TEST_F(CalibrateTest, LeavesMatchingOrUnidentifiableConstantsUnchanged) {
  const calibrate::CalibrationResult result =
      run_calibration({write_nccl_log("large.log", "all_reduce", 32, "", "-b 32M")});
  EXPECT_THAT(list_fitted_keys(result, calibrate::ParameterOwner::Fabric), testing::IsEmpty());
  EXPECT_THAT(list_fitted_keys(result, calibrate::ParameterOwner::Library), testing::IsEmpty());
  EXPECT_EQ(find_calibrated_parameter(result, "plugin_efficiency").status, calibrate::FitStatus::Unchanged);
  for (const char* key : {"plugin_latency", "nic_latency", "launch"})
    EXPECT_EQ(find_calibrated_parameter(result, key).status_reason, calibrate::FitNote::BenchmarkMissing)
        << key;
}

TEST_F(CalibrateTest, HoldoutPointsDoNotAffectFit) {
  const std::string log = write_nccl_log("four.log", "all_reduce", 32, kSlowPluginFlags);
  const calibrate::CalibrationResult baseline = run_calibration({log});
  const auto& points = baseline.runs.front().points;
  const calibrate::CalibrationResult perturbed = run_calibration(
      {write_scaled_log(log, [&](int index) { return points.at(index).is_held_out ? 2.0 : 1.0; })});
  for (const char* key : {"plugin_latency", "plugin_efficiency"})
    EXPECT_EQ(find_calibrated_parameter(perturbed, key).formatted_value_after,
              find_calibrated_parameter(baseline, key).formatted_value_after);
  EXPECT_NEAR(perturbed.holdout_error.value_or(calibrate::HoldoutError()).mean_after, 0.5, 0.01);
}

TEST_F(CalibrateTest, SingleDomainOrTwoNodeAllReduceFitsNoFabricConstants) {
  EXPECT_THAT(
      list_fitted_keys(run_calibration({write_nccl_log("one.log", "all_reduce", 8,
                                                       std::string(kSlowPluginFlags) + kSlowLibraryFlags)}),
                       calibrate::ParameterOwner::Fabric),
      testing::IsEmpty());
  EXPECT_THAT(get_warnings(), testing::Contains(HasSubstr("one NVLink domain")));
  const calibrate::CalibrationResult two_node_result =
      run_calibration({write_nccl_log("two.log", "all_reduce", 16, kSlowLibraryFlags)});
  EXPECT_THAT(list_fitted_keys(two_node_result, calibrate::ParameterOwner::Fabric), testing::IsEmpty());
  EXPECT_EQ(find_calibrated_parameter(two_node_result, "plugin_efficiency").status,
            calibrate::FitStatus::Unidentified);
  EXPECT_THAT(get_warnings(), testing::Contains(HasSubstr("two-node all-reduce")));
}

TEST_F(CalibrateTest, WrittenEntriesReproduceFittedPredictions) {
  const std::string injected_flags = std::string(kSlowPluginFlags) + std::string(kSlowLibraryFlags) +
                                     " --set fabric.infiniband.hop_latency=2us";
  const std::string four_node_log = write_nccl_log("four.log", "all_reduce", 32, injected_flags);
  const std::string line = std::format(
      "calibrate {} {} --fabric infiniband --set fabric.infiniband.hop_latency=2us --name ours -o {}",
      four_node_log, write_nccl_log("one.log", "all_gather", 8, injected_flags), get_path("ours.toml"));
  const CliResult run = run_command_line(line);
  ASSERT_EQ(run.exit_status, 0) << run.err;
  const std::string written = read_file_text(get_path("ours.toml"));
  EXPECT_THAT(run.out, testing::EndsWith(written.substr(0, written.rfind("# Checksum"))));
  EXPECT_EQ(run_command_line(line + " --threads 1").out, run.out);

  Warnings warnings;
  const auto run_bench_rows = [&](const std::string& fabric) {
    return bench::compare_with_benchmark_log(
               {.log_path = four_node_log, .scenario = {get_path("ours.toml")}, .fabric = fabric}, {},
               warnings)
        .front()
        .rows;
  };
  for (const bench::BenchComparisonRow& row : run_bench_rows("ours"))
    EXPECT_NEAR(row.compute_slowdown(), 1, 0.01);
  EXPECT_THAT(warnings.get_messages(), testing::IsEmpty());
  // The "infiniband" fabric must match a log generated with kSlowLibraryFlags only, because the fitted
  // library constants apply to every fabric and the fitted fabric constants only to "ours".
  const auto other = bench::compare_with_benchmark_log(
      {.log_path = write_nccl_log("other.log", "all_reduce", 32, kSlowLibraryFlags),
       .scenario = {get_path("ours.toml")},
       .fabric = "infiniband"},
      {}, warnings);
  for (const bench::BenchComparisonRow& row : other.front().rows)
    EXPECT_NEAR(row.compute_slowdown(), 1, 0.01);
}

TEST_F(CalibrateTest, FaultyClusterExitsWithStatus1AndPreservesOutputFile) {
  const std::string entries = write_file("ours.toml", "# kept\n");
  const std::string healthy = write_nccl_log("healthy.log", "all_reduce", 32);
  std::string corrupt = read_file_text(healthy);
  corrupt.replace(corrupt.find("N/A"), 3, "  7");
  for (const auto& [log, expected_message] :
       {std::pair{write_nccl_log("half.log", "all_reduce", 32, "--set cluster.nics_per_node=4"), "NICs"},
        {write_nccl_log("sockets.log", "all_reduce", 16, "--set cluster.nic_rate=10Gb/s",
                        "-b 32 -e 128M -f 4"),
         "sockets"},
        {write_osu_log(1.2, 4096), "MTU"},
        {write_file(
             "fail.log",
             "# OSU MPI Latency Test v7.3\n# Size Latency (us) Validation\n1 2.60 Pass\n2 2.60 Fail\n"),
         "corrupted"},
        {write_file("corrupt.log", corrupt), "corrupted"}}) {
    const CliResult run = run_command_line(
        std::format("calibrate {} {} --fabric infiniband --force -o {}", healthy, log, entries));
    EXPECT_EQ(run.exit_status, 1) << log << run.err;
    EXPECT_THAT(run.out, testing::AllOf(HasSubstr("broken"), HasSubstr(log), HasSubstr(expected_message),
                                        Not(HasSubstr("[fabric."))));
    EXPECT_EQ(read_file_text(entries), "# kept\n");
  }
}

TEST_F(CalibrateTest, RejectsSharedMemoryLatencyLog) {
  const CliResult run = run_command_line("calibrate --fabric infiniband " + write_osu_log(0.1, 26));
  EXPECT_EQ(run.exit_status, 2);
  EXPECT_THAT(run.err, HasSubstr("shared memory"));
}

TEST_F(CalibrateTest, JsonContainsDocumentedKeys) {
  const CliResult run = run_command_line("calibrate --json " + write_osu_log(1.2, 26));
  ASSERT_EQ(run.exit_status, 0) << run.err;
  for (const char* key :
       {"\"schema\": 1", "\"broken\": false", R"("owner": "fabric")", "\"after_s\": 1.2", "\"before_bytes\"",
        "\"median_error_after\"", "\"time_after_s\"", "[fabric.my-infiniband]", "is assumed"})
    EXPECT_THAT(run.out, HasSubstr(key));
}

TEST_F(CalibrateTest, InputErrorsReportFileAndCause) {
  const std::string log = write_nccl_log("four.log", "all_reduce", 32);
  std::string other_gpu = read_file_text(log);
  for (auto position = other_gpu.find("H100"); position != std::string::npos;
       position = other_gpu.find("H100"))
    other_gpu[position + 1] = '2';
  for (const auto& [arguments, cause] : std::vector<std::pair<std::string, std::string>>{
           {"", "no log is named"},
           {get_path("missing.log"), "missing.log"},
           {write_file("prose.log", "It was slow.\n"), "prose.log: there is no table"},
           {write_file("cut.log", read_file_text(log).substr(0, 500)),
            "cut.log: the nccl-tests run has no valid result row"},
           {write_file("untitled.log",
                       "#bytes #iterations t_min[usec] t_max[usec] t_typical[usec]\n2 1000 3.1 9.0 3.2\n"),
            "one way or there and back"},
           {log + " " + write_file("h200.log", other_gpu), "one cluster at a time"},
           {log + " --set cluster.nic_rate=100Gb/s", "too fast for the cluster"},
           {write_osu_log(1.2, 26) + " --set cluster.nic_rate=200Gb/s", "too fast for the cluster"},
           {write_osu_log(1.2, 26) + " --set fabric.infiniband.nic_latency=20us", "small messages take"},
           {std::format("{0} -o {0}", log), "is an input"},
           {log + " -o " + get_path("no/such.toml"), "cannot write"},
           {log + " --name roce", "already a fabric"},
           {log + " --name a]b", "invalid character"},
           {log + " --fabric ideal", "takes no time"},
           {log + " --engine packet", "flow engine"}}) {
    const CliResult run = run_command_line("calibrate " + arguments);
    EXPECT_EQ(run.exit_status, 2) << arguments;
    EXPECT_THAT(run.err, HasSubstr(cause)) << arguments;
  }
}

}  // namespace
}  // namespace fabricast::cli
