// Work queue and results of the points of a sweep.
#pragma once

#include <chrono>
#include <deque>
#include <exception>
#include <mutex>
#include <optional>

#include "analysis/sweep/point_storage.hpp"
#include "sim/tasks.hpp"

namespace fabricast::sweep {

/// Source of points for the worker threads of a sweep. All methods are thread-safe.
class PointQueue {
 public:
  PointQueue() = default;
  PointQueue(const PointQueue&) = delete;
  PointQueue& operator=(const PointQueue&) = delete;
  virtual ~PointQueue() = default;

  /// Returns the next point, or nullopt if none remains or the sweep was aborted.
  virtual std::optional<int> take_point() = 0;
  virtual void update_progress(int /*point*/, double /*fraction*/) {}
  virtual void complete_point(int point, SweepPoint result) = 0;
  /// Aborts the sweep with `error`, which is not specific to one point.
  virtual void abort_sweep(std::exception_ptr error) = 0;
};

class SweepScheduler final : public PointQueue {
 public:
  /// Points recorded in `journal`, which may be null, are not rerun. Progress is reported through the
  /// callbacks in `options`.
  SweepScheduler(const config::SweepGrid& grid, const PointCodec& codec, PointJournal* journal,
                 const sim::StudyOptions& options);

  std::optional<int> take_point() override;
  void update_progress(int point, double fraction) override;
  void complete_point(int point, SweepPoint result) override;
  void abort_sweep(std::exception_ptr error) override;

  int get_pending_count();
  /// Returns one result per grid point. Call after all threads and ranks have finished. Rethrows the error
  /// passed to abort_sweep(), if any.
  std::vector<SweepPoint> collect_results();

 private:
  void report_progress(int point, double fraction);

  /// PointCodec::format_identity of each point.
  std::vector<std::string> identities_;
  PointJournal* journal_;
  const sim::StudyOptions& options_;
  std::mutex mutex_;
  /// Point results, keyed by identity because a value list may contain duplicates.
  std::map<std::string, SweepPoint> results_by_identity_;
  std::deque<int> pending_points_;
  int scheduled_count_ = 0;
  int finished_count_ = 0;
  std::vector<double> point_progress_;
  double total_progress_ = 0;
  std::chrono::steady_clock::time_point next_message_time_;
  bool is_journal_hint_shown_ = false;
  std::exception_ptr error_;
};

}  // namespace fabricast::sweep
