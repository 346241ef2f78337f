// Qualifications of a ranking: blockers, which make the decision indecisive, and caveats, which do not.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "analysis/compare/ranking.hpp"

namespace fabricast::compare {

/// Minimum value of Decision::confidence or Decision::hardware_confidence for a decisive choice.
constexpr double kMinDecisiveConfidence = 0.9;

namespace blocker {

/// With times corrected by the packet engine, the choice changes or is no longer decisive.
struct EngineDisagreement {
  static constexpr std::string_view kCode = "engine-disagreement";
  std::string corrected_choice;
  double corrected_confidence = 0;
  bool is_choice_changed = false;
};

/// Every candidate fails a mandatory requirement.
struct RequirementsUnmet {
  static constexpr std::string_view kCode = "requirements-unmet";
};

/// A serving job misses its latency target on every candidate.
struct LatencyTargetUnmet {
  static constexpr std::string_view kCode = "latency-target-unmet";
};

struct NoFabricTraffic {
  static constexpr std::string_view kCode = "no-fabric-traffic";
};

/// Every eligible candidate is equivalent to the best candidate.
struct NoAlternative {
  static constexpr std::string_view kCode = "no-alternative";
  bool has_disqualified_candidates = false;
  bool has_latency_target_misses = false;
};

/// A replayed trace failed a validity check, so its simulated step time is unreliable for comparing fabrics.
struct UnreliableReplay {
  static constexpr std::string_view kCode = "unreliable-replay";
  /// Message of the replay validity check that failed (workload/replay/validity_checks.hpp).
  std::string validity_warning;
};

/// Candidate `alternative_name` would rank first if the unclassified lines of its quote covered the parts
/// whose coverage is uncertain.
struct UnclassifiedQuoteLines {
  static constexpr std::string_view kCode = "unclassified-quote-lines";
  std::string alternative_name;
};

/// Candidate `alternative_name` would rank first if the chosen candidate's quote excluded the parts whose
/// coverage is uncertain.
struct UncertainQuoteCoverage {
  static constexpr std::string_view kCode = "uncertain-quote-coverage";
  std::string alternative_name;
};

/// Candidate `alternative_name` is delivered `delay_days` earlier, and the scenario does not price delay.
struct UnpricedDelay {
  static constexpr std::string_view kCode = "unpriced-delay";
  std::string alternative_name;
  double delay_days = 0;
  Usd break_even_daily_value;
};

/// The ranking is by time, and candidate `alternative_name` is within kEqualTimeTolerance of the chosen
/// candidate.
struct EqualTime {
  static constexpr std::string_view kCode = "equal-time";
  std::string alternative_name;
};

/// The chosen candidate ranks first by price, and has more planes (`plane_count`) and fewer tiers than
/// Ranking::best_other_hardware.
struct PlaneCountAdvantage {
  static constexpr std::string_view kCode = "plane-count-advantage";
  int plane_count = 0;
};

/// The chosen candidate is partitioned into pools, and `competing_fabric_name` was not evaluated with the
/// same pool count.
struct PoolCountAdvantage {
  static constexpr std::string_view kCode = "pool-count-advantage";
  std::string competing_fabric_name;
};

/// The win probability is below kMinDecisiveConfidence. The only blocker with which the hardware choice can
/// still be decisive.
struct LowConfidence {
  static constexpr std::string_view kCode = "low-confidence";
  double confidence = 0;
};

}  // namespace blocker

/// The variant's alternatives are listed in descending order of precedence.
using Blocker =
    std::variant<blocker::EngineDisagreement, blocker::RequirementsUnmet, blocker::LatencyTargetUnmet,
                 blocker::NoFabricTraffic, blocker::NoAlternative, blocker::UnreliableReplay,
                 blocker::UnclassifiedQuoteLines, blocker::UncertainQuoteCoverage, blocker::UnpricedDelay,
                 blocker::EqualTime, blocker::PlaneCountAdvantage, blocker::PoolCountAdvantage,
                 blocker::LowConfidence>;

namespace caveat {

/// The chosen candidate has a price advantage from `unpriced_parts`, which have no published price. The
/// confidences exclude the advantage.
struct AssumedPrice {
  static constexpr std::string_view kCode = "assumed-price";
  std::vector<std::string> unpriced_parts;
};

/// The chosen candidate has a speed advantage that no published benchmark confirms. The confidences exclude
/// the advantage.
struct AssumedSpeed {
  static constexpr std::string_view kCode = "assumed-speed";
};

/// is_decided_by_price() holds for the margin over Ranking::best_other_hardware, and at least one of the two
/// candidates has no quote.
struct DecidedByCatalogPrice {
  static constexpr std::string_view kCode = "decided-by-catalog-price";
};

}  // namespace caveat

using Caveat = std::variant<caveat::AssumedPrice, caveat::AssumedSpeed, caveat::DecidedByCatalogPrice>;

/// Returns every blocker that applies, in order of precedence. apply_verification() adds EngineDisagreement.
std::vector<Blocker> find_blockers(std::span<const CandidateCost> candidates, const Ranking& ranking);

std::vector<Caveat> find_caveats(const Ranking& ranking, std::span<const Blocker> blockers);

/// True if `blockers` is empty or contains only LowConfidence, so that the win probabilities alone determine
/// the decision.
bool is_ranking_valid(std::span<const Blocker> blockers);

}  // namespace fabricast::compare
