// The search space of `tune`: the fabric settings that an operator can change, and their candidate values.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "design/fabric_edit.hpp"
#include "design/network_design.hpp"

namespace fabricast::tune {

/// Groups of interacting parameters, in search order.
enum class ParameterGroup { QueuePairs, EcnMarking, RateIncrease, PathSelection, Pfc, RateDecrease };
constexpr int kParameterGroupCount = 6;

struct TunableParameter {
  std::string key;
  ParameterGroup group = ParameterGroup::QueuePairs;
  /// Candidate values, ascending if `is_ordered`. The value at `initial_index` is the search's starting
  /// value, and may be unset.
  std::vector<design::FabricValue> values;
  int initial_index = 0;
  bool is_ordered = true;
  /// Index of the value that published configurations use.
  std::optional<int> published_index;
  /// Key and value that the fabric must have for the parameter to have an effect.
  std::optional<design::FabricEdit> precondition;
  /// Minimum fraction of the time that a change must save.
  double min_gain = 0.005;
};

/// One value index per parameter.
using Configuration = std::vector<int>;

/// The reason why a load balancing mode is excluded from the search.
enum class BalancingExclusion { NoReorderTolerance, NoPathHashing, SingleSwitch, FixedKey, SearchEnded };

struct BalancingOption {
  LoadBalancing mode = LoadBalancing::Ecmp;
  std::optional<BalancingExclusion> exclusion_reason;
};

/// Requirements that `audit` or a device imposes on a RoCE fabric.
enum class RoceRequirement {
  Lossless,
  EcnWithPfc,
  EcnThreshold,
  EcnProbability,
  FullMtu,
  MultipleQueuePairs,
  BoundedQueuePairs,
  Headroom,
  EcnBeforePfc,
  Watchdog,
  StrictCnpClass,
  DeviceGranularity
};

struct KeyChange {
  std::string key;
  design::FabricValue value_before;
  design::FabricValue value_after;
  /// The requirement that mandates the change regardless of its gain; unset for an optional change.
  std::optional<RoceRequirement> requirement;
};

class SearchSpace {
 public:
  /// Keys in `fixed_keys` never change. Throws InputError if no tunable parameter remains.
  SearchSpace(const Scenario& scenario, Fabric original_fabric, const design::NetworkDesign& network,
              std::span<const std::string> fixed_keys);

  const Fabric& get_original_fabric() const { return original_fabric_; }
  const std::vector<TunableParameter>& get_parameters() const { return parameters_; }
  const std::vector<BalancingOption>& get_balancing_options() const { return balancing_options_; }

  /// The original fabric with the fixes that `audit` requires, rounded to values that devices accept.
  Configuration get_initial_configuration() const;
  /// Resets each parameter whose precondition does not hold to its initial value.
  Configuration reset_inactive_parameters(Configuration configuration) const;
  /// Returns the fabric with `configuration` applied; nullopt if ecn_max < ecn_min, or if ecn_min exceeds
  /// half the PFC XOFF threshold after raising ecn_min or lowering that threshold.
  std::optional<Fabric> make_fabric(const Configuration& configuration) const;
  /// The key changes from the original fabric to `configuration`, which must be valid.
  std::vector<KeyChange> list_changes(const Configuration& configuration) const;

 private:
  Fabric original_fabric_;
  Fabric initial_fabric_;
  std::vector<KeyChange> required_fixes_;
  std::vector<TunableParameter> parameters_;
  std::vector<BalancingOption> balancing_options_;
  bool is_ecn_max_fixed_ = false;
};

}  // namespace fabricast::tune
