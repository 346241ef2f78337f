#include "analysis/calibrate/calibrate.hpp"

#include <algorithm>
#include <format>
#include <numeric>

#include "analysis/bench/bench.hpp"
#include "analysis/calibrate/fit.hpp"
#include "analysis/calibrate/run_screening.hpp"
#include "base/option_reference.hpp"
#include "base/quantity_format.hpp"
#include "base/statistics.hpp"
#include "base/strings.hpp"
#include "network/congestion/congestion_registry.hpp"

namespace fabricast::calibrate {
namespace {

/// Reads the logs, predicts each run with the original parameters and screens it for anomalies.
class CalibrationRunLoader {
 public:
  CalibrationRunLoader(const CalibrateRequest& request, const sim::StudyOptions& options, Warnings& warnings)
      : request_(request), options_(options), warnings_(warnings) {
    std::vector<formats::BenchmarkLog> logs;
    logs.reserve(request.log_paths.size());
    for (const std::filesystem::path& path : request.log_paths)
      logs.push_back(formats::read_benchmark_log(path, warnings));
    // Load collective runs first, so that point-to-point runs, whose logs name no GPU, inherit their GPU
    // model and thus their NICs.
    for (const formats::BenchmarkLog& log : logs) {
      for (const formats::CollectiveRun& run : log.collective_runs) add_run(run);
    }
    for (const formats::BenchmarkLog& log : logs) {
      for (const formats::PointToPointRun& run : log.point_to_point_runs) add_run(run);
    }
    if (runs.empty()) {
      throw InputError(
          {request.log_paths.front().string()}, "no run has a row that the model can predict",
          "give a sweep of sizes: all_reduce_perf -b 8 -e 8G -f 2, ib_write_bw -a or osu_latency");
    }
  }

  std::vector<MeasuredRun> runs;
  CalibrationModel model;
  std::string entry_name;

 private:
  std::optional<Collective> resolve_collective(const formats::CollectiveRun& run) {
    if (run.collective) return run.collective;
    if (run.candidate_collectives.empty()) {
      warnings_.add(run.location, "this run is left out: it is no collective that fabricast simulates");
      return std::nullopt;
    }
    if (std::ranges::count(run.candidate_collectives, request_.collective) > 0) return request_.collective;
    std::vector<std::string> names;
    names.reserve(run.candidate_collectives.size());
    for (const Collective candidate : run.candidate_collectives) names.emplace_back(get_enum_name(candidate));
    throw InputError(run.location,
                     std::format("the log does not say whether this run is {}", join_list(names, "or")),
                     std::format("name it, as in {} {}", refer_to_option("collective"), names.front()));
  }

  void add_run(const formats::CollectiveRun& logged_run) {
    const auto collective = resolve_collective(logged_run);
    if (!collective) return;
    MeasuredRun run = make_measured_run(
        logged_run, *collective,
        bench::infer_scenario(logged_run, make_scenario_request(logged_run.location), warnings_));
    if (!prepare_run(run)) return;
    screen_run(run, logged_run, warnings_);
    runs.push_back(std::move(run));
  }

  void add_run(const formats::PointToPointRun& logged_run) {
    if (logged_run.rows.front().latency && !logged_run.is_round_trip) {
      warnings_.add(logged_run.location,
                    "this latency table is left out: without the title above it, nothing says "
                    "whether it timed one way or there and back");
      return;
    }
    MeasuredRun run = make_measured_run(
        logged_run, bench::infer_scenario(logged_run, make_scenario_request(logged_run.location), warnings_));
    if (!prepare_run(run)) return;
    screen_run(run, logged_run);
    runs.push_back(std::move(run));
  }

  /// Returns `request_.scenario` with cluster.gpu defaulting to the GPU of the first loaded run, if any.
  config::ScenarioRequest make_scenario_request(const Location& location) const {
    config::ScenarioRequest request = request_.scenario;
    if (!runs.empty())
      request.defaults.push_back({"cluster.gpu", runs.front().scenario.cluster.gpu_name, location});
    return request;
  }

  bool prepare_run(MeasuredRun& run) {
    if (run.report.points.empty()) {
      warnings_.add(run.report.location, "this run is left out: its sizes are too small to test anything");
      return false;
    }
    const Cluster& cluster = run.scenario.cluster;
    if (runs.empty()) {
      initialize_model(run.scenario);
    } else if (const CalibratedRun& first = runs.front().report; cluster.gpu_name != first.cluster.gpu_name) {
      throw InputError(run.report.location,
                       std::format("this run is on {}, and that at {} on {}", cluster.gpu_name,
                                   first.location.to_string(), first.cluster.gpu_name),
                       "calibrate one cluster at a time");
    }
    // Clear the unused `fabrics` and `jobs`, because every prediction copies the scenario.
    run.scenario.fabrics.clear();
    run.scenario.jobs.clear();
    predict_run(run, model, &CalibrationPoint::predicted_time_before, options_, warnings_);
    return true;
  }

  void initialize_model(const Scenario& scenario) {
    const bool is_fabric_named = !request_.fabric.empty();
    model = {is_fabric_named ? design::find_fabric(scenario, request_.fabric, {refer_to_option("fabric")})
                             : scenario.fabrics.front(),
             scenario.cluster.library};
    bench::reject_instant_fabric(model.fabric);
    if (!is_fabric_named) {
      warnings_.add(std::format("a log does not name its fabric, so {} is assumed; give {} if it is another",
                                model.fabric.name, refer_to_option("fabric")));
    }
    entry_name = request_.entry_name.empty() ? "my-" + model.fabric.name : request_.entry_name;
    const bool is_name_used = std::ranges::any_of(
        scenario.fabrics, [&](const Fabric& fabric) { return is_same_name(fabric.name, entry_name); });
    if (is_name_used)
      throw InputError({refer_to_option("name")}, std::format("there is already a fabric '{}'", entry_name),
                       "give a new name with " + refer_to_option("name"));
  }

  const CalibrateRequest& request_;
  const sim::StudyOptions& options_;
  Warnings& warnings_;
};

/// Returns an entry called `name` with the keys of `entry` that overrides set. Unlike keys in a scenario
/// file, these would be lost when the entry is used later.
template <class T>
CalibratedEntry make_entry_with_overrides(std::string name, T entry) {
  CalibratedEntry result{std::move(name)};
  Params params;
  declare_params(params, entry);
  for (const Param& param : params.get_all_params()) {
    if (entry.origins.is_user_specified(param.name) && entry.origins.get_location(param.name).line == 0)
      result.overrides.emplace_back(param.name, param.format_value());
  }
  return result;
}

std::optional<HoldoutError> compute_holdout_error(std::span<const CalibratedRun> runs) {
  std::vector<double> errors_before;
  std::vector<double> errors_after;
  for (const CalibratedRun& run : runs) {
    for (const CalibrationPoint& point : run.points) {
      if (!point.is_held_out) continue;
      errors_before.push_back(std::abs(point.predicted_time_before / point.measured_time - 1));
      errors_after.push_back(std::abs(point.predicted_time_after / point.measured_time - 1));
    }
  }
  if (errors_before.empty()) return std::nullopt;
  const auto count = static_cast<int>(errors_before.size());
  const auto compute_mean = [&](const std::vector<double>& errors) {
    return std::accumulate(errors.begin(), errors.end(), 0.0) / count;
  };
  return HoldoutError{count, compute_median(errors_before), compute_median(errors_after),
                      compute_mean(errors_before), compute_mean(errors_after)};
}

void warn_about_weak_fit(const CalibrationResult& result, Warnings& warnings) {
  bool any_fitted = false;
  bool plugin_fitted = false;
  bool is_launch_identified = false;
  for (const CalibratedParameter& parameter : result.parameters) {
    const bool fitted = parameter.status == FitStatus::Fitted;
    any_fitted = any_fitted || fitted;
    plugin_fitted = plugin_fitted || (fitted && parameter.key == "plugin_latency");
    is_launch_identified =
        is_launch_identified || (parameter.key == "launch" && parameter.status != FitStatus::Unidentified);
  }
  if (plugin_fitted && !is_launch_identified) {
    warnings.add(
        "no run on one node gives the library's launch time, so plugin_latency also holds any error "
        "in that; add such a run, from 8 B, before comparing this fabric with others");
  }
  if (any_fitted && !result.holdout_error)
    warnings.add("the logs have too few sizes to hold one out, so nothing checks the fit");
  if (const auto& error = result.holdout_error; error && error->mean_after > error->mean_before + 0.005) {
    warnings.add(
        std::format("the fit made the held-out points worse, from {} to {} on average; do not use it "
                    "without more logs",
                    format_percent(error->mean_before), format_percent(error->mean_after)));
  }
}

}  // namespace

CalibrationResult calibrate_model(const CalibrateRequest& request, const sim::StudyOptions& options,
                                  Warnings& warnings) {
  if (options.engine != sim::EngineKind::Flow) {
    throw InputError({refer_to_option("engine")},
                     "a fit runs hundreds of simulations, which requires the flow engine",
                     "omit the option; the calibrated entry applies to both engines");
  }
  if (request.log_paths.empty())
    throw InputError({"calibrate"}, "no log is named", "give the output of nccl-tests, perftest or OSU");
  CalibrationRunLoader loader(request, options, warnings);
  CalibrationModel& model = loader.model;
  CalibrationResult result{model.fabric.name, make_entry_with_overrides(loader.entry_name, model.fabric),
                           make_entry_with_overrides(model.library.name, model.library)};
  result.has_anomaly =
      std::ranges::any_of(loader.runs, [](const MeasuredRun& run) { return run.report.anomaly.has_value(); });
  if (!result.has_anomaly) result.parameters = fit_parameters(model, loader.runs, options);
  for (MeasuredRun& run : loader.runs) {
    if (!result.has_anomaly) {
      predict_run(run, model, &CalibrationPoint::predicted_time_after, options, warnings);
      run.report.holdout_error = compute_holdout_error({&run.report, 1});
    }
    result.runs.push_back(std::move(run.report));
  }
  if (result.has_anomaly) return result;
  result.holdout_error = compute_holdout_error(result.runs);
  warn_about_weak_fit(result, warnings);
  return result;
}

}  // namespace fabricast::calibrate
