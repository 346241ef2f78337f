#include "analysis/explain/critical_path.hpp"

#include <algorithm>
#include <format>

#include "analysis/explain/causes.hpp"
#include "base/quantity_format.hpp"

namespace fabricast::explain {
namespace {

constexpr std::size_t kMaxListedIntervals = 8;
constexpr std::size_t kMaxDetailedIntervals = 50'000;

std::string format_rank_group(const ObservedRun& run, const engine::RecordedCriticalPath& path, int rank) {
  const std::string& role = path.role_by_rank.at(rank);
  return run.format_rank_range(rank, path.ranks_per_group) + (role.empty() ? "" : " (" + role + ")");
}

std::vector<CriticalPathInterval> build_path_intervals(const ObservedRun& run,
                                                       const engine::RecordedCriticalPath& path) {
  // Compute segments have transfer index -1.
  std::vector<engine::CriticalPathSegment> segments;
  Time current_time = path.tracked_start_time;
  const auto add_compute_segment = [&](Time end_time, int rank) {
    if (end_time > current_time)
      segments.push_back({.start = current_time, .end = end_time, .transfer_index = -1, .rank = rank});
  };
  for (const engine::CriticalPathSegment& segment : path.segments) {
    add_compute_segment(segment.start, segment.rank);
    current_time = segments.emplace_back(segment).end;
  }
  add_compute_segment(path.end, path.last_rank);
  if (const std::size_t max_count = run.telemetry.focus ? kMaxDetailedIntervals : kMaxListedIntervals;
      segments.size() > max_count) {
    std::ranges::stable_sort(segments, std::greater(), [](const engine::CriticalPathSegment& segment) {
      return segment.end - segment.start;
    });
    segments.resize(max_count);
    std::ranges::stable_sort(segments, {}, &engine::CriticalPathSegment::start);
  }

  std::vector<CriticalPathInterval> intervals;
  intervals.reserve(segments.size());
  for (const engine::CriticalPathSegment& segment : segments) {
    if (path.last_rank >= 0) {
      intervals.push_back(
          {segment.start, segment.end,
           segment.transfer_index < 0
               ? "compute"
               : run.telemetry.transfer_kinds[run.get_transfer(segment.transfer_index).kind_index].name,
           format_rank_group(run, path, segment.rank)});
      continue;
    }
    const workload::Flow& flow = run.get_transfer(segment.transfer_index).flow;
    intervals.push_back({segment.start, segment.end, "flow of " + format_quantity(flow.size),
                         std::format("{} to {}", run.topology.get_node_name(network::to_node_id(flow.from)),
                                     run.topology.get_node_name(network::to_node_id(flow.to)))});
  }
  return intervals;
}

}  // namespace

CriticalPath describe_critical_path(const ObservedRun& run, const engine::RecordedCriticalPath& path,
                                    const PathLosses& losses) {
  CriticalPath critical_path{losses.source_index, path.start, path.end - path.start,
                             path.tracked_start_time - path.start};
  std::vector<CriticalPath::Component>& components = critical_path.components;
  const auto get_component = [&](int transfer) -> CriticalPath::Component& {
    const std::string& purpose = run.telemetry.transfer_kinds[run.get_transfer(transfer).kind_index].purpose;
    const std::string_view name = purpose.empty() ? std::string_view("flow") : purpose;
    const auto found = std::ranges::find(components, name, &CriticalPath::Component::name);
    return found != components.end() ? *found
                                     : components.emplace_back(CriticalPath::Component{std::string(name)});
  };
  for (const engine::CriticalPathSegment& segment : path.segments) {
    CriticalPath::Component& component = get_component(segment.transfer_index);
    component.total_time += segment.end - segment.start;
    ++component.transfer_count;
  }
  for (const LinkLoss& loss : losses.losses) {
    CriticalPath::Component& component = get_component(loss.transfer_index);
    component.lost_time = std::min(component.total_time, component.lost_time + loss.lost_time);
  }

  const std::map<int, Duration> compute_times = sum_compute_time_by_rank(path);
  critical_path.rank_group_count = static_cast<int>(compute_times.size());
  Duration total_compute_time;
  for (const auto& [rank, time] : compute_times) {
    total_compute_time += time;
    if (time <= critical_path.busiest_compute_time) continue;
    critical_path.busiest_compute_time = time;
    critical_path.busiest_rank_group = format_rank_group(run, path, rank);
  }
  if (total_compute_time > Duration())
    components.push_back({"compute", total_compute_time, 0, compute_straggler_delay(run, path)});
  std::ranges::stable_sort(components, std::greater(), &CriticalPath::Component::total_time);
  critical_path.intervals = build_path_intervals(run, path);
  return critical_path;
}

}  // namespace fabricast::explain
