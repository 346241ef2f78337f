// Runs the same flows over the same paths in the flow engine and in SimGrid, both with pure max-min sharing
// and no latency or headers. Prints the ratio of CPU times and the maximum relative difference in completion
// time. Platform construction is not timed; route computation is timed only for fabricast.
#include <simgrid/s4u.hpp>

#include <algorithm>
#include <ctime>
#include <format>
#include <print>

#include "engine/core/driver.hpp"
#include "engine/flow/flow_engine.hpp"
#include "engine/flow/route_builder.hpp"
#include "network/routing/clos_routes.hpp"
#include "network/topology/clos.hpp"
#include "workload/traffic/traffic.hpp"

namespace fabricast {
namespace {

namespace s4u = simgrid::s4u;

struct BenchmarkResult {
  double cpu_seconds = 0;
  std::vector<double> completion_times;
};

double get_cpu_seconds() { return static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

BenchmarkResult run_fabricast(const engine::SimulationContext& context,
                              const std::vector<workload::Flow>& flows, double tolerance) {
  const CollectiveLibraryParams library;
  workload::CollectivePlanner planner({context.placement.get_server(), library, context.nccl_settings});
  workload::TrafficSource source(flows);
  const double start = get_cpu_seconds();
  engine::run_sources(std::array<workload::WorkSource*, 1>{&source},
                      *engine::make_flow_engine(context, {tolerance}), context.placement, planner);
  BenchmarkResult result{get_cpu_seconds() - start};
  for (const Duration duration : source.get_flow_completion_times())
    result.completion_times.push_back(to_seconds(duration));
  return result;
}

BenchmarkResult run_simgrid(const engine::SimulationContext& context,
                            const std::vector<workload::Flow>& flows) {
  s4u::Engine engine("versus_simgrid");
  xbt_log_control_set("root.threshold:warning");
  for (const char* setting : {"network/model:CM02", "network/crosstraffic:0", "network/TCP-gamma:0"}) {
    s4u::Engine::set_config(setting);
  }
  s4u::NetZone* zone = s4u::create_full_zone("fabric");
  std::vector<s4u::Host*> hosts(context.topology.get_nic_count());
  for (std::size_t i = 0; i < hosts.size(); ++i)
    hosts[i] = zone->create_host(std::format("h{}", i), 1e9)->seal();
  std::vector<s4u::Link*> links;
  for (const network::Link& link : context.topology.get_links()) {
    links.push_back(zone->create_link(std::format("l{}", links.size()), link.rate.count())->seal());
  }
  engine::RouteBuilder builder(context);
  const engine::FlowResourceGraph idle_graph(builder.compute_capacities());
  for (const workload::Flow& flow : flows) {
    std::vector<s4u::LinkInRoute> path;
    for (const engine::ResourceLoad& load : builder.build_route(flow, idle_graph).loads)
      path.emplace_back(links[load.resource.get_index()]);
    zone->add_route(hosts[flow.from.get_index()]->get_netpoint(), hosts[flow.to.get_index()]->get_netpoint(),
                    nullptr, nullptr, path, false);
  }
  zone->seal();
  engine.seal_platform();

  const double start = get_cpu_seconds();
  std::vector<s4u::CommPtr> comms;
  comms.reserve(flows.size());
  for (const workload::Flow& flow : flows) {
    comms.push_back(
        s4u::Comm::sendto_async(hosts[flow.from.get_index()], hosts[flow.to.get_index()], flow.size.count()));
  }
  engine.run();
  BenchmarkResult result{get_cpu_seconds() - start};
  for (const s4u::CommPtr& comm : comms) result.completion_times.push_back(comm->get_finish_time());
  return result;
}

double compute_max_relative_error(const BenchmarkResult& a, const BenchmarkResult& b) {
  double max_error = 0;
  for (std::size_t i = 0; i < a.completion_times.size(); ++i) {
    max_error = std::max(max_error, std::abs(a.completion_times[i] / b.completion_times[i] - 1));
  }
  return max_error;
}

int compare_with_simgrid(TrafficPattern pattern, int host_count) {
  Server server;
  server.nic_rate = server.pcie_rate = gigabits_per_second(400);
  const network::RankPlacement placement(server, host_count, PlacementKind::Packed, 1);
  const network::ClosShape shape = network::design_clos(
      {TopologyKind::FatTree, placement.get_server_count(), server.nics_per_node, 64, {}});
  const network::Topology topology = network::build_clos(shape, server.nic_rate);
  const network::ClosRoutes routes(shape, topology);
  const Fabric ecmp_fabric;
  const NcclSettings nccl;
  const engine::SimulationContext context{placement, topology, routes, ecmp_fabric, nccl};
  const auto flows = workload::generate_traffic_flows({pattern, Bytes(1'000'000'000)}, {},
                                                      placement.collect_rank_nics(0, host_count), 1);

  const BenchmarkResult exact_result = run_fabricast(context, flows, 0);
  const BenchmarkResult default_result = run_fabricast(context, flows, FlowSettings().tolerance);
  const BenchmarkResult simgrid_result = run_simgrid(context, flows);
  std::print("{} on {} hosts, {} flows: SimGrid {:.3f} CPU-s\n", get_enum_name(pattern), host_count,
             flows.size(), simgrid_result.cpu_seconds);
  for (const auto& [label, fabricast_result] :
       {std::pair("exact", &exact_result), std::pair("default tolerance", &default_result)}) {
    std::print("  {}: {:.3f} CPU-s, {:.0f} times faster, completion times differ by at most {:.1e}\n", label,
               fabricast_result->cpu_seconds, simgrid_result.cpu_seconds / fabricast_result->cpu_seconds,
               compute_max_relative_error(*fabricast_result, simgrid_result));
  }
  return compute_max_relative_error(exact_result, simgrid_result) < 1e-4 ? 0 : 1;
}

}  // namespace
}  // namespace fabricast

// SimGrid can run only once per process, so each case needs a separate invocation.
int main(int argc, char** argv) try {
  using fabricast::TrafficPattern;
  const std::string_view name = argc == 2 ? argv[1] : "";
  if (name == "permutation") return fabricast::compare_with_simgrid(TrafficPattern::Permutation, 8192);
  if (name == "alltoall") return fabricast::compare_with_simgrid(TrafficPattern::AllToAll, 256);
  std::fputs("usage: versus_simgrid permutation|alltoall\n", stderr);
  return 2;
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
