#include "analysis/compare/dominant_operations.hpp"

#include <algorithm>
#include <map>
#include <tuple>

#include "workload/training/training_communicators.hpp"

namespace fabricast::compare {
namespace {

constexpr std::size_t kMaxDominantOperations = 3;
/// Minimum fabric time of a dominant dimension, as a fraction of the fabric time of the busiest dimension.
constexpr double kMinDominantTimeFraction = 0.05;

using BytesByCall =
    std::map<std::tuple<workload::CommunicatorIndex, std::optional<Collective>, Bytes>, double>;

void add_call_bytes(std::span<const workload::Operation> stream, double repeat_count, BytesByCall& bytes) {
  for (std::size_t i = 0; i < stream.size(); ++i) {
    if (const auto* repeat = std::get_if<workload::op::Repeat>(&stream[i])) {
      add_call_bytes(stream.subspan(i + 1, repeat->operation_count), repeat_count * repeat->repeat_count,
                     bytes);
      i += repeat->operation_count;
    } else if (const auto* call = std::get_if<workload::op::Communicate>(&stream[i])) {
      bytes[{call->communicator_index, call->collective, call->size}] +=
          repeat_count * call->repeat_count * call->size.to_double();
    } else if (const auto* send = std::get_if<workload::op::Send>(&stream[i])) {
      // Count every send under kActivationsOut, because gradient sends use the reverse path of activation
      // sends.
      bytes[{workload::training_slot::kActivationsOut, std::nullopt, send->size}] +=
          repeat_count * send->size.to_double();
    }
  }
}

DominantOperation find_largest_volume_call(const workload::Job& job, const std::string& purpose) {
  BytesByCall bytes;
  for (const workload::Program& program : job.programs) {
    for (const workload::Stream& stream : program.streams) add_call_bytes(stream, 1, bytes);
  }
  DominantOperation largest;
  double max_bytes = -1;
  for (const auto& [call, call_bytes] : bytes) {
    const auto& [communicator_index, collective, size] = call;
    // Use the first rank group, because the first pipeline stage has a communicator set for every dimension.
    const workload::CommunicatorSetId set_id = job.rank_groups.front().communicator_sets[communicator_index];
    if (!set_id.is_valid() || job.communicator_sets[set_id].purpose != purpose || call_bytes <= max_bytes)
      continue;
    max_bytes = call_bytes;
    largest = {purpose, std::string(collective ? get_enum_name(*collective) : "send"), size,
               communicator_index, collective};
  }
  ensure(max_bytes >= 0, "a dimension that took time has a call");
  return largest;
}

/// Variant of find_largest_volume_call() for a replayed trace, which has no loops and one program per rank
/// group.
DominantOperation find_largest_volume_replayed_call(const workload::Job& job, const std::string& purpose) {
  std::map<std::tuple<workload::CommunicatorSetId, std::optional<Collective>, Bytes>, double> bytes;
  for (const workload::RankGroup& rank_group : job.rank_groups) {
    const auto add_call = [&](workload::CommunicatorIndex communicator_index,
                              std::optional<Collective> collective, Bytes size) {
      if (job.communicator_sets[rank_group.communicator_sets[communicator_index]].purpose == purpose)
        bytes[{rank_group.communicator_sets[communicator_index], collective, size}] += size.to_double();
    };
    for (const workload::Stream& stream : job.programs[rank_group.role].streams) {
      for (const workload::Operation& operation : stream) {
        if (const auto* call = std::get_if<workload::op::Communicate>(&operation))
          add_call(call->communicator_index, call->collective, call->size);
        if (const auto* send = std::get_if<workload::op::Send>(&operation))
          add_call(send->communicator_index, std::nullopt, send->size);
      }
    }
  }
  ensure(!bytes.empty(), "a group that took time has a call");
  const auto& [set_id, collective, size] =
      std::ranges::max_element(bytes, {}, [](const auto& call) { return call.second; })->first;
  return {purpose, std::string(collective ? get_enum_name(*collective) : "send"), size, {}, collective,
          set_id};
}

DominantOperation to_single_operation(const JobSpec& spec) {
  if (const auto* collective = std::get_if<CollectiveSpec>(&spec.workload))
    return {.name = std::string(get_enum_name(collective->op)), .message_size = collective->size};
  if (const FlowList* list = spec.find_flow_list())
    return {.name = "flows", .message_size = std::ranges::max(list->flows, {}, &FlowListEntry::size).size};
  const auto& traffic = std::get<TrafficSpec>(spec.workload);
  return {.name = std::string(get_enum_name(*traffic.pattern)), .message_size = *traffic.size};
}

}  // namespace

Duration get_fabric_busy_time(const sim::JobSimulationResult& job, std::string_view purpose) {
  const auto set_totals =
      std::ranges::find(job.communicator_sets, purpose, &engine::CommunicatorSetTotals::purpose);
  return set_totals != job.communicator_sets.end() && set_totals->crosses_fabric ? set_totals->busy_time
                                                                                 : Duration();
}

std::vector<DominantOperation> find_dominant_operations(
    const sim::PreparedJob& job, std::span<const sim::JobSimulationResult* const> results) {
  if (!results.front()->uses_fabric || job.spec->kind == JobKind::Serving) return {};
  if (!job.has_steps()) return {to_single_operation(*job.spec)};

  std::map<std::string, Duration> max_busy_times;
  for (const sim::JobSimulationResult* result : results) {
    for (const engine::CommunicatorSetTotals& set_totals : result->communicator_sets)
      max_busy_times[set_totals.purpose] =
          std::max(max_busy_times[set_totals.purpose], get_fabric_busy_time(*result, set_totals.purpose));
  }
  std::vector<std::pair<std::string, Duration>> ranked(max_busy_times.begin(), max_busy_times.end());
  std::ranges::stable_sort(ranked, std::greater(), [](const auto& entry) { return entry.second; });
  std::vector<DominantOperation> operations;
  for (const auto& [purpose, time] : ranked) {
    if (operations.size() < kMaxDominantOperations && time > ranked.front().second * kMinDominantTimeFraction)
      operations.push_back((job.model->find_parallelism() != nullptr
                                ? find_largest_volume_call
                                : find_largest_volume_replayed_call)(*job.find_program(), purpose));
  }
  return operations;
}

}  // namespace fabricast::compare
