// Expresses a deployment's transfers as jobs that an engine can run.
//
// Ranks are ordered by tp, then group, stage, replica and pool. Each prefill group sends to one decode group,
// in one shard per GPU of the larger group.
#pragma once

#include "workload/job/program.hpp"
#include "workload/serving/deployment.hpp"

namespace fabricast::workload {

struct TransferJob {
  Job job;
  /// Offset from the serving job's first rank.
  int first_rank = 0;
};

/// Returns a job of `repeat_count` consecutive transfers from `sender`: a replica index, or a prefill group
/// index if `transfer` is Kv.
TransferJob make_transfer_job(const Deployment& pools, int pool_index, ServingTransfer transfer, int sender,
                              double token_count, int repeat_count);
/// Returns a job in which all GPUs of `replica` compute for `time`.
TransferJob make_compute_job(const Deployment& pools, int pool_index, int replica, Duration time);

int count_senders(const Deployment& pools, int pool_index, ServingTransfer transfer);

}  // namespace fabricast::workload
