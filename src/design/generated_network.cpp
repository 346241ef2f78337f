#include "design/generated_network.hpp"

#include <algorithm>
#include <format>

#include "base/quantity_format.hpp"
#include "base/strings.hpp"

namespace fabricast::design {
namespace {

constexpr int kMinSwitchRadix = 4;
constexpr int kDefaultPlaneCount = 4;

void warn_oversubscription_mismatch(const NetworkSettings& settings, const NetworkDesign& design,
                                    Warnings& warnings) {
  const std::vector<double> ratios = design.compute_oversubscription();
  for (std::size_t tier = 0; tier < settings.oversubscription.size(); ++tier) {
    const double requested_ratio = settings.oversubscription[tier];
    if (requested_ratio == 1) continue;
    const Location location = settings.origins.get_location("oversubscription");
    if (tier >= ratios.size()) {
      warnings.add(
          location,
          std::format("oversubscription {:g} has no effect with {}-port switches: tier {} has no uplinks",
                      requested_ratio, design.radix, tier + 1));
    } else if (const double actual_ratio = ratios[tier]; std::abs(actual_ratio / requested_ratio - 1) > 0.1) {
      warnings.add(location, std::format("with {}-port switches tier {} is oversubscribed {:.3g}:1, the "
                                         "nearest ratio to {:g}:1 that allows uniform cabling",
                                         design.radix, tier + 1, actual_ratio, requested_ratio));
    }
  }
}

void validate_management_ports(const NetworkSettings& settings, const NetworkDesign& design) {
  if (design.management_port_count == 0) return;
  const std::vector<network::TierCount>& tiers = design.tiers;
  const std::int64_t spare_port_count =
      tiers.empty()
          ? 0
          : tiers[0].switch_count * (design.radix - tiers[0].max_up_ports) - tiers[0].downlink_count;
  if (design.management_port_count <= spare_port_count) return;
  throw InputError(settings.origins.get_location("management_ports"),
                   std::format("management_ports = {}, but the leaves have {}", design.management_port_count,
                               format_count(spare_port_count, "spare port")),
                   "remove one server to free its leaf ports, as NVIDIA's SuperPOD does");
}

int select_plane_count(const Scenario& scenario, const Fabric& fabric, TopologyKind kind) {
  const NetworkSettings& settings = scenario.network;
  const Rate rate = scenario.cluster.server.nic_rate;
  const int min_plane_count = compute_min_plane_count(fabric, rate);
  const bool is_single_plane = kind == TopologyKind::RailOnly || kind == TopologyKind::DualTor;
  if (is_single_plane && (settings.planes > 1 || min_plane_count > (kind == TopologyKind::DualTor ? 2 : 1))) {
    throw InputError(settings.origins.get_location(settings.planes > 1 ? "planes" : "topology"),
                     std::format("{} cannot also be split into planes{}", get_enum_name(kind),
                                 settings.planes > 1 ? ""
                                                     : std::format(", which fabric '{}' needs for NICs of {}",
                                                                   fabric.name, format_bit_rate(rate))),
                     "use multi-plane, or give each GPU more NICs of a lower nic_rate");
  }
  if (is_single_plane) return 1;
  if (settings.planes && *settings.planes < min_plane_count) {
    throw InputError(settings.origins.get_location("planes"),
                     std::format("fabric '{}' needs {} planes for NICs of {}", fabric.name, min_plane_count,
                                 format_bit_rate(rate)),
                     "raise planes, or the fabric's max_link_rate");
  }
  if (settings.planes || kind != TopologyKind::MultiPlane) return settings.planes.value_or(min_plane_count);
  // Uses kDefaultPlaneCount planes only if that gives a higher switch radix than 2 planes. Beyond the ports'
  // breakout limit, more planes only add switches.
  const bool increases_radix = compute_switch_radix(scenario, fabric, rate / kDefaultPlaneCount) >
                               compute_switch_radix(scenario, fabric, rate / 2);
  return std::max(min_plane_count, increases_radix ? kDefaultPlaneCount : 2);
}

int select_rail_count(const Cluster& cluster, TopologyKind kind) {
  if (kind != TopologyKind::RailOnly || cluster.get_nic_count() == 0) return 1;
  if (cluster.gpus % cluster.server.gpus_per_node != 0) {
    throw InputError(
        cluster.origins.get_location("gpus"),
        "a rail-only network needs complete servers, because traffic changes rail inside a server",
        std::format("make gpus a multiple of {}", cluster.server.gpus_per_node));
  }
  return cluster.server.nics_per_node;
}

/// Returns the shape of the first SelectableShape alternative, starting at `Index`, that accepts `request`;
/// otherwise a ClosNetwork.
template <std::size_t Index = 0>
NetworkShape design_shape(const ShapeRequest& request) {
  if constexpr (Index == std::variant_size_v<NetworkShape>) {
    return ClosNetwork::design_shape(request);
  } else {
    using Alternative = std::variant_alternative_t<Index, NetworkShape>;
    if constexpr (SelectableShape<Alternative>) {
      if (auto shape = Alternative::try_design(request)) return *std::move(shape);
    }
    return design_shape<Index + 1>(request);
  }
}

}  // namespace

int compute_min_plane_count(const Fabric& fabric, Rate rate) {
  return static_cast<int>(std::ceil(rate / fabric.max_link_rate.value_or(rate)));
}

int compute_switch_radix(const Scenario& scenario, const Fabric& fabric, Rate rate) {
  const Cluster& cluster = scenario.cluster;
  if (fabric.is_instant || cluster.get_nic_count() == 0)
    return std::max(kMinSwitchRadix, cluster.get_nic_count() + scenario.network.management_ports);
  const Part* part = fabric.find_part(PartKind::Switch, rate);
  if (part == nullptr) {
    throw InputError(
        cluster.server.origins.get_location("nic_rate"),
        std::format("fabric '{}' lists no switch for links of {}", fabric.name, format_bit_rate(rate)),
        "lower nic_rate, or define a [part.NAME] of kind \"switch\" and add it to the fabric's parts");
  }
  if (part->count_links(rate) < kMinSwitchRadix) {
    throw InputError(part->origins.get_location("ports"),
                     std::format("switch '{}' has fewer than {} ports", part->name, kMinSwitchRadix),
                     "raise the part's ports");
  }
  return part->count_links(rate);
}

NetworkDesign design_generated_network(const Scenario& scenario, const Fabric& fabric, Warnings& warnings) {
  const NetworkSettings& settings = scenario.network;
  const Cluster& cluster = scenario.cluster;
  NetworkDesign design{
      .kind = fabric.is_instant ? TopologyKind::Rail : settings.topology.value_or(fabric.topology),
      .link_rate = cluster.server.nic_rate,
      .nic_count = cluster.get_nic_count()};
  design.plane_count =
      fabric.is_instant || design.nic_count == 0 ? 1 : select_plane_count(scenario, fabric, design.kind);
  design.radix = compute_switch_radix(scenario, fabric, design.get_port_rate());
  design.rail_count = select_rail_count(cluster, design.kind);
  design.set_shape(
      design_shape({scenario,
                    fabric,
                    {design.kind, cluster.get_node_count(), cluster.server.nics_per_node / design.rail_count,
                     design.radix, settings.oversubscription}}));
  if (fabric.is_instant) return design;

  for (const char* key : {"sides", "twisted"}) {
    if (design.kind != TopologyKind::Torus && settings.origins.is_user_specified(key))
      warnings.add(settings.origins.get_location(key),
                   std::format("{} has no effect on {}: its topology is not a torus", key, fabric.name));
  }
  design.management_port_count = settings.management_ports;
  validate_management_ports(settings, design);
  if (!design.tiers.empty()) design.tiers.front().downlink_count += design.management_port_count;
  warn_oversubscription_mismatch(settings, design, warnings);
  if (const std::int64_t address_count =
          (design.count_host_links() + design.count_switches() / design.plane_count) / design.rail_count;
      fabric.address_limit && address_count > *fabric.address_limit) {
    warnings.add(
        std::format("{} needs {} addresses for its NICs and switches, but its address_limit is {} per "
                    "subnet; the additional subnets and routers are neither simulated nor priced",
                    fabric.name, format_integer(address_count), format_integer(*fabric.address_limit)));
  }
  return design;
}

}  // namespace fabricast::design
