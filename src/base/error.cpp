#include "base/error.hpp"

#include <algorithm>
#include <format>
#include <utility>

namespace fabricast::inline base {
namespace {

std::string prefix_with_location(const Location& location, std::string_view message) {
  return location.file.empty() ? std::string(message) : std::format("{}: {}", location.to_string(), message);
}

}  // namespace

std::string Location::to_string() const { return line > 0 ? std::format("{}:{}", file, line) : file; }

InputError::InputError(Location location, std::string cause, std::string fix)
    : std::runtime_error(std::format("{}\n  fix: {}", prefix_with_location(location, cause), fix)),
      location_(std::move(location)),
      cause_(std::move(cause)),
      fix_(std::move(fix)) {}

void throw_invariant_violation(std::string_view description, std::source_location location) {
  throw std::logic_error(
      std::format("{}:{}: broken invariant: {}", location.file_name(), location.line(), description));
}

void Warnings::add(std::string message) {
  if (option_spelling_) message = substitute_option_placeholders(message, option_spelling_);
  if (!std::ranges::contains(messages_, message)) messages_.push_back(std::move(message));
}

void Warnings::add(const Location& location, std::string_view message) {
  add(prefix_with_location(location, message));
}

}  // namespace fabricast::inline base
