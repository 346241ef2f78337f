// Exception types for invalid input and stalled simulations, invariant checks, and warnings.
#pragma once

#include <source_location>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/option_reference.hpp"

namespace fabricast::inline base {

/// Source of a setting: a file and line, or a flag such as "--set job.tp=3" with line 0.
struct Location {
  std::string file;
  int line = 0;

  std::string to_string() const;
  bool operator==(const Location&) const = default;
};

/// Invalid user input. The process exits with status 2.
class InputError : public std::runtime_error {
 public:
  InputError(Location location, std::string cause, std::string fix);

  const Location& get_location() const { return location_; }
  const std::string& get_cause() const { return cause_; }
  const std::string& get_fix() const { return fix_; }

 private:
  Location location_;
  std::string cause_;
  std::string fix_;
};

/// Thrown if a simulated job cannot finish; the message lists the blocked operations. The process exits with
/// status 3.
class StallError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

[[noreturn]] void throw_invariant_violation(std::string_view description,
                                            std::source_location location = std::source_location::current());

/// Checks an internal invariant in every build type. Invalid input must throw InputError earlier instead.
inline void ensure(bool condition, std::string_view description,
                   std::source_location location = std::source_location::current()) {
  if (!condition) throw_invariant_violation(description, location);
}

/// Collects non-fatal messages for the user, deduplicated and in insertion order.
class Warnings {
 public:
  Warnings() = default;
  /// `spelling` replaces the option placeholders in each added message.
  explicit Warnings(OptionSpelling spelling) : option_spelling_(std::move(spelling)) {}

  void add(std::string message);
  void add(const Location& location, std::string_view message);
  const std::vector<std::string>& get_messages() const { return messages_; }

 private:
  OptionSpelling option_spelling_;
  std::vector<std::string> messages_;
};

}  // namespace fabricast::inline base
