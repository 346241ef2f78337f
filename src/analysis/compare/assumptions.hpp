// The assumptions on which a decision depends.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "analysis/compare/candidate_cost.hpp"

namespace fabricast::compare {
namespace assumption {

/// The workload has more than one job, and each is weighted by its `gpu_hour_fraction`.
struct WorkloadMix {
  static constexpr std::string_view kCode = "workload-mix";
  bool has_time_shared_jobs = false;
  bool has_background_flows = false;
};

/// Every pool is fully utilized, although pools cannot share GPUs.
struct PoolUtilization {
  static constexpr std::string_view kCode = "pool-utilization";
};

struct TraceReplay {
  static constexpr std::string_view kCode = "trace-replay";
  /// One of workload::ReplayMetadata::assumptions.
  std::string description;
};

/// A collective or traffic job is priced as if its GPUs ran no computation.
struct CommunicationOnly {
  static constexpr std::string_view kCode = "communication-only";
};

/// A parallelism strategy is assumed to fit in GPU memory although `required_memory` exceeds
/// `available_memory`.
struct MemoryFits {
  static constexpr std::string_view kCode = "memory-fits";
  Bytes required_memory;
  Bytes available_memory;
};

struct AutoSelectedParallelism {
  static constexpr std::string_view kCode = "auto-selected-parallelism";
  std::vector<std::string> selected_keys;
};

/// How the scenario's faults are extrapolated to a long run.
struct NetworkState {
  static constexpr std::string_view kCode = "network-state";
  enum class FaultModel { None, Permanent, Amortized, PermanentOnlyForServing, InEveryRun };
  FaultModel fault_model = FaultModel::None;
  /// The distinct values of fault.every among the dynamic faults.
  std::vector<Duration> recurrence_intervals;
};

/// In-switch reduction runs at line rate.
struct InSwitchReduction {
  static constexpr std::string_view kCode = "in-switch-reduction";
  /// Name of the best candidate without in-switch reduction.
  std::optional<std::string> alternative_name;
};

/// No published benchmark validates the models of `candidate_names`.
struct UnvalidatedModel {
  static constexpr std::string_view kCode = "unvalidated-model";
  std::vector<std::string> candidate_names;
};

struct CostModel {
  static constexpr std::string_view kCode = "cost-model";
  OwnershipModel ownership{};
  /// Midpoint of the GPU-hour price range.
  Usd gpu_hour_price;
  double service_life_years = 0;
  double discount_rate = 0;
  bool are_skills_assumed = false;
  bool is_tuning_effort_assumed = false;
  /// Goodput of the job with the lowest goodput fraction.
  economics::Goodput min_goodput;
};

/// Some parts have catalog prices rather than quotes.
struct CatalogPrices {
  static constexpr std::string_view kCode = "catalog-prices";
  /// Parts for which at least one end of the price range is assumed, sorted by name.
  std::vector<std::string> assumed_parts;
};

/// Every candidate is evaluated on the same Monte Carlo samples.
struct PairedSamples {
  static constexpr std::string_view kCode = "paired-samples";
};

}  // namespace assumption

using Assumption =
    std::variant<assumption::WorkloadMix, assumption::PoolUtilization, assumption::TraceReplay,
                 assumption::CommunicationOnly, assumption::MemoryFits, assumption::AutoSelectedParallelism,
                 assumption::NetworkState, assumption::InSwitchReduction, assumption::UnvalidatedModel,
                 assumption::CostModel, assumption::CatalogPrices, assumption::PairedSamples>;

std::vector<Assumption> find_assumptions(const Scenario& scenario, std::span<const CandidateCost> candidates,
                                         const CandidateCost& best);

}  // namespace fabricast::compare
