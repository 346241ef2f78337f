// A minimal interpreter of the semantics in program.hpp, for testing programs without an engine.
#pragma once

#include <limits>
#include <map>
#include <string>

#include "workload/job/program.hpp"

namespace fabricast::workload {

struct ReferenceResult {
  /// True if every stream reached its end and every signal was consumed.
  bool is_complete = false;
  Duration finish_time;
  /// Compute time, summed over all ranks.
  double compute_seconds = 0;
  /// Buffer sizes summed over communicator instances and repetitions.
  std::map<std::string, double> bytes_by_purpose;
};

/// Executes `job`, with every transfer taking its size divided by `rate`.
ReferenceResult run_reference_interpreter(const Job& job,
                                          Rate rate = Rate(std::numeric_limits<double>::infinity()));

}  // namespace fabricast::workload
