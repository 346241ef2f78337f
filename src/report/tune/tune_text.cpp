#include <algorithm>
#include <cmath>
#include <format>
#include <utility>

#include "base/quantity_format.hpp"
#include "base/strings.hpp"
#include "report/common/text_fragments.hpp"
#include "report/common/text_table.hpp"
#include "report/tune/roce_configuration.hpp"
#include "report/tune/tune_messages.hpp"
#include "report/tune/tune_report.hpp"

namespace fabricast::report {
namespace {

std::string format_seed_range(tune::SeedRange seeds) {
  return seeds.seed_count == 1 ? std::format("seed {}", seeds.first_seed)
                               : std::format("seeds {} to {}", seeds.first_seed, seeds[seeds.seed_count - 1]);
}

/// Formats `fraction` as a percentage with one decimal, and never as "-0.0%".
std::string format_rounded_percent(double fraction, bool show_plus_sign = false) {
  const double percent = (std::round(fraction * 1000) / 10) + 0.0;
  return std::format("{}{:.1f}%", show_plus_sign && percent >= 0 ? "+" : "", percent);
}

std::string describe_tuning_gain(const tune::TuningValidation& validation) {
  if (validation.sample_before.stall_count > 0 || validation.sample_after.stall_count > 0) {
    return std::format("finishes on {} of {} seeds, against {} before",
                       validation.seeds.seed_count - validation.sample_after.stall_count,
                       validation.seeds.seed_count,
                       validation.seeds.seed_count - validation.sample_before.stall_count);
  }
  const tune::PairedGain& gain = *validation.gain;
  if (gain.lower_bound == 0 && gain.upper_bound == 0) return "takes the same time";
  const bool is_slower = gain.mean_gain < -0.0005;
  return std::format("takes {} {} time ({} to {}, with 95% confidence)",
                     format_rounded_percent(std::abs(gain.mean_gain)), is_slower ? "more" : "less",
                     format_rounded_percent(is_slower ? -gain.upper_bound : gain.lower_bound),
                     format_rounded_percent(is_slower ? -gain.lower_bound : gain.upper_bound));
}

std::string describe_tuning_validation(const tune::TuningValidation& validation) {
  return std::format(
      "{}{} {}",
      validation.is_full_scale ? (validation.measurements.size() > 1 ? "the work" : "the job") : "the slice",
      validation.engine == sim::EngineKind::Flow ? ", on the flow engine," : "",
      describe_tuning_gain(validation));
}

std::string describe_evaluation_measurements(std::span<const tune::EvaluationMeasurement> measurements) {
  std::vector<std::string> descriptions;
  for (const tune::EvaluationMeasurement& measurement : measurements) {
    const auto& [size, job_size] = *measurement.scaled_and_full_sizes;
    std::string& description = descriptions.emplace_back(
        std::format("{} of {}", sanitize_text(measurement.label), format_quantity(size)));
    if (size != job_size) description += std::format(" in place of {}", format_quantity(job_size));
    if (measurement.gpu_count > 0)
      description += std::format(" on {}", format_count(measurement.gpu_count, "GPU"));
    description += std::format(" ({})", describe_network_design(measurement.network));
  }
  return join(descriptions, "; ");
}

std::string_view describe_stop_reason(tune::SearchStopReason reason) {
  using enum tune::SearchStopReason;
  switch (reason) {
    case Converged:
      return "until it converged";
    case BudgetExhausted:
      return "until the budget ran out";
    case Timeout:
      return "until the timeout";
  }
  std::unreachable();
}

std::string format_search_lines(const tune::TuneResult& result) {
  std::string text = format_paragraph(
      std::format(
          "{} on {}, {}. With the checks that is {} and {:.0f}% of the budget of {}",
          format_count(result.configuration_count, "tuning"), format_seed_range(result.search_seeds),
          describe_stop_reason(result.stop_reason), format_count(result.simulation_count, "simulation"),
          100 * result.total_packet_cost / (to_seconds(result.budget) * tune::kTuningPacketsPerSecond),
          format_quantity(result.budget)),
      "Search   ");
  text += format_paragraph(join(result.searched_keys, ", "), "Keys     ");
  if (result.engine == sim::EngineKind::Flow)
    return text + format_paragraph("flow, with its probes: the budget is too small for packets", "Engine   ");
  text += format_engine_line(result.engine);
  if (result.scaled_measurements.empty()) return text;
  text += format_paragraph("The whole job is too large for the budget, so the search ran " +
                               describe_evaluation_measurements(result.scaled_measurements),
                           "Slice    ");
  return text + format_paragraph(result.probe_measurements.empty()
                                     ? "none: the budget is too small for them, or flow.probes is off"
                                     : "Each step was also weighed on the flow engine and its probes, with " +
                                           describe_evaluation_measurements(result.probe_measurements),
                                 "Probes   ");
}

std::string format_tuning_validation_table(const tune::TuningValidation& validation) {
  if (validation.sample_before.times.empty()) return "";
  std::vector<TextRow> rows{
      {std::format("{} engine, {}", get_enum_name(validation.engine), format_seed_range(validation.seeds)),
       "before", "after"}};
  for (std::size_t measurement_index = 0; measurement_index < validation.measurements.size();
       ++measurement_index) {
    rows.push_back({sanitize_text(validation.measurements[measurement_index].label),
                    format_precise_time(validation.sample_before.times[measurement_index]),
                    format_precise_time(validation.sample_after.times[measurement_index])});
  }
  const auto add_counter_row = [&](const char* label, double tune::ValidationSample::* count) {
    rows.push_back({label, format_integer(std::llround(validation.sample_before.*count)),
                    format_integer(std::llround(validation.sample_after.*count))});
  };
  if (validation.engine == sim::EngineKind::Packet) {
    rows.push_back({"p99 packet latency", format_quantity(validation.sample_before.latency_p99),
                    format_quantity(validation.sample_after.latency_p99)});
    add_counter_row("pauses", &tune::ValidationSample::mean_pause_count);
    add_counter_row("marks", &tune::ValidationSample::mean_ecn_mark_count);
    add_counter_row("drops", &tune::ValidationSample::mean_drop_count);
  }
  return "\n" + format_table(rows, "lrr", "  ");
}

std::string format_change_reason(const tune::TunedChange& change) {
  if (change.revert_slowdown) {
    const std::string baseline_text = change.revert_value == design::FabricValue()
                                          ? "without it"
                                          : "at " + design::format_fabric_value(change.revert_value);
    return std::isfinite(*change.revert_slowdown)
               ? std::format("{} {}", format_rounded_percent(*change.revert_slowdown, true), baseline_text)
               : "many times as long " + baseline_text;
  }
  return change.requirement ? "audit: " + describe_requirement(*change.requirement).message
                            : "it keeps the thresholds in order";
}

std::string format_tuned_changes(const tune::TuneResult& result) {
  if (result.changes.empty()) return "";
  std::vector<TextRow> rows{{"change", "from", "to", "why"}};
  for (const tune::TunedChange& change : result.changes) {
    const std::string before = design::format_fabric_value(change.value_before);
    rows.push_back({change.key, before.empty() ? "default" : before,
                    design::format_fabric_value(change.value_after), format_change_reason(change)});
  }
  return "\n" + format_table(rows, "lrrl", "  ");
}

std::string describe_balancing_option(const tune::TuneResult& result, const tune::BalancingOption& option) {
  if (option.mode == result.tuned_fabric.load_balancing) return "Chosen";
  if (option.exclusion_reason) return "Excluded: " + describe_exclusion(*option.exclusion_reason).message;
  const auto slowdown_entry = result.mode_slowdowns.find(option.mode);
  if (slowdown_entry == result.mode_slowdowns.end())
    return result.scaled_measurements.empty()
               ? "No gain was found with it"
               : "No gain was found with it on the slice, which may be too small to show one";
  return std::format("The best found with it takes {} {} time",
                     format_rounded_percent(std::abs(slowdown_entry->second)),
                     slowdown_entry->second < 0 ? "less" : "more");
}

std::string format_balancing_options(const tune::TuneResult& result) {
  std::string text = result.balancing_options.empty() ? "" : "\nLoad balancing\n";
  for (const tune::BalancingOption& option : result.balancing_options) {
    text += format_paragraph(std::format("{}. It needs {}.", describe_balancing_option(result, option),
                                         describe_balancing_requirements(option.mode, result.tuned_fabric)),
                             std::format("  {:<10}", get_enum_name(option.mode)));
  }
  return text;
}

}  // namespace

std::vector<formats::QosFileText> make_generic_tuned_files(const tune::TuneResult& result,
                                                           std::string_view name) {
  const Fabric& tuned = result.tuned_fabric;
  std::vector<formats::QosFileText> files;
  if (tuned.framing.format == FrameFormat::InfiniBand || tuned.framing.format == FrameFormat::RoceV2) {
    files.push_back({"nccl.env", std::format("export NCCL_IB_QPS_PER_CONNECTION={}\n"
                                             "export NCCL_IB_ADAPTIVE_ROUTING={:d}\n",
                                             tuned.qps, tuned.load_balancing == LoadBalancing::Adaptive)});
  }
  tune::RocePlan plan{result.fabric};
  for (const tune::TunedChange& change : result.changes)
    plan.fabric_edits.push_back({change.key, change.value_after});
  files.push_back({"fabric.toml", format_scenario_fragment(plan, name)});
  return files;
}

CodedMessage describe_summary(const tune::TuneResult& result) {
  std::vector<std::string> descriptions(result.validations.size());
  std::ranges::transform(result.validations, descriptions.begin(), describe_tuning_validation);
  const std::string validations_text =
      std::format("n seeds that the search did not use, {}.", join_list(descriptions, "and"));
  if (result.has_significant_gain) return {"significant-gain", "O" + validations_text};
  if (tune::is_gain_confirmed(result.validations))
    return {"scaled-gain-only",
            "There is no real gain for the job as a whole, only for its slice. O" + validations_text};
  std::string text = "There is no real gain.";
  if (result.rejected_validation) {
    text += std::format(" The search's best did not hold up on fresh seeds, where {}, so it is dropped.",
                        describe_tuning_validation(*result.rejected_validation));
  }
  if (result.changes.empty()) return {"no-gain", text + " Keep the settings as they are."};
  const bool only_required_fixes = std::ranges::none_of(
      result.changes, [](const tune::TunedChange& change) { return change.revert_slowdown.has_value(); });
  return {"required-changes",
          std::format("{} The changes are what `audit` asks for{}. With them, o{}", text,
                      only_required_fixes ? "" : ", and what wins back some of the time that this costs",
                      validations_text)};
}

std::string format_text_report(const Scenario& scenario, const tune::TuneResult& result,
                               std::span<const formats::QosFileText> files, const std::string& directory) {
  std::string text = format_cluster_line(scenario);
  text += format_paragraph(
      std::format("{}: {}", sanitize_text(result.fabric), describe_network_design(result.network)),
      "Fabric   ");
  text +=
      format_search_lines(result) + "\n" + format_paragraph(describe_summary(result).message, "Result   ");
  if (!result.changes.empty()) {
    for (const tune::TuningValidation& validation : result.validations)
      text += format_tuning_validation_table(validation);
  }
  text += format_tuned_changes(result) + format_balancing_options(result);
  if (std::ranges::count(result.changes, "load_balancing", &tune::TunedChange::key) > 0)
    text += "  With --keep load_balancing, the rest is tuned for the mode that you have.\n";
  text += "\n";
  if (!directory.empty()) return text + format_text_report(files, directory);
  if (result.changes.empty()) return text.substr(0, text.size() - 1);
  std::vector<std::string> names(files.size());
  std::ranges::transform(files, names.begin(), &formats::QosFileText::file_name);
  return text +
         format_paragraph(
             std::format("Add this to the scenario. -o DIRECTORY writes {}.", join_list(names, "and"))) +
         "\n" + files.back().text;
}

}  // namespace fabricast::report
