// A finished run's telemetry together with its topology and fabric. Of the injected faults, the explanation
// code reads only port up/down state, which any real switch reports.
#pragma once

#include <string>
#include <vector>

#include "analysis/explain/explanation.hpp"

namespace fabricast::explain {

/// The traffic of one transfer from one NIC to another.
struct ObservedConnection {
  /// Index into Telemetry::transfers.
  int transfer_index = 0;
  network::NicId from;
  network::NicId to;
  /// Identifier from which SimulationContext derives the connection's hash.
  std::uint64_t connection_id = 0;
  int queue_pair_count = 1;
  /// True if the connection feeds a reduction tree that leads to `to`.
  bool is_reduction = false;
  /// Payload bytes per run of the transfer.
  double payload_bytes = 0;
};

struct ObservedRun {
  const engine::SimulationContext& context;
  const network::Topology& topology;
  const engine::Telemetry& telemetry;
  /// Packet counters of the run; null for the flow engine.
  const engine::PacketTotals* packet_totals = nullptr;

  const engine::LinkStats& get_link_stats(network::LinkId link) const { return telemetry.links[link]; }
  const engine::TransferRecord& get_transfer(int index) const { return telemetry.transfers[index]; }
  /// Returns the packet counters of `link`, which are all zero for the flow engine.
  engine::LinkTotals get_packet_counters(network::LinkId link) const;

  bool is_nic_internal(network::LinkId link) const {
    return std::max(topology.get_link(link).from, topology.get_link(link).to) < topology.get_first_switch();
  }
  bool is_nic_egress(network::LinkId link) const {
    return topology.get_link(link).from < topology.get_first_switch();
  }
  bool is_nic_ingress(network::LinkId link) const {
    return topology.get_link(link).to < topology.get_first_switch();
  }
  bool is_link_slow(network::LinkId link) const { return get_link_stats(link).min_rate_fraction < 1; }
  /// Returns whether the link was down at the end of the run.
  bool is_link_down(network::LinkId link) const {
    return context.network_state != nullptr && context.network_state->get_link_state(link).is_down;
  }
  bool has_failed_parallel_link(network::LinkId link) const;
  /// Returns whether `link` leads into a NIC that paused it. Only a pause from the NIC can block such a link.
  bool is_paused_by_nic(network::LinkId link) const;

  /// Returns the maximum, over the cables of `nic`, of the bytes sent divided by the nominal rate.
  Duration compute_send_time(network::NicId nic) const;
  /// For a switch-to-switch link: returns the links that connect its lower switch to the same tier in the
  /// same direction.
  std::vector<network::LinkId> get_parallel_links(network::LinkId link) const;
  /// Averages the busy time of `links` over those that are up.
  Duration compute_mean_busy_time(const std::vector<network::LinkId>& links) const;
  /// For a switch-to-switch link: returns downlink capacity / uplink capacity of its lower switch.
  double compute_oversubscription(network::LinkId link) const;

  /// Appends the connections of transfer `index` until `connections` has `max_count` entries. Returns false
  /// if any were omitted.
  bool append_connections(int index, std::vector<ObservedConnection>& connections,
                          std::size_t max_count) const;

  std::string format_link_name(network::LinkId link) const;
  /// Returns the canonical direction of the cable of `link`: the one that starts at the node with the lower
  /// (tier, node ID).
  network::LinkId get_cable(network::LinkId link) const;
  /// Format a range of ranks, for example as "gpu16 to gpu19" and "ranks 16 to 19 on gpu16 to gpu19",
  /// respectively.
  std::string format_gpu_range(int first_rank, int rank_count) const;
  std::string format_rank_range(int first_rank, int rank_count) const;
  NamedFlow make_named_flow(const ObservedConnection& connection) const;
};

}  // namespace fabricast::explain
