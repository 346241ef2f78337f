// Tests backward compatibility with the files that release 0.1.0 wrote (tests/data/format-v1).
#include <gmock/gmock.h>

#include <format>

#include "cli/cli_runner.hpp"
#include "report/common/json_document.hpp"
#include "support/error_matchers.hpp"
#include "support/temporary_directory.hpp"

namespace fabricast::cli {
namespace {

std::filesystem::path get_stored_path(std::string_view name) {
  return std::filesystem::path(FABRICAST_SOURCE_DIR "/tests/data/format-v1") / name;
}

TEST(StoredFiles, EveryScenarioLoads) {
  int scenario_count = 0;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(get_stored_path("examples"))) {
    if (entry.path().extension() != ".toml") continue;
    ++scenario_count;
    const CliResult result =
        run_command_line(std::format("design {} --fabric roce --json", entry.path().string()));
    EXPECT_EQ(result.exit_status, 0) << entry.path() << result.err;
  }
  EXPECT_GE(scenario_count, 30);
}

TEST(StoredFiles, CalibrationDefinesItsFabric) {
  const CliResult result = run_command_line(
      std::format("bench all_reduce {} --gpus 16 --gpu h100 --fabric my-infiniband --sizes 1M",
                  get_stored_path("calibration.toml").string()));
  EXPECT_EQ(result.exit_status, 0) << result.err;
  EXPECT_THAT(result.out, HasSubstrings("my-infiniband"));
}

TEST(StoredFiles, ReportRunsWithItsEmbeddedQuote) {
  const CliResult result = run_command_line(
      std::format("compare {} --seeds 1 --set cluster.gpus=64 --set job.global_batch=32 --json",
                  get_stored_path("decision.html").string()));
  ASSERT_EQ(result.exit_status, 0) << result.err;
  EXPECT_EQ(report::Json::parse(result.out)["fabrics"].size(), 3);
  EXPECT_THAT(result.out, HasSubstrings("turnkey-ib", "lean-ethernet", "Fabric management software"));
}

TEST(StoredFiles, JournalPointsArePreservedAndRecomputed) {
  const TemporaryDirectory directory;
  const std::string stored = read_file_text(get_stored_path("sweep.jsonl"));
  const std::filesystem::path journal = directory.write_file("sweep.jsonl", stored);
  const std::string command =
      "sweep --gpus 64 --gpu h100 --model llama-3.1-8b --fabrics infiniband,roce --vary "
      "cluster.nic_rate=400Gb/s --json";

  const CliResult resumed = run_command_line(command + " --journal " + journal.string());
  ASSERT_EQ(resumed.exit_status, 0) << resumed.err;
  EXPECT_THAT(resumed.err, HasSubstrings("2 points from another version", "recomputes"));
  EXPECT_EQ(report::Json::parse(resumed.out)["points"],
            report::Json::parse(run_command_line(command).out)["points"]);
  EXPECT_THAT(read_file_text(journal), testing::StartsWith(stored));
  EXPECT_GT(read_file_text(journal).size(), stored.size());
}

}  // namespace
}  // namespace fabricast::cli
