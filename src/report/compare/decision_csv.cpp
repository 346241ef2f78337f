#include "analysis/compare/eligibility.hpp"
#include "report/common/csv_writer.hpp"
#include "report/compare/candidate_text.hpp"
#include "report/compare/decision_report.hpp"

namespace fabricast::report {

std::string format_decision_csv(const DecisionReportInput& decision) {
  CsvWriter csv;
  csv.write_header(
      "name,status,margin,margin_low,margin_high,cost_per_year_usd,time_s,waiting_share,goodput,completion_s,"
      "cost_per_million_tokens_usd,network_capex_usd,break_even_capex_usd,network_tco_usd,network_power_w");
  const auto write_optional_cell = [&](bool has_value, auto get_value) {
    has_value ? csv.write_exact_number(get_value()) : csv.write_empty_cell();
  };
  for (const compare::CandidateCost* candidate : decision.rank_candidates()) {
    const compare::RelativeResult& relative_result = decision.result.get_relative_result(*candidate);
    const compare::JobCost& job = candidate->jobs.front();
    const bool meets_targets = !compare::misses_latency_target(*candidate);
    const bool is_single_job = candidate->jobs.size() == 1 && meets_targets;
    csv.write_text(candidate->name).write_text(format_candidate_status(*candidate, decision.result.decision));
    write_optional_cell(meets_targets, [&] { return relative_result.margin; });
    write_optional_cell(relative_result.is_eligible, [&] { return relative_result.margin_range.first; });
    write_optional_cell(relative_result.is_eligible, [&] { return relative_result.margin_range.second; });
    write_optional_cell(meets_targets, [&] { return std::round(candidate->compute_annual_cost().count()); });
    write_optional_cell(is_single_job && !job.find_serving(), [&] { return to_seconds(job.time); });
    write_optional_cell(meets_targets, [&] { return candidate->compute_exposed_fraction(); });
    write_optional_cell(is_single_job, [&] { return job.goodput.fraction; });
    write_optional_cell(candidate->goal_run.has_value(),
                        [&] { return std::round(candidate->compute_completion_days() * 86400); });
    write_optional_cell(is_single_job && job.cost_per_million_tokens,
                        [&] { return job.cost_per_million_tokens->count(); });
    csv.write_number(candidate->compute_capex().count());
    write_optional_cell(relative_result.break_even_price.has_value(),
                        [&] { return std::round(relative_result.break_even_price->count()); });
    csv.write_number(candidate->compute_network_tco().count())
        .write_number(candidate->compute_power().count())
        .end_row();
  }
  return std::move(csv).take_text();
}

}  // namespace fabricast::report
