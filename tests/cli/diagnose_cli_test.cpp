#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "cli/cli_runner.hpp"
#include "support/error_matchers.hpp"

namespace fabricast::cli {
namespace {

TEST(DiagnoseCommand, IdentifiesLossyCableAndPortInExample) {
  const CliResult run =
      run_command_line("diagnose examples/slow-cluster/cluster.toml examples/slow-cluster --json");
  ASSERT_EQ(run.exit_status, 0) << run.err;
  const auto result = nlohmann::json::parse(run.out);
  EXPECT_EQ(result["fabric"], "roce");
  EXPECT_EQ(result["outcome"], "found");
  EXPECT_EQ(result["leaders"][0], "loss");
  EXPECT_THAT(result["signs"][0]["message"].get<std::string>(),
              HasSubstrings("rx_crc_errors_phy", "23,114", "node2 eth2"));
}

TEST(DiagnoseCommand, RequestsCountersWhenMissing) {
  const CliResult run =
      run_command_line("diagnose examples/slow-cluster/all-gather.log --gpu h100 --fabric roce");
  EXPECT_THAT(run.out, HasSubstrings("Inconclusive", "Measure next", "ethtool -S"));
}

TEST(DiagnoseCommand, RejectsMissingOrUnrecognizedInputFiles) {
  EXPECT_EQ(run_command_line("diagnose examples/slow-cluster/cluster.toml").exit_status, 2);
  const CliResult run = run_command_line("diagnose examples/slow-cluster/cluster.toml examples/quotes.csv");
  EXPECT_EQ(run.exit_status, 2);
  EXPECT_THAT(run.err, HasSubstrings("quotes.csv", "ethtool -S", "show pfc counters", "ibqueryerrors"));
}

}  // namespace
}  // namespace fabricast::cli
