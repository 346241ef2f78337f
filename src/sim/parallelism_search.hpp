// Selects each training job's parallelism strategy on a fabric by simulating a shortlist.
//
// The shortlist and the seeds are independent of the fabric and of flags, so every fabric evaluates the best
// strategy of every other, and `simulate` and `compare` select the same one.
#pragma once

#include <span>
#include <vector>

#include "sim/simulation.hpp"

namespace fabricast::sim {

/// Returns the number of seeds that sample a fabric's run-to-run variation: 4, or 2 above
/// kMaxGpusForFullSearch GPUs, where the maximum over the links has lower variance.
int get_default_seed_count(const Cluster& cluster);

/// Returns the maximum number of strategies evaluated per job: 6 up to kMaxGpusForFullSearch GPUs, 3 up to
/// kMaxGpusForReducedSearch, and otherwise 2.
int get_shortlist_length(const Cluster& cluster);

struct ParallelismSelection {
  /// Index into the shortlist for each job.
  std::vector<int> option_indices;
  /// Fault-free flow-level results for seeds 1, 2, ..., if the search produced them.
  std::vector<SimulationResult> seed_results;

  const SimulationResult* find_run(std::uint64_t seed) const {
    return seed >= 1 && seed <= seed_results.size() ? &seed_results[seed - 1] : nullptr;
  }
};

class ParallelismSearch {
 public:
  /// `scenario` must outlive the search. `any_network` can be any network designed for `scenario`.
  ParallelismSearch(const Scenario& scenario, const design::Network& any_network, int max_option_count,
                    const StudyOptions& options, Warnings& warnings);

  /// Returns whether any job has more than one strategy.
  bool has_alternatives() const { return get_max_option_count() > 1; }

  /// Selects each job's fastest strategy on a fault-free network, co-scheduled with the other training jobs.
  /// Thread-safe. Runs with `recorded_seed` record telemetry.
  ParallelismSelection select_parallelism(const Fabric& fabric, const design::Network& network,
                                          std::optional<std::uint64_t> recorded_seed = {}) const;

  std::vector<PreparedJob> make_jobs(std::span<const int> option_indices) const;

 private:
  class ShortlistEvaluator;

  /// Returns the training jobs, each with strategy index `option`, or with its first strategy if it has no
  /// such option.
  std::vector<PreparedJob> make_option_jobs(int option) const;
  int get_max_option_count() const;

  const Scenario& scenario_;
  /// All jobs, each with its first strategy.
  std::vector<PreparedJob> jobs_;
  /// Indices of the training jobs in `jobs_`.
  std::vector<std::size_t> training_job_indices_;
  /// For each job, its strategies after the first.
  std::vector<std::vector<std::shared_ptr<const JobModel>>> alternatives_;
  /// For each option, the result on a zero-time fabric, which is a lower bound for all fabrics.
  std::vector<SimulationResult> lower_bound_results_;
};

}  // namespace fabricast::sim
