// The immutable graph of NICs, switches and directed links.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/id.hpp"
#include "base/units.hpp"

namespace fabricast::network {

using NicId = Id<struct NicTag>;
/// Identifies a NIC or switch. NICs come first, so a NIC's NodeId and NicId have the same index.
using NodeId = Id<struct NodeTag>;
using LinkId = Id<struct LinkTag>;

constexpr NodeId to_node_id(NicId nic) { return NodeId(nic.get_index()); }

/// One direction of a cable.
struct Link {
  NodeId from;
  NodeId to;
  LinkId reverse;
  Rate rate;
  /// Delay of the wire, PHY and receiver pipeline. If the topology's has_delays() is false, the fabric's
  /// delays apply and `delay` is only the extra propagation delay of a long cable.
  Duration delay;
};

/// Consecutive egress links of one node.
struct LinkRange {
  LinkId first;
  int count = 0;

  LinkId operator[](int offset) const { return LinkId(first.get_index() + offset); }
};

struct Node {
  /// Egress links in port order.
  LinkRange links;
  /// 0 for a NIC or its internal switch, 1 for a leaf, increasing upward.
  int tier = 0;
};

struct Planes;

class Topology {
 public:
  /// If `names` is empty, `nodes` must be sorted by tier.
  Topology(int nic_count, IdVector<NodeId, Node> nodes, IdVector<LinkId, Link> links, bool has_delays = false,
           std::vector<std::string> names = {})
      : nic_count_(nic_count),
        has_delays_(has_delays),
        nodes_(std::move(nodes)),
        links_(std::move(links)),
        node_names_(std::move(names)) {}

  int get_nic_count() const { return nic_count_; }
  bool has_delays() const { return has_delays_; }
  const IdVector<NodeId, Node>& get_nodes() const { return nodes_; }
  const IdVector<LinkId, Link>& get_links() const { return links_; }
  const Node& get_node(NodeId id) const { return nodes_[id]; }
  const Link& get_link(LinkId id) const { return links_[id]; }
  bool is_nic(NodeId id) const { return id.get_index() < nic_count_; }
  LinkId get_uplink(NicId nic) const { return nodes_[to_node_id(nic)].links.first; }

  /// Returns a copy whose NIC link rates are multiplied by `rate_fraction`. Routes of the original remain
  /// valid for it.
  Topology copy_with_scaled_nic_rates(double rate_fraction) const;

  /// Returns the topology with its link delays replaced by `delays`.
  Topology replace_delays(const IdVector<LinkId, Duration>& delays) &&;

  /// Returns the number of ports on each NIC. If it exceeds 1, each NIC's uplink leads to an internal switch
  /// that distributes packets over the ports.
  int get_ports_per_nic() const { return ports_per_nic_; }
  NodeId get_first_switch() const { return NodeId(ports_per_nic_ > 1 ? 2 * nic_count_ : nic_count_); }
  bool is_nic_internal_switch(NodeId id) const { return !is_nic(id) && id < get_first_switch(); }
  /// Returns the links from the ports of `nic` to switches.
  LinkRange get_port_links(NicId nic) const {
    return {ports_per_nic_ > 1 ? nodes_[get_link(get_uplink(nic)).to].links[1] : get_uplink(nic),
            ports_per_nic_};
  }

  /// Returns the display name: the name from the topology file, or a generated one such as "nic3", "leaf0",
  /// "spine2" or "core1".
  std::string get_node_name(NodeId id) const;
  /// Looks up a display name case-insensitively. Returns an invalid id if no node matches.
  NodeId find_node(std::string_view name) const;

 private:
  friend Topology build_planes(const Topology& plane, Planes planes);

  int nic_count_;
  int ports_per_nic_ = 1;
  bool has_delays_;
  IdVector<NodeId, Node> nodes_;
  IdVector<LinkId, Link> links_;
  std::vector<std::string> node_names_;
};

}  // namespace fabricast::network
