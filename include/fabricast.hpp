// Runs a command from its command-line arguments and returns its output. This header, the flags and the JSON
// keys are backward compatible across releases.
//
// The headers in fabricast/ take typed requests and return typed results, whose structs may change between
// releases.
#pragma once

#include <functional>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

namespace fabricast {

struct CommandRequest {
  /// Command-line arguments after the program name, such as {"compare", "cluster.toml", "--json"}.
  std::vector<std::string> words;
  /// Scenario as TOML text. If set, the scenario file named in `words` need not exist, and relative paths are
  /// resolved against its directory.
  std::optional<std::string> scenario;
  /// Progress callback that receives the completed fraction. May be called from any thread.
  std::function<void(double)> progress;
  std::stop_token stop;
};

struct CommandOutcome {
  /// Exit status: 0 success, 1 completed with faults found, 2 invalid input, 3 the simulated job cannot
  /// finish, 70 internal error, 130 stopped through `stop`.
  int status = 0;
  /// Text that the command prints to standard output.
  std::string report;
  /// Error message. Empty unless `status` is greater than 1.
  std::string error;
  std::vector<std::string> warnings;
};

/// Runs one command in this process. Does not print or throw, and may be called concurrently.
CommandOutcome run_command(const CommandRequest& request);

}  // namespace fabricast
