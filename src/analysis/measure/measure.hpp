// The `measure` analysis: the fraction of a recorded step that is spent on the network.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "analysis/measure/measure_findings.hpp"
#include "analysis/measure/time_breakdown.hpp"
#include "formats/trace/trace_file.hpp"

namespace fabricast::measure {

struct MeasureRequest {
  std::vector<std::filesystem::path> paths;
  formats::TraceOptions trace_options;
  /// GPU model of the recording, used if the trace does not name it.
  std::string gpu;
  /// GPUs per scale-up domain. If unset, the value of the GPU's default server is used.
  std::optional<int> domain_size;
};

struct MeasuredStep {
  int step_number = 0;
  /// Step duration on the host.
  Duration time;
  /// Breakdown of the GPU work that the host launched during the step.
  GpuTimeBreakdown breakdown;
};

struct MeasuredRank {
  int rank = 0;
  std::string trace_file;
  GpuTimeBreakdown breakdown;
  std::vector<MeasuredStep> steps;
  /// Total duration of the rank's communication kernels, split into transfer time and wait time.
  Duration transfer_time;
  Duration wait_time;
  /// The part of `transfer_time` in groups that cross the fabric.
  Duration fabric_transfer_time;
  /// Number of collectives at which the rank arrived last, and the total time that other ranks waited in
  /// those collectives.
  std::int64_t last_arrival_count = 0;
  Duration caused_wait_time;
  std::vector<std::pair<std::string, std::int64_t>> record_counts;
};

/// Statistics of one call kind in one process group. A collective counts once, regardless of how many of its
/// ranks were recorded.
struct MeasuredCallStats {
  std::string group_label;
  std::string group_name;
  int group_size = 0;
  bool has_assumed_members = false;
  /// True if the group's kernels communicate only over NVLink.
  bool is_intra_domain = false;
  bool crosses_fabric = false;
  CallKind kind = CallKind::Unknown;
  std::int64_t call_count = 0;
  /// Number of calls with a known size, their total buffer bytes, and the input bytes per rank (mean over
  /// ranks).
  std::int64_t sized_call_count = 0;
  double buffer_bytes = 0;
  double input_bytes = 0;
  Bytes min_size;
  Bytes max_size;
  /// Time in kernels, averaged over ranks.
  Duration kernel_time;
  Duration transfer_time;
  /// If false, `transfer_time` is an upper bound and `bus_bandwidth` a lower bound.
  bool is_complete = true;
  std::optional<Rate> bus_bandwidth;
};

struct UnknownKernel {
  std::string name;
  std::int64_t call_count = 0;
  /// The kernel's total duration divided by the sum of GpuTimeBreakdown::time_span over all ranks.
  double time_fraction = 0;
};

/// Recorded and replayed step times for the last steps of the trace.
struct ReplayValidation {
  int step_count = 0;
  Duration recorded_time;
  /// Replayed step times. `replayed_time` uses the recorded transfer times, `dependency_only_time` also omits
  /// the gaps that no dependency explains, and `zero_cost_fabric_time` uses zero-time fabric transfers.
  Duration replayed_time;
  Duration dependency_only_time;
  Duration zero_cost_fabric_time;
  /// Fraction of the recorded time in gaps for which the trace shows no cause.
  double unexplained_fraction = 0;
};

enum class DomainSizeSource { Assumed, Request, TraceHost, DefaultServer };

struct MeasureResult {
  TraceFormat format = TraceFormat::Kineto;
  std::string path;
  std::string version;
  std::string device_name;
  int world_size = 0;
  bool is_world_size_known = false;
  int domain_size = 0;
  DomainSizeSource domain_size_source = DomainSizeSource::Assumed;
  /// Catalog name of the recorded GPU; empty if it is unknown.
  std::string gpu;
  /// False for a synthetic workload, whose times include compute only.
  bool has_transfer_times = true;
  /// True if every rank of every collective was recorded, so transfer times are exact rather than upper
  /// bounds.
  bool is_complete = false;

  std::vector<MeasuredRank> ranks;
  /// One entry per process group and call kind, in descending order of kernel time.
  std::vector<MeasuredCallStats> call_stats;
  std::vector<UnknownKernel> unknown_kernels;
  /// `transfer_time` sums each collective's shortest kernel duration. `fabric_transfer_time` is the part that
  /// crosses the fabric, and `estimated_fabric_transfer_time` is the best estimate of that part.
  Duration transfer_time;
  Duration fabric_transfer_time;
  Duration estimated_fabric_transfer_time;
  /// Ranks that cause the most wait time, in descending order.
  std::vector<int> straggler_ranks;
  /// Recorded and replayed step times; unset if one step has more than kMaxReplayedEventCount events or the
  /// trace cannot be replayed.
  std::optional<ReplayValidation> replay_validation;
  /// Upper bound on the fraction of a step that any fabric could save. Unset without transfer times.
  std::optional<double> max_saving_fraction;

  std::vector<MeasureFinding> findings;
  MeasureSummary summary;
};

MeasureResult measure_trace(const MeasureRequest& request, Warnings& warnings);

/// Analyzes an already parsed trace, assuming scale-up domains of `domain_size` GPUs.
MeasureResult measure_trace(const Trace& trace, int domain_size, Warnings& warnings);

}  // namespace fabricast::measure
