// Event-driven workload interface: a WorkSource receives completions and timer events, and submits further
// work.
#pragma once

#include <cstdint>

#include "network/topology/topology.hpp"
#include "workload/job/program.hpp"

namespace fabricast::workload {

/// A raw transfer between two NICs, without a collective library. It ends when the sender receives the last
/// ACK.
struct Flow {
  network::NicId from;
  network::NicId to;
  Bytes size;
  /// A traffic class from 0 to 7, or -1 for the fabric's data class.
  int priority = -1;
  /// Input to the path hash: flows between one pair of NICs get the same hash only if their `flow_id` is
  /// equal.
  std::uint64_t flow_id = 0;
};

/// A tag that a source assigns to a request and receives back in on_complete().
using RequestId = Id<struct RequestIdTag>;

class WorkSource;

class WorkSubmitter {
 public:
  virtual ~WorkSubmitter() = default;

  virtual Time get_time() const = 0;
  virtual void send_flow(const Flow& flow, RequestId request_id) = 0;
  /// Runs `job` on the cluster's ranks from `first_rank`. `job` must outlive the run. Relaunching a completed
  /// job reuses its connections.
  virtual void launch_job(const Job& job, int first_rank, RequestId request_id) = 0;
  virtual void set_timer(Duration delay, RequestId request_id) = 0;
  /// Delivers `request_id` to another source of the run at the current time.
  virtual void notify_source(const WorkSource& source, RequestId request_id) = 0;
  /// Ends the run and discards outstanding work.
  virtual void stop() = 0;
};

class WorkSource {
 public:
  virtual ~WorkSource() = default;

  virtual void start(WorkSubmitter& submitter) = 0;
  virtual void on_complete(RequestId request_id, WorkSubmitter& submitter) = 0;
};

/// Launches `job` `warm_up_count` + 1 times in sequence from time zero. All launches except the last warm up
/// the connections.
class SingleJobSource final : public WorkSource {
 public:
  SingleJobSource(const Job& job, int first_rank, int warm_up_count = 0)
      : job_(job), first_rank_(first_rank), warm_up_count_(warm_up_count) {}

  void start(WorkSubmitter& submitter) override {
    start_time_ = submitter.get_time();
    submitter.launch_job(job_, first_rank_, RequestId(0));
  }
  void on_complete(RequestId /*unused*/, WorkSubmitter& submitter) override {
    if (warm_up_count_-- > 0) start(submitter);
  }
  /// Returns the start time of the last launch.
  Time get_start_time() const { return start_time_; }

 private:
  const Job& job_;
  int first_rank_;
  int warm_up_count_;
  Time start_time_;
};

}  // namespace fabricast::workload
