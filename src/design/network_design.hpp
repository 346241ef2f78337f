// Sizes one fabric for a scenario's cluster and builds its topology and routes.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "design/network_shape.hpp"
#include "design/probe_cache.hpp"
#include "network/physical/rack_layout.hpp"
#include "network/topology/rank_placement.hpp"
#include "scenario/scenario.hpp"

namespace fabricast::design {

/// Returns the entry of `scenario.fabrics` named `name`. Throws InputError at `location` if there is none.
#if __has_cpp_attribute(gnu::no_dangling)
[[gnu::no_dangling]]  // the result refers into `scenario`, never into a temporary `location`
#endif
const Fabric& find_fabric(const Scenario& scenario, std::string_view name, const Location& location);

struct NetworkDesign {
  /// The requested topology. If one switch connects all NICs, `shape` is a Clos regardless of `kind`.
  TopologyKind kind = TopologyKind::Rail;
  Rate link_rate;
  int nic_count = 0;
  /// Number of identical networks, each connected to one port of every NIC.
  int plane_count = 1;
  /// Number of separate networks, one per NIC of a server.
  int rail_count = 1;
  int radix = 0;
  int management_port_count = 0;
  /// The shape of one rail of one plane.
  NetworkShape shape;
  /// Counts per tier over all rails of one plane, including management links.
  std::vector<network::TierCount> tiers;
  /// If set, cable length in excess of `included_cable_length` adds propagation delay to the fabric's
  /// latencies.
  std::optional<network::RackLayoutConfig> rack_config;
  Length included_cable_length;

  /// Sets `shape`, and recomputes `tiers` without management links.
  void set_shape(NetworkShape new_shape);
  ShapeTraits get_traits() const;

  /// True if each NIC is connected to two leaves of one plane.
  bool is_dual_homed() const { return kind == TopologyKind::DualTor; }
  /// Returns the number of ports over which a NIC's rate is split.
  int get_nic_port_count() const { return plane_count * (is_dual_homed() ? 2 : 1); }
  Rate get_port_rate() const { return link_rate / get_nic_port_count(); }
  int get_leaves_per_nic() const;
  /// Returns one ratio per entry of network.oversubscription that applies to the shape.
  std::vector<double> compute_oversubscription() const;
  network::NetworkHints get_hints() const;
  /// Returns the tiers from the leaves upward; empty unless the shape is a folded Clos.
  std::span<const network::ClosTier> get_clos_tiers() const;

  bool is_imported() const { return get_traits().description != nullptr; }
  /// True for an imported graph, whose routes depend on the fabric's flow control and load balancing.
  bool has_fabric_specific_routes() const { return is_imported() && get_traits().clos == nullptr; }
  bool is_torus() const { return get_traits().torus != nullptr; }
  bool is_circuit_switched() const { return get_traits().is_circuit_switched; }
  /// Returns the first switch of the OCS cube that contains `switch_index`. Requires is_circuit_switched().
  int get_cube_origin(int switch_index) const {
    return std::get<OcsTorusNetwork>(shape).get_cube_origin(switch_index);
  }
  /// True for a generated fat tree, with or without rails, which scales to more servers by adding leaves.
  bool is_generated_fat_tree() const {
    return (kind == TopologyKind::Rail || kind == TopologyKind::FatTree) && !is_imported();
  }
  /// Returns true if the leaf tier has more than `leaves_per_stripe` leaves, in which case job placement
  /// affects the paths.
  bool has_multiple_leaves_per_rail() const;

  bool can_scale_down() const;
  /// Resizes the network for `cluster`, which is `factor` times smaller, with the same tier count and
  /// oversubscription. Requires can_scale_down().
  void scale_down(const Cluster& cluster, double factor);

  /// Returns false if one switch per plane connects all NICs.
  bool has_multiple_switches() const { return count_switches() > plane_count; }

  std::int64_t count_switches() const;
  /// Counts the switch-to-switch links of one plane.
  std::int64_t count_switch_links() const;
  std::int64_t count_host_links() const {
    return std::int64_t{nic_count} * get_leaves_per_nic() + management_port_count;
  }
};

NetworkDesign design_network(const Scenario& scenario, const Fabric& fabric, Warnings& warnings);

/// Like design_network(), but maps each switch of an imported topology to a switch part of the fabric.
NetworkDesign design_purchasable_network(const Scenario& scenario, const Fabric& fabric, Warnings& warnings);

/// Builds one plane or rail, whose NIC nodes represent NIC ports.
network::Topology build_plane(const NetworkDesign& design);

/// The topology and routes of a NetworkDesign. Immutable, so simulations on different threads can share it.
struct Network {
  explicit Network(NetworkDesign network_design);
  /// Not movable: `routes` holds a reference to `topology`.
  Network(Network&&) = delete;

  NetworkDesign design;
  network::Topology topology;
  std::shared_ptr<const network::Routes> routes;
  std::unique_ptr<ProbeCache> probe_cache = std::make_unique<ProbeCache>();
};

}  // namespace fabricast::design
