#include "analysis/compare/candidate_selection.hpp"

#include <algorithm>
#include <format>
#include <optional>

#include "base/option_reference.hpp"
#include "base/strings.hpp"
#include "design/availability.hpp"
#include "design/fabric_design.hpp"
#include "sim/fault_plan.hpp"

namespace fabricast::compare {
namespace {

/// Returns the reason for excluding `fabric`, if any. Stores an InputError that causes the exclusion in
/// `first_error`, unless that is already set.
std::optional<Exclusion> find_exclusion(const Scenario& scenario, const Fabric& fabric,
                                        std::optional<InputError>& first_error) {
  if (fabric.origins.is_user_specified("compared_by_default")) return std::nullopt;
  for (const std::string& description : {design::get_unavailability_reason(scenario.cluster, fabric),
                                         fabric.availability.unavailable_reason}) {
    if (!description.empty()) return exclusion::Unavailable{description};
  }
  std::optional<design::NetworkDesign> network;
  try {
    Warnings ignored_warnings;
    network = design::design_fabric(scenario, fabric, ignored_warnings).network;
    if (!scenario.faults.empty())
      sim::plan_faults(scenario, fabric, design::Network(*network), 1, fabric.reroute_time, {});
    return std::nullopt;
  } catch (const InputError& error) {
    if (!first_error) first_error = error;
    if (network) return exclusion::FaultLocationMissing{};
    const Rate rate = scenario.cluster.server.nic_rate;
    if (fabric.find_part(PartKind::Nic, rate) == nullptr) return exclusion::UnsupportedNicRate{rate};
    return exclusion::DesignRejected{error.get_cause()};
  }
}

bool has_quoted_price(const OfferSpec& offer) {
  return std::ranges::any_of(offer.pools, [](const PoolSpec& pool) {
    return pool.network.quote.has_part_prices() || pool.network.quote.rent_per_gpu_hour;
  });
}

CandidateSelection select_default_candidates(const Scenario& scenario) {
  CandidateSelection selection;
  std::optional<InputError> first_error;
  const bool has_competing_offers = std::ranges::count_if(scenario.offers, has_quoted_price) > 1;
  for (const Fabric& fabric : scenario.fabrics) {
    if (!fabric.compared_by_default ||
        (has_competing_offers && !fabric.origins.is_user_specified("compared_by_default")))
      continue;
    if (std::optional<Exclusion> exclusion_reason = find_exclusion(scenario, fabric, first_error)) {
      selection.excluded_candidates.push_back({fabric.name, std::move(*exclusion_reason)});
    } else {
      selection.fabrics.push_back(&fabric);
    }
  }
  for (const OfferSpec& offer : scenario.offers) selection.offers.push_back(&offer);
  if (selection.fabrics.empty() && selection.offers.empty() && first_error) throw InputError(*first_error);
  return selection;
}

}  // namespace

const OfferSpec* find_offer(const Scenario& scenario, std::string_view name, const Location& location) {
  std::vector<std::string> known_names;
  for (const OfferSpec& offer : scenario.offers) {
    if (is_same_name(offer.name, trim_whitespace(name))) return &offer;
    known_names.push_back(offer.name);
  }
  for (const Fabric& fabric : scenario.fabrics) {
    if (scenario.offers.empty() || is_same_name(fabric.name, trim_whitespace(name))) return nullptr;
    known_names.push_back(fabric.name);
  }
  throw InputError(location, std::format("unknown fabric or offer '{}'", name),
                   format_suggestion(name, known_names));
}

CandidateSelection select_candidates(const Scenario& scenario, std::span<const std::string> names) {
  const Location option_location{refer_to_option("fabrics")};
  CandidateSelection selection = names.empty() ? select_default_candidates(scenario) : CandidateSelection();
  for (const std::string& name : names) {
    if (const OfferSpec* offer = find_offer(scenario, name, option_location)) {
      if (!std::ranges::contains(selection.offers, offer)) selection.offers.push_back(offer);
      continue;
    }
    const Fabric* fabric = &design::find_fabric(scenario, name, option_location);
    if (!std::ranges::contains(selection.fabrics, fabric)) selection.fabrics.push_back(fabric);
  }
  if (selection.offers.empty() && std::ranges::all_of(selection.fabrics, &Fabric::is_instant)) {
    throw InputError(
        option_location, "no fabric that can be bought is compared",
        std::format("name at least one in {}, such as infiniband or roce", refer_to_option("fabrics")));
  }
  return selection;
}

}  // namespace fabricast::compare
