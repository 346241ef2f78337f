// The `init` command: writes a commented scenario file.
#pragma once

#include <fabricast/command.hpp>

#include <filesystem>
#include <optional>
#include <string>

namespace fabricast::api {

struct InitRequest {
  /// Path of the scenario file to create, which must not exist.
  std::filesystem::path file = "scenario.toml";
  std::optional<int> gpu_count;
  /// An empty `gpu` selects h100. An empty `model` selects llama-3.1-70b, or llama-3.1-8b for fewer than 64
  /// GPUs.
  std::string gpu;
  std::string model;
};

struct InitResult : CommandResult {
  std::filesystem::path file;
};

InitResult run_request(const InitRequest& request, const RunContext& context = {});
std::string format_text(const InitResult& result);
std::string format_json(const InitResult& result);

}  // namespace fabricast::api
