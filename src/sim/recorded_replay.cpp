#include "sim/recorded_replay.hpp"

#include "engine/core/driver.hpp"

namespace fabricast::sim {
namespace {

class RecordedTransferPolicy final : public workload::ReplayPolicy {
 public:
  RecordedTransferPolicy(const Trace& trace, const RecordedReplayOptions& options)
      : trace_(trace), options_(options) {
    for (const TracedGroup& group : trace.groups)
      is_zero_cost_group_.push_back(options.zero_cost_domain_size &&
                                    trace.is_inter_domain(group, *options.zero_cost_domain_size));
  }

  int get_rank_count() const override { return trace_.world_size; }
  Duration get_delay(const workload::TraceTask& task) const override {
    return options_.keeps_unexplained_gaps ? workload::ReplayPolicy::get_delay(task) : task.delay;
  }
  Duration compute_duration(const workload::TraceTask& task, const workload::MatchedCall* call) override {
    return call != nullptr && is_zero_cost_group_[call->group_index] ? Duration() : task.duration;
  }
  std::optional<workload::CommunicatorSet> make_communicator_set(int group) override {
    return workload::CommunicatorSet{.communicator = workload::Communicator::make_strided(0, 1, 1),
                                     .purpose = trace_.groups[group].get_label()};
  }
  void append_call(const workload::MatchedCall& call, workload::CommunicatorIndex communicator_index,
                   workload::Stream& stream) override {
    stream.emplace_back(workload::op::Communicate{communicator_index, to_equivalent_collective(call.kind),
                                                  call.size.value_or(Bytes())});
    if (!is_zero_cost_group_[call.group_index]) stream.emplace_back(workload::op::Compute{call.min_duration});
  }

 private:
  const Trace& trace_;
  const RecordedReplayOptions& options_;
  std::vector<bool> is_zero_cost_group_;
};

/// Engine for runs in which all communication takes zero time.
class NullEngine final : public engine::Engine {
 public:
  engine::CollectiveOperationId prepare_operation(engine::CollectiveOperation /*unused*/) override {
    throw_invariant_violation("zero-cost communication prepares no operation");
  }
  void start_transfer(engine::CollectiveOperationId /*unused*/, engine::TransferId /*unused*/) override {
    throw_invariant_violation("zero-cost communication starts no operation");
  }
  void start_transfer(const workload::Flow& /*unused*/, engine::TransferId /*unused*/) override {
    throw_invariant_violation("a trace has no flows");
  }
  Time advance_time(Time limit, std::vector<engine::TransferId>& /*unused*/) override { return limit; }
  engine::NetworkTotals finish_run() override { return {}; }
};

}  // namespace

Duration replay_recorded_step(const Trace& trace, const workload::TracePrograms& programs,
                              const RecordedReplayOptions& options) {
  RecordedTransferPolicy policy(trace, options);
  const workload::Job job = programs.build_job(policy);
  const Server server;
  const CollectiveLibraryParams library;
  const NcclSettings nccl;
  const network::RankPlacement placement(server, job.get_rank_count(), PlacementKind::Packed, 1);
  workload::CollectivePlanner planner({server, library, nccl});
  NullEngine engine;
  workload::SingleJobSource launch(job, 0);
  const auto results = engine::run_sources(std::array<workload::WorkSource*, 1>{&launch}, engine, placement,
                                           planner, {engine::FreeCommunication::All});
  return results.front().finish_time.get_elapsed() / programs.get_step_count();
}

}  // namespace fabricast::sim
