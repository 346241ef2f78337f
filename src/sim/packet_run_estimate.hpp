// Estimates the packet and queue-pair counts of a packet-level run without simulating packets.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "sim/simulation.hpp"

namespace fabricast::sim {

struct PacketRunEstimate {
  /// Number of data packets, assuming no loss.
  double packet_count = 0;
  /// Approximate peak counts of the objects that the engine holds in memory.
  std::int64_t queue_pair_count = 0;
  std::int64_t stream_count = 0;
  int sending_nic_count = 0;
  /// The lowest-numbered NIC among those that send first; invalid if no NIC sends.
  network::NicId first_sender_nic;
  /// Algorithm selection of the first operation that crosses the fabric.
  std::optional<workload::AlgorithmSelection> first_algorithm_selection;
};

PacketRunEstimate estimate_packet_run(const Scenario& scenario, const Fabric& fabric,
                                      const design::Network& network, std::span<const PreparedJob> jobs,
                                      std::uint64_t seed);

}  // namespace fabricast::sim
