#include "report/bench/bench_messages.hpp"
#include "report/bench/bench_report.hpp"
#include "report/common/network_json.hpp"

namespace fabricast::report {
namespace {

Json make_bench_comparison_row_json(const bench::BenchComparisonRow& row) {
  return {{"size_bytes", row.size.count()},
          {"time_s", to_seconds(row.predicted_time)},
          {"busbw_bytes_per_s", row.compute_bus_bandwidth(row.predicted_time).count()},
          {"algorithm", row.selection ? bench::format_algorithm(*row.selection) : ""},
          {"measured_time_s", to_seconds(row.measured_time)},
          {"measured_busbw_bytes_per_s", row.compute_bus_bandwidth(row.measured_time).count()}};
}

}  // namespace

std::string format_json_report(const bench::BenchResult& result, const Warnings& warnings) {
  const auto make_row_json = [](const bench::BenchRow& row) {
    Json json{{"size_bytes", row.size.count()},
              {"time_s", to_seconds(row.time)},
              {"algbw_bytes_per_s", row.algorithm_bandwidth.count()},
              {"busbw_bytes_per_s", row.bus_bandwidth.count()},
              {"algorithm", get_enum_name(row.selection.algorithm)},
              {"protocol", get_enum_name(row.selection.protocol)},
              {"channels", row.selection.channel_count}};
    if (row.packets) json["network"] = make_packet_totals_json(*row.packets);
    return json;
  };
  return format_json_document({{"engine", get_enum_name(result.engine)},
                               {"fabric", result.fabric},
                               {"collective", get_enum_name(result.collective)},
                               {"ranks", result.rank_count},
                               {"uses_fabric", result.uses_fabric},
                               {"rows", to_json_array(result.rows, make_row_json)}},
                              warnings);
}

std::string format_json_report(const std::vector<bench::BenchComparison>& comparisons,
                               const Warnings& warnings) {
  const auto make_comparison_json = [](const bench::BenchComparison& comparison) {
    const std::vector<CodedMessage> findings = describe_findings(comparison);
    return Json{{"collective", comparison.test_name},
                {"fabric", comparison.fabric},
                {"gpu", comparison.cluster.gpu.name},
                {"ranks", comparison.cluster.gpus},
                {"rows", to_json_array(comparison.rows, make_bench_comparison_row_json)},
                {"falls_short", comparison.is_underperforming},
                {"findings", make_messages_json(findings)},
                {"coded_findings", make_coded_messages_json(findings)}};
  };
  return format_json_document({{"engine", get_enum_name(comparisons.front().engine)},
                               {"runs", to_json_array(comparisons, make_comparison_json)}},
                              warnings);
}

}  // namespace fabricast::report
