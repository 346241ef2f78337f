#include <algorithm>

#include "report/explain/cause_description.hpp"
#include "report/explain/explanation_report.hpp"

namespace fabricast::report {
namespace {

/// Maximum number of critical path intervals in the JSON report, longest first. The Perfetto trace has all
/// intervals.
constexpr std::size_t kMaxJsonCriticalPathIntervals = 8;

Json make_nullable_seconds_json(const std::optional<Duration>& time) {
  return time ? Json(to_seconds(*time)) : Json();
}

Json make_slowdown_cause_json(const explain::SlowdownCause& cause) {
  const SlowdownDescription description = describe_slowdown_cause(cause);
  return {{"kind", get_enum_name(cause.kind)},
          {"code", description.code},
          {"message", format_cause_heading(cause)},
          {"place", cause.locations.empty() ? Json() : Json(cause.locations.front())},
          {"places", cause.locations},
          {"place_count", cause.location_count},
          {"cost_s", make_nullable_seconds_json(cause.attributed_time)},
          {"evidence", description.evidence},
          {"remedy", description.recommendation}};
}

Json make_critical_path_json(const explain::CriticalPath& path) {
  std::vector<explain::CriticalPathInterval> longest_intervals = path.intervals;
  std::ranges::stable_sort(
      longest_intervals, std::greater(),
      [](const explain::CriticalPathInterval& interval) { return interval.end - interval.start; });
  longest_intervals.resize(std::min(longest_intervals.size(), kMaxJsonCriticalPathIntervals));
  const auto make_component_json = [](const explain::CriticalPath::Component& component) {
    return Json{{"what", component.name},
                {"time_s", to_seconds(component.total_time)},
                {"transfers", component.transfer_count},
                {"lost_s", to_seconds(component.lost_time)}};
  };
  const auto make_interval_json = [](const explain::CriticalPathInterval& interval) {
    return Json{{"what", interval.name},
                {"who", interval.participants},
                {"start_s", to_seconds(interval.start.get_elapsed())},
                {"time_s", to_seconds(interval.end - interval.start)}};
  };
  return {{"job", path.job_index},
          {"start_s", to_seconds(path.start.get_elapsed())},
          {"time_s", to_seconds(path.duration)},
          {"unfollowed_s", to_seconds(path.truncated_time)},
          {"parts", to_json_array(path.components, make_component_json)},
          {"busiest", path.busiest_rank_group.empty() ? Json() : Json(path.busiest_rank_group)},
          {"longest_stretches", to_json_array(longest_intervals, make_interval_json)}};
}

Json make_named_flow_json(const explain::NamedFlow& flow) {
  return {{"job", flow.job_index},
          {"what", flow.transfer_name},
          {"from", flow.from},
          {"to", flow.to},
          {"size_bytes", flow.payload_size.count()},
          {"time_s", to_seconds(flow.max_duration)}};
}

Json make_slow_flow_json(const explain::SlowFlow& flow, bool is_packet_engine) {
  Json json = make_named_flow_json(flow);
  json["at_line_rate_s"] = to_seconds(flow.line_rate_time);
  if (!is_packet_engine) json["stalled_s"] = to_seconds(flow.stall_time);
  json["hops"] = to_json_array(flow.hops, [&](const explain::SlowFlow::Hop& hop) {
    Json hop_json{
        {"link", hop.link_name},
        {"links", hop.link_count},
        {"crossing_s", to_seconds(hop.link_delay)},
        {is_packet_engine ? "mean_wait_s" : "pacing_s", to_seconds(hop.bottleneck_or_queueing_time)}};
    if (is_packet_engine)
      hop_json.update({{"longest_wait_s", make_nullable_seconds_json(hop.max_queueing_delay)},
                       {"blocked_s", to_seconds(hop.blocked_time)}});
    return hop_json;
  });
  return json;
}

Json make_hot_link_json(const explain::HotLink& link, bool is_packet_engine) {
  return {{"name", link.name},
          {"load", link.utilization},
          {is_packet_engine ? "mean_wait_s" : "lost_s",
           to_seconds(is_packet_engine ? link.mean_queueing_delay : link.lost_time)},
          {"flow_count", link.flow_count},
          {"senders", link.sender_count},
          {"flows", to_json_array(link.flows, make_named_flow_json)}};
}

Json make_pause_tree_json(const explain::PauseTree& tree) {
  const auto make_branch_json = [](const explain::PauseTree::Branch& branch) {
    return Json{{"link", branch.link_name},
                {"behind", branch.parent_link_name},
                {"depth", branch.depth},
                {"blocked_s", to_seconds(branch.blocked_time)}};
  };
  return {{"kind", tree.uses_credits ? "credit" : "pause"},
          {"root", tree.root_link_name},
          {"root_state", get_enum_name(tree.root_state)},
          {"link_count", tree.link_count},
          {"links", to_json_array(tree.branches, make_branch_json)},
          {"flows_through_root", tree.root_flow_count},
          {"victim_count", tree.victim_count},
          {"victims", to_json_array(tree.victims, make_named_flow_json)}};
}

Json make_latency_distribution_json(const explain::LatencyDistribution& distribution) {
  return {{"job", distribution.job_index < 0 ? Json() : Json(distribution.job_index)},
          {"what", distribution.name},
          {"count", distribution.sample_count},
          {"median_s", to_seconds(distribution.median)},
          {"p99_s", to_seconds(distribution.p99)},
          {"p999_s", to_seconds(distribution.p999)},
          {"max_s", to_seconds(distribution.max_latency)}};
}

}  // namespace

Json make_explanation_json(const simulate::SimulateAnalysis& result) {
  const bool is_packet_engine = result.engine == sim::EngineKind::Packet;
  // Concatenates the `member` lists of all `result.explanations`. Time-shared jobs have one explanation per
  // concurrent job group.
  const auto collect_items = [&](auto member, auto convert) {
    Json array = Json::array();
    for (const explain::Explanation& explanation : result.explanations) {
      for (const auto& item : explanation.*member) array.push_back(convert(item));
    }
    return array;
  };
  const Json causes = collect_items(&explain::Explanation::causes, make_slowdown_cause_json);
  return {
      {"healthy", causes.empty()},
      {"causes", causes},
      {"critical_paths", collect_items(&explain::Explanation::paths, make_critical_path_json)},
      {"slowest_flows", collect_items(&explain::Explanation::slowest_flows,
                                      [&](const explain::SlowFlow& flow) {
                                        return make_slow_flow_json(flow, is_packet_engine);
                                      })},
      {"hottest_links", collect_items(&explain::Explanation::hot_links,
                                      [&](const explain::HotLink& link) {
                                        return make_hot_link_json(link, is_packet_engine);
                                      })},
      {"pause_trees",
       is_packet_engine ? collect_items(&explain::Explanation::pause_trees, make_pause_tree_json) : Json()},
      {"latencies", collect_items(&explain::Explanation::latencies, make_latency_distribution_json)},
      {"flows_left_out", std::ranges::any_of(result.explanations, &explain::Explanation::flows_truncated)}};
}

}  // namespace fabricast::report
