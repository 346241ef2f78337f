// One steady-state step of one pipeline stage, as streams of operations.
#pragma once

#include "workload/job/program.hpp"
#include "workload/training/parallelism_config.hpp"
#include "workload/training/pass_costs.hpp"

namespace fabricast::workload {

/// Builds the program of `stage`. Stream 0 is the compute stream. Receives run on separate streams and are
/// always posted, so a send never waits for its receiver's compute. With "dp" overlap the step begins by
/// gathering the weights that the previous step updated.
Program build_stage_program(const TrainingSpec& spec, const ParallelismConfig& parallelism,
                            const PassCosts& costs, int stage);

}  // namespace fabricast::workload
