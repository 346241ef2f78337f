// Helpers that append operations to the streams of a training program.
#pragma once

#include "workload/job/program.hpp"
#include "workload/training/pass_work.hpp"
#include "workload/training/weight_traffic.hpp"

namespace fabricast::workload {

/// Operations appended to `stream` during the lifetime of a RepeatScope run `repeat_count` times.
class RepeatScope {
 public:
  RepeatScope(Stream& stream, int repeat_count);
  ~RepeatScope();
  RepeatScope(const RepeatScope&) = delete;
  RepeatScope& operator=(const RepeatScope&) = delete;

 private:
  Stream& stream_;
  std::size_t start_index_;
  int repeat_count_;
};

/// Appends the operations of `work` to `stream`. `compute_slowdown` applies to the collectives that have
/// overlapped compute.
void append_pass_work(Stream& stream, const PassWork& work, double compute_slowdown);
void append_weight_collectives(Stream& stream, const WeightCollectives& calls);

}  // namespace fabricast::workload
