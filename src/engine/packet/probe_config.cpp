#include "engine/packet/probe_config.hpp"

#include <algorithm>

#include "engine/packet/packet_engine_config.hpp"

namespace fabricast::engine {

ProbeConfig::ProbeConfig(const SimulationContext& context)
    : flow_control(context.fabric.flow_control),
      is_spraying(context.fabric.load_balancing == LoadBalancing::Spray),
      recovery(context.fabric.recovery),
      congestion_control(context.fabric.congestion_control),
      mtu(context.fabric.mtu),
      header_size(context.fabric.header_size),
      framing(context.fabric.framing),
      switching(context.fabric.switch_settings),
      classes(context.fabric.classes),
      transport(context.fabric.transport),
      socket_rate(context.fabric.host_stack.get_socket_rate()),
      hop_latency(context.fabric.hop_latency),
      nic_latency(context.fabric.nic_latency) {
  const Fabric& fabric = context.fabric;
  if (const auto entry = fabric.congestion_settings.find(congestion_control);
      entry != fabric.congestion_settings.end())
    scheme_settings = entry->second;
  transport.reorder_limit = fabric.get_reorder_limit();

  const packet::PacketEngineConfig engine_config(context);
  line_rate = engine_config.path_parameters.line_rate / context.get_stripe_count();
  retransmission_timeout = engine_config.retransmission_timeout;
  const network::Topology& topology = context.topology;
  if (topology.get_nic_count() == 0) return;
  // `hop_latency` is the delay of the longest link, which determines PFC and credit timing; `nic_latency`
  // accounts for the remainder of the RTT.
  const network::LinkId first_link = topology.get_port_links(network::NicId(0)).first;
  const Duration extra_delay = topology.has_delays()
                                   ? Duration()
                                   : std::ranges::max(topology.get_links(), {}, &network::Link::delay).delay -
                                         topology.get_link(first_link).delay;
  hop_latency = std::min(engine_config.get_link_delay(first_link) + context.cable_delay + extra_delay,
                         engine_config.path_parameters.base_rtt / 2);
  const Duration serialization_time = (engine_config.path_parameters.packet_size + framing.ack_size) /
                                      line_rate * (switching.cut_through ? 1 : 2);
  nic_latency =
      std::max(Duration(), (engine_config.path_parameters.base_rtt - serialization_time) / 2 - hop_latency);
}

Fabric ProbeConfig::make_fabric() const {
  Fabric fabric;
  fabric.flow_control = flow_control;
  fabric.load_balancing = is_spraying ? LoadBalancing::Spray : LoadBalancing::Ecmp;
  fabric.recovery = recovery;
  fabric.congestion_control = congestion_control;
  fabric.congestion_settings[congestion_control] = scheme_settings;
  fabric.mtu = mtu;
  fabric.header_size = header_size;
  fabric.framing = framing;
  fabric.switch_settings = switching;
  fabric.classes = classes;
  fabric.transport = transport;
  fabric.host_stack.kernel_bypass = !socket_rate;
  if (socket_rate) fabric.host_stack.core_rate = *socket_rate;
  fabric.hop_latency = hop_latency;
  fabric.nic_latency = nic_latency;
  return fabric;
}

}  // namespace fabricast::engine
