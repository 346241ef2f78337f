#include <format>
#include <utility>

#include "base/quantity_format.hpp"
#include "base/strings.hpp"
#include "report/common/text_fragments.hpp"
#include "report/common/text_table.hpp"
#include "report/show/cabling_messages.hpp"
#include "report/show/show_report.hpp"

namespace fabricast::report {
namespace {

template <class Q>
std::string format_quantity_range(Q min_value, Q max_value) {
  return min_value == max_value
             ? format_quantity(min_value)
             : std::format("{} to {}", format_quantity(min_value), format_quantity(max_value));
}

std::string format_cable_groups(const show::TopologySummary& summary) {
  std::vector<TextRow> rows{{"links", "count", "rate", "delay"}};
  for (const show::TopologySummary::CableGroup& cable_group : summary.cable_groups) {
    rows.push_back({cable_group.is_host_link ? "to hosts" : "between switches",
                    format_integer(cable_group.cable_count), format_bit_rate(cable_group.rate),
                    format_quantity_range(cable_group.min_delay, cable_group.max_delay)});
  }
  if (summary.topology_description->has_delays) return format_table(rows, "lrrr");
  for (TextRow& row : rows) row.pop_back();
  return format_table(rows, "lrr");
}

std::string format_oversubscription_lines(const std::vector<show::TierOversubscription>& ratios) {
  std::string text;
  for (const show::TierOversubscription& ratio : ratios) {
    std::string line = std::format("tier {} has {:.3g}:1 down to up", ratio.tier, ratio.overall_ratio);
    if (ratio.max_ratio > ratio.min_ratio)
      line += std::format("; its switches from {:.3g}:1 to {:.3g}:1", ratio.min_ratio, ratio.max_ratio);
    text += format_paragraph(line, text.empty() ? "Bandwidth       " : "                ");
  }
  return text;
}

std::string_view get_issue_label(show::CablingIssueKind kind) {
  using enum show::CablingIssueKind;
  switch (kind) {
    case Slow:
      return "Slow";
    case Anomaly:
      return "Anomaly";
    case Asymmetry:
      return "Asymmetric";
    case Routing:
      return "Routing";
  }
  std::unreachable();
}

std::string format_cabling_finding(const show::CablingFinding& finding) {
  constexpr std::size_t kMaxLocationsShown = 4;
  const std::string indent(18, ' ');
  const std::vector<std::string> locations = describe_cabling_locations(finding);
  std::string text = format_paragraph(describe_cabling_finding(finding).message,
                                      std::format("{:<16}", get_issue_label(finding.get_kind())));
  for (std::size_t index = 0; index < std::min(kMaxLocationsShown, locations.size()); ++index)
    text += format_paragraph(sanitize_text(locations[index]), indent);
  if (locations.size() > kMaxLocationsShown)
    text += format_paragraph(
        std::format("and {} more, which --json lists", locations.size() - kMaxLocationsShown), indent);
  return text;
}

}  // namespace

std::string format_text_report(const show::TopologySummary& summary) {
  std::string hosts =
      format_count(summary.adapter_count,
                   summary.topology_description->server_count > 0 && summary.has_rates ? "adapter" : "host");
  if (summary.aggregation_node_count > 0)
    hosts += std::format(" (with {})", format_count(summary.aggregation_node_count, "aggregation node"));
  std::string text =
      format_paragraph(std::format("{} {}: {}, {} and {}", summary.format, sanitize_text(summary.path), hosts,
                                   format_count(summary.switch_count, "switch"),
                                   format_count(summary.link_count, "link"))) +
      "\n" + format_tiers_table(summary.tiers, 1);
  if (summary.has_rates) text += "\n" + format_cable_groups(summary);
  std::string notes = format_oversubscription_lines(summary.oversubscription);
  for (const show::CablingFinding& finding : summary.findings) notes += format_cabling_finding(finding);
  for (const std::string& assumption : summary.assumptions)
    notes += format_paragraph(sanitize_text(assumption), "Assumed         ");
  return notes.empty() ? text : text + "\n" + notes;
}

std::string format_text_report(const show::ForwardingTableSummary& summary) {
  return format_paragraph(
      std::format("forwarding tables {}: {}, and entries for {} in all. To check them, name the dump of "
                  "the fabric's cables too.",
                  sanitize_text(summary.path), format_count(summary.switch_count, "switch"),
                  format_count(summary.entry_count, "destination")));
}

std::string format_text_report(const show::FlowFileSummary& summary) {
  std::vector<TextRow> rows{
      {"payload", format_quantity(Bytes::from_double(summary.payload_bytes))},
      {"each flow", format_quantity_range(summary.min_size, summary.max_size)},
      {"started by the clock",
       std::format("{}, at {}", format_integer(summary.flow_count - summary.triggered_flow_count),
                   format_quantity_range(summary.first_start_time, summary.last_start_time))}};
  if (summary.triggered_flow_count > 0)
    rows.push_back({std::format("started by {}", format_count(summary.trigger_count, "trigger")),
                    format_integer(summary.triggered_flow_count)});
  return format_paragraph(std::format("{} {}: {} among {}", summary.format, sanitize_text(summary.path),
                                      format_count(summary.flow_count, "flow"),
                                      format_count(summary.host_count, "host"))) +
         format_table(rows, "ll", "  ");
}

}  // namespace fabricast::report
