// Replays a trace's programs with the recorded transfer times and no network model.
#pragma once

#include "workload/replay/validity_checks.hpp"

namespace fabricast::sim {

struct RecordedReplayOptions {
  /// If true, recorded delays with no cause in the trace are replayed; otherwise only dependencies and host
  /// delays determine the step time.
  bool keeps_unexplained_gaps = true;
  /// Scale-up domain size in GPUs. If set, calls that span more than one domain take zero time.
  std::optional<int> zero_cost_domain_size;
};

/// Returns the replayed step time. A collective starts when its last rank arrives and lasts as long as its
/// shortest recorded kernel.
Duration replay_recorded_step(const Trace& trace, const workload::TracePrograms& programs,
                              const RecordedReplayOptions& options);

}  // namespace fabricast::sim
