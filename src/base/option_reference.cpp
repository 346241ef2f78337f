#include "base/option_reference.hpp"

#include <format>

namespace fabricast::inline base {
namespace {

constexpr std::string_view kOptionPrefix = "<option ";

}  // namespace

std::string refer_to_option(std::string_view name) { return std::format("{}{}>", kOptionPrefix, name); }

std::string substitute_option_placeholders(std::string_view text, const OptionSpelling& spelling) {
  std::string result;
  while (true) {
    const std::size_t start = text.find(kOptionPrefix);
    const std::size_t end = text.find('>', start);
    if (end == std::string_view::npos) return result.append(text);
    const std::size_t name_start = start + kOptionPrefix.size();
    result.append(text.substr(0, start)).append(spelling(text.substr(name_start, end - name_start)));
    text.remove_prefix(end + 1);
  }
}

}  // namespace fabricast::inline base
