#pragma once

#include "workload/job/work_source.hpp"

namespace fabricast::sim {

/// Runs a job `launch_count` times over the same connections. The first half of the launches, rounded down,
/// is warm-up.
class RepeatedLaunch final : public workload::WorkSource {
 public:
  RepeatedLaunch(const workload::Job& job, int launch_count) : job_(job), launch_count_(launch_count) {}

  void start(workload::WorkSubmitter& submitter) override {
    submitter.launch_job(job_, 0, workload::RequestId(0));
  }
  void on_complete(workload::RequestId request_id, workload::WorkSubmitter& submitter) override {
    end_time_ = submitter.get_time();
    if (++completed_launch_count_ == launch_count_ / 2) warmup_end_time_ = end_time_;
    if (completed_launch_count_ < launch_count_) submitter.launch_job(job_, 0, request_id);
  }

  /// Returns the mean duration of the launches after warm-up.
  Duration get_mean_time_after_warmup() const {
    return (end_time_ - warmup_end_time_) / (launch_count_ - launch_count_ / 2);
  }
  Duration get_total_time() const { return end_time_.get_elapsed(); }

 private:
  const workload::Job& job_;
  int launch_count_;
  int completed_launch_count_ = 0;
  Time warmup_end_time_;
  Time end_time_;
};

}  // namespace fabricast::sim
