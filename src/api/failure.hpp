// Converts an exception to an error message and an exit status.
#pragma once

#include <exception>
#include <string>

#include "base/option_reference.hpp"

namespace fabricast::api {

constexpr int kInputErrorStatus = 2;
constexpr int kStallErrorStatus = 3;
constexpr int kInternalErrorStatus = 70;

struct CommandFailure {
  int exit_status = 0;
  std::string message;
};

/// Maps `error` to an exit status and a message. Rethrows an exception that does not derive from
/// std::exception, such as Interrupted.
CommandFailure to_command_failure(const std::exception_ptr& error, const OptionSpelling& spelling);

}  // namespace fabricast::api
