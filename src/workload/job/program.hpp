// Jobs as programs rather than expanded graphs: streams of operations, shared by all rank groups of one role.
#pragma once

#include <string>
#include <variant>
#include <vector>

#include "base/id.hpp"
#include "base/units.hpp"
#include "scenario/nccl.hpp"
#include "workload/job/communicator.hpp"

namespace fabricast::workload {

/// A program's index for a communicator set, such as its data-parallel group. Each RankGroup maps it to a
/// CommunicatorSetId.
using CommunicatorIndex = Id<struct CommunicatorIndexTag>;
/// A counting semaphore that synchronises the streams of one rank group.
using Semaphore = Id<struct SemaphoreTag>;

namespace op {

struct Compute {
  Duration duration;
};

/// A collective operation. It starts when every rank group of the communicator set has reached it, and ends
/// for all simultaneously. Operations of a set are matched by sequence number and run in that order.
struct Communicate {
  CommunicatorIndex communicator_index;
  Collective collective = Collective::AllReduce;
  /// Size of the full buffer, as nccl-tests defines it.
  Bytes size;
  /// Number of back-to-back executions.
  int repeat_count = 1;
  /// Compute that starts with the collective; the operation ends when both have ended.
  Duration overlapped_compute;
  /// Fraction by which the rank group's compute is slowed while the collective's kernels occupy part of the
  /// GPU.
  double compute_slowdown = 0;
};

/// A point-to-point send. It starts when the matching Receive has been reached; both end when the data has
/// arrived.
struct Send {
  CommunicatorIndex communicator_index;
  Bytes size;  // Bytes per instance.
};

struct Receive {
  CommunicatorIndex communicator_index;
  Bytes size;
};

/// Increments the semaphore.
struct Signal {
  Semaphore semaphore;
};

/// Waits until the semaphore is positive, then decrements it. Only one stream may wait on a semaphore.
struct Wait {
  Semaphore semaphore;
};

/// Runs the next `operation_count` operations `repeat_count` times. Repeats may nest.
struct Repeat {
  int repeat_count = 1;
  int operation_count = 0;
};

}  // namespace op

using Operation =
    std::variant<op::Compute, op::Communicate, op::Send, op::Receive, op::Signal, op::Wait, op::Repeat>;

/// Operations that run sequentially, as on a CUDA stream.
using Stream = std::vector<Operation>;

struct Program {
  /// Name used in messages, such as "stage 3".
  std::string role;
  std::vector<Stream> streams;
};

using RoleId = Id<Program>;

/// Consecutive ranks that move in lockstep, such as a tensor-parallel group, or a single rank.
struct RankGroup {
  RoleId role;
  /// Maps each communicator index of the role's program to a communicator set. An unused index may hold an
  /// invalid id.
  IdVector<CommunicatorIndex, CommunicatorSetId> communicator_sets;
};

/// Rank group g holds ranks [g x ranks_per_group, (g + 1) x ranks_per_group). The participants of a
/// communicator set are the rank groups that list it.
struct Job {
  int ranks_per_group = 1;
  IdVector<RoleId, Program> programs;
  IdVector<CommunicatorSetId, CommunicatorSet> communicator_sets;
  std::vector<RankGroup> rank_groups;

  int get_rank_count() const { return ranks_per_group * static_cast<int>(rank_groups.size()); }
};

}  // namespace fabricast::workload
