#include <algorithm>
#include <format>

#include "base/quantity_format.hpp"
#include "base/strings.hpp"
#include "report/common/text_fragments.hpp"
#include "report/common/text_table.hpp"
#include "report/explain/cause_description.hpp"
#include "report/explain/explanation_report.hpp"

namespace fabricast::report {
namespace {

constexpr std::string_view kHangingIndent = "         ";
// Maximum number of items of each kind in the text report. These limits do not apply to the JSON report.
constexpr std::size_t kMaxTextCriticalPaths = 4;
constexpr std::size_t kMaxTextFlows = 3;
constexpr std::size_t kMaxTextPauseTrees = 2;
constexpr std::size_t kMaxTextPauseTreeBranches = 8;
constexpr std::size_t kMaxTextLatencyDistributions = 4;

template <class Item>
std::span<const Item> take_first_items(const std::vector<Item>& items, std::size_t max_count) {
  return std::span(items).first(std::min(items.size(), max_count));
}

std::string format_time_or_dash(Duration time) {
  return time >= kMinDisplayedDelay ? format_quantity(time) : "-";
}

class ExplanationFormatter {
 public:
  ExplanationFormatter(const simulate::SimulateAnalysis& result, const explain::Explanation& explanation)
      : result_(result), explanation_(explanation) {}

  std::string format_sections() const {
    std::string text;
    for (const explain::CriticalPath& path : take_first_items(explanation_.paths, kMaxTextCriticalPaths))
      text += format_critical_path(path);
    return text + format_slowest_flows() + format_busiest_links() + format_pause_trees() +
           format_tail_latencies() + format_causes();
  }

 private:
  std::string format_job_suffix(int job) const {
    return result_.jobs.size() > 1 && job >= 0 ? " of " + sanitize_text(format_job_label(result_.jobs, job))
                                               : "";
  }

  std::string format_flows(const std::vector<explain::NamedFlow>& flows, std::int64_t total_count,
                           std::size_t max_count) const {
    return sanitize_text(format_flow_list(result_, flows, total_count, max_count));
  }

  std::string format_critical_path(const explain::CriticalPath& path) const {
    if (path.intervals.empty()) return "";
    if (path.rank_group_count == 0) {
      const explain::CriticalPathInterval& flow = path.intervals.front();
      return "\n" +
             format_paragraph(
                 std::format("The critical path{} is its last {}, {}, from {} to {}.",
                             format_job_suffix(path.job_index), flow.name, sanitize_text(flow.participants),
                             path.start == Time() ? "the start" : format_quantity(flow.start.get_elapsed()),
                             format_quantity(flow.end.get_elapsed())),
                 "Path     ");
    }
    std::string summary = std::format(
        "The {}{} takes {}.",
        result_.jobs[path.job_index].find_serving() ? "slowest measured transfer" : "critical path",
        format_job_suffix(path.job_index), format_precise_time(path.duration));
    if (path.busiest_compute_time > Duration()) {
      summary +=
          std::format(" It passes through {}; the longest compute time, {}, is that of {}.",
                      format_count(path.rank_group_count, "rank group"),
                      format_quantity(path.busiest_compute_time), sanitize_text(path.busiest_rank_group));
    }
    std::vector<TextRow> rows;
    rows.reserve(path.components.size() + 1);
    for (const explain::CriticalPath::Component& component : path.components) {
      rows.push_back(
          {component.transfer_count == 0
               ? component.name
               : sanitize_text(component.name) + ", " + format_count(component.transfer_count, "transfer"),
           format_time_with_percent(component.total_time, path.duration),
           component.lost_time > Duration() ? format_quantity(component.lost_time) + " of it lost" : ""});
    }
    if (path.truncated_time > Duration())
      rows.push_back({"not tracked", format_time_with_percent(path.truncated_time, path.duration), ""});
    return "\n" + format_paragraph(summary, "Path     ") + format_table(rows, "lll", "  ");
  }

  std::string format_hops(const explain::SlowFlow& flow) const {
    const bool has_per_flow_delays = !flow.hops.empty() && flow.hops.front().max_queueing_delay;
    std::vector<TextRow> rows{
        {"hop", "link delay", explanation_.uses_packet_engine ? "mean wait" : "bottleneck for"}};
    if (has_per_flow_delays) rows.front().emplace_back("longest wait");
    if (explanation_.uses_packet_engine) rows.front().emplace_back("link blocked");
    for (const explain::SlowFlow::Hop& hop : flow.hops) {
      TextRow& row =
          rows.emplace_back(TextRow{sanitize_text(describe_flow_hop(hop)), format_quantity(hop.link_delay),
                                    format_time_or_dash(hop.bottleneck_or_queueing_time)});
      if (has_per_flow_delays)
        row.push_back(format_time_or_dash(hop.max_queueing_delay.value_or(Duration())));
      if (explanation_.uses_packet_engine) row.push_back(format_time_or_dash(hop.blocked_time));
    }
    return format_table(rows, std::string("lrrrr").substr(0, rows.front().size()), "  ");
  }

  std::string format_slowest_flows() const {
    std::string text;
    for (const explain::SlowFlow& flow : take_first_items(explanation_.slowest_flows, kMaxTextFlows)) {
      text += format_paragraph(sanitize_text(describe_slow_flow(result_, flow)),
                               text.empty() ? "Slowest  " : kHangingIndent) +
              format_hops(flow);
    }
    if (text.empty()) return text;
    const std::vector<explain::SlowFlow::Hop>& hops = explanation_.slowest_flows.front().hops;
    if (explanation_.uses_packet_engine && !hops.empty() && !hops.front().max_queueing_delay)
      text += format_paragraph(
          "Waits are means over all packets of each link; --explain measures them per flow.", kHangingIndent);
    return "\n" + text;
  }

  std::string format_busiest_links() const {
    if (explanation_.hot_links.empty()) return "";
    std::vector<TextRow> rows{
        {"link", "load", explanation_.uses_packet_engine ? "mean wait" : "time lost", "concurrent flows"}};
    for (const explain::HotLink& link : explanation_.hot_links) {
      rows.push_back(
          {sanitize_text(link.name), format_percent(link.utilization),
           format_time_or_dash(explanation_.uses_packet_engine ? link.mean_queueing_delay : link.lost_time),
           format_flows(link.flows, link.flow_count, 2)});
    }
    return std::format("\nHottest  links and their flows{}\n",
                       explanation_.flows_truncated ? " among the slowest flows" : "") +
           format_table(rows, "lrrl", "  ");
  }

  std::string format_pause_tree(const explain::PauseTree& tree) const {
    const std::string summary = sanitize_text(
        describe_pause_tree(tree, format_flows(tree.victims, tree.victim_count, kMaxTextFlows)));
    std::vector<TextRow> rows;
    for (const explain::PauseTree::Branch& branch :
         take_first_items(tree.branches, kMaxTextPauseTreeBranches)) {
      rows.push_back(
          {std::string(2 * static_cast<std::size_t>(branch.depth - 1), ' ') + sanitize_text(branch.link_name),
           "blocked for " + format_quantity(branch.blocked_time)});
    }
    if (const std::int64_t omitted_count = tree.link_count - std::ssize(rows); omitted_count > 0)
      rows.push_back({std::format("and {} more", format_integer(omitted_count)), ""});
    return format_paragraph(summary, tree.uses_credits ? "Stalls   " : "Pauses   ") +
           (rows.empty() ? "" : format_table(rows, "ll", "  "));
  }

  std::string format_pause_trees() const {
    std::string text;
    for (const explain::PauseTree& tree : take_first_items(explanation_.pause_trees, kMaxTextPauseTrees))
      text += format_pause_tree(tree);
    return text.empty() ? text : "\n" + text;
  }

  std::string format_tail_latencies() const {
    std::vector<TextRow> rows{{"transfer", "count", "median", "p99", "max", "p99 / median"}};
    for (const explain::LatencyDistribution& distribution : explanation_.latencies) {
      if (distribution.sample_count < 2 ||
          (rows.size() > kMaxTextLatencyDistributions && distribution.job_index >= 0))
        continue;
      rows.push_back({sanitize_text(distribution.name) + format_job_suffix(distribution.job_index),
                      format_integer(distribution.sample_count), format_quantity(distribution.median),
                      format_quantity(distribution.p99), format_quantity(distribution.max_latency),
                      std::format("{:.2f}", distribution.p99 / std::max(distribution.median, Duration(1)))});
    }
    return rows.size() == 1 ? "" : "\nTail     latency\n" + format_table(rows, "lrrrrr", "  ");
  }

  std::string format_causes() const {
    std::string text = "\n";
    if (explanation_.causes.empty())
      text += format_paragraph(describe_healthy_run(explanation_), "Healthy  ");
    for (const explain::SlowdownCause& cause : explanation_.causes)
      text += format_paragraph(
          sanitize_text(std::format("{}. {} {}", format_cause_heading(cause), format_cause_evidence(cause),
                                    describe_slowdown_cause(cause).recommendation)),
          "Cause    ");
    if (!explanation_.uses_packet_engine && !explanation_.slowest_flows.empty())
      text += format_paragraph(
          "Queue depths, per-hop waits, and PFC pause and credit stall trees need --engine packet.",
          kHangingIndent);
    return text;
  }

  const simulate::SimulateAnalysis& result_;
  const explain::Explanation& explanation_;
};

}  // namespace

std::string describe_healthy_run(const explain::Explanation& explanation) {
  if (explanation.slowest_flows.empty()) return "No GPU was a straggler, and nothing waited for the fabric.";
  double max_lost_fraction = 0;
  for (const explain::CriticalPath& path : explanation.paths) {
    Duration total_lost_time;
    for (const explain::CriticalPath::Component& component : path.components)
      total_lost_time += component.lost_time;
    max_lost_fraction = std::max(max_lost_fraction, total_lost_time / std::max(path.duration, Duration(1)));
  }
  return std::format(
      "No link that the run used was slow, lossy or paused by its NIC, no GPU was a straggler, and no "
      "collision, incast or overload cost 2% of the time.{}",
      max_lost_fraction >= 0.001
          ? std::format(" In all, shared links cost the critical path {}.", format_percent(max_lost_fraction))
          : "");
}

std::string describe_named_flow(const simulate::SimulateAnalysis& result, const explain::NamedFlow& flow) {
  return std::format(
      "{} to {}{}{}", flow.from, flow.to, flow.transfer_name == "flow" ? "" : " in " + flow.transfer_name,
      result.jobs.size() > 1 ? std::format(" ({})", format_job_label(result.jobs, flow.job_index)) : "");
}

std::string format_flow_list(const simulate::SimulateAnalysis& result,
                             std::span<const explain::NamedFlow> flows, std::int64_t total_count,
                             std::size_t max_count) {
  std::vector<std::string> names;
  for (const explain::NamedFlow& flow : flows) {
    std::string name = describe_named_flow(result, {flow.job_index, "flow", flow.from, flow.to});
    if (names.size() < max_count && std::ranges::count(names, name) == 0) names.push_back(std::move(name));
  }
  if (total_count > std::ssize(names))
    names.push_back(format_integer(total_count - std::ssize(names)) + " more");
  return join_list(names, "and");
}

std::string describe_flow_hop(const explain::SlowFlow::Hop& hop) {
  return hop.link_count > 1 ? std::format("{} and {} in parallel", hop.link_name, hop.link_count - 1)
                            : hop.link_name;
}

std::string describe_slow_flow(const simulate::SimulateAnalysis& result, const explain::SlowFlow& flow) {
  return std::format(
      "{} took {}{}. Alone at line rate, its {} would need {}.", describe_named_flow(result, flow),
      format_quantity(flow.max_duration),
      flow.stall_time > Duration() ? ", and was stalled for " + format_quantity(flow.stall_time) : "",
      format_quantity(flow.payload_size), format_quantity(flow.line_rate_time));
}

std::string describe_pause_tree(const explain::PauseTree& tree, std::string_view victims) {
  return std::format(
      "The root is {}, {}, with {} through it. Upstream, {} {}, and {}.", tree.root_link_name,
      get_enum_name(tree.root_state), format_count(tree.root_flow_count, "flow"),
      format_count(tree.link_count, "link"),
      tree.uses_credits ? "ran out of credits" : (tree.link_count == 1 ? "was paused" : "were paused"),
      tree.victim_count == 0 ? "there were no victim flows"
                             : std::format("head-of-line blocking delayed {}: {}",
                                           format_count(tree.victim_count, "victim flow"), victims));
}

std::string format_explanation(const simulate::SimulateAnalysis& result) {
  std::string text;
  for (const explain::Explanation& explanation : result.explanations)
    text += ExplanationFormatter(result, explanation).format_sections();
  return text;
}

}  // namespace fabricast::report
