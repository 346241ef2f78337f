#include "scenario/goal.hpp"

namespace fabricast::inline scenario {

void declare_params(Params& params, GoalSettings& goal) {
  params.add("rank_by", goal.rank_by, "Ranking objective: cost for the same work, or time to completion");
  params.add("tokens", goal.total_tokens, "Total tokens of the training run, such as 15e12", {1, 1e18});
  params.add("steps", goal.total_steps, "Total steps of the training run, as an alternative to tokens",
             {1, 1e12});
  params.add(
      "job", goal.job_name,
      "Job that tokens or steps refers to, by name or number; default: the first job that runs in steps");
  params.add("deadline_days", goal.deadline_days,
             "Deadline of the training run, in days from the purchase order; default: the completion time of "
             "the fastest candidate",
             {0, 36500});
  params.add("late_per_day", goal.late_penalty_per_day,
             "Cost of each day past the deadline, which is included in the ranking", {Usd(0), Usd(1e10)});
  params.add("compute_error", goal.compute_error,
             "Relative standard deviation of predicted compute time in the Monte Carlo samples (default "
             "fitted: the model's error on published training runs)",
             {0, 1});
}

std::string_view get_capability_description(Capability capability) {
  constexpr auto kDescriptions = std::to_array<std::string_view>(
      {"switches from several vendors", "a team that can already run it", "tenants kept apart by the network",
       "encryption at line rate", "IP storage and BGP operations on the same network",
       "counters and telemetry for every port", "supported firmware and a next generation",
       "a place in the GPU vendor's reference design", "years of use in large clusters"});
  static_assert(kDescriptions.size() == get_enum_names(Capability{}).size());
  return kDescriptions.at(static_cast<std::size_t>(capability));
}

void declare_params(Params& params, OperationalProfile& profile) {
  params.add("skills", profile.required_skills,
             "Skills required to operate this fabric; see skills in [cost]");
  params.add("tuning_weeks", profile.tuning_weeks,
             "Tuning effort until the fabric performs as simulated, in engineer-weeks. Catalog values are "
             "for 1,024 NICs and a team with the required skills",
             {0, 1000});
  params.add("meets", profile.supported_capabilities,
             "Requirements that this fabric meets; see [requirements]");
  params.add("partly_meets", profile.partially_supported_capabilities,
             "Requirements that this fabric meets only with specific products or additional effort");
  params.add("reference_for", profile.reference_design_gpus,
             "GPUs whose vendor publishes a reference architecture with this fabric");
}

void declare_params(Params& params, RequirementSettings& requirements) {
  params.add("must", requirements.mandatory_capabilities,
             "Mandatory requirements; a fabric that fails one is excluded");
  params.add("should", requirements.optional_capabilities,
             "Optional requirements; they are reported and do not affect the ranking");
}

}  // namespace fabricast::inline scenario
