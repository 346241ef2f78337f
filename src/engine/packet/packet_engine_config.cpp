#include "engine/packet/packet_engine_config.hpp"

#include <algorithm>
#include <format>

#include "base/quantity_format.hpp"
#include "network/congestion/congestion_registry.hpp"

namespace fabricast::engine::packet {
namespace {

/// Lower bound on link delay, which keeps the lookahead window nonzero.
constexpr Duration kMinLinkDelay = nanoseconds(10);
constexpr int kRttSamplePathCount = 64;

Duration estimate_max_rtt(const PacketEngineConfig& config) {
  const network::Topology& topology = config.context.topology;
  const Fabric& fabric = config.fabric;
  Duration max_rtt = kMinLinkDelay * 2;
  const int nic_count = topology.get_nic_count();
  const network::RankPlacement& placement = config.context.placement;
  const int rail_count = placement.get_hints().has_isolated_rails ? placement.get_server().nics_per_node : 1;
  const int reachable_nic_count = placement.get_hints().torus != nullptr
                                      ? placement.get_hints().torus->tori.front().nic_count
                                      : nic_count;
  for (int to = reachable_nic_count - rail_count; to > 0;
       to -= divide_round_up(nic_count / rail_count, kRttSamplePathCount) * rail_count) {
    Duration rtt;
    const auto select_next_link = [&](network::NodeId node) {
      return config.context.routes.get_static_next_hop(node, network::NicId(to));
    };
    network::walk_path(
        topology, network::NicId(0), network::NicId(to), select_next_link, [&](network::LinkId id) {
          const network::Link& link = topology.get_link(id);
          rtt += config.get_link_delay(id) + config.get_link_delay(link.reverse);
          const bool is_last_hop =
              link.to < topology.get_first_switch() && link.from >= topology.get_first_switch();
          if (!fabric.switch_settings.cut_through || is_last_hop)
            rtt += (fabric.mtu + fabric.header_size + fabric.framing.ack_size) / link.rate;
        });
    max_rtt = std::max(max_rtt, rtt);
  }
  return max_rtt;
}

int to_int_bytes(Bytes size) { return static_cast<int>(size.count()); }

void validate_holds_one_packet(const PacketEngineConfig& config, const std::optional<Bytes>& size,
                               std::string_view key) {
  const Bytes min_size = Bytes(config.buffer.round_up_to_cells(to_int_bytes(config.max_packet_size))) +
                         config.fabric.switch_settings.credit_unit;
  if (!size || *size >= min_size) return;
  throw InputError(config.fabric.origins.get_location(key),
                   std::format("{} = {} cannot hold one packet", key, format_quantity(*size)),
                   std::format("give {} B or more", min_size.count()));
}

}  // namespace

PacketEngineConfig::PacketEngineConfig(const SimulationContext& simulation_context)
    : context(simulation_context), fabric(simulation_context.fabric), arbiter(fabric.classes) {
  const SwitchSettings& switching = fabric.switch_settings;
  const network::Topology& topology = context.topology;
  path_parameters = {topology.get_nic_count() > 0
                         ? topology.get_link(topology.get_uplink(network::NicId(0))).rate
                         : gigabits_per_second(1),
                     estimate_max_rtt(*this),
                     fabric.mtu + fabric.header_size,
                     fabric.mtu,
                     switching.trimming,
                     fabric.transport.receiver_credits};
  congestion_control = network::make_congestion_algorithm(fabric, path_parameters);
  if (congestion_control) congestion_requirements = congestion_control->get_requirements();
  ports_per_nic = topology.get_ports_per_nic();
  uses_in_band_telemetry = congestion_requirements.header_memory_size > 0;
  uses_spraying = fabric.load_balancing == LoadBalancing::Spray;

  reliability = {fabric.recovery == Recovery::Selective,
                 fabric.get_reorder_limit(),
                 path_parameters.packet_size * fabric.get_reorder_limit() / path_parameters.line_rate,
                 congestion_requirements.ack_every_packet ? Bytes(1) : fabric.transport.ack_interval,
                 to_int_bytes(fabric.mtu),
                 to_int_bytes(fabric.header_size + congestion_requirements.header_wire_size),
                 to_int_bytes(fabric.framing.first_header_size),
                 to_int_bytes(fabric.framing.last_header_size),
                 to_int_bytes(fabric.framing.padding)};
  max_packet_size = std::max(Bytes(reliability.get_full_packet_size() + reliability.first_header_size +
                                   reliability.last_header_size + reliability.payload_alignment - 1),
                             kibibytes(1));

  // Defaults in bandwidth-delay products follow uet-htsim (main_uec.cpp), rounded up to full packets.
  const double packets_in_flight = std::ceil(path_parameters.line_rate / ports_per_nic *
                                             path_parameters.base_rtt / path_parameters.packet_size);
  const auto scale_bdp = [&](double bdp_multiple) {
    return path_parameters.packet_size * std::ceil(packets_in_flight * bdp_multiple);
  };
  buffer = {switching.buffer_size.value_or(gibibytes(1024)),
            switching.buffer_alpha,
            switching.reserved_buffer_size,
            to_int_bytes(switching.cell_size),
            switching.queue_limit,
            switching.xoff_threshold,
            switching.xon_offset};
  if (!switching.buffer_size) {
    const Bytes default_limit = std::max(scale_bdp(switching.trimming ? 1 : 5), max_packet_size * 2);
    buffer.queue_limit = switching.queue_limit.value_or(default_limit);
    buffer.xoff_threshold = switching.xoff_threshold.value_or(default_limit);
  }
  validate_holds_one_packet(*this, switching.queue_limit, "queue_limit");
  validate_holds_one_packet(*this, switching.virtual_lane_buffer, "lane_buffer");
  if (congestion_requirements.needs_ecn_marking) {
    const Bytes min_threshold =
        switching.ecn_min.value_or(switching.ecn_max ? *switching.ecn_max / 4 : scale_bdp(0.2));
    ecn_curve = {min_threshold,
                 switching.ecn_max.value_or(switching.ecn_min ? min_threshold * 4 : scale_bdp(0.8)),
                 switching.ecn_probability};
    if (ecn_curve->max_threshold < ecn_curve->min_threshold) {
      throw InputError(
          fabric.origins.get_location(fabric.origins.is_user_specified("ecn_max") ? "ecn_max" : "ecn_min"),
          std::format("ecn_max = {} is below ecn_min = {}", format_quantity(ecn_curve->max_threshold),
                      format_quantity(ecn_curve->min_threshold)),
          "set both, with ecn_min the smaller");
    }
  }
  const Bytes max_queue_depth =
      buffer.queue_limit.value_or(buffer.pool_size * (buffer.alpha / (1 + buffer.alpha)));
  retransmission_timeout =
      std::min(fabric.transport.timeout.value_or(microseconds(15) + max_queue_depth * (6 * ports_per_nic) /
                                                                        path_parameters.line_rate),
               fabric.transport.timeout_limit);
  if (fabric.transport.messages_per_second)
    min_message_interval = seconds(1 / *fabric.transport.messages_per_second);

  if (fabric.flow_control != FlowControl::None)
    lossless_classes = static_cast<network::ClassSet>(~network::to_class_set(fabric.classes.lossy_classes));
  (fabric.flow_control == FlowControl::Credit ? credit_classes : pause_classes) = lossless_classes;
  credit_unit_bytes = to_int_bytes(switching.credit_unit);
  min_send_credits = count_credits(to_int_bytes(max_packet_size));
}

Duration PacketEngineConfig::get_link_delay(network::LinkId link) const {
  return std::max(context.get_link_delay(link), kMinLinkDelay);
}

Duration PacketEngineConfig::get_frame_delay(network::LinkId link) const {
  const network::Link& cable = context.topology.get_link(link);
  return cable.to < context.topology.get_first_switch() && !context.topology.has_delays()
             ? get_link_delay(cable.reverse)
             : get_link_delay(link);
}

Duration PacketEngineConfig::compute_min_link_delay() const {
  Duration min_delay = seconds(1);
  for (int link = 0; link < context.topology.get_links().size(); ++link)
    min_delay = std::min(min_delay, get_link_delay(network::LinkId(link)));
  return min_delay;
}

/// Returns the configured `headroom`, or else the estimate from the annex of IEEE 802.1Qbb: one link round
/// trip plus the packets in progress at both ends, scaled for the worst-case cell utilization of minimum-size
/// packets.
Bytes PacketEngineConfig::compute_headroom(network::LinkId link) const {
  if (fabric.switch_settings.headroom) return *fabric.switch_settings.headroom;
  const network::Link& cable = context.topology.get_link(link);
  const Bytes in_flight_bytes =
      cable.rate * (get_link_delay(link) + get_frame_delay(cable.reverse)) + max_packet_size * 4;
  const Bytes min_packet_size = std::max(Bytes(1), std::min(fabric.header_size, fabric.framing.ack_size));
  return in_flight_bytes * (1 + Bytes(buffer.cell_size - 1) / min_packet_size);
}

int PacketEngineConfig::compute_initial_credits(network::LinkId link) const {
  const network::Link& cable = context.topology.get_link(link);
  const Bytes round_trip_bytes =
      cable.rate * (get_link_delay(link) + get_frame_delay(cable.reverse)) + max_packet_size * 2;
  if (context.topology.is_nic_internal_switch(cable.to))
    return to_int_bytes((round_trip_bytes + max_packet_size * ports_per_nic) / credit_unit_bytes);
  const Bytes size =
      fabric.switch_settings.virtual_lane_buffer.value_or(std::max(kibibytes(128), round_trip_bytes * 2));
  return to_int_bytes(std::min(size, gibibytes(1)) / credit_unit_bytes);
}

}  // namespace fabricast::engine::packet
