#include "analysis/compare/eligibility.hpp"

#include <algorithm>

namespace fabricast::compare {

std::vector<std::string> find_unpriced_parts(const CandidateDesign& candidate) {
  std::vector<std::string> names;
  for (const PoolDesign& pool : candidate.pools) {
    for (const economics::BillLine& line : pool.design.bill_of_materials.lines) {
      const auto part = std::ranges::find(pool.fabric.parts, line.part_name, &Part::name);
      if (part == pool.fabric.parts.end() || line.covered_quantity >= line.quantity ||
          line.price_provenance == Provenance::UserSpecified ||
          (line.kind != PartKind::Switch && line.kind != PartKind::Nic) ||
          std::ranges::count(names, line.part_name) > 0)
        continue;
      const auto is_assumed = [&](std::string_view key) {
        return part->origins.has_provenance(key, Provenance::Assumed);
      };
      if (is_assumed("price") && (!part->price_high || is_assumed("price_high")))
        names.push_back(line.part_name);
    }
  }
  return names;
}

bool has_published_data(const CandidateDesign& candidate) {
  return !candidate.is_ideal() && !candidate.has_assumed_behaviour() &&
         find_unpriced_parts(candidate).empty();
}

bool misses_latency_target(const CandidateCost& candidate) {
  return std::ranges::any_of(candidate.jobs, [](const JobCost& job) {
    return job.find_serving() && !job.find_serving()->has_capacity();
  });
}

bool has_same_parts(const CandidateCost& a, const CandidateCost& b) {
  const auto get_part_key = [](const economics::BillLine& line) {
    return std::tie(line.part_name, line.quantity);
  };
  const auto has_same_lines = [&](const PoolDesign& pool, const PoolDesign& other) {
    return std::ranges::equal(pool.design.bill_of_materials.lines, other.design.bill_of_materials.lines, {},
                              get_part_key, get_part_key);
  };
  return std::ranges::equal(a.pools, b.pools, has_same_lines) &&
         std::ranges::equal(a.jobs, b.jobs, {}, &JobCost::pool_index, &JobCost::pool_index);
}

bool has_same_hardware(const CandidateCost& a, const CandidateCost& b) {
  const auto get_pricing_key = [](const PoolDesign& pool) {
    const economics::BillOfMaterials& bill = pool.design.bill_of_materials;
    const economics::PriceSample prices = economics::PriceSample::make_midpoint();
    return std::tuple(bill.compute_price(prices), bill.compute_capex_without_support(prices),
                      bill.compute_yearly_fees(prices), bill.rent_per_gpu_hour);
  };
  return has_same_parts(a, b) && std::ranges::equal(a.pools, b.pools, {}, get_pricing_key, get_pricing_key) &&
         a.delivery_days == b.delivery_days;
}

bool are_equivalent(const CandidateCost& a, const CandidateCost& b) {
  double difference = 0;
  for (std::size_t job = 0; job < a.jobs.size(); ++job)
    difference += std::abs(a.jobs[job].compute_gpu_hours(a.jobs[job].time) -
                           b.jobs[job].compute_gpu_hours(b.jobs[job].time));
  const auto compute_known_upfront_cost = [](const CandidateCost& c) {
    return (c.compute_upfront_cost() - c.compute_assumed_tuning_cost()).count();
  };
  return difference <= kEqualTimeTolerance * a.compute_gpu_hours() && has_same_hardware(a, b) &&
         std::abs(compute_known_upfront_cost(a) - compute_known_upfront_cost(b)) < 1;
}

std::vector<const CandidateCost*> get_eligible_candidates(std::span<const CandidateCost> candidates) {
  const auto get_exclusion_flags = [](const CandidateCost& c) {
    return std::tuple(c.is_ideal(), c.is_disqualified(), misses_latency_target(c));
  };
  const auto min_flags = get_exclusion_flags(*std::ranges::min_element(candidates, {}, get_exclusion_flags));
  ensure(!std::get<0>(min_flags), "a ranking has a candidate");
  std::vector<const CandidateCost*> eligible;
  for (const CandidateCost& candidate : candidates) {
    const auto is_duplicate = [&](const CandidateCost* earlier) {
      return are_equivalent(*earlier, candidate);
    };
    if (get_exclusion_flags(candidate) == min_flags && std::ranges::none_of(eligible, is_duplicate))
      eligible.push_back(&candidate);
  }
  std::ranges::stable_sort(eligible, {}, [](const CandidateCost* entry) {
    return std::pair(entry->compute_objective(), entry->compute_annual_cost());
  });
  return eligible;
}

}  // namespace fabricast::compare
