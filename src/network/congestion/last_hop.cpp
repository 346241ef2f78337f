// Throttles only senders whose receiver's last-hop port is congested. Other senders on a saturated link
// retain their windows; adaptive routing and flow control handle the other queues. The algorithm approximates
// Slingshot (De Sensi et al., SC20, arXiv:2008.08886), whose thresholds are proprietary. Slingshot switches
// track each endpoint pair and apply back-pressure; the model instead echoes the last-hop queueing delay in
// the ACK.
#include <cstring>

#include "network/congestion/delay_window.hpp"

namespace fabricast::network {
namespace {

class LastHopControl final : public CongestionControlAlgorithm {
 public:
  struct Settings {
    Bytes queue_threshold = kibibytes(48);
    DelayWindowParameters window;

    bool operator==(const Settings&) const = default;

    void declare_params(Params& params) {
      params.add(
          "last_hop_queue", queue_threshold,
          "Queue depth above which the receiver's last-hop switch port counts as congested (default assumed)",
          {kibibytes(1), gibibytes(1)});
      window.declare_params(params, "last_hop_gain", "last_hop_additive_increase", "last_hop_min_window");
    }
  };

  LastHopControl(const Settings& settings, const PathParameters& path)
      : window_parameters_(settings.window),
        path_(path),
        target_delay_(settings.queue_threshold / path.line_rate) {}

  CongestionControlRequirements get_requirements() const override {
    return {.header_memory_size = sizeof(Duration)};
  }
  std::unique_ptr<CongestionState> create_state(Rate line_rate) const override {
    return std::make_unique<State>(window_parameters_, path_, line_rate, target_delay_);
  }
  /// Overwrites `header` with the queueing delay of `hop`, so the delivered header holds the delay of the
  /// last hop.
  void update_header(std::byte* header, const IntHopMetadata& hop) const override {
    const Duration last_hop_delay = hop.queue_length / hop.rate;
    std::memcpy(header, &last_hop_delay, sizeof last_hop_delay);
  }

 private:
  class State final : public DelayWindow {
   public:
    using DelayWindow::DelayWindow;

    void on_ack(const AckSignal& ack) override {
      if (ack.hop_count == 0) return;
      Duration last_hop_delay;
      std::memcpy(static_cast<void*>(&last_hop_delay), ack.header, sizeof last_hop_delay);
      // If `last_hop_delay` exceeds the target delay, uses the larger of `last_hop_delay` and `path_delay`,
      // because flow control bounds the last-hop queue and moves the backlog upstream.
      const Duration path_delay = measure_queueing_delay(ack);
      update_window(ack.bytes, last_hop_delay > get_target_delay() ? std::max(last_hop_delay, path_delay)
                                                                   : last_hop_delay);
    }
  };

  DelayWindowParameters window_parameters_;
  PathParameters path_;
  Duration target_delay_;
};

}  // namespace

CongestionRegistryEntry make_last_hop_entry() { return make_congestion_entry<LastHopControl>("last-hop"); }

}  // namespace fabricast::network
