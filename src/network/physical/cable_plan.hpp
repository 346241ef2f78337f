// Assigns a medium and parts to every link of one plane. Parts are selected once per link class (NIC or
// switch link, rate and length); each link stores only an index into `link_parts_`.
#pragma once

#include <cstdint>
#include <map>
#include <tuple>
#include <vector>

#include "network/physical/part_quantities.hpp"
#include "network/physical/rack_layout.hpp"

namespace fabricast::network {

struct CablingConfig {
  /// Links per NIC cage: `nic_link_count` over all planes, and `nic_link_count_per_plane` in one plane.
  int nic_link_count = 1;
  int nic_link_count_per_plane = 1;
  /// Leaf ports connected to adjacent management appliances.
  int management_port_count = 0;
  /// If positive, the length of every inter-switch cable.
  Length inter_switch_cable_length;
  /// Rate of every link. If unset, each link's rate is its topology rate divided by the plane count.
  std::optional<Rate> link_rate;
};

/// A link's cage and port number on its switch, both 1-based.
struct PortLocation {
  int cage_number = 0;
  /// Port within the cage; 0 if the cage carries a single link.
  int port_number = 0;
};

/// The plane, the rack layout and the fabric must outlive the plan.
class CablePlan {
 public:
  /// `devices` is the result of make_device_quantities(). Throws InputError if a link has no compatible
  /// parts.
  CablePlan(const Topology& plane, const RackLayout& rack_layout, const Fabric& fabric,
            PartQuantities devices, const CablingConfig& config);

  /// Returns the part quantities summed over all planes.
  const PartQuantities& get_quantities() const { return quantities_; }
  const LinkParts& get_link_parts(LinkId link) const { return link_parts_[parts_index_by_link_[link]]; }
  Length get_length(LinkId id) const;
  Rate get_rate(LinkId link) const;

  struct ManagementLink {
    NodeId leaf;
    LinkParts link_parts;
    PortLocation location;
  };
  struct PortLocations {
    /// Port location of each link that leaves a switch.
    IdVector<LinkId, PortLocation> by_link;
    std::vector<ManagementLink> management_links;
  };
  PortLocations compute_port_locations() const;

 private:
  /// Indices into `link_parts_`; -1 for none.
  struct PartsIndices {
    int cable_index = -1;
    int modules_index = -1;
  };
  /// Link count of one switch per Pluggable type. The unused links of a partially used cable are included.
  using CageUsage = std::vector<std::pair<Pluggable, int>>;

  PartsIndices get_parts_indices(LinkId link, Length length);
  /// Returns the maximum length over the links that share a NIC cage with `link`, which determines the reach
  /// required of the cage's module.
  Length get_max_cage_link_length(LinkId link) const;
  /// Returns the number of consecutive equal-rate ports of `node`, starting at `port`, that can share cables:
  /// ports to the same node, or to NICs in the same rack.
  int count_bundle_ports(const Node& node, int port) const;
  void assign_links(NodeId from);
  void assign_parts(LinkId link, int parts_index);
  void add_management_links();
  void resolve_cage_overflow();
  LinkId find_link_to_upgrade(NodeId switch_id, const Pluggable& from, Length length);
  int count_used_cages(NodeId switch_id) const;
  void count_links();
  void count_switch_modules();
  void count_nic_modules();

  CageUsage& get_cage_usage(NodeId switch_id) {
    return cage_usage_[switch_id.get_index() - plane_.get_nic_count()];
  }
  const CageUsage& get_cage_usage(NodeId switch_id) const {
    return cage_usage_[switch_id.get_index() - plane_.get_nic_count()];
  }

  const Topology& plane_;
  const RackLayout& rack_layout_;
  const Fabric& fabric_;
  CablingConfig config_;
  PartQuantities quantities_;
  /// Cages per switch; INT_MAX if the switch part declares no form factor.
  int cages_per_switch_;
  std::vector<LinkParts> link_parts_;
  std::map<std::tuple<bool, Rate, Length>, PartsIndices> selection_cache_;
  IdVector<LinkId, std::int16_t> parts_index_by_link_;
  std::vector<CageUsage> cage_usage_;
  std::vector<ManagementLink> management_links_;
};

}  // namespace fabricast::network
