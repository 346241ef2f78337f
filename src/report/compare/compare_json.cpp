#include "report/compare/compare_json.hpp"

#include "report/common/job_json.hpp"
#include "report/common/network_json.hpp"
#include "report/compare/candidate_text.hpp"
#include "report/compare/compare_report.hpp"
#include "report/compare/decision_text.hpp"
#include "report/design/design_json.hpp"
#include "report/simulate/storage_report.hpp"

namespace fabricast::report {
namespace {

Json to_json_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }
Json to_json_or_null(const std::optional<double>& number) { return number ? Json(*number) : Json(); }
Json to_json_or_null(const std::optional<Usd>& amount) { return amount ? Json(amount->count()) : Json(); }

Json make_break_even_json(const compare::BreakEvenAnalysis& analysis) {
  return {{"name", analysis.costlier_name},
          {"base", analysis.baseline_name},
          {"extra_up_front_usd", analysis.extra_upfront_cost.count()},
          {"return_per_year_usd", analysis.annual_return.count()},
          {"payback_years", to_json_or_null(analysis.payback_years)},
          {"break_even_capex_usd", to_json_or_null(analysis.break_even_price)},
          {"comm_share", analysis.exposed_fraction},
          {"break_even_comm_share", to_json_or_null(analysis.break_even_fraction)}};
}

Json make_sensitivity_json(const compare::Sensitivity& sensitivity) {
  return {{"code", get_enum_name(sensitivity.input)},
          {"subject", to_json_or_null(sensitivity.item_name)},
          {"input", describe_sensitivity_input(sensitivity)},
          {"range", describe_sensitivity_range(sensitivity)},
          {"assumed", sensitivity.is_assumed},
          {"margin_at_low", sensitivity.margin_at_low},
          {"margin_at_high", sensitivity.margin_at_high},
          {"flips_to", to_json_or_null(sensitivity.new_best_candidate)}};
}

Json make_requirement_cost_json(const compare::RequirementCost& cost) {
  return {{"requirement", get_enum_name(cost.capability)},
          {"ruled_out", cost.disqualified_candidates},
          {"choice_without", to_json_or_null(cost.best_without_requirement)},
          {"cost_per_year_usd", cost.annual_cost.count()},
          {"time_share", cost.time_fraction}};
}

Json make_time_losses_json(const compare::JobCost& job) {
  const economics::Goodput& goodput = job.goodput;
  Json json{{"goodput", goodput.fraction}};
  if (goodput.restarts_per_year > 0) {
    json["failures"] = {{"restarts_per_year", goodput.restarts_per_year},
                        {"network_restarts_per_year", goodput.network_restarts_per_year},
                        {"detours_per_year", goodput.reroutes_per_year},
                        {"lost_to_network", goodput.get_network_loss_fraction()},
                        {"checkpoint_interval_s", to_seconds(goodput.checkpoint_interval)}};
  }
  if (!job.exposed_breakdown) return json;
  for (std::size_t cause = 0; cause < job.exposed_breakdown->by_cause.size(); ++cause) {
    std::string key(compare::get_enum_names(compare::ExposedTimeCause{}).at(cause));
    std::ranges::replace(key, ' ', '_');
    json["wait_by_cause_s"][key] = to_seconds(job.exposed_breakdown->by_cause.at(cause));
  }
  for (const auto& [dimension, exposed_time] : job.exposed_breakdown->by_dimension)
    json["wait_by_dimension_s"][dimension] = to_seconds(exposed_time);
  return json;
}

Json make_relative_result_json(const compare::CandidateCost& candidate,
                               const compare::RelativeResult& relative_result) {
  Json json{{"cost_per_year_usd", candidate.compute_annual_cost().count()},
            {"idle_per_year_usd", candidate.compute_annual_idle_cost().count()},
            {"margin", relative_result.margin},
            {"margin_low", relative_result.is_eligible ? Json(relative_result.margin_range.first) : Json()},
            {"margin_high", relative_result.is_eligible ? Json(relative_result.margin_range.second) : Json()},
            {"break_even_capex_usd", to_json_or_null(relative_result.break_even_price)},
            {"break_even_discount", to_json_or_null(relative_result.break_even_discount)},
            {"ruled_out", candidate.is_disqualified()}};
  if (candidate.jobs.front().exposed_breakdown &&
      candidate.pools.front().scenario->network.packet_loss_fraction > 0)
    json["loss_per_year_usd"] = candidate.compute_annual_loss_cost().count();
  if (candidate.goal_run) {
    const double days_late =
        std::max(0.0, candidate.compute_completion_days() - candidate.goal_run->deadline_days);
    json["completion_s"] = candidate.compute_completion_days() * 86400;
    json["lateness_usd"] = candidate.get_goal().late_penalty_per_day.value_or(Usd()).count() * days_late;
  }
  for (const compare::RequirementStatus& status : candidate.requirement_statuses)
    json["requirements"][std::string(get_enum_name(status.capability))] =
        get_enum_name(status.compliance_level);
  return json;
}

Json make_coded_message_json(const CodedMessage& item) {
  return {{"code", item.code}, {"message", item.message}};
}

/// Serializes the blockers of `result` in order of precedence, then its caveats. The `blocking` key
/// distinguishes them.
Json make_caveats_json(const compare::CompareResult& result) {
  Json json = Json::array();
  for (const bool is_blocking : {true, false}) {
    for (const CodedMessage& item : is_blocking ? describe_blockers(result) : describe_caveats(result))
      json.emplace_back(make_coded_message_json(item))["blocking"] = is_blocking;
  }
  return json;
}

Json make_decision_json(const compare::CompareResult& result) {
  const compare::Decision& decision = result.decision;
  const auto& validated = decision.validated_choice;
  const std::vector<CodedMessage> reasons = describe_reasons(result);
  const std::vector<CodedMessage> assumptions = describe_assumptions(result);
  Json saving;
  if (const auto& yearly_saving = decision.annual_saving)
    saving = {{"over", yearly_saving->other_name},
              {"per_year_usd", yearly_saving->amount.count()},
              {"low_usd", yearly_saving->amount_p5.count()},
              {"high_usd", yearly_saving->amount_p95.count()}};
  Json joint_cost;
  if (decision.joint_requirement_cost) {
    joint_cost = make_requirement_cost_json(*decision.joint_requirement_cost);
    for (const char* key : {"requirement", "ruled_out"}) joint_cost.erase(key);
  }
  return {{"choice", decision.choice},
          {"decisive", decision.is_decisive()},
          {"rank_by", get_enum_name(result.get_choice().get_goal().rank_by)},
          {"runner_up", to_json_or_null(decision.runner_up)},
          {"margin", decision.margin},
          {"margin_low", decision.margin_p5},
          {"margin_high", decision.margin_p95},
          {"rival", to_json_or_null(decision.best_other_hardware)},
          {"rival_margin", decision.other_hardware_margin},
          {"confidence", decision.confidence},
          {"hardware_confidence", decision.hardware_confidence},
          {"hardware_decisive", decision.is_hardware_decisive()},
          {"rests_on_assumptions", decision.relies_on_assumptions()},
          {"proven_choice", validated ? Json(validated->name) : Json()},
          {"proven_confidence", validated ? Json(validated->confidence) : Json()},
          {"deciding_job", to_json_or_null(decision.deciding_job)},
          {"saving", saving},
          {"premium", decision.break_even ? make_break_even_json(*decision.break_even) : Json()},
          {"sensitivities", to_json_array(decision.sensitivities, make_sensitivity_json)},
          {"requirement_costs", to_json_array(decision.requirement_costs, make_requirement_cost_json)},
          {"joint_requirement_cost", joint_cost},
          {"summary", format_decision_summary(result)},
          {"caveats", make_caveats_json(result)},
          {"money", format_cost_statements(result)},
          {"reasons", get_messages(reasons)},
          {"coded_reasons", to_json_array(reasons, make_coded_message_json)},
          {"flips", format_sensitivity_statements(result)},
          {"requirements", format_requirement_statements(result)},
          {"assumptions", get_messages(assumptions)},
          {"coded_assumptions", to_json_array(assumptions, make_coded_message_json)}};
}

Json make_acceptance_test_json(const compare::AcceptanceTest& run) {
  return {{"pool", run.pool_index},
          {"collective", get_enum_name(run.collective)},
          {"gpus", run.gpu_count},
          {"size_bytes", run.message_size.count()},
          {"time_s", to_seconds(run.predicted_time)},
          {"busbw_bytes_per_s", run.bus_bandwidth.count()},
          {"most_time_s", to_seconds(run.predicted_time) * run.tolerance_factor},
          {"least_busbw_bytes_per_s", run.bus_bandwidth.count() / run.tolerance_factor}};
}

Json make_report_diff_json(const compare::ReportDiff& changes) {
  const auto make_metric_json = [](const compare::ChangedMetric& metric) {
    return Json{{"name", metric.candidate_name},
                {"key", metric.json_key},
                {"before", metric.value_before},
                {"now", metric.value_after}};
  };
  return {{"date", changes.date},
          {"version", changes.version},
          {"choice_before", changes.decision_before.choice},
          {"verdict_changed", changes.has_decision_changed()},
          {"added", changes.added_candidates},
          {"gone", changes.removed_candidates},
          {"figures", to_json_array(changes.changed_metrics, make_metric_json)},
          {"summary", format_diff_summary(changes)}};
}

Json make_engine_check_json(const compare::EngineCheck& check) {
  return {{"fabric", check.candidate_name},
          {"job", check.job_index},
          {"dimension", check.operation.purpose.empty() ? Json() : Json(check.operation.purpose)},
          {"operation", check.operation.name},
          {"algorithm", check.algorithm.empty() ? Json() : Json(check.algorithm)},
          {"size_bytes", check.operation.message_size.count()},
          {"slice_size_bytes", check.message_size.count()},
          {"slice_gpus", check.gpu_count},
          {"slice_tiers", check.network.tiers.size()},
          {"slice_oversubscription", to_json_array(check.network.get_clos_tiers(),
                                                   std::mem_fn(&network::ClosTier::get_oversubscription))},
          {"flow_time_s", to_seconds(check.flow_time)},
          {"packet_time_s", to_seconds(check.packet_time)},
          {"gap", check.compute_relative_error()},
          {"network", make_packet_totals_json(check.packet_totals)}};
}

Json make_verification_json(const compare::CompareResult& result) {
  const compare::Verification& verification = *result.verification;
  const auto make_fabric_json = [](const compare::CorrectedCandidate& fabric) {
    return Json{{"name", fabric.name},
                {"gap", fabric.relative_error},
                {"corrected_time_s",
                 fabric.job_times.size() == 1 ? Json(to_seconds(fabric.job_times.front())) : Json()},
                {"corrected_job_times_s", to_json_array(fabric.job_times, to_seconds)}};
  };
  return {{"checks", to_json_array(verification.checks, make_engine_check_json)},
          {"fabrics", to_json_array(verification.corrected_candidates, make_fabric_json)},
          {"choice", verification.corrected_choice},
          {"confidence", verification.corrected_confidence},
          {"stands", verification.is_confirmed},
          {"summary", format_verification_summary(result)}};
}

/// Serializes the cost keys of `job`. make_candidate_json() copies them to the top level of a single-job
/// candidate, and sets them to null for a multi-job candidate, because tokens of different jobs are not
/// comparable.
Json make_job_cost_json(const compare::JobCost& job) {
  return {{"seeds_time_s", to_json_array(job.seed_times, to_seconds)},
          {"collisions_s", to_seconds(job.collision_time)},
          {"cost_per_step_usd", to_json_or_null(job.cost_per_step)},
          {"cost_per_million_tokens_usd", to_json_or_null(job.cost_per_million_tokens)}};
}

Json make_candidate_job_json(const compare::CandidateCost& candidate, std::size_t index) {
  const compare::JobCost& job = candidate.jobs[index];
  Json json = make_job_json(job);
  json.update(make_job_cost_json(job));
  json.update(make_time_losses_json(job));
  json.update({{"share", job.gpu_hour_fraction},
               {"pool", job.pool_index},
               {"work_gpu_hours", job.compute_gpu_hours(job.time)},
               {"work_cost_usd", candidate.compute_work_cost(index).count()}});
  if (job.fault_free_time) json.update(make_slowdown_json(job.time, *job.fault_free_time));
  if (job.storage_effects)
    json["storage"] =
        make_storage_json(*job.storage_effects, job.time - job.storage_effects->get_total_overhead());
  if (job.recovery_time) json["recovery_s"] = to_seconds(*job.recovery_time);
  return json;
}

Json make_candidate_pool_json(const compare::PoolDesign& pool) {
  Json json{{"name", pool.name}, {"fabric", pool.fabric.name}, {"gpus", pool.get_gpu_count()}};
  if (const StorageSettings& storage = pool.scenario->storage; storage.enabled)
    json["storage_network"] = get_enum_name(storage.network);
  json.update(make_design_cost_json(pool.design));
  return json;
}

Json make_candidate_json(const compare::CandidateCost& candidate) {
  Json json{{"name", candidate.name}, {"jobs", Json::array()}};
  for (std::size_t job = 0; job < candidate.jobs.size(); ++job)
    json["jobs"].push_back(make_candidate_job_json(candidate, job));
  const Json first_job_costs = make_job_cost_json(candidate.jobs.front());
  for (const auto& [key, value] : first_job_costs.items())
    json[key] = candidate.jobs.size() == 1 ? value : Json();
  if (!candidate.fault_descriptions.empty()) {
    json["faults"] = to_json_array(candidate.fault_descriptions,
                                   [](const std::string& fault) { return Json{{"description", fault}}; });
  }
  json.update({{"network", make_network_totals_json(candidate.network_totals)},
               {"host_cpu", make_host_cpu_json(candidate.peak_host_cpu)},
               {"pools", to_json_array(candidate.pools, make_candidate_pool_json)},
               {"network_capex_usd", candidate.compute_capex().count()},
               {"network_tco_usd", candidate.compute_network_tco().count()},
               {"network_power_w", candidate.compute_power().count()},
               {"work_cost_usd", candidate.compute_work_cost().count()}});
  return json;
}

}  // namespace

Json make_compare_json(const compare::CompareResult& result) {
  Json json{{"engine", get_enum_name(result.engine)},
            {"fabrics", to_json_array(result.candidates, make_candidate_json)},
            {"verdict", make_decision_json(result)}};
  for (std::size_t index = 0; index < result.candidates.size(); ++index)
    json["fabrics"][index].update(
        make_relative_result_json(result.candidates[index], result.decision.relative_results[index]));
  if (!result.acceptance_tests.empty())
    json["acceptance"] = to_json_array(result.acceptance_tests, make_acceptance_test_json);
  if (result.report_diff) json["changes"] = make_report_diff_json(*result.report_diff);
  json["left_out"] =
      to_json_array(result.excluded_candidates, [](const compare::ExcludedCandidate& excluded) {
        return Json{{"name", excluded.fabric_name},
                    {"code", compare::get_code(excluded.reason)},
                    {"reason", describe_exclusion(excluded.reason)}};
      });
  if (result.verification) json["verification"] = make_verification_json(result);
  return json;
}

std::string format_json_report(const compare::CompareResult& result, const Warnings& warnings) {
  return format_json_document(make_compare_json(result), warnings);
}

}  // namespace fabricast::report
