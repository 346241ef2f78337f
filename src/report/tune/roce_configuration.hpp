// Generates switch, NIC, NCCL and scenario configuration files from a RocePlan. `audit` can read all of them
// except the scenario fragment.
#pragma once

#include "analysis/tune/roce_plan.hpp"
#include "formats/qos/qos_files.hpp"

namespace fabricast::report {

struct SwitchPortLayout {
  int port_count = 64;
  /// Stride of SONiC port names, because SONiC names a port after its first SerDes lane: Ethernet0, Ethernet8
  /// and so on.
  int serdes_lanes_per_port = 8;
};

/// Returns the JSON tables for SONiC's `config load`.
std::string format_sonic_config(const tune::RocePlan& plan, SwitchPortLayout ports);
/// Returns `nv set` commands. Cumulus Linux has no flowlet switching, so a flowlet plan falls back to ECMP
/// hashing.
std::string format_nvue_config(const tune::RocePlan& plan, SwitchPortLayout ports);
/// Returns a shell script whose argument is the interface name of an NVIDIA NIC port.
std::string format_nic_setup_script(const tune::RocePlan& plan);
std::string format_nccl_environment(const tune::RocePlan& plan);
/// Returns TOML that defines a fabric `name`, derived from the fabric of `plan`.
std::string format_scenario_fragment(const tune::RocePlan& plan, std::string_view name);

/// Lists the paths of `files` under `directory`. If `directory` is empty, returns their contents instead,
/// omitting the .json (SONiC) file.
std::string format_text_report(std::span<const formats::QosFileText> files, const std::string& directory);
std::string format_json_report(std::span<const formats::QosFileText> files, const Warnings& warnings);

}  // namespace fabricast::report
