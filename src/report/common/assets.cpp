// ccache:disable, because ccache 4.7 does not detect a change to an embedded file.
#include "report/common/assets.hpp"

#include <array>

namespace fabricast::report {

std::string_view get_page_template() {
  static constexpr auto kText = std::to_array<char>({
#embed "assets/page.html"
  });
  return std::string_view(kText);
}

std::string_view get_page_stylesheet() {
  static constexpr auto kText = std::to_array<char>({
#embed "assets/page.css"
  });
  return std::string_view(kText);
}

}  // namespace fabricast::report
