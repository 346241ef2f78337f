// A job bound to GPUs: its communicator sets resolved to GPU groups, and its programs compiled to
// instructions.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "engine/core/engine.hpp"
#include "engine/core/scale_up.hpp"

namespace fabricast::engine {

/// Arguments of a collective call. All members of one operation must pass equal arguments.
struct CollectiveCall {
  Collective collective = Collective::AllReduce;
  bool is_one_way = false;
  int repeat_count = 1;
  Bytes size;

  bool operator==(const CollectiveCall&) const = default;
};

struct Instruction {
  enum class Kind : std::uint8_t { Compute, Join, Signal, Wait, Loop, EndLoop };

  Kind kind = Kind::Compute;
  /// Join: communicator index. Signal and Wait: semaphore index. Loop: iteration count. EndLoop: index of the
  /// loop body's first instruction.
  int operand = 0;
  /// Duration of a Compute, or of the compute overlapped with a Join.
  Duration duration;
  CollectiveCall call;
  /// Fraction of the GPU occupied by a Join, or by a Compute that replaces a transfer on a separate stream.
  double gpu_fraction = 0;
};

struct CompiledProgram {
  std::vector<std::vector<Instruction>> streams;
  int semaphore_count = 0;
  /// Number of instructions that one rank group executes; used for progress reporting.
  double executed_instruction_count = 0;
};

/// Selects the communication that takes zero time. The resulting change in job time is the exposed
/// communication time.
enum class FreeCommunication { None, AcrossFabric, All };

class PlacedJob {
 public:
  /// Places `job` at `first_rank` and compiles its programs. Collectives confined to one rank group's NVLinks
  /// contend with no other traffic, so they are folded into Compute instructions.
  PlacedJob(const workload::Job& job, int first_rank, const network::RankPlacement& placement,
            workload::CollectivePlanner& planner, FreeCommunication free_communication);

  const workload::Job& get_job() const { return job_; }
  /// Returns the GPU of `rank`, which is relative to the job's first rank.
  network::GpuId get_gpu(int rank) const { return placement_.get_gpu(first_rank_ + rank); }
  int get_first_rank() const { return first_rank_; }
  const CompiledProgram& get_program(workload::RoleId role) const { return programs_[role]; }
  int count_members(workload::CommunicatorSetId communicator_set) const {
    return communicator_sets_[communicator_set].rank_group_count;
  }
  bool crosses_fabric(workload::CommunicatorSetId communicator_set) const {
    return communicator_sets_[communicator_set].crosses_fabric;
  }
  bool uses_fabric() const {
    return std::ranges::any_of(communicator_sets_, &PlacedCommunicatorSet::crosses_fabric);
  }
  bool has_zero_cost(workload::CommunicatorSetId communicator_set) const {
    return free_communication_ == FreeCommunication::All ||
           job_.communicator_sets[communicator_set].is_instantaneous ||
           (free_communication_ == FreeCommunication::AcrossFabric && crosses_fabric(communicator_set));
  }

  CollectiveOperation make_operation(workload::CommunicatorSetId communicator_set,
                                     const CollectiveCall& call);

 private:
  struct PlacedCommunicatorSet {
    int rank_group_count = 0;
    bool crosses_fabric = false;
    std::vector<workload::GpuGroup> instance_groups;  // GPU group of each instance, built lazily
  };
  class ProgramCompiler;

  const workload::Job& job_;
  int first_rank_;
  const network::RankPlacement& placement_;
  workload::CollectivePlanner& planner_;
  FreeCommunication free_communication_;
  IdVector<workload::CommunicatorSetId, PlacedCommunicatorSet> communicator_sets_;
  IdVector<workload::RoleId, CompiledProgram> programs_;
};

}  // namespace fabricast::engine
