// The `design` command: sizes one network, and lists its parts and cables.
#pragma once

#include <fabricast/network_export.hpp>
#include <fabricast/scenario.hpp>

#include <filesystem>
#include <optional>
#include <string>

#include "design/fabric_design.hpp"

namespace fabricast::api {

struct DesignRequest {
  ScenarioInput scenario;
  /// Name of a fabric or an offer.
  std::string fabric;
  /// Output CSV paths: `parts_file` for the bill of materials and `cables_file` for the cabling plan.
  std::optional<std::filesystem::path> parts_file;
  std::optional<std::filesystem::path> cables_file;
  /// If set, plans the expansion to this GPU count.
  std::optional<int> target_gpu_count;
  NetworkExport network_export;
};

struct DesignResult : CommandResult {
  Scenario scenario;
  design::DesignResult design;
};

DesignResult run_request(const DesignRequest& request, const RunContext& context = {});
std::string format_text(const DesignResult& result);
std::string format_json(const DesignResult& result);

}  // namespace fabricast::api
