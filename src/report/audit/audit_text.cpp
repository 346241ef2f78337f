#include <algorithm>
#include <format>

#include "base/quantity_format.hpp"
#include "base/strings.hpp"
#include "report/audit/audit_messages.hpp"
#include "report/audit/audit_report.hpp"
#include "report/common/text_fragments.hpp"
#include "report/common/text_table.hpp"

namespace fabricast::report {
namespace {

std::string format_audited_ports(std::vector<std::string> names) {
  constexpr std::size_t kMaxListedPorts = 4;
  if (const std::size_t port_count = names.size(); port_count > kMaxListedPorts) {
    names.resize(kMaxListedPorts - 1);
    names.push_back(std::format("{} more ports", port_count - names.size()));
  }
  return join_list(names, "and");
}

std::string format_queue_depth(const formats::QueueDepth& depth) {
  switch (depth.unit) {
    case formats::QueueDepth::Unit::Byte:
      return format_quantity(Bytes::from_double(depth.amount));
    case formats::QueueDepth::Unit::Second:
      return format_quantity(seconds(depth.amount));
    case formats::QueueDepth::Unit::Fraction:
      return std::format("{:g}%", depth.amount * 100);
    case formats::QueueDepth::Unit::Cell:
      return std::format("{:g} cells", depth.amount);
  }
  throw_invariant_violation("a depth has no unit");
}

std::string format_boolean_setting(const formats::OptionalLocated<bool>& setting) {
  return setting ? (setting->value ? "on" : "off") : "?";
}

TextRow make_roce_hop_row(const formats::RoceHop& hop) {
  const formats::QosPort& port = *hop.port;
  const formats::QosClass unknown_class{.vendor_id = "?"};
  const formats::QosClass& qos_class =
      hop.data_classification.qos_class != nullptr ? *hop.data_classification.qos_class : unknown_class;
  const bool is_nic = hop.device->is_nic();
  std::string marking = is_nic ? "-" : format_boolean_setting(qos_class.ecn_enabled);
  if (formats::is_setting_enabled(qos_class.ecn_enabled) && qos_class.ecn_curve) {
    const formats::EcnMarkingCurve& curve = qos_class.ecn_curve->value;
    marking = std::format("{} to {}, {:g}%", format_queue_depth(curve.min_threshold),
                          format_queue_depth(curve.max_threshold), curve.max_probability * 100);
  }
  std::string headroom = hop.data_classification.is_lossy() ? "-" : "?";
  if (!hop.data_classification.is_lossy() && qos_class.headroom_cable_length)
    headroom = std::format("for {} m", qos_class.headroom_cable_length->value.count());
  if (!hop.data_classification.is_lossy() && qos_class.headroom)
    headroom = format_quantity(qos_class.headroom->value);
  const formats::OptionalLocated<Bytes> mtu = formats::find_hop_mtu(hop);
  return {port.trust_mode ? std::string(get_enum_name(port.trust_mode->value)) : "?",
          qos_class.vendor_id,
          formats::is_setting_enabled(qos_class.lossless) ? std::format("on {}", qos_class.priority)
                                                          : format_boolean_setting(qos_class.lossless),
          marking,
          headroom,
          mtu ? std::to_string(mtu->value.count()) : (is_nic ? "-" : "?"),
          is_nic ? "-" : format_boolean_setting(formats::get_hop_watchdog(hop))};
}

/// Formats the audited path and its RoCE settings. Ports with identical RoCE settings are grouped into one
/// row.
std::string format_audited_path(const audit::AuditResult& result) {
  std::string text;
  std::vector<TextRow> rows{{"", "ports", "trust", "class", "PFC", "ECN", "headroom", "MTU", "watchdog"}};
  int device_index = 0;
  for (const formats::QosDevice& device : result.path->devices) {
    text += format_paragraph(
        std::format("{}: {}{}{}", join_list(device.files, "and"), get_enum_name(device.format),
                    device.hostname.empty() ? "" : ", ", device.hostname),
        std::format("{:<7}{} ", device_index == 0 ? "Path" : "",
                    static_cast<char>('A' + (device_index % 26))));
    std::vector<std::pair<TextRow, int>> row_counts;
    for (const formats::RoceHop& hop : result.route.hops) {
      if (hop.device != &device) continue;
      const TextRow row = make_roce_hop_row(hop);
      auto entry = std::ranges::find(row_counts, row, &std::pair<TextRow, int>::first);
      if (entry == row_counts.end()) entry = row_counts.insert(entry, {row, 0});
      ++entry->second;
    }
    for (auto& [row, count] : row_counts) {
      const bool has_port_numbers =
          device.ports.front().name.find_first_of("0123456789") != std::string::npos;
      row.insert(row.begin(), {std::string(1, static_cast<char>('A' + (device_index % 26))),
                               has_port_numbers ? std::to_string(count) : "all"});
      rows.push_back(std::move(row));
    }
    ++device_index;
  }
  const formats::RoceRoute& route = result.route;
  std::vector<std::string> markings;
  for (const bool by_pcp : {false, true}) {
    if (!route.is_classified_by(by_pcp)) continue;
    const std::optional<formats::ConfigLocation>& source_location =
        by_pcp ? route.pcp_location : route.dscp_location;
    markings.push_back(std::format(
        "{} {}, {}", by_pcp ? "VLAN priority" : "DSCP", by_pcp ? route.data_marks.pcp : route.data_marks.dscp,
        source_location ? "from " + format_setting_source(source_location->source.to_string())
                        : "inferred from the configurations"));
  }
  if (!markings.empty()) text += format_paragraph(join(markings, "; "), "RoCE   ");
  return text + "\n" + format_table(rows, "lrlllllll", "  ");
}

std::string format_audit_finding(const audit::AuditFinding& finding, std::size_t finding_number) {
  const std::string prefix = std::format("{:>2}. {:<8}", finding_number, get_enum_name(finding.severity));
  const std::string indent(prefix.size(), ' ');
  const FindingDescription description = describe_finding(finding);
  std::string text = "\n" + format_paragraph(description.message, prefix);
  text += format_paragraph(
      format_setting_source(finding.location.source.to_string() +
                            (finding.location.key.empty() ? "" : ": " + finding.location.key)),
      indent + "at      ");
  if (!finding.port_names.empty())
    text += format_paragraph(format_audited_ports(finding.port_names), indent + "on      ");
  return text + format_paragraph(description.effect, indent + "effect  ") +
         format_paragraph(description.fix, indent + "fix     ");
}

std::string format_finding_numbers(std::span<const std::size_t> indices) {
  std::vector<std::string> numbers(indices.size());
  std::ranges::transform(indices, numbers.begin(),
                         [](std::size_t index) { return std::to_string(index + 1); });
  return join_list(numbers, "and");
}

TextRow make_audit_run_row(const audit::AuditRun& run, const audit::AuditRun& fixed_run, std::size_t job,
                           std::string label) {
  if (run.job_times.empty()) return {std::move(label), "cannot finish"};
  TextRow row{std::move(label), format_precise_time(run.job_times[job]), ""};
  if (&run != &fixed_run && !fixed_run.job_times.empty())
    row.back() = std::format("{:+.1f}%",
                             (sim::compute_slowdown(run.job_times[job], fixed_run.job_times[job]) - 1) * 100);
  if (const auto& counters = run.counters)
    row.insert(row.end(), {format_integer(counters->drop_count), format_integer(counters->pause_count),
                           format_integer(counters->ecn_mark_count)});
  return row;
}

std::string format_audit_costs(const audit::AuditCosts& costs) {
  std::vector<std::string> settings;
  settings.reserve(costs.fabric_settings.size());
  for (const formats::FabricSetting& setting : costs.fabric_settings) {
    const std::string value = design::format_fabric_value(setting.value);
    settings.push_back(std::format("{}={}", setting.key, value.empty() ? "[]" : value));
  }
  std::string text = "\nWhat the faults cost\n\n";
  text += format_paragraph(costs.fabric + (settings.empty() ? "" : " with " + join_list(settings, "and")),
                           "Fabric   ");
  text += format_engine_line(costs.engine);
  for (std::size_t job = 0; job < std::max<std::size_t>(costs.jobs.size(), 1); ++job) {
    std::vector<TextRow> rows{{"", "time", "cost"}};
    if (costs.engine == sim::EngineKind::Packet)
      rows.front().insert(rows.front().end(), {"drops", "pauses", "marks"});
    if (!costs.single_fault_runs.empty())
      rows.push_back(make_audit_run_row(costs.all_fixed_run, costs.all_fixed_run, job,
                                        describe_simulated_faults(costs.all_fixed_run.faults).message));
    for (const audit::AuditRun& run : costs.single_fault_runs)
      rows.push_back(
          make_audit_run_row(run, costs.all_fixed_run, job,
                             std::format("only {} ({})", describe_simulated_faults(run.faults).message,
                                         format_finding_numbers(run.finding_indices))));
    rows.push_back(make_audit_run_row(
        costs.configured_run, costs.single_fault_runs.empty() ? costs.configured_run : costs.all_fixed_run,
        job, describe_simulated_faults(costs.configured_run.faults).message));
    text += (costs.jobs.empty() ? "" : format_job_lines(costs.jobs[job])) + "\n" +
            format_table(rows, "lrrrrr", "  ");
  }
  std::string notes;
  if (costs.configured_run.stall_reason)
    notes += std::format("As configured: {} ", *costs.configured_run.stall_reason);
  if (!costs.unsimulated_finding_indices.empty()) {
    notes += std::format(
        "Not simulated: {}, which the fabric's keys cannot express or which cost nothing until something "
        "breaks. ",
        format_finding_numbers(costs.unsimulated_finding_indices));
  }
  if (costs.engine == sim::EngineKind::Flow && !costs.single_fault_runs.empty())
    notes +=
        "The flow engine sees one bottleneck at a time; --engine packet also shows drops, and flows that "
        "pauses hold up. ";
  return notes.empty() ? text : text + "\n" + format_paragraph(notes);
}

}  // namespace

std::string format_text_report(const audit::AuditResult& result) {
  std::string text = format_audited_path(result);
  for (std::size_t index = 0; index < result.findings.size(); ++index)
    text += format_audit_finding(result.findings[index], index + 1);
  if (!result.unchecked_items.empty()) text += "\nUnchecked, as the files do not say\n";
  for (const formats::QosDevice& device : result.path->devices) {
    const auto device_label = static_cast<char>('A' + ((&device - result.path->devices.data()) % 26));
    for (const audit::UncheckedItem& item : result.unchecked_items) {
      if (item.device_file == device.files.front())
        text += format_paragraph(describe_unchecked_item(item).message, std::format("  {} ", device_label));
    }
  }
  for (const audit::UncheckedItem& item : result.unchecked_items) {
    if (item.device_file.empty()) text += format_paragraph(describe_unchecked_item(item).message, "  - ");
  }
  if (result.costs) text += format_audit_costs(*result.costs);
  const auto format_severity_count = [&](audit::AuditSeverity severity) {
    return format_count(std::ranges::count(result.findings, severity, &audit::AuditFinding::severity),
                        get_enum_name(severity));
  };
  std::string_view verdict = result.has_faults() ? "Faults found" : "No fault found";
  const auto has_known_pfc_state = [](const formats::RoceHop& hop) {
    return hop.data_classification.is_lossless() || hop.data_classification.is_lossy();
  };
  if (!result.has_faults() && std::ranges::none_of(result.route.hops, has_known_pfc_state))
    verdict = "No fault found, but the files do not show whether RoCE is lossless";
  return text + "\n" +
         format_paragraph(std::format("{}: {}, {} and {}; {} unchecked.", verdict,
                                      format_severity_count(audit::AuditSeverity::Error),
                                      format_severity_count(audit::AuditSeverity::Warning),
                                      format_severity_count(audit::AuditSeverity::Note),
                                      format_count(std::ssize(result.unchecked_items), "thing")));
}

}  // namespace fabricast::report
