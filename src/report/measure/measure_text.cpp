#include <algorithm>
#include <format>
#include <map>
#include <utility>

#include "base/quantity_format.hpp"
#include "base/strings.hpp"
#include "report/common/text_table.hpp"
#include "report/measure/measure_messages.hpp"
#include "report/measure/measure_report.hpp"

namespace fabricast::report {
namespace {

constexpr std::size_t kMaxMeasuredRows = 16;

/// Formats the header row and at most kMaxMeasuredRows data rows of `rows`.
std::string format_truncated_table(std::vector<TextRow> rows, std::string_view alignment) {
  const auto omitted_count = std::ssize(rows) - 1 - static_cast<std::ptrdiff_t>(kMaxMeasuredRows);
  if (omitted_count <= 0) return format_table(rows, alignment, "  ");
  rows.resize(1 + kMaxMeasuredRows);
  return format_table(rows, alignment, "  ") +
         std::format("  and {} more, which --json gives\n", format_integer(omitted_count));
}

std::string describe_domain_size_source(const measure::MeasureResult& result) {
  using enum measure::DomainSizeSource;
  switch (result.domain_size_source) {
    case Assumed:
      return "assumed";
    case Request:
      return "as given";
    case TraceHost:
      return "as many as a host of the trace has";
    case DefaultServer:
      return std::format("as in the {}'s usual server", result.gpu);
  }
  std::unreachable();
}

std::string format_trace_summary(const measure::MeasureResult& result) {
  std::string description = std::format(
      "{} ({}{}{}): {} of {}{}", result.path, get_enum_name(result.format),
      result.version.empty() ? "" : ", ", result.version, format_integer(std::ssize(result.ranks)),
      result.is_world_size_known ? "" : "at least ", format_count(result.world_size, "rank"));
  if (!result.device_name.empty()) description += " on " + result.device_name;
  return format_paragraph(description, "Trace    ") +
         format_paragraph(
             std::format("{} joined by NVLink or its like, {}; --scaleup-domain changes that",
                         format_count(result.domain_size, "GPU"), describe_domain_size_source(result)),
             "Domain   ");
}

TextRow make_gpu_time_breakdown_row(std::string label, const measure::GpuTimeBreakdown& breakdown) {
  return {std::move(label),
          format_quantity(breakdown.time_span),
          format_quantity(breakdown.compute_time),
          format_quantity(breakdown.comm_time),
          format_quantity(breakdown.get_overlap_time()),
          format_quantity(breakdown.exposed_comm_time),
          format_percent(breakdown.time_span > Duration() ? breakdown.exposed_comm_time / breakdown.time_span
                                                          : 0),
          format_quantity(breakdown.idle_time)};
}

TextRow make_gpu_time_breakdown_header(std::string label) {
  return {std::move(label), "span", "compute", "comm", "overlap", "exposed", "share", "idle"};
}

std::string format_measured_ranks(const measure::MeasureResult& result) {
  const bool has_multiple_ranks = result.ranks.size() > 1;
  std::vector<const measure::MeasuredRank*> ranks;
  ranks.reserve(result.ranks.size());
  for (const measure::MeasuredRank& rank : result.ranks) ranks.push_back(&rank);
  const bool is_truncated = ranks.size() > kMaxMeasuredRows;
  if (is_truncated) std::ranges::stable_sort(ranks, std::greater(), &measure::MeasuredRank::caused_wait_time);
  std::vector<TextRow> rows{make_gpu_time_breakdown_header("rank")};
  if (has_multiple_ranks) rows[0].insert(rows[0].end(), {"transfer", "waiting", "last"});
  for (const measure::MeasuredRank* rank : ranks) {
    TextRow& row =
        rows.emplace_back(make_gpu_time_breakdown_row(std::to_string(rank->rank), rank->breakdown));
    if (has_multiple_ranks)
      row.insert(row.end(), {format_quantity(rank->transfer_time), format_quantity(rank->wait_time),
                             format_integer(rank->last_arrival_count)});
  }
  return std::format("\nBy rank{}\n", is_truncated ? ", from the one that is waited for most" : "") +
         format_truncated_table(rows, "rrrrrrrrrrr");
}

std::string format_measured_steps(const measure::MeasureResult& result) {
  std::map<int, std::vector<const measure::MeasuredStep*>> steps_by_number;
  for (const measure::MeasuredRank& rank : result.ranks) {
    for (const measure::MeasuredStep& step : rank.steps) steps_by_number[step.step_number].push_back(&step);
  }
  if (steps_by_number.empty()) return "";
  std::vector<TextRow> rows{make_gpu_time_breakdown_header("step")};
  rows[0].emplace_back("on the host");
  for (const auto& [number, steps] : steps_by_number) {
    measure::MeasuredStep mean;
    for (const measure::MeasuredStep* step : steps) {
      mean.time += step->time / steps.size();
      for (const auto field :
           {&measure::GpuTimeBreakdown::time_span, &measure::GpuTimeBreakdown::compute_time,
            &measure::GpuTimeBreakdown::comm_time, &measure::GpuTimeBreakdown::exposed_comm_time,
            &measure::GpuTimeBreakdown::idle_time})
        mean.breakdown.*field += step->breakdown.*field / steps.size();
    }
    rows.emplace_back(make_gpu_time_breakdown_row(std::to_string(number), mean.breakdown))
        .push_back(format_quantity(mean.time));
  }
  return std::format("\nBy step{}\n", result.ranks.size() > 1 ? ", as a mean over the ranks" : "") +
         format_truncated_table(rows, "rrrrrrrrr");
}

std::string format_compute_times(const measure::MeasureResult& result) {
  std::vector<TextRow> rows{{"rank", "compute", "calls"}};
  for (const measure::MeasuredRank& rank : result.ranks)
    rows.push_back({std::to_string(rank.rank), format_quantity(rank.breakdown.compute_time),
                    format_integer(rank.breakdown.comm_kernel_count)});
  return "\nBy rank\n" + format_truncated_table(rows, "rrr");
}

std::string format_call_sizes(const measure::MeasuredCallStats& calls) {
  if (calls.sized_call_count == 0) return "unknown";
  return calls.min_size == calls.max_size
             ? format_quantity(calls.max_size)
             : std::format("{} - {}", format_quantity(calls.min_size), format_quantity(calls.max_size));
}

std::string format_measured_calls(const measure::MeasureResult& result) {
  if (result.call_stats.empty()) return "";
  std::vector<TextRow> rows{{"", "group", "ranks", "over", "calls", "sizes", "in all"}};
  if (result.has_transfer_times) rows[0].insert(rows[0].end(), {"in kernels", "transfer", "bus bandwidth"});
  for (const measure::MeasuredCallStats& calls : result.call_stats) {
    TextRow& row = rows.emplace_back(
        TextRow{std::string(get_enum_name(calls.kind)), calls.group_label,
                format_integer(calls.group_size) + (calls.has_assumed_members ? "?" : ""),
                calls.crosses_fabric ? "fabric" : "domain", format_integer(calls.call_count),
                format_call_sizes(calls),
                calls.sized_call_count > 0 ? format_quantity(Bytes::from_double(calls.buffer_bytes)) : ""});
    if (!result.has_transfer_times) continue;
    row.insert(row.end(),
               {format_quantity(calls.kernel_time),
                (calls.is_complete ? "" : "<= ") + format_quantity(calls.transfer_time),
                calls.bus_bandwidth ? (calls.is_complete ? "" : ">= ") + format_quantity(*calls.bus_bandwidth)
                                    : ""});
  }
  return "\nBy collective\n" + format_truncated_table(rows, "llrlrrrrrr");
}

std::string format_unknown_kernels(const measure::MeasureResult& result) {
  constexpr std::size_t kMaxNameLength = 76;
  if (result.unknown_kernels.empty()) return "";
  std::vector<TextRow> rows;
  for (const measure::UnknownKernel& kernel : result.unknown_kernels) {
    std::string name = kernel.name.substr(0, kMaxNameLength);
    std::ranges::replace_if(name, [](unsigned char byte) { return byte >= 0x80; }, '?');
    rows.push_back({format_percent(kernel.time_fraction), format_count(kernel.call_count, "call"), name});
  }
  return "\nLarge kernels of no known kind, counted as compute; --comm-kernel NAME counts one as "
         "communication\n" +
         format_table(rows, "rrl", "  ");
}

}  // namespace

std::string format_text_report(const measure::MeasureResult& result) {
  std::string text = format_trace_summary(result);
  text += result.has_transfer_times ? format_measured_ranks(result) + format_measured_steps(result)
                                    : format_compute_times(result);
  text += format_measured_calls(result) + format_unknown_kernels(result);
  if (!result.findings.empty()) text += "\nFindings\n";
  for (const CodedMessage& finding : describe_findings(result))
    text += format_paragraph(finding.message, "  - ");
  return text + "\n" + format_paragraph(describe_summary(result).message);
}

}  // namespace fabricast::report
