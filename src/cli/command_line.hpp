// Parses a command line against the table of commands.
#pragma once

#include <optional>
#include <ostream>
#include <span>
#include <string>
#include <string_view>

#include "cli/command.hpp"

namespace fabricast::cli {

/// OptionSpelling for the command line: converts `option_name` to a flag, such as "grow_to" to "--grow-to".
std::string format_flag_name(std::string_view option_name);

/// Returns the command that `tokens` select, with its request filled, or nullopt after printing the help or
/// the version to `out`. Throws InputError if `tokens` are invalid.
std::optional<Command> parse_command_line(std::span<const std::string> tokens,
                                          const std::optional<std::string>& scenario_text, std::ostream& out);

}  // namespace fabricast::cli
