// Conversion of the ComparisonOptions that the `compare` and `sweep` requests have in common.
#pragma once

#include <fabricast/compare.hpp>

namespace fabricast::api {

/// Converts `options` to a compare::CompareRequest. Throws InputError if `options.seed_count` is outside [1,
/// 1000].
compare::CompareRequest make_comparison_request(const ComparisonOptions& options);

}  // namespace fabricast::api
