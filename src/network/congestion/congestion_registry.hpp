// Registry of the congestion control algorithms that a fabric can select.
#pragma once

#include <cstddef>
#include <memory>
#include <string_view>
#include <vector>

#include "network/congestion/congestion.hpp"
#include "scenario/fabric.hpp"

namespace fabricast::network {

/// Adds an algorithm for the rest of the process; `entry.name` is copied. Thread-safe. Throws InputError if
/// the name or a key is in use, or a key does not start with the name and an underscore.
void register_congestion_algorithm(CongestionRegistryEntry entry);

/// Returns the number of registered algorithms. A cache of fabric keys compares the count to detect that it
/// is stale.
std::size_t count_congestion_algorithms();

/// Declares all keys of a fabric: the base keys and those of every algorithm.
void declare_params(Params& params, Fabric& fabric);

/// Creates the algorithm named by `fabric.congestion_control` for `path`. Returns null if the name is
/// kNoCongestionControl.
std::unique_ptr<CongestionControlAlgorithm> make_congestion_algorithm(const Fabric& fabric,
                                                                      const PathParameters& path);

/// True if the fabric's algorithm requires switches to ECN-mark packets.
bool uses_ecn_marking(const Fabric& fabric);

/// Returns the keys of the algorithms that `fabric` does not use.
std::vector<std::string> get_unused_congestion_keys(const Fabric& fabric);

}  // namespace fabricast::network

namespace fabricast::inline scenario {

// Generic code finds a type's declare_params() by argument-dependent lookup, in the namespace of that type.
using network::declare_params;

}  // namespace fabricast::inline scenario
