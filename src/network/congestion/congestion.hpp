// Interface of congestion control algorithms. They depend only on time and signals, never on an engine.
#pragma once

#include <cstddef>
#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <string_view>

#include "scenario/param.hpp"
#include "scenario/scheme_settings.hpp"

namespace fabricast::network {

/// Path properties that an algorithm is configured with. Sizes in congestion.hpp are wire sizes.
struct PathParameters {
  Rate line_rate;
  /// Unloaded round-trip time of the longest path.
  Duration base_rtt;
  Bytes packet_size;
  Bytes mtu;
  bool trimming = false;
  bool receiver_credits = false;
};

/// In-band telemetry: the state of an egress port when a packet leaves it.
struct IntHopMetadata {
  /// Position of the switch on the path; 0 at the first switch.
  int hop_index = 0;
  /// Identifier of the egress port, unique within the network.
  int port_id = 0;
  Time timestamp;
  Bytes queue_length;
  /// Cumulative bytes transmitted by the port.
  Bytes transmitted_bytes;
  Rate rate;
};

struct AckSignal {
  Time now;
  /// Send time of the packet that triggered the ACK.
  Time send_time;
  /// Newly acknowledged bytes.
  Bytes bytes;
  Bytes in_flight;
  bool marked = false;
  /// Number of switches that the packet traversed, and the algorithm's header after the last switch updated
  /// it.
  int hop_count = 0;
  const std::byte* header = nullptr;
};

struct LossSignal {
  enum class Cause { Trimmed, TrimmedAtLastHop, Gap, Timeout };
  Cause cause = Cause::Timeout;
  Time now;
  /// Send time of a trimmed packet.
  Time send_time;
  Bytes bytes;
  Bytes in_flight;
};

using Tracer = std::function<void(std::string_view variable, double value)>;

/// Sender-side congestion state of one queue pair. Its outputs are `window` and `rate`.
class CongestionState {
 public:
  virtual ~CongestionState() = default;

  /// Initializes the state of an established connection with no recent congestion event. Must be called
  /// before any other method.
  virtual void warm_up() {}
  /// Processes expired timers. Called before a blocked sender is retried.
  virtual void advance_timers(Time /*now*/) {}
  virtual void on_send(Time /*now*/, Bytes /*packet*/) {}
  virtual void on_ack(const AckSignal& /*ack*/) {}
  /// Handles a CNP or BECN.
  virtual void on_congestion_notification(Time /*now*/) {}
  virtual void on_loss(const LossSignal& /*loss*/) {}
  /// Calls `tracer` with the name and value, in base units, of each internal variable other than `window` and
  /// `rate`.
  virtual void trace_variables(const Tracer& /*tracer*/) const {}

  static constexpr Bytes kNoWindow{std::numeric_limits<std::int64_t>::max() / 2};
  /// Congestion window. One packet may be in flight regardless of its value.
  Bytes window = kNoWindow;
  std::optional<Rate> rate;
};

/// Features that an algorithm requires of switches and receivers.
struct CongestionControlRequirements {
  bool needs_ecn_marking = false;
  /// If set, the minimum interval between the notifications that a receiver sends for ECN marks. If unset,
  /// ACKs echo the mark.
  std::optional<Duration> min_notification_interval;
  bool ack_every_packet = false;
  /// Size of the algorithm's header in data packets and ACKs: `header_wire_size` on the wire, and
  /// `header_memory_size` in the buffer passed to update_header().
  Bytes header_wire_size;
  std::size_t header_memory_size = 0;
};

/// Factory of CongestionState objects. One instance per simulation, shared by its threads.
class CongestionControlAlgorithm {
 public:
  virtual ~CongestionControlAlgorithm() = default;

  virtual CongestionControlRequirements get_requirements() const = 0;
  /// Creates the state of one queue pair. The algorithm must outlive the returned state.
  virtual std::unique_ptr<CongestionState> create_state(Rate line_rate) const = 0;
  /// Called at every switch if the algorithm has a header. `header` is aligned for any scalar and is not
  /// zero-initialized.
  virtual void update_header(std::byte* /*header*/, const IntHopMetadata& /*hop*/) const {}
};

/// Name and factory functions of a registered algorithm.
struct CongestionRegistryEntry {
  std::string_view name;
  /// Binds the algorithm's keys to `settings`, after initializing it with the defaults if it is empty.
  void (*declare_params)(Params& params, SchemeSettings& settings);
  std::unique_ptr<CongestionControlAlgorithm> (*create_algorithm)(const SchemeSettings& settings,
                                                                  const PathParameters& path);
};

/// `ControlAlgorithm` must have a nested type `Settings` with a member `declare_params(Params&)`, and be
/// constructible from Settings and PathParameters.
template <class ControlAlgorithm>
CongestionRegistryEntry make_congestion_entry(std::string_view name) {
  using Settings = typename ControlAlgorithm::Settings;
  return {name,
          [](Params& params, SchemeSettings& settings) {
            settings.get_mutable<Settings>().declare_params(params);
          },
          [](const SchemeSettings& settings,
             const PathParameters& path) -> std::unique_ptr<CongestionControlAlgorithm> {
            return std::make_unique<ControlAlgorithm>(settings.get_or_default<Settings>(), path);
          }};
}

}  // namespace fabricast::network
