// The error for a required key that has no value.
#pragma once

#include <string>
#include <utility>

#include "base/error.hpp"

namespace fabricast::config {

/// InputError that stores the name of the missing key, for callers that infer keys from another input and
/// report the key themselves.
class MissingKeyError : public InputError {
 public:
  MissingKeyError(std::string key, Location location, std::string cause, std::string fix)
      : InputError(std::move(location), std::move(cause), std::move(fix)), key_(std::move(key)) {}

  const std::string& get_key() const { return key_; }

 private:
  std::string key_;
};

}  // namespace fabricast::config
