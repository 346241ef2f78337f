#include "report/common/topology_diagram.hpp"

#include <algorithm>
#include <format>
#include <map>

#include "base/strings.hpp"
#include "network/topology/link_names.hpp"
#include "report/common/text_fragments.hpp"

namespace fabricast::report {
namespace {

/// Vertical distances in pixels. The horizontal coordinates of the diagram range from 0 to 100.
constexpr double kTierPitch = 64;
constexpr double kHeatMapTierPitch = 112;
constexpr double kBoxHeight = 12;
/// Maximum number of nodes in a tier for which render_switch_numbers() draws labels, so that they fit the
/// width of a phone screen.
constexpr int kMaxNumberedBoxes = 16;

struct LoadBucket {
  double max_load;
  const char* legend_label;
  const char* color;
  double stroke_width;
  double opacity;
};
constexpr auto kLoadBuckets = std::to_array<LoadBucket>({{0, "idle", "line", 0.6, 1},
                                                         {0.5, "up to 0.5", "c4", 0.8, 0.55},
                                                         {1.1, "up to 1.1", "c0", 0.8, 0.5},
                                                         {1.5, "up to 1.5", "c1", 1.2, 0.85},
                                                         {1e300, "more", "bad", 1.6, 0.9}});

Html render_load_legend() {
  Html entries;
  for (const LoadBucket& bucket : kLoadBuckets)
    entries += format_html(R"css(<span><i style="background:var(--{})"></i>{}</span>)css", bucket.color,
                           bucket.legend_label);
  return format_html("<div class=legend><span>Load, as a multiple of the busiest NIC's:</span>{}</div>\n",
                     entries);
}

struct DiagramBox {
  int tier = 0;
  int index = 0;

  auto operator<=>(const DiagramBox&) const = default;
};

class TopologyRenderer {
 public:
  TopologyRenderer(const network::Topology& topology, int max_boxes, double pitch)
      : topology_(topology), tier_pitch_(pitch) {
    for (int id = 0; id < topology.get_nodes().size(); ++id) {
      const int tier = topology.get_node(network::NodeId(id)).tier;
      if (tier >= std::ssize(node_counts_)) node_counts_.resize(tier + 1);
      // A NIC's internal switch is drawn in the same box as the NIC.
      tier_indices_.push_back(topology.is_nic_internal_switch(network::NodeId(id))
                                  ? id - topology.get_nic_count()
                                  : node_counts_[tier]++);
    }
    for (const int node_count : node_counts_)
      nodes_per_box_.push_back(std::max(1, divide_round_up(node_count, max_boxes)));
  }

  Html render_diagram(const LinkLoadFunction& link_load) const {
    std::map<std::pair<DiagramBox, DiagramBox>, std::pair<double, network::LinkId>> max_loads;
    for (int index = 0; index < topology_.get_links().size(); ++index) {
      const network::Link& link = topology_.get_link(network::LinkId(index));
      const auto [low, high] = std::minmax({get_box(link.from), get_box(link.to)});
      if (low == high) continue;
      const std::pair candidate(link_load ? link_load(network::LinkId(index)) : 0, network::LinkId(index));
      auto& current_max = max_loads.try_emplace({low, high}, candidate).first->second;
      if (candidate.first > current_max.first) current_max = candidate;
    }
    const bool has_arcs = std::ranges::any_of(max_loads, [&](const auto& line) {
      return line.first.first.tier == get_top_tier() && line.first.second.tier == get_top_tier();
    });
    const double top_margin = has_arcs ? tier_pitch_ : 0;
    const double height = get_top_tier() * tier_pitch_ + kBoxHeight + top_margin;
    // The inner SVG scales with the page width; the number labels in the outer SVG keep their size.
    return format_html(
        "<div class=wiring style=\"height:{0}px\"><div style=\"padding-top:{1}px\">{2}</div><svg role=img "
        "aria-label=\"The network\" style=\"height:{0}px\"><svg viewBox=\"0 -{1} 100 {0}\" "
        "preserveAspectRatio=\"none\">\n{3}{4}</svg>{5}</svg></div>\n{6}",
        height, top_margin, render_tier_labels(),
        link_load ? render_heat_map_edges(max_loads) : render_uniform_edges(max_loads),
        render_boxes(link_load ? "soft" : "c0"), link_load ? render_switch_numbers(top_margin) : Html(),
        link_load ? render_load_legend() : Html());
  }

 private:
  int get_top_tier() const { return static_cast<int>(node_counts_.size()) - 1; }
  int count_boxes(int tier) const { return divide_round_up(node_counts_[tier], nodes_per_box_[tier]); }
  DiagramBox get_box(network::NodeId node) const {
    const int tier = topology_.get_node(node).tier;
    return {tier, tier_indices_[node.get_index()] / nodes_per_box_[tier]};
  }
  double compute_center_x(DiagramBox box) const { return 100 * (box.index + 0.5) / count_boxes(box.tier); }
  double compute_top_y(int tier) const { return (get_top_tier() - tier) * tier_pitch_; }

  std::string format_edge_path(DiagramBox low, DiagramBox high) const {
    const double start = compute_top_y(low.tier);
    if (low.tier != high.tier) {
      return std::format("M{:.1f} {:g}L{:.1f} {:g}", compute_center_x(low), start, compute_center_x(high),
                         compute_top_y(high.tier) + kBoxHeight);
    }
    const double arc_height =
        tier_pitch_ * (0.3 + 1.6 * (compute_center_x(high) - compute_center_x(low)) / 100);
    return std::format("M{:.1f} {:g}Q{:.1f} {:.0f} {:.1f} {:g}", compute_center_x(low), start,
                       (compute_center_x(low) + compute_center_x(high)) / 2, start - arc_height,
                       compute_center_x(high), start);
  }

  Html render_uniform_edges(const auto& lines) const {
    std::string path;
    for (const auto& [ends, unused] : lines) path += format_edge_path(ends.first, ends.second);
    return format_html("<path d=\"{}\" stroke=\"var(--c0)\" stroke-width=\"0.6\" opacity=\"0.45\"/>\n", path);
  }

  /// Renders `lines` in order of increasing load, so that the line with the highest load is drawn last.
  Html render_heat_map_edges(const auto& lines) const {
    std::multimap<double, Html> paths_by_load;
    for (const auto& [ends, max_loads] : lines) {
      const auto [link_load, link] = max_loads;
      const LoadBucket& bucket =
          *std::ranges::lower_bound(kLoadBuckets, link_load, {}, &LoadBucket::max_load);
      paths_by_load.emplace(
          link_load, format_html("<path d=\"{}\" stroke=\"var(--{})\" stroke-width=\"{}\" opacity=\"{}\">"
                                 "<title>{}: {:.2f}</title></path>\n",
                                 format_edge_path(ends.first, ends.second), bucket.color, bucket.stroke_width,
                                 bucket.opacity, network::format_link_name(topology_, link), link_load));
    }
    Html markup;
    for (const auto& [link_load, path] : paths_by_load) markup += path;
    return markup;
  }

  Html render_boxes(const char* switch_color) const {
    Html markup;
    for (int tier = 0; tier <= get_top_tier(); ++tier) {
      const double width = std::min(8.0, 70.0 / std::max(1, count_boxes(tier)));
      for (int index = 0; index < count_boxes(tier); ++index) {
        markup +=
            format_html(R"svg(<rect x="{:.2f}" y="{:g}" width="{:.2f}" height="{:g}" fill="var(--{})"/>)svg",
                        compute_center_x({tier, index}) - width / 2, compute_top_y(tier), width, kBoxHeight,
                        tier == 0 ? "c9" : switch_color);
      }
    }
    return markup;
  }

  /// Labels each switch that has its own box and whose name is the tier name followed by its index.
  Html render_switch_numbers(double top_margin) const {
    Html markup;
    for (int id = topology_.get_first_switch().get_index(); id < topology_.get_nodes().size(); ++id) {
      const DiagramBox box = get_box(network::NodeId(id));
      if (nodes_per_box_[box.tier] > 1 || node_counts_[box.tier] > kMaxNumberedBoxes ||
          topology_.get_node_name(network::NodeId(id)) !=
              std::format("{}{}", format_node_tier_name(box.tier), box.index))
        continue;
      markup += format_html(
          R"svg(<text x="{:.2f}%" y="{:g}" text-anchor="middle" font-size="9" fill="var(--paper)">{}</text>)svg",
          compute_center_x(box), top_margin + compute_top_y(box.tier) + kBoxHeight - 2.7, box.index);
    }
    return markup;
  }

  Html render_tier_labels() const {
    Html markup;
    for (int tier = get_top_tier(); tier >= 0; --tier)
      markup += format_html("<span>{} &times; {}</span>", format_integer(node_counts_[tier]),
                            format_node_tier_name(tier));
    return markup;
  }

  const network::Topology& topology_;
  double tier_pitch_;
  /// Number of nodes in each tier, indexed by tier.
  std::vector<int> node_counts_;
  std::vector<int> nodes_per_box_;
  /// Index of each node within its tier.
  std::vector<int> tier_indices_;
};

}  // namespace

Html render_topology_diagram(const network::Topology& topology, int max_boxes,
                             const LinkLoadFunction& link_load) {
  return topology.get_nic_count() == 0
             ? Html()
             : TopologyRenderer(topology, max_boxes, link_load ? kHeatMapTierPitch : kTierPitch)
                   .render_diagram(link_load);
}

}  // namespace fabricast::report
