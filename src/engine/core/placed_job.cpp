#include "engine/core/placed_job.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <span>
#include <tuple>

#include "base/random.hpp"

namespace fabricast::engine {

/// Compiles the streams of one role.
class PlacedJob::ProgramCompiler {
 public:
  ProgramCompiler(PlacedJob& placed_job, std::vector<const workload::RankGroup*> rank_groups)
      : placed_job_(placed_job), rank_groups_(std::move(rank_groups)) {}

  CompiledProgram compile_program(const workload::Program& program) {
    for (const workload::Stream& stream : program.streams) {
      append_operations(stream, 1);
      compiled_program_.streams.push_back(std::move(instructions_));
      instructions_.clear();
    }
    return std::move(compiled_program_);
  }

 private:
  using Kind = Instruction::Kind;

  void append_operations(std::span<const workload::Operation> operations, double execution_count) {
    for (std::size_t i = 0; i < operations.size(); ++i) {
      const auto* repeat = std::get_if<workload::op::Repeat>(&operations[i]);
      if (repeat == nullptr) {
        const std::size_t previous_size = instructions_.size();
        std::visit([this](const auto& operation) { emit_instruction(operation); }, operations[i]);
        compiled_program_.executed_instruction_count +=
            execution_count * static_cast<double>(instructions_.size() - previous_size);
        continue;
      }
      ensure(i + repeat->operation_count < operations.size(), "a repeat ends inside its stream");
      if (repeat->repeat_count > 0)
        append_loop(operations.subspan(i + 1, repeat->operation_count), repeat->repeat_count,
                    execution_count);
      i += repeat->operation_count;
    }
  }

  void append_loop(std::span<const workload::Operation> body, int repeat_count, double execution_count) {
    const double previous_instruction_count = compiled_program_.executed_instruction_count;
    instructions_.push_back({Kind::Loop, repeat_count});
    const std::size_t start = instructions_.size();
    append_operations(body, execution_count * repeat_count);
    if (instructions_.size() == start + 1 && ends_in_compute()) {
      const Duration total_duration = instructions_.back().duration * static_cast<double>(repeat_count);
      instructions_.resize(start - 1);
      compiled_program_.executed_instruction_count = previous_instruction_count + execution_count;
      emit_instruction(workload::op::Compute{total_duration});
    } else {
      instructions_.push_back({Kind::EndLoop, static_cast<int>(start)});
      compiled_program_.executed_instruction_count += execution_count * (repeat_count + 1);
    }
  }

  bool ends_in_compute() const {
    return !instructions_.empty() && instructions_.back().kind == Kind::Compute &&
           instructions_.back().gpu_fraction == 0;
  }

  void emit_instruction(const workload::op::Compute& compute) {
    if (!ends_in_compute()) instructions_.push_back({Kind::Compute});
    instructions_.back().duration =
        std::min(instructions_.back().duration + compute.duration, Duration::from_double(1e30));
  }

  void emit_instruction(const workload::op::Communicate& operation) {
    const CollectiveCall call{operation.collective, false, operation.repeat_count, operation.size};
    const Duration overlapped_compute = operation.overlapped_compute;
    const std::optional<Duration> call_duration = find_folded_duration(operation.communicator_index, call);
    const Duration total_duration =
        call_duration.value_or(Duration()) * static_cast<double>(call.repeat_count);
    if (!call_duration) {
      instructions_.push_back({Kind::Join, operation.communicator_index.get_index(), overlapped_compute, call,
                               operation.compute_slowdown});
    } else if (operation.compute_slowdown > 0 && overlapped_compute == Duration() &&
               total_duration > Duration()) {
      instructions_.push_back({Kind::Compute, 0, total_duration, {}, operation.compute_slowdown});
    } else {
      emit_instruction(workload::op::Compute{std::max(
          total_duration,
          overlapped_compute + std::min(total_duration, overlapped_compute) * operation.compute_slowdown)});
    }
  }

  void emit_instruction(const workload::op::Send& send) {
    emit_one_way_transfer(send.communicator_index, send.size);
  }
  void emit_instruction(const workload::op::Receive& receive) {
    emit_one_way_transfer(receive.communicator_index, receive.size);
  }
  void emit_instruction(const workload::op::Signal& signal) {
    emit_semaphore(Kind::Signal, signal.semaphore);
  }
  void emit_instruction(const workload::op::Wait& wait) { emit_semaphore(Kind::Wait, wait.semaphore); }
  void emit_instruction(const workload::op::Repeat& /*unused*/) {}

  void emit_one_way_transfer(workload::CommunicatorIndex communicator_index, Bytes size) {
    instructions_.push_back(
        {Kind::Join, communicator_index.get_index(), {}, {Collective::SendRecv, true, 1, size}});
  }

  void emit_semaphore(Kind kind, workload::Semaphore semaphore) {
    compiled_program_.semaphore_count =
        std::max(compiled_program_.semaphore_count, semaphore.get_index() + 1);
    instructions_.push_back({kind, semaphore.get_index()});
  }

  /// Returns the duration of `call` if it is equal for every rank group of the role and involves no other
  /// rank group.
  std::optional<Duration> find_folded_duration(workload::CommunicatorIndex communicator_index,
                                               const CollectiveCall& call) {
    const auto [entry, inserted] =
        folded_durations_.try_emplace({communicator_index, call.collective, call.size});
    if (!inserted || rank_groups_.empty()) return entry->second;

    const workload::CommunicatorSetId first_set = rank_groups_.front()->communicator_sets[communicator_index];
    const bool shares_links_with_nics = placed_job_.placement_.get_server().scaleup == ScaleUp::Pcie;
    const auto is_foldable = [&](const workload::RankGroup* rank_group) {
      const workload::CommunicatorSetId communicator_set = rank_group->communicator_sets[communicator_index];
      return placed_job_.count_members(communicator_set) == 1 &&
             placed_job_.has_zero_cost(communicator_set) == placed_job_.has_zero_cost(first_set) &&
             (placed_job_.has_zero_cost(communicator_set) ||
              (!placed_job_.crosses_fabric(communicator_set) && !shares_links_with_nics)) &&
             placed_job_.job_.communicator_sets[communicator_set].communicator.size() ==
                 placed_job_.job_.communicator_sets[first_set].communicator.size();
    };
    if (!std::ranges::all_of(rank_groups_, is_foldable)) return std::nullopt;
    if (placed_job_.has_zero_cost(first_set)) return entry->second = Duration();
    const CollectiveInstance instance = placed_job_.make_operation(first_set, call).instances.front();
    return entry->second = ScaleUpModel(placed_job_.placement_)
                               .compute_local_duration(*instance.plan, *instance.gpu_group);
  }

  PlacedJob& placed_job_;
  std::vector<const workload::RankGroup*> rank_groups_;
  CompiledProgram compiled_program_;
  std::vector<Instruction> instructions_;
  std::map<std::tuple<workload::CommunicatorIndex, Collective, Bytes>, std::optional<Duration>>
      folded_durations_;
};

PlacedJob::PlacedJob(const workload::Job& job, int first_rank, const network::RankPlacement& placement,
                     workload::CollectivePlanner& planner, FreeCommunication free_communication)
    : job_(job),
      first_rank_(first_rank),
      placement_(placement),
      planner_(planner),
      free_communication_(free_communication) {
  ensure(first_rank + job.get_rank_count() <= placement.get_gpu_count(),
         "a job's ranks are within the cluster");
  const auto get_domain = [&](int rank) {
    return placement.get_domain_index(placement.get_gpu(first_rank + rank));
  };
  for (const workload::CommunicatorSet& communicator_set : job.communicator_sets) {
    PlacedCommunicatorSet placed_set;
    for (int index = 0; index < communicator_set.instance_count && !placed_set.crosses_fabric; ++index) {
      const workload::Communicator communicator = communicator_set.get_instance(index);
      for (int member = 1; member < communicator.size() && !placed_set.crosses_fabric; ++member) {
        placed_set.crosses_fabric =
            get_domain(communicator.get_rank(member)) != get_domain(communicator.get_rank(0));
      }
    }
    communicator_sets_.add(std::move(placed_set));
  }

  IdVector<workload::RoleId, std::vector<const workload::RankGroup*>> rank_groups_by_role(
      job.programs.size());
  for (const workload::RankGroup& rank_group : job.rank_groups) {
    rank_groups_by_role[rank_group.role].push_back(&rank_group);
    for (const workload::CommunicatorSetId communicator_set : rank_group.communicator_sets) {
      if (communicator_set.is_valid()) ++communicator_sets_[communicator_set].rank_group_count;
    }
  }
  for (int role = 0; role < job.programs.size(); ++role) {
    programs_.add(ProgramCompiler(*this, std::move(rank_groups_by_role[workload::RoleId(role)]))
                      .compile_program(job.programs[workload::RoleId(role)]));
  }
}

CollectiveOperation PlacedJob::make_operation(workload::CommunicatorSetId communicator_set,
                                              const CollectiveCall& call) {
  std::vector<workload::GpuGroup>& groups = communicator_sets_[communicator_set].instance_groups;
  const workload::CommunicatorSet& definition = job_.communicator_sets[communicator_set];
  for (auto index = static_cast<int>(groups.size()); index < definition.instance_count; ++index) {
    const workload::Communicator communicator = definition.get_instance(index);
    std::vector<network::GpuId> gpus(communicator.size());
    for (int member = 0; member < communicator.size(); ++member)
      gpus[member] = placement_.get_gpu(first_rank_ + communicator.get_rank(member));
    groups.emplace_back(placement_, gpus);
  }

  CollectiveOperation operation{
      {}, call.repeat_count, hash_integers(first_rank_, communicator_set.get_index())};
  for (const workload::GpuGroup& group : groups) {
    const workload::CollectivePlan& plan =
        call.is_one_way
            ? planner_.plan_send(call.size, group.get_shape())
            : planner_.plan_collective(call.collective, call.size, group.get_shape(), definition.routing);
    operation.instances.push_back({&plan, &group});
  }
  return operation;
}

}  // namespace fabricast::engine
