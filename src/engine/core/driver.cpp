#include "engine/core/driver.hpp"

#include <algorithm>
#include <deque>
#include <format>

#include "base/abseil.hpp"
#include "base/interruption.hpp"
#include "base/quantity_format.hpp"
#include "engine/core/critical_path_tracker.hpp"
#include "engine/core/event_queue.hpp"

namespace fabricast::engine {
namespace {

constexpr int kEventsPerProgressReport = 1 << 12;

class Driver final : public workload::WorkSubmitter {
 public:
  Driver(std::span<workload::WorkSource* const> sources, Engine& engine,
         const network::RankPlacement& placement, workload::CollectivePlanner& planner,
         const DriverOptions& options)
      : sources_(sources),
        engine_(engine),
        placement_(placement),
        planner_(planner),
        options_(options),
        results_(sources.size()) {}

  std::vector<SourceResult> run() {
    for (current_source_index_ = 0; current_source_index_ < std::ssize(sources_); ++current_source_index_)
      sources_[current_source_index_]->start(*this);
    std::vector<TransferId> completed;
    while (pending_completion_count_ > 0 && !is_stopped_) {
      completed.clear();
      now_ = engine_.advance_time(timers_.get_next_time(), completed);
      if (now_ > Time::get_horizon()) break;
      for (const TransferId transfer : completed) {
        if (options_.recorder != nullptr) options_.recorder->on_transfer_end(transfer, now_);
        dispatch_completion(transfer);
      }
      while (timers_.get_next_time() == now_ && !is_stopped_) dispatch_completion(timers_.pop());
    }
    if (!is_stopped_) validate_all_done();
    for (JobLaunch& launch : launches_) {
      std::ranges::move(launch.executor.compute_totals(),
                        std::back_inserter(results_[launch.source_index].communicator_sets));
      if (launch.critical_path_tracker) launch.critical_path_tracker->finish_run();
    }
    if (options_.recorder != nullptr) options_.recorder->finish_run(now_);
    return std::move(results_);
  }

  Time get_time() const override { return now_; }

  void send_flow(const workload::Flow& flow, workload::RequestId request_id) override {
    results_[current_source_index_].crossed_fabric = true;
    if (options_.free_communication != FreeCommunication::None) return set_timer(Duration(), request_id);
    if (const int rail_count = placement_.get_server().nics_per_node;
        placement_.get_hints().has_isolated_rails &&
        flow.from.get_index() % rail_count != flow.to.get_index() % rail_count) {
      throw StallError(
          std::format("nic{} cannot reach nic{}: nothing joins the rails of a rail-only network\n  fix: run "
                      "a collective, "
                      "which changes rail inside a server, or use topology = \"rail\"",
                      flow.from.get_index(), flow.to.get_index()));
    }
    ++submitted_request_count_;
    workload::Flow classified_flow = flow;
    if (classified_flow.priority < 0) classified_flow.priority = get_source_priority(current_source_index_);
    const TransferId transfer =
        register_completion({.source_index = current_source_index_, .request_id = request_id});
    if (options_.recorder != nullptr)
      options_.recorder->on_transfer_start(transfer, classified_flow, current_source_index_, now_);
    engine_.start_transfer(classified_flow, transfer);
  }

  void set_timer(Duration delay, workload::RequestId request_id) override {
    ++submitted_request_count_;
    timers_.push(now_ + delay,
                 register_completion({.source_index = current_source_index_, .request_id = request_id}));
  }

  void notify_source(const workload::WorkSource& source, workload::RequestId request_id) override {
    const auto index = static_cast<int>(std::ranges::find(sources_, &source) - sources_.begin());
    ensure(index < std::ssize(sources_), "notify_source requires a source of this run");
    ++submitted_request_count_;
    timers_.push(now_, register_completion({.source_index = index, .request_id = request_id}));
  }

  void stop() override { is_stopped_ = true; }

  void launch_job(const workload::Job& job, int first_rank, workload::RequestId request_id) override {
    JobLaunch*& entry = launch_by_job_[{&job, first_rank}];
    if (entry == nullptr)
      entry = &launches_.emplace_back(
          *this, PlacedJob(job, first_rank, placement_, planner_, options_.free_communication));
    JobLaunch& launch = *entry;
    if (launch.executor.get_placed_job().uses_fabric()) results_[current_source_index_].crossed_fabric = true;
    launch.source_index = current_source_index_;
    launch.request_id = request_id;
    if (launch.critical_path_tracker) launch.critical_path_tracker->on_launch(current_source_index_, now_);
    launch.executor.launch_job();
    if (launch.executor.is_done()) set_timer(Duration(), request_id);
  }

 private:
  struct JobLaunch;

  /// Recipient of a timer or transfer completion: a cursor or communicator set of `launch`, or a source if
  /// `launch` is null.
  struct CompletionTarget {
    JobLaunch* launch = nullptr;
    CursorId cursor;
    workload::CommunicatorSetId communicator_set;
    int source_index = 0;
    workload::RequestId request_id;
  };

  struct JobLaunch final : JobExecutor::Runtime {
    JobLaunch(Driver& owner, PlacedJob placed_job)
        : driver(owner), executor(std::move(placed_job), *this, owner.options_.stragglers) {
      if (owner.options_.recorder != nullptr)
        executor.set_critical_path_tracker(
            critical_path_tracker.emplace(executor.get_placed_job(), *owner.options_.recorder));
    }

    Time get_time() const override { return driver.now_; }
    void schedule_wakeup(Time time, CursorId cursor) override {
      driver.timers_.push(time, driver.register_completion({.launch = this, .cursor = cursor}));
    }
    CollectiveOperationId prepare_operation(CollectiveOperation operation) override {
      operation.traffic_class = driver.get_source_priority(source_index);
      return driver.engine_.prepare_operation(std::move(operation));
    }
    void start_transfer(CollectiveOperationId operation,
                        workload::CommunicatorSetId communicator_set) override {
      const TransferId transfer =
          driver.register_completion({.launch = this, .communicator_set = communicator_set});
      if (critical_path_tracker)
        driver.options_.recorder->on_transfer_start(transfer, operation, driver.now_);
      driver.engine_.start_transfer(operation, transfer);
    }

    Driver& driver;
    JobExecutor executor;
    std::optional<CriticalPathTracker> critical_path_tracker;
    int source_index = 0;
    workload::RequestId request_id;
  };

  int get_source_priority(int source_index) const {
    return source_index < std::ssize(options_.source_traffic_classes)
               ? options_.source_traffic_classes[source_index]
               : -1;
  }

  TransferId register_completion(const CompletionTarget& target) {
    const TransferId id = completion_targets_.acquire_slot();
    completion_targets_[id] = target;
    ++pending_completion_count_;
    return id;
  }

  void dispatch_completion(TransferId id) {
    const CompletionTarget target = completion_targets_[id];
    completion_targets_.release_slot(id);
    --pending_completion_count_;
    if (target.launch == nullptr) {
      ++completed_request_count_;
      notify_source(target.source_index, target.request_id);
    } else {
      JobExecutor& executor = target.launch->executor;
      target.cursor.is_valid() ? executor.resume_stream(target.cursor)
                               : executor.on_transfer_end(target.communicator_set);
      if (executor.is_done()) notify_source(target.launch->source_index, target.launch->request_id);
    }
    if (++event_count_ % kEventsPerProgressReport != 0) return;
    InterruptScope::throw_if_stop_requested();
    if (options_.on_progress) options_.on_progress(compute_progress());
  }

  void notify_source(int source_index, workload::RequestId request_id) {
    results_[source_index].finish_time = now_;
    current_source_index_ = source_index;
    sources_[source_index]->on_complete(request_id, *this);
  }

  double compute_progress() const {
    double min_progress = submitted_request_count_ > 0 ? static_cast<double>(completed_request_count_) /
                                                             static_cast<double>(submitted_request_count_)
                                                       : 1;
    for (const JobLaunch& launch : launches_)
      min_progress = std::min(min_progress, launch.executor.get_progress());
    return std::min(min_progress, 1.0);
  }

  void validate_all_done() const {
    std::string blocked_report;
    for (const JobLaunch& launch : launches_) {
      for (const std::string& line : launch.executor.describe_blocked_streams())
        blocked_report += "\n  " + line;
    }
    if (const std::int64_t pending_request_count = submitted_request_count_ - completed_request_count_;
        pending_request_count > 0) {
      blocked_report += std::format("\n  {} flows or timers have not ended", pending_request_count);
    }
    if (blocked_report.empty()) return;
    const bool exceeds_horizon = now_ > Time::get_horizon() && now_ != Time::infinity();
    throw StallError((exceeds_horizon ? std::format("the work would last more than {}:",
                                                    format_quantity(Time::get_horizon().get_elapsed()))
                                      : "the work cannot finish:") +
                     blocked_report);
  }

  std::span<workload::WorkSource* const> sources_;
  Engine& engine_;
  const network::RankPlacement& placement_;
  workload::CollectivePlanner& planner_;
  const DriverOptions& options_;
  std::vector<SourceResult> results_;

  Time now_;
  /// Index of the source whose callback is running.
  int current_source_index_ = 0;
  std::deque<JobLaunch> launches_;
  absl::flat_hash_map<std::pair<const workload::Job*, int>, JobLaunch*> launch_by_job_;
  SlotPool<TransferId, CompletionTarget> completion_targets_;
  EventQueue<TransferId> timers_;
  int pending_completion_count_ = 0;
  bool is_stopped_ = false;
  std::int64_t event_count_ = 0;
  std::int64_t submitted_request_count_ = 0;
  std::int64_t completed_request_count_ = 0;
};

}  // namespace

std::vector<SourceResult> run_sources(std::span<workload::WorkSource* const> sources, Engine& engine,
                                      const network::RankPlacement& placement,
                                      workload::CollectivePlanner& planner, const DriverOptions& options) {
  return Driver(sources, engine, placement, planner, options).run();
}

}  // namespace fabricast::engine
