#include "network/topology/topology.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <format>

#include "base/strings.hpp"

namespace fabricast::network {
namespace {

/// Node name prefix by tier. All tiers above the spines are named "core".
constexpr std::array<std::string_view, 4> kTierNames{"nic", "leaf", "spine", "core"};

int find_first_node_in_tier(const IdVector<NodeId, Node>& nodes, int tier) {
  return static_cast<int>(std::ranges::lower_bound(nodes, tier, {}, &Node::tier) - nodes.begin());
}

}  // namespace

Topology Topology::copy_with_scaled_nic_rates(double rate_fraction) const {
  Topology scaled = *this;
  for (Link& link : scaled.links_) {
    if (is_nic(link.from) || is_nic(link.to)) link.rate = link.rate * rate_fraction;
  }
  return scaled;
}

Topology Topology::replace_delays(const IdVector<LinkId, Duration>& delays) && {
  for (int link = 0; link < links_.size(); ++link) links_[LinkId(link)].delay = delays[LinkId(link)];
  return std::move(*this);
}

std::string Topology::get_node_name(NodeId id) const {
  if (!node_names_.empty()) return node_names_[id.get_index()];
  const int tier = std::min(nodes_[id].tier, static_cast<int>(kTierNames.size()) - 1);
  return std::format("{}{}", kTierNames[tier], id.get_index() - find_first_node_in_tier(nodes_, tier));
}

NodeId Topology::find_node(std::string_view name) const {
  if (!node_names_.empty()) {
    const auto found = std::ranges::find_if(
        node_names_, [&](const std::string& node_name) { return is_same_name(node_name, name); });
    return found == node_names_.end() ? NodeId() : NodeId(found - node_names_.begin());
  }
  for (int tier = 0; tier < std::ssize(kTierNames); ++tier) {
    const std::string_view digits = name.substr(std::min(name.size(), kTierNames[tier].size()));
    int number = -1;
    std::from_chars(digits.data(), digits.data() + digits.size(), number);
    const int first = find_first_node_in_tier(nodes_, tier);
    if (number >= 0 && number < nodes_.size() - first &&
        is_same_name(get_node_name(NodeId(first + number)), name))
      return NodeId(first + number);
  }
  return {};
}

}  // namespace fabricast::network
