#include "analysis/tune/search_space.hpp"

#include <algorithm>
#include <format>

#include "analysis/tune/required_fixes.hpp"
#include "analysis/tune/roce_plan.hpp"
#include "analysis/tune/tunable_parameters.hpp"
#include "base/option_reference.hpp"
#include "base/strings.hpp"
#include "network/congestion/congestion_registry.hpp"

namespace fabricast::tune {
namespace {

/// Expands `requested_keys`, which may be prefixes, to the fabric's key names.
std::vector<std::string> resolve_fixed_keys(Fabric fabric, std::span<const std::string> requested_keys) {
  Params params;
  network::declare_params(params, fabric);
  const std::vector<std::string> known_keys = params.get_names();
  std::vector<std::string> fixed_keys;
  for (const std::string& prefix : requested_keys) {
    const std::size_t previous_count = fixed_keys.size();
    std::ranges::copy_if(known_keys, std::back_inserter(fixed_keys), [&](const std::string& key) {
      return is_same_name(key, prefix) || key.starts_with(to_lower_case(prefix) + "_");
    });
    if (fixed_keys.size() == previous_count)
      throw InputError(
          {refer_to_option("keep")}, std::format("a fabric has no key '{}'", prefix),
          "give keys such as load_balancing, qps, ecn or dcqcn_timer; the scenario reference lists all");
  }
  return fixed_keys;
}

}  // namespace

SearchSpace::SearchSpace(const Scenario& scenario, Fabric original_fabric,
                         const design::NetworkDesign& network, std::span<const std::string> fixed_keys)
    : original_fabric_(std::move(original_fabric)), initial_fabric_(original_fabric_) {
  const std::vector<std::string> resolved_keys = resolve_fixed_keys(original_fabric_, fixed_keys);
  const auto is_fixed = [&](std::string_view key) { return std::ranges::count(resolved_keys, key) > 0; };
  is_ecn_max_fixed_ = is_fixed("ecn_max");
  if (supports_roce_plan(original_fabric_))
    required_fixes_ = apply_required_roce_fixes(scenario, initial_fabric_, resolved_keys);
  balancing_options_ = list_balancing_options(initial_fabric_, network);
  for (BalancingOption& option : balancing_options_) {
    if (is_fixed("load_balancing") && option.mode != initial_fabric_.load_balancing &&
        !option.exclusion_reason)
      option.exclusion_reason = BalancingExclusion::FixedKey;
  }
  parameters_ = list_tunable_parameters(initial_fabric_, network, balancing_options_);
  if (parameters_.empty()) {
    throw InputError(
        {refer_to_option("fabric")},
        std::format("{} has nothing to tune: its mechanisms have no public settings", original_fabric_.name),
        "name another, such as roce, infiniband or uec");
  }
  std::erase_if(parameters_, [&](const TunableParameter& parameter) { return is_fixed(parameter.key); });
  if (parameters_.empty())
    throw InputError({refer_to_option("keep")}, "nothing is left to search", "keep fewer keys");

  // If a precondition's key is not searched, its value is constant: remove the precondition if it holds, and
  // otherwise the parameter.
  const std::vector<design::FabricEdit> current_values = design::list_fabric_values(initial_fabric_);
  for (TunableParameter& parameter : parameters_) {
    if (!parameter.precondition ||
        std::ranges::count(parameters_, parameter.precondition->key, &TunableParameter::key) > 0)
      continue;
    if (std::ranges::count(current_values, *parameter.precondition) == 0) parameter.values.clear();
    parameter.precondition.reset();
  }
  std::erase_if(parameters_, [](const TunableParameter& parameter) { return parameter.values.empty(); });
}

Configuration SearchSpace::get_initial_configuration() const {
  Configuration configuration(parameters_.size());
  std::ranges::transform(parameters_, configuration.begin(), &TunableParameter::initial_index);
  return configuration;
}

Configuration SearchSpace::reset_inactive_parameters(Configuration configuration) const {
  for (std::size_t index = 0; index < parameters_.size(); ++index) {
    const auto& condition = parameters_[index].precondition;
    if (!condition) continue;
    const auto other = std::ranges::find(parameters_, condition->key, &TunableParameter::key);
    if (other->values[configuration[other - parameters_.begin()]] != condition->value)
      configuration[index] = parameters_[index].initial_index;
  }
  return configuration;
}

std::optional<Fabric> SearchSpace::make_fabric(const Configuration& configuration) const {
  std::vector<design::FabricEdit> edits;
  for (std::size_t index = 0; index < parameters_.size(); ++index) {
    const TunableParameter& parameter = parameters_[index];
    if (configuration[index] != parameter.initial_index)
      edits.push_back({parameter.key, parameter.values[configuration[index]]});
  }
  Fabric fabric = initial_fabric_;
  design::apply_fabric_edits(fabric, edits);
  const SwitchSettings& current = fabric.switch_settings;
  const SwitchSettings& before = initial_fabric_.switch_settings;
  if (!network::uses_ecn_marking(fabric) || !current.ecn_min) return fabric;

  if (current.ecn_max && current.ecn_max == before.ecn_max && current.ecn_min > before.ecn_min &&
      !is_ecn_max_fixed_)
    design::apply_fabric_edit(fabric, {"ecn_max", std::max(*current.ecn_max, *current.ecn_min * 2)});
  if (current.ecn_max && current.ecn_max < current.ecn_min) return std::nullopt;
  // Require ecn_min to be at most half of `xoff_threshold`, so that senders slow down before PFC pauses. The
  // values of `initial_fabric_` are exempt.
  const auto xoff_threshold = compute_xoff_threshold(fabric);
  if (xoff_threshold && *current.ecn_min * 2 > *xoff_threshold &&
      (current.ecn_min > before.ecn_min || xoff_threshold < compute_xoff_threshold(initial_fabric_)))
    return std::nullopt;
  return fabric;
}

std::vector<KeyChange> SearchSpace::list_changes(const Configuration& configuration) const {
  const std::vector<design::FabricEdit> before = design::list_fabric_values(original_fabric_);
  const std::vector<design::FabricEdit> initial = design::list_fabric_values(initial_fabric_);
  const std::vector<design::FabricEdit> after = design::list_fabric_values(*make_fabric(configuration));
  std::vector<KeyChange> changes;
  for (std::size_t index = 0; index < before.size(); ++index) {
    if (before[index] == after[index]) continue;
    KeyChange& change =
        changes.emplace_back(KeyChange{before[index].key, before[index].value, after[index].value});
    if (before[index] == initial[index]) continue;
    const auto fix = std::ranges::find(required_fixes_, change.key, &KeyChange::key);
    change.requirement = fix != required_fixes_.end() ? fix->requirement : RoceRequirement::DeviceGranularity;
  }
  return changes;
}

}  // namespace fabricast::tune
