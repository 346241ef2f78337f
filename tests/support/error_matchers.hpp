#pragma once

#include <gmock/gmock.h>

#include <string>

#include "base/error.hpp"

namespace fabricast {

/// Returns the message of the InputError that `action` throws, or "(accepted)" if it throws none.
template <class Action>
std::string get_error_message(Action action) {
  try {
    action();
  } catch (const InputError& error) {
    return error.what();
  }
  return "(accepted)";
}

/// Matches a string that contains all of `substrings`.
template <class... Substrings>
auto HasSubstrings(const Substrings&... substrings) {
  return testing::AllOf(testing::HasSubstr(substrings)...);
}

}  // namespace fabricast
