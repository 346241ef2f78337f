#include "sim/warnings.hpp"

#include <algorithm>
#include <format>

#include "base/option_reference.hpp"
#include "scenario/unused_key_checker.hpp"
#include "sim/mechanism_warnings.hpp"

namespace fabricast::sim {
namespace {

void warn_unused_fault_settings(const Scenario& scenario, bool is_benchmark, Warnings& warnings) {
  for (const FaultSpec& fault : scenario.faults) {
    if (fault.degraded_rate >= scenario.cluster.server.nic_rate && !scenario.network.imported_topology)
      warnings.add(fault.origins.get_location("rate"), "rate has no effect: no link exceeds it");
    if (is_benchmark && (fault.start_time || fault.start_window)) {
      warnings.add(fault.origins.get_location(fault.start_time ? "at" : "within"),
                   "each size is a separate run, and the fault's time counts from the start of each");
    }
  }
}

/// Adds a warning to `warnings` if `gpu_count` GPUs span scale-up domains larger than kMaxGpusPerServer,
/// where published collectives were slower than simulated (docs/models/accuracy.md). The accuracy of training
/// jobs is unaffected.
void warn_cross_rack_collective(const Cluster& cluster, int gpu_count, Warnings& warnings) {
  constexpr int kMaxGpusPerServer = 16;
  if (cluster.server.scaleup_domain <= kMaxGpusPerServer || gpu_count <= cluster.server.scaleup_domain)
    return;
  warnings.add(
      "across rack-sized scale-up domains, some published collectives took two to four times as long as "
      "simulated, for unknown reasons; check your own log with bench " +
      refer_to_option("against"));
}

}  // namespace

void warn_unused_quotes(const Scenario& scenario, std::span<const economics::BillOfMaterials* const> bills,
                        Warnings& warnings) {
  for (const Fabric& fabric : scenario.fabrics) {
    for (const Part* listed_part : fabric.get_all_parts()) {
      const Part& part = *listed_part;
      const auto contains_part = [&](const economics::BillOfMaterials* bill) {
        return std::ranges::count(bill->lines, part.name, &economics::BillLine::part_name) > 0;
      };
      if (!part.origins.is_user_specified("price") || std::ranges::any_of(bills, contains_part)) continue;
      warnings.add(
          part.origins.get_location("price"),
          std::format("price has no effect: no design here uses '{}'; `design` lists the parts", part.name));
    }
  }
}

void warn_unused_settings(const Scenario& scenario, std::span<const Fabric* const> fabrics,
                          std::optional<Collective> bench_collective, Warnings& warnings) {
  warn_unused_fault_settings(scenario, bench_collective.has_value(), warnings);
  const NcclSettings& nccl = scenario.nccl;
  const UnusedKeyChecker warn_nccl_key_if(nccl.origins, warnings);
  const UnusedKeyChecker warn_network_key_if(scenario.network.origins, warnings);
  for (const Fabric* fabric : fabrics) {
    warn_unused_mechanism_keys(scenario, *fabric, warnings);
    UnusedKeyChecker(fabric->origins, warnings)(nccl.ib_qps_per_connection.has_value(), "qps",
                                                "nccl.ib_qps_per_connection replaces it");
  }
  for (const Fabric& fabric : scenario.fabrics) {
    // Only command-line overrides are reported, because a file may describe more fabrics than one command
    // uses. A key set on a base fabric is inherited by derived fabrics with the same source location.
    for (const auto& [key, origin] : fabric.origins.get_all_origins()) {
      const auto inherits_key = [&, &name = key,
                                 &location = origin.location](const Fabric* simulated_fabric) {
        return simulated_fabric->origins.get_location(name) == location;
      };
      UnusedKeyChecker(fabric.origins, warnings)(
          origin.location.line == 0 && std::ranges::none_of(fabrics, inherits_key), key,
          std::format("fabric '{}' is not simulated here", fabric.name));
    }
  }
  warn_nccl_key_if(nccl.collnet_enable == true && std::ranges::none_of(fabrics, &Fabric::in_switch_reduction),
                   "collnet_enable", "no fabric here has in_switch_reduction; infiniband-sharp has");
  warn_nccl_key_if(std::ranges::none_of(fabrics, &Fabric::uses_path_hashing),
                   {"ib_qps_per_connection", "ib_split_data_on_qps"},
                   "no fabric here picks paths by queue pair");
  warn_nccl_key_if(nccl.nvls_enable && scenario.cluster.library.nvls_efficiency == 0, "nvls_enable",
                   "this GPU has no NVLS");
  warn_network_key_if(scenario.cluster.get_domain_count() == 1, "placement",
                      "the cluster is one scale-up domain");
  const Server& server = scenario.cluster.server;
  const auto is_traffic = [](const JobSpec& job) { return job.kind == JobKind::Traffic; };
  const bool is_raw_traffic = !bench_collective && std::ranges::all_of(scenario.jobs, is_traffic);
  warn_network_key_if(is_raw_traffic && std::ranges::all_of(scenario.jobs, &JobSpec::find_flow_list),
                      "placement", "a file of flows names its own hosts");
  for (const auto& entry : nccl.origins.get_all_origins())
    warn_nccl_key_if(is_raw_traffic, entry.first, "raw traffic uses no collective library");
  UnusedKeyChecker(server.origins, warnings)(is_raw_traffic,
                                             {"gpudirect", "pcie_rate", "scaleup", "scaleup_rate"},
                                             "raw traffic runs from NIC to NIC");
  int bench_gpu_count = scenario.cluster.gpus;
  if (const auto* job =
          std::get_if<CollectiveSpec>(scenario.jobs.size() == 1 ? &scenario.jobs.front().workload : nullptr);
      job != nullptr && !bench_collective) {
    bench_collective = job->op;
    bench_gpu_count = scenario.jobs.front().gpus.value_or(bench_gpu_count);
  }
  if (bench_collective) {
    warn_cross_rack_collective(scenario.cluster, bench_gpu_count, warnings);
    const bool is_point_to_point = bench_collective == Collective::AllToAll ||
                                   bench_collective == Collective::SendRecv ||
                                   is_token_routing(*bench_collective);
    warn_nccl_key_if(is_point_to_point,
                     {"algo", "proto", "cross_nic", "nvls_enable", "collnet_enable", "pat_enable"},
                     "it does not apply to send and receive");
    warn_nccl_key_if(!is_point_to_point, {"nchannels_per_net_peer", "p2p_net_chunksize"},
                     "it applies only to send and receive");
  }
  if (const int last_server_gpu_count = scenario.cluster.gpus % server.gpus_per_node;
      !is_raw_traffic && last_server_gpu_count > 0 && scenario.cluster.get_domain_count() > 1) {
    warnings.add(scenario.cluster.origins.get_location("gpus"),
                 std::format("the last server has only {} of its {} GPUs, and a collective runs at the speed "
                             "of the server with the fewest NICs in use",
                             last_server_gpu_count, server.gpus_per_node));
  }
  if (!is_raw_traffic && server.nics_per_node > server.gpus_per_node &&
      server.nics_per_node % server.gpus_per_node != 0) {
    warnings.add(server.origins.get_location("nics_per_node"),
                 std::format("{} NICs do not divide among {} GPUs, so collectives run as with {}",
                             server.nics_per_node, server.gpus_per_node,
                             server.nics_per_node / server.gpus_per_node * server.gpus_per_node));
  }
}

}  // namespace fabricast::sim
