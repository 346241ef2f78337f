// Accessors for the files in report/explain/assets, which are embedded at compile time.
#pragma once

#include <string_view>

namespace fabricast::report {

std::string_view get_explanation_stylesheet();

}  // namespace fabricast::report
