// Result sections of the decision report: time breakdown, cost against performance, cost by item, and network
// designs.
#include <algorithm>
#include <format>
#include <numeric>
#include <set>

#include "analysis/compare/eligibility.hpp"
#include "base/quantity_format.hpp"
#include "base/strings.hpp"
#include "report/common/chart.hpp"
#include "report/common/text_fragments.hpp"
#include "report/common/topology_diagram.hpp"
#include "report/compare/candidate_text.hpp"
#include "report/compare/decision_sections.hpp"
#include "report/compare/decision_text.hpp"
#include "report/design/quote_text.hpp"

namespace fabricast::report {
namespace {

using NamedValues = std::map<std::string, double>;

std::vector<const compare::CandidateCost*> get_candidates_meeting_targets(
    const DecisionReportInput& decision) {
  std::vector<const compare::CandidateCost*> candidates = decision.rank_candidates();
  std::erase_if(candidates, [](const compare::CandidateCost* candidate) {
    return compare::misses_latency_target(*candidate);
  });
  return candidates;
}

/// Values per candidate and segment, rendered both as a stacked bar chart and as a table.
class CandidateBreakdown {
 public:
  CandidateBreakdown(std::string title, std::vector<std::string> segment_names,
                     std::function<std::string(double)> format_value)
      : title_(std::move(title)),
        segment_names_(std::move(segment_names)),
        format_value_(std::move(format_value)) {}

  void add_row(std::string name, const NamedValues& values) {
    BarRow& row = rows_.emplace_back(BarRow{std::move(name)});
    for (const std::string& segment : segment_names_)
      row.segment_values.push_back(values.contains(segment) ? values.at(segment) : 0);
    row.value_label =
        format_value_(std::accumulate(row.segment_values.begin(), row.segment_values.end(), 0.0));
  }

  Html render_bars() const {
    return find_nonzero_segments().empty() ? Html()
                                           : format_html("<figure><h3>{}</h3>{}</figure>\n", title_,
                                                         render_bar_chart(segment_names_, rows_));
  }

  void write_table(DocumentWriter& out) const {
    const std::vector<std::size_t> nonzero_segments = find_nonzero_segments();
    if (nonzero_segments.empty()) return;
    std::vector<TextRow> table{{title_}};
    for (const std::size_t segment : nonzero_segments) table.front().push_back(segment_names_[segment]);
    table.front().emplace_back("total");
    for (const BarRow& row : rows_) {
      table.push_back({row.name});
      for (const std::size_t segment : nonzero_segments)
        table.back().push_back(row.segment_values[segment] != 0 ? format_value_(row.segment_values[segment])
                                                                : "");
      table.back().push_back(row.value_label);
    }
    out.write_table(table, "l" + std::string(nonzero_segments.size() + 1, 'r'));
  }

 private:
  std::vector<std::size_t> find_nonzero_segments() const {
    std::vector<std::size_t> nonzero_segments;
    for (std::size_t segment = 0; segment < segment_names_.size(); ++segment) {
      if (std::ranges::any_of(rows_, [&](const BarRow& row) { return row.segment_values[segment] != 0; }))
        nonzero_segments.push_back(segment);
    }
    return nonzero_segments;
  }

  std::string title_;
  std::vector<std::string> segment_names_;
  std::function<std::string(double)> format_value_;
  std::vector<BarRow> rows_;
};

void write_breakdowns(std::span<const CandidateBreakdown> breakdowns, DocumentWriter& out) {
  out.write_graphic(breakdowns.front().render_bars());
  Html remaining_charts;
  for (const CandidateBreakdown& breakdown : breakdowns.subspan(1))
    remaining_charts += breakdown.render_bars();
  out.write_graphic(format_html("<div class=columns>{}</div>\n", remaining_charts));
  out.begin_collapsible("Data", true);
  for (const CandidateBreakdown& breakdown : breakdowns) breakdown.write_table(out);
  out.end_collapsible();
}

/// Returns the time of all jobs of `candidate` by category, in GPU-hours.
NamedValues compute_time_breakdown(const compare::CandidateCost& candidate) {
  NamedValues hours;
  for (const compare::JobCost& job : candidate.jobs) {
    const auto to_productive_gpu_hours = [&](Duration duration) {
      return job.compute_gpu_hours(duration) * job.goodput.fraction;
    };
    const Duration storage = job.storage_effects ? job.storage_effects->get_total_overhead() -
                                                       job.storage_effects->contention_overhead
                                                 : Duration();
    const Duration communication = std::max(job.exposed_comm_time, job.exposed_fabric_time);
    hours["compute and bubbles"] += to_productive_gpu_hours(job.time - communication - storage);
    hours["exposed network time"] += to_productive_gpu_hours(job.exposed_fabric_time);
    hours["scale-up communication"] += to_productive_gpu_hours(communication - job.exposed_fabric_time);
    hours["storage"] += to_productive_gpu_hours(storage);
    hours["failures and checkpoints"] += job.compute_gpu_hours(job.time) - to_productive_gpu_hours(job.time);
  }
  return hours;
}

NamedValues scale_named_values(NamedValues values, double factor) {
  for (auto& [name, value] : values) value *= factor;
  return values;
}

NamedValues compute_capex_by_item(const compare::CandidateCost& candidate) {
  NamedValues sums;
  for (const compare::PoolDesign& pool : candidate.pools) {
    for (const economics::BillLine& line : pool.design.bill_of_materials.lines)
      sums[std::string(get_enum_name(line.get_category()))] +=
          line.is_yearly ? 0 : line.compute_price(economics::PriceSample::make_midpoint()).count();
    for (const economics::Fee& fee : pool.design.bill_of_materials.fees) {
      const bool is_hardware_item = fee.item && *fee.item <= QuoteItem::Licences;
      sums[std::string(is_hardware_item ? get_enum_name(*fee.item) : "other quoted amounts")] +=
          fee.is_yearly ? 0 : fee.amount.count();
    }
  }
  return sums;
}

NamedValues compute_tco_by_item(const compare::CandidateCost& candidate) {
  NamedValues sums;
  for (const compare::PoolDesign& pool : candidate.pools) {
    const economics::TotalCostOfOwnership& tco = pool.design.tco;
    for (const auto& [name, sum] : {std::pair("capex", tco.capital_cost),
                                    {"support", tco.support_cost},
                                    {"licences and fees", tco.licence_cost},
                                    {"energy", tco.energy_cost},
                                    {"staff", tco.staff_cost},
                                    {"tuning and learning", tco.tuning_cost + tco.staff_training_cost}})
      sums[name] += sum.count();
  }
  return sums;
}

void write_parts_table(const compare::PoolDesign& pool, DocumentWriter& out) {
  const economics::BillOfMaterials& bill = pool.design.bill_of_materials;
  if (!bill.fees.empty()) out.write_table(make_quote_rows(bill), kQuoteTableAlignment);
  std::vector<TextRow> rows{{"Part", "Count", "Unit price", "Power", "Price", "Source"}};
  for (const economics::BillLine& line : bill.lines) {
    const bool is_quoted = line.get_uncovered_quantity() == 0;
    rows.push_back({line.part_name + (line.is_for_storage ? " (storage)" : ""),
                    format_integer(line.get_total_quantity()),
                    is_quoted ? ""
                              : format_price_range(line.unit_price.low, line.unit_price.high) +
                                    (line.is_yearly ? " a year" : ""),
                    line.compute_power() > Watts() ? format_quantity(line.compute_power()) : "",
                    is_quoted ? "in the offer"
                              : std::format("{} {}", get_enum_name(line.price_provenance), line.price_date),
                    is_quoted ? "" : line.price_source});
  }
  out.write_table(rows, "lrrrlw");
}

template <class Enum>
std::vector<std::string> list_enum_names() {
  constexpr auto kNames = get_enum_names(Enum{});
  return {kNames.begin(), kNames.end()};
}

}  // namespace

void write_time_breakdown_section(const DecisionReportInput& decision, DocumentWriter& out) {
  const std::vector<const compare::CandidateCost*> candidates = get_candidates_meeting_targets(decision);
  if (candidates.empty() || candidates.front()->compute_gpu_hours() <= 0) return;
  out.write_section("Time breakdown");
  // Show absolute times for a single non-serving job. Otherwise scale the values to a fraction of the best
  // candidate's GPU-hours.
  const compare::JobCost& job = candidates.front()->jobs.front();
  const bool show_absolute_time = candidates.front()->jobs.size() == 1 && !job.find_serving();
  const double scale = 1 / (show_absolute_time ? job.compute_gpu_hours(seconds(1)) * job.goodput.fraction
                                               : candidates.front()->compute_gpu_hours());
  const auto format_value = [show_absolute_time](double value) {
    return show_absolute_time ? format_precise_time(seconds(value)) : format_percent(value);
  };
  std::set<std::string> dimensions;
  for (const compare::CandidateCost* candidate : candidates) {
    for (const auto& [name, hours] : candidate->compute_exposed_hours_by_dimension()) dimensions.insert(name);
  }
  std::array breakdowns{
      CandidateBreakdown(!show_absolute_time
                             ? "GPU time, against " + candidates.front()->name
                             : (job.has_steps() ? "Step time, including failures" : "Job time"),
                         {"compute and bubbles", "exposed network time", "scale-up communication", "storage",
                          "failures and checkpoints"},
                         format_value),
      CandidateBreakdown("Exposed network time by dimension", {dimensions.begin(), dimensions.end()},
                         format_value),
      CandidateBreakdown("Exposed network time by cause", list_enum_names<compare::ExposedTimeCause>(),
                         format_value)};
  for (const compare::CandidateCost* candidate : candidates) {
    const double exposed_scale = scale * (show_absolute_time ? candidate->jobs.front().goodput.fraction : 1);
    breakdowns[0].add_row(candidate->name, scale_named_values(compute_time_breakdown(*candidate), scale));
    breakdowns[1].add_row(candidate->name,
                          scale_named_values(candidate->compute_exposed_hours_by_dimension(), exposed_scale));
    breakdowns[2].add_row(candidate->name,
                          scale_named_values(candidate->compute_exposed_hours_by_cause(), exposed_scale));
  }
  write_breakdowns(breakdowns, out);
  out.write_subheading("Reasons");
  out.write_list(get_messages(describe_reasons(decision.result)));
}

void write_cost_performance_section(const DecisionReportInput& decision, DocumentWriter& out) {
  const auto groups = decision.group_by_hardware();
  std::vector<ChartSeries> series;
  std::vector<TextRow> rows{{"", "Time against " + decision.result.get_choice().name, "90% interval",
                             "Network TCO", "At the lowest and highest prices"}};
  for (const compare::CandidateCost* candidate : get_candidates_meeting_targets(decision)) {
    const compare::RelativeResult& relative_result = decision.result.get_relative_result(*candidate);
    Usd low;
    Usd high;
    for (const compare::PoolDesign& pool : candidate->pools) {
      low += economics::compute_cost_of_ownership(pool.design.bill_of_materials, pool.scenario->cost,
                                                  economics::PriceSample::make_minimum())
                 .get_total_cost();
      high += economics::compute_cost_of_ownership(pool.design.bill_of_materials, pool.scenario->cost,
                                                   economics::PriceSample::make_maximum())
                  .get_total_cost();
    }
    const auto [min_slowdown, max_slowdown] = relative_result.slowdown_range;
    rows.push_back({candidate->name, format_percent(relative_result.slowdown),
                    min_slowdown < max_slowdown
                        ? format_percent(min_slowdown) + " to " + format_percent(max_slowdown)
                        : "",
                    format_quantity(candidate->compute_network_tco()), format_price_range(low, high)});
    ChartPoint point{relative_result.slowdown, candidate->compute_network_tco().count(), std::nullopt,
                     std::pair(low.count(), high.count())};
    if (min_slowdown < max_slowdown) point.x_range = relative_result.slowdown_range;
    // Plot only the best candidate of each hardware group, and skip rented candidates, whose network TCO is
    // zero.
    if (candidate->compute_network_tco() > Usd() &&
        std::ranges::count(groups, candidate, [](const auto& group) { return group.front(); }) > 0)
      series.push_back({candidate->name, {point}, ChartSeries::Style::Dots, std::nullopt, true});
  }
  if (rows.size() < 3) return;
  out.write_section("Cost against performance");
  out.write_graphic(render_html_figure(
      render_xy_chart(
          {"Time for the same workload, against " + decision.result.get_choice().name,
           [](double fraction) { return fraction == 0 ? "same" : std::format("{:+g}%", 100 * fraction); }},
          {std::format("Network TCO over {:g} years", decision.scenario.cost.years),
           [](double sum) { return format_quantity(Usd(sum)); }},
          series),
      "Each network in its best configuration; lower and further left is better. Bars span the price ranges, "
      "and the 90% interval in time. Candidates share many "
      "parts, so their prices are correlated, and the ranking is more certain than the overlap suggests."));
  out.begin_collapsible("Data", false);
  out.write_table(rows, "lrrrr");
  out.end_collapsible();
}

void write_itemized_cost_section(const DecisionReportInput& decision, DocumentWriter& out) {
  out.write_section("Cost and power by item");
  const auto format_usd_amount = [](double sum) { return format_signed_usd(Usd(sum)); };
  std::vector<std::string> items = list_enum_names<economics::BillCategory>();
  items.emplace_back("other quoted amounts");
  std::array breakdowns{
      CandidateBreakdown(std::format("Network TCO over {:g} years, discounted", decision.scenario.cost.years),
                         {"capex", "support", "licences and fees", "energy", "staff", "tuning and learning"},
                         format_usd_amount),
      CandidateBreakdown("Capex", items, format_usd_amount),
      CandidateBreakdown("Power", items, [](double watts) { return format_quantity(Watts(watts)); })};
  for (const compare::CandidateCost* candidate : decision.rank_candidates())
    breakdowns[0].add_row(candidate->name, compute_tco_by_item(*candidate));
  const auto groups = decision.group_by_hardware();
  for (const auto& group : groups) {
    NamedValues watts;
    for (const economics::BillLine& line : group.front()->collect_bill_lines())
      watts[std::string(get_enum_name(line.get_category()))] += line.compute_power().count();
    breakdowns[1].add_row(group.front()->name, compute_capex_by_item(*group.front()));
    breakdowns[2].add_row(group.front()->name, watts);
  }
  write_breakdowns(breakdowns, out);
  for (const auto& group : groups) {
    for (const compare::PoolDesign& pool : group.front()->pools) {
      const std::string name = format_group_names(group) + (pool.name.empty() ? "" : ", pool " + pool.name);
      if (const std::string quote = describe_quote(pool.design.bill_of_materials, pool.scenario->cost);
          !quote.empty())
        out.write_paragraph(std::format("{}: {}", name, quote));
      out.begin_collapsible(std::format("Bill of materials of {}", name), true);
      write_parts_table(pool, out);
      out.end_collapsible();
    }
  }
}

void write_network_designs_section(const DecisionReportInput& decision, DocumentWriter& out) {
  out.write_section("Network designs");
  Html diagrams;
  std::vector<TextRow> rows{
      {"", "Network", "Switches", "Share of the cluster's power", "GPUs lost per leaf failure"}};
  for (const auto& group : decision.group_by_hardware()) {
    for (const compare::PoolDesign& pool : group.front()->pools) {
      const design::DesignResult& design = pool.design;
      if (design.bill_of_materials.lines.empty()) continue;
      const std::string name = format_group_names(group) + (pool.name.empty() ? "" : ", pool " + pool.name);
      const bool has_multiple_planes = design.network.plane_count > 1 || design.network.rail_count > 1;
      diagrams +=
          format_html("<figure><h3>{}</h3>{}<figcaption>{}{}</figcaption></figure>\n", name,
                      render_topology_diagram(design::build_plane(design.network)),
                      describe_network_design(design.network), has_multiple_planes ? ". One is drawn." : "");
      rows.push_back({name, describe_network_design(design.network),
                      format_integer(design.network.count_switches()),
                      format_percent(design.power_budget.get_network_power_fraction()),
                      design.failure_domains.empty()
                          ? ""
                          : format_integer(design.failure_domains.front().affected_server_gpu_count)});
    }
  }
  out.write_graphic(format_html(
      "<div class=columns>{}</div><p class=note>Beyond 16 in a row, neighbours share a box.</p>\n",
      diagrams));
  out.write_table(rows, "wwrrr");
}

}  // namespace fabricast::report
