// The screening thresholds lie between the slowest healthy and the fastest misconfigured published logs
// (docs/guides/calibrate.md).
#include "analysis/calibrate/run_screening.hpp"

#include <algorithm>
#include <format>

#include "base/option_reference.hpp"
#include "base/quantity_format.hpp"
#include "base/statistics.hpp"
#include "workload/traffic/collective_job.hpp"

namespace fabricast::calibrate {
namespace {

/// Maximum ratios of measured to predicted time for collectives and point-to-point streams, at the large size
/// with the highest bandwidth.
constexpr double kMaxCollectivePeakSlowdown = 1.5;
constexpr double kMaxStreamPeakSlowdown = 1.15;
/// Maximum ratio of measured to predicted point-to-point bandwidth; a stream cannot exceed its link rate.
constexpr double kMaxStreamSpeedup = 1.05;
/// Maximum slowdowns: kMaxShortStreamSlowdown for a stream without large sizes, and kMaxPlausibleSlowdown for
/// latency and for a collective without large sizes. These times vary widely among healthy clusters.
constexpr double kMaxShortStreamSlowdown = 1.5;
constexpr double kMaxPlausibleSlowdown = 6;
/// Minimum accepted latency between two NICs. Assumed: below every published latency between two servers.
constexpr Duration kMinPlausibleNicLatency = nanoseconds(700);

double compute_point_slowdown(const CalibrationPoint& point) {
  return point.measured_time / point.predicted_time_before;
}

LowBandwidthCause select_low_bandwidth_cause(const MeasuredRun& run, double slowdown) {
  if (!run.collective) return LowBandwidthCause::PointToPointLink;
  if (!run.crosses_fabric()) return LowBandwidthCause::ScaleupLinks;
  return slowdown > kMaxPlausibleSlowdown ? LowBandwidthCause::SocketFallback
                                          : LowBandwidthCause::NicsOrCollisions;
}

void screen_bandwidth(MeasuredRun& run) {
  if (!run.collective && run.timing != bench::PointToPointTiming::Streaming) return;
  const std::vector<CalibrationPoint>& points = run.report.points;
  const bool has_large_sizes = run.is_large_size(points.back().size);
  const CalibrationPoint* peak = &points.back();
  for (const CalibrationPoint& point : points) {
    if (run.is_large_size(point.size) == has_large_sizes &&
        point.size / point.measured_time > peak->size / peak->measured_time)
      peak = &point;
  }
  const double slowdown = compute_point_slowdown(*peak);
  const double peak_limit = run.collective ? kMaxCollectivePeakSlowdown : kMaxStreamPeakSlowdown;
  const double short_run_limit = run.collective ? kMaxPlausibleSlowdown : kMaxShortStreamSlowdown;
  const double bus_factor =
      run.collective ? workload::compute_bus_bandwidth_factor(*run.collective, run.scenario.cluster.gpus) : 1;
  const Rate measured_bandwidth = peak->size / peak->measured_time * bus_factor;
  const Rate predicted_bandwidth = peak->size / peak->predicted_time_before * bus_factor;
  if (run.collective ? has_large_sizes && slowdown * peak_limit < 1 : slowdown * kMaxStreamSpeedup < 1) {
    throw InputError(
        run.report.location,
        std::format(
            "this run is too fast for the cluster as described: it peaks at {} at {}, where {} is predicted",
            format_quantity(measured_bandwidth), format_binary_size(peak->size),
            format_quantity(predicted_bandwidth)),
        std::format("set {}, cluster.nic_rate, cluster.nics_per_node or cluster.scaleup_domain",
                    refer_to_option("gpu")));
  }
  if (!run.is_small_size(peak->size) && slowdown > (has_large_sizes ? peak_limit : short_run_limit)) {
    run.report.anomaly = LowBandwidth{peak->size, measured_bandwidth, predicted_bandwidth,
                                      select_low_bandwidth_cause(run, slowdown)};
  }
}

void screen_latency(MeasuredRun& run) {
  std::vector<double> slowdowns;
  for (const CalibrationPoint& point : run.report.points) {
    if (run.is_small_size(point.size)) slowdowns.push_back(compute_point_slowdown(point));
  }
  if (slowdowns.empty() || run.report.anomaly) return;
  if (compute_median(slowdowns) * kMaxPlausibleSlowdown < 1) {
    throw InputError(
        run.report.location,
        std::format(
            "this run is too fast for the cluster as described: small messages take {} of the predicted time",
            format_percent(compute_median(slowdowns))),
        std::format("check {}, {} and cluster.scaleup_domain", refer_to_option("fabric"),
                    refer_to_option("gpus")));
  }
  if (compute_median(slowdowns) <= kMaxPlausibleSlowdown) return;
  run.report.anomaly = HighLatency{compute_median(slowdowns)};
}

/// Returns the reason why the model does not support `run`, or an empty string if it does.
std::string_view find_unsupported_reason(const MeasuredRun& run, const formats::CollectiveRun& logged_run) {
  const Cluster& cluster = run.scenario.cluster;
  if (cluster.gpus == 1) return "it has one rank, which sends nothing";
  if (logged_run.communicator_count > 1)
    return "several communicators ran concurrently, and only one is simulated";
  if (run.crosses_fabric() && cluster.server.scaleup_domain > cluster.server.gpus_per_node)
    return "the model is known to be too fast across several NVLink racks, and a fit would blame the fabric";
  return {};
}

void screen_performance(MeasuredRun& run) {
  screen_bandwidth(run);
  if (run.usable_sizes == UsableSizes::All) screen_latency(run);
}

}  // namespace

void screen_run(MeasuredRun& run, const formats::PointToPointRun& logged_run) {
  if (logged_run.first_failed_size) {
    run.report.anomaly = DataCorruption{*logged_run.first_failed_size};
    return;
  }
  if (const auto& latency = logged_run.rows.front().latency; latency && *latency < kMinPlausibleNicLatency) {
    throw InputError(run.report.location,
                     std::format("{} is too fast for two NICs", format_quantity(*latency)),
                     "run the two processes on different servers: on one they use shared memory");
  }
  screen_performance(run);
}

void screen_run(MeasuredRun& run, const formats::CollectiveRun& logged_run, Warnings& warnings) {
  const Location& location = run.report.location;
  const auto corrupt_row =
      std::ranges::find_if(logged_run.rows, [](const auto& row) { return row.validation_error_count > 0; });
  if (corrupt_row != logged_run.rows.end()) {
    run.report.anomaly = DataCorruption{corrupt_row->size, corrupt_row->line};
    return;
  }
  if (logged_run.ended_early) {
    warnings.add(location, std::format("this run ended early, after line {}; the rows that it has are used",
                                       logged_run.rows.back().line));
  }
  if (const std::string_view reason = find_unsupported_reason(run, logged_run); !reason.empty()) {
    run.usable_sizes = UsableSizes::None;
    warnings.add(location,
                 std::format("nothing is fitted to this run, nor is its health judged: {}", reason));
    return;
  }
  if (logged_run.gpus_per_process > 1) {
    run.usable_sizes = UsableSizes::Large;
    warnings.add(location,
                 "one process drives several GPUs, which slows all but large sizes, so only those are "
                 "fitted to; run nccl-tests with -g 1");
  }
  screen_performance(run);
  if (run.report.anomaly) return;

  if (logged_run.is_rank_count_estimated && run.scenario.cluster.origins.get_location("gpus") == location) {
    warnings.add(location,
                 std::format("the log lists no ranks, and {} are assumed; give {} if that is not exact",
                             run.scenario.cluster.gpus, refer_to_option("gpus")));
  }
  if (!run.crosses_fabric()) {
    warnings.add(location,
                 "all ranks share one NVLink domain, so this run tells nothing about the fabric; only "
                 "the library is fitted to it");
  } else if (run.is_nvlink_bound()) {
    run.usable_sizes = run.usable_sizes == UsableSizes::All ? UsableSizes::Small : UsableSizes::None;
    warnings.add(
        location,
        "a two-node all-reduce is usually limited by NVLink, so this run tells nothing about the fabric's "
        "bandwidth; run on four nodes or more, or with NCCL_ALGO=Ring, and set that variable here too");
  }
}

}  // namespace fabricast::calibrate
