#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include <cmath>
#include <format>

#include "cli/cli_runner.hpp"
#include "support/error_matchers.hpp"
#include "support/temporary_directory.hpp"

namespace fabricast::cli {
namespace {

/// Permutation traffic among 16 NICs on a fat tree whose switch part has `ports` = 4, which causes ECMP hash
/// collisions.
constexpr std::string_view kCollidingScenario = R"(
[cluster]
gpu = "h100"
gpus = 16
[network]
topology = "fat-tree"
[part.small]
base = "ethernet-51.2t"
ports = 4
[fabric.roce]
parts = ["small", "connectx-7"]
[[job]]
kind = "traffic"
pattern = "permutation"
size = "1MB"
)";

nlohmann::json run_json_command(const std::string& line) {
  const CliResult run = run_command_line(line + " --json");
  EXPECT_EQ(run.exit_status, 0) << line << "\n" << run.err;
  return nlohmann::json::parse(run.out);
}

TEST(TuneCli, FragmentReproducesGainAndFilesPassAudit) {
  const TemporaryDirectory directory;
  const std::string directory_path = directory.get_path().string();
  const std::string file = directory.write_file("s.toml", kCollidingScenario).string();
  const auto tuned = run_json_command(
      std::format("tune {} --fabric roce-default --budget 0.3s --ports 2 -o {}", file, directory_path));
  const auto& check = tuned["checks"][0];
  EXPECT_TRUE(tuned["real_gain"]);
  EXPECT_TRUE(check["whole"]);
  EXPECT_GT(check["gain_low"], 0.2);

  const std::string combined_scenario =
      directory
          .write_file("both.toml",
                      std::string(kCollidingScenario) + read_file_text(directory_path + "/fabric.toml"))
          .string();
  const int first_seed = check["seeds"]["first"];
  const int seed_count = check["seeds"]["count"];
  for (const auto& [phase, fabric] : {std::pair("before", "roce-default"), {"after", "roce-default-tuned"}}) {
    double log_time_sum = 0;
    for (int seed = first_seed; seed < first_seed + seed_count; ++seed) {
      const auto run = run_json_command(
          std::format("simulate {} --engine packet --fabric {} --seed {}", combined_scenario, fabric, seed));
      log_time_sum += std::log(run["jobs"][0]["time_s"].get<double>());
    }
    EXPECT_NEAR(std::exp(log_time_sum / seed_count), check[phase]["times_s"][0], 1e-11) << phase;
  }
  const CliResult audit_run = run_command_line(
      std::format("audit {0}/nic.sh {0}/nccl.env {0}/sonic.json {0}/nvue.txt", directory_path));
  EXPECT_EQ(audit_run.exit_status, 0) << audit_run.out;
}

TEST(TuneCli, GeneratedFilesPassAuditForMisconfiguredFabrics) {
  for (const char* faults :
       {"flow_control = 'none'\nmtu = '1024B'\nqps = 64\n", "congestion_control = 'none'\nheadroom = '9kB'\n",
        "pause_above = '100kB'\nlossy_classes = [3]\nstrict_classes = []\necn_probability = 0\n"}) {
    SCOPED_TRACE(faults);
    const TemporaryDirectory directory;
    const std::string directory_path = directory.get_path().string();
    const auto file = directory.write_file(
        "s.toml", std::format("{}[fabric.bad]\nbase = 'roce-default'\n{}", kCollidingScenario, faults));
    const CliResult tuned = run_command_line(
        std::format("tune {} --fabric bad --budget 0.05s --set job.size=100kB --ports 2 -o {}", file.string(),
                    directory_path));
    EXPECT_THAT(tuned.out, HasSubstrings("audit: ", "Wrote")) << tuned.err;
    for (const char* device : {"sonic.json", "nvue.txt"}) {
      const CliResult audit_run = run_command_line(
          std::format("audit {0}/nic.sh {0}/nccl.env {0}/{1} --link-rate 400Gb/s --cable-length 5m",
                      directory_path, device));
      EXPECT_EQ(audit_run.exit_status, 0) << audit_run.out;
    }
  }
}

TEST(TuneCli, OutputIsIndependentOfThreadCount) {
  const std::string line =
      "tune examples/tune-alltoall.toml --fabric roce-default --budget 0.2s --json --threads ";
  const CliResult single_thread_run = run_command_line(line + "1");
  EXPECT_THAT(single_thread_run.out, HasSubstrings("\"changes\""));
  EXPECT_EQ(single_thread_run.out, run_command_line(line + "4").out);
}

TEST(TuneCli, ReportsScaledDownSearchAndAbsenceOfGain) {
  const CliResult scaled_run =
      run_command_line("tune examples/tune-alltoall.toml --fabric roce-default --budget 0.2s");
  EXPECT_THAT(scaled_run.out,
              HasSubstrings("Slice    The whole job is too large", "16 GPUs", "It needs any switch"));
  EXPECT_THAT(scaled_run.err, HasSubstrings("raise --budget"));
  EXPECT_THAT(
      run_command_line("tune examples/incast.toml --fabric infiniband --budget 0.1s --set job.size=400kB")
          .out,
      HasSubstrings("There is no real gain. Keep the settings as they are."));
}

TEST(TuneCli, RejectsUntunableFabricsAndInvalidArguments) {
  for (const auto& [flags, message] : std::vector<std::pair<std::string, std::string>>{
           {"--fabric ideal", "takes no time"},
           {"--fabric efa", "no public settings"},
           {"--fabric tpu-ocs", "no packet model"},
           {"--fabric spectrum-x --set fabric.spectrum-x.nic=connectx-7", "tune roce"},
           {"--fabric roce --budget 1ms", "give at least --budget"},
           {"--fabric roce --budget 30", "has no unit"},
           {"--fabric roce --keep qsp", "no key 'qsp'"},
           {"--fabric tcp --keep qps", "nothing is left to search"}}) {
    const CliResult run = run_command_line("tune examples/incast.toml " + flags);
    EXPECT_EQ(run.exit_status, 2) << flags;
    EXPECT_THAT(run.err, HasSubstrings(message)) << flags;
  }
  EXPECT_THAT(run_command_line("tune --gpus 8 --gpu h100 --model llama-3.1-8b --fabric roce").err,
              HasSubstrings("no job sends anything"));
  EXPECT_THAT(run_command_line("tune --gpus 64 --gpu h100 --fabric roce").err,
              HasSubstrings("there is no job"));
}

}  // namespace
}  // namespace fabricast::cli
