#include <algorithm>
#include <format>

#include "base/quantity_format.hpp"
#include "base/strings.hpp"
#include "report/common/chart.hpp"
#include "report/common/text_fragments.hpp"
#include "report/common/topology_diagram.hpp"
#include "report/explain/assets.hpp"
#include "report/explain/cause_description.hpp"
#include "report/explain/explanation_report.hpp"

namespace fabricast::report {
namespace {

constexpr std::size_t kMaxTimeSeriesLinks = 8;
constexpr std::size_t kMaxFlowsPerRow = 4;
constexpr std::size_t kMaxPagePauseTreeBranches = 12;
constexpr int kMaxHeatMapBoxes = 32;

std::string format_time_tick(double time_s) { return time_s > 0 ? format_quantity(seconds(time_s)) : "0"; }
std::string format_page_time_cell(Duration time) {
  return time >= kMinDisplayedDelay ? format_quantity(time) : "–";
}

Html render_metric_card(std::string_view label, std::string_view value, std::string_view note) {
  return format_html("<div class=card>{}<b>{}</b>{}</div>\n", label, value, note);
}

/// Renders `samples` as an area chart whose full height is `max_value`.
Html render_sparkline(const std::vector<double>& samples, double max_value, std::size_t color) {
  std::string outline = "M0 100";
  for (std::size_t index = 0; index < samples.size(); ++index)
    outline += std::format("V{:.0f}H{}", 100 - 100 * std::min(1.0, samples[index] / max_value), index + 1);
  return format_html(R"svg(<svg class=sparkline role=img viewBox="0 0 {} 100" preserveAspectRatio="none">)svg"
                     R"svg(<path d="{}V100Z" fill="{}"/></svg>)svg",
                     samples.size(), outline, get_series_color(color));
}

class ExplanationPage {
 public:
  explicit ExplanationPage(const simulate::SimulateAnalysis& result)
      : result_(result), explanation_(result.explanations.front()), detail_(*explanation_.detail) {}

  Html render_body(const Scenario& scenario) const {
    return render_heading(scenario) + render_critical_paths() + render_heat_map() + render_time_series() +
           render_slowest_flows() + render_pause_trees() + render_latencies();
  }

 private:
  Html render_metric_cards() const {
    const auto slowest_job = std::ranges::max_element(result_.jobs, {}, &simulate::JobResult::time);
    Html cards = render_metric_card(slowest_job->has_steps() ? "Step time" : "Time",
                                    format_precise_time(slowest_job->time),
                                    format_job_label(result_.jobs, slowest_job - result_.jobs.begin()));
    if (!explanation_.causes.empty() && explanation_.causes.front().attributed_time) {
      const Duration cost = *explanation_.causes.front().attributed_time;
      cards += render_metric_card("Lost to this cause", cost > Duration() ? format_quantity(cost) : "nothing",
                                  "on the critical path");
    }
    if (!explanation_.hot_links.empty()) {
      const explain::HotLink& link = explanation_.hot_links.front();
      cards += render_metric_card("Load on the hottest link", format_percent(link.utilization), link.name);
    }
    const auto distribution = std::ranges::find_if(explanation_.latencies,
                                                   [](const auto& entry) { return entry.sample_count > 1; });
    if (distribution != explanation_.latencies.end()) {
      cards += render_metric_card(
          "p99 over median",
          std::format("{:.2f}×", distribution->p99 / std::max(distribution->median, Duration(1))),
          "99th percentile, each " + distribution->name);
    }
    return format_html("<div class=cards>\n{}</div>\n", cards);
  }

  Html render_heading(const Scenario& scenario) const {
    const std::vector<explain::SlowdownCause>& causes = explanation_.causes;
    Html text =
        format_html(
            R"(<p class="eyebrow">fabricast simulate, {} engine</p><h1>{}</h1><p class="lede">{} on {}: {}.</p>)",
            get_enum_name(result_.engine),
            causes.empty() ? "A healthy run" : format_cause_heading(causes.front()),
            describe_cluster(scenario.cluster), result_.fabric, describe_network_design(result_.design)) +
        render_metric_cards();
    if (causes.empty()) return text + format_html("<p>{}</p>", describe_healthy_run(explanation_));
    for (const explain::SlowdownCause& cause : causes) {
      if (&cause != &causes.front()) text += format_html("<h3>{}</h3>", format_cause_heading(cause));
      text += format_html("<p>{}</p><p><b>What to do.</b> {}</p>", format_cause_evidence(cause),
                          describe_slowdown_cause(cause).recommendation);
    }
    return text;
  }

  Html render_critical_paths() const {
    std::vector<std::string> component_names;
    std::vector<BarRow> bars;
    std::vector<HtmlRow> rows{{"Job", "Part", "Transfers", "Time", "Time lost"}};
    for (const explain::CriticalPath& path : explanation_.paths) {
      BarRow& bar = bars.emplace_back(
          BarRow{format_job_label(result_.jobs, path.job_index), {}, format_precise_time(path.duration)});
      for (const explain::CriticalPath::Component& component : path.components) {
        const auto index = static_cast<std::size_t>(std::ranges::find(component_names, component.name) -
                                                    component_names.begin());
        if (index == component_names.size()) component_names.push_back(component.name);
        bar.segment_values.resize(component_names.size());
        bar.segment_values[index] = to_seconds(component.total_time);
        rows.push_back({bar.name, component.name,
                        component.transfer_count > 0 ? format_integer(component.transfer_count) : "–",
                        format_time_with_percent(component.total_time, path.duration),
                        format_page_time_cell(component.lost_time)});
      }
    }
    // Omit the section for a single job with `rank_group_count` == 0: its critical path is its last flow,
    // which render_slowest_flows() shows.
    if (component_names.empty() || (bars.size() == 1 && explanation_.paths.front().rank_group_count == 0))
      return {};
    for (BarRow& bar : bars) bar.segment_values.resize(component_names.size());
    return render_html_section("Critical path",
                               render_html_figure(render_bar_chart(component_names, bars),
                                                  "The dependency chain that ended each job. Compute "
                                                  "includes collectives that stay inside a server.") +
                                   render_html_table(rows, "llrrr"));
  }

  Html render_heat_map() const {
    if (explanation_.hot_links.empty()) return {};
    const network::Topology& topology = detail_.topology;
    Duration max_nic_busy_time(1);
    for (int index = 0; index < topology.get_links().size(); ++index) {
      const network::Link& link = topology.get_link(network::LinkId(index));
      if (link.from < topology.get_first_switch())
        max_nic_busy_time = std::max(
            max_nic_busy_time, seconds(detail_.links[network::LinkId(index)].wire_bytes / link.rate.count()));
    }
    const Html diagram = render_topology_diagram(topology, kMaxHeatMapBoxes, [&](network::LinkId link) {
      return detail_.links[link].busy_time / max_nic_busy_time;
    });
    std::vector<HtmlRow> rows{
        {"Link", "Load", explanation_.uses_packet_engine ? "Mean wait" : "Time lost", "Concurrent flows"}};
    for (const explain::HotLink& link : explanation_.hot_links)
      rows.push_back(
          {link.name, format_percent(link.utilization),
           format_page_time_cell(explanation_.uses_packet_engine ? link.mean_queueing_delay : link.lost_time),
           format_flow_list(result_, link.flows, link.flow_count, kMaxFlowsPerRow)});
    return render_html_section(
        "Link load",
        render_html_figure(
            diagram,
            std::format("The busiest NIC needed {} of the run to send. A line has the colour of "
                        "the hottest link that it stands for.",
                        format_percent(std::min(1.0, max_nic_busy_time / explanation_.simulated_time)))) +
            render_html_table(rows, "lrrw"));
  }

  /// Renders the `values` series of up to kMaxTimeSeriesLinks links as sparklines on a common scale.
  /// `format_sample` formats each peak value.
  template <class Formatter>
  Html render_sparklines(std::vector<double> engine::LinkSamples::* values, std::size_t color,
                         Formatter format_sample) const {
    const auto links = std::span(detail_.link_time_series)
                           .first(std::min(detail_.link_time_series.size(), kMaxTimeSeriesLinks));
    double max_value = 1;
    for (const auto& link : links) max_value = std::max(max_value, std::ranges::max(link.samples.*values));
    Html rows;
    for (const auto& link : links) {
      rows += format_html("<span>{}</span>{}<span class=r>{}</span>\n", link.link_name,
                          render_sparkline(link.samples.*values, max_value, color),
                          format_sample(std::ranges::max(link.samples.*values)));
    }
    return format_html(
        R"(<div class=bars>{}<span></span><div class="chart time-axis">)"
        R"(<span>0</span><span>{}</span><span>{}</span></div><span class="chart r">peak</span></div>)",
        rows, format_quantity(explanation_.simulated_time / 2), format_quantity(explanation_.simulated_time));
  }

  Html render_time_series() const {
    if (detail_.link_time_series.empty()) return {};
    const Duration period = detail_.sample_period;
    const auto format_rate_sample = [&](double bytes) {
      return std::format("{:.0f} Gb/s", bytes / to_seconds(period) / gigabits_per_second(1).count());
    };
    const Html rates = render_html_figure(
        render_sparklines(&engine::LinkSamples::sent_bytes, 0, format_rate_sample),
        std::format("The rate of the hottest links, as means over {}.", format_quantity(period)));
    if (!explanation_.uses_packet_engine) {
      return render_html_section(
          "Rate over time", rates + format_html("<p class=note>Queue depths, per-hop waits, and PFC pause "
                                                "and credit stall trees need --engine packet.</p>"));
    }
    const auto format_queue_sample = [](double bytes) {
      return bytes > 0 ? format_quantity(Bytes::from_double(bytes)) : "–";
    };
    const Html queues = render_html_figure(
        render_sparklines(&engine::LinkSamples::queued_bytes, 1, format_queue_sample),
        "Queue depth of each link. A NIC queues its data in host memory, which is not shown.");
    return render_html_section("Rate and queue depth over time",
                               format_html("<div class=columns>{}{}</div>", rates, queues));
  }

  Html render_latencies() const {
    if (explanation_.latencies.empty()) return {};
    std::vector<ChartSeries> transfers;
    std::vector<ChartSeries> packets;
    std::vector<HtmlRow> rows{{"Each", "Count", "Median", "99th", "99.9th", "Longest"}};
    for (const explain::LatencyDistribution& distribution : explanation_.latencies) {
      const std::string name =
          distribution.name + (result_.jobs.size() > 1 && distribution.job_index >= 0
                                   ? " of " + format_job_label(result_.jobs, distribution.job_index)
                                   : "");
      rows.push_back({name, format_integer(distribution.sample_count), format_quantity(distribution.median),
                      format_quantity(distribution.p99), format_quantity(distribution.p999),
                      format_quantity(distribution.max_latency)});
      if (distribution.sample_count < 2) continue;
      ChartSeries& line = (distribution.job_index < 0 ? packets : transfers).emplace_back(ChartSeries{name});
      for (const auto& [time, fraction] : distribution.cdf)
        line.points.push_back({to_seconds(time), 100 * fraction});
    }
    const auto render_cdf_chart = [](const std::vector<ChartSeries>& lines, std::string_view caption) {
      if (lines.empty()) return Html();
      double min_value = lines.front().points.front().x;
      double max_value = 0;
      for (const ChartSeries& line : lines) {
        min_value = std::min(min_value, line.points.front().x);
        max_value = std::max(max_value, line.points.back().x);
      }
      const bool use_log_scale = max_value > 30 * min_value;
      return render_html_figure(
          render_xy_chart({"Time", format_time_tick, use_log_scale, !use_log_scale},
                          {.title = "Cumulative percent", .includes_zero = true}, lines),
          caption);
    };
    const Html charts = render_cdf_chart(transfers, "Transfers over the fabric, from start to end.") +
                        render_cdf_chart(packets, "Data packets, from one NIC to the other.");
    return render_html_section(
        "Latency", format_html("<div class=columns>{}</div>", charts) + render_html_table(rows, "lrrrrr"));
  }

  Html render_hops_table(const explain::SlowFlow& flow) const {
    std::vector<HtmlRow> rows{
        {"Hop", "Link delay", explanation_.uses_packet_engine ? "Mean wait" : "Bottleneck for"}};
    if (explanation_.uses_packet_engine)
      rows.front().insert(rows.front().end(), {"Longest wait", "Link blocked"});
    const auto slowest_hop =
        std::ranges::max_element(flow.hops, {}, &explain::SlowFlow::Hop::bottleneck_or_queueing_time);
    for (const explain::SlowFlow::Hop& hop : flow.hops) {
      const bool is_highlighted =
          &hop == &*slowest_hop && hop.bottleneck_or_queueing_time >= kMinDisplayedDelay;
      HtmlRow& row =
          rows.emplace_back(HtmlRow{describe_flow_hop(hop), format_quantity(hop.link_delay),
                                    format_html(is_highlighted ? "<b>{}</b>" : "{}",
                                                format_page_time_cell(hop.bottleneck_or_queueing_time))});
      if (explanation_.uses_packet_engine)
        row.insert(row.end(), {format_page_time_cell(hop.max_queueing_delay.value_or(Duration())),
                               format_page_time_cell(hop.blocked_time)});
    }
    return render_html_table(rows, explanation_.uses_packet_engine ? "lrrrr" : "lrr");
  }

  Html render_slowest_flows() const {
    Html text;
    for (const explain::SlowFlow& flow : explanation_.slowest_flows) {
      text += format_html("<details{}><summary>{}</summary>{}</details>\n", text.empty() ? " open" : "",
                          describe_slow_flow(result_, flow), render_hops_table(flow));
    }
    return text.empty() ? text : render_html_section("Slowest flows, hop by hop", text);
  }

  Html render_pause_trees() const {
    Html text;
    for (const explain::PauseTree& tree : explanation_.pause_trees) {
      text += format_html("<p>{}</p>",
                          describe_pause_tree(tree, format_flow_list(result_, tree.victims, tree.victim_count,
                                                                     kMaxFlowsPerRow)));
      std::vector<HtmlRow> rows{{"Link", "Waits for", "Blocked"}};
      for (const explain::PauseTree::Branch& branch :
           std::span(tree.branches).first(std::min(tree.branches.size(), kMaxPagePauseTreeBranches))) {
        rows.push_back(
            {format_html(R"(<span style="padding-left:{}rem">{}</span>)", branch.depth - 1, branch.link_name),
             branch.parent_link_name, format_quantity(branch.blocked_time)});
      }
      if (const std::int64_t omitted_count = tree.link_count + 1 - std::ssize(rows); omitted_count > 0)
        rows.push_back({std::format("and {} more", format_integer(omitted_count)), "", ""});
      if (rows.size() > 1) text += render_html_table(rows, "llr");
    }
    return text.empty()
               ? text
               : render_html_section(
                     explanation_.pause_trees.front().uses_credits ? "Credit stalls" : "Pauses", text);
  }

  const simulate::SimulateAnalysis& result_;
  const explain::Explanation& explanation_;
  const explain::ExplanationDetail& detail_;
};

}  // namespace

std::string render_explanation_page(const Scenario& scenario, const simulate::SimulateAnalysis& result) {
  return render_html_page(std::format("fabricast: a run on {}", result.fabric),
                          ExplanationPage(result).render_body(scenario),
                          {.stylesheet = get_explanation_stylesheet()});
}

}  // namespace fabricast::report
