// Registers a congestion control algorithm defined outside the library. The algorithm implements the
// interfaces in network/congestion/congestion.hpp.
#pragma once

#include <string_view>

#include "network/congestion/congestion_registry.hpp"

namespace fabricast::api {

/// Registers `Algorithm` so that scenarios loaded afterwards can select it with `congestion_control = name`.
/// Its keys must start with `name` and an underscore. Thread-safe. Throws InputError if `name` or a key is
/// invalid or already registered. See make_congestion_entry() for the requirements on `Algorithm`.
template <class Algorithm>
void register_congestion_control(std::string_view name) {
  network::register_congestion_algorithm(network::make_congestion_entry<Algorithm>(name));
}

}  // namespace fabricast::api
