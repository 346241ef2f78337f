#include "config/goal_loader.hpp"

#include <algorithm>
#include <format>

#include "base/strings.hpp"
#include "config/catalog.hpp"
#include "config/offer_loader.hpp"
#include "config/schema.hpp"
#include "scenario/unused_key_checker.hpp"

namespace fabricast::config {
namespace {

bool has_training_steps(const JobSpec& job) {
  return job.kind == JobKind::Training || job.kind == JobKind::Trace || job.kind == JobKind::CommFraction;
}

void resolve_goal_job(GoalSettings& goal, const std::vector<JobSpec>& jobs) {
  if (goal.total_tokens && goal.total_steps)
    throw InputError(goal.origins.get_location("steps"), "[goal] has both tokens and steps",
                     "keep one of them");
  if (!goal.total_tokens && !goal.total_steps) {
    for (const char* key : {"job", "deadline_days", "late_per_day"}) {
      if (!goal.origins.is_user_specified(key)) continue;
      throw InputError(goal.origins.get_location(key),
                       std::format("{} requires the length of the run, as tokens or steps", key),
                       "add a line such as tokens = 15e12 to [goal]");
    }
    return;
  }
  if (jobs.empty()) return;
  const Location location =
      goal.origins.get_location(goal.job_name.empty() ? (goal.total_tokens ? "tokens" : "steps") : "job");
  const auto job =
      goal.job_name.empty()
          ? static_cast<std::size_t>(std::ranges::find_if(jobs, has_training_steps) - jobs.begin())
          : find_job_indices(trim_whitespace(goal.job_name), jobs, location).front();
  if (job == jobs.size() || !has_training_steps(jobs[job]))
    throw InputError(location, "tokens and steps in [goal] require a job that has training steps",
                     "add a training job or a trace, or select one with job in [goal]");
  goal.job_index = job;
}

/// Throws InputError if `scenario.cost.skills` has a skill that no fabric requires. A misspelled skill would
/// otherwise add a training cost for a skill that the team has.
void validate_team_skills(const Scenario& scenario) {
  std::vector<std::string> known_skills;
  for (const Fabric& fabric : scenario.fabrics) {
    for (const std::string& skill : fabric.operational_profile.required_skills) {
      if (!std::ranges::contains(known_skills, skill)) known_skills.push_back(skill);
    }
  }
  for (const std::string& skill : *scenario.cost.skills)
    get_name_index(skill, known_skills, "skill", scenario.cost.origins.get_location("skills"));
}

void validate_ownership_model(const Scenario& scenario) {
  const Gpu& gpu = scenario.cluster.gpu;
  if (gpu.hourly_rent) {
    validate_price_range(gpu, "hourly_rent", *gpu.hourly_rent, gpu.hourly_rent_high);
  } else if (scenario.cost.ownership_model == OwnershipModel::Rented) {
    throw InputError(
        scenario.cost.origins.get_location("tenure"), std::format("gpu {} has no hourly_rent", gpu.name),
        std::format("set it, as in {} gpu.{}.hourly_rent=2.50USD", refer_to_option("set"), gpu.name));
  }
}

}  // namespace

void resolve_goal(Scenario& scenario, Warnings& warnings) {
  resolve_goal_job(scenario.goal, scenario.jobs);
  validate_ownership_model(scenario);
  if (scenario.cost.skills) validate_team_skills(scenario);
  const RequirementSettings& requirements = scenario.requirements;
  for (const auto& [key, capabilities] : {std::pair("must", &requirements.mandatory_capabilities),
                                          {"should", &requirements.optional_capabilities}}) {
    if (scenario.cost.skills || !std::ranges::contains(*capabilities, Capability::ExistingSkills)) continue;
    throw InputError(requirements.origins.get_location(key),
                     "the requirement existing-skills needs the list of the team's skills",
                     R"(add a line such as skills = ["ethernet", "roce"] to [cost])");
  }

  const bool is_owned = scenario.cost.ownership_model == OwnershipModel::Owned;
  const UnusedKeyChecker warn_unused_gpu_key_if(scenario.cluster.gpu.origins, warnings);
  warn_unused_gpu_key_if(is_owned, "hourly_rent", "the GPUs are owned unless [cost] has tenure = \"rented\"");
  warn_unused_gpu_key_if(!is_owned, "hourly_cost", "rented GPUs cost their hourly_rent");
  UnusedKeyChecker(scenario.cost.origins, warnings)(!scenario.cost.skills, "learning_weeks",
                                                    "[cost] lists no skills");
  const UnusedKeyChecker warn_unused_if(scenario.reliability.origins, warnings);
  const bool simulates_checkpoints =
      scenario.storage.enabled && scenario.storage.checkpoint_mode != Checkpointing::None;
  for (const auto& [key, origin] : scenario.reliability.origins.get_all_origins()) {
    warn_unused_if(key != "failures" && !scenario.reliability.includes_failures, key,
                   "failures are not counted");
    warn_unused_if(key.starts_with("checkpoint") && simulates_checkpoints, key,
                   "[storage] simulates the checkpoints");
  }
}

}  // namespace fabricast::config
