#include "analysis/compare/candidate_design.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include "base/strings.hpp"
#include "design/storage_design.hpp"
#include "economics/quoted_bill.hpp"

namespace fabricast::compare {
namespace {

template <class Metric>
auto sum_over_pools(const std::vector<PoolDesign>& pools, Metric metric) {
  decltype(metric(pools.front())) sum{};
  for (const PoolDesign& pool : pools) sum += metric(pool);
  return sum;
}

bool has_fabric_flag(const CandidateDesign& candidate, bool Fabric::* flag) {
  return std::ranges::any_of(candidate.pools, [&](const PoolDesign& pool) { return pool.fabric.*flag; });
}

bool is_reference_design(const Fabric& fabric, const Gpu& gpu) {
  return std::ranges::any_of(fabric.operational_profile.reference_design_gpus,
                             [&](const std::string& name) { return is_same_name(name, gpu.name); });
}

ComplianceLevel evaluate_compliance(Capability capability, const Fabric& fabric, const Scenario& scenario) {
  using enum ComplianceLevel;
  const OperationalProfile& profile = fabric.operational_profile;
  if (std::ranges::count(profile.supported_capabilities, capability) > 0) return Met;
  if (std::ranges::count(profile.partially_supported_capabilities, capability) > 0) return PartlyMet;
  if (capability == Capability::ExistingSkills)
    return economics::find_missing_skills(profile, scenario.cost).empty() ? Met : Unmet;
  if (capability != Capability::ReferenceDesign) return Unmet;
  const auto is_reference = [&](const Fabric& other) {
    return is_reference_design(other, scenario.cluster.gpu);
  };
  if (is_reference(fabric)) return Met;
  // Return PartlyMet if none of `scenario.fabrics` is a reference design for the GPU, because compliance is
  // then unknown.
  return std::ranges::any_of(scenario.fabrics, is_reference) ? Unmet : PartlyMet;
}

std::vector<RequirementStatus> evaluate_requirements(const Scenario& scenario,
                                                     const CandidateDesign& candidate,
                                                     const OfferSpec* offer) {
  std::vector<RequirementStatus> statuses;
  const auto add_status = [&](Capability capability, bool is_mandatory) {
    if (std::ranges::count(statuses, capability, &RequirementStatus::capability) > 0) return;
    ComplianceLevel worst_compliance = ComplianceLevel::Met;
    for (const PoolDesign& pool : candidate.pools)
      worst_compliance = std::max(worst_compliance, evaluate_compliance(capability, pool.fabric, scenario));
    if (offer != nullptr && std::ranges::count(offer->supported_capabilities, capability) > 0)
      worst_compliance = ComplianceLevel::Met;
    if (offer != nullptr && std::ranges::count(offer->missing_capabilities, capability) > 0)
      worst_compliance = ComplianceLevel::Unmet;
    statuses.push_back({capability, is_mandatory, worst_compliance});
  };
  if (candidate.is_ideal()) return statuses;
  for (const Capability capability : scenario.requirements.mandatory_capabilities)
    add_status(capability, true);
  for (const Capability capability : scenario.requirements.optional_capabilities)
    add_status(capability, false);
  return statuses;
}

PoolDesign design_pool(const CandidateSpec::PoolEntry& entry, Warnings& warnings) {
  const Scenario& scenario = entry.pool_scenario->scenario;
  PoolDesign pool{.name = entry.pool_name,
                  .scenario = {entry.pool_scenario, &scenario},
                  .fabric = *entry.fabric,
                  .design = design::design_fabric(scenario, *entry.fabric, warnings),
                  .job_indices = entry.pool_scenario->job_indices,
                  .allocations = entry.pool_scenario->allocations};
  if (scenario.storage.enabled) {
    const design::StorageDesign storage =
        design::design_storage(scenario, pool.fabric, scenario.storage.network, warnings);
    for (const economics::BillLine& line : storage.bill_of_materials.lines)
      pool.design.bill_of_materials.lines.emplace_back(line).is_for_storage = true;
    if (storage.network_kind == StorageNetwork::Compute) pool.network_with_storage = storage.network;
  }
  if (entry.quote != nullptr)
    economics::apply_quote(*entry.quote, scenario.cost, pool.design.bill_of_materials, warnings);
  pool.update_tco();
  return pool;
}

}  // namespace

void PoolDesign::update_tco() {
  design.tco = economics::compute_cost_of_ownership(design.bill_of_materials, scenario->cost,
                                                    economics::PriceSample::make_midpoint());
}

Usd PoolDesign::compute_gpu_hour_cost(const economics::PriceSample& prices) const {
  return economics::compute_cost_per_gpu_hour(scenario->cluster, design.bill_of_materials, scenario->cost,
                                              prices);
}

void PoolDesign::strip_to_pricing_fields() {
  scenario = std::make_shared<const Scenario>(Scenario{.cluster = scenario->cluster,
                                                       .cost = scenario->cost,
                                                       .storage = scenario->storage,
                                                       .reliability = scenario->reliability,
                                                       .goal = scenario->goal});
  network_with_storage.reset();
  fabric.parts.clear();
  const Origins origins = std::exchange(fabric.origins, {});
  if (const Origin* tuning = origins.find_origin("tuning_weeks"))
    fabric.origins.set_origin("tuning_weeks", *tuning);
}

bool CandidateDesign::is_disqualified() const {
  return std::ranges::any_of(requirement_statuses, &RequirementStatus::is_disqualifying);
}
bool CandidateDesign::is_ideal() const { return has_fabric_flag(*this, &Fabric::is_instant); }
bool CandidateDesign::has_assumed_behaviour() const {
  return has_fabric_flag(*this, &Fabric::is_behaviour_assumed);
}
bool CandidateDesign::has_in_switch_reduction() const {
  return has_fabric_flag(*this, &Fabric::in_switch_reduction);
}
std::vector<economics::BillLine> CandidateDesign::collect_bill_lines() const {
  std::vector<economics::BillLine> lines;
  for (const PoolDesign& pool : pools)
    std::ranges::copy(pool.design.bill_of_materials.lines, std::back_inserter(lines));
  return lines;
}

Usd CandidateDesign::compute_capex() const {
  return sum_over_pools(pools, [](const PoolDesign& pool) { return pool.design.tco.capital_cost; });
}

Usd CandidateDesign::compute_upfront_cost() const {
  return sum_over_pools(pools, [](const PoolDesign& pool) { return pool.design.tco.get_up_front_cost(); });
}

Usd CandidateDesign::compute_assumed_tuning_cost() const {
  return sum_over_pools(pools, [](const PoolDesign& pool) {
    return pool.fabric.origins.is_user_specified("tuning_weeks") ? Usd() : pool.design.tco.tuning_cost;
  });
}

Usd CandidateDesign::compute_network_tco() const {
  return sum_over_pools(pools, [](const PoolDesign& pool) { return pool.design.tco.get_total_cost(); });
}

Watts CandidateDesign::compute_power() const {
  return sum_over_pools(pools,
                        [](const PoolDesign& pool) { return pool.design.bill_of_materials.compute_power(); });
}

Usd CandidateDesign::compute_hourly_cost() const {
  return sum_over_pools(
      pools, [](const PoolDesign& pool) { return pool.compute_gpu_hour_cost() * pool.get_gpu_count(); });
}

int CandidateDesign::count_gpus() const {
  return sum_over_pools(pools, [](const PoolDesign& pool) { return pool.get_gpu_count(); });
}

std::vector<CandidateDesign> design_candidates(const Scenario& scenario, std::span<const CandidateSpec> specs,
                                               Warnings& warnings) {
  std::vector<CandidateDesign> candidates;
  for (const CandidateSpec& spec : specs) {
    CandidateDesign& candidate = candidates.emplace_back(CandidateDesign{spec.name});
    for (const CandidateSpec::PoolEntry& entry : spec.pools)
      candidate.pools.push_back(design_pool(entry, warnings));
    candidate.requirement_statuses = evaluate_requirements(scenario, candidate, spec.offer);
    if (spec.offer != nullptr) candidate.delivery_days = spec.offer->delivery_days;
  }
  return candidates;
}

}  // namespace fabricast::compare
