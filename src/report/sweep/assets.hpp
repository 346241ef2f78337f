// Accessors for the files in report/sweep/assets, which are embedded at compile time.
#pragma once

#include <string_view>

namespace fabricast::report {

std::string_view get_sweep_stylesheet();
std::string_view get_sweep_map_legend();

}  // namespace fabricast::report
