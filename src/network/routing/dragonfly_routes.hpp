// Minimal routes of a dragonfly or dragonfly+, and non-minimal detours through one other group or switch.
//
// A detour starts with a link of the deciding switch, so packets need no intermediate address. Two virtual
// lanes impose a total order on the links of every path, which prevents deadlock:
//
//   dragonfly    global, local; second lane: global into the last group, local to the last switch
//   dragonfly+   up, global; second lane: global into the last group, down
#pragma once

#include <span>
#include <vector>

#include "network/routing/routes.hpp"
#include "network/topology/dragonfly.hpp"

namespace fabricast::network {

class DragonflyRoutes final : public Routes {
 public:
  /// `topology` must be the result of build_dragonfly(shape).
  DragonflyRoutes(const DragonflyShape& shape, const Topology& topology);

  NextHopSet get_next_hops(NodeId switch_id, NicId destination) const override;
  LinkId get_static_next_hop(NodeId switch_id, NicId destination) const override;
  NextHopSet get_detours(NodeId switch_id, NicId destination) const override;
  int get_detour_hop() const override { return is_dragonfly_plus_ ? 1 : 0; }
  bool has_second_virtual_lane() const override { return true; }
  bool uses_second_virtual_lane(LinkId link, NicId destination) const override;

  int get_trunk_count() const override { return 0; }
  TrunkId get_trunk(LinkId /*unused*/) const override { return {}; }

 private:
  struct LinkSlice {
    int offset = 0;
    int count = 0;
  };
  struct SwitchLinks {
    LinkSlice local_links;
    LinkSlice global_links;
  };

  int get_switch_index(NodeId node) const { return node.get_index() - topology_.get_nic_count(); }
  int get_group_index(NodeId node) const { return get_switch_index(node) / switches_per_group_; }
  LinkId get_last_hop_link(NicId destination) const {
    return topology_.get_link(topology_.get_uplink(destination)).reverse;
  }
  NextHopSet to_next_hops(LinkSlice slice) const;
  template <class Predicate>
  LinkSlice append_links_if(std::span<const LinkId> links, Predicate predicate);
  void add_switch_links(NodeId switch_id);

  const Topology& topology_;
  bool is_dragonfly_plus_;
  int group_count_;
  int switches_per_group_;
  /// False for a dragonfly+ with `links_per_group_pair` < `spines_per_group`, because detours require every
  /// spine to have a direct link to the destination group.
  bool has_detours_;
  std::vector<SwitchLinks> switch_links_;
  /// Next-hop slices of `links_`. `links_to_group_` is indexed by (switch, destination group), and
  /// `links_to_switch_` by (switch, destination switch within the group).
  std::vector<LinkSlice> links_to_group_;
  std::vector<LinkSlice> links_to_switch_;
  std::vector<LinkId> links_;
};

}  // namespace fabricast::network
