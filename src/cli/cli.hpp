// Entry points that parse and execute one command line.
#pragma once

#include <fabricast.hpp>

#include <functional>
#include <optional>
#include <ostream>
#include <span>
#include <string>

namespace fabricast::cli {

struct Console {
  std::ostream& out;
  /// Stream for errors, warnings and, on a terminal, the progress bar.
  std::ostream& err;
  bool err_is_terminal = false;
  /// Optional library hooks. `on_progress` receives the completed fraction if `err_is_terminal` is false, and
  /// `scenario_text` replaces the contents of the scenario file.
  std::function<void(double)> on_progress;
  std::optional<std::string> scenario_text;
};

/// Runs the command in `tokens` and returns its outcome. Writes only help, status messages and progress to
/// `console`. Throws only Interrupted.
CommandOutcome run_command(std::span<const std::string> tokens, const Console& console);

/// Runs the command in `tokens`, the arguments after the program name, prints its outcome to `console` and
/// returns the exit status.
int run_cli(std::span<const std::string> tokens, const Console& console);

}  // namespace fabricast::cli
