// A flow engine test cluster, by default with 64 GPUs and no latencies, headers or software overheads.
#pragma once

#include <array>

#include "engine/core/driver.hpp"
#include "engine/flow/flow_engine.hpp"
#include "network/routing/clos_routes.hpp"
#include "network/topology/clos.hpp"
#include "support/hardware.hpp"
#include "workload/traffic/collective_job.hpp"
#include "workload/traffic/traffic.hpp"

namespace fabricast::engine {

struct FlowTestCluster {
  int gpu_count = 64;
  int radix = 16;
  TopologyKind topology_kind = TopologyKind::FatTree;
  double oversubscription = 1;
  PlacementKind placement_kind = PlacementKind::Packed;
  Server server = make_test_server();
  CollectiveLibraryParams library = make_zero_overhead_library();
  NcclSettings nccl;
  Fabric fabric = [] {
    Fabric adaptive_fabric;
    adaptive_fabric.load_balancing = LoadBalancing::Adaptive;
    return adaptive_fabric;
  }();
  double loss_rate = 0;
  double solver_tolerance = 0;
  DriverOptions driver_options;

  /// Totals of the last run.
  NetworkTotals network_totals;

  std::vector<SourceResult> run_workload_sources(std::span<workload::WorkSource* const> sources) {
    const network::RankPlacement rank_placement(server, gpu_count, placement_kind, 1);
    const network::ClosShape shape = network::design_clos(
        {topology_kind, rank_placement.get_server_count(), server.nics_per_node, radix, {oversubscription}});
    const network::Topology topology = network::build_clos(shape, server.nic_rate);
    const network::ClosRoutes routes(shape, topology);
    workload::CollectivePlanner planner({server, library, nccl, fabric.in_switch_reduction});
    const auto engine =
        make_flow_engine({rank_placement, topology, routes, fabric, nccl, loss_rate}, {solver_tolerance});
    auto results = run_sources(sources, *engine, rank_placement, planner, driver_options);
    network_totals = engine->finish_run();
    return results;
  }

  // Each overload runs a workload and returns its duration in seconds.
  double measure_seconds(workload::WorkSource& source) {
    return to_seconds(run_workload_sources(std::array{&source}).front().finish_time.get_elapsed());
  }
  double measure_seconds(const workload::Job& job) {
    workload::SingleJobSource launch(job, 0);
    return measure_seconds(launch);
  }
  double measure_seconds(Collective collective, Bytes size) {
    return measure_seconds(workload::build_collective_job({collective, size}, gpu_count));
  }
  double measure_seconds(const TrafficSpec& traffic) {
    const network::RankPlacement rank_placement(server, gpu_count, placement_kind, 1);
    workload::TrafficSource source(
        workload::generate_traffic_flows(traffic, {}, rank_placement.collect_rank_nics(0, gpu_count), 1));
    return measure_seconds(source);
  }
};

}  // namespace fabricast::engine
