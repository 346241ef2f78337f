// Estimates a transfer's ideal completion time with the flow engine's model, limited only by its senders and
// the collective library. The excess over the ideal time bounds the cost of any cause.
#pragma once

#include <memory>

#include "analysis/explain/observed_run.hpp"

namespace fabricast::explain {

struct IdealFct {
  /// Completion time of one run of the transfer.
  Duration total_time;
  /// The part of `total_time` that is latency after the last byte is sent.
  Duration tail_latency;
};

class IdealFctEstimator {
 public:
  explicit IdealFctEstimator(const ObservedRun& run);
  ~IdealFctEstimator();

  IdealFct estimate_fct(int transfer);

 private:
  struct RoutingState;

  const ObservedRun& run_;
  /// Route builder of the fault-free network, created lazily because a healthy run does not need it.
  std::unique_ptr<RoutingState> routing_state_;
};

}  // namespace fabricast::explain
