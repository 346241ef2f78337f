// Type-erased settings of one congestion control algorithm.
#pragma once

#include <any>
#include <concepts>

namespace fabricast::inline scenario {

/// Equality-comparable wrapper of `std::any`, usable as part of a cache key.
class SchemeSettings {
 public:
  /// Returns the stored `Settings`, which is default-constructed if `value_` is empty.
  template <std::equality_comparable Settings>
  Settings& get_mutable() {
    if (!value_.has_value()) {
      value_ = Settings();
      are_equal_ = [](const std::any& left, const std::any& right) {
        return std::any_cast<const Settings&>(left) == std::any_cast<const Settings&>(right);
      };
    }
    return std::any_cast<Settings&>(value_);
  }

  template <class Settings>
  Settings get_or_default() const {
    return value_.has_value() ? std::any_cast<Settings>(value_) : Settings();
  }

  bool operator==(const SchemeSettings& other) const {
    return value_.type() == other.value_.type() && (!value_.has_value() || are_equal_(value_, other.value_));
  }

 private:
  std::any value_;
  bool (*are_equal_)(const std::any&, const std::any&) = nullptr;
};

}  // namespace fabricast::inline scenario
