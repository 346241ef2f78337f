// The first stage of a comparison: a candidate's hardware, its prices, and its compliance with requirements.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "analysis/compare/candidate_spec.hpp"
#include "base/enum_names.hpp"
#include "design/fabric_design.hpp"

namespace fabricast::compare {

/// A set of GPUs on one fabric: the entire cluster, unless an offer partitions it.
struct PoolDesign {
  /// Pool name; empty for the GPUs that belong to no [pool.NAME] section.
  std::string name;
  /// The scenario restricted to the pool's GPUs and jobs. Pools that share a Scenario instance share their
  /// prepared jobs.
  std::shared_ptr<const Scenario> scenario;
  Fabric fabric;
  /// The network design, whose bill of materials and TCO include storage networking and the quote.
  design::DesignResult design;
  /// Replaces `design.network` in simulations if storage servers are attached to the compute fabric.
  std::optional<design::NetworkDesign> network_with_storage;
  /// For each job of `scenario`: its index and its allocation in the full scenario.
  std::vector<std::size_t> job_indices;
  std::vector<sim::JobAllocation> allocations;

  int get_gpu_count() const { return scenario->cluster.gpus; }
  /// Cost of one GPU-hour, including its fraction of the network cost.
  Usd compute_gpu_hour_cost(
      const economics::PriceSample& prices = economics::PriceSample::make_midpoint()) const;
  /// Recomputes `design.tco` from `design.bill_of_materials`.
  void update_tco();
  /// Discards all fields that pricing does not need, so that copies are cheap.
  void strip_to_pricing_fields();
};

enum class ComplianceLevel { Met, PartlyMet, Unmet };
constexpr auto get_enum_names(ComplianceLevel /*unused*/) {
  using enum ComplianceLevel;
  return make_enum_names<ComplianceLevel>({{Met, "yes"}, {PartlyMet, "partly"}, {Unmet, "no"}});
}

struct RequirementStatus {
  Capability capability = Capability::MultiVendor;
  bool is_mandatory = false;
  ComplianceLevel compliance_level = ComplianceLevel::Met;

  bool is_disqualifying() const { return is_mandatory && compliance_level == ComplianceLevel::Unmet; }
};

/// The pools and requirement statuses of one candidate. Costs use midpoint prices and are summed over the
/// pools.
struct CandidateDesign {
  std::string name;
  std::vector<PoolDesign> pools;
  /// One status per requirement, mandatory requirements first. With several pools, each holds the worst
  /// compliance level.
  std::vector<RequirementStatus> requirement_statuses;
  double delivery_days = 0;

  const GoalSettings& get_goal() const { return pools.front().scenario->goal; }
  bool is_disqualified() const;
  /// True if a pool uses the zero-time fabric, which is a performance bound and cannot be purchased.
  bool is_ideal() const;
  bool has_assumed_behaviour() const;
  bool has_in_switch_reduction() const;
  int count_gpus() const;
  std::vector<economics::BillLine> collect_bill_lines() const;
  Usd compute_capex() const;
  Usd compute_upfront_cost() const;
  /// Tuning cost of the pools for which the user did not set tuning_weeks.
  Usd compute_assumed_tuning_cost() const;
  Usd compute_network_tco() const;
  /// Cost of one hour of the GPUs and the network.
  Usd compute_hourly_cost() const;
  Watts compute_power() const;
};

/// Sizes and prices the networks of each of `specs`, which must come from `scenario`.
std::vector<CandidateDesign> design_candidates(const Scenario& scenario, std::span<const CandidateSpec> specs,
                                               Warnings& warnings);

}  // namespace fabricast::compare
