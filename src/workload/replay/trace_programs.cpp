#include "workload/replay/trace_programs.hpp"

#include <algorithm>
#include <map>

namespace fabricast::workload {

/// Builds the program of one rank.
class TracePrograms::RankProgramBuilder {
 public:
  RankProgramBuilder(const TracePrograms& programs, std::size_t rank, ReplayPolicy& policy, Job& job,
                     std::map<int, CommunicatorSetId>& set_ids_by_group)
      : programs_(programs),
        rank_(rank),
        graph_(programs.graphs_[rank]),
        policy_(policy),
        job_(job),
        set_ids_by_group_(set_ids_by_group) {}

  void add_program() {
    assign_semaphores();
    const Duration start_delay =
        graph_.start_time - programs_.start_time_ - programs_.matching_.clock_offsets[rank_];
    std::vector<Stream> streams(graph_.stream_count);
    auto wait = waits_.begin();
    auto signal = signals_.begin();
    for (int index = 0; index < std::ssize(graph_.tasks); ++index) {
      const TraceTask& task = graph_.tasks[index];
      Stream& stream = streams[task.stream_index];
      if (stream.empty()) append_compute(stream, start_delay);
      for (; wait != waits_.end() && wait->first == index; ++wait)
        stream.emplace_back(op::Wait{wait->second});
      append_compute(stream, policy_.get_delay(task));
      if (task.activity != nullptr) append_activity(task, stream);
      for (; signal != signals_.end() && signal->first == index; ++signal)
        stream.emplace_back(op::Signal{signal->second});
    }
    std::erase_if(streams, [](const Stream& stream) { return stream.empty(); });
    rank_group_.role = job_.programs.add(
        {"recorded rank " + std::to_string(programs_.trace_.ranks[rank_].rank), std::move(streams)});
    job_.rank_groups.push_back(std::move(rank_group_));
  }

 private:
  /// Assigns one semaphore to each pair of streams. A stream that has waited for a task need not wait for an
  /// earlier task of the same stream, so signals and waits match in order.
  void assign_semaphores() {
    struct StreamPairState {
      Semaphore semaphore;
      int last_awaited_task = -1;
    };
    std::map<std::pair<int, int>, StreamPairState> links;
    for (const auto& [task, dependency] : graph_.dependencies) {
      const std::pair stream_pair(graph_.tasks[dependency].stream_index, graph_.tasks[task].stream_index);
      if (stream_pair.first == stream_pair.second) continue;
      StreamPairState& link =
          links.try_emplace(stream_pair, StreamPairState{Semaphore(links.size())}).first->second;
      if (dependency <= link.last_awaited_task) continue;
      link.last_awaited_task = dependency;
      waits_.emplace_back(task, link.semaphore);
      signals_.emplace_back(dependency, link.semaphore);
    }
    std::ranges::sort(signals_);
  }

  static void append_compute(Stream& stream, Duration duration) {
    if (duration <= Duration()) return;
    if (auto* last = stream.empty() ? nullptr : std::get_if<op::Compute>(&stream.back())) {
      last->duration += duration;
    } else {
      stream.emplace_back(op::Compute{duration});
    }
  }

  void append_activity(const TraceTask& task, Stream& stream) {
    if (task.activity->call_index < 0) return append_compute(stream, policy_.compute_duration(task, nullptr));
    const int index = programs_.matching_.get_call_index(rank_, *task.activity);
    const MatchedCall& call = programs_.matching_.calls[index];
    const CommunicatorIndex communicator_index =
        call.is_paired && programs_.in_range_member_counts_[index] == call.member_count
            ? get_communicator_index(call.group_index)
            : CommunicatorIndex();
    if (communicator_index.is_valid()) return policy_.append_call(call, communicator_index, stream);
    append_compute(stream, policy_.compute_duration(task, &call));
  }

  CommunicatorIndex get_communicator_index(int group) {
    const auto [set_entry, first_in_job] = set_ids_by_group_.try_emplace(group);
    if (auto communicator_set = first_in_job ? policy_.make_communicator_set(group) : std::nullopt)
      set_entry->second = job_.communicator_sets.add(std::move(*communicator_set));
    const auto [index_entry, first_in_rank] = indices_by_group_.try_emplace(group);
    if (first_in_rank && set_entry->second.is_valid())
      index_entry->second = rank_group_.communicator_sets.add(set_entry->second);
    return index_entry->second;
  }

  const TracePrograms& programs_;
  std::size_t rank_;
  const TaskGraph& graph_;
  ReplayPolicy& policy_;
  Job& job_;
  std::map<int, CommunicatorSetId>& set_ids_by_group_;
  RankGroup rank_group_;
  std::map<int, CommunicatorIndex> indices_by_group_;
  /// Pairs of (task index, semaphore), sorted by task.
  std::vector<std::pair<int, Semaphore>> waits_;
  std::vector<std::pair<int, Semaphore>> signals_;
};

std::vector<int> find_common_steps(const Trace& trace) {
  std::map<int, std::size_t> rank_counts_by_step;
  for (const RankTrace& rank : trace.ranks) {
    std::vector<bool> has_activity(rank.steps.size());
    for (const Activity& activity : rank.activities) {
      if (activity.step_index >= 0) has_activity[activity.step_index] = true;
    }
    for (std::size_t step = 0; step < has_activity.size(); ++step)
      rank_counts_by_step[rank.steps[step].step_number] += has_activity[step] ? 1 : 0;
  }
  std::vector<int> step_numbers;
  for (const auto& [number, rank_count] : rank_counts_by_step) {
    if (rank_count == trace.ranks.size()) step_numbers.push_back(number);
  }
  return step_numbers;
}

TracePrograms::TracePrograms(const Trace& trace, const CallMatching& matching, int max_step_count)
    : trace_(trace), matching_(matching), in_range_member_counts_(matching.calls.size()) {
  if (const std::vector<int> step_numbers = find_common_steps(trace); !step_numbers.empty()) {
    // A profiler's schedule may skip steps, so only consecutive steps are selected.
    while (step_count_ < std::min<std::ptrdiff_t>(max_step_count, std::ssize(step_numbers)) &&
           step_numbers.end()[-step_count_ - 1] == step_numbers.back() - step_count_) {
      ++step_count_;
    }
    step_range_ = {step_numbers.end()[-step_count_], step_numbers.back()};
  }
  const std::vector<bool> is_asynchronous =
      trace.is_graph() ? std::vector<bool>() : find_asynchronous_sites(trace, matching);
  for (std::size_t rank = 0; rank < trace.ranks.size(); ++rank) {
    const TaskGraph& graph = graphs_.emplace_back(
        trace.is_graph() ? build_explicit_graph(trace.ranks[rank])
                         : infer_task_graph(trace, rank, matching, is_asynchronous, step_range_));
    start_time_ = std::min(start_time_, graph.start_time + matching.clock_offsets[rank] * -1);
    end_time_ = std::max(end_time_, graph.end_time + matching.clock_offsets[rank] * -1);
    for (const TraceTask& task : graph.tasks) {
      if (task.activity != nullptr && task.activity->call_index >= 0)
        ++in_range_member_counts_[matching.get_call_index(rank, *task.activity)];
    }
  }
}

double TracePrograms::compute_idle_fraction() const {
  double idle_time = 0;
  for (std::size_t rank = 0; rank < graphs_.size(); ++rank) {
    const TaskGraph& graph = graphs_[rank];
    Time busy_until = graph.start_time;
    for (const Activity& activity : trace_.ranks[rank].activities) {
      if (activity.start >= graph.end_time) break;
      if (activity.start > busy_until) idle_time += (activity.start - busy_until).to_double();
      busy_until = std::max(busy_until, activity.end);
    }
  }
  return idle_time / std::max(1.0, (end_time_ - start_time_).to_double()) /
         static_cast<double>(graphs_.size());
}

double TracePrograms::compute_unexplained_fraction() const {
  double unexplained_time = 0;
  for (const TaskGraph& graph : graphs_) {
    // Exclude the `unexplained_delay` of each stream's first task, which may start at any time.
    std::vector<std::optional<Duration>> delay_by_stream(graph.stream_count);
    for (const TraceTask& task : graph.tasks) {
      std::optional<Duration>& sum = delay_by_stream[task.stream_index];
      sum = sum ? *sum + task.unexplained_delay : Duration();
    }
    unexplained_time += std::ranges::max(delay_by_stream).value_or(Duration()).to_double();
  }
  return unexplained_time / std::max(1.0, (end_time_ - start_time_).to_double()) /
         static_cast<double>(graphs_.size());
}

Job TracePrograms::build_job(ReplayPolicy& policy) const {
  Job job;
  std::map<int, CommunicatorSetId> set_ids_by_group;
  for (std::size_t rank = 0; rank < graphs_.size() && trace_.ranks[rank].rank < policy.get_rank_count();
       ++rank)
    RankProgramBuilder(*this, rank, policy, job, set_ids_by_group).add_program();
  return job;
}

}  // namespace fabricast::workload
