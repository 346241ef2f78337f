#include <algorithm>
#include <format>
#include <map>
#include <optional>
#include <set>
#include <tuple>
#include <utility>

#include "base/disjoint_sets.hpp"
#include "base/frequency_counter.hpp"
#include "base/strings.hpp"
#include "formats/topology/network_export.hpp"
#include "network/topology/tier_counts.hpp"

namespace fabricast::formats {
namespace {

/// Derives the parameters of a regular tree from a topology graph, one tier at a time.
class RegularTreeDetector {
 public:
  RegularTreeDetector(const design::NamedNetwork& network, const Location& location)
      : network_(network),
        topology_(network.topology),
        location_(location),
        connected_components_(topology_.get_nodes().size()) {}

  std::vector<TierDescription> detect_tiers() {
    const std::size_t tier_count = network::count_tiers(topology_).size();
    if (tier_count < 2) reject_topology("this network has only one tier of switches");
    if (tier_count > 3) reject_topology("it has more tiers");
    std::vector<TierDescription> tiers;
    for (int tier = 1; std::cmp_less_equal(tier, tier_count); ++tier) {
      TierDescription& detected = tiers.emplace_back(detect_tier(tier));
      // A link's delay includes the latency of its destination switch, so subtract to separate `link_latency`
      // from `switch_latency`.
      const Duration lower_switch_latency = tier > 1 ? tiers[tier - 2].switch_latency : Duration();
      detected.link_latency -= lower_switch_latency;
      detected.switch_latency -= detected.link_latency;
      if (std::min(detected.link_latency, detected.switch_latency) < Duration())
        reject_topology("its delays differ by direction");
    }
    for (int nic = 1; nic < topology_.get_nic_count(); ++nic) {
      if (connected_components_.find_root(nic) != connected_components_.find_root(0))
        reject_topology("its top switches do not join all hosts");
    }
    return tiers;
  }

 private:
  [[noreturn]] void reject_topology(std::string_view reason) const {
    throw InputError(
        location_,
        std::format("htsim's format supports only a regular tree of two or three tiers, but {}", reason),
        "choose a fat tree or rail design whose leaves and pods are all full, or another format");
  }

  Duration get_link_delay(const network::Link& link) const {
    return topology_.has_delays() ? link.delay : network_.link_delay;
  }

  /// Returns the link parameters of switch `id`, and inserts the connected components of its children into
  /// `child_groups`. `link_latency` holds the total downlink delay and `switch_latency` the total delay of
  /// the reverse link, until detect_tiers() separates them.
  TierDescription analyze_switch_links(network::NodeId id, std::set<int>& child_groups) {
    const network::Node& node = topology_.get_node(id);
    TierDescription tier;
    FrequencyCounter<network::NodeId> children;
    for (int port = 0; port < node.links.count; ++port) {
      const network::Link& link = topology_.get_link(node.links[port]);
      const int tier_delta = topology_.get_node(link.to).tier - node.tier;
      if (std::abs(tier_delta) != 1)
        reject_topology(std::format("{} has a link that leads to no next tier", topology_.get_node_name(id)));
      if (tier_delta > 0) {
        ++tier.up_port_count;
        continue;
      }
      const TierDescription updated{tier.down_port_count,
                                    tier.up_port_count,
                                    1,
                                    link.rate,
                                    get_link_delay(link),
                                    get_link_delay(topology_.get_link(link.reverse))};
      if (tier.down_port_count > 0 && !are_tiers_equal(tier, updated))
        reject_topology(std::format("the links of {} differ", topology_.get_node_name(id)));
      tier = updated;
      ++tier.down_port_count;
      children.add(link.to);
      child_groups.insert(connected_components_.find_root(link.to.get_index()));
    }
    tier.parallel_link_count =
        tier.down_port_count / std::max(1, static_cast<int>(children.get_weights().size()));
    const bool is_uniform =
        tier.down_port_count > 0 && child_groups.size() == children.get_weights().size() &&
        std::ranges::all_of(children.get_weights(),
                            [&](const auto& child) { return child.second == tier.parallel_link_count; });
    if (!is_uniform) reject_topology(std::format("{} is not cabled evenly", topology_.get_node_name(id)));
    return tier;
  }

  static bool are_tiers_equal(const TierDescription& a, const TierDescription& b) {
    return std::tie(a.down_port_count, a.up_port_count, a.parallel_link_count, a.rate, a.link_latency,
                    a.switch_latency) == std::tie(b.down_port_count, b.up_port_count, b.parallel_link_count,
                                                  b.rate, b.link_latency, b.switch_latency);
  }

  /// Returns the parameters of `tier`. Requires that all its switches are identical, and that any two connect
  /// to either the same or disjoint sets of lower-tier components.
  TierDescription detect_tier(int tier) {
    std::optional<TierDescription> first_switch;
    std::map<int, std::set<int>> siblings;
    std::vector<std::pair<int, int>> edges;
    for (int index = topology_.get_nic_count(); index < topology_.get_nodes().size(); ++index) {
      if (topology_.get_node(network::NodeId(index)).tier != tier) continue;
      std::set<int> children;
      const TierDescription current_switch = analyze_switch_links(network::NodeId(index), children);
      if (!first_switch) first_switch = current_switch;
      const bool is_regular = std::ranges::all_of(children, [&](int child) {
        edges.emplace_back(index, child);
        return siblings.try_emplace(child, children).first->second == children;
      });
      if (!is_regular || !are_tiers_equal(current_switch, *first_switch))
        reject_topology(std::format("{} is cabled unlike others of its tier",
                                    topology_.get_node_name(network::NodeId(index))));
    }
    if (tier == 1 && std::ssize(edges) != topology_.get_nic_count())
      reject_topology("a host has several links");
    for (const auto& [parent, child] : edges) connected_components_.merge_sets(parent, child);
    return *first_switch;
  }

  const design::NamedNetwork& network_;
  const network::Topology& topology_;
  const Location& location_;
  /// Connected components formed by the tiers that have been processed.
  DisjointSets connected_components_;
};

}  // namespace

std::string format_htsim_topology(const design::NamedNetwork& network, const Location& location,
                                  Warnings& warnings) {
  const network::Topology& topology = network.topology;
  const std::vector<TierDescription> tiers = RegularTreeDetector(network, location).detect_tiers();
  const auto get_leaf = [&](int nic) {
    return topology.get_link(topology.get_uplink(network::NicId(nic))).to;
  };
  for (int nic = 0; nic < topology.get_nic_count(); ++nic) {
    if (get_leaf(nic) == get_leaf(nic - nic % tiers[0].down_port_count)) continue;
    warnings.add(location,
                 "htsim numbers its hosts leaf by leaf, so its host N is not NIC N of this network");
    break;
  }
  std::string text =
      std::format("Nodes {}\nTiers {}\nPodsize {}\n", topology.get_nic_count(), tiers.size(),
                  tiers[0].down_port_count * (tiers[1].down_port_count / tiers[1].parallel_link_count));
  for (std::size_t tier_index = 0; tier_index < tiers.size(); ++tier_index) {
    const TierDescription& tier = tiers[tier_index];
    text += std::format("\nTier {}\nDownlink_speed_Gbps {}\nRadix_Down {}\n", tier_index,
                        tier.rate / gigabits_per_second(1), tier.down_port_count);
    if (tier.up_port_count > 0) text += std::format("Radix_Up {}\n", tier.up_port_count);
    if (tier.up_port_count > 0 && tier.down_port_count > tier.up_port_count &&
        tier.down_port_count % tier.up_port_count == 0)
      text += std::format("Oversubscribed {}\n", tier.down_port_count / tier.up_port_count);
    if (tier.parallel_link_count > 1) text += std::format("Bundle {}\n", tier.parallel_link_count);
    text += std::format("Downlink_Latency_ns {}\nSwitch_Latency_ns {}\n",
                        format_shortest_decimal(tier.link_latency / nanoseconds(1)),
                        format_shortest_decimal(tier.switch_latency / nanoseconds(1)));
  }
  return text;
}

}  // namespace fabricast::formats
