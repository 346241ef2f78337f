// The DualPipe schedule (DeepSeek-V3, arXiv:2412.19437, section 3.2.1), ordered as in
// github.com/deepseek-ai/DualPipe. Half of the micro-batches enter at each end, so a stage also holds its
// mirror stage's layers. The bubble is (pp / 2 - 1) x (F&B + B - 3W), where F&B is a paired forward and
// backward pass, B a full backward pass and W its weight-gradient part.
#pragma once

#include "workload/training/pipeline_schedule.hpp"

namespace fabricast::workload {

/// Returns the DualPipe schedule of `stage`. Requires an even pp and an even micro-batch count of at least 2
/// x pp.
std::vector<SchedulePhase> build_dual_pipe_schedule(const ParallelismConfig& parallelism, int stage);

}  // namespace fabricast::workload
