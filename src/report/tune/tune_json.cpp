#include <cmath>

#include "report/common/json_document.hpp"
#include "report/tune/tune_messages.hpp"
#include "report/tune/tune_report.hpp"

namespace fabricast::report {
namespace {

/// Serializes `value` as a string, or as null if it is unset or an empty list.
Json make_fabric_value_json(const design::FabricValue& value) {
  const std::string text = design::format_fabric_value(value);
  return text.empty() ? Json() : Json(text);
}

Json make_seed_range_json(tune::SeedRange seeds) {
  return {{"first", seeds.first_seed}, {"count", seeds.seed_count}};
}

Json make_evaluation_measurement_json(const tune::EvaluationMeasurement& measurement) {
  Json json{{"name", measurement.label}, {"weight", measurement.weight}, {"gpus", measurement.gpu_count}};
  if (measurement.scaled_and_full_sizes)
    json.update({{"size_bytes", measurement.scaled_and_full_sizes->first.count()},
                 {"job_size_bytes", measurement.scaled_and_full_sizes->second.count()}});
  return json;
}

Json make_validation_sample_json(const tune::ValidationSample& sample, sim::EngineKind engine) {
  Json json{{"times_s", to_json_array(sample.times, to_seconds)}, {"stalls", sample.stall_count}};
  if (engine == sim::EngineKind::Packet) {
    json.update({{"latency_p99_s", to_seconds(sample.latency_p99)},
                 {"pauses", sample.mean_pause_count},
                 {"ecn_marks", sample.mean_ecn_mark_count},
                 {"drops", sample.mean_drop_count}});
  }
  return json;
}

Json make_tuning_validation_json(const tune::TuningValidation& validation) {
  const auto make_gain_json = [&](double tune::PairedGain::* field) {
    return validation.gain ? Json(*validation.gain.*field) : Json();
  };
  return {{"engine", get_enum_name(validation.engine)},
          {"whole", validation.is_full_scale},
          {"seeds", make_seed_range_json(validation.seeds)},
          {"parts", to_json_array(validation.measurements, make_evaluation_measurement_json)},
          {"before", make_validation_sample_json(validation.sample_before, validation.engine)},
          {"after", make_validation_sample_json(validation.sample_after, validation.engine)},
          {"gain", make_gain_json(&tune::PairedGain::mean_gain)},
          {"gain_low", make_gain_json(&tune::PairedGain::lower_bound)},
          {"gain_high", make_gain_json(&tune::PairedGain::upper_bound)}};
}

Json make_tuned_change_json(const tune::TunedChange& change) {
  return {
      {"key", change.key},
      {"before", make_fabric_value_json(change.value_before)},
      {"after", design::format_fabric_value(change.value_after)},
      {"worth_share", change.revert_slowdown && std::isfinite(*change.revert_slowdown)
                          ? Json(*change.revert_slowdown)
                          : Json()},
      {"put_back_to", make_fabric_value_json(change.revert_value)},
      {"required_as", change.requirement ? Json(describe_requirement(*change.requirement).message) : Json()},
      {"required_code", change.requirement ? Json(describe_requirement(*change.requirement).code) : Json()}};
}

}  // namespace

std::string format_json_report(const tune::TuneResult& result, std::span<const formats::QosFileText> files,
                               const Warnings& warnings) {
  const auto make_mode_json = [&](const tune::BalancingOption& option) {
    const auto slowdown_entry = result.mode_slowdowns.find(option.mode);
    return Json{
        {"mode", get_enum_name(option.mode)},
        {"chosen", option.mode == result.tuned_fabric.load_balancing},
        {"needs", describe_balancing_requirements(option.mode, result.tuned_fabric)},
        {"extra_time_share",
         slowdown_entry != result.mode_slowdowns.end() ? Json(slowdown_entry->second) : Json()},
        {"left_out_reason",
         option.exclusion_reason ? Json(describe_exclusion(*option.exclusion_reason).message) : Json()},
        {"left_out_code",
         option.exclusion_reason ? Json(describe_exclusion(*option.exclusion_reason).code) : Json()}};
  };
  const CodedMessage summary = describe_summary(result);
  const Json search{{"engine", get_enum_name(result.engine)},
                    {"keys", result.searched_keys},
                    {"slice", to_json_array(result.scaled_measurements, make_evaluation_measurement_json)},
                    {"probed", to_json_array(result.probe_measurements, make_evaluation_measurement_json)},
                    {"seeds", make_seed_range_json(result.search_seeds)},
                    {"tunings", result.configuration_count},
                    {"simulations", result.simulation_count},
                    {"budget_s", to_seconds(result.budget)},
                    {"budget_packets", to_seconds(result.budget) * tune::kTuningPacketsPerSecond},
                    {"work_packets", std::round(result.total_packet_cost)},
                    {"end", get_enum_name(result.stop_reason)}};
  return format_json_document(
      {{"fabric", result.fabric},
       {"real_gain", result.has_significant_gain},
       {"summary", summary.message},
       {"summary_code", summary.code},
       {"changes", to_json_array(result.changes, make_tuned_change_json)},
       {"checks", to_json_array(result.validations, make_tuning_validation_json)},
       {"rejected",
        result.rejected_validation ? make_tuning_validation_json(*result.rejected_validation) : Json()},
       {"load_balancing", to_json_array(result.balancing_options, make_mode_json)},
       {"search", search},
       {"files", to_json_array(files,
                               [](const formats::QosFileText& file) {
                                 return Json{{"name", file.file_name}, {"text", file.text}};
                               })}},
      warnings);
}

}  // namespace fabricast::report
