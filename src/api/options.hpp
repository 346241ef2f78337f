// Parses and validates the values of request options. An option's name is that of its flag, with underscores.
#pragma once

#include <cstdint>
#include <filesystem>
#include <format>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

#include "base/error.hpp"
#include "config/override.hpp"
#include "scenario/nccl.hpp"
#include "scenario/param.hpp"

namespace fabricast::api {

Location locate_option(std::string_view option);

/// Parses `text`, the value of `option`, into `field`. Throws InputError if `text` is invalid.
template <class T>
void parse_option(std::string_view option, const std::string& text, T& field) {
  field = detail::Codec<T>::read({text, locate_option(option)}, option, {});
}
void parse_option(std::string_view option, const std::string& text, std::uint64_t& field);
void parse_option(std::string_view option, const std::string& text, std::filesystem::path& field);
/// Parses `text` into `field` as a message size in nccl-tests syntax, such as "8G".
void parse_option(std::string_view option, const std::string& text, Bytes& field);
void parse_option(std::string_view option, const std::string& text, Collective& field);
void parse_option(std::string_view option, const std::string& text, config::Override& field);
template <class T>
void parse_option(std::string_view option, const std::string& text, std::optional<T>& field) {
  parse_option(option, text, field.emplace());
}

/// Throws InputError if `value` is set and outside [`min_value`, `max_value`].
template <class T>
void validate_range(std::string_view option, const std::optional<std::type_identity_t<T>>& value, T min_value,
                    T max_value) {
  if (!value || (*value >= min_value && *value <= max_value)) return;
  using Codec = detail::Codec<T>;
  throw InputError(
      locate_option(option), std::format("{} is out of range", Codec::write(*value)),
      std::format("give a value from {} to {}", Codec::write(min_value), Codec::write(max_value)));
}

struct OptionPresence {
  std::string_view option_name;
  bool is_set = false;
};

/// Throws InputError if `first` is set together with one of `others`.
void reject_conflicting_options(OptionPresence first, std::initializer_list<OptionPresence> others);
/// Throws InputError if `dependent` is set without `required`.
void require_option(OptionPresence dependent, OptionPresence required);

/// Throws InputError at `option`, which writes only HTML, if `path` has the extension .md, .csv, .json, .pdf
/// or .txt.
void validate_html_path(std::string_view option, const std::optional<std::filesystem::path>& path);

}  // namespace fabricast::api
