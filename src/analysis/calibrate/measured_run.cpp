#include "analysis/calibrate/measured_run.hpp"

#include <algorithm>
#include <map>

#include "base/statistics.hpp"
#include "sim/simulation.hpp"
#include "workload/traffic/collective_job.hpp"

namespace fabricast::calibrate {
namespace {

/// Maximum points retained per run. A sweep with a linear size step may have thousands of redundant rows.
constexpr std::size_t kMaxPointsPerRun = 64;
/// An out-of-place time above this multiple of the in-place time is treated as warm-up or noise.
constexpr double kOutOfPlaceSpikeRatio = 1.5;

/// Returns at most kMaxPointsPerRun points, each with the median of one size's `times`, so that no size is
/// both fitted and held out.
std::vector<CalibrationPoint> make_calibration_points(const std::map<Bytes, std::vector<double>>& times) {
  std::vector<CalibrationPoint> points;
  const std::size_t stride = std::max<std::size_t>(1, divide_round_up(times.size(), kMaxPointsPerRun));
  std::size_t remaining_count = times.size();
  for (const auto& [size, samples] : times) {
    if (--remaining_count % stride != 0) continue;
    points.push_back({.size = size,
                      .measured_time = std::max(Duration(1), Duration::from_double(compute_median(samples))),
                      .is_held_out = remaining_count / stride % 3 == 1});
  }
  return points;
}

Duration predict_point(const RunPointRef& point_ref, const CalibrationModel& model, std::uint64_t seed) {
  const MeasuredRun& run = *point_ref.run;
  Scenario scenario = run.scenario;
  scenario.cluster.library = model.library;
  if (!run.collective) {
    return bench::predict_point_to_point_time(run.timing, point_ref.point->size, [&](Bytes size) {
      return sim::Simulation(scenario, model.fabric, *run.network, {seed})
          .simulate_flow({network::NicId(0), network::NicId(1), size});
    });
  }
  const int rank_count = scenario.cluster.gpus;
  const sim::PreparedJob job{
      .gpu_count = rank_count,
      .model = sim::make_collective_model({*run.collective, point_ref.point->size}, rank_count)};
  sim::Simulation simulation(scenario, model.fabric, *run.network,
                             {.seed = seed, .connection_state = engine::InitialConnectionState::Active});
  return simulation.run({&job, 1}).jobs.front().time;
}

}  // namespace

MeasuredRun make_measured_run(const formats::CollectiveRun& run, Collective collective, Scenario scenario) {
  std::map<Bytes, std::vector<double>> times;
  for (const formats::CollectiveRun::Row& row : run.rows) {
    if (row.size == Bytes() || row.size > kMaxMessageSize || row.time == Duration()) continue;
    const bool is_spike =
        row.in_place_time > Duration() && row.time > *row.in_place_time * kOutOfPlaceSpikeRatio;
    times[row.size].push_back((is_spike ? *row.in_place_time : row.time).to_double());
  }
  CalibratedRun report{run.location, std::string(get_enum_name(collective)), scenario.cluster, false,
                       make_calibration_points(times)};
  return {.report = std::move(report), .scenario = std::move(scenario), .collective = collective};
}

MeasuredRun make_measured_run(const formats::PointToPointRun& run, Scenario scenario) {
  std::map<Bytes, std::vector<double>> times;
  bench::PointToPointTiming timing = bench::PointToPointTiming::Streaming;
  for (const bench::PointToPointRow& row :
       bench::extract_point_to_point_rows(run, run.is_round_trip.value_or(false))) {
    times[row.size].push_back(row.time.to_double());
    timing = row.timing;
  }
  CalibratedRun report{run.location, timing == bench::PointToPointTiming::Streaming ? "bandwidth" : "latency",
                       scenario.cluster, true, make_calibration_points(times)};
  return {.report = std::move(report), .scenario = std::move(scenario), .timing = timing};
}

void predict_run(MeasuredRun& run, const CalibrationModel& model, Duration CalibrationPoint::* field,
                 const sim::StudyOptions& options, Warnings& warnings) {
  run.network =
      std::make_unique<design::Network>(design::design_network(run.scenario, model.fabric, warnings));
  std::vector<CalibrationPoint>& points = run.report.points;
  std::vector<RunPointRef> point_refs;
  point_refs.reserve(points.size());
  for (const CalibrationPoint& point : points) point_refs.push_back({&run, &point});
  const std::vector<Duration> times = predict_points(point_refs, model, options);
  for (std::size_t i = 0; i < points.size(); ++i) points[i].*field = times[i];
  if (!run.collective) return;
  run.algorithm = sim::Simulation(run.scenario, model.fabric, *run.network, {options.seed})
                      .select_algorithm({*run.collective, points.back().size}, run.scenario.cluster.gpus)
                      .algorithm;
}

std::vector<Duration> predict_points(std::span<const RunPointRef> points, const CalibrationModel& model,
                                     const sim::StudyOptions& options) {
  std::vector<Duration> times(points.size());
  sim::run_tasks(static_cast<int>(points.size()), {.thread_count = options.thread_count},
                 [&](int i, const sim::ProgressCallback& /*unused*/) {
                   times[i] = std::max(Duration(1), predict_point(points[i], model, options.seed));
                 });
  return times;
}

}  // namespace fabricast::calibrate
