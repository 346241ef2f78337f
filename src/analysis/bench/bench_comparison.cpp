#include "analysis/bench/bench_comparison.hpp"

#include <algorithm>
#include <format>

#include "analysis/bench/bench.hpp"
#include "analysis/bench/findings.hpp"
#include "analysis/bench/scenario_inference.hpp"
#include "base/option_reference.hpp"
#include "base/strings.hpp"
#include "formats/benchmark/benchmark_log.hpp"
#include "sim/packet_tasks.hpp"
#include "workload/traffic/collective_job.hpp"

namespace fabricast::bench {
namespace {

std::optional<Collective> resolve_run_collective(const formats::CollectiveRun& run,
                                                 std::optional<Collective> requested, Warnings& warnings) {
  if (requested)
    return std::ranges::count(run.candidate_collectives, *requested) > 0 ? requested : std::nullopt;
  if (run.collective) return run.collective;
  if (run.candidate_collectives.empty()) {
    warnings.add(run.location,
                 std::format("this run of {} is left out: it is no collective that fabricast simulates",
                             run.program_name));
    return std::nullopt;
  }
  std::vector<std::string> names;
  names.reserve(run.candidate_collectives.size());
  for (const Collective candidate : run.candidate_collectives) names.emplace_back(get_enum_name(candidate));
  throw InputError(
      run.location, std::format("the log does not say whether this run is {}", join_list(names, "or")),
      std::format("name it, as in fabricast bench {} {} ...", names.front(), refer_to_option("against")));
}

BenchComparison compare_collective_run(const formats::CollectiveRun& run, Collective collective,
                                       const BenchComparisonRequest& request,
                                       const sim::StudyOptions& options, Warnings& warnings) {
  const Scenario scenario = infer_scenario(run, request.scenario, warnings);
  const Fabric& fabric = design::find_fabric(scenario, request.fabric, {refer_to_option("fabric")});
  BenchComparison comparison{std::string(get_enum_name(collective)), scenario.cluster, fabric.name};
  std::vector<Bytes> sizes;
  for (const formats::CollectiveRun::Row& row : run.rows) {
    if (row.size == Bytes() || row.time == Duration()) continue;
    sizes.push_back(row.size);
    comparison.rows.push_back(
        {row.size, row.time, {}, workload::compute_bus_bandwidth_factor(collective, scenario.cluster.gpus)});
  }
  if (sizes.empty())
    throw InputError(run.location, "every row of this run has a size or time of zero",
                     "run nccl-tests with a larger -e");
  const BenchResult predicted = run_bench(scenario, fabric, collective, sizes, options, warnings);
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    comparison.rows[i].predicted_time = predicted.rows[i].time;
    comparison.rows[i].selection = predicted.rows[i].selection;
  }
  comparison.engine = options.engine;
  add_size_range_findings(comparison);
  add_log_findings(comparison, run, collective);
  return comparison;
}

BenchComparison compare_point_to_point_run(const formats::PointToPointRun& run,
                                           const BenchComparisonRequest& request,
                                           const sim::StudyOptions& options, Warnings& warnings) {
  const Scenario scenario = infer_scenario(run, request.scenario, warnings);
  const Fabric& fabric = design::find_fabric(scenario, request.fabric, {refer_to_option("fabric")});
  reject_instant_fabric(fabric);
  const design::Network network(design::design_network(scenario, fabric, warnings));
  const auto simulate_flow_time = [&](Bytes size) {
    Duration time;
    const auto send_flow = [&](sim::RunSettings settings) {
      time = sim::Simulation(scenario, fabric, network, std::move(settings))
                 .simulate_flow({network::NicId(0), network::NicId(1), size});
    };
    const sim::PacketTask task{scenario, fabric, network, {size / fabric.mtu}, send_flow};
    options.engine == sim::EngineKind::Packet
        ? sim::run_packet_tasks({&task, 1}, options, sim::kFlowEngineAdvice)
        : send_flow({options.seed});
    return time;
  };

  const Duration round_trip_time = simulate_flow_time(Bytes(1));
  BenchComparison comparison{
      run.title.empty() ? (run.rows.front().latency ? "latency test" : "bandwidth test") : run.title,
      scenario.cluster, fabric.name};
  comparison.is_point_to_point = true;
  // perftest prints the same table for reads (round-trip latency) and writes (one-way latency). If
  // `run.is_round_trip` is unset, assume a round trip when `first_latency` exceeds 0.75 * `round_trip_time`.
  const auto& first_latency = run.rows.front().latency;
  const bool is_round_trip = run.is_round_trip.value_or(first_latency > round_trip_time * 0.75);
  for (const PointToPointRow& row : extract_point_to_point_rows(run, is_round_trip)) {
    const double direction_count =
        run.is_bidirectional && row.timing == PointToPointTiming::Streaming ? 2 : 1;
    comparison.rows.push_back({row.size, row.time,
                               predict_point_to_point_time(row.timing, row.size, simulate_flow_time),
                               direction_count});
  }
  comparison.engine = options.engine;
  add_size_range_findings(comparison);
  if (first_latency && !run.is_round_trip)
    comparison.findings.emplace_back(is_round_trip ? RunCaveat::AssumedRoundTrip : RunCaveat::AssumedOneWay);
  return comparison;
}

}  // namespace

std::vector<BenchComparison> compare_with_benchmark_log(const BenchComparisonRequest& request,
                                                        const sim::StudyOptions& options,
                                                        Warnings& warnings) {
  const formats::BenchmarkLog log = formats::read_benchmark_log(request.log_path, warnings);
  std::vector<BenchComparison> comparisons;
  for (const formats::CollectiveRun& run : log.collective_runs) {
    if (const auto collective = resolve_run_collective(run, request.collective, warnings)) {
      comparisons.push_back(compare_collective_run(run, *collective, request, options, warnings));
    }
  }
  for (const formats::PointToPointRun& run : log.point_to_point_runs) {
    if (!request.collective)
      comparisons.push_back(compare_point_to_point_run(run, request, options, warnings));
  }
  if (comparisons.empty()) {
    throw InputError(
        {request.log_path.string()},
        std::format("the log holds no run of {}",
                    request.collective ? get_enum_name(*request.collective) : "a known collective"),
        "omit the collective to check every supported run");
  }
  return comparisons;
}

}  // namespace fabricast::bench
