// The [network] and [flow] sections: settings common to all compared fabrics.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/enum_names.hpp"
#include "scenario/param.hpp"
#include "scenario/topology_description.hpp"

namespace fabricast::inline scenario {

enum class TopologyKind { FatTree, Rail, RailOnly, MultiPlane, DualTor, Dragonfly, DragonflyPlus, Torus };
constexpr auto get_enum_names(TopologyKind /*unused*/) {
  using enum TopologyKind;
  return make_enum_names<TopologyKind>({{FatTree, "fat-tree"},
                                        {Rail, "rail"},
                                        {RailOnly, "rail-only"},
                                        {MultiPlane, "multi-plane"},
                                        {DualTor, "dual-tor"},
                                        {Dragonfly, "dragonfly"},
                                        {DragonflyPlus, "dragonfly+"},
                                        {Torus, "torus"}});
}

enum class PlacementKind { Packed, Scattered };
constexpr auto get_enum_names(PlacementKind /*unused*/) {
  using enum PlacementKind;
  return make_enum_names<PlacementKind>({{Packed, "packed"}, {Scattered, "scattered"}});
}

enum class RoutingKind { FatTree, UpDown, Shortest };
constexpr auto get_enum_names(RoutingKind /*unused*/) {
  using enum RoutingKind;
  return make_enum_names<RoutingKind>({{FatTree, "fat-tree"}, {UpDown, "up-down"}, {Shortest, "shortest"}});
}

struct NetworkSettings {
  std::optional<TopologyKind> topology;
  std::vector<double> oversubscription{1};
  std::optional<int> planes;
  std::optional<std::array<int, 3>> torus_sides;
  bool twisted = false;
  PlacementKind placement = PlacementKind::Packed;
  double packet_loss_fraction = 0;
  Length cable_length;
  int management_ports = 0;
  std::vector<std::string> topology_files;
  std::string server_host_list;
  std::optional<RoutingKind> routing;
  Origins origins;

  /// Parsed contents of `topology_files`; null for a generated topology.
  std::shared_ptr<const TopologyDescription> imported_topology;

  /// Returns the propagation delay of `cable_length`, at 5 ns per metre of fibre.
  Duration get_cable_delay() const { return nanoseconds(5 * cable_length.count()); }
};
void declare_params(Params& params, NetworkSettings& network);

struct FlowSettings {
  double tolerance = 0.005;
  bool probes_enabled = true;
  double min_overload_ratio = 1.06;
  double min_pacing_ratio = 0.25;
  double line_rate_threshold = 0.85;
  double seed_noise_fraction = 0.35;
  double packet_time_ratio = 1.03;
  Origins origins;
};
void declare_params(Params& params, FlowSettings& flow);

}  // namespace fabricast::inline scenario
