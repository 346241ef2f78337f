#include "workload/job/multi_job_scheduler.hpp"

#include <algorithm>
#include <utility>

namespace fabricast::workload {
namespace {

// Maximum iteration count and duration of an epoch. Without them, iterations would repeat indefinitely while
// another tenant is blocked or starved.
constexpr int kMaxIterationsPerEpoch = 200'000;
constexpr Duration kMaxEpochDuration = seconds(1800);

}  // namespace

/// Proxy between the driver and each iteration's source. An iteration ends when it has no outstanding
/// requests.
class MultiJobScheduler::Tenant final : public WorkSource, private WorkSubmitter {
 public:
  enum class State { Pending, Running, Departed };

  Tenant(MultiJobScheduler& scheduler, JobSchedule job_schedule)
      : schedule(std::move(job_schedule)), scheduler_(scheduler) {}

  bool is_permanent() const { return schedule.is_repeating && !schedule.duration; }
  bool is_finished() const {
    return state == State::Departed ||
           (is_permanent() && stats.iteration_count >= schedule.min_iteration_count &&
            iteration_end >= scheduler_.last_departure_time_);
  }
  bool has_epoch_sample() const { return state != State::Running || epoch_iteration_count > 0; }
  bool is_measured_at(Duration elapsed_time) const {
    return !is_permanent() || elapsed_time >= scheduler_.last_permanent_arrival_time_;
  }
  const WorkSource& get_last_source() const { return *completed_source_; }

  void start(WorkSubmitter& submitter) override {
    if (schedule.arrival_time == Duration()) on_complete(RequestId(0), submitter);
  }

  void on_complete(RequestId request_id, WorkSubmitter& submitter) override {
    driver_ = &submitter;
    if (state == State::Pending) {
      state = State::Running;
      if (schedule.arrival_time > Duration()) scheduler_.begin_epoch(submitter.get_time());
      begin_iteration();
    } else {
      --outstanding_request_count_;
      if (!stopped_) current_source_->on_complete(request_id, *this);
    }
    while (outstanding_request_count_ == 0) {
      // Keep `completed_source_` alive in `retired_sources_`, because it may own launched jobs that the
      // driver still references.
      if (has_launched_job_ && completed_source_) retired_sources_.push_back(std::move(completed_source_));
      completed_source_ = std::move(current_source_);
      if (!scheduler_.end_iteration(*this, submitter)) return;
      begin_iteration();
    }
  }

  JobSchedule schedule;
  State state = State::Pending;
  IterationStats stats;
  Time iteration_start;
  Time iteration_end;
  bool is_iteration_measured = false;
  /// Count and total time of the iterations completed in the current epoch, excluding the tenant's first
  /// iteration, whose connections are new.
  int epoch_iteration_count = 0;
  Duration epoch_total_time;

 private:
  void begin_iteration() {
    iteration_start = driver_->get_time();
    is_iteration_measured = is_measured_at(scheduler_.get_elapsed_time(*driver_));
    stopped_ = false;
    current_source_ = schedule.source_factory();
    current_source_->start(*this);
  }

  Time get_time() const override { return Time(driver_->get_time() - iteration_start); }
  void send_flow(const Flow& flow, RequestId request_id) override {
    ++outstanding_request_count_;
    driver_->send_flow(flow, request_id);
  }
  void launch_job(const Job& job, int first_rank, RequestId request_id) override {
    ++outstanding_request_count_;
    has_launched_job_ = true;
    driver_->launch_job(job, first_rank, request_id);
  }
  void set_timer(Duration delay, RequestId request_id) override {
    ++outstanding_request_count_;
    driver_->set_timer(delay, request_id);
  }
  void notify_source(const WorkSource& /*unused*/, RequestId /*unused*/) override {
    throw_invariant_violation("a tenant's workload cannot depend on another source");
  }
  /// Ends only this tenant's iteration, after its outstanding requests complete.
  void stop() override { stopped_ = true; }

  MultiJobScheduler& scheduler_;
  WorkSubmitter* driver_ = nullptr;
  std::unique_ptr<WorkSource> current_source_;
  std::unique_ptr<WorkSource> completed_source_;
  std::vector<std::unique_ptr<WorkSource>> retired_sources_;
  std::int64_t outstanding_request_count_ = 0;
  bool has_launched_job_ = false;
  bool stopped_ = false;
};

MultiJobScheduler::MultiJobScheduler(std::vector<JobSchedule> schedules, bool allow_fast_forward)
    : allow_fast_forward_(allow_fast_forward) {
  for (JobSchedule& schedule : schedules) {
    Tenant& tenant = *tenants_.emplace_back(std::make_unique<Tenant>(*this, std::move(schedule)));
    if (tenant.schedule.arrival_time > Duration()) pending_arrivals_.push_back(&tenant);
    if (tenant.is_permanent())
      last_permanent_arrival_time_ = std::max(last_permanent_arrival_time_, tenant.schedule.arrival_time);
  }
  std::ranges::stable_sort(pending_arrivals_, {},
                           [](const Tenant* tenant) { return tenant->schedule.arrival_time; });
  std::ranges::reverse(pending_arrivals_);
  recount_tenants();
}

MultiJobScheduler::~MultiJobScheduler() = default;

std::vector<WorkSource*> MultiJobScheduler::get_sources() {
  std::vector<WorkSource*> sources(tenants_.size() + 1, static_cast<WorkSource*>(this));
  std::ranges::transform(tenants_, sources.begin(), &std::unique_ptr<Tenant>::get);
  return sources;
}

const IterationStats& MultiJobScheduler::get_iteration_stats(std::size_t tenant_index) const {
  return tenants_[tenant_index]->stats;
}
const WorkSource& MultiJobScheduler::get_last_source(std::size_t tenant_index) const {
  return tenants_[tenant_index]->get_last_source();
}

void MultiJobScheduler::start(WorkSubmitter& submitter) {
  recount_tenants();
  on_complete(RequestId(0), submitter);
}

void MultiJobScheduler::on_complete(RequestId request_id, WorkSubmitter& submitter) {
  const auto is_arrival_due = [&] {
    return !pending_arrivals_.empty() &&
           pending_arrivals_.back()->schedule.arrival_time <= get_elapsed_time(submitter);
  };
  // A timer made stale by a fast-forward finds no arrival due, and must not be rearmed.
  const bool is_stale_timer = request_id.get_index() > 0 && !is_arrival_due();
  for (; is_arrival_due(); pending_arrivals_.pop_back())
    submitter.notify_source(*pending_arrivals_.back(), RequestId(0));
  if (!pending_arrivals_.empty() && !is_stale_timer)
    submitter.set_timer(pending_arrivals_.back()->schedule.arrival_time - get_elapsed_time(submitter),
                        RequestId(1));
}

void MultiJobScheduler::begin_epoch(Time now) {
  epoch_start_ = now;
  for (const auto& tenant : tenants_) {
    tenant->epoch_iteration_count = 0;
    tenant->epoch_total_time = Duration();
  }
  recount_tenants();
}

void MultiJobScheduler::recount_tenants() {
  unfinished_tenant_count_ = unsampled_tenant_count_ = 0;
  for (const auto& tenant : tenants_) {
    unfinished_tenant_count_ += tenant->is_finished() ? 0 : 1;
    unsampled_tenant_count_ += tenant->has_epoch_sample() ? 0 : 1;
  }
}

bool MultiJobScheduler::end_iteration(Tenant& tenant, WorkSubmitter& submitter) {
  const Time now = end_time_ = submitter.get_time();
  const Duration iteration_time = now - tenant.iteration_start;
  const JobSchedule& schedule = tenant.schedule;
  const bool was_finished = tenant.is_finished();
  const bool had_epoch_sample = tenant.has_epoch_sample();
  const bool departs =
      !schedule.is_repeating || iteration_time == Duration() ||
      (schedule.duration && get_elapsed_time(submitter) >= schedule.arrival_time + *schedule.duration);
  const bool exceeds_epoch_limit =
      tenant.epoch_iteration_count >= kMaxIterationsPerEpoch ||
      (tenant.epoch_iteration_count > 0 && now - epoch_start_ > kMaxEpochDuration);

  IterationStats& stats = tenant.stats;
  if (stats.simulated_iteration_count++ == 0) {
    stats.first_iteration_time = iteration_time;
    stats.is_first_measured = tenant.is_iteration_measured;
  } else if (tenant.iteration_start >= epoch_start_) {
    ++tenant.epoch_iteration_count;
    tenant.epoch_total_time += iteration_time;
  }
  stats.last_iteration_time = iteration_time;
  stats.max_iteration_time = std::max(stats.max_iteration_time, iteration_time);
  if (tenant.is_iteration_measured || departs || exceeds_epoch_limit) {
    ++stats.iteration_count;
    stats.total_time += iteration_time;
  }
  tenant.iteration_end = now;

  if (departs || exceeds_epoch_limit) tenant.state = Tenant::State::Departed;
  if (departs) {
    last_departure_time_ = now;
    begin_epoch(now);
  } else {
    unfinished_tenant_count_ -= tenant.is_finished() && !was_finished ? 1 : 0;
    unsampled_tenant_count_ -= tenant.has_epoch_sample() && !had_epoch_sample ? 1 : 0;
    stats.is_truncated = exceeds_epoch_limit;
  }
  if (unfinished_tenant_count_ == 0) {
    submitter.stop();
    return false;
  }
  if (unsampled_tenant_count_ == 0 && allow_fast_forward_ && tenant.state == Tenant::State::Running)
    fast_forward_to_next_epoch(submitter);
  return tenant.state == Tenant::State::Running;
}

void MultiJobScheduler::fast_forward_to_next_epoch(WorkSubmitter& submitter) {
  const Duration now = get_elapsed_time(submitter);
  std::optional<Duration> next_event_time;
  const auto update_next_event = [&](Duration event_time) {
    next_event_time = std::min(event_time, next_event_time.value_or(event_time));
  };
  for (const auto& tenant : tenants_) {
    if (tenant->state == Tenant::State::Pending) update_next_event(tenant->schedule.arrival_time);
    if (tenant->state == Tenant::State::Running && tenant->schedule.duration)
      update_next_event(tenant->schedule.arrival_time + *tenant->schedule.duration);
  }
  if (!next_event_time || *next_event_time <= now) return;
  const Duration gap = *next_event_time - now;
  for (const auto& tenant : tenants_) {
    if (tenant->state != Tenant::State::Running || !tenant->is_measured_at(now)) continue;
    tenant->stats.iteration_count += gap / tenant->epoch_total_time * tenant->epoch_iteration_count;
    tenant->stats.total_time += gap;
  }
  skipped_time_ += gap;
  recount_tenants();
  submitter.notify_source(*this, RequestId(0));
}

}  // namespace fabricast::workload
