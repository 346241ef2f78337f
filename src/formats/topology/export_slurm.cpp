#include <algorithm>
#include <cctype>
#include <format>
#include <map>
#include <numeric>
#include <set>

#include "base/strings.hpp"
#include "formats/topology/host_list.hpp"
#include "formats/topology/network_export.hpp"

namespace fabricast::formats {
namespace {

/// Replaces each character of `name` other than a letter, a digit, '-' or '.' with '_', so that it is valid
/// in Slurm's configuration files.
std::string sanitize_slurm_name(std::string name) {
  std::ranges::replace_if(
      name,
      [](unsigned char character) {
        return std::isalnum(character) == 0 && character != '-' && character != '.';
      },
      '_');
  return name;
}

class SlurmWriter {
 public:
  explicit SlurmWriter(const design::NamedNetwork& network)
      : network_(network),
        topology_(network.topology),
        switch_names_(topology_.get_nodes().size()),
        descendant_leaves_(topology_.get_nodes().size()) {}

  std::string format_topology(const Location& location, Warnings& warnings) {
    const std::int64_t unnamed_count = std::ranges::count(network_.server_names, "");
    if (unnamed_count == topology_.get_nic_count())
      throw InputError(location, "no adapter has a host name, which Slurm's format requires",
                       "choose another format");
    if (unnamed_count > 0)
      warnings.add(location,
                   std::format("skipped {} with no host name", format_count(unnamed_count, "adapter")));
    std::vector<int> order(topology_.get_nodes().size() - topology_.get_nic_count());
    std::ranges::iota(order, topology_.get_nic_count());
    std::ranges::stable_sort(order, {},
                             [&](int node) { return topology_.get_node(network::NodeId(node)).tier; });
    for (const int node : order) write_switch(network::NodeId(node));

    // Slurm allocates a job only on nodes that have a common ancestor switch, so add a root switch unless one
    // switch covers all servers.
    if (std::ranges::any_of(descendant_leaves_, [&](const std::set<network::NodeId>& leaves) {
          return covers_all_servers(leaves);
        }))
      return output_text_;
    const std::string root_name = make_unique_name("top");
    warnings.add(
        location,
        std::format("no switch is an ancestor of all nodes, so a root switch named {} is added", root_name));
    return output_text_ +
           std::format("SwitchName={} Switches={}\n", root_name,
                       format_host_list({root_switch_names_.begin(), root_switch_names_.end()}));
  }

 private:
  bool covers_all_servers(const std::set<network::NodeId>& leaves) const {
    return std::ranges::all_of(leaves_by_server_, [&](const auto& server) {
      return std::ranges::any_of(server.second, [&](network::NodeId leaf) { return leaves.contains(leaf); });
    });
  }

  std::string make_unique_name(const std::string& requested_name) {
    std::string name = requested_name;
    for (int suffix = 2; !used_names_.insert(name).second; ++suffix)
      name = std::format("{}-{}", requested_name, suffix);
    return name;
  }

  void write_switch(network::NodeId id) {
    const network::Node& node = topology_.get_node(id);
    std::vector<std::string> nodes;
    std::vector<std::string> switches;
    std::set<network::NodeId> children;
    for (int port = 0; port < node.links.count; ++port) {
      const network::NodeId peer = topology_.get_link(node.links[port]).to;
      if (topology_.is_nic(peer) && !network_.server_names[peer.get_index()].empty()) {
        nodes.push_back(sanitize_slurm_name(network_.server_names[peer.get_index()]));
        descendant_leaves_[id].insert(id);
        leaves_by_server_[network_.server_names[peer.get_index()]].push_back(id);
      } else if (topology_.get_node(peer).tier < node.tier && !switch_names_[peer].empty() &&
                 children.insert(peer).second) {
        root_switch_names_.erase(switches.emplace_back(switch_names_[peer]));
        descendant_leaves_[id].insert(descendant_leaves_[peer].begin(), descendant_leaves_[peer].end());
      }
    }
    if (nodes.empty() && switches.empty()) return;
    const std::string& name = switch_names_[id] =
        make_unique_name(sanitize_slurm_name(topology_.get_node_name(id)));
    root_switch_names_.insert(name);
    if (!nodes.empty()) {
      // In topology.conf a switch lists either nodes or switches, so a switch with both gets an extra leaf
      // entry.
      const std::string leaf =
          switches.empty() ? name : switches.emplace_back(make_unique_name(name + "-nodes"));
      output_text_ += std::format("SwitchName={} Nodes={}\n", leaf, format_host_list(std::move(nodes)));
    }
    if (!switches.empty())
      output_text_ += std::format("SwitchName={} Switches={}\n", name, format_host_list(std::move(switches)));
  }

  const design::NamedNetwork& network_;
  const network::Topology& topology_;
  /// Slurm name of each switch. Empty for a switch with no descendant compute node.
  IdVector<network::NodeId, std::string> switch_names_;
  /// For each switch, the switches in its subtree that have compute nodes attached.
  IdVector<network::NodeId, std::set<network::NodeId>> descendant_leaves_;
  std::map<std::string_view, std::vector<network::NodeId>> leaves_by_server_;
  std::set<std::string> used_names_;
  std::set<std::string> root_switch_names_;
  std::string output_text_ = "# topology.conf, generated by fabricast\n";
};

}  // namespace

std::string format_slurm_topology(const design::NamedNetwork& network, const Location& location,
                                  Warnings& warnings) {
  return SlurmWriter(network).format_topology(location, warnings);
}

}  // namespace fabricast::formats
