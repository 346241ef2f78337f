// The `configure` command: generates switch, NIC and NCCL configuration files for a RoCE fabric.
#pragma once

#include <fabricast/scenario.hpp>

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "formats/qos/qos_files.hpp"

namespace fabricast::api {

struct ConfigurationOptions {
  /// Directory for the generated files. If unset, the files are returned in the result and not written.
  std::optional<std::filesystem::path> output_directory;
  /// If true, also replaces files that fabricast did not generate or that were modified after generation.
  bool force = false;
  int switch_port_count = 64;
  /// SerDes lanes per port, which is the step between SONiC's port numbers.
  int lanes_per_port = 8;
};

struct ConfigureRequest {
  ScenarioInput scenario;
  /// Name of a fabric or an offer.
  std::string fabric;
  ConfigurationOptions configuration;
};

struct ConfigureResult : CommandResult {
  std::vector<formats::QosFileText> files;
  /// Directory that contains `files`. Empty if they were not written.
  std::filesystem::path output_directory;
};

ConfigureResult run_request(const ConfigureRequest& request, const RunContext& context = {});
std::string format_text(const ConfigureResult& result);
std::string format_json(const ConfigureResult& result);

}  // namespace fabricast::api
