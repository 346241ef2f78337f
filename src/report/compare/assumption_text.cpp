// Formats each assumption of a Decision as a CodedMessage.
#include <cmath>
#include <format>
#include <variant>

#include "base/quantity_format.hpp"
#include "base/strings.hpp"
#include "report/compare/decision_text.hpp"

namespace fabricast::report {
namespace {

namespace assumption = compare::assumption;

std::string format_fault_intervals(std::span<const Duration> intervals) {
  std::vector<std::string> texts;
  for (const Duration interval : intervals) {
    const double interval_s = to_seconds(interval);
    texts.push_back(interval_s >= 3600 ? std::format("{:g} h", interval_s / 3600)
                                       : std::format("{:g} s", interval_s));
  }
  return join_list(texts, "or");
}

std::string describe_fault_model(const assumption::NetworkState& item) {
  using enum assumption::NetworkState::FaultModel;
  switch (item.fault_model) {
    case None:
      break;
    case Permanent:
      return "The faults are active in every step.";
    case Amortized:
      return std::format(
          "Permanent faults are active in every step. The time lost at a fault's onset, or until it ends, is "
          "charged once per {} (fault.every), and recovery times are mostly assumed.",
          format_fault_intervals(item.recurrence_intervals));
    case PermanentOnlyForServing:
      return "Permanent faults are active throughout; the time that a serving job loses at a fault's onset "
             "is excluded.";
    case InEveryRun:
      return "The faults occur in every run of the job, and recovery times are mostly assumed.";
  }
  return "No link fails during a step.";
}

struct AssumptionFormatter {
  const compare::CandidateCost& best;

  std::string operator()(const assumption::WorkloadMix& item) const {
    std::string text =
        "The workload is what each job completes in one cluster hour, at its share of the GPU-hours and its "
        "best speed on any candidate. GPU-hours that a job saves are valued at their price.";
    if (item.has_time_shared_jobs)
      text +=
          " A job with a share contends only with copies of itself; jobs that set only gpus contend with "
          "each other.";
    if (item.has_background_flows)
      text += " A flow file is background traffic, and its own time is not priced.";
    return text;
  }

  std::string operator()(const assumption::PoolUtilization& /*unused*/) const {
    return "Every pool is fully utilized. That pools cannot share GPUs is not priced, which favours pools.";
  }

  std::string operator()(const assumption::TraceReplay& item) const { return item.description; }

  std::string operator()(const assumption::CommunicationOnly& /*unused*/) const {
    return std::format(
        "{} did nothing but this communication, which overstates the value of speed; compare a training job "
        "before buying.",
        best.jobs.size() > 1 ? "A collective or traffic job is priced as if its GPUs"
                             : "The cluster is priced as if it");
  }

  std::string operator()(const assumption::MemoryFits& item) const {
    return std::format("This parallelism strategy can run, although it needs an estimated {} on a GPU of {}.",
                       format_binary_size(item.required_memory), format_binary_size(item.available_memory));
  }

  std::string operator()(const assumption::AutoSelectedParallelism& item) const {
    return std::format(
        "fabricast selected {}. A smaller batch or less overlap exposes more network time, so set your own "
        "values.",
        join_list(item.selected_keys, "and"));
  }

  std::string operator()(const assumption::NetworkState& item) const {
    std::string text = describe_fault_model(item);
    if (!best.fault_descriptions.empty())
      text +=
          std::format(" On {}, the first seed has {}.", best.name, join_list(best.fault_descriptions, "and"));
    return text +
           " Buffer and congestion control settings are the catalog's unless you set your own; those of "
           "tuned RoCE are assumed.";
  }

  std::string operator()(const assumption::InSwitchReduction& item) const {
    return std::format(
        "In-switch reduction runs at line rate. No public log of a healthy cluster confirms that, so have it "
        "measured before you pay for it.{}",
        item.alternative_name ? std::format(" Without it, {} would lead.", *item.alternative_name) : "");
  }

  std::string operator()(const assumption::UnvalidatedModel& item) const {
    return std::format(
        "No published benchmark validates the model of {}, so the confidence excludes {} speed advantage.",
        join_list(item.candidate_names, "or"), item.candidate_names.size() > 1 ? "their" : "its");
  }

  std::string operator()(const assumption::CostModel& item) const {
    std::string text =
        std::format("GPUs are {} at ${:.2f} per hour and fully utilized for {:g} years, discounted at {}.",
                    get_enum_name(item.ownership), item.gpu_hour_price.count(), item.service_life_years,
                    format_percent(item.discount_rate));
    if (item.are_skills_assumed) text += " Your team can operate any fabric, unless you set cost.skills.";
    if (item.is_tuning_effort_assumed)
      text += " The tuning effort is assumed, so the confidence excludes a saving in it.";
    if (item.min_goodput.restarts_per_year > 0) {
      text +=
          std::format(" {} restarts per year and their checkpoints leave a goodput of {} ([reliability]).",
                      format_integer(std::llround(item.min_goodput.restarts_per_year)),
                      format_percent(item.min_goodput.fraction));
    }
    return text;
  }

  std::string operator()(const assumption::CatalogPrices& item) const {
    std::string text =
        "Catalog prices are ranges of single-unit web prices; enter your quotes with --prices FILE or as an "
        "[offer.NAME].";
    if (!item.assumed_parts.empty())
      text += std::format(" For {} the price is assumed, at one or both ends of its range.",
                          join_list(item.assumed_parts, "and"));
    return text;
  }

  std::string operator()(const assumption::PairedSamples& /*unused*/) const {
    return "Each Monte Carlo sample is one set of prices, ECMP hash seeds, placement and model error, "
           "applied to every fabric.";
  }
};

}  // namespace

std::vector<CodedMessage> describe_assumptions(const compare::CompareResult& result) {
  const AssumptionFormatter formatter{result.get_choice()};
  std::vector<CodedMessage> messages;
  messages.reserve(result.decision.assumptions.size());
  for (const compare::Assumption& item : result.decision.assumptions)
    messages.push_back({compare::get_code(item), std::visit(formatter, item)});
  return messages;
}

}  // namespace fabricast::report
