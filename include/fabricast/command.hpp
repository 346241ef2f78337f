// Types that all commands share.
//
// Each command has a header with a request, a result and three overloads: run_request(), format_text() and
// format_json(). run_request() prints nothing and may be called concurrently. It throws InputError for
// invalid input, StallError if the simulated job cannot finish, and Interrupted after a stop request.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <stop_token>
#include <string>

#include "base/error.hpp"
#include "base/interruption.hpp"
#include "sim/tasks.hpp"

namespace fabricast::api {

/// The default OptionSpelling: returns `name` in backquotes.
std::string quote_option_name(std::string_view name);

/// Callbacks, stop token and option name format of a request. No member affects a computed value.
struct RunContext {
  /// Receives the completed fraction, from one thread at a time.
  sim::ProgressCallback on_progress;
  /// Receives status messages, such as the expected duration of a packet-level simulation.
  std::function<void(const std::string&)> on_notice;
  /// Receives each warning when the run ends, also if it ends with an exception.
  std::function<void(const std::string&)> on_warning;
  std::stop_token stop_token;
  /// Determines how errors and warnings name an option of the request.
  OptionSpelling option_spelling = quote_option_name;
};

struct RunOptions {
  /// Seeds ECMP hashes, placement, traffic patterns and losses. Default: 1.
  std::optional<std::uint64_t> seed;
  /// Number of worker threads. Default: one per core. Results are independent of the thread count.
  std::optional<int> thread_count;
};

/// Base of every command's result.
struct CommandResult {
  Warnings warnings;
  /// True if the result reports faults, such as audit errors or failed sweep points. The program then exits
  /// with status 1.
  bool has_faults = false;
  /// Copy of RunContext::option_spelling, used by format_text() and format_json().
  OptionSpelling option_spelling = quote_option_name;
};

}  // namespace fabricast::api
