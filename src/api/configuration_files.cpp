#include "api/configuration_files.hpp"

#include <format>

#include "analysis/audit/audit.hpp"
#include "api/options.hpp"
#include "base/strings.hpp"
#include "report/audit/audit_messages.hpp"
#include "report/tune/roce_configuration.hpp"

namespace fabricast::api {

ConfigurationDirectory::ConfigurationDirectory(const ConfigurationOptions& options,
                                               const std::vector<std::filesystem::path>& input_paths)
    : outputs_(input_paths) {
  validate_range("ports", options.switch_port_count, 1, 1024);
  validate_range("lanes", options.lanes_per_port, 1, 16);
  if (!options.output_directory) return;
  const std::filesystem::path& directory = *options.output_directory;
  const Location location = locate_option("output");
  outputs_.make_directory(location, directory);
  manifest_.emplace(directory);
  for (const char* name : {"nccl.env", "nic.sh", "nvue.txt", "sonic.json", "fabric.toml"}) {
    files_[name] = &outputs_.open_file(location, directory / name);
    if (!options.force) manifest_->require_generated_file(name);
  }
  manifest_file_ = &outputs_.open_file(location, directory / ChecksumManifest::kFileName);
}

void ConfigurationDirectory::write_and_commit(std::span<const formats::QosFileText> files) {
  if (files_.empty()) return;
  for (const auto& [name, text] : files) {
    formats::OutputFile& file = *files_.at(name);
    file.write(text);
    manifest_->record_checksum(name, file.apply_filter(text));
  }
  manifest_file_->write(manifest_->format_text());
  outputs_.commit_files();
}

std::vector<formats::QosFileText> generate_configuration_files(const ConfigurationOptions& options,
                                                               const tune::RocePlan& plan,
                                                               std::string_view name, Warnings& warnings) {
  const report::SwitchPortLayout ports{options.switch_port_count, options.lanes_per_port};
  std::vector<formats::QosFileText> files{{"nccl.env", report::format_nccl_environment(plan)},
                                          {"nic.sh", report::format_nic_setup_script(plan)},
                                          {"nvue.txt", report::format_nvue_config(plan, ports)},
                                          {"sonic.json", report::format_sonic_config(plan, ports)},
                                          {"fabric.toml", report::format_scenario_fragment(plan, name)}};
  for (const audit::AuditFinding& finding :
       audit::audit_path(formats::parse_qos_path(std::span(files).first(4))).findings) {
    if (finding.severity != audit::AuditSeverity::Note)
      warnings.add(finding.location.source, report::describe_finding(finding).message);
  }
  if (plan.load_balancing != LoadBalancing::Ecmp)
    warnings.add({"sonic.json"},
                 "its ARS tables follow SONiC's design for adaptive routing, which few releases have");
  if (plan.load_balancing == LoadBalancing::Flowlet)
    warnings.add({"nvue.txt"}, "Cumulus Linux has no flowlet switching, so it uses ECMP hashing");
  if (plan.buffer_settings && plan.is_pfc_enabled) {
    warnings.add(
        {"sonic.json"},
        std::format(
            "its xoff of {} B covers the cable delay but not the ASIC latency: keep the switch's default "
            "if that is larger, as it usually is on Broadcom ASICs",
            format_integer(plan.buffer_settings->headroom.count())));
  }
  if (plan.buffer_settings && plan.buffer_settings->pause_above)
    warnings.add({"sonic.json"}, "its static_th needs an ingress_lossless_pool whose mode is static");
  return files;
}

}  // namespace fabricast::api
