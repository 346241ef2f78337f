// Placeholders for request options in messages. Each front end substitutes its own option syntax.
#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace fabricast::inline base {

/// Maps an option's name to a front end's spelling, for example "exchange_rate" to "--exchange-rate".
using OptionSpelling = std::function<std::string(std::string_view name)>;

/// Returns a placeholder for the option `name`, for use in the location or message of an InputError or a
/// warning.
std::string refer_to_option(std::string_view name);

/// Replaces each placeholder in `text` by `spelling(name)`.
std::string substitute_option_placeholders(std::string_view text, const OptionSpelling& spelling);

}  // namespace fabricast::inline base
