// Routing interface: the next hops toward each destination. The fabric's load balancing selects among them.
#pragma once

#include <cstdint>
#include <vector>

#include "base/error.hpp"
#include "base/random.hpp"
#include "network/topology/topology.hpp"

namespace fabricast::network {

/// Identifies a set of links that per-packet balancing loads evenly, such as all uplinks of a leaf.
using TrunkId = Id<struct TrunkTag>;

/// Egress links of one switch: a consecutive range, or a list in storage that the Routes object owns. List
/// entries are relative to the first entry, so changing `first` shifts all of them.
struct NextHopSet {
  LinkId first;
  int count = 0;
  const LinkId* link_list = nullptr;

  LinkId operator[](int offset) const {
    return LinkId(first.get_index() +
                  (link_list != nullptr ? link_list[offset].get_index() - link_list[0].get_index() : offset));
  }
};

class Routes {
 public:
  virtual ~Routes() = default;

  /// Returns the equal-cost egress links of switch `node`; empty if NIC `to` is unreachable.
  virtual NextHopSet get_next_hops(NodeId node, NicId to) const = 0;
  /// Returns the egress link that a destination-based forwarding table would hold.
  virtual LinkId get_static_next_hop(NodeId node, NicId to) const = 0;

  /// Returns the first links of non-minimal paths, which adaptive routing may use when minimal paths are
  /// congested.
  virtual NextHopSet get_detours(NodeId /*at*/, NicId /*to*/) const { return {}; }
  /// Returns the zero-based switch hop at which a packet may start a detour, or -1 if there are no detours.
  virtual int get_detour_hop() const { return -1; }

  /// Returns true if lossless traffic must use a second virtual lane on part of its path, which prevents
  /// deadlock in a topology with cycles.
  virtual bool has_second_virtual_lane() const { return false; }
  virtual bool uses_second_virtual_lane(LinkId /*link*/, NicId /*to*/) const { return false; }

  /// Returns the number of trunks. If it is 0, per-packet balancing must be evaluated hop by hop.
  virtual int get_trunk_count() const = 0;
  /// Returns the trunk that contains `link`, or an invalid id for a link to or from a NIC.
  virtual TrunkId get_trunk(LinkId link) const = 0;
};

/// ECMP hash input, which represents a packet's addresses and ports.
using FlowLabel = std::uint32_t;

/// Returns the label of one queue pair or entropy value (`variant`) of a connection. Both engines use it, so
/// a seed produces the same hash collisions in each. Consecutive variants map to consecutive NIC ports,
/// modulo `port_count`.
constexpr FlowLabel make_flow_label(std::uint64_t connection, int variant, int port_count = 1) {
  const std::uint64_t number = connection + static_cast<std::uint64_t>(variant);
  const auto label = static_cast<FlowLabel>(mix_bits(number));
  return port_count == 1 ? label
                         : static_cast<FlowLabel>(std::uint64_t{label} / port_count / 2 * port_count +
                                                  number % port_count);
}

inline LinkId select_nic_port_link(const NextHopSet& ports, FlowLabel label) {
  return ports[static_cast<int>(label % static_cast<FlowLabel>(ports.count))];
}

/// Returns an ECMP index below `count`. The hash includes the switch id, so selections at successive tiers
/// are independent.
constexpr int compute_ecmp_index(FlowLabel label, NodeId node, int count) {
  return reduce_hash(mix_bits(label + kGoldenGamma * static_cast<std::uint64_t>(node.get_index())), count);
}

inline LinkId select_ecmp_next_hop(const NextHopSet& next_hops, FlowLabel label, NodeId node) {
  return next_hops[compute_ecmp_index(label, node, next_hops.count)];
}

/// Returns a StallError stating that NIC `from` cannot reach NIC `to`, with `detail` appended.
StallError make_no_route_error(const Topology& topology, NicId from, NicId to, std::string_view detail = "");

/// Calls `visit` with each link from NIC `from` to NIC `to`; `select_next_hop` returns the egress link of
/// each switch.
template <class SelectNextHop, class Visit>
void walk_path(const Topology& topology, NicId from, NicId to, SelectNextHop select_next_hop, Visit visit) {
  LinkId link = topology.get_uplink(from);
  visit(link);
  while (topology.get_link(link).to != to_node_id(to)) {
    link = select_next_hop(topology.get_link(link).to);
    if (!link.is_valid()) throw make_no_route_error(topology, from, to);
    visit(link);
  }
}

}  // namespace fabricast::network
