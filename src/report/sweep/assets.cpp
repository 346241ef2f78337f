// ccache:disable, because ccache 4.7 does not detect a change to an embedded file.
#include "report/sweep/assets.hpp"

#include <array>

namespace fabricast::report {

std::string_view get_sweep_stylesheet() {
  static constexpr auto kText = std::to_array<char>({
#embed "assets/sweep_page.css"
  });
  return std::string_view(kText);
}

std::string_view get_sweep_map_legend() {
  static constexpr auto kText = std::to_array<char>({
#embed "assets/map_legend.html"
  });
  return std::string_view(kText);
}

}  // namespace fabricast::report
