#include "analysis/validate/published_prediction.hpp"

#include <algorithm>
#include <format>

#include "analysis/bench/scenario_inference.hpp"
#include "config/scenario_loader.hpp"
#include "sim/simulation.hpp"

namespace fabricast::validate {
namespace {

class MeasurementPredictor {
 public:
  MeasurementPredictor(const config::PublishedRun& run, Scenario scenario, std::uint64_t seed)
      : run_(run),
        scenario_(std::move(scenario)),
        network_(design::design_network(scenario_, get_fabric(), ignored_warnings_)),
        seed_(seed) {}

  double predict_measurement(const config::PublishedMeasurement& measurement) {
    switch (measurement.metric) {
      case config::MetricKind::NearLatency:
        return predict_latency(network::NicId(1));
      case config::MetricKind::FarLatency:
        return predict_latency(network::NicId(network_.topology.get_nic_count() - 1));
      case config::MetricKind::PromptRate:
        return predict_prefill_rate();
      case config::MetricKind::OutputRate:
        return compute_rate_per_gpu(get_serving_result().pools.back());
      case config::MetricKind::Ttft:
        return to_seconds(get_serving_result().ttft.p50);
      case config::MetricKind::Tpot:
        return to_seconds(std::max(Duration(1), get_serving_result().tpot.p50));
      case config::MetricKind::Time:
        break;
    }
    if (measurement.message_size) {
      get_collective("a sweep").size = *measurement.message_size;
      result_.reset();
    }
    return to_seconds(std::max(Duration(1), get_job_result().time));
  }

 private:
  const Fabric& get_fabric() const { return scenario_.fabrics.front(); }

  CollectiveSpec* find_first_collective() {
    return scenario_.jobs.empty() ? nullptr : std::get_if<CollectiveSpec>(&scenario_.jobs.front().workload);
  }

  CollectiveSpec& get_collective(std::string_view required_by) {
    if (CollectiveSpec* spec = find_first_collective()) return *spec;
    throw InputError(run_.location, std::format("{} needs a collective job", required_by),
                     "add kind=collective to the keys");
  }

  /// Returns the result of the first job, simulating the scenario only if `result_` is unset.
  const sim::JobSimulationResult& get_job_result() {
    if (!result_) {
      const engine::InitialConnectionState connection_state = find_first_collective() != nullptr
                                                                  ? engine::InitialConnectionState::Active
                                                                  : engine::InitialConnectionState::New;
      result_ = sim::Simulation(scenario_, get_fabric(), network_,
                                {.seed = seed_, .connection_state = connection_state})
                    .run(sim::prepare_jobs(scenario_, ignored_warnings_));
    }
    return result_->jobs.front();
  }

  const workload::ServingResult& get_serving_result() {
    if (const auto* result = get_job_result().find_serving()) return *result;
    throw InputError(run_.location, "these figures need a serving job", "add kind=serving to the keys");
  }

  static double compute_rate_per_gpu(const workload::PoolResult& pool) {
    return pool.peak_tokens_per_second / pool.layout.get_gpu_count();
  }

  double predict_prefill_rate() {
    if (get_serving_result().pools.size() > 1)
      return compute_rate_per_gpu(get_serving_result().pools.front());
    throw InputError(run_.location, "prompt_rate needs GPUs that only read prompts", "give prefill_gpus");
  }

  double predict_latency(network::NicId peer) {
    if (network_.topology.get_nic_count() < 2)
      throw InputError(run_.location, "a latency needs two NICs", "raise gpus");
    return to_seconds(bench::predict_point_to_point_time(
        bench::PointToPointTiming::OneWay, get_collective("a latency").size, [&](Bytes size) {
          return sim::Simulation(scenario_, get_fabric(), network_, {seed_})
              .simulate_flow({network::NicId(0), peer, size});
        }));
  }

  const config::PublishedRun& run_;
  /// Discarded warnings: feasibility warnings do not apply to a run that was measured on real hardware.
  Warnings ignored_warnings_;
  Scenario scenario_;
  design::Network network_;
  std::uint64_t seed_;
  std::optional<sim::SimulationResult> result_;
};

}  // namespace

Scenario load_published_scenario(const config::PublishedRun& run,
                                 std::span<const config::Override> settings) {
  config::ScenarioRequest request{.overrides = run.overrides};
  request.overrides.insert(request.overrides.end(), settings.begin(), settings.end());
  Warnings ignored_warnings;
  Scenario scenario;
  try {
    scenario = config::load_scenario(request, ignored_warnings);
  } catch (const InputError& error) {
    // An error about a missing key has no source location, so use the location of `run`.
    const bool has_location =
        error.get_location().line > 0 ||
        std::ranges::contains(settings, error.get_location(), &config::Override::location);
    throw InputError(has_location ? error.get_location() : run.location, error.get_cause(), error.get_fix());
  }
  scenario.location = run.location;
  scenario.fabrics = {design::find_fabric(scenario, run.fabric, run.location)};
  return scenario;
}

std::vector<double> predict_measurements(const config::PublishedRun& run, const Scenario& scenario,
                                         std::uint64_t seed) {
  MeasurementPredictor predictor(run, scenario, seed);
  std::vector<double> values;
  values.reserve(run.measurements.size());
  for (const config::PublishedMeasurement& measurement : run.measurements)
    values.push_back(predictor.predict_measurement(measurement));
  return values;
}

}  // namespace fabricast::validate
