// The tunable parameters of a fabric, derived from its mechanisms. Proprietary mechanisms have none.
#pragma once

#include "analysis/tune/search_space.hpp"

namespace fabricast::tune {

/// The load balancing modes of the fabric's network type, with an exclusion reason for those that its
/// hardware lacks.
std::vector<BalancingOption> list_balancing_options(const Fabric& fabric,
                                                    const design::NetworkDesign& network);

/// Returns the tunable parameters of `fabric`, each with at least two candidate values.
std::vector<TunableParameter> list_tunable_parameters(const Fabric& fabric,
                                                      const design::NetworkDesign& network,
                                                      std::span<const BalancingOption> modes);

}  // namespace fabricast::tune
