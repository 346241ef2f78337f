#include <map>

#include "network/topology/link_names.hpp"
#include "report/common/csv_writer.hpp"
#include "report/common/text_fragments.hpp"
#include "report/explain/explanation_report.hpp"

namespace fabricast::report {
namespace {

/// Converts `time` to nanoseconds, the CSV time unit, because CsvWriter::write_number() keeps only two
/// decimals.
double to_csv_nanoseconds(Duration time) { return time / nanoseconds(1); }

}  // namespace

std::string format_flows_csv(const simulate::SimulateAnalysis& result) {
  const explain::Explanation& explanation = result.explanations.front();
  CsvWriter csv;
  csv.write_header(
      "job,transfer,from,to,bytes,runs,first_start_ns,last_end_ns,time_ns,rate_gbps,limited_by,lost_ns");
  for (const explain::ExplanationDetail::FlowRow& flow : explanation.detail->flows) {
    csv.write_text(format_job_label(result.jobs, flow.job_index))
        .write_text(flow.transfer_name)
        .write_text(flow.from)
        .write_text(flow.to);
    csv.write_number(flow.payload_size.to_double()).write_number(static_cast<double>(flow.run_count));
    csv.write_number(to_csv_nanoseconds(flow.start.get_elapsed()))
        .write_number(to_csv_nanoseconds(flow.end.get_elapsed()));
    csv.write_number(to_csv_nanoseconds(flow.max_duration))
        .write_number(flow.payload_size / std::max(flow.max_duration, Duration(1)) / gigabits_per_second(1));
    csv.write_text(flow.bottleneck_link);
    explanation.uses_packet_engine ? csv.write_empty_cell()
                                   : csv.write_number(to_csv_nanoseconds(flow.lost_time));
    csv.end_row();
  }
  return std::move(csv).take_text();
}

std::string format_links_csv(const simulate::SimulateAnalysis& result) {
  const explain::Explanation& explanation = result.explanations.front();
  const network::Topology& topology = explanation.detail->topology;
  std::map<network::LinkId, const engine::LinkTotals*> counters;
  if (result.network_totals.packets) {
    for (const engine::LinkTotals& link : result.network_totals.packets->links) counters[link.link] = &link;
  }
  CsvWriter csv;
  csv.write_header(
      "link,from,to,rated_gbps,slowest_gbps,sent_bytes,busy_ns,load_percent,corrupted,lost_ns,mean_wait_ns,"
      "blocked_ns,"
      "queue_max_bytes,queue_mean_bytes,drops,trims,ecn_marks,pauses,credit_stalls");
  for (int index = 0; index < topology.get_links().size(); ++index) {
    const network::LinkId id(index);
    const network::Link& link = topology.get_link(id);
    const engine::LinkStats& stats = explanation.detail->links[id];
    const auto counter_entry = counters.find(id);
    if ((stats.wire_bytes == 0 && counter_entry == counters.end()) ||
        std::max(link.from, link.to) < topology.get_first_switch())
      continue;
    const double rated_gbps = link.rate / gigabits_per_second(1);
    csv.write_text(network::format_link_name(topology, id))
        .write_text(topology.get_node_name(link.from))
        .write_text(topology.get_node_name(link.to));
    csv.write_number(rated_gbps)
        .write_number(rated_gbps * stats.min_rate_fraction)
        .write_number(std::round(stats.wire_bytes))
        .write_number(to_csv_nanoseconds(stats.busy_time));
    csv.write_number(100 * std::min(1.0, stats.busy_time / std::max(explanation.simulated_time, Duration(1))))
        .write_number(stats.corrupted_packet_count);
    explanation.uses_packet_engine ? csv.write_empty_cell()
                                   : csv.write_number(to_csv_nanoseconds(stats.lost_time));
    const engine::LinkTotals totals =
        counter_entry != counters.end() ? *counter_entry->second : engine::LinkTotals();
    for (const double value :
         {to_csv_nanoseconds(stats.mean_queueing_delay), to_csv_nanoseconds(stats.blocked_time),
          totals.max_queue_depth.to_double(), totals.mean_queue_depth.to_double()})
      explanation.uses_packet_engine ? csv.write_number(value) : csv.write_empty_cell();
    for (const std::int64_t count : {totals.drop_count, totals.trim_count, totals.ecn_mark_count,
                                     totals.pause_count, totals.credit_stall_count})
      explanation.uses_packet_engine ? csv.write_number(static_cast<double>(count)) : csv.write_empty_cell();
    csv.end_row();
  }
  return std::move(csv).take_text();
}

}  // namespace fabricast::report
