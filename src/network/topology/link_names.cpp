#include "network/topology/link_names.hpp"

#include <algorithm>
#include <format>

#include "base/strings.hpp"

namespace fabricast::network {
namespace {

constexpr std::size_t kMaxListedNodeRanges = 8;

std::vector<LinkId> find_links_between(const Topology& topology, NodeId from, NodeId to) {
  std::vector<LinkId> links;
  const LinkRange ports = topology.get_node(from).links;
  for (int port = 0; port < ports.count; ++port) {
    if (topology.get_link(ports[port]).to == to) links.push_back(ports[port]);
  }
  return links;
}

/// Formats ranges of consecutive same-tier nodes, such as "nic0 to nic31 or spine0 to spine3".
std::string format_node_ranges(const Topology& topology, std::vector<NodeId> nodes) {
  std::ranges::sort(nodes);
  nodes.erase(std::ranges::unique(nodes).begin(), nodes.end());
  std::vector<std::string> ranges;
  for (std::size_t first = 0, last = 0; first < nodes.size(); first = ++last) {
    if (ranges.size() == kMaxListedNodeRanges) {
      ranges.emplace_back("others");
      break;
    }
    while (last + 1 < nodes.size() && nodes[last + 1].get_index() == nodes[last].get_index() + 1 &&
           topology.get_node(nodes[last + 1]).tier == topology.get_node(nodes[first]).tier)
      ++last;
    ranges.push_back(topology.get_node_name(nodes[first]) +
                     (last > first ? " to " + topology.get_node_name(nodes[last]) : ""));
  }
  return join_list(ranges, "or");
}

}  // namespace

NodeId resolve_node_name(const Topology& topology, const std::string& name, const Location& location) {
  if (const NodeId node = topology.find_node(name); node.is_valid()) return node;
  std::vector<NodeId> nodes;
  std::vector<std::string> names;
  for (int node = 0; node < topology.get_nodes().size(); ++node) {
    if (!topology.is_nic_internal_switch(NodeId(node)))
      names.push_back(topology.get_node_name(nodes.emplace_back(node)));
  }
  // If `name` differs from a node name only in its trailing digits, `fix` lists the valid node ranges instead
  // of a spelling suggestion.
  const auto strip_trailing_digits = [](std::string_view text) {
    return text.substr(0, text.find_last_not_of("0123456789") + 1);
  };
  const bool has_known_prefix = std::ranges::any_of(names, [&](const std::string& node_name) {
    return is_same_name(strip_trailing_digits(node_name), strip_trailing_digits(name));
  });
  std::string fix = has_known_prefix ? "" : format_suggestion(name, names);
  if (!fix.starts_with("did you mean")) fix = "use " + format_node_ranges(topology, std::move(nodes));
  throw InputError(location, std::format("there is no NIC or switch '{}'", name), fix);
}

std::string format_link_name(const Topology& topology, LinkId link) {
  const Link& link_info = topology.get_link(link);
  const std::vector<LinkId> links = find_links_between(topology, link_info.from, link_info.to);
  const auto number = std::ranges::find(links, link) - links.begin() + 1;
  return std::format("{}:{}{}", topology.get_node_name(link_info.from), topology.get_node_name(link_info.to),
                     number > 1 ? std::format(":{}", number) : "");
}

LinkId resolve_link_name(const Topology& topology, std::string_view name, const Location& location) {
  const std::vector<std::string> tokens = split_trimmed(name, ':');
  if (tokens.empty() || tokens.size() > 3)
    throw InputError(location, std::format("'{}' is not a link name", name),
                     "write a NIC, such as nic0, or both endpoints, such as leaf0:spine1");
  const auto resolve_endpoint = [&](const std::string& endpoint_name) {
    const NodeId node = resolve_node_name(topology, endpoint_name, location);
    return topology.is_nic(node)
               ? topology.get_link(topology.get_port_links(NicId(node.get_index())).first).from
               : node;
  };
  const NodeId from = resolve_endpoint(tokens[0]);
  const LinkRange ports = topology.get_node(from).links;
  if (tokens.size() == 1 && topology.get_node(from).tier == 0)
    return topology.get_port_links(NicId(from.get_index() % topology.get_nic_count())).first;

  const std::vector<LinkId> links =
      find_links_between(topology, from, tokens.size() > 1 ? resolve_endpoint(tokens[1]) : NodeId());
  if (links.empty()) {
    std::vector<NodeId> neighbours(ports.count);
    for (int port = 0; port < ports.count; ++port) neighbours[port] = topology.get_link(ports[port]).to;
    throw InputError(location,
                     tokens.size() == 1
                         ? std::format("{} has {}", tokens[0], format_count(ports.count, "link"))
                         : std::format("no cable connects {} and {}", tokens[0], tokens[1]),
                     std::format("write {}:NAME, with {}", tokens[0],
                                 format_node_ranges(topology, std::move(neighbours))));
  }
  for (std::size_t number = 1; number <= links.size(); ++number) {
    if (tokens.size() == 2 || tokens[2] == std::to_string(number)) return links[number - 1];
  }
  throw InputError(location, std::format("{} and {} have no cable '{}'", tokens[0], tokens[1], tokens[2]),
                   std::format("give a cable number from 1 to {}, or omit it", links.size()));
}

}  // namespace fabricast::network
