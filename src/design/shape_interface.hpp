// The interface between NetworkDesign and the alternatives of NetworkShape.
#pragma once

#include <concepts>
#include <memory>
#include <optional>
#include <vector>

#include "network/routing/routes.hpp"
#include "network/topology/clos_shape.hpp"
#include "network/topology/tier_counts.hpp"
#include "network/topology/torus.hpp"
#include "scenario/scenario.hpp"

namespace fabricast::design {

/// The input from which a generated shape sizes one plane or rail.
struct ShapeRequest {
  const Scenario& scenario;
  const Fabric& fabric;
  network::ClosRequest plane_request;

  int get_nic_count() const { return plane_request.server_count * plane_request.nics_per_server; }
  bool fits_one_switch() const { return get_nic_count() <= plane_request.radix; }
};

/// Properties that only some shapes have. The pointers refer into the shape.
struct ShapeTraits {
  /// The Clos shape; null unless the plane is a folded Clos, generated or imported.
  const network::ClosShape* clos = nullptr;
  /// The torus shape; null unless the plane is a torus.
  const network::TorusShape* torus = nullptr;
  /// The imported topology; null unless it was read from a file.
  const TopologyDescription* description = nullptr;
  /// True if each switch node is a GPU's integrated router, and circuit switches make the links.
  bool is_circuit_switched = false;
};

/// Requirements on a NetworkShape alternative. Every function describes one plane or rail.
template <class T>
concept Shape = requires(const T& shape, Rate port_rate, const network::Topology& plane) {
  { shape.get_traits() } -> std::same_as<ShapeTraits>;
  { shape.count_tiers() } -> std::same_as<std::vector<network::TierCount>>;
  { shape.compute_oversubscription() } -> std::same_as<std::vector<double>>;
  { shape.build_plane(port_rate) } -> std::same_as<network::Topology>;
  { shape.make_routes(plane) } -> std::same_as<std::shared_ptr<const network::Routes>>;
};

/// A shape that the `topology` key selects. try_design() returns nullopt if the request is for another shape.
template <class T>
concept SelectableShape = Shape<T> && requires(const ShapeRequest& request) {
  { T::try_design(request) } -> std::same_as<std::optional<T>>;
};

}  // namespace fabricast::design
