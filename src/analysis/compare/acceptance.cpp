#include "analysis/compare/acceptance.hpp"

#include "analysis/bench/bench.hpp"

namespace fabricast::compare {
namespace {

/// Maximum GPU count of one test; larger clusters are tested in partitions.
constexpr int kMaxAcceptanceTestGpus = 4096;
/// Minimum relative tolerance: more than twice the median model error against published large-message logs on
/// every fabric.
constexpr double kMinAcceptanceTolerance = 0.1;

}  // namespace

std::vector<AcceptanceTest> build_acceptance_tests(const CandidateDesign& candidate,
                                                   const sim::StudyOptions& options) {
  std::vector<AcceptanceTest> tests;
  for (std::size_t index = 0; index < candidate.pools.size(); ++index) {
    const PoolDesign& pool = candidate.pools[index];
    Scenario fault_free_scenario = *pool.scenario;
    if (fault_free_scenario.cluster.get_domain_count() < 2 || pool.fabric.cube_side) continue;
    fault_free_scenario.faults.clear();
    fault_free_scenario.network.packet_loss_fraction = 0;
    fault_free_scenario.network.placement = PlacementKind::Packed;
    const design::Network network(pool.design.network);
    const Server& server = fault_free_scenario.cluster.server;
    const int gpu_granularity = std::max(server.scaleup_domain, server.gpus_per_node);
    const int max_gpu_count =
        std::min(pool.get_gpu_count(), kMaxAcceptanceTestGpus / gpu_granularity * gpu_granularity);
    const auto add_test = [&](AcceptancePurpose purpose, Collective collective, int gpu_count, Bytes size) {
      const bench::BenchRow row = bench::simulate_bench_row(fault_free_scenario, pool.fabric, network,
                                                            {collective, size}, gpu_count, options.seed);
      tests.push_back({index, purpose, collective, gpu_count, size, row.time, row.bus_bandwidth,
                       1 + std::max(kMinAcceptanceTolerance, pool.fabric.model_error)});
    };
    if (max_gpu_count > 2 * gpu_granularity)
      add_test(AcceptancePurpose::NicPairs, Collective::AllReduce, 2 * gpu_granularity, gibibytes(4));
    add_test(AcceptancePurpose::Rings, Collective::AllReduce, max_gpu_count, gibibytes(8));
    add_test(AcceptancePurpose::LoadBalancing, Collective::AllToAll, max_gpu_count, gibibytes(4));
    add_test(AcceptancePurpose::Latency, Collective::AllReduce, max_gpu_count, kibibytes(1));
  }
  return tests;
}

}  // namespace fabricast::compare
