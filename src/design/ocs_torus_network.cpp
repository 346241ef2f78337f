#include "design/ocs_torus_network.hpp"

#include <algorithm>
#include <format>

#include "design/torus_network.hpp"
#include "network/routing/torus_routes.hpp"

namespace fabricast::design {
namespace {

std::vector<int> compute_torus_slice_sizes(const Scenario& scenario) {
  const bool uses_entire_cluster =
      scenario.jobs.empty() || std::ranges::any_of(scenario.jobs, &JobSpec::find_flow_list);
  std::vector<int> sizes = uses_entire_cluster ? std::vector<int>() : compute_job_gpu_counts(scenario);
  int remaining_gpu_count = scenario.cluster.gpus;
  for (const int size : sizes) remaining_gpu_count -= size;
  if (remaining_gpu_count > 0) sizes.push_back(remaining_gpu_count);
  return sizes;
}

void validate_ocs_scenario(const Scenario& scenario, const Fabric& fabric, Warnings& warnings) {
  const NetworkSettings& settings = scenario.network;
  const Server& server = scenario.cluster.server;
  if (server.gpus_per_node != 1 || server.scaleup_domain != 1 || server.nics_per_node != 1 ||
      settings.imported_topology) {
    throw InputError(scenario.cluster.origins.get_location("gpu"),
                     std::format("fabric '{}' connects chips directly, and {}", fabric.name,
                                 settings.imported_topology ? "cannot use a topology from network.file"
                                                            : "this GPU comes in servers with NICs"),
                     R"(use gpu = "tpu-v4" or "tpu-v5p" with its own server and network, or another fabric)");
  }
  for (const char* key : {"topology", "oversubscription", "placement", "planes", "management_ports"}) {
    if (settings.origins.is_user_specified(key) &&
        (key != std::string_view("topology") || settings.topology != TopologyKind::Torus))
      warnings.add(settings.origins.get_location(key),
                   std::format("{} has no effect on {}: each job gets its own torus", key, fabric.name));
  }
}

}  // namespace

OcsTorusNetwork OcsTorusNetwork::design_shape(const Scenario& scenario, const Fabric& fabric,
                                              Warnings& warnings) {
  validate_ocs_scenario(scenario, fabric, warnings);
  const int side = *fabric.cube_side;
  const int gpus_per_cube = side * side * side;
  OcsTorusNetwork result{.cube_side = side};
  int mesh_gpu_count = 0;
  for (const int gpu_count : compute_torus_slice_sizes(scenario)) {
    network::TorusPoint default_sides = network::select_torus_sides(
        gpu_count < gpus_per_cube ? gpu_count : divide_round_up(gpu_count, gpus_per_cube));
    for (int& length : default_sides) length = gpu_count < gpus_per_cube ? length : length * side;
    network::Torus slice = make_sized_torus(scenario.network, default_sides, gpu_count, gpu_count);
    slice.has_wraparound = std::ranges::all_of(slice.sides, [&](int length) { return length % side == 0; });
    validate_torus_twist(scenario.network, slice);
    result.torus_shape.add_torus(slice);
    if (slice.has_wraparound) {
      result.cube_count += slice.get_switch_count() / gpus_per_cube;
    } else {
      mesh_gpu_count += slice.get_switch_count();
    }
  }
  result.cube_count += divide_round_up(mesh_gpu_count, gpus_per_cube);
  return result;
}

std::vector<network::TierCount> OcsTorusNetwork::count_tiers() const {
  return network::count_tiers(torus_shape);
}

network::Topology OcsTorusNetwork::build_plane(Rate port_rate) const {
  return network::build_torus(torus_shape, port_rate, port_rate / kTorusNeighborCount);
}

std::shared_ptr<const network::Routes> OcsTorusNetwork::make_routes(const network::Topology& plane) const {
  return std::make_shared<network::TorusRoutes>(torus_shape, plane);
}

/// Each cube has kTorusNeighborCount x `cube_side`^2 external ports, each of which needs a transceiver and a
/// circuit-switch port.
network::NetworkCounts OcsTorusNetwork::count_parts(const Fabric& fabric, Rate port_rate) const {
  const Rate rate = port_rate / kTorusNeighborCount;
  const std::int64_t optical_port_count =
      std::int64_t{cube_count + fabric.spare_cubes} * kTorusNeighborCount * cube_side * cube_side;
  const Part* part = fabric.find_part(PartKind::Switch, rate);
  return {.switch_count = divide_round_up<std::int64_t>(optical_port_count,
                                                        part != nullptr ? part->count_links(rate) : 1),
          .switch_link_count = optical_port_count / 2,
          .rate = rate};
}

int OcsTorusNetwork::get_cube_origin(int switch_index) const {
  const network::Torus& slice =
      *std::prev(std::ranges::upper_bound(torus_shape.tori, switch_index, {}, &network::Torus::first_switch));
  network::TorusPoint corner = slice.to_point(switch_index - slice.first_switch);
  for (int& coordinate : corner) coordinate -= coordinate % cube_side;
  return slice.first_switch + slice.to_index(corner);
}

}  // namespace fabricast::design
