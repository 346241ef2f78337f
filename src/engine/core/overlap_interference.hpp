// Models the compute slowdown from overlapped communication. Communication kernels occupy streaming
// multiprocessors, so even a fully overlapped transfer delays compute. The delay accumulates and is applied
// when the compute ends.
#pragma once

#include <algorithm>
#include <utility>

#include "base/units.hpp"

namespace fabricast::engine {

/// Accumulates the compute delay of one rank group.
class OverlapInterference {
 public:
  void begin_compute(Time now, Time end_time) {
    accumulate_delay(now);
    compute_end_time_ = end_time;
  }

  /// A positive `gpu_fraction` starts a transfer; a negative one ends it.
  void add_transfer(Time now, double gpu_fraction) {
    accumulate_delay(now);
    transfer_count_ += gpu_fraction > 0 ? 1 : -1;
    gpu_fraction_ = transfer_count_ > 0 ? gpu_fraction_ + gpu_fraction : 0;
  }

  Duration take_pending_delay(Time now) {
    accumulate_delay(now);
    return std::exchange(pending_delay_, {});
  }

 private:
  void accumulate_delay(Time now) {
    if (transfer_count_ > 0 && compute_end_time_ > last_update_time_)
      pending_delay_ += (std::min(now, compute_end_time_) - last_update_time_) * gpu_fraction_;
    last_update_time_ = now;
  }

  int transfer_count_ = 0;
  double gpu_fraction_ = 0;
  Time last_update_time_;
  Time compute_end_time_;
  Duration pending_delay_;
};

}  // namespace fabricast::engine
