// Schedules the tenants of one cluster: each arrives, runs one or many iterations, and may depart.
//
// A tenant that departs is measured over its entire duration. A permanent tenant is measured over the
// iterations that it begins after all permanent tenants have arrived. The run ends when all departures have
// occurred and each permanent tenant has since completed a measured iteration; until then every tenant keeps
// running.
//
// Iteration times are nearly constant within an epoch, the interval between arrivals and departures. Once
// each tenant has completed an iteration in the current epoch, the clock fast-forwards to the next epoch, and
// the skipped time is counted at that iteration rate.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "workload/job/work_source.hpp"

namespace fabricast::workload {

struct JobSchedule {
  /// Creates the source of one iteration. The source's clock starts at zero with the iteration.
  std::function<std::unique_ptr<WorkSource>()> source_factory;
  Duration arrival_time;
  bool is_repeating = false;
  /// Time after arrival beyond which a repeating tenant begins no further iteration. Unset for a permanent
  /// tenant.
  std::optional<Duration> duration;
  /// Minimum number of measured iterations of a permanent tenant.
  int min_iteration_count = 1;
};

struct IterationStats {
  /// `iteration_count` and `total_time` cover the measured iterations, including fast-forwarded ones.
  double iteration_count = 0;
  Duration total_time;
  /// `simulated_iteration_count` and the three times below cover all iterations that were simulated to
  /// completion.
  int simulated_iteration_count = 0;
  Duration first_iteration_time;
  Duration last_iteration_time;
  Duration max_iteration_time;
  bool is_first_measured = false;
  /// True if the tenant was stopped at kMaxIterationsPerEpoch or kMaxEpochDuration while other tenants were
  /// still running.
  bool is_truncated = false;

  Duration get_mean_time() const { return iteration_count > 0 ? total_time / iteration_count : Duration(); }
};

class MultiJobScheduler final : private WorkSource {
 public:
  /// `allow_fast_forward` must be false if any other event is scheduled at a fixed time.
  MultiJobScheduler(std::vector<JobSchedule> schedules, bool allow_fast_forward);
  MultiJobScheduler(MultiJobScheduler&&) = delete;
  ~MultiJobScheduler() override;

  /// Returns the sources to run: one per tenant, in order, followed by the scheduler itself.
  std::vector<WorkSource*> get_sources();

  const IterationStats& get_iteration_stats(std::size_t tenant_index) const;
  /// Returns the source of the tenant's last completed iteration.
  const WorkSource& get_last_source(std::size_t tenant_index) const;
  /// Returns the simulated time, excluding fast-forwarded time.
  Duration get_simulated_time() const { return end_time_.get_elapsed(); }

 private:
  class Tenant;

  void start(WorkSubmitter& submitter) override;
  /// Starts the tenants whose arrival time has passed, and sets the timer for the next arrival.
  void on_complete(RequestId request_id, WorkSubmitter& submitter) override;

  Duration get_elapsed_time(const WorkSubmitter& submitter) const {
    return submitter.get_time().get_elapsed() + skipped_time_;
  }
  void begin_epoch(Time now);
  void recount_tenants();
  /// Updates the statistics of `tenant` for its completed iteration. Returns true if `tenant` runs another
  /// iteration.
  bool end_iteration(Tenant& tenant, WorkSubmitter& submitter);
  void fast_forward_to_next_epoch(WorkSubmitter& submitter);

  std::vector<std::unique_ptr<Tenant>> tenants_;
  /// Tenants that have not arrived, in descending order of arrival time.
  std::vector<Tenant*> pending_arrivals_;
  bool allow_fast_forward_;
  /// Latest arrival time of any permanent tenant.
  Duration last_permanent_arrival_time_;
  Duration skipped_time_;
  /// Start time of the current epoch, which lasts from one arrival or departure to the next.
  Time epoch_start_;
  Time last_departure_time_;
  Time end_time_;
  /// `unfinished_tenant_count_` counts the tenants that have not finished; `unsampled_tenant_count_` counts
  /// the running tenants with no iteration time sample in the current epoch.
  int unfinished_tenant_count_ = 0;
  int unsampled_tenant_count_ = 0;
};

}  // namespace fabricast::workload
