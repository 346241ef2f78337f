#include <gmock/gmock.h>

#include <format>

#include "cli/cli_runner.hpp"
#include "config/scenario_loader.hpp"
#include "design/network_design.hpp"
#include "network/congestion/congestion_registry.hpp"
#include "support/error_matchers.hpp"
#include "support/temporary_directory.hpp"

namespace fabricast::cli {
namespace {

TEST(AuditCli, ExitStatusDistinguishesValidFaultyAndUnreadableConfigs) {
  const CliResult clean = run_command_line("audit examples/roce/sonic.json examples/roce/nic.txt");
  EXPECT_EQ(clean.exit_status, 0);
  EXPECT_THAT(clean.out, HasSubstrings("400 kB to 1.60 MB, 20%", "Unchecked", "No fault found"));

  EXPECT_THAT(run_command_line("audit examples/roce/pg_profile_lookup.ini").out,
              HasSubstrings("do not show whether RoCE"));

  const CliResult faulty = run_command_line("audit examples/roce/faulty-nvue.txt --set NCCL_IB_TC=0");
  EXPECT_EQ(faulty.exit_status, 1);
  EXPECT_THAT(faulty.out, HasSubstrings("faulty-nvue.txt:4", "swp1, swp2, swp3 and swp4", "effect",
                                        "ecn enable", "NCCL_IB_TC to 106"));
  for (const std::string& line : split_trimmed(faulty.out, '\n')) EXPECT_LE(line.size(), 100) << line;
  EXPECT_THAT(run_command_line("audit examples/roce/faulty-nvue.txt --json").out,
              HasSubstrings(R"("severity": "warning")", R"("message")", R"("line": 4)", R"("unchecked")",
                            R"("pfc_priorities")"));

  const CliResult unknown = run_command_line("audit examples/incast.toml");
  EXPECT_EQ(unknown.exit_status, 2);
  EXPECT_THAT(unknown.err,
              HasSubstrings("incast.toml", "SONiC", "NVUE", "Junos", "NX-OS", "EOS", "mlnx_qos"));
  EXPECT_THAT(run_command_line("audit examples/roce/eos.cfg --cable-length 30").err,
              HasSubstrings("--cable-length", "unit"));
  EXPECT_THAT(
      run_command_line("audit examples/roce/eos.cfg --scenario examples/incast.toml --fabric infiniband").err,
      HasSubstrings("not Ethernet"));
}

TEST(AuditCli, ReportsCostOfEachFaultGivenScenario) {
  EXPECT_THAT(run_command_line("audit examples/roce/faulty-nvue.txt --scenario examples/incast.toml --set "
                               "job.size=200kB --engine packet")
                  .out,
              HasSubstrings("all fixed", "only no ECN (1)", "only too little headroom (2)", "as configured",
                            "drops", "Not simulated: 3"));
}

std::map<std::string, std::string> load_fabric_keys(const std::filesystem::path& file,
                                                    const std::string& name) {
  Warnings warnings;
  Fabric fabric = design::find_fabric(config::load_scenario({file}, warnings), name, {});
  Params params;
  network::declare_params(params, fabric);
  std::map<std::string, std::string> keys;
  for (const Param& param : params.get_all_params()) keys[param.name] = param.format_value();
  return keys;
}

TEST(Configure, GeneratedFilesPassAuditAndRoundTrip) {
  const std::string common_keys =
      "qps = 8\necn_min = '300kB'\necn_max = '900kB'\necn_probability = 0.35\npfc_watchdog = '400ms'\n"
      "dcqcn_additive = '70Mb/s'\ndcqcn_timer = '120us'\ndcqcn_byte_counter = '640kB'\ndcqcn_gain = "
      "0.0078125\n";
  for (const char* extra_keys : {"", "buffer_alpha = 0.25\ndata_class = 4\n", "pause_above = '2MB'\n",
                                 "load_balancing = 'adaptive'\nreorder_limit = 4096\n"}) {
    SCOPED_TRACE(extra_keys);
    const TemporaryDirectory directory;
    const std::string directory_path = directory.get_path().string();
    const std::string scenario =
        "[cluster]\ngpu = 'h100'\ngpus = 64\n[fabric.tuned]\nbase = 'roce'\n" + common_keys + extra_keys;
    const CliResult configure_run =
        run_command_line("configure --fabric tuned --ports 2 -o " + directory_path + " " +
                         directory.write_file("s.toml", scenario).string());
    ASSERT_EQ(configure_run.exit_status, 0) << configure_run.err;
    const auto expected = load_fabric_keys(directory.get_path() / "s.toml", "tuned");
    const std::string fragment = read_file_text(directory_path + "/fabric.toml");
    EXPECT_EQ(
        load_fabric_keys(directory.write_file("fragment.toml", scenario + fragment), "tuned-configured"),
        expected);
    for (const std::string device : {"sonic.json", "nvue.txt"}) {
      const CliResult audit_run =
          run_command_line(std::format("audit {0}/nic.sh {0}/nccl.env {0}/{1}", directory_path, device));
      EXPECT_EQ(audit_run.exit_status, 0) << audit_run.out;
      const std::string round_trip_scenario = std::format(
          "{}[fabric.back]\nbase = 'roce'\nconfigs = ['nic.sh', 'nccl.env', '{}']\n", scenario, device);
      EXPECT_EQ(load_fabric_keys(directory.write_file("back.toml", round_trip_scenario), "back"), expected)
          << device;
    }
  }
}

TEST(Configure, WarnsAboutFaultsAndRoundingAndRejectsNonRoceFabrics) {
  const std::string command = "configure --gpu h100 --gpus 64 --ports 1 --fabric ";
  EXPECT_EQ(run_command_line(command + "roce").err, "");
  EXPECT_THAT(run_command_line(command + "roce-default").err,
              HasSubstrings("NCCL_IB_QPS_PER_CONNECTION is 1"));
  EXPECT_THAT(run_command_line(command + "roce --set fabric.roce.buffer_alpha=0.3").err,
              HasSubstrings("written as 0.25, not 0.3", "keep the switch's default"));
  EXPECT_THAT(run_command_line(command + "infiniband").err, HasSubstrings("is not RoCE"));
}

}  // namespace
}  // namespace fabricast::cli
