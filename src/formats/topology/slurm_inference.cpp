#include "formats/topology/slurm_inference.hpp"

#include <algorithm>
#include <cmath>

namespace fabricast::formats {
namespace {

/// Returns the device indices in topological order, with children before parents. Switches in a cycle come
/// last.
std::vector<int> sort_devices_bottom_up(const DiscoveredTopology& slurm_tree,
                                        const std::vector<std::vector<int>>& parents) {
  std::vector<int> pending_child_counts(slurm_tree.devices.size());
  for (const DiscoveredCable& cable : slurm_tree.cables) ++pending_child_counts[cable.a.device];
  std::vector<int> order;
  for (int device = 0; device < std::ssize(pending_child_counts); ++device) {
    if (pending_child_counts[device] == 0) order.push_back(device);
  }
  for (std::size_t next = 0; next < order.size(); ++next) {
    for (const int parent : parents[order[next]]) {
      if (--pending_child_counts[parent] == 0) order.push_back(parent);
    }
  }
  for (int device = 0; device < std::ssize(pending_child_counts); ++device) {
    if (pending_child_counts[device] > 0) order.push_back(device);
  }
  return order;
}

}  // namespace

DiscoveredTopology add_block_root_switch(DiscoveredTopology slurm_tree) {
  if (!slurm_tree.has_blocks) return slurm_tree;
  const int root = static_cast<int>(slurm_tree.devices.size());
  slurm_tree.devices.push_back({DeviceKind::Switch, "top"});
  for (int block = 0; block < root; ++block) {
    if (slurm_tree.is_switch(block)) slurm_tree.cables.push_back({{root}, {block}, {}, {slurm_tree.path}});
  }
  return slurm_tree;
}

DiscoveredTopology infer_slurm_cabling(const DiscoveredTopology& slurm_tree,
                                       const TopologyImportHints& hints) {
  const DiscoveredTopology rooted_tree = add_block_root_switch(slurm_tree);
  std::vector<std::vector<int>> parents(rooted_tree.devices.size());
  for (const DiscoveredCable& cable : rooted_tree.cables) parents[cable.b.device].push_back(cable.a.device);

  DiscoveredTopology discovered{rooted_tree.path, rooted_tree.format, rooted_tree.devices};
  discovered.files = rooted_tree.files;
  DiscoveredTopologyBuilder builder(discovered);
  std::vector<int> port_counts(rooted_tree.devices.size());
  std::vector<int> downlink_counts(rooted_tree.devices.size());
  std::vector<std::size_t> tiers(rooted_tree.devices.size());
  const auto add_link = [&](int parent, CableEndpoint child) {
    builder.add_cable({{parent, std::to_string(++port_counts[parent])},
                       std::move(child),
                       hints.default_link_rate,
                       {discovered.path}});
    ++downlink_counts[parent];
  };
  for (const int device : sort_devices_bottom_up(rooted_tree, parents)) {
    const std::vector<int>& device_parents = parents[device];
    for (const int parent : device_parents) tiers[parent] = std::max(tiers[parent], tiers[device] + 1);
    if (!rooted_tree.is_switch(device)) {
      const std::size_t nic_count =
          hints.nics_per_server.value_or(hints.default_nic_count.value_or(device_parents.size()));
      for (std::size_t nic = 0; nic < nic_count; ++nic)
        add_link(device_parents[nic * device_parents.size() / nic_count], {device, std::to_string(nic)});
    } else if (downlink_counts[device] > 0 && !device_parents.empty()) {
      const double ratio =
          tiers[device] <= hints.oversubscription.size() ? hints.oversubscription[tiers[device] - 1] : 1;
      const auto parallel_link_count = static_cast<int>(
          std::ceil(downlink_counts[device] / ratio / static_cast<double>(device_parents.size())));
      for (const int parent : device_parents) {
        for (int link = 0; link < parallel_link_count; ++link)
          add_link(parent, {device, std::to_string(++port_counts[device])});
      }
    }
  }
  return discovered;
}

}  // namespace fabricast::formats
