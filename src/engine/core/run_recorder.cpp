#include "engine/core/run_recorder.hpp"

#include <algorithm>
#include <format>
#include <ranges>

#include "base/abseil.hpp"
#include "base/quantity_format.hpp"

namespace fabricast::engine {
namespace {

CriticalPathSegment make_path_segment(const StallRecords& stalls, Time start, Time end, int transfer) {
  const StallRecord& worst_stall = *std::ranges::max_element(stalls, {}, &StallRecord::lost_time);
  return {start, end, worst_stall.lost_time, worst_stall.link, worst_stall.kind, transfer};
}

auto get_flow_sort_key(const TransferRecord& flow) {
  return std::tuple(flow.max_duration, flow.last_end_time, -flow.flow.from.get_index(),
                    -flow.flow.to.get_index(), flow.flow.flow_id, flow.kind_index);
}

}  // namespace

RunRecorder::RunRecorder(const network::Topology& topology, std::optional<TelemetryFocus> focus,
                         TelemetryLimits limits)
    : limits_(limits) {
  telemetry_.links = IdVector<network::LinkId, LinkStats>(topology.get_links().size());
  if (!focus) return;
  telemetry_.sample_period = focus->run_duration / limits_.sample_count + Duration(1);
  telemetry_.link_samples.resize(focus->links.size(),
                                 {.sent_bytes = std::vector<double>(limits_.sample_count)});
  telemetry_.focus = std::move(focus);
}

int RunRecorder::add_transfer_kind(int source_index, std::string name, std::string_view purpose) {
  telemetry_.transfer_kinds.push_back({source_index, std::move(name), std::string(purpose)});
  return static_cast<int>(telemetry_.transfer_kinds.size()) - 1;
}

void RunRecorder::register_operation(CollectiveOperationId id, CollectiveOperation operation,
                                     const OperationLabel& label) {
  const CollectiveCall& call = label.call;
  const std::string_view purpose = label.purpose.empty() ? "collective" : label.purpose;
  const auto [entry, inserted] =
      kind_index_by_call_.try_emplace({label.source_index, std::string(purpose), call.collective,
                                       call.is_one_way, call.repeat_count, call.size});
  if (inserted) {
    const std::string_view collective_name = call.is_one_way ? "send" : get_enum_name(call.collective);
    entry->second = add_transfer_kind(
        label.source_index,
        std::format("{}{} of {}{}", purpose == collective_name ? "" : std::string(purpose) + " ",
                    collective_name, format_quantity(call.size),
                    call.repeat_count > 1 ? std::format(", {} times", call.repeat_count) : ""),
        purpose);
  }
  std::vector<TransferRecord>& transfers = telemetry_.transfers;
  transfers.resize(std::max<std::size_t>(transfers.size(), id.get_index() + 1));
  transfers[id.get_index()] = {entry->second, label.crosses_fabric, {}, std::move(operation)};
}

RunRecorder::ActiveTransfer& RunRecorder::get_active_transfer(TransferId transfer) {
  while (active_transfers_.size() <= transfer.get_index()) active_transfers_.add_default();
  return active_transfers_[transfer];
}

void RunRecorder::on_transfer_start(TransferId transfer, CollectiveOperationId operation, Time now) {
  ActiveTransfer& active = get_active_transfer(transfer);
  active.start_time = now;
  active.operation = operation;
}

void RunRecorder::on_transfer_start(TransferId transfer, const workload::Flow& flow, int source_index,
                                    Time now) {
  const auto [entry, inserted] = flow_kind_by_source_.try_emplace(source_index);
  if (inserted) entry->second = add_transfer_kind(source_index, "flow", "");
  get_active_transfer(transfer) = {now, CollectiveOperationId(), entry->second, flow};
}

void RunRecorder::record_stall(TransferId transfer, const StallRecord& stall) {
  while (stalls_.size() <= transfer.get_index()) stalls_.add_default();
  if (stall.lost_time > Duration() && stall.link.is_valid())
    telemetry_.links[stall.link].lost_time += stall.lost_time;
  StallRecord* shortest_stall = stalls_[transfer].data();
  for (StallRecord& entry : stalls_[transfer]) {
    if (entry.link == stall.link && entry.kind == stall.kind) {
      entry.duration += stall.duration;
      entry.lost_time += stall.lost_time;
      return;
    }
    if (entry.duration < shortest_stall->duration) shortest_stall = &entry;
  }
  if (stall.duration > shortest_stall->duration) *shortest_stall = stall;
}

void RunRecorder::record_duration(int kind_index, Duration duration, bool crosses_fabric) {
  if (!crosses_fabric) return;
  TransferKind& kind_stats = telemetry_.transfer_kinds[kind_index];
  if (kind_stats.transfer_count++ == 0) {
    kind_stats.min_duration = duration;
    if (telemetry_.duration_histograms.size() < limits_.max_histograms) {
      kind_stats.histogram_index = static_cast<int>(telemetry_.duration_histograms.size());
      telemetry_.duration_histograms.emplace_back();
    }
  }
  kind_stats.total_duration =
      Duration::from_double(kind_stats.total_duration.to_double() + duration.to_double());
  kind_stats.min_duration = std::min(kind_stats.min_duration, duration);
  kind_stats.max_duration = std::max(kind_stats.max_duration, duration);
  if (kind_stats.histogram_index >= 0)
    telemetry_.duration_histograms[kind_stats.histogram_index].add_sample(duration);
}

void RunRecorder::on_transfer_end(TransferId transfer, Time now) {
  const ActiveTransfer& active = active_transfers_[transfer];
  const Duration duration = now - active.start_time;
  const StallRecords stalls =
      transfer.get_index() < stalls_.size() ? std::exchange(stalls_[transfer], {}) : StallRecords();
  if (!active.operation.is_valid()) {
    record_duration(active.kind_index, duration, true);
    flow_records_.push_back(
        {active.kind_index, true, active.flow, {}, 1, active.start_time, now, duration, stalls});
    last_flow_by_source_[telemetry_.transfer_kinds[active.kind_index].source_index] = flow_records_.back();
    if (flow_records_.size() >= 2 * limits_.max_flows) retain_slowest_flows();
    return;
  }
  TransferRecord& record = telemetry_.transfers[active.operation.get_index()];
  record_duration(record.kind_index, duration, record.crosses_fabric);
  if (record.run_count++ == 0) record.first_start_time = active.start_time;
  record.last_end_time = now;
  if (duration > record.max_duration) {
    record.max_duration = duration;
    record.stalls = stalls;
  }
  last_segment_ = make_path_segment(stalls, active.start_time, now, active.operation.get_index());
}

void RunRecorder::retain_slowest_flows() {
  if (flow_records_.size() <= limits_.max_flows) return;
  const auto retained_end = flow_records_.begin() + static_cast<std::ptrdiff_t>(limits_.max_flows);
  std::ranges::nth_element(flow_records_, retained_end, std::greater(), get_flow_sort_key);
  telemetry_.omitted_flow_count += flow_records_.end() - retained_end;
  flow_records_.erase(retained_end, flow_records_.end());
}

void RunRecorder::copy_plans_and_groups() {
  const auto storage = std::make_shared<OperationStorage>();
  absl::flat_hash_map<const workload::CollectivePlan*, const workload::CollectivePlan*> plan_copies;
  absl::flat_hash_map<const workload::GpuGroup*, const workload::GpuGroup*> group_copies;
  const auto get_copy = [](const auto* original, auto& copy_by_original, auto& copies) {
    auto& copy = copy_by_original[original];
    if (copy == nullptr) copy = &copies.emplace_back(*original);
    return copy;
  };
  for (TransferRecord& record : telemetry_.transfers) {
    for (CollectiveInstance& instance : record.operation.instances) {
      instance = {get_copy(instance.plan, plan_copies, storage->plans),
                  get_copy(instance.gpu_group, group_copies, storage->groups)};
    }
  }
  telemetry_.operation_storage = storage;
}

void RunRecorder::finish_run(Time now) {
  copy_plans_and_groups();
  telemetry_.run_duration = now.get_elapsed();
  retain_slowest_flows();
  std::vector<TransferRecord>& transfers = telemetry_.transfers;
  if (transfers.empty()) {
    transfers = std::move(flow_records_);
  } else {
    std::ranges::move(flow_records_, std::back_inserter(transfers));
  }
  for (const auto& entry : last_flow_by_source_) {
    const TransferRecord& last = entry.second;
    auto found = std::ranges::find_if(transfers | std::views::reverse, [&](const TransferRecord& other) {
      return other.last_end_time == last.last_end_time && get_flow_sort_key(other) == get_flow_sort_key(last);
    });
    if (found == transfers.rend()) {
      transfers.push_back(last);
      found = transfers.rbegin();
      --telemetry_.omitted_flow_count;
    }
    const auto index = static_cast<int>(transfers.rend() - found) - 1;
    telemetry_.critical_paths.try_emplace(
        entry.first, RecordedCriticalPath{
                         last.first_start_time,
                         last.first_start_time,
                         last.last_end_time,
                         {make_path_segment(last.stalls, last.first_start_time, last.last_end_time, index)}});
  }
}

}  // namespace fabricast::engine
