// Expands and formats Slurm hostlist expressions, such as "gpu[001-016,020],login1".
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"

namespace fabricast::formats {

std::vector<std::string> expand_host_list(std::string_view list, const Location& location);
/// Inverse of expand_host_list(). Sorts `names` in natural order.
std::string format_host_list(std::vector<std::string> names);

/// Returns true if `a` sorts before `b` when digit sequences are compared numerically, so that gpu9 precedes
/// gpu10.
bool is_natural_order_less(std::string_view a, std::string_view b);

}  // namespace fabricast::formats
