// Breaks down a GPU's time by interval arithmetic on its kernels.
#pragma once

#include <cstdint>
#include <vector>

#include "scenario/trace.hpp"

namespace fabricast::measure {

struct GpuTimeBreakdown {
  /// Time from the first start of a kernel, copy or memset to the last end.
  Duration time_span;
  /// Time during which at least one compute or communication kernel, respectively, runs.
  Duration compute_time;
  Duration comm_time;
  /// Time during which communication runs and compute does not.
  Duration exposed_comm_time;
  /// The part of `exposed_comm_time` that is data transfer rather than waiting, and the part of
  /// `exposed_transfer_time` that crosses the fabric.
  Duration exposed_transfer_time;
  Duration exposed_fabric_time;
  /// Time during which no kernel or copy runs.
  Duration idle_time;
  std::int64_t event_count = 0;
  std::int64_t comm_kernel_count = 0;

  Duration get_overlap_time() const { return comm_time - exposed_comm_time; }
  /// Returns the time during which only copies and memsets run.
  Duration get_copy_time() const { return time_span - idle_time - compute_time - exposed_comm_time; }
};

class GpuTimeBreakdownBuilder {
 public:
  /// Records the time interval of `activity`. For a communication kernel, the last `transfer_time` of the
  /// interval counts as data transfer and the remainder as waiting.
  void add_activity(const Activity& activity, Duration transfer_time, bool crosses_fabric);
  GpuTimeBreakdown build();

 private:
  using Intervals = std::vector<std::pair<Time, Time>>;

  /// Appends [`start`, `end`] to `intervals`, merging it with the last interval if they overlap.
  static void append_interval(Intervals& intervals, Time start, Time end);
  static Duration compute_union_length(std::initializer_list<const Intervals*> lists);

  GpuTimeBreakdown breakdown_;
  Time first_start_time_ = Time::infinity();
  Time last_end_time_;
  Intervals compute_intervals_, comm_intervals_, copy_intervals_, transfer_intervals_, fabric_intervals_;
};

}  // namespace fabricast::measure
