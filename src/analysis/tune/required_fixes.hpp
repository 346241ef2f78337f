// Changes that a RoCE fabric needs in order to pass `audit`, regardless of their effect on performance.
#pragma once

#include "analysis/tune/search_space.hpp"

namespace fabricast::tune {

/// Maximum occupancy of one ingress port before it sends a pause; nullopt without PFC or a known buffer size.
std::optional<Bytes> compute_xoff_threshold(const Fabric& fabric);

/// Applies the required fixes to `fabric`, and rounds its values to those that devices accept. Returns the
/// key and reason of each fix. Keys in `fixed_keys` are exempt from the fixes.
std::vector<KeyChange> apply_required_roce_fixes(const Scenario& scenario, Fabric& fabric,
                                                 std::span<const std::string> fixed_keys);

}  // namespace fabricast::tune
