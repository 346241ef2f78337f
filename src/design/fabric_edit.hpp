// Typed access to a fabric's keys by name, including those that a congestion control scheme declares
// privately.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "scenario/fabric.hpp"

namespace fabricast::design {

/// The value of one fabric key; std::monostate represents an unset key.
using FabricValue = std::variant<std::monostate, bool, int, double, Bytes, Rate, Duration, std::string,
                                 std::vector<int>, FlowControl, LoadBalancing, SprayingPolicy>;

struct FabricEdit {
  std::string key;
  /// New value of `key`, which must hold the type of the key's field.
  FabricValue value;

  bool operator==(const FabricEdit&) const = default;
};

/// Returns every key whose type FabricValue can hold, in declaration order.
std::vector<FabricEdit> list_fabric_values(Fabric fabric);
/// Returns the value of `key`, which must be in `values`.
const FabricValue& get_fabric_value(std::span<const FabricEdit> values, std::string_view key);

/// Applies `edits` and marks their keys as user-specified. Throws InputError if a value is outside its key's
/// range.
void apply_fabric_edits(Fabric& fabric, std::span<const FabricEdit> edits);
void apply_fabric_edit(Fabric& fabric, const FabricEdit& edit);

/// Formats `value` in scenario syntax; returns an empty string for an unset key.
std::string format_fabric_value(const FabricValue& value);

}  // namespace fabricast::design
