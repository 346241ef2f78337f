#include "analysis/sweep/sweep_point.hpp"

#include <cmath>
#include <format>
#include <limits>

#include "analysis/compare/compare.hpp"
#include "base/strings.hpp"

namespace fabricast::sweep {
namespace {

/// Returns NaN for a non-finite `value`, because a serialized record cannot distinguish infinity from NaN.
double replace_infinity(double value) {
  return std::isfinite(value) ? value : std::numeric_limits<double>::quiet_NaN();
}

}  // namespace

std::string PointFailure::format_single_line() const {
  std::string line;
  for (const std::string& part : split_trimmed(message, '\n')) {
    if (!line.empty()) line += line.ends_with(':') ? " " : "; ";
    line += part;
  }
  return line;
}

SweepPoint summarize_comparison(const compare::CompareResult& result) {
  constexpr double kSecondsPerDay = 86'400;
  const auto& verdict = result.decision;
  SweepPoint point{.choice = verdict.choice,
                   .is_decisive = verdict.is_decisive(),
                   .margin = replace_infinity(verdict.margin),
                   .confidence = replace_infinity(verdict.confidence)};
  for (std::size_t index = 0; index < result.candidates.size(); ++index) {
    const auto& candidate = result.candidates[index];
    SweepPoint::CandidateMetrics metrics{
        .name = candidate.name,
        .capex_usd = replace_infinity(candidate.compute_capex().count()),
        .tco_usd = replace_infinity(candidate.compute_network_tco().count()),
        .power_w = replace_infinity(candidate.compute_power().count()),
        .cost_per_year_usd = replace_infinity(candidate.compute_annual_cost().count()),
        .margin = replace_infinity(verdict.relative_results[index].margin)};
    for (const auto& job : candidate.jobs)
      metrics.jobs.push_back({to_seconds(job.time), to_seconds(job.exposed_comm_time)});
    // Set `cost_per_million_tokens_usd` only for a single job, because token counts of different jobs are not
    // comparable.
    if (const std::optional<Usd>& cost = candidate.jobs.front().cost_per_million_tokens;
        candidate.jobs.size() == 1 && cost && std::isfinite(cost->count()))
      metrics.cost_per_million_tokens_usd = cost->count();
    if (candidate.goal_run)
      metrics.completion_s = replace_infinity(candidate.compute_completion_days() * kSecondsPerDay);
    point.candidates.push_back(std::move(metrics));
  }
  return point;
}

PointFailure make_point_failure(const std::exception_ptr& error) {
  try {
    std::rethrow_exception(error);
  } catch (const InputError& input_error) {
    return {FailureKind::Input, input_error.what()};
  } catch (const StallError& stall_error) {
    return {FailureKind::Stall, stall_error.what()};
  } catch (const std::bad_alloc&) {
    return {FailureKind::OutOfMemory,
            std::format("out of memory\n  fix: use fewer GPUs or {} 1", refer_to_option("threads"))};
  } catch (const std::exception& internal_error) {
    return {FailureKind::Internal,
            std::format("internal error in fabricast; please report it: {}", internal_error.what())};
  }
}

}  // namespace fabricast::sweep
