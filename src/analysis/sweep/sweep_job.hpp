// Per-process state of a sweep: reads the inputs once and runs the points.
#pragma once

#include <shared_mutex>

#include "analysis/sweep/sweep_request.hpp"
#include "analysis/sweep/sweep_scheduler.hpp"
#include "config/input_files.hpp"

namespace fabricast::sweep {

class SweepJob {
 public:
  /// `request`, `callbacks` and `options` must outlive the SweepJob.
  SweepJob(const SweepRequest& request, const SweepCallbacks& callbacks, const sim::StudyOptions& options);

  const config::SweepGrid& get_grid() const { return grid_; }
  SweepCallbacks::Paths get_input_paths() const;
  const SweepIdentity& get_identity() const { return identity_; }
  /// Returns a digest of the sweep identity and the swept values.
  std::string compute_digest() const;

  /// Loads up to kMaxSampleCount points, and throws their InputError if all fail with the same cause, such as
  /// a misspelled key.
  void validate_sample_points() const;
  /// Runs points from `queue` until it is empty. `max_point_count` is the maximum number of points expected
  /// for the local process, and limits the concurrency.
  void run_points(PointQueue& queue, int max_point_count);

 private:
  Scenario load_point_scenario(int point, Warnings& warnings) const;
  SweepPoint evaluate_point(int point, sim::StudyOptions options, int memory_divisor) const;
  /// Evaluates `point`, converting an exception to a failed result. `concurrency` points share the memory
  /// limit.
  SweepPoint run_point(int point, const sim::StudyOptions& options, int concurrency);

  const SweepRequest& request_;
  const SweepCallbacks& callbacks_;
  const sim::StudyOptions& options_;
  /// Copy of `request_.scenario` that includes the text of the scenario file.
  config::ScenarioRequest scenario_request_;
  config::SweepGrid grid_;
  config::InputFiles input_files_;
  SweepIdentity identity_;
  /// Locked in shared mode while a point runs, and exclusively to retry a point that ran out of memory.
  std::shared_mutex memory_mutex_;
};

}  // namespace fabricast::sweep
