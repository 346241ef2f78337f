#include <format>
#include <map>
#include <tuple>

#include "base/frequency_counter.hpp"
#include "base/quantity_format.hpp"
#include "base/strings.hpp"
#include "formats/topology/network_export.hpp"

namespace fabricast::formats {
namespace {

/// Returns a label attribute that displays `text` literally. Graphviz interprets backslash escapes and HTML
/// entities in labels.
std::string format_graphviz_label(std::string_view text) {
  std::string label = "label=\"";
  for (const char character : sanitize_text(text)) {
    if (character == '"' || character == '\\') label += '\\';
    label += character;
    if (character == '&') label += "amp;";
  }
  return label + '"';
}

}  // namespace

std::string format_graphviz_topology(const design::NamedNetwork& network, const Location& /*where*/,
                                     Warnings& /*warnings*/) {
  const network::Topology& topology = network.topology;
  // All NICs of a server are merged into one graph node, identified by the server's first NIC.
  std::map<std::string_view, int> first_nics;
  IdVector<network::NodeId, int> representative_nodes;
  std::map<int, std::string, std::greater<>> tiers;
  for (int node = 0; node < topology.get_nodes().size(); ++node) {
    const bool is_named = node < topology.get_nic_count() && !network.server_names[node].empty();
    const network::NodeId id = representative_nodes.add(
        is_named ? first_nics.try_emplace(network.server_names[node], node).first->second : node);
    if (representative_nodes[id] != node) continue;
    tiers[topology.get_node(id).tier] +=
        std::format("    n{} [{}{}];\n", node,
                    format_graphviz_label(is_named ? network.server_names[node] : topology.get_node_name(id)),
                    topology.is_nic(id) ? ", shape=ellipse" : "");
  }
  FrequencyCounter<std::tuple<int, int, Rate>> edges;
  FrequencyCounter<Rate> rates;
  for (const network::Link& link : topology.get_links()) {
    if (std::pair(topology.get_node(link.from).tier, link.from) <
        std::pair(topology.get_node(link.to).tier, link.to))
      continue;
    edges.add({representative_nodes[link.from], representative_nodes[link.to], link.rate});
    rates.add(link.rate);
  }
  const Rate most_common_rate = rates.get_mode();
  std::string text = std::format(
      "graph fabric {{\n  graph [{}, ranksep=2];\n  node [shape=box];\n",
      format_graphviz_label(std::format("Links are {} unless marked", format_bit_rate(most_common_rate))));
  for (const auto& [tier, nodes] : tiers) text += std::format("  {{\n    rank=same;\n{}  }}\n", nodes);
  for (const auto& [edge, count] : edges.get_weights()) {
    const auto& [upper_node, lower_node, rate] = edge;
    std::string label = count > 1 ? std::format("{} x", count) : "";
    if (rate != most_common_rate) label += (label.empty() ? "" : " ") + format_bit_rate(rate);
    text += std::format("  n{} -- n{}", upper_node, lower_node);
    if (!label.empty())
      text +=
          std::format(" [{}{}]", format_graphviz_label(label), rate < most_common_rate ? ", color=red" : "");
    text += ";\n";
  }
  return text + "}\n";
}

}  // namespace fabricast::formats
