// Delay-based window control (the FAST TCP update rule), which converges to a target queueing delay. Each
// RTT, the window moves by the fraction `gain` toward the window that yields that delay, plus
// `additive_increase` packets so that competing windows converge. It approximates proprietary algorithms for
// which only the congestion signal is public.
#pragma once

#include <algorithm>

#include "network/congestion/congestion.hpp"

namespace fabricast::network {

struct DelayWindowParameters {
  double gain = 0.5;
  /// Additive window increase, in packets per RTT.
  double additive_increase = 0.125;
  /// Minimum congestion window, in packets.
  double min_window = 1.0 / 64;

  bool operator==(const DelayWindowParameters&) const = default;

  /// Declares `gain`, `additive_increase` and `min_window` under the keys `gain_key`, `additive_increase_key`
  /// and `min_window_key`.
  void declare_params(Params& params, std::string_view gain_key, std::string_view additive_increase_key,
                      std::string_view min_window_key) {
    params.add(
        gain_key, gain,
        "Fraction of the gap to the target window that is closed per RTT (FAST TCP gamma; default assumed)",
        {0.001, 1});
    params.add(additive_increase_key, additive_increase,
               "Additive window increase per RTT, in packets, which makes competing flows converge (default "
               "assumed)",
               {0, 64});
    params.add(min_window_key, min_window,
               "Minimum congestion window, in packets; a window below one packet is enforced by pacing "
               "(default assumed)",
               {0.001, 2});
  }
};

class DelayWindow : public CongestionState {
 public:
  /// `parameters` must outlive this object.
  DelayWindow(const DelayWindowParameters& parameters, const PathParameters& path, Rate line_rate,
              Duration target_delay)
      : parameters_(parameters),
        packet_size_(path.packet_size),
        line_rate_(line_rate),
        target_delay_(target_delay),
        base_rtt_(path.base_rtt) {
    window = compute_max_window();
  }

  void on_loss(const LossSignal& loss) override {
    if (loss.send_time < last_halving_time_) return;
    last_halving_time_ = loss.now;
    set_window(window / 2, base_rtt_ + target_delay_);
  }
  void trace_variables(const Tracer& tracer) const override {
    tracer("base_round_trip_s", to_seconds(base_rtt_));
  }

 protected:
  /// Lowers `base_rtt_` to the RTT of `ack` if that is smaller, and returns the RTT of `ack` minus
  /// `base_rtt_`.
  Duration measure_queueing_delay(const AckSignal& ack) {
    base_rtt_ = std::min(base_rtt_, ack.now - ack.send_time);
    return ack.now - ack.send_time - base_rtt_;
  }
  void update_window(Bytes acked_bytes, Duration queueing_delay) {
    const Duration rtt = base_rtt_ + queueing_delay;
    const Bytes change_per_rtt = window * (parameters_.gain * ((target_delay_ - queueing_delay) / rtt)) +
                                 std::min(packet_size_, window) * parameters_.additive_increase;
    set_window(window + change_per_rtt * std::min(1.0, acked_bytes / window), rtt);
  }
  Duration get_target_delay() const { return target_delay_; }

 private:
  /// Returns `line_rate_` x (`base_rtt_` + `target_delay_`) plus two packets, because a sender needs window
  /// space for a full packet and ACKs are delayed.
  Bytes compute_max_window() const { return line_rate_ * (base_rtt_ + target_delay_) + packet_size_ * 2; }
  /// Sets `window` to `requested_window`, clamped between `min_window` packets and compute_max_window(). If
  /// `window` is below `packet_size_`, sets the pacing `rate` to `window` / `rtt`.
  void set_window(Bytes requested_window, Duration rtt) {
    window = std::clamp(requested_window, packet_size_ * parameters_.min_window, compute_max_window());
    rate = window < packet_size_ ? std::optional(window / rtt) : std::nullopt;
  }

  const DelayWindowParameters& parameters_;
  Bytes packet_size_;
  Rate line_rate_;
  Duration target_delay_;
  Duration base_rtt_;
  Time last_halving_time_;
};

}  // namespace fabricast::network
