#include "report/common/json_document.hpp"
#include "report/measure/measure_messages.hpp"
#include "report/measure/measure_report.hpp"

namespace fabricast::report {
namespace {

/// Returns `time` in seconds, or null if `is_known` is false because the trace does not contain the value.
Json make_seconds_json_if_known(bool is_known, Duration time) {
  return is_known ? Json(to_seconds(time)) : Json();
}

Json make_gpu_time_breakdown_json(const measure::GpuTimeBreakdown& breakdown, bool has_transfer_times) {
  return {
      {"span_s", make_seconds_json_if_known(has_transfer_times, breakdown.time_span)},
      {"compute_s", to_seconds(breakdown.compute_time)},
      {"comm_s", make_seconds_json_if_known(has_transfer_times, breakdown.comm_time)},
      {"overlap_s", make_seconds_json_if_known(has_transfer_times, breakdown.get_overlap_time())},
      {"exposed_comm_s", make_seconds_json_if_known(has_transfer_times, breakdown.exposed_comm_time)},
      {"exposed_transfer_s", make_seconds_json_if_known(has_transfer_times, breakdown.exposed_transfer_time)},
      {"exposed_fabric_s", make_seconds_json_if_known(has_transfer_times, breakdown.exposed_fabric_time)},
      {"copy_s", to_seconds(breakdown.get_copy_time())},
      {"idle_s", make_seconds_json_if_known(has_transfer_times, breakdown.idle_time)},
      {"gpu_events", breakdown.event_count},
      {"comm_kernels", breakdown.comm_kernel_count}};
}

Json make_measured_rank_json(const measure::MeasuredRank& rank, bool has_transfer_times) {
  Json json{{"rank", rank.rank}, {"file", rank.trace_file}};
  json.update(make_gpu_time_breakdown_json(rank.breakdown, has_transfer_times));
  json.update({{"transfer_s", make_seconds_json_if_known(has_transfer_times, rank.transfer_time)},
               {"waiting_s", make_seconds_json_if_known(has_transfer_times, rank.wait_time)},
               {"times_last", has_transfer_times ? Json(rank.last_arrival_count) : Json()},
               {"waiting_caused_s", make_seconds_json_if_known(has_transfer_times, rank.caused_wait_time)}});
  json["steps"] = to_json_array(rank.steps, [](const measure::MeasuredStep& step) {
    Json entry{{"step", step.step_number}, {"host_s", to_seconds(step.time)}};
    entry.update(make_gpu_time_breakdown_json(step.breakdown, true));
    return entry;
  });
  for (const auto& [name, count] : rank.record_counts) json["contents"][name] = count;
  return json;
}

Json make_measured_calls_json(const measure::MeasuredCallStats& calls, bool has_transfer_times) {
  const auto make_bytes_json = [&](double count) {
    return calls.sized_call_count > 0 ? Json(Bytes::from_double(count).count()) : Json();
  };
  return {{"collective", get_enum_name(calls.kind)},
          {"group", calls.group_label},
          {"group_name", calls.group_name},
          {"group_size", calls.group_size},
          {"members_assumed", calls.has_assumed_members},
          {"crosses_fabric", calls.crosses_fabric},
          {"calls", calls.call_count},
          {"sized_calls", calls.sized_call_count},
          {"total_bytes", make_bytes_json(calls.buffer_bytes)},
          {"input_bytes", make_bytes_json(calls.input_bytes)},
          {"min_bytes", make_bytes_json(calls.min_size.to_double())},
          {"max_bytes", make_bytes_json(calls.max_size.to_double())},
          {"kernel_s", make_seconds_json_if_known(has_transfer_times, calls.kernel_time)},
          {"transfer_s", make_seconds_json_if_known(has_transfer_times, calls.transfer_time)},
          {"busbw_bytes_per_s", calls.bus_bandwidth ? Json(calls.bus_bandwidth->count()) : Json()},
          {"complete", calls.is_complete}};
}

}  // namespace

std::string format_json_report(const measure::MeasureResult& result, const Warnings& warnings) {
  const bool has_transfer_times = result.has_transfer_times;
  Json json{
      {"format", get_enum_name(result.format)},
      {"version", result.version.empty() ? Json() : Json(result.version)},
      {"device", result.device_name.empty() ? Json() : Json(result.device_name)},
      {"world_size", result.world_size},
      {"world_size_known", result.is_world_size_known},
      {"scaleup_domain", result.domain_size},
      {"complete", result.is_complete},
      {"ranks",
       to_json_array(result.ranks,
                     [&](const auto& rank) { return make_measured_rank_json(rank, has_transfer_times); })},
      {"collectives",
       to_json_array(result.call_stats,
                     [&](const auto& calls) { return make_measured_calls_json(calls, has_transfer_times); })},
      {"stragglers", result.straggler_ranks}};
  if (has_transfer_times && std::ssize(result.ranks) == result.world_size) {
    json["transfer_s"] = to_seconds(result.transfer_time);
    json["fabric_transfer_s"] = to_seconds(result.fabric_transfer_time);
  }
  json["unclassified_kernels"] =
      to_json_array(result.unknown_kernels, [](const measure::UnknownKernel& kernel) {
        return Json{{"name", kernel.name}, {"calls", kernel.call_count}, {"share", kernel.time_fraction}};
      });
  if (const auto& replay = result.replay_validation) {
    json["replay"] = {{"steps", replay->step_count},
                      {"recorded_step_s", to_seconds(replay->recorded_time)},
                      {"step_s", to_seconds(replay->replayed_time)},
                      {"step_by_dependencies_s", to_seconds(replay->dependency_only_time)},
                      {"step_with_free_fabric_s", to_seconds(replay->zero_cost_fabric_time)}};
  }
  json["most_saved_share"] = result.max_saving_fraction ? Json(*result.max_saving_fraction) : Json();
  const std::vector<CodedMessage> findings = describe_findings(result);
  json["findings"] = make_messages_json(findings);
  json["coded_findings"] = make_coded_messages_json(findings);
  const CodedMessage summary = describe_summary(result);
  json["summary"] = summary.message;
  json["summary_code"] = summary.code;
  return format_json_document(json, warnings);
}

}  // namespace fabricast::report
