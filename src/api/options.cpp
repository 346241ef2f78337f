#include "api/options.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <limits>

#include "analysis/bench/bench.hpp"
#include "base/quantity_format.hpp"
#include "base/strings.hpp"

namespace fabricast::api {

Location locate_option(std::string_view option) { return {refer_to_option(option)}; }

void parse_option(std::string_view option, const std::string& text, std::uint64_t& field) {
  const char* end = text.data() + text.size();
  const auto [parsed_end, error_code] = std::from_chars(text.data(), end, field);
  if (error_code == std::errc() && parsed_end == end) return;
  throw InputError(locate_option(option), std::format("'{}' is not an unsigned 64-bit integer", text),
                   std::format("give an integer from 0 to {}", std::numeric_limits<std::uint64_t>::max()));
}

void parse_option(std::string_view /*option*/, const std::string& text, std::filesystem::path& field) {
  field = text;
}

void parse_option(std::string_view option, const std::string& text, Bytes& field) {
  field = parse_benchmark_size(text, "size", locate_option(option));
}

void parse_option(std::string_view option, const std::string& text, Collective& field) {
  field = bench::parse_collective(text, locate_option(option));
}

void parse_option(std::string_view option, const std::string& text, config::Override& field) {
  field = config::parse_override(text, refer_to_option(option));
}

void reject_conflicting_options(OptionPresence first, std::initializer_list<OptionPresence> others) {
  const auto* other = std::ranges::find(others, true, &OptionPresence::is_set);
  if (!first.is_set || other == others.end()) return;
  throw InputError(locate_option(other->option_name),
                   std::format("it cannot be combined with {}", refer_to_option(first.option_name)),
                   "remove one of the two");
}

void require_option(OptionPresence dependent, OptionPresence required) {
  if (!dependent.is_set || required.is_set) return;
  const std::string reference = refer_to_option(required.option_name);
  throw InputError(locate_option(dependent.option_name), std::format("it requires {}", reference),
                   std::format("add {}", reference));
}

void validate_html_path(std::string_view option, const std::optional<std::filesystem::path>& path) {
  constexpr auto kOtherExtensions = std::to_array<std::string_view>({".md", ".csv", ".json", ".pdf", ".txt"});
  if (!path || !std::ranges::contains(kOtherExtensions, to_lower_case(path->extension().string()))) return;
  throw InputError(
      locate_option(option),
      std::format("it writes only HTML, but {} has the extension of another format", path->string()),
      "name a file that ends in .html");
}

}  // namespace fabricast::api
