#include "analysis/bench/bench.hpp"

#include <format>

#include "base/option_reference.hpp"
#include "base/quantity_format.hpp"
#include "sim/packet_tasks.hpp"
#include "sim/packet_warnings.hpp"
#include "sim/repeated_launch.hpp"
#include "sim/warnings.hpp"
#include "workload/traffic/collective_job.hpp"

namespace fabricast::bench {
namespace {

/// Target packet count per message size, reached by repeating the collective 2 to 10 times.
constexpr double kTargetPacketsPerBenchRow = 500'000;

CollectiveSpec make_bench_collective_spec(const BenchResult& result, const BenchRow& row) {
  return {.op = result.collective, .size = row.size, .routing = result.routing};
}

sim::PreparedJob make_bench_job(const BenchResult& result, const BenchRow& row) {
  return {.gpu_count = result.rank_count,
          .model = sim::make_collective_model(make_bench_collective_spec(result, row), result.rank_count)};
}

void fill_bench_row(BenchRow& row, const BenchResult& result, Duration time, sim::Simulation& simulation) {
  row.time = std::max(time, Duration(1));
  row.algorithm_bandwidth = row.size / row.time;
  row.bus_bandwidth =
      row.algorithm_bandwidth * workload::compute_bus_bandwidth_factor(result.collective, result.rank_count);
  row.selection = simulation.select_algorithm(make_bench_collective_spec(result, row), result.rank_count);
}

void run_packet_bench(BenchResult& result, const Scenario& scenario, const Fabric& fabric,
                      const design::Network& network, const sim::StudyOptions& options, Warnings& warnings) {
  std::vector<Warnings> row_warnings(result.rows.size());
  std::vector<sim::PacketTask> tasks;
  for (BenchRow& row : result.rows) {
    const sim::PreparedJob job = make_bench_job(result, row);
    sim::PacketRunEstimate estimate =
        sim::estimate_packet_run(scenario, fabric, network, {&job, 1}, options.seed);
    const auto repetition_count = static_cast<int>(
        std::clamp(kTargetPacketsPerBenchRow / std::max(1.0, estimate.packet_count), 2.0, 10.0));
    estimate.packet_count *= repetition_count;
    const auto simulate_row = [&, job, repetition_count,
                               &task_warnings = row_warnings[tasks.size()]](sim::RunSettings settings) {
      sim::Simulation simulation(scenario, fabric, network, std::move(settings));
      sim::RepeatedLaunch launches(*job.find_program(), repetition_count);
      engine::NetworkTotals totals = simulation.run(launches);
      fill_bench_row(row, result, launches.get_mean_time_after_warmup(), simulation);
      sim::warn_packet_anomalies(fabric, network.topology, totals, launches.get_total_time(),
                                 launches.get_total_time(), task_warnings);
      totals.packets->links = std::vector<engine::LinkTotals>();
      row.packets = std::move(totals.packets);
    };
    tasks.push_back({scenario, fabric, network, estimate, simulate_row});
    if (options.memory_limit) sim::validate_task_memory(tasks.back(), *options.memory_limit);
  }
  sim::run_packet_tasks(tasks, options, "The flow engine, which is the default, takes seconds; or lower -e.");

  // Warnings are similar across sizes, so only those of the last row that has any are reported.
  for (auto row = std::ssize(row_warnings) - 1; row >= 0; --row) {
    for (const std::string& message : row_warnings[row].get_messages())
      warnings.add(std::format("at {}, {}", format_binary_size(result.rows[row].size), message));
    if (!row_warnings[row].get_messages().empty()) break;
  }
}

}  // namespace

Collective parse_collective(std::string_view name, const Location& location) {
  if (name.ends_with("_perf")) name.remove_suffix(5);
  return detail::Codec<Collective>::read({std::string(name), location}, "collective", {});
}

std::string format_algorithm(const workload::AlgorithmSelection& selection) {
  return std::format("{} {}", get_enum_name(selection.algorithm), get_enum_name(selection.protocol));
}

std::vector<Bytes> make_geometric_sizes(Bytes min_size, Bytes max_size, int factor) {
  if (min_size < Bytes(1) || min_size > max_size) {
    throw InputError({refer_to_option("minbytes")},
                     std::format("no size lies between {} and {}", format_binary_size(min_size),
                                 format_binary_size(max_size)),
                     std::format("give {} from 1 byte up to {}", refer_to_option("minbytes"),
                                 refer_to_option("maxbytes")));
  }
  if (factor < 2)
    throw InputError({refer_to_option("stepfactor")}, std::format("a factor of {} does not grow", factor),
                     "give 2 or more");
  std::vector<Bytes> sizes{min_size};
  while (sizes.back() <= max_size / factor) sizes.push_back(sizes.back() * factor);
  return sizes;
}

void reject_instant_fabric(const Fabric& fabric) {
  if (fabric.is_instant) {
    throw InputError({refer_to_option("fabric")},
                     std::format("'{}' takes no time, so it has no bandwidth to print", fabric.name),
                     "name a fabric that can be bought");
  }
}

BenchRow simulate_bench_row(const Scenario& scenario, const Fabric& fabric, const design::Network& network,
                            const CollectiveSpec& call, int rank_count, std::uint64_t seed) {
  const BenchResult bench_result{.collective = call.op, .rank_count = rank_count, .routing = call.routing};
  BenchRow row{call.size};
  const sim::PreparedJob job = make_bench_job(bench_result, row);
  sim::Simulation simulation(scenario, fabric, network,
                             {.seed = seed, .connection_state = engine::InitialConnectionState::Active});
  fill_bench_row(row, bench_result, simulation.run({&job, 1}).jobs.front().time, simulation);
  return row;
}

BenchResult run_bench(const Scenario& scenario, const Fabric& fabric, Collective collective,
                      std::span<const Bytes> sizes, const sim::StudyOptions& options, Warnings& warnings) {
  reject_instant_fabric(fabric);
  for (const Bytes size : sizes) {
    if (size >= Bytes(1) && size <= kMaxMessageSize) continue;
    throw InputError({"bench"}, std::format("a size of {} is out of range", format_binary_size(size)),
                     std::format("give sizes from 1 B to {}", format_binary_size(kMaxMessageSize)));
  }
  // Remove the jobs so that circuit switches are not configured for jobs that the benchmark does not run.
  Scenario scenario_without_jobs = scenario;
  scenario_without_jobs.jobs.clear();
  const design::Network network(design::design_network(scenario_without_jobs, fabric, warnings));
  sim::warn_unused_settings(scenario, std::array{&fabric}, collective, warnings);

  BenchResult result{
      fabric.name, collective,    scenario.cluster.gpus, scenario.cluster.get_domain_count() > 1,
      {},          options.engine};
  for (const JobSpec& job : scenario.jobs) {
    if (const auto* call = std::get_if<CollectiveSpec>(&job.workload)) result.routing = call->routing;
  }
  for (const Bytes size : sizes) result.rows.push_back({size});
  if (options.engine == sim::EngineKind::Packet) {
    run_packet_bench(result, scenario, fabric, network, options, warnings);
    return result;
  }
  sim::run_tasks(static_cast<int>(sizes.size()), options,
                 [&](int row, const sim::ProgressCallback& /*unused*/) {
                   const CollectiveSpec call{.op = collective, .size = sizes[row], .routing = result.routing};
                   result.rows[row] =
                       simulate_bench_row(scenario, fabric, network, call, result.rank_count, options.seed);
                 });
  return result;
}

}  // namespace fabricast::bench
