// Accessors for the files in report/common/assets, which are embedded at compile time.
#pragma once

#include <string_view>

namespace fabricast::report {

/// Returns the format_html() pattern of a page. Its arguments are the title, the style element, the body and
/// the script element.
std::string_view get_page_template();
std::string_view get_page_stylesheet();

}  // namespace fabricast::report
