// Places servers and switches in racks and racks in rows, which determines cable lengths.
//
//   row 0   S S S S S S S S L S S S S S S S      S  servers, in cabling order
//   row 1   S S S S S S S L U S S S S S S S      L  leaves   U  a higher tier
//
// Racks fill the rows in serpentine order. Each switch tier has dedicated racks, centred among the servers
// that it serves; a leaf that serves at most two racks is installed in one of them if capacity allows. Cables
// run in trays along and across the rows. The corresponding switches of other planes are adjacent and have
// the same cable lengths.
#pragma once

#include <vector>

#include "network/topology/topology.hpp"
#include "scenario/plant.hpp"

namespace fabricast::network {

/// Power and rack units that a device consumes.
struct RackFootprint {
  Watts power;
  double rack_units = 0;
};

struct RackLayoutConfig {
  PlantSettings plant;
  RackFootprint server_footprint;
  RackFootprint switch_footprint;
  /// Servers per scale-up domain. A domain is placed in one rack if its height fits.
  int servers_per_domain = 1;
  /// NICs per server in one plane.
  int nics_per_server = 1;
  /// Number of identical planes.
  int plane_count = 1;

  /// Returns the number of servers that must be in the same rack.
  int get_server_group_size() const;
};

struct Rack {
  int server_count = 0;
  int switch_count = 0;
  RackFootprint total_footprint;
};

class RackLayout {
 public:
  /// Places the servers and switches of `plane` in racks. Each rack holds at least one switch or server
  /// group, even if that exceeds `rack_power` or `rack_units`.
  RackLayout(const Topology& plane, RackLayoutConfig config);

  const RackLayoutConfig& get_config() const { return config_; }
  const std::vector<Rack>& get_racks() const { return racks_; }
  int get_racks_per_row() const { return racks_per_row_; }
  int get_rack_index(NodeId node) const { return rack_by_node_[node]; }
  /// Returns the rack index of switch `node` in plane `plane_index`. Each consecutive rack holds the copies
  /// of `node` for `switches_per_rack_` planes.
  int get_rack_index(NodeId node, int plane_index) const;
  /// Returns the cable length between nodes `a` and `b`. An inter-rack length is rounded up to a standard
  /// cable length.
  Length compute_cable_length(NodeId a, NodeId b) const;

 private:
  void fill_server_racks(const Topology& plane);
  void place_switches(const Topology& plane);
  bool has_capacity(const Rack& rack, int switch_count) const;
  void add_switches(Rack& rack, int switch_count) const;

  RackLayoutConfig config_;
  int switches_per_rack_ = 1;
  int racks_per_row_ = 1;
  std::vector<Rack> racks_;
  IdVector<NodeId, int> rack_by_node_;
};

/// Returns the propagation delay of `length` at 5 ns per metre, the delay of fibre and approximately that of
/// copper.
constexpr Duration compute_propagation_delay(Length length) { return nanoseconds(5 * length.count()); }

/// Sets each link's delay to the propagation delay of its cable length beyond `included_length`.
Topology add_propagation_delays(Topology plane, const RackLayoutConfig& config, Length included_length);

}  // namespace fabricast::network
