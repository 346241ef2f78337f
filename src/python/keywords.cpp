#include "python/keywords.hpp"

#include <algorithm>
#include <format>

namespace fabricast::python {
namespace {

std::string to_text(pybind11::handle value) {
  if (pybind11::isinstance<pybind11::bytes>(value)) return value.cast<std::string>();
  return pybind11::str(value).cast<std::string>();
}

}  // namespace

std::string format_keyword_name(std::string_view option_name) { return std::format("{}=", option_name); }

std::vector<std::string> KeywordArguments::read_items(const char* name) {
  known_names_.emplace_back(name);
  if (!values_.contains(name)) return {};
  const pybind11::object value = values_[name];
  if (!pybind11::isinstance<pybind11::list>(value)) return {to_text(value)};
  std::vector<std::string> items;
  for (const pybind11::handle item : value) items.push_back(to_text(item));
  return items;
}

void KeywordArguments::reject_unknown_names(std::string_view command) const {
  for (const auto& entry : values_) {
    const std::string name = to_text(entry.first);
    if (std::ranges::contains(known_names_, name)) continue;
    std::vector<std::string> keywords(known_names_.size());
    std::ranges::transform(known_names_, keywords.begin(), format_keyword_name);
    const std::string keyword = format_keyword_name(name);
    throw InputError({}, std::format("{} has no keyword {}", command, keyword),
                     format_suggestion(keyword, keywords));
  }
}

}  // namespace fabricast::python
