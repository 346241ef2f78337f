// Accessors for the files in report/compare/assets, which are embedded at compile time.
#pragma once

#include <string_view>

namespace fabricast::report {

/// Returns the format_html() pattern of the slider panel. Its argument is the markup of the sliders.
std::string_view get_slider_panel_template();
std::string_view get_decision_script();

}  // namespace fabricast::report
