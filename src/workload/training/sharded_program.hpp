// The program of one step with sharded gradients and optionally sharded weights, as in PyTorch's FSDP (Zhao
// et al., arXiv:2304.11277). With a prefetch of 1 (digits are layers):
//
//   gather     1 2 . 3 .   3 2 . 1
//   compute    . 1 1 2 2 3 3 3 3 2 2 1 1         forward, then backward
//   scatter                      3   2   1
//   all-reduce                     3   2   1     hybrid sharding, in the last micro-batch only
//
// Gathers and scatters use one communicator and are therefore serialised. The embedding and the head are
// gathered once per micro-batch; zero2 gathers only for the first micro-batch of a step.
#pragma once

#include "workload/job/program.hpp"
#include "workload/training/pass_costs.hpp"

namespace fabricast::workload {

/// Builds the program of one step, shared by all ranks. Requires `parallelism.has_sharded_gradients()`.
Program build_sharded_program(const TrainingSpec& spec, const ParallelismConfig& parallelism,
                              const PassCosts& costs);

}  // namespace fabricast::workload
