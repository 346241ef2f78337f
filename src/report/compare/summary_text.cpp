// Formats the summaries of a Decision, its Verification and its ReportDiff, and the messages of blockers and
// caveats.
#include <cmath>
#include <format>
#include <ranges>
#include <variant>

#include "analysis/compare/eligibility.hpp"
#include "base/quantity_format.hpp"
#include "base/strings.hpp"
#include "report/compare/decision_text.hpp"

namespace fabricast::report {
namespace {

namespace blocker = compare::blocker;
namespace caveat = compare::caveat;

class SummaryFormatter {
 public:
  explicit SummaryFormatter(const compare::CompareResult& result)
      : result_(result), decision_(result.decision), best_candidate_(result.get_choice()) {}

  template <class Variant>
  std::vector<CodedMessage> describe_items(const std::vector<Variant>& items) const {
    std::vector<CodedMessage> messages;
    messages.reserve(items.size());
    for (const Variant& item : items) messages.push_back({compare::get_code(item), describe_variant(item)});
    return messages;
  }

  std::string format_summary() const {
    if (const auto* disagreement = compare::find_item<blocker::EngineDisagreement>(decision_.blockers))
      return describe_item(*disagreement);
    std::string text = compare::is_ranking_valid(decision_.blockers)
                           ? format_ranking()
                           : describe_variant(decision_.blockers.front());
    if (const auto* price = compare::find_item<caveat::DecidedByCatalogPrice>(decision_.caveats))
      text += " " + describe_item(*price);
    return text + format_validated_choice_note();
  }

  std::string format_corrected_ranking(const std::string& choice, double confidence,
                                       bool is_choice_changed) const {
    return std::format("{} {} ({})", choice,
                       is_choice_changed ? "leads instead of " + best_candidate_.name : "still leads",
                       format_probability(confidence));
  }

 private:
  std::string_view get_probability_label() const {
    return best_candidate_.get_goal().rank_by == RankBy::Cost ? "probability of lowest cost"
                                                              : "probability of shortest time";
  }

  /// Formats the `probability` of ranking first. Example: "87% probability of lowest cost".
  std::string format_probability(double probability) const {
    return std::format("{} {}", format_win_probability(probability), get_probability_label());
  }

  /// Formats `margin` and its 90% interval. Example: "A token costs 1.2% more on infiniband (90% interval:
  /// 0.4% to 2.0%)."
  std::string format_margin(const compare::Margin& margin) const {
    const std::string interval =
        std::format("90% interval: {} to {}", format_percent(margin.relative_excess_p5),
                    format_percent(margin.relative_excess_p95));
    if (best_candidate_.get_goal().rank_by == RankBy::Completion) {
      return std::format("{} takes {} longer on {} ({}).",
                         best_candidate_.goal_run ? "The run" : "The same workload",
                         format_percent(margin.relative_excess), margin.candidate_name, interval);
    }
    const bool is_per_token =
        best_candidate_.jobs.size() == 1 && !best_candidate_.get_goal().late_penalty_per_day &&
        (best_candidate_.jobs.front().find_training() != nullptr || best_candidate_.has_serving_job());
    return std::format("{} costs {} more on {} ({}).", is_per_token ? "A token" : "The same workload",
                       format_percent(margin.relative_excess), margin.candidate_name, interval);
  }

  std::string format_margin_over(const std::string& name) const {
    const compare::RelativeResult& relative = result_.get_relative_result(result_.get_candidate(name));
    return format_margin({name, relative.margin, relative.margin_range.first, relative.margin_range.second});
  }

  /// Formats the best candidate, its confidence and its margin. Requires that the decision has no blocker
  /// other than LowConfidence.
  std::string format_ranking() const {
    const std::string& other_hardware = decision_.best_other_hardware;
    if (decision_.is_decisive()) {
      std::string text =
          std::format("Choose {} ({}). {}", best_candidate_.name, format_probability(decision_.confidence),
                      format_margin_over(decision_.runner_up));
      if (!other_hardware.empty() && other_hardware != decision_.runner_up)
        text += " " + format_margin_over(other_hardware);
      return text;
    }
    if (decision_.is_hardware_decisive()) {
      return std::format(
          "Buy the network that {0} runs on ({1}). {2} Whether to configure it as {0} or {3} is too close to "
          "call.",
          best_candidate_.name, format_probability(decision_.hardware_confidence),
          format_margin_over(other_hardware), decision_.next_best_configuration);
    }
    if (decision_.relies_on_assumptions()) {
      return std::format("Too close to call. {} leads, but on {}. Without that advantage its {} is {}.",
                         best_candidate_.name, format_assumed_advantages(), get_probability_label(),
                         format_win_probability(decision_.confidence));
    }
    return std::format(
        "Too close to call. {} leads, but {} {} is only {}. {}", best_candidate_.name,
        other_hardware.empty() ? "its" : "its hardware's", get_probability_label(),
        format_win_probability(other_hardware.empty() ? decision_.confidence : decision_.hardware_confidence),
        format_margin_over(decision_.get_reference_name()));
  }

  std::string format_assumed_advantages() const {
    std::vector<std::string> advantages;
    if (const auto* price = compare::find_item<caveat::AssumedPrice>(decision_.caveats))
      advantages.push_back("an assumed price for " + join_list(price->unpriced_parts, "and"));
    if (compare::find_item<caveat::AssumedSpeed>(decision_.caveats) != nullptr)
      advantages.emplace_back("a speed that no published benchmark confirms");
    return join_list(advantages, "and on");
  }

  std::string format_validated_choice_note() const {
    const auto& validated = decision_.validated_choice;
    if (!validated || decision_.is_decisive() || !best_candidate_.uses_fabric() ||
        compare::misses_latency_target(result_.get_candidate(validated->name)))
      return "";
    if (!validated->margin)
      return std::format(" Only {} has both published prices and benchmarks.", validated->name);
    return std::format(" Among fabrics with published prices and benchmarks, {} leads ({}). {}",
                       validated->name, format_probability(validated->confidence),
                       format_margin(*validated->margin));
  }

  template <class Variant>
  std::string describe_variant(const Variant& item) const {
    return std::visit([&](const auto& alternative) { return describe_item(alternative); }, item);
  }

  std::string describe_item(const blocker::EngineDisagreement& item) const {
    return std::format(
        "Too close to call, because the engines disagree. {} leads on the flow engine; corrected by the "
        "packet engine, {}. The reasons below are the flow engine's.",
        best_candidate_.name,
        format_corrected_ranking(item.corrected_choice, item.corrected_confidence, item.is_choice_changed));
  }

  std::string describe_item(const blocker::RequirementsUnmet& /*unused*/) const {
    return std::format(
        "There is no choice to make: no candidate meets every mandatory requirement. Without them, {} would "
        "lead.",
        best_candidate_.name);
  }

  static std::string describe_item(const blocker::LatencyTargetUnmet& /*unused*/) {
    return "There is no choice to make: serving misses its latency target on every fabric, even with one "
           "request at a time. Relax the target, or give each replica more GPUs.";
  }

  std::string describe_item(const blocker::NoFabricTraffic& /*unused*/) const {
    return std::format(
        "This {} sends nothing over the fabric, so it cannot distinguish fabrics; {} is merely the cheapest.",
        best_candidate_.jobs.size() > 1 ? "workload" : "job", best_candidate_.name);
  }

  std::string describe_item(const blocker::NoAlternative& item) const {
    if (item.has_disqualified_candidates)
      return std::format("Your mandatory requirements leave only {}.", best_candidate_.name);
    return std::format("No other purchasable candidate {}differs from {}, so there is no choice to make.",
                       item.has_latency_target_misses ? "meets the latency target and " : "",
                       best_candidate_.name);
  }

  std::string describe_item(const blocker::UnreliableReplay& item) const {
    return std::format("{} leads, but this trace cannot decide it. {} {}", best_candidate_.name,
                       item.validity_warning, format_margin_over(decision_.get_reference_name()));
  }

  std::string describe_item(const blocker::UnclassifiedQuoteLines& item) const {
    return std::format(
        "{} leads, but {} would if the unclassified lines of its quote are the parts that it seems to omit. "
        "Give those lines a category.",
        best_candidate_.name, item.alternative_name);
  }

  std::string describe_item(const blocker::UncertainQuoteCoverage& item) const {
    return std::format(
        "{} leads, but only if its quote covers parts that it does not name; otherwise {} does. Ask the "
        "vendor, then give its lines a category or set the offer's includes.",
        best_candidate_.name, item.alternative_name);
  }

  std::string describe_item(const blocker::UnpricedDelay& item) const {
    return std::format(
        "{} costs least, but is delivered {} after {}, which leads if a day is worth over {} to you. Set the "
        "length of the run and late_per_day in [goal].",
        best_candidate_.name, format_days(item.delay_days), item.alternative_name,
        format_quantity(item.break_even_daily_value));
  }

  std::string describe_item(const blocker::EqualTime& item) const {
    return std::format(
        "Too close to call. {} and {} are within {:g}% in time, so choose between them by cost.",
        best_candidate_.name, item.alternative_name, 100 * compare::kEqualTimeTolerance);
  }

  std::string describe_item(const blocker::PlaneCountAdvantage& item) const {
    return std::format(
        "{0} leads, but only because its {1} planes save a tier of switches, and other fabrics can also be "
        "multi-plane. Compare again with --set network.planes={1}, and ask their vendors for such a design. "
        "{2}",
        best_candidate_.name, item.plane_count, format_margin_over(decision_.best_other_hardware));
  }

  std::string describe_item(const blocker::PoolCountAdvantage& item) const {
    return std::format(
        "{} leads, but the saving may come from its smaller networks rather than its fabrics. Add an offer "
        "with the same pools on {}. {}",
        best_candidate_.name, item.competing_fabric_name, format_margin_over(decision_.best_other_hardware));
  }

  std::string describe_item(const blocker::LowConfidence& item) const {
    return std::format("The {} is {} for {}; a decisive choice needs {}.", get_probability_label(),
                       format_win_probability(item.confidence), best_candidate_.name,
                       format_win_probability(compare::kMinDecisiveConfidence));
  }

  std::string describe_item(const caveat::AssumedPrice& item) const {
    return std::format(
        "Part of the lead of {} comes from an assumed price for {}; the confidence excludes it.",
        best_candidate_.name, join_list(item.unpriced_parts, "and"));
  }

  std::string describe_item(const caveat::AssumedSpeed& /*unused*/) const {
    return std::format(
        "Part of the lead of {} comes from a speed that no published benchmark confirms; the confidence "
        "excludes it.",
        best_candidate_.name);
  }

  static std::string describe_item(const caveat::DecidedByCatalogPrice& /*unused*/) {
    return "Price decides this, not speed, so your own quotes could reverse it.";
  }

  const compare::CompareResult& result_;
  const compare::Decision& decision_;
  const compare::CandidateCost& best_candidate_;
};

std::string format_recorded_decision(const compare::RecordedDecision& decision) {
  return std::format("{} ({}, {} confidence)", decision.choice,
                     decision.is_decisive ? "decisive" : "not decisive",
                     format_win_probability(decision.confidence));
}

}  // namespace

std::vector<std::string> get_messages(std::span<const CodedMessage> items) {
  return std::ranges::to<std::vector>(items | std::views::transform(&CodedMessage::message));
}

std::string format_win_probability(double probability) {
  return probability > 0.99 ? "over 99%" : std::format("{:.0f}%", std::floor(probability * 100));
}

std::string format_decision_summary(const compare::CompareResult& result) {
  return SummaryFormatter(result).format_summary();
}

std::vector<CodedMessage> describe_blockers(const compare::CompareResult& result) {
  return SummaryFormatter(result).describe_items(result.decision.blockers);
}

std::vector<CodedMessage> describe_caveats(const compare::CompareResult& result) {
  return SummaryFormatter(result).describe_items(result.decision.caveats);
}

std::string format_verification_summary(const compare::CompareResult& result) {
  constexpr std::size_t kMaxListedUnverifiedJobs = 3;
  const compare::Verification& verification = *result.verification;
  const compare::CandidateCost& first = result.candidates.front();
  if (verification.checks.empty()) {
    return first.uses_fabric()
               ? "Nothing was checked: --verify does not cover serving, which --engine packet does."
               : "The job sends nothing over the fabric, so there is nothing to check.";
  }
  std::string text =
      std::format("The verdict {}: with each fabric's exposed network time corrected by its gap, {}.",
                  verification.is_confirmed ? "stands" : "does not stand",
                  SummaryFormatter(result).format_corrected_ranking(
                      verification.is_choice_changed ? verification.corrected_choice : result.decision.choice,
                      verification.corrected_confidence, verification.is_choice_changed));
  if (!first.pools.front().scenario->faults.empty())
    text +=
        " The check runs on a fault-free network, so the cost of the faults remains the flow engine's "
        "estimate; --engine packet simulates them at packet level.";
  if (const std::vector<std::string>& jobs = verification.unverified_jobs; !jobs.empty()) {
    text += std::format(" It does not cover {}.", jobs.size() > kMaxListedUnverifiedJobs
                                                      ? format_count(std::ssize(jobs), "other job")
                                                      : join_list(jobs, "or"));
  }
  return text;
}

std::string format_diff_summary(const compare::ReportDiff& diff) {
  const std::string stored_report = std::format("the report of {} (fabricast {})", diff.date, diff.version);
  const std::string before = format_recorded_decision(diff.decision_before);
  const std::string after = format_recorded_decision(diff.decision_after);
  std::string text;
  if (diff.has_decision_changed()) {
    text =
        std::format("The verdict has changed since {}: it was {}, and is {}.", stored_report, before, after);
  } else if (diff.changed_metrics.empty() && diff.added_candidates.empty() &&
             diff.removed_candidates.empty() && before == after) {
    text = std::format("Nothing has changed since {}.", stored_report);
  } else {
    text = std::format("The verdict of {} stands: it was {}, and is {}.", stored_report, before, after);
  }
  std::vector<std::string> settings;
  settings.reserve(diff.added_settings.size());
  for (const auto& [key, value] : diff.added_settings) settings.push_back(std::format("{}={}", key, value));
  if (diff.changed_seed) settings.push_back(std::format("seed {}", *diff.changed_seed));
  if (diff.changed_engine) settings.push_back(std::format("the {} engine", *diff.changed_engine));
  if (!settings.empty()) text += std::format(" This run has {}.", join_list(settings, "and"));
  if (!diff.added_candidates.empty())
    text += std::format(" New: {}.", join_list(diff.added_candidates, "and"));
  if (!diff.removed_candidates.empty())
    text += std::format(" No longer compared: {}.", join_list(diff.removed_candidates, "and"));
  return text;
}

}  // namespace fabricast::report
