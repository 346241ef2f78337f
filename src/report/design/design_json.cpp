#include "report/design/design_json.hpp"

#include "economics/quoted_bill.hpp"
#include "report/common/network_json.hpp"
#include "report/design/design_report.hpp"

namespace fabricast::report {
namespace {

Json make_nullable_string_json(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json make_bill_line_json(const economics::BillLine& line) {
  Json json{{"name", line.part_name},
            {"kind", get_enum_name(line.kind)},
            {"category", get_enum_name(line.get_category())},
            {"count", line.quantity},
            {"spares", line.count_spares()},
            {"unit_price_low_usd", line.unit_price.low.count()},
            {"unit_price_high_usd", line.unit_price.high.count()},
            {"yearly", line.is_yearly},
            {"price_basis", get_enum_name(line.price_provenance)},
            {"price_date", make_nullable_string_json(line.price_date)},
            {"price_source", line.price_source},
            {"unit_power_w", line.unit_power.count()},
            {"price_assumed", line.is_price_assumed},
            {"power_assumed", line.is_power_assumed}};
  for (const auto& [length, count] : line.quantity_by_length)
    json["lengths"].push_back({{"length_m", length.count()}, {"count", count}});
  return json;
}

Json make_link_class_json(const network::LinkClass& links) {
  return {{"lower_tier", links.lower_tier},         {"upper_tier", links.upper_tier},
          {"medium", get_enum_name(links.medium)},  {"links", links.link_count},
          {"shortest_m", links.min_length.count()}, {"longest_m", links.max_length.count()}};
}

Json make_power_budget_json(const economics::PowerBudget& power) {
  return {{"switches_w", power.switch_power.count()},
          {"optics_w", power.optics_power.count()},
          {"nics_w", power.nic_power.count()},
          {"management_w", power.management_power.count()},
          {"servers_w", power.server_power.count()},
          {"cooling_w", power.cooling_power.count()},
          {"share_of_cluster", power.get_network_power_fraction()},
          {"w_per_gbps", power.get_watts_per_gigabit()},
          {"hottest_switch_w", power.max_switch_power.count()},
          {"w_per_rack_unit", power.power_per_rack_unit.count()},
          {"switch_needs_liquid", power.needs_liquid_cooling}};
}

Json make_rack_summary_json(const design::RackSummary& racks) {
  return {{"server_racks", racks.server_rack_count},
          {"switch_racks", racks.switch_rack_count},
          {"servers_per_rack", racks.servers_per_rack},
          {"top_of_rack_switches", racks.tor_switch_count},
          {"rows", racks.row_count},
          {"fullest_w", racks.max_rack_power.count()},
          {"beyond_air", racks.liquid_cooled_rack_count}};
}

Json make_failure_domain_json(const network::FailureDomain& domain) {
  return {{"tier", domain.tier},
          {"gpus_cut_off", domain.disconnected_gpu_count},
          {"gpus_in_their_servers", domain.affected_server_gpu_count},
          {"gpus_slowed", domain.degraded_gpu_count},
          {"share_lost", domain.max_lost_fraction}};
}

Json make_growth_step_json(const design::GrowthStep& step) {
  return {{"gpus", step.gpu_count},
          {"tiers", step.tier_count},
          {"switches", step.switch_count},
          {"added_usd", step.added_cost.count()},
          {"idle_usd", step.unused_parts_cost.count()},
          {"cables_moved", step.moved_cable_count},
          {"new_tier_above_gpus", step.new_tier_gpu_threshold ? Json(*step.new_tier_gpu_threshold) : Json()}};
}

Json make_stranded_assets_json(const design::StrandedAssets& assets) {
  return {{"fabric", assets.target_fabric_name},
          {"stranded_usd", assets.stranded_cost.count()},
          {"kept", to_json_array(assets.reused_categories, get_enum_name<economics::BillCategory>)}};
}

Json make_fee_json(const economics::Fee& fee) {
  return {{"text", fee.description},
          {"item", fee.item ? Json(get_enum_name(*fee.item)) : Json()},
          {"sum_usd", fee.amount.count()},
          {"yearly", fee.is_yearly}};
}

Json make_omission_json(const economics::BillLine* line) {
  return {{"part", line->part_name},
          {"count", line->get_uncovered_quantity()},
          {"low_usd", line->compute_price(economics::PriceSample::make_minimum()).count()},
          {"high_usd", line->compute_price(economics::PriceSample::make_maximum()).count()},
          {"yearly", line->is_yearly},
          {"certain", !line->is_coverage_uncertain}};
}

/// Fallback overload for shapes that have no shape-specific JSON keys.
void add_shape_json(const design::Shape auto& /*shape*/, Json& /*json*/) {}

void add_shape_json(const design::DragonflyNetwork& shape, Json& json) {
  json["groups"] = shape.dragonfly_shape.group_count;
  json["links"]["global"] = shape.dragonfly_shape.count_global_links();
}

void add_shape_json(const design::TorusNetwork& shape, Json& json) {
  json["sides"] = to_json_array(shape.torus_shape.tori, std::mem_fn(&network::Torus::sides));
}

void add_shape_json(const design::OcsTorusNetwork& shape, Json& json) {
  json["sides"] = to_json_array(shape.torus_shape.tori, std::mem_fn(&network::Torus::sides));
  json["cubes"] = shape.cube_count;
}

Json make_physical_design_json(const design::DesignResult& design) {
  Json json{{"parts", to_json_array(design.bill_of_materials.lines, make_bill_line_json)},
            {"cables", to_json_array(design.bill_of_materials.link_classes, make_link_class_json)},
            {"link_faults", design.link_incompatibilities},
            {"racks", design.rack_summary ? make_rack_summary_json(*design.rack_summary) : Json()},
            {"power",
             design.bill_of_materials.lines.empty() ? Json() : make_power_budget_json(design.power_budget)},
            {"failure_domains", to_json_array(design.failure_domains, make_failure_domain_json)}};
  if (design.growth_plan) {
    json["growth"] = {
        {"steps", to_json_array(design.growth_plan->steps, make_growth_step_json)},
        {"switching_to", to_json_array(design.growth_plan->stranded_assets, make_stranded_assets_json)}};
  }
  return json;
}

}  // namespace

Json make_design_cost_json(const design::DesignResult& design) {
  const economics::TotalCostOfOwnership& tco = design.tco;
  const economics::BillOfMaterials& bill = design.bill_of_materials;
  Json json{{"network_capex_usd", tco.capital_cost.count()},
            {"network_tco_usd", tco.get_total_cost().count()},
            {"network_power_w", bill.compute_power().count()},
            {"ownership",
             {{"support_usd", tco.support_cost.count()},
              {"licences_usd", tco.licence_cost.count()},
              {"energy_usd", tco.energy_cost.count()},
              {"staff_usd", tco.staff_cost.count()},
              {"tuning_usd", tco.tuning_cost.count()},
              {"learning_usd", tco.staff_training_cost.count()}}}};
  if (bill.rent_per_gpu_hour) json["rent_per_gpu_hour_usd"] = bill.rent_per_gpu_hour->count();
  if (bill.fees.empty()) return json;
  json["quote"] = {{"lines", to_json_array(bill.fees, make_fee_json)},
                   {"omissions", to_json_array(economics::find_quote_omissions(bill), make_omission_json)},
                   {"includes_support", bill.is_support_quoted}};
  return json;
}

std::string format_json_report(const design::DesignResult& result, const Warnings& warnings) {
  // Index 2 of `switches` and `links` ("core") is the sum over all tiers above the spine tier.
  std::array<std::int64_t, 3> switches{};
  std::array<std::int64_t, 3> links{};
  std::int64_t intra_tier_link_count = 0;
  const std::vector<network::TierCount>& tiers = result.network.tiers;
  for (std::size_t tier = 0; tier < tiers.size(); ++tier) {
    switches[std::min<std::size_t>(tier, 2)] += tiers[tier].switch_count * result.network.plane_count;
    links[std::min<std::size_t>(tier, 2)] += tiers[tier].downlink_count;
    intra_tier_link_count += tiers[tier].intra_tier_link_count;
  }
  Json json{{"fabric", result.fabric_name},
            {"topology", result.network.is_imported() ? "file" : get_enum_name(result.network.kind)},
            {"planes", result.network.plane_count},
            {"switch_ports", result.network.radix},
            {"switches", {{"leaf", switches[0]}, {"spine", switches[1]}, {"core", switches[2]}}},
            {"links", {{"node_leaf", links[0]}, {"leaf_spine", links[1]}, {"spine_core", links[2]}}},
            {"tiers", make_tiers_json(tiers, result.network.plane_count)}};
  json.update(make_physical_design_json(result));
  std::visit([&](const auto& shape) { add_shape_json(shape, json); }, result.network.shape);
  if (intra_tier_link_count > 0) json["links"]["within_tier"] = intra_tier_link_count;
  json.update(make_design_cost_json(result));
  return format_json_document(json, warnings);
}

}  // namespace fabricast::report
