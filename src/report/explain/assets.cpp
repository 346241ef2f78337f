// ccache:disable, because ccache 4.7 does not detect a change to an embedded file.
#include "report/explain/assets.hpp"

#include <array>

namespace fabricast::report {

std::string_view get_explanation_stylesheet() {
  static constexpr auto kText = std::to_array<char>({
#embed "assets/explanation_page.css"
  });
  return std::string_view(kText);
}

}  // namespace fabricast::report
