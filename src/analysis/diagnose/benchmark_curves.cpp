#include "analysis/diagnose/benchmark_curves.hpp"

#include <algorithm>
#include <format>

#include "analysis/bench/bench.hpp"
#include "analysis/calibrate/measured_run.hpp"
#include "base/option_reference.hpp"
#include "base/quantity_format.hpp"
#include "base/strings.hpp"
#include "config/catalog_view.hpp"
#include "formats/text/tokenizer.hpp"
#include "workload/traffic/collective_job.hpp"

namespace fabricast::diagnose {
namespace {

// Values of SizeBand::model_error: the standard deviation of published healthy logs around the model, rounded
// up (docs/guides/diagnose.md).
constexpr double kLatencyBandError = 0.3;
constexpr double kMediumBandError = 0.5;
constexpr double kLargeBandError = 0.2;
constexpr double kPeakBandError = 0.1;
/// Maximum time ratio between two runs of one test on the same cluster in the same state.
constexpr double kMaxRepeatedRunRatio = 1.3;

constexpr const char* kQueuePairVariable = "NCCL_IB_QPS_PER_CONNECTION";

std::optional<FlowControl> infer_flow_control(const formats::DiagnosticInputs& inputs) {
  bool is_ethernet = false;
  for (const auto& [name, host] : inputs.nccl_debug_log.hosts) {
    const auto infiniband_port_count =
        std::ranges::count_if(host.adapters, [](const auto& port) { return port.contains("/IB"); });
    if (infiniband_port_count * 2 > std::ssize(host.adapters)) return FlowControl::Credit;
    is_ethernet = is_ethernet || !host.adapters.empty();
  }
  for (const formats::PortCounterDeltas& port : inputs.port_deltas) {
    if (port.counter_source == formats::CounterSource::InfiniBand && !is_ethernet) return FlowControl::Credit;
    is_ethernet = is_ethernet || port.counter_source == formats::CounterSource::Switch ||
                  port.find_delta(formats::CounterKind::PausesSent);
  }
  return is_ethernet ? std::optional(FlowControl::Pfc) : std::nullopt;
}

const Fabric& infer_fabric(const Scenario& scenario, const std::string& requested_name,
                           const formats::DiagnosticInputs& inputs, Warnings& warnings) {
  if (!requested_name.empty())
    return design::find_fabric(scenario, requested_name, {refer_to_option("fabric")});
  const std::vector<Fabric>& fabrics = scenario.fabrics;
  if (std::ssize(fabrics) ==
      std::ranges::count(config::list_catalog(), "fabric", &config::CatalogItem::kind) + 1)
    return fabrics.back();
  auto matching_fabric = std::ranges::find_if(fabrics, [&](const Fabric& fabric) {
    return std::ranges::any_of(inputs.nccl_debug_log.hosts, [&](const auto& host) {
      return host.second.libfabric_provider && fabric.host_stack.kernel_bypass &&
             host.second.libfabric_provider->text == fabric.name;
    });
  });
  if (matching_fabric == fabrics.end())
    matching_fabric = std::ranges::find(fabrics, infer_flow_control(inputs), &Fabric::flow_control);
  if (matching_fabric == fabrics.end()) matching_fabric = fabrics.begin();
  warnings.add(std::format("the fabric is assumed to be {}; give {} if it is another", matching_fabric->name,
                           refer_to_option("fabric")));
  return *matching_fabric;
}

/// Adds a band of up to three evenly spaced points with indices in [`first`, `end`).
void add_size_band(BenchmarkCurve& curve, const calibrate::MeasuredRun& run, std::size_t first,
                   std::size_t end, double error) {
  if (first >= end) return;
  SizeBand& band = curve.bands.emplace_back(SizeBand{{}, error});
  const std::size_t count = std::min<std::size_t>(3, end - first);
  for (std::size_t step = 0; step < count; ++step) {
    const calibrate::CalibrationPoint& point =
        run.report.points[first + (2 * step + 1) * (end - first) / (2 * count)];
    band.call_indices.push_back(curve.calls.size());
    curve.calls.push_back({*run.collective, point.size, curve.model->get_rank_count()});
    curve.measured_log_seconds.push_back(std::log(to_seconds(point.measured_time)));
  }
}

void add_size_bands(BenchmarkCurve& curve, const calibrate::MeasuredRun& run, bool is_multi_gpu_process) {
  const std::vector<calibrate::CalibrationPoint>& points = run.report.points;
  const auto count_sizes = [&](auto predicate) {
    return static_cast<std::size_t>(
        std::ranges::count_if(points, predicate, &calibrate::CalibrationPoint::size));
  };
  const std::size_t small_end = count_sizes([&](Bytes size) { return run.is_small_size(size); });
  const std::size_t large_begin = count_sizes([&](Bytes size) { return !run.is_large_size(size); });
  curve.reaches_peak_bandwidth = large_begin < points.size();
  const std::size_t peak_begin =
      points.size() -
      std::min<std::size_t>(points.size() - large_begin > 2 ? 2 : 1, points.size() - small_end);
  const std::size_t medium_split =
      std::min(peak_begin, count_sizes([](Bytes size) { return size <= mebibytes(1); }));
  // If `is_multi_gpu_process` is set, add only the peak band, because running multiple GPUs per process slows
  // all smaller sizes.
  if (!is_multi_gpu_process) {
    add_size_band(curve, run, 0, small_end, kLatencyBandError);
    add_size_band(curve, run, small_end, medium_split, kMediumBandError);
    add_size_band(curve, run, medium_split, std::min(large_begin, peak_begin), kMediumBandError);
    add_size_band(curve, run, large_begin, peak_begin, kLargeBandError);
  }
  const bool is_saturated =
      curve.reaches_peak_bandwidth && points.back().size >= gibibytes(is_multi_gpu_process ? 4 : 1);
  const double unsaturated_error =
      curve.reaches_peak_bandwidth && !is_multi_gpu_process ? kLargeBandError : kMediumBandError;
  add_size_band(curve, run, peak_begin, points.size(), is_saturated ? kPeakBandError : unsaturated_error);
}

/// Reduces each band except the last to the size with the median slowdown, which saves simulations and drops
/// outliers.
void retain_median_sizes(BenchmarkCurve& curve) {
  const BenchmarkCurve original = curve;
  curve.calls.clear();
  curve.measured_log_seconds.clear();
  curve.healthy_times.clear();
  for (SizeBand& band : curve.bands) {
    if (&band != &curve.bands.back()) {
      std::ranges::stable_sort(band.call_indices, {}, [&](std::size_t call_index) {
        return original.measured_log_seconds[call_index] - original.healthy_times[call_index].log_seconds;
      });
      band.call_indices = {band.call_indices[(band.call_indices.size() - 1) / 2]};
    }
    for (std::size_t& call_index : band.call_indices) {
      curve.calls.push_back(original.calls[call_index]);
      curve.measured_log_seconds.push_back(original.measured_log_seconds[call_index]);
      curve.healthy_times.push_back(original.healthy_times[call_index]);
      call_index = curve.calls.size() - 1;
    }
  }
}

class BenchmarkCurveBuilder {
 public:
  BenchmarkCurveBuilder(const formats::DiagnosticInputs& inputs, const CurveRequest& request,
                        std::vector<DiagnosisNote>& notes, Warnings& warnings)
      : inputs_(inputs), request_(request), notes_(notes), warnings_(warnings) {}

  BenchmarkCurveSet build_curves() {
    for (const formats::CollectiveRun& run : inputs_.benchmarks.collective_runs)
      add_run(merge_log_settings(run));
    const auto slowest = std::ranges::max_element(result_.curves, {}, &BenchmarkCurve::compute_peak_slowdown);
    result_.qp_count =
        slowest == result_.curves.end() ? parse_qp_count(merge_log_settings({})) : slowest->qp_count;
    if (!result_.model || !result_.model->crosses_fabric()) {
      const auto& runs = inputs_.benchmarks.collective_runs;
      Scenario scenario = runs.empty() ? config::load_scenario(request_.scenario, warnings_)
                                       : bench::infer_scenario(remove_fault_settings(runs.front()),
                                                               request_.scenario, warnings_);
      const int rank_count = scenario.cluster.gpus;
      result_.model = make_fault_model(std::move(scenario), rank_count, merge_log_settings({}));
    }
    return std::move(result_);
  }

 private:
  void add_note(const Location& location, DiagnosisNote::Detail detail) {
    notes_.push_back({location, std::move(detail)});
  }

  std::shared_ptr<const FaultInjectionModel> make_fault_model(Scenario scenario, int rank_count,
                                                              const formats::CollectiveRun& run) {
    Fabric fabric = infer_fabric(scenario, request_.fabric, inputs_, warnings_);
    bench::reject_instant_fabric(fabric);
    // Adopt the logged QP count only if it exceeds the configured count; a lower count is evaluated as a
    // fault hypothesis.
    if (parse_qp_count(run) > scenario.nccl.ib_qps_per_connection.value_or(fabric.qps))
      scenario.nccl.ib_qps_per_connection = parse_qp_count(run);
    const bool is_size_known = scenario.cluster.origins.get_location("gpus") != run.location;
    return std::make_shared<FaultInjectionModel>(std::move(scenario), std::move(fabric), rank_count,
                                                 is_size_known, warnings_);
  }

  /// Returns `run` with the NCCL variables from logs that have no result table, such as a single rank's log,
  /// added to `environment_variables`.
  formats::CollectiveRun merge_log_settings(formats::CollectiveRun run) const {
    for (const auto& [name, setting] : inputs_.nccl_debug_log.environment_variables) {
      const auto is_in_same_file = [&, &file = setting.location.file](const formats::CollectiveRun& other) {
        return other.location.file == file;
      };
      if (name.contains("CCL_") && std::ranges::none_of(inputs_.benchmarks.collective_runs, is_in_same_file))
        run.environment_variables.emplace(name, setting.text);
    }
    return run;
  }

  static std::optional<int> parse_qp_count(const formats::CollectiveRun& run) {
    const auto setting = run.environment_variables.find(kQueuePairVariable);
    const auto count = setting == run.environment_variables.end()
                           ? std::nullopt
                           : formats::parse_bounded_count(setting->second, 128);
    return count > 0 ? std::optional(static_cast<int>(*count)) : std::nullopt;
  }

  /// Returns `run` without kQueuePairVariable and NCCL_NET_GDR_LEVEL, which are evaluated as faults. Sets
  /// `is_rank_count_estimated` so that infer_scenario() does not reduce the cluster to the run's rank count.
  static formats::CollectiveRun remove_fault_settings(formats::CollectiveRun run) {
    run.environment_variables.erase(kQueuePairVariable);
    run.environment_variables.erase("NCCL_NET_GDR_LEVEL");
    run.is_rank_count_estimated = true;
    return run;
  }

  std::optional<Collective> resolve_collective(const formats::CollectiveRun& run) const {
    if (run.collective || run.candidate_collectives.empty()) return run.collective;
    if (std::ranges::count(run.candidate_collectives, request_.collective) > 0) return request_.collective;
    std::vector<std::string> names(run.candidate_collectives.size());
    std::ranges::transform(run.candidate_collectives, names.begin(),
                           [](Collective candidate) { return get_enum_name(candidate); });
    throw InputError(run.location,
                     std::format("the log does not say whether this run is {}", join_list(names, "or")),
                     std::format("name it, as in {} {}", refer_to_option("collective"), names.front()));
  }

  void record_failures(const formats::CollectiveRun& run) {
    const auto corrupt_row =
        std::ranges::find_if(run.rows, [](const auto& row) { return row.validation_error_count > 0; });
    if (corrupt_row != run.rows.end())
      add_note({run.location.file, corrupt_row->line}, InputLimitation::WrongResults);
    if (run.ended_early) add_note(run.location, InputLimitation::EndedEarly);
    result_.has_failure = result_.has_failure || corrupt_row != run.rows.end() || run.ended_early;
  }

  static std::optional<SkipReason> find_skip_reason(const formats::CollectiveRun& run,
                                                    const FaultInjectionModel& model) {
    const Server& server = model.get_scenario().cluster.server;
    if (model.get_rank_count() == 1) return SkipReason::SingleRank;
    if (run.communicator_count > 1) return SkipReason::ConcurrentCommunicators;
    if (model.crosses_fabric() && server.scaleup_domain > server.gpus_per_node)
      return SkipReason::MultipleNvlinkRacks;
    return std::nullopt;
  }

  void add_run(const formats::CollectiveRun& run) {
    record_failures(run);
    Scenario scenario = bench::infer_scenario(remove_fault_settings(run), request_.scenario, warnings_);
    const int gpu_count = scenario.cluster.gpus;
    const int rank_count = run.is_rank_count_estimated ? gpu_count : run.rank_count.value_or(gpu_count);
    if (rank_count > gpu_count) {
      throw InputError(
          run.location,
          std::format("the run has {} ranks, and the cluster only {} GPUs", rank_count, gpu_count),
          "omit cluster.gpus to use the log's rank count");
    }
    if (run.is_rank_count_estimated) add_note(run.location, AssumedRankCount{rank_count});
    const auto collective = resolve_collective(run);
    BenchmarkCurve curve{run.location, make_fault_model(scenario, rank_count, run), parse_qp_count(run)};
    if (!result_.model || rank_count > result_.model->get_rank_count()) result_.model = curve.model;
    scenario.cluster.gpus = rank_count;
    std::optional<SkipReason> skip_reason =
        collective ? find_skip_reason(run, *curve.model) : SkipReason::UnsupportedTest;
    if (!skip_reason)
      add_size_bands(curve, calibrate::make_measured_run(run, *collective, std::move(scenario)),
                     run.gpus_per_process > 1);
    if (!skip_reason && curve.calls.empty()) skip_reason = SkipReason::NoPredictableSize;
    if (skip_reason) return add_note(run.location, *skip_reason);
    curve.healthy_times = curve.model->predict_times({}, curve.calls, request_.seed);
    retain_median_sizes(curve);
    retain_slowest_curve(std::move(curve));
  }

  void retain_slowest_curve(BenchmarkCurve curve) {
    const auto duplicate = std::ranges::find_if(result_.curves, [&](const BenchmarkCurve& other) {
      const BenchmarkCall& call = other.calls.back();
      return call.collective == curve.calls.back().collective &&
             call.rank_count == curve.calls.back().rank_count &&
             other.reaches_peak_bandwidth == curve.reaches_peak_bandwidth;
    });
    if (duplicate == result_.curves.end()) return result_.curves.push_back(std::move(curve));
    if (curve.compute_peak_slowdown() > duplicate->compute_peak_slowdown()) std::swap(curve, *duplicate);
    if (const double slowdown_ratio = duplicate->compute_peak_slowdown() / curve.compute_peak_slowdown();
        slowdown_ratio > kMaxRepeatedRunRatio) {
      add_note(curve.location, FasterDuplicate{slowdown_ratio, duplicate->location});
    }
  }

  const formats::DiagnosticInputs& inputs_;
  const CurveRequest& request_;
  std::vector<DiagnosisNote>& notes_;
  Warnings& warnings_;
  BenchmarkCurveSet result_;
};

}  // namespace

Rate compute_call_bus_bandwidth(const BenchmarkCall& call, double log_seconds) {
  return Rate(call.message_size.to_double() / std::exp(log_seconds) *
              workload::compute_bus_bandwidth_factor(call.collective, call.rank_count));
}

BenchmarkCurveSet build_benchmark_curves(const formats::DiagnosticInputs& inputs, const CurveRequest& request,
                                         std::vector<DiagnosisNote>& notes, Warnings& warnings) {
  return BenchmarkCurveBuilder(inputs, request, notes, warnings).build_curves();
}

}  // namespace fabricast::diagnose
