// The `design` analysis: network size, bill of materials, racks and power for one fabric.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "design/network_design.hpp"
#include "economics/ownership.hpp"
#include "economics/power.hpp"
#include "network/physical/failure_domains.hpp"

namespace fabricast::design {

struct RackSummary {
  int server_rack_count = 0;
  int switch_rack_count = 0;
  int servers_per_rack = 0;
  /// Leaf switches installed in server racks.
  int tor_switch_count = 0;
  int row_count = 0;
  int racks_per_row = 0;
  /// Maximum planned power over all racks, at full load and with a module in every cage.
  Watts max_rack_power;
  int liquid_cooled_rack_count = 0;
};

/// One step of a growth plan. Costs use the midpoint of each price range.
struct GrowthStep {
  int gpu_count = 0;
  int tier_count = 0;
  std::int64_t switch_count = 0;
  /// Cost of the parts required in addition to those bought in earlier steps.
  Usd added_cost;
  /// Cost of previously bought parts that are unused after the step.
  Usd unused_parts_cost;
  std::int64_t moved_cable_count = 0;
  std::int64_t previous_cable_count = 0;
  /// The maximum GPU count that the previous tier count supports; set only if the step adds a tier.
  std::optional<int> new_tier_gpu_threshold;
};

/// Parts of the current purchase that a migration to another fabric would leave unused.
struct StrandedAssets {
  std::string target_fabric_name;
  Usd stranded_cost;
  /// `stranded_cost` / purchase cost; both use catalog prices and ignore quotes.
  double stranded_fraction = 0;
  std::vector<economics::BillCategory> reused_categories;
};

struct GrowthPlan {
  /// The first step is the current cluster.
  std::vector<GrowthStep> steps;
  std::vector<StrandedAssets> stranded_assets;
};

struct DesignResult {
  std::string fabric_name;
  NetworkDesign network;
  economics::BillOfMaterials bill_of_materials;
  /// Total cost of ownership at the midpoint of each price range.
  economics::TotalCostOfOwnership tco;
  economics::PowerBudget power_budget;
  /// Rack counts and power; unset for an OCS torus, which has no rack layout.
  std::optional<RackSummary> rack_summary;
  std::vector<network::FailureDomain> failure_domains;
  /// Link compatibility checks that no listed part passes. The closest matching parts are priced.
  std::vector<std::string> link_incompatibilities;
  /// The result of plan_growth(); unset unless growth is requested.
  std::optional<GrowthPlan> growth_plan;
};

DesignResult design_fabric(const Scenario& scenario, const Fabric& fabric, Warnings& warnings);

}  // namespace fabricast::design
