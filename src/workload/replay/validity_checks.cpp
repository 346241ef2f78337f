#include "workload/replay/validity_checks.hpp"

#include <algorithm>
#include <format>

#include "base/quantity_format.hpp"

namespace fabricast::workload {
namespace {

/// Maximum relative step-time error of a replay with recorded and with simulated transfer times. Both are
/// well above the errors observed on public traces (docs/models/replay.md).
constexpr double kMaxDependencyError = 0.05;
constexpr double kMaxSimulatedError = 0.15;

std::string format_host_bound_warning(double idle_fraction) {
  return std::format(
      "The GPUs wait for the host {} of the time, which hides network time and may be profiler overhead. Set "
      "job.host_speed: to 1 if the job is equally slow without the profiler, otherwise higher until the step "
      "time matches the unprofiled one.",
      format_percent(idle_fraction));
}

std::string check_graph_sensitivity(const RankTrace& rank, bool has_host_speed) {
  const auto is_host_activity = [](const Activity& candidate) {
    return candidate.kind == ActivityKind::Host;
  };
  // A graph without host activity is assumed to be hand-written, so its dependencies are not checked.
  if (std::ranges::none_of(rank.activities, is_host_activity)) return "";
  const auto depends_on_call = [&](const std::pair<int, int>& dependency) {
    return rank.activities[dependency.first].call_index < 0 &&
           rank.activities[dependency.second].call_index >= 0;
  };
  if (std::ranges::none_of(rank.dependencies, depends_on_call)) {
    return "In this graph no work waits for communication, so its effect on the step time is unknown; give "
           "the profiler's original trace.";
  }
  Duration gpu_time;
  Time end;
  for (const Activity& activity : rank.activities) {
    if (!is_host_activity(activity)) gpu_time += activity.get_duration();
    end = std::max(end, activity.end);
  }
  const double idle_fraction = 1 - gpu_time / std::max(end.get_elapsed(), Duration(1));
  return idle_fraction >= kMaxUncertainFraction && !has_host_speed ? format_host_bound_warning(idle_fraction)
                                                                   : "";
}

}  // namespace

std::string check_fabric_sensitivity(const Trace& trace, const TracePrograms& programs, bool has_host_speed) {
  const RankTrace& rank = trace.ranks.front();
  if (trace.format == TraceFormat::Aicb) return "";
  if (trace.is_graph()) return check_graph_sensitivity(rank, has_host_speed);
  const auto first_compute = std::ranges::find(rank.activities, -1, &Activity::call_index);
  const auto is_call_on_other_stream = [&](const Activity& candidate) {
    return candidate.call_index >= 0 && candidate.stream_index != first_compute->stream_index;
  };
  if (const double unexplained_fraction = programs.compute_unexplained_fraction();
      unexplained_fraction >= kMaxUncertainFraction) {
    return std::format(
        "The trace's dependencies do not explain {} of the step time; record CPU activity too, without "
        "filtering.",
        format_percent(unexplained_fraction));
  }
  if (rank.stream_waits.empty() && first_compute != rank.activities.end() &&
      std::ranges::any_of(rank.activities, is_call_on_other_stream)) {
    return "The trace has no cross-stream synchronization, so the work that depends on communication is "
           "unknown; record CPU activity too, without filtering.";
  }
  const double idle_fraction = programs.compute_idle_fraction();
  return idle_fraction >= kMaxUncertainFraction && !has_host_speed ? format_host_bound_warning(idle_fraction)
                                                                   : "";
}

std::string check_replayed_step_time(Duration recorded, Duration replayed) {
  if (recorded <= Duration() || std::abs(replayed / recorded - 1) <= kMaxDependencyError) return "";
  return std::format(
      "With its recorded transfer times the replayed step takes {}, against the recorded {}; check that all "
      "files are from the same run.",
      format_quantity(replayed), format_quantity(recorded));
}

std::string check_simulated_step_time(const ReplayMetadata& metadata, Duration min_step_time,
                                      Duration max_step_time) {
  if (!metadata.matches_recorded_hardware || *metadata.recorded_step_time <= Duration()) return "";
  const Duration recorded = *metadata.recorded_step_time;
  const Duration nearest = std::clamp(recorded, min_step_time, max_step_time);
  if (std::abs(nearest / recorded - 1) <= kMaxSimulatedError) return "";
  return std::format(
      "The recorded step took {} on the same GPUs, but the closest simulated step time is {}. Describe the "
      "recorded servers and NICs in [cluster], add the recorded fabric, and give every rank's trace.",
      format_quantity(recorded), format_quantity(nearest));
}

}  // namespace fabricast::workload
