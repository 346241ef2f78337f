// Acceptance tests: the results that nccl-tests must reach on the delivered cluster.
#pragma once

#include <vector>

#include "analysis/compare/candidate_design.hpp"
#include "sim/simulation.hpp"

namespace fabricast::compare {

enum class AcceptancePurpose { NicPairs, Rings, LoadBalancing, Latency };

struct AcceptanceTest {
  /// Index into CandidateDesign::pools.
  std::size_t pool_index = 0;
  AcceptancePurpose purpose = AcceptancePurpose::Rings;
  Collective collective = Collective::AllReduce;
  int gpu_count = 0;
  Bytes message_size;
  /// Time and bus bandwidth predicted on a fault-free network with ranks in cabling order.
  Duration predicted_time;
  Rate bus_bandwidth;
  /// Factor by which the measured time may exceed `predicted_time`, and the measured bandwidth may fall below
  /// `bus_bandwidth`. Derived from the fabric's model error.
  double tolerance_factor = 1;

  /// True if `message_size` is latency-bound, so that only the time is meaningful.
  bool is_latency_test() const { return message_size < mebibytes(1); }
};

/// Returns the tests for each pool of `candidate`, except pools that are a single scale-up domain or do not
/// run NCCL.
std::vector<AcceptanceTest> build_acceptance_tests(const CandidateDesign& candidate,
                                                   const sim::StudyOptions& options);

}  // namespace fabricast::compare
