// Egress arbitration: strict-priority classes first, with weighted round robin within each group. With
// deficit carry-over this is Ethernet DWRR. Without it, it models InfiniBand's high and low priority tables
// (OpenSM's doc/QoS_management_in_OpenSM.txt), where a quantum is rounded up to complete packets. Each class
// has one table entry.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <limits>

#include "scenario/mechanisms.hpp"

namespace fabricast::network {

/// Bit mask with one bit per traffic class.
using ClassSet = std::uint8_t;
constexpr ClassSet kAllClasses = 0xff;
constexpr ClassSet to_class_bit(int traffic_class) { return static_cast<ClassSet>(1 << traffic_class); }

inline ClassSet to_class_set(const std::vector<int>& classes) {
  ClassSet set = 0;
  for (const int traffic_class : classes) set |= to_class_bit(traffic_class);
  return set;
}

struct ArbiterConfig {
  void copy_class_settings(int traffic_class, int source_class) {
    strict_classes = static_cast<ClassSet>((strict_classes & ~to_class_bit(traffic_class)) |
                                           (strict_classes >> source_class & 1) << traffic_class);
    quanta[traffic_class] = quanta[source_class];
  }
  explicit ArbiterConfig(const TrafficClasses& classes)
      : strict_classes(to_class_set(classes.strict_classes)),
        carries_deficit(classes.scheduler == SchedulerKind::Deficit),
        strict_limit_bytes(
            classes.strict_limit.value_or(Bytes(std::numeric_limits<std::int64_t>::max())).count()) {
    for (int i = 0; i < kTrafficClassCount; ++i) quanta[i] = classes.weights[i] * 64;
  }

  /// Returns the class in `ready_classes` to serve if the selection is independent of Arbiter state,
  /// otherwise -1.
  int try_select_class_stateless(ClassSet ready_classes) const {
    if ((ready_classes & (ready_classes - 1)) == 0) return std::countr_zero(ready_classes);
    const auto ready_strict = static_cast<ClassSet>(ready_classes & strict_classes);
    const bool is_single = ready_strict != 0 && (ready_strict & (ready_strict - 1)) == 0;
    return is_single && strict_limit_bytes == std::numeric_limits<std::int64_t>::max()
               ? std::countr_zero(ready_strict)
               : -1;
  }

  ClassSet strict_classes;
  bool carries_deficit;
  std::int64_t strict_limit_bytes;
  std::array<int, kTrafficClassCount> quanta{};
};

/// Arbitration state of one port. Used only when ArbiterConfig::try_select_class_stateless() returns -1.
class Arbiter {
 public:
  int select_class(ClassSet ready_classes, const ArbiterConfig& config) {
    const auto high = static_cast<ClassSet>(ready_classes & config.strict_classes);
    const auto low = static_cast<ClassSet>(ready_classes & ~config.strict_classes);
    const bool serve_strict = high != 0 && (low == 0 || consecutive_strict_bytes_ == 0 ||
                                            consecutive_strict_bytes_ < config.strict_limit_bytes);
    const ClassSet group = serve_strict ? high : low;
    int& current_class = current_class_[serve_strict ? 1 : 0];
    while ((group & to_class_bit(current_class)) == 0 || remaining_quantum_[current_class] <= 0) {
      current_class = (current_class + 1) % kTrafficClassCount;
      if ((group & to_class_bit(current_class)) == 0) continue;
      remaining_quantum_[current_class] =
          config.quanta[current_class] + (config.carries_deficit && remaining_quantum_[current_class] < 0
                                              ? remaining_quantum_[current_class]
                                              : 0);
    }
    return current_class;
  }

  void charge_bytes(int traffic_class, int bytes, const ArbiterConfig& config) {
    remaining_quantum_[traffic_class] -= bytes;
    consecutive_strict_bytes_ =
        (config.strict_classes & to_class_bit(traffic_class)) != 0 ? consecutive_strict_bytes_ + bytes : 0;
  }

 private:
  std::array<int, kTrafficClassCount> remaining_quantum_{};
  std::array<int, 2> current_class_{};
  std::int64_t consecutive_strict_bytes_ = 0;
};

}  // namespace fabricast::network
