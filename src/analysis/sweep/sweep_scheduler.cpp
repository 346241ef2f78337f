#include "analysis/sweep/sweep_scheduler.hpp"

#include <format>
#include <set>
#include <utility>

#include "base/strings.hpp"

namespace fabricast::sweep {
namespace {

constexpr std::chrono::seconds kProgressMessageInterval(15);

/// True if `point` succeeded or stalled, so that a resumed sweep does not rerun it. Other failures are
/// retried, because they may depend on the machine or on a missing file, and most fail quickly.
bool is_final_result(const SweepPoint& point) {
  return !point.failure || point.failure->kind == FailureKind::Stall;
}

}  // namespace

SweepScheduler::SweepScheduler(const config::SweepGrid& grid, const PointCodec& codec, PointJournal* journal,
                               const sim::StudyOptions& options)
    : journal_(journal),
      options_(options),
      point_progress_(grid.size()),
      next_message_time_(std::chrono::steady_clock::now() + kProgressMessageInterval) {
  if (journal_ != nullptr) results_by_identity_ = journal_->take_points();
  std::set<std::string> seen;
  for (int point = 0; point < grid.size(); ++point) {
    identities_.push_back(codec.format_identity(grid, point));
    const auto [identity, is_new] = seen.insert(identities_.back());
    const auto journal_entry = results_by_identity_.find(*identity);
    if (is_new && (journal_entry == results_by_identity_.end() || !is_final_result(journal_entry->second)))
      pending_points_.push_back(point);
  }
  scheduled_count_ = get_pending_count();
  if (const auto resumed_count = std::ssize(seen) - scheduled_count_; resumed_count > 0 && options_.on_notice)
    options_.on_notice(std::format("the journal has {} of {}", format_integer(resumed_count),
                                   format_count(std::ssize(seen), "point")));
}

int SweepScheduler::get_pending_count() {
  const std::scoped_lock lock(mutex_);
  return static_cast<int>(pending_points_.size());
}

std::optional<int> SweepScheduler::take_point() {
  const std::scoped_lock lock(mutex_);
  if (pending_points_.empty() || error_) return std::nullopt;
  const int point = pending_points_.front();
  pending_points_.pop_front();
  return point;
}

void SweepScheduler::update_progress(int point, double fraction) {
  const std::scoped_lock lock(mutex_);
  report_progress(point, fraction);
}

void SweepScheduler::report_progress(int point, double fraction) {
  total_progress_ += fraction - std::exchange(point_progress_[point], fraction);
  if (options_.progress) options_.progress(total_progress_ / scheduled_count_);
}

void SweepScheduler::complete_point(int point, SweepPoint result) {
  const std::scoped_lock lock(mutex_);
  SweepPoint& stored = results_by_identity_[identities_[point]];
  if (journal_ != nullptr && stored.record != result.record) {
    // `journal_` stays null if append_record() throws, so that nothing is written after a partial line.
    PointJournal* journal = std::exchange(journal_, nullptr);
    journal->append_record(result.record);
    journal_ = journal;
  }
  stored = std::move(result);
  ++finished_count_;
  report_progress(point, 1);

  const auto now = std::chrono::steady_clock::now();
  if (now < next_message_time_ || finished_count_ == scheduled_count_ || !options_.on_notice) return;
  next_message_time_ = now + kProgressMessageInterval;
  if (journal_ == nullptr && !std::exchange(is_journal_hint_shown_, true))
    options_.on_notice(
        std::format("with {} FILE, an interrupted sweep can be resumed", refer_to_option("journal")));
  // Without a progress bar, as when stderr is a log file, report progress as messages.
  if (!options_.progress)
    options_.on_notice(std::format("{} of {} done", format_integer(finished_count_),
                                   format_count(scheduled_count_, "point")));
}

void SweepScheduler::abort_sweep(std::exception_ptr error) {
  const std::scoped_lock lock(mutex_);
  if (!error_) error_ = std::move(error);
}

std::vector<SweepPoint> SweepScheduler::collect_results() {
  if (error_) std::rethrow_exception(error_);
  std::vector<SweepPoint> points(identities_.size());
  std::map<std::string, std::size_t> first_indices;
  for (std::size_t point = 0; point < points.size(); ++point) {
    const auto [first, is_new] = first_indices.emplace(identities_[point], point);
    if (is_new) {
      points[point] = std::move(results_by_identity_.at(first->first));
    } else {
      points[point] = points[first->second];
    }
  }
  return points;
}

}  // namespace fabricast::sweep
