// Lists the codes of a decision's blockers, caveats, reasons or assumptions, for container matchers.
#pragma once

#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/compare/coded_item.hpp"

namespace fabricast {

template <class Variant>
std::vector<std::string_view> list_decision_codes(const std::vector<Variant>& items) {
  std::vector<std::string_view> codes;
  codes.reserve(items.size());
  for (const Variant& item : items) codes.push_back(compare::get_code(item));
  return codes;
}

/// Returns a copy of the first of `items` that holds `Alternative`. Throws if there is none.
template <class Alternative, class Variant>
Alternative get_decision_item(const std::vector<Variant>& items) {
  const auto* item = compare::find_item<Alternative>(items);
  if (item == nullptr) throw std::out_of_range("no item has the code " + std::string(Alternative::kCode));
  return *item;
}

}  // namespace fabricast
