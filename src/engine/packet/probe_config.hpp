// The fabric and network parameters that determine the result of a congestion probe.
#pragma once

#include <optional>
#include <string>

#include "engine/core/engine.hpp"

namespace fabricast::engine {

/// A probe builds its fabric from ProbeConfig alone, so equal configs give equal results and can share a
/// cache entry. Every fabric key that the packet engine reads needs a member in ProbeConfig.
struct ProbeConfig {
  /// Copies the probe parameters from `context`, excluding its `seed` and `loss_rate`. Throws InputError for
  /// incompatible settings.
  explicit ProbeConfig(const SimulationContext& context);

  Fabric make_fabric() const;

  bool operator==(const ProbeConfig&) const = default;

  FlowControl flow_control;
  /// True if senders spray packets. A probe has one path, so no other load-balancing mode affects it.
  bool is_spraying;
  Recovery recovery;
  std::string congestion_control;
  SchemeSettings scheme_settings;
  Bytes mtu;
  Bytes header_size;
  FramingSettings framing;
  SwitchSettings switching;
  TrafficClasses classes;
  TransportSettings transport;
  std::optional<Rate> socket_rate;

  Rate line_rate;
  Duration retransmission_timeout;
  /// Hop and NIC latencies, scaled so that the probe's single switch has the round-trip time of the network's
  /// longest path.
  Duration hop_latency;
  Duration nic_latency;
};

}  // namespace fabricast::engine
