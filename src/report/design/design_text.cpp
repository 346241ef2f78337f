#include <algorithm>
#include <format>

#include "base/quantity_format.hpp"
#include "base/strings.hpp"
#include "report/common/text_fragments.hpp"
#include "report/common/text_table.hpp"
#include "report/design/design_report.hpp"
#include "report/design/quote_text.hpp"

namespace fabricast::report {
namespace {

std::string format_rack_summary(const PlantSettings& settings, const design::RackSummary& racks) {
  std::string text = std::format(
      "{} of up to {} each{}, and {} of switches, in {} of up to {}. The highest planned rack power is {}",
      format_count(racks.server_rack_count, "rack"), format_count(racks.servers_per_rack, "server"),
      racks.tor_switch_count > 0
          ? std::format(" (including {} at the top of rack)", format_count(racks.tor_switch_count, "switch"))
          : "",
      format_integer(racks.switch_rack_count), format_count(racks.row_count, "row"), racks.racks_per_row,
      format_quantity(racks.max_rack_power));
  text += racks.max_rack_power <= settings.rack_power
              ? std::format(", within the budget of {}.", format_quantity(settings.rack_power))
              : ", above rack_power because a server or scale-up domain cannot be split across racks.";
  return format_paragraph(text, "Racks    ");
}

std::string format_cable_summary(const design::DesignResult& result) {
  std::vector<TextRow> rows{{"links", "medium", "count", "length"}};
  Length max_length;
  for (const network::LinkClass& links : result.bill_of_materials.link_classes) {
    rows.push_back(
        {format_node_tier_name(links.lower_tier) + " to " + format_node_tier_name(links.upper_tier),
         std::string(get_enum_name(links.medium)), format_integer(links.link_count),
         links.min_length == links.max_length
             ? std::format("{:g} m", links.max_length.count())
             : std::format("{:g} to {:g} m", links.min_length.count(), links.max_length.count())});
    max_length = std::max(max_length, links.max_length);
  }
  std::string text = format_table(rows, "llrr");
  for (const std::string& incompatibility : result.link_incompatibilities)
    text += format_paragraph(incompatibility + ".", "Not buildable: ");
  const Duration propagation_delay = network::compute_propagation_delay(max_length);
  return text + format_paragraph(std::format(
                    "{}The longest cable has a one-way delay of {}, which requires {} of PFC headroom or "
                    "credits on a lossless port.",
                    result.link_incompatibilities.empty()
                        ? "All links pass the compatibility checks for which their parts have data. "
                        : "",
                    format_quantity(propagation_delay),
                    format_quantity(result.network.get_port_rate() * (propagation_delay * 2))));
}

std::string format_bill_table(const economics::BillOfMaterials& bill) {
  std::vector<TextRow> rows{{"part", "kind", "count", "spare", "unit price", "priced", "cost", "power"}};
  bool any_assumed = false;
  const auto mark_if_assumed = [&](const std::string& text, bool assumed) {
    any_assumed = any_assumed || assumed;
    return text + (assumed ? "*" : " ");
  };
  for (const economics::BillLine& line : bill.lines) {
    const bool is_user_price = line.price_provenance == Provenance::UserSpecified;
    rows.push_back({line.part_name, std::string(get_enum_name(line.kind)), format_integer(line.quantity),
                    line.count_spares() > 0 ? format_integer(line.count_spares()) : "",
                    mark_if_assumed(format_price_range(line.unit_price.low, line.unit_price.high),
                                    line.is_price_assumed),
                    is_user_price ? "yours" : line.price_date,
                    line.get_uncovered_quantity() == 0
                        ? "quoted"
                        : format_quantity(line.compute_price(economics::PriceSample::make_midpoint())) +
                              (line.is_yearly ? "/y" : ""),
                    line.compute_power() > Watts()
                        ? mark_if_assumed(format_quantity(line.compute_power()), line.is_power_assumed)
                        : ""});
  }
  rows.push_back({"capex", "", "", "", "", "",
                  format_quantity(bill.compute_price(economics::PriceSample::make_midpoint())),
                  format_quantity(bill.compute_power()) + " "});
  return format_table(rows, "llrrrlrr") +
         (any_assumed ? "* assumed, entirely or in part; `fabricast show PART` gives the source\n" : "");
}

std::string format_design_cost(const Scenario& scenario, const design::DesignResult& result) {
  const economics::BillOfMaterials& bill = result.bill_of_materials;
  const std::string quote = describe_quote(bill, scenario.cost);
  std::string text = quote.empty() ? "" : format_paragraph(quote, "Quote    ");
  if (bill.rent_per_gpu_hour) return text;
  if (bill.has_quote) text = format_table(make_quote_rows(bill), "llrl") + "\n" + text;
  const economics::TotalCostOfOwnership& tco = result.tco;
  return text +
         format_paragraph(
             std::format("Capex is {} across the price ranges. Over {:g} years at a discount rate of {}, "
                         "with {} for support and licences, {} for energy, {} for staff and {} for tuning "
                         "and training, TCO is {}.",
                         format_price_range(bill.compute_price(economics::PriceSample::make_minimum()),
                                            bill.compute_price(economics::PriceSample::make_maximum())),
                         scenario.cost.years, format_percent(scenario.cost.discount_rate),
                         format_quantity(tco.support_cost + tco.licence_cost),
                         format_quantity(tco.energy_cost), format_quantity(tco.staff_cost),
                         format_quantity(tco.tuning_cost + tco.staff_training_cost),
                         format_quantity(tco.get_total_cost())),
             "Cost     ");
}

std::string format_design_power(const Scenario& scenario, const design::DesignResult& result) {
  const economics::PowerBudget& power = result.power_budget;
  std::vector<std::string> components;
  for (const auto& [watts, component_name] : {std::pair(power.switch_power, "switches"),
                                              {power.optics_power, "optics and cables"},
                                              {power.nic_power, "NICs"},
                                              {power.management_power, "management"}}) {
    if (watts > Watts())
      components.push_back(std::format("{} for {}", format_quantity(watts), component_name));
  }
  std::string text = std::format(
      "{}: {}. That is {:.3g} W per Gb/s of NIC bandwidth", format_quantity(power.get_network_power()),
      components.empty() ? "no part specifies its power" : join_list(components, "and"),
      power.get_watts_per_gigabit());
  if (!scenario.cluster.has_only_hosts)
    text += std::format(", and {} of the cluster's {}", format_percent(power.get_network_power_fraction()),
                        format_quantity(power.get_network_power() + power.server_power));
  text += std::format(". Cooling and distribution add {} at a PUE of {:g}.",
                      format_quantity(power.cooling_power), scenario.cost.pue);

  std::string cooling_text = std::format(
      "The highest-power switch draws {} including optics, or {} per rack unit: {} the air-cooling limit of "
      "{}.",
      format_quantity(power.max_switch_power), format_quantity(power.power_per_rack_unit),
      power.needs_liquid_cooling ? "it needs liquid cooling, as that exceeds" : "within",
      format_quantity(scenario.plant.air_cooling_limit_per_rack_unit));
  if (result.rack_summary && result.rack_summary->liquid_cooled_rack_count > 0) {
    cooling_text += std::format(" Liquid cooling is needed for {} above {}.",
                                format_count(result.rack_summary->liquid_cooled_rack_count, "rack"),
                                format_quantity(scenario.plant.air_cooling_limit_per_rack));
  }
  return format_paragraph(text, "Power    ") + format_paragraph(cooling_text, "Cooling  ");
}

std::string format_failure_domains(const std::vector<network::FailureDomain>& domains) {
  std::vector<TextRow> rows{
      {"failure of one", "GPUs disconnected", "GPUs in their servers", "GPUs degraded", "bandwidth lost"}};
  for (const network::FailureDomain& domain : domains) {
    rows.push_back({format_node_tier_name(domain.tier), format_integer(domain.disconnected_gpu_count),
                    format_integer(domain.affected_server_gpu_count),
                    format_integer(domain.degraded_gpu_count),
                    domain.degraded_gpu_count > 0 ? format_percent(domain.max_lost_fraction) : ""});
  }
  return format_table(rows, "lrrrr");
}

std::string format_growth_plan(const design::GrowthPlan& growth) {
  std::vector<TextRow> rows{
      {"grow to", "tiers", "switches", "added capex", "unused parts", "cables to move", ""}};
  for (const design::GrowthStep& step : growth.steps) {
    rows.push_back(
        {format_integer(step.gpu_count), std::to_string(step.tier_count), format_integer(step.switch_count),
         format_quantity(step.added_cost),
         step.unused_parts_cost > Usd() ? format_quantity(step.unused_parts_cost) : "",
         step.previous_cable_count > 0
             ? format_integer(step.moved_cable_count) + " of " + format_integer(step.previous_cable_count)
             : "",
         step.new_tier_gpu_threshold ? "a new tier above " + format_count(*step.new_tier_gpu_threshold, "GPU")
                                     : ""});
  }
  std::string text = format_table(rows, "rrrrrrl");
  if (growth.stranded_assets.empty()) return text;
  rows = {{"migrating to", "stranded", "of capex", "reuses some or all"}};
  for (const design::StrandedAssets& assets : growth.stranded_assets) {
    std::vector<std::string> reusable_categories(assets.reused_categories.size());
    std::ranges::transform(assets.reused_categories, reusable_categories.begin(),
                           get_enum_name<economics::BillCategory>);
    rows.push_back({assets.target_fabric_name, format_quantity(assets.stranded_cost),
                    format_percent(assets.stranded_fraction), join_list(reusable_categories, "and")});
  }
  return text + "\n" + format_table(rows, "lrrl");
}

}  // namespace

std::string format_text_report(const Scenario& scenario, const design::DesignResult& result) {
  std::string text = format_paragraph(describe_cluster(scenario.cluster), "Cluster  ");
  if (result.bill_of_materials.lines.empty())
    return text + format_paragraph(result.fabric_name + ": there is nothing to buy", "Fabric   ");
  text += format_paragraph(std::format("{}: {}", result.fabric_name, describe_network_design(result.network)),
                           "Fabric   ");
  if (result.rack_summary) text += format_rack_summary(scenario.plant, *result.rack_summary);
  text += "\n" + format_tiers_table(result.network.tiers, result.network.plane_count) + "\n";
  if (result.rack_summary) text += format_cable_summary(result) + "\n";
  text += format_bill_table(result.bill_of_materials) + "\n";
  text += format_design_cost(scenario, result);
  text += format_design_power(scenario, result);
  if (!result.failure_domains.empty()) text += "\n" + format_failure_domains(result.failure_domains);
  if (result.growth_plan) text += "\n" + format_growth_plan(*result.growth_plan);
  if (result.growth_plan && !result.bill_of_materials.fees.empty())
    text += "Growth costs use catalog prices, not the quote's.\n";
  return text;
}

}  // namespace fabricast::report
