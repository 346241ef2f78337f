// Formats the costs, break-even conditions, sensitivities and requirements of a Decision as sentences.
#include <algorithm>
#include <cmath>
#include <format>
#include <utility>

#include "analysis/compare/eligibility.hpp"
#include "base/quantity_format.hpp"
#include "base/strings.hpp"
#include "report/compare/decision_text.hpp"
#include "report/design/quote_text.hpp"

namespace fabricast::report {
namespace {

constexpr std::size_t kMaxListedSensitivities = 3;
constexpr double kWeeksPerYear = economics::kHoursPerYear / (7 * 24);

std::string format_payback_sentence(const compare::BreakEvenAnalysis& analysis, double years) {
  if (analysis.extra_upfront_cost <= Usd()) return "";
  const std::string prefix =
      std::format("{} costs {} more up front than {}", analysis.costlier_name,
                  format_quantity(analysis.extra_upfront_cost), analysis.baseline_name);
  if (analysis.annual_return <= Usd())
    return std::format("{}, and {} more each year after that: it never pays back.", prefix,
                       format_quantity(Usd() - analysis.annual_return));
  const std::string payback_text =
      !analysis.payback_years || *analysis.payback_years > 10 * years
          ? "it never pays back"
          : std::format("it pays back in {}, {} the {:g}-year service life",
                        format_years(*analysis.payback_years),
                        *analysis.payback_years <= years ? "within" : "beyond", years);
  return std::format("{}, and returns {} per year: {}.", prefix, format_quantity(analysis.annual_return),
                     payback_text);
}

std::string format_loss_cost_sentence(std::span<const compare::CandidateCost> candidates) {
  const double loss_rate = candidates.front().pools.front().scenario->network.packet_loss_fraction;
  std::vector<std::string> prices;
  for (const compare::CandidateCost& candidate : candidates) {
    if (loss_rate <= 0 || !candidate.jobs.front().exposed_breakdown) continue;
    prices.push_back(std::format(
        "{} on {}", format_quantity(candidate.compute_annual_loss_cost() / kWeeksPerYear), candidate.name));
  }
  if (prices.empty()) return "";
  return std::format("A packet loss rate of {:g}% costs, per week, {}.", loss_rate * 100,
                     join_list(prices, "and"));
}

std::string format_completion_sentence(const compare::CandidateCost& best,
                                       const compare::CandidateCost* other) {
  const auto format_completion = [&](const compare::CandidateCost& candidate) {
    std::string text =
        std::format("{} on {}", format_days(candidate.compute_completion_days()), candidate.name);
    const double days_late = candidate.compute_completion_days() - candidate.goal_run->deadline_days;
    const GoalSettings& goal = candidate.get_goal();
    constexpr double kMinReportedDelayDays = 0.05;
    if (days_late < kMinReportedDelayDays || (!goal.deadline_days && !goal.late_penalty_per_day)) return text;
    return std::format("{} ({} late{})", text, format_days(days_late),
                       goal.late_penalty_per_day
                           ? ", which costs " + format_quantity(*goal.late_penalty_per_day * days_late)
                           : "");
  };
  return std::format("With failures and restarts, the run completes after {}{}.", format_completion(best),
                     other != nullptr ? " and " + format_completion(*other) : "");
}

std::string format_break_even_sentence(const compare::BreakEvenAnalysis& analysis,
                                       const compare::CandidateCost& costlier, bool is_best) {
  std::vector<std::string> conditions;
  if (analysis.break_even_price) {
    const double change = *analysis.break_even_price / costlier.compute_capex() - 1;
    conditions.push_back(std::format("its network capex were {} ({} {} than {})",
                                     format_quantity(*analysis.break_even_price),
                                     format_percent(std::abs(change)), change < 0 ? "less" : "more",
                                     format_quantity(costlier.compute_capex())));
  }
  if (analysis.break_even_fraction) {
    conditions.push_back(std::format("exposed network time were {} of the time on {} instead of {}",
                                     format_percent(*analysis.break_even_fraction), analysis.baseline_name,
                                     format_percent(analysis.exposed_fraction)));
  }
  const bool has_no_break_even_fraction =
      !analysis.exposed_fraction_curve.empty() && !analysis.break_even_fraction;
  const std::string no_break_even_note =
      has_no_break_even_fraction ? " No exposed network time fraction gives break-even." : "";
  if (conditions.empty()) {
    return is_best || costlier.compute_capex() <= Usd()
               ? ""
               : std::format("{} would not break even with {} even if its network were free.{}",
                             analysis.costlier_name, analysis.baseline_name, no_break_even_note);
  }
  return std::format("{} would break even with {} if {}.{}", analysis.costlier_name, analysis.baseline_name,
                     join_list(conditions, "or if"), no_break_even_note);
}

/// Formats the break-even discount of `offer`, relative to its quoted amount, which may be less than its
/// network capex. Returns an empty string if `break_even_discount` is unset.
std::string format_discount_sentence(const compare::CompareResult& result,
                                     const compare::CandidateCost& offer) {
  const std::optional<double> discount = result.get_relative_result(offer).break_even_discount;
  if (!discount) return "";
  Usd quoted;
  for (const compare::PoolDesign& pool : offer.pools)
    quoted += pool.design.bill_of_materials.get_quoted_amount();
  const Usd break_even_quote = quoted * (1 - *discount);
  return std::format("A discount of {} would let {} break even with {}: {}.", format_percent(*discount),
                     offer.name, result.decision.choice,
                     offer.pools.front().design.bill_of_materials.rent_per_gpu_hour
                         ? std::format("a rent of ${:.2f}",
                                       break_even_quote.count() / static_cast<double>(offer.pools.size()))
                         : std::format("a quote of {} instead of {}", format_quantity(break_even_quote),
                                       format_quantity(quoted)));
}

std::string format_sensitivity_sentence(std::span<const compare::Sensitivity> sensitivities) {
  std::vector<std::string> phrases;
  for (const compare::Sensitivity& sensitivity :
       sensitivities.first(std::min(sensitivities.size(), kMaxListedSensitivities))) {
    phrases.push_back(
        std::format("{} ({}{}; {})", describe_sensitivity_input(sensitivity),
                    describe_sensitivity_range(sensitivity), sensitivity.is_assumed ? ", assumed" : "",
                    sensitivity.new_best_candidate.empty()
                        ? "the margin stays above " + format_percent(sensitivity.get_min_margin())
                        : sensitivity.new_best_candidate + " leads at one end"));
  }
  return phrases.empty() ? "" : std::format("The margin is most sensitive to {}.", join_list(phrases, "and"));
}

std::vector<std::string> remove_empty_sentences(std::vector<std::string> sentences) {
  std::erase(sentences, "");
  return sentences;
}

}  // namespace

std::string format_days(double days) {
  return days < 1 ? format_quantity(seconds(std::round(days * 86400))) : std::format("{:.1f} days", days);
}

std::string format_years(double years) {
  if (years >= 2) return std::format("{:.1f} years", years);
  return years * 12 < 1 ? "under a month" : format_count(std::llround(years * 12), "month");
}

std::string describe_sensitivity_input(const compare::Sensitivity& sensitivity) {
  using enum compare::SensitivityInput;
  switch (sensitivity.input) {
    case PartPrice:
      return "the price of " + sensitivity.item_name;
    case ServiceLife:
      return "the service life in years";
    case DiscountRate:
      return "the discount rate";
    case SupportRate:
      return "the annual support rate";
    case EnergyPrice:
      return "the price per kWh";
    case GpuHourPrice:
      return "the price per GPU-hour";
    case FailureRates:
      return "the network's failure rates";
    case TuningEffort:
      return "the tuning and learning effort";
    case ExposedTime:
      return "the exposed network time on " + sensitivity.item_name;
  }
  std::unreachable();
}

std::string describe_sensitivity_range(const compare::Sensitivity& sensitivity) {
  using enum compare::SensitivityInput;
  if (!sensitivity.input_range) return "lowest to highest";
  const auto [low, high] = *sensitivity.input_range;
  const auto format_unit_price = [](double usd) {
    return usd < 1 ? std::format("${:.2f}", usd) : format_quantity(Usd(usd));
  };
  switch (sensitivity.input) {
    case PartPrice:
      return format_price_range(Usd(low), Usd(high));
    case ServiceLife:
      return std::format("{:g} to {:g}", low, high);
    case DiscountRate:
    case SupportRate:
      return std::format("{} to {}", format_percent(low), format_percent(high));
    case EnergyPrice:
    case GpuHourPrice:
      return std::format("{} to {}", format_unit_price(low), format_unit_price(high));
    case FailureRates:
    case TuningEffort:
      return std::format("{:g} to {:g} times", low, high);
    case ExposedTime:
      return std::format("{:.2f} to {:.2f} times", low, high);
  }
  std::unreachable();
}

std::vector<std::string> format_cost_statements(const compare::CompareResult& result) {
  const compare::Decision& decision = result.decision;
  const compare::CandidateCost& best = result.get_choice();
  if (compare::misses_latency_target(best)) return {};
  const compare::CandidateCost* other =
      decision.annual_saving ? &result.get_candidate(decision.annual_saving->other_name) : nullptr;
  std::vector<std::string> sentences{std::format("This workload costs {} per year on {}",
                                                 format_quantity(best.compute_annual_cost()), best.name)};
  if (const auto& saving = decision.annual_saving) {
    const compare::AnnualSaving absolute_saving = saving->to_nonnegative();
    sentences.back() += std::format(
        ", and {0} {1} on {2} (90% interval: {3} to {4} {1})", format_quantity(absolute_saving.amount),
        saving->amount < Usd() ? "less" : "more", saving->other_name,
        format_signed_usd(absolute_saving.amount_p5), format_signed_usd(absolute_saving.amount_p95));
  }
  sentences.back() += ".";
  if (best.uses_fabric())
    sentences.back() += std::format(" On {}, exposed network time costs {} of that.", best.name,
                                    format_quantity(best.compute_annual_idle_cost()));
  if (decision.break_even)
    sentences.push_back(
        format_payback_sentence(*decision.break_even, best.pools.front().scenario->cost.years));
  sentences.push_back(format_loss_cost_sentence(result.candidates));
  if (best.goal_run) sentences.push_back(format_completion_sentence(best, other));
  return remove_empty_sentences(std::move(sentences));
}

std::vector<std::string> format_sensitivity_statements(const compare::CompareResult& result) {
  const compare::Decision& decision = result.decision;
  const compare::CandidateCost& best = result.get_choice();
  if (decision.best_other_hardware.empty() || !best.uses_fabric()) return {};
  std::vector<std::string> sentences;
  if (const auto& analysis = decision.break_even) {
    const compare::CandidateCost& costlier = result.get_candidate(analysis->costlier_name);
    const compare::CandidateCost& other = result.get_candidate(decision.best_other_hardware);
    sentences.push_back(format_break_even_sentence(*analysis, costlier, &costlier == &best));
    if (const auto price = result.get_relative_result(other).break_even_price; price && &other != &costlier) {
      sentences.push_back(std::format("{} would break even at a network capex of {} ({} less than {}).",
                                      other.name, format_quantity(*price),
                                      format_percent(1 - *price / other.compute_capex()),
                                      format_quantity(other.compute_capex())));
    }
    sentences.push_back(format_discount_sentence(result, other));
    if (&costlier != &best && &costlier != &other)
      sentences.push_back(format_discount_sentence(result, costlier));
  }
  sentences.push_back(format_sensitivity_sentence(decision.sensitivities));
  return remove_empty_sentences(std::move(sentences));
}

std::vector<std::string> format_requirement_statements(const compare::CompareResult& result) {
  const compare::Decision& decision = result.decision;
  const compare::CandidateCost& best = result.get_choice();
  std::vector<std::string> sentences;
  for (const compare::RequirementCost& cost : decision.requirement_costs) {
    if (cost.disqualified_candidates.empty()) continue;
    std::string price = "Dropping it alone would change nothing.";
    if (!cost.best_without_requirement.empty()) {
      price = best.get_goal().rank_by == RankBy::Cost
                  ? std::format("It costs {} per year: without it, {} would lead.",
                                format_quantity(cost.annual_cost), cost.best_without_requirement)
                  : std::format("Without it, {} would lead and take {} less time.",
                                cost.best_without_requirement, format_percent(cost.time_fraction));
    }
    sentences.push_back(std::format("{} ({}) rules out {}. {}", get_enum_name(cost.capability),
                                    get_capability_description(cost.capability),
                                    join_list(cost.disqualified_candidates, "and"),
                                    best.is_disqualified() ? "" : price));
  }
  if (const auto& joint_cost = decision.joint_requirement_cost) {
    sentences.push_back(
        best.get_goal().rank_by == RankBy::Cost
            ? std::format("Together they cost {} per year: without them, {} would lead.",
                          format_quantity(joint_cost->annual_cost), joint_cost->best_without_requirement)
            : std::format("Without them all, {} would lead and take {} less time.",
                          joint_cost->best_without_requirement, format_percent(joint_cost->time_fraction)));
  }
  for (const compare::RequirementStatus& status : best.requirement_statuses) {
    if (status.compliance_level == compare::ComplianceLevel::Met || status.is_disqualifying()) continue;
    sentences.push_back(
        std::format("{} {} {} ({}){}", best.name,
                    status.compliance_level == compare::ComplianceLevel::PartlyMet ? "only partly meets"
                                                                                   : "does not meet",
                    get_enum_name(status.capability), get_capability_description(status.capability),
                    status.is_mandatory ? ": have the vendor commit to it." : "."));
  }
  if (sentences.empty() && !best.requirement_statuses.empty())
    sentences.push_back(std::format("{} meets every requirement, and none rules anything out.", best.name));
  return sentences;
}

}  // namespace fabricast::report
