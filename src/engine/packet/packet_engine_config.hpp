// A fabric's settings with every default resolved for one network.
#pragma once

#include <array>
#include <memory>
#include <optional>

#include "engine/core/engine.hpp"
#include "engine/packet/packet.hpp"
#include "network/congestion/congestion.hpp"
#include "network/transport/arbiter.hpp"
#include "network/transport/ecn.hpp"
#include "network/transport/reliability.hpp"
#include "network/transport/shared_buffer.hpp"

namespace fabricast::engine::packet {

struct PacketEngineConfig {
  /// Throws InputError for inconsistent settings.
  explicit PacketEngineConfig(const SimulationContext& simulation_context);

  /// Returns the time until the receiving device can process a packet's first byte.
  Duration get_link_delay(network::LinkId link) const;
  /// Returns the delay of pause and credit frames on `link`, which a NIC handles without host latency.
  Duration get_frame_delay(network::LinkId link) const;
  Duration compute_min_link_delay() const;
  /// Returns the PFC headroom of the ingress port that `link` feeds.
  Bytes compute_headroom(network::LinkId link) const;
  int compute_initial_credits(network::LinkId link) const;
  int count_credits(int bytes) const { return (bytes + credit_unit_bytes - 1) / credit_unit_bytes; }
  /// Returns the traffic class in which `packet` entered its current switch.
  int get_ingress_class(const Packet& packet) const {
    return packet.has_flag(Packet::ChangedLane) ? paired_class[packet.traffic_class] : packet.traffic_class;
  }
  bool is_lossless(int traffic_class) const {
    return (lossless_classes & network::to_class_bit(traffic_class)) != 0;
  }

  const SimulationContext& context;
  const Fabric& fabric;
  network::PathParameters path_parameters;
  std::unique_ptr<network::CongestionControlAlgorithm> congestion_control;
  network::CongestionControlRequirements congestion_requirements;
  network::ReliabilityConfig reliability;
  /// Maximum wire size over all packet kinds.
  Bytes max_packet_size;
  network::BufferConfig buffer;
  network::ArbiterConfig arbiter;
  std::optional<network::EcnCurve> ecn_curve;
  Duration retransmission_timeout;
  /// Minimum time between the starts of two messages on one NIC.
  Duration min_message_interval;
  network::ClassSet lossless_classes = 0;
  /// `credit_classes` and `pause_classes` are the lossless classes that use credits and PFC, respectively.
  network::ClassSet credit_classes = 0;
  network::ClassSet pause_classes = 0;
  int credit_unit_bytes = 1;
  /// Credits for a maximum-size packet; a port with fewer credits does not send.
  int min_send_credits = 0;
  int ports_per_nic = 1;
  bool uses_in_band_telemetry = false;
  bool uses_spraying = false;
  /// `tracks_blocking_ports` makes switches track the egress port that blocks each ingress;
  /// `traced_nic_pairs` lists the NIC pairs whose queueing delays are recorded.
  bool tracks_blocking_ports = false;
  std::span<const NicPair> traced_nic_pairs;

  /// Index of each traffic class's queue within a port; -1 until the class is first used.
  std::array<int, kTrafficClassCount> queue_index_by_class{-1, -1, -1, -1, -1, -1, -1, -1};
  /// Maps each traffic class of a virtual lane pair to the other. If routing needs two virtual lanes, each
  /// active lossless class is paired with an unused class as its second lane.
  std::array<std::uint8_t, kTrafficClassCount> paired_class{};
  network::ClassSet first_lane_classes = 0;
  network::ClassSet second_lane_classes = 0;
};

}  // namespace fabricast::engine::packet
