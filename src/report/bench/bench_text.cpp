#include <format>

#include "base/quantity_format.hpp"
#include "base/strings.hpp"
#include "report/bench/bench_messages.hpp"
#include "report/bench/bench_report.hpp"
#include "report/common/text_fragments.hpp"
#include "report/common/text_table.hpp"

namespace fabricast::report {
namespace {

/// Formats `time` in microseconds, seven characters wide, with the same precision as nccl-tests.
std::string format_time_cell(Duration time) {
  const double time_us = to_microseconds(time);
  return std::format("{:7.{}f}", time_us, time_us >= 10000 ? 0 : (time_us >= 100 ? 1 : 2));
}

std::string format_nccl_tests_row(const bench::BenchResult& result, const bench::BenchRow& row) {
  using enum Collective;
  const Collective collective = result.collective;
  const bool counts_per_rank =
      collective == AllGather || collective == ReduceScatter || collective == AllToAll;
  const bool is_reduction = collective == AllReduce || collective == ReduceScatter || collective == Reduce ||
                            collective == SendRecv;
  const std::string metrics =
      std::format("  {}  {:6.2f}  {:6.2f}  {:>5}", format_time_cell(row.time),
                  row.algorithm_bandwidth.count() / 1e9, row.bus_bandwidth.count() / 1e9, "N/A");
  return std::format("{:12}  {:12}  {:>8}  {:>6}  {:6}{}{}\n", row.size.count(),
                     row.size.count() / 4 / (counts_per_rank ? result.rank_count : 1), "float",
                     is_reduction ? "sum" : "none", collective == Broadcast || collective == Reduce ? 0 : -1,
                     metrics, metrics);
}

std::string format_algorithm_ranges(const std::vector<bench::BenchRow>& rows) {
  std::string text;
  std::string previous;
  for (const bench::BenchRow& row : rows) {
    if (std::string name = bench::format_algorithm(row.selection); name != previous) {
      text += std::format("#   from {:>8}: {}\n", format_binary_size(row.size), name);
      previous = std::move(name);
    }
  }
  return text;
}

/// Formats the packet counters of each element of `rows` that has at least one nonzero counter.
std::string format_packet_counters(const std::vector<bench::BenchRow>& rows) {
  std::vector<TextRow> table{{"at", "drops", "trims", "pauses", "stalls", "marks", "resends", "timeouts"}};
  for (const bench::BenchRow& row : rows) {
    if (!row.packets) continue;
    const engine::PacketTotals& packets = *row.packets;
    const std::array counts{packets.drop_count,         packets.trim_count,     packets.pause_count,
                            packets.credit_stall_count, packets.ecn_mark_count, packets.retransmit_count,
                            packets.timeout_count};
    if (std::ranges::max(counts) == 0) continue;
    table.push_back({format_binary_size(row.size)});
    for (const std::int64_t count : counts) table.back().push_back(format_integer(count));
  }
  return table.size() > 1 ? "#\n# Packets, warm-up included:\n" + format_table(table, "rrrrrrrr", "#   ")
                          : "";
}

}  // namespace

std::string format_text_report(const Scenario& scenario, const bench::BenchResult& result) {
  std::string text =
      std::format("# Predicted by fabricast: {}_perf\n# {}; fabric {}; {} engine\n",
                  get_enum_name(result.collective), sanitize_text(describe_cluster(scenario.cluster)),
                  sanitize_text(result.fabric), get_enum_name(result.engine));
  if (!result.uses_fabric)
    text += "# All ranks share one scale-up domain: this sends nothing over the fabric.\n";
  const auto repeat_columns = [](const std::string& columns) { return columns + columns; };
  text += std::format("#\n#{:>74}{:>31}\n", "out-of-place", "in-place");
  text += std::format(
      "#{:>11}  {:>12}  {:>8}  {:>6}  {:>6}{}\n", "size", "count", "type", "redop", "root",
      repeat_columns(std::format("  {:>7}  {:>6}  {:>6} {:>6}", "time", "algbw", "busbw", "#wrong")));
  text +=
      std::format("#{:>11}  {:>12}{:26}{}\n", "(B)", "(elements)", "",
                  repeat_columns(std::format("  {:>7}  {:>6}  {:>6}{:7}", "(us)", "(GB/s)", "(GB/s)", "")));
  double bandwidth_sum = 0;
  for (const bench::BenchRow& row : result.rows) {
    text += format_nccl_tests_row(result, row);
    bandwidth_sum += row.bus_bandwidth.count() / 1e9;
  }
  text +=
      std::format("# Avg bus bandwidth    : {:g}\n", bandwidth_sum / static_cast<double>(result.rows.size()));
  return text + "#\n# Algorithms:\n" + format_algorithm_ranges(result.rows) +
         format_packet_counters(result.rows);
}

std::string format_text_report(const std::vector<bench::BenchComparison>& comparisons) {
  std::string text;
  for (const bench::BenchComparison& comparison : comparisons) {
    if (!text.empty()) text += "\n";
    text += format_paragraph(std::format(
        "{} against {}; fabric {}; {} engine", comparison.test_name,
        comparison.is_point_to_point
            ? std::format("two NICs of {} on one switch", format_bit_rate(comparison.cluster.server.nic_rate))
            : describe_cluster(comparison.cluster),
        comparison.fabric, get_enum_name(comparison.engine)));
    std::vector<TextRow> rows{{"size", "measured", "predicted", "measured", "predicted", "time", ""},
                              {"", "(us)", "(us)", "(GB/s)", "(GB/s)", "ratio", ""}};
    for (const bench::BenchComparisonRow& row : comparison.rows) {
      const auto format_bandwidth = [&](Duration time) {
        return std::format("{:.2f}", row.compute_bus_bandwidth(time).count() / 1e9);
      };
      rows.push_back({format_binary_size(row.size), format_time_cell(row.measured_time),
                      format_time_cell(row.predicted_time), format_bandwidth(row.measured_time),
                      format_bandwidth(row.predicted_time), std::format("{:.2f}", row.compute_slowdown()),
                      row.selection ? bench::format_algorithm(*row.selection) : ""});
    }
    text += "\n" + format_table(rows, "rrrrrrl", "  ") + "\n";
    for (const CodedMessage& finding : describe_findings(comparison))
      text += format_paragraph(finding.message, "  - ");
  }
  return text;
}

}  // namespace fabricast::report
