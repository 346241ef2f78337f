// Tests that the scenario key of each model constant changes the command output.
#include <gtest/gtest.h>

#include <format>
#include <initializer_list>
#include <string>

#include "cli/cli_runner.hpp"

namespace fabricast::cli {
namespace {

struct ConstantCase {
  const char* key;
  const char* default_value;
  const char* modified_value;
};

/// Expects each case's `modified_value` to change the output of `command`, and its `default_value` to leave
/// the output unchanged, which rules out output that only echoes the key.
void expect_keys_change_output(const std::string& command, std::initializer_list<ConstantCase> cases) {
  const CliResult baseline = run_command_line(command);
  ASSERT_EQ(baseline.exit_status, 0) << baseline.err;
  std::string default_settings;
  for (const ConstantCase& constant : cases) {
    default_settings += std::format(" --set {}={}", constant.key, constant.default_value);
    const CliResult changed =
        run_command_line(std::format("{} --set {}={}", command, constant.key, constant.modified_value));
    EXPECT_EQ(changed.exit_status, 0) << changed.err;
    EXPECT_NE(changed.out, baseline.out) << constant.key;
  }
  EXPECT_EQ(run_command_line(command + default_settings).out, baseline.out);
}

TEST(ModelConstants, StaffingKeysChangeTco) {
  expect_keys_change_output("design --gpus 64 --gpu h100 --fabric roce --json --set cost.skills=infiniband",
                            {{"cost.reference_engineers", "0.5", "2"},
                             {"cost.effort_exponent", "0.5", "1"},
                             {"cost.unskilled_tuning_factor", "2", "3"}});
}

TEST(ModelConstants, UncertaintyKeysChangeMonteCarloSamples) {
  expect_keys_change_output(
      "compare --gpus 16 --gpu h100 --model llama-3.1-8b --fabrics infiniband,roce --seeds 1 --json --set "
      "job.tp=2 --set job.pp=1 --set job.global_batch=16 --set flow.probes=false",
      {{"goal.compute_error", "0.06", "0.5"}, {"reliability.failure_rate_error", "0.7", "3"}});
}

TEST(ModelConstants, CongestionThresholdsChangeFlowEngineResult) {
  expect_keys_change_output(
      "simulate --gpus 16 --gpu h100 --fabric roce-default --json --set job.kind=traffic --set "
      "job.pattern=incast --set job.size=2MB --set job.senders=4",
      {{"flow.min_overload_ratio", "1.06", "100"}, {"flow.min_pacing_ratio", "0.25", "100"}});
}

TEST(ModelConstants, PacketTimeRatioChangesExplanation) {
  expect_keys_change_output(
      "simulate --gpus 16 --gpu h100 --fabric roce-default --json --engine packet --explain --set "
      "job.kind=traffic --set job.pattern=incast --set job.size=1MB --set job.senders=4",
      {{"flow.packet_time_ratio", "1.03", "3"}});
}

}  // namespace
}  // namespace fabricast::cli
