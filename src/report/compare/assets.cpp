// ccache:disable, because ccache 4.7 does not detect a change to an embedded file.
#include "report/compare/assets.hpp"

#include <array>

namespace fabricast::report {

std::string_view get_slider_panel_template() {
  static constexpr auto kText = std::to_array<char>({
#embed "assets/slider_panel.html"
  });
  return std::string_view(kText);
}

std::string_view get_decision_script() {
  static constexpr auto kText = std::to_array<char>({
#embed "assets/decision_report.js"
  });
  return std::string_view(kText);
}

}  // namespace fabricast::report
