// Predicts nccl-tests results: time and bandwidth of one collective by message size.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "sim/simulation.hpp"

namespace fabricast::bench {

struct BenchRow {
  Bytes size;
  Duration time;
  Rate algorithm_bandwidth;
  Rate bus_bandwidth;
  workload::AlgorithmSelection selection;
  /// Packet totals over all repetitions, without per-link totals; set only by the packet engine.
  std::optional<engine::PacketTotals> packets;
};

struct BenchResult {
  std::string fabric;
  Collective collective = Collective::AllReduce;
  int rank_count = 0;
  bool uses_fabric = false;
  std::vector<BenchRow> rows;
  sim::EngineKind engine = sim::EngineKind::Flow;
  /// Token routing for dispatch and combine, taken from the scenario's collective job if there is one.
  TokenRouting routing;
};

/// Parses an nccl-tests collective name, with or without the "_perf" suffix.
Collective parse_collective(std::string_view name, const Location& location);

/// Formats the algorithm and protocol, for example "Tree LL128".
std::string format_algorithm(const workload::AlgorithmSelection& selection);

/// Returns `min_size` times each power of `factor`, up to `max_size`, like nccl-tests' -b, -e and -f.
std::vector<Bytes> make_geometric_sizes(Bytes min_size, Bytes max_size, int factor);

/// Throws InputError for a zero-time fabric, whose bandwidth is undefined.
void reject_instant_fabric(const Fabric& fabric);

/// Simulates `call` on the first `rank_count` GPUs with the flow engine.
BenchRow simulate_bench_row(const Scenario& scenario, const Fabric& fabric, const design::Network& network,
                            const CollectiveSpec& call, int rank_count, std::uint64_t seed);

/// Simulates `collective` in isolation on all GPUs of the cluster at each of `sizes`. As in nccl-tests,
/// connections are warmed up: the packet engine repeats the collective and times the second half of the
/// repetitions.
BenchResult run_bench(const Scenario& scenario, const Fabric& fabric, Collective collective,
                      std::span<const Bytes> sizes, const sim::StudyOptions& options, Warnings& warnings);

}  // namespace fabricast::bench
