// Warns about user-specified keys that have no effect.
#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

#include "base/error.hpp"
#include "scenario/value.hpp"

namespace fabricast::inline scenario {

/// Adds a "has no effect" warning to `warnings` for each key that is user-specified in `origins` and for
/// which `is_unused` is true.
class UnusedKeyChecker {
 public:
  /// `separator` is inserted between "has no effect" and the reason.
  UnusedKeyChecker(const Origins& origins, Warnings& warnings, std::string_view separator = ": ")
      : origins_(origins), warnings_(warnings), separator_(separator) {}

  void operator()(bool is_unused, std::string_view key, std::string_view reason) const {
    if (is_unused && origins_.is_user_specified(key))
      warnings_.add(origins_.get_location(key),
                    std::string(key).append(" has no effect").append(separator_).append(reason));
  }
  void operator()(bool is_unused, std::initializer_list<std::string_view> keys,
                  std::string_view reason) const {
    for (const std::string_view key : keys) (*this)(is_unused, key, reason);
  }

 private:
  const Origins& origins_;
  Warnings& warnings_;
  std::string_view separator_;
};

}  // namespace fabricast::inline scenario
