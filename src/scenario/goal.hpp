// The [goal] and [requirements] sections: the ranking objective and non-performance requirements.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "base/enum_names.hpp"
#include "scenario/param.hpp"

namespace fabricast::inline scenario {

enum class RankBy { Cost, Completion };
constexpr auto get_enum_names(RankBy /*unused*/) {
  using enum RankBy;
  return make_enum_names<RankBy>({{Cost, "cost"}, {Completion, "time"}});
}

/// The ranking objective, and the size and deadline of the training run. Day counts are doubles, because a
/// run can exceed the range of Duration.
struct GoalSettings {
  RankBy rank_by = RankBy::Cost;
  std::string job_name;
  std::optional<double> total_tokens;
  std::optional<double> total_steps;
  std::optional<double> deadline_days;
  std::optional<Usd> late_penalty_per_day;
  double compute_error = 0.06;
  Origins origins;

  /// Index of the job that `job_name` names; unset unless `total_tokens` or `total_steps` is set.
  std::optional<std::size_t> job_index;
};
void declare_params(Params& params, GoalSettings& goal);

/// A fabric feature that simulation does not measure.
enum class Capability {
  MultiVendor,
  ExistingSkills,
  TenantIsolation,
  Encryption,
  IpIntegration,
  Telemetry,
  UpgradePath,
  ReferenceDesign,
  Maturity
};
constexpr auto get_enum_names(Capability /*unused*/) {
  using enum Capability;
  return make_enum_names<Capability>({{MultiVendor, "multi-vendor"},
                                      {ExistingSkills, "existing-skills"},
                                      {TenantIsolation, "tenant-isolation"},
                                      {Encryption, "encryption"},
                                      {IpIntegration, "ip-integration"},
                                      {Telemetry, "telemetry"},
                                      {UpgradePath, "upgrade-path"},
                                      {ReferenceDesign, "reference-design"},
                                      {Maturity, "maturity"}});
}
/// Returns the display text of `capability`, such as "encryption at line rate".
std::string_view get_capability_description(Capability capability);

/// The skills and tuning effort that a fabric requires, and its capabilities.
struct OperationalProfile {
  std::vector<std::string> required_skills;
  double tuning_weeks = 0;
  std::vector<Capability> supported_capabilities;
  std::vector<Capability> partially_supported_capabilities;
  std::vector<std::string> reference_design_gpus;
};
void declare_params(Params& params, OperationalProfile& profile);

struct RequirementSettings {
  std::vector<Capability> mandatory_capabilities;
  std::vector<Capability> optional_capabilities;
  Origins origins;
};
void declare_params(Params& params, RequirementSettings& requirements);

}  // namespace fabricast::inline scenario
