// Generates the output of a real cluster's diagnostic tools from simulations with an injected fault.
#pragma once

#include <format>

#include "analysis/bench/bench.hpp"
#include "base/random.hpp"
#include "formats/counters/diagnostic_inputs.hpp"
#include "sim/repeated_launch.hpp"
#include "workload/traffic/collective_job.hpp"

namespace fabricast {

struct FaultInjectedCluster {
  Scenario scenario;
  std::string fabric_name;
  Collective collective = Collective::AllGather;
  std::uint64_t seed = 100;

  const Fabric& get_fabric() const { return design::find_fabric(scenario, fabric_name, {}); }

  /// Returns an nccl-tests log for 1 KiB to 16 GiB. Noise relative to the model is about 25% in latency, 5%
  /// in bandwidth and a further 4% per row.
  std::string format_benchmark_log() const {
    const std::vector<Bytes> sizes = bench::make_geometric_sizes(kibibytes(1), gibibytes(16), 4);
    Warnings ignored_warnings;
    std::vector<double> times(sizes.size());
    const int call_count = scenario.network.packet_loss_fraction > 0 ? 10 : 1;
    for (int call = 0; call < call_count; ++call) {
      const bench::BenchResult result = bench::run_bench(scenario, get_fabric(), collective, sizes,
                                                         {seed * 16 + call, 1}, ignored_warnings);
      for (std::size_t row = 0; row < sizes.size(); ++row)
        times[row] += to_microseconds(result.rows[row].time) / call_count;
    }
    const int rank_count = scenario.cluster.gpus;
    std::string text = std::format("# Collective test starting: {}_perf\n", get_enum_name(collective));
    for (int rank = 0; rank < rank_count; ++rank) {
      text +=
          std::format("#  Rank {0} Group 0 Pid {0} on node{1} device {2} [0x1{2}] NVIDIA H100 80GB HBM3\n",
                      rank, rank / 8, rank % 8);
    }
    text += "# size count type redop root time algbw busbw #wrong time algbw busbw #wrong\n";
    Random random(seed, "noise");
    const double latency_error = times.front() * std::expm1(0.25 * random.sample_normal());
    const double bandwidth_factor = std::exp(0.05 * random.sample_normal());
    for (std::size_t row = 0; row < sizes.size(); ++row) {
      const double time = std::max(times[row] / 2, times[row] + latency_error) * bandwidth_factor *
                          std::exp(0.04 * random.sample_normal());
      const double rate = sizes[row].to_double() / time / 1e3;
      text += std::format("{0} {1} float sum -1 {2:.2f} {3:.2f} {4:.2f} 0 {2:.2f} {3:.2f} {4:.2f} 0\n",
                          sizes[row].count(), sizes[row].count() / 4, time, rate,
                          rate * workload::compute_bus_bandwidth_factor(collective, rank_count));
    }
    return text + "# Avg bus bandwidth : 1\n";
  }

  /// Returns an NCCL debug log with the default subsystems, which omit port speeds.
  std::string format_debug_log() const {
    const bool uses_rdma = get_fabric().host_stack.kernel_bypass;
    std::string text;
    for (int rank = 0; rank < scenario.cluster.gpus; ++rank) {
      const std::string prefix = std::format("node{}:{}:7 [{}] NCCL INFO ", rank / 8, rank, rank % 8);
      if (uses_rdma && rank % 8 == 0) {
        text += prefix + "NET/IB : Using";
        for (int nic = 0; nic < scenario.cluster.server.nics_per_node; ++nic)
          text += std::format(" [{0}]mlx5_{0}:1/IB", nic);
        text += " [RO]; OOB eth9:10.0.0.1<0>\n";
      }
      text +=
          std::format("{0}Using network {1}\n{0}Channel 00/0 : 1[0] -> 2[0] [receive] via NET/{1}/{2}{3}\n",
                      prefix, uses_rdma ? "IB" : "Socket", rank % 8,
                      uses_rdma && scenario.cluster.server.gpudirect ? "/GDRDMA" : "");
    }
    return text;
  }

  /// Returns the counters of every NIC and leaf switch from the packet engine, before and after
  /// `repeat_count` calls of `size` bytes.
  std::vector<formats::DiagnosticFile> make_counter_snapshots(Bytes size, std::int64_t repeat_count) const {
    Warnings ignored_warnings;
    const design::Network network(design::design_network(scenario, get_fabric(), ignored_warnings));
    const workload::Job job = workload::build_collective_job({collective, size}, scenario.cluster.gpus);
    sim::RepeatedLaunch source(job, 1);
    const engine::PacketTotals totals =
        *sim::Simulation(scenario, get_fabric(), network,
                         {.seed = seed * 16,
                          .engine = sim::EngineKind::Packet,
                          .connection_state = engine::InitialConnectionState::Active})
             .run(source)
             .packets;
    std::vector<engine::LinkTotals> links(network.topology.get_links().size());
    for (const engine::LinkTotals& link : totals.links) links[link.link.get_index()] = link;
    const auto format_snapshot = [&](std::int64_t call_count) {
      std::string text;
      for (int node = 0; node < network.topology.get_nodes().size(); ++node)
        text += format_node_counters(network.topology, network::NodeId(node), links, totals, call_count);
      return text;
    };
    return {{"after.txt", format_snapshot(3 + repeat_count)}, {"before.txt", format_snapshot(3)}};
  }

 private:
  std::string format_node_counters(const network::Topology& topology, network::NodeId node,
                                   const std::vector<engine::LinkTotals>& links,
                                   const engine::PacketTotals& totals, std::int64_t call_count) const {
    const bool is_infiniband = get_fabric().flow_control == FlowControl::Credit;
    const bool is_nic = topology.is_nic(node);
    if (topology.get_node(node).tier > 1) return "";
    std::string text = std::format(
        "me@{}:~$ ", is_nic ? std::format("node{}", node.get_index() / 8) : topology.get_node_name(node));
    text += is_nic ? std::format("ethtool -S eth{}\n", node.get_index() % 8) : "show\n";
    std::string pfc_table = "Port Tx PFC0 PFC3\n";
    if (!is_nic && !is_infiniband) text += "Port TxQ Counter/pkts Drop/pkts\n";
    const network::LinkRange ports = topology.get_node(node).links;
    for (int port = 0; port < ports.count; ++port) {
      const engine::LinkTotals& egress = links[ports[port].get_index()];
      const engine::LinkTotals& ingress = links[topology.get_link(ports[port]).reverse.get_index()];
      const std::int64_t packet_count = egress.sent_bytes.count() / 4096 * call_count;
      if (is_infiniband) {
        text += std::format(
            "# Port extended counters: Lid {} port "
            "{}\nPortXmitPkts:..{}\nPortRcvErrors:..{}\nPortXmitWait:..{}\n",
            node.get_index(), port, packet_count, ingress.corrupted_packet_count * call_count,
            egress.blocked_time / nanoseconds(1) > 0 ? egress.blocked_time.count() / 1000 * call_count : 0);
      } else if (is_nic) {
        const bool uses_rdma = get_fabric().host_stack.kernel_bypass;
        text += std::format(
            "NIC statistics:\n tx_packets_phy: {}\n tx_bytes: {}\n tx_vport_rdma_unicast_bytes: {}\n "
            "rx_crc_errors_phy: {}\n"
            " rx_prio3_pause: {}\n tx_prio3_pause: {}\nlink mlx5_{}/1 rp_cnp_handled {} packet_seq_err {}\n",
            packet_count, uses_rdma ? 0 : packet_count * 4096, uses_rdma ? packet_count * 4096 : 0,
            ingress.corrupted_packet_count * call_count, egress.pause_count * call_count,
            ingress.pause_count * call_count, node.get_index() % 8,
            totals.congestion_notification_count * call_count / topology.get_nic_count(),
            uses_rdma ? totals.drop_count * call_count / topology.get_nic_count() : 0);
      } else {
        text += std::format("Ethernet{} UC3 {} {}\n", port, packet_count,
                            (egress.drop_count - egress.corrupted_packet_count) * call_count);
        pfc_table += std::format("Ethernet{} 0 {}\n", port, ingress.pause_count * call_count);
      }
    }
    return is_nic || is_infiniband ? text : text + pfc_table;
  }
};

}  // namespace fabricast
