#include "design/growth.hpp"

#include <algorithm>
#include <format>

#include "base/strings.hpp"
#include "design/availability.hpp"
#include "network/physical/recabling.hpp"

namespace fabricast::design {
namespace {

class GrowthPlanner {
 public:
  GrowthPlanner(Scenario scenario, const Fabric& fabric) : scenario_(std::move(scenario)), fabric_(fabric) {
    scenario_.jobs.clear();
    scenario_.network.management_ports = 0;
  }

  GrowthStep plan_step(int gpu_count, Warnings& warnings) {
    scenario_.cluster.gpus = gpu_count;
    const DesignResult design_result = design_fabric(scenario_, fabric_, warnings);
    scenario_.network.torus_sides.reset();
    scenario_.network.twisted = false;
    const NetworkDesign& network = design_result.network;
    GrowthStep step{gpu_count, static_cast<int>(network.tiers.size()),
                    design_result.bill_of_materials.count_units(economics::BillCategory::Switches)};
    purchase_parts(design_result.bill_of_materials, step);
    // Skips `moved_cable_count` for an OCS torus, because circuit switches reconnect cubes without recabling.
    if (!network.is_circuit_switched()) {
      network::Topology plane = build_plane(network);
      const int plane_count = network.plane_count * network.rail_count;
      if (previous_plane_) {
        step.moved_cable_count = network::count_cables_to_move(*previous_plane_, plane) * plane_count;
        step.previous_cable_count = std::int64_t{previous_plane_->get_links().size()} / 2 * plane_count;
      }
      previous_plane_ = std::move(plane);
    }
    if (previous_step_.gpu_count > 0 && step.tier_count > previous_step_.tier_count)
      step.new_tier_gpu_threshold = find_max_gpus_without_new_tier(gpu_count);
    return previous_step_ = step;
  }

 private:
  void purchase_parts(const economics::BillOfMaterials& bill, GrowthStep& step) {
    const economics::PriceSample price_sample = economics::PriceSample::make_midpoint();
    for (const economics::BillLine& line : bill.lines) {
      if (line.is_yearly) continue;
      auto& [owned_count, unit_price] = inventory_[line.part_name];
      unit_price = line.get_unit_price(price_sample);
      step.added_cost += unit_price * std::max<std::int64_t>(0, line.get_total_quantity() - owned_count);
      owned_count = std::max(owned_count, line.get_total_quantity());
    }
    for (const auto& [part, inventory_entry] : inventory_) {
      const auto line = std::ranges::find(bill.lines, part, &economics::BillLine::part_name);
      step.unused_parts_cost +=
          inventory_entry.second *
          (inventory_entry.first - (line == bill.lines.end() ? 0 : line->get_total_quantity()));
    }
  }

  /// Returns the maximum GPU count that the previous tier count supports, by binary search in units of
  /// scale-up domains.
  int find_max_gpus_without_new_tier(int gpu_upper_bound) {
    const int domain_size = scenario_.cluster.server.scaleup_domain;
    int lower_bound = previous_step_.gpu_count / domain_size;
    for (int upper_bound = divide_round_up(gpu_upper_bound, domain_size); upper_bound - lower_bound > 1;) {
      const int middle = (lower_bound + upper_bound) / 2;
      scenario_.cluster.gpus = middle * domain_size;
      Warnings ignored;
      (std::ssize(design_network(scenario_, fabric_, ignored).tiers) > previous_step_.tier_count
           ? upper_bound
           : lower_bound) = middle;
    }
    return std::max(previous_step_.gpu_count, lower_bound * domain_size);
  }

  Scenario scenario_;
  const Fabric& fabric_;
  std::map<std::string, std::pair<std::int64_t, Usd>> inventory_;
  std::optional<network::Topology> previous_plane_;
  GrowthStep previous_step_;
};

/// Computes the parts of `current_bill` that a migration to `other` leaves unused. A part is reusable if
/// `other` uses it with the same form factor and protocol coding.
StrandedAssets compute_stranded_assets(const economics::BillOfMaterials& current_bill,
                                       const DesignResult& other) {
  StrandedAssets assets{other.fabric_name};
  for (const economics::BillLine& line : current_bill.lines) {
    if (line.is_yearly) continue;
    const auto matching_line =
        std::ranges::find_if(other.bill_of_materials.lines, [&](const economics::BillLine& other_line) {
          return other_line.part_name == line.part_name &&
                 other_line.protocol_coding == line.protocol_coding &&
                 other_line.form_factor == line.form_factor;
        });
    const std::int64_t reused_count =
        matching_line == other.bill_of_materials.lines.end()
            ? 0
            : std::min(line.get_total_quantity(), matching_line->get_total_quantity());
    assets.stranded_cost += line.get_unit_price(economics::PriceSample::make_midpoint()) *
                            (line.get_total_quantity() - reused_count);
    if (reused_count > 0 && std::ranges::count(assets.reused_categories, line.get_category()) == 0)
      assets.reused_categories.push_back(line.get_category());
  }
  assets.stranded_fraction =
      assets.stranded_cost /
      std::max(current_bill.compute_price(economics::PriceSample::make_midpoint()), Usd(1));
  return assets;
}

std::vector<StrandedAssets> compute_stranded_assets_per_fabric(const Scenario& scenario,
                                                               const Fabric& fabric) {
  Warnings ignored;
  const economics::BillOfMaterials current_bill = design_fabric(scenario, fabric, ignored).bill_of_materials;
  std::vector<StrandedAssets> all_assets;
  for (const Fabric& other : scenario.fabrics) {
    if (other.name == fabric.name || other.is_instant || !other.compared_by_default ||
        !other.availability.unavailable_reason.empty() ||
        !get_unavailability_reason(scenario.cluster, other).empty())
      continue;
    try {
      all_assets.push_back(compute_stranded_assets(current_bill, design_fabric(scenario, other, ignored)));
      // `other` cannot be built for the cluster, so it is not a migration target.
    } catch (const InputError&) {
      continue;
    }
  }
  return all_assets;
}

}  // namespace

GrowthPlan plan_growth(const Scenario& scenario, const Fabric& fabric, int gpu_count,
                       const Location& location, Warnings& warnings) {
  const Cluster& cluster = scenario.cluster;
  if (scenario.network.imported_topology) {
    throw InputError(location,
                     std::format("growth cannot be planned for the imported topology {}",
                                 scenario.network.imported_topology->path),
                     "replace network.file with network.topology and network.oversubscription");
  }
  if (gpu_count <= cluster.gpus || gpu_count > kMaxGpus) {
    throw InputError(
        location,
        std::format("the cluster cannot grow from {} to {} GPUs", format_integer(cluster.gpus),
                    format_integer(gpu_count)),
        std::format("give a GPU count above the current one and at most {}", format_integer(kMaxGpus)));
  }
  if (fabric.is_instant || cluster.get_nic_count() == 0)
    throw InputError(location, "there is no network to grow",
                     "set nics_per_node above 0, and select a fabric that is not instant");
  const int target_gpu_count =
      divide_round_up(gpu_count, cluster.server.gpus_per_node) * cluster.server.gpus_per_node;

  GrowthPlan growth{.stranded_assets = compute_stranded_assets_per_fabric(scenario, fabric)};
  GrowthPlanner planner(scenario, fabric);
  for (int size = cluster.gpus; size < target_gpu_count; size *= 2) {
    Warnings intermediate_warnings;
    growth.steps.push_back(planner.plan_step(size, intermediate_warnings));
  }
  growth.steps.push_back(planner.plan_step(target_gpu_count, warnings));
  return growth;
}

}  // namespace fabricast::design
