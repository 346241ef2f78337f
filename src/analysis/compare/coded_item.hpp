// Access to variants whose alternatives each declare a stable, kebab-case `kCode`.
#pragma once

#include <string_view>
#include <variant>
#include <vector>

namespace fabricast::compare {

template <class... Alternatives>
std::string_view get_code(const std::variant<Alternatives...>& item) {
  return std::visit([]<class Alternative>(const Alternative&) { return Alternative::kCode; }, item);
}

/// Returns the first of `items` that holds `Alternative`, or null.
template <class Alternative, class Variant>
const Alternative* find_item(const std::vector<Variant>& items) {
  for (const Variant& item : items) {
    if (const auto* alternative = std::get_if<Alternative>(&item)) return alternative;
  }
  return nullptr;
}

}  // namespace fabricast::compare
