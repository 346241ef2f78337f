// Selects the fabrics and offers to compare.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "scenario/scenario.hpp"

namespace fabricast::compare {

namespace exclusion {

/// The catalog does not offer the fabric for this cluster.
struct Unavailable {
  static constexpr std::string_view kCode = "unavailable";
  std::string description;
};

struct UnsupportedNicRate {
  static constexpr std::string_view kCode = "unsupported-nic-rate";
  Rate nic_rate;
};

/// A fault names a switch or link that the fabric's topology lacks.
struct FaultLocationMissing {
  static constexpr std::string_view kCode = "fault-location-missing";
};

struct DesignRejected {
  static constexpr std::string_view kCode = "design-rejected";
  /// Cause text of the InputError that the network design threw.
  std::string error_cause;
};

}  // namespace exclusion

using Exclusion = std::variant<exclusion::Unavailable, exclusion::UnsupportedNicRate,
                               exclusion::FaultLocationMissing, exclusion::DesignRejected>;

struct ExcludedCandidate {
  std::string fabric_name;
  Exclusion reason;
};

struct CandidateSelection {
  std::vector<const Fabric*> fabrics;
  std::vector<const OfferSpec*> offers;
  /// Default fabrics that were excluded. Filled only if the user named no candidates.
  std::vector<ExcludedCandidate> excluded_candidates;
};

/// Returns the offer called `name`, or null if `name` is a fabric or `scenario` has no offers. Otherwise
/// throws InputError at `location`.
const OfferSpec* find_offer(const Scenario& scenario, std::string_view name, const Location& location);

/// Selects the candidates in `names`. If `names` is empty, selects the scenario's fabrics and offers, and the
/// catalog fabrics that can be purchased and built for the cluster. Catalog fabrics are omitted if two or
/// more offers have prices.
CandidateSelection select_candidates(const Scenario& scenario, std::span<const std::string> names);

}  // namespace fabricast::compare
