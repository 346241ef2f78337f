// Ultra Ethernet's network-signal congestion control (NSCC): a window controlled by ECN and delay.
//
//                 delay below target        delay at or above target
//   not marked    proportional increase     fair increase
//   marked        path selection only       multiplicative decrease
//
// After a loss or a long delay, "quick adapt" sets the window to the bytes acknowledged in the last period.
// Rules and constants follow the consortium's simulator (uet-htsim 40ccb05, uec.cpp); the specification was
// not available. Not modelled: the receiver's window penalty.
#include <algorithm>
#include <utility>

#include "network/congestion/congestion.hpp"

namespace fabricast::network {
namespace {

class Nscc final : public CongestionControlAlgorithm {
 public:
  struct Settings {
    std::optional<Duration> target_delay;
    double max_window_bdps = 1.5;
    double gamma = 0.8;
    bool quick_adapt_enabled = true;

    bool operator==(const Settings&) const = default;

    void declare_params(Params& params) {
      params.add(
          "nscc_target", target_delay,
          "NSCC target queueing delay; default: the network's longest base RTT, or 0.75 of it with trimming",
          {nanoseconds(10), seconds(1)});
      params.add("nscc_window", max_window_bdps,
                 "NSCC initial and maximum congestion window, in bandwidth-delay products", {0.01, 100});
      params.add("nscc_gamma", gamma, "NSCC gamma: the gain of the multiplicative window decrease", {0, 1});
      params.add("nscc_quick_adapt", quick_adapt_enabled,
                 "Enables NSCC quick adapt: after a loss, the window is reduced immediately to the bytes "
                 "recently delivered");
    }
  };

  Nscc(const Settings& settings, const PathParameters& path)
      : settings_(settings),
        path_(path),
        target_delay_(settings.target_delay.value_or(path.base_rtt * (path.trimming ? 0.75 : 1))),
        bdp_scale_((path.line_rate * path.base_rtt) / (kReferenceRate * kReferenceRtt)) {}

  CongestionControlRequirements get_requirements() const override { return {.needs_ecn_marking = true}; }
  std::unique_ptr<CongestionState> create_state(Rate line_rate) const override {
    return std::make_unique<State>(*this, line_rate);
  }

 private:
  /// NSCC's constants are specified for a network of kReferenceRate and kReferenceRtt, and scale with the
  /// bandwidth-delay product.
  static constexpr Rate kReferenceRate = gigabits_per_second(100);
  static constexpr Duration kReferenceRtt = microseconds(12);
  static constexpr double kDelayEwmaWeight = 0.0125;
  static constexpr Duration kFastIncreaseMaxDelay = microseconds(1);

  class State final : public CongestionState {
   public:
    State(const Nscc& algorithm, Rate line_rate) : algorithm_(algorithm), line_rate_(line_rate) {
      set_base_rtt(algorithm.path_.base_rtt);
      window = max_window_;
    }

    void on_ack(const AckSignal& ack) override {
      achieved_bytes_ += ack.bytes;
      bytes_since_adjustment_ += ack.bytes;
      bytes_to_ignore_ -= ack.bytes;
      if (ack.now - ack.send_time < base_rtt_) set_base_rtt(ack.now - ack.send_time);
      const Duration delay = ack.now - ack.send_time - base_rtt_;
      const bool is_above_target = delay >= algorithm_.target_delay_;
      // If `delay` is at or above the target and the ACK is unmarked, the queue has drained, so `base_rtt_` /
      // 4 replaces `delay` as the sample.
      update_mean_delay(is_above_target && !ack.marked ? base_rtt_ / 4 : delay);
      if (try_quick_adapt(ack.now, ack.marked, delay > algorithm_.target_delay_ * 4, ack.in_flight)) return;

      const double increase_unit = algorithm_.path_.mtu.to_double() * algorithm_.bdp_scale_;
      if (ack.marked) {
        if (is_above_target) decrease_window(ack.now);
      } else if (is_above_target) {
        pending_increase_ += 5 * increase_unit * ack.bytes.to_double();
      } else if (!try_fast_increase(ack.bytes, delay)) {
        pending_increase_ +=
            4 * increase_unit * ack.bytes.to_double() * ((algorithm_.target_delay_ - delay) / kReferenceRtt);
      }
      clamp_window();

      const bool period_elapsed = ack.now - last_adjustment_time_ > algorithm_.path_.base_rtt;
      if (!period_elapsed && bytes_since_adjustment_ <= algorithm_.path_.packet_size * 8) return;
      window += Bytes::from_double(std::exchange(pending_increase_, 0) / window.to_double() +
                                   (period_elapsed ? 0.15 * increase_unit : 0));
      bytes_since_adjustment_ = Bytes();
      if (period_elapsed) last_adjustment_time_ = ack.now;
      clamp_window();
    }

    void on_loss(const LossSignal& loss) override {
      using Cause = LossSignal::Cause;
      if (loss.cause == Cause::Trimmed || loss.cause == Cause::TrimmedAtLastHop) {
        if (loss.now - loss.send_time < base_rtt_) set_base_rtt(loss.now - loss.send_time);
        bytes_to_ignore_ -= loss.bytes;
        update_mean_delay(algorithm_.path_.base_rtt);
        loss_detected_ = true;
        if (try_quick_adapt(loss.now, true, false, loss.in_flight)) return;
        if (loss.cause == Cause::TrimmedAtLastHop && algorithm_.path_.receiver_credits) return;
      }
      window -= loss.bytes;
      clamp_window();
    }

    void trace_variables(const Tracer& tracer) const override {
      tracer("mean_delay_s", to_seconds(mean_delay_));
      tracer("base_round_trip_s", to_seconds(base_rtt_));
    }

   private:
    void set_base_rtt(Duration base_rtt) {
      base_rtt_ = base_rtt;
      max_window_ = std::max(algorithm_.path_.packet_size,
                             line_rate_ * base_rtt * algorithm_.settings_.max_window_bdps);
    }
    void clamp_window() { window = std::clamp(window, algorithm_.path_.packet_size, max_window_); }
    void update_mean_delay(Duration delay) { mean_delay_ += (delay - mean_delay_) * kDelayEwmaWeight; }

    /// Returns true if quick adapt resets `window`, or if `marked` is set while `bytes_to_ignore_` from the
    /// previous reset is positive.
    bool try_quick_adapt(Time now, bool marked, bool is_far_above_target, Bytes in_flight) {
      if (!algorithm_.settings_.quick_adapt_enabled) return false;
      bool triggered = marked && bytes_to_ignore_ > Bytes();
      if (!triggered && now > quick_adapt_period_end_) {
        triggered = quick_adapt_period_end_ != Time() && (loss_detected_ || is_far_above_target) &&
                    achieved_bytes_ < max_window_ / 8;
        if (triggered) {
          window = std::max(achieved_bytes_, algorithm_.path_.packet_size);
          bytes_to_ignore_ = in_flight;
          loss_detected_ = false;
        }
        achieved_bytes_ = Bytes();
        quick_adapt_period_end_ = now + base_rtt_ + algorithm_.target_delay_;
      }
      if (triggered) {
        pending_increase_ = 0;
        bytes_since_adjustment_ = Bytes();
      }
      return triggered;
    }

    bool try_fast_increase(Bytes bytes, Duration delay) {
      low_delay_bytes_ = delay < kFastIncreaseMaxDelay ? low_delay_bytes_ + bytes : Bytes();
      in_fast_increase_ = delay < kFastIncreaseMaxDelay && (in_fast_increase_ || low_delay_bytes_ > window);
      if (in_fast_increase_) window += bytes * (0.25 * algorithm_.bdp_scale_);
      return in_fast_increase_;
    }

    void decrease_window(Time now) {
      in_fast_increase_ = false;
      low_delay_bytes_ = Bytes();
      if (mean_delay_ <= algorithm_.target_delay_ || now - last_decrease_time_ <= base_rtt_) return;
      window = window * std::max(0.5, 1 - algorithm_.settings_.gamma *
                                              ((mean_delay_ - algorithm_.target_delay_) / mean_delay_));
      last_decrease_time_ = now;
    }

    const Nscc& algorithm_;
    Rate line_rate_;
    Duration base_rtt_;
    Bytes max_window_;
    Duration mean_delay_;
    /// Pending increase multiplied by `window`, in bytes squared; on_ack() divides it by `window` when
    /// applying it.
    double pending_increase_ = 0;
    Bytes bytes_since_adjustment_;
    Time last_adjustment_time_;
    Time last_decrease_time_;
    Bytes low_delay_bytes_;
    Bytes achieved_bytes_;
    Bytes bytes_to_ignore_;
    Time quick_adapt_period_end_;
    bool in_fast_increase_ = false;
    bool loss_detected_ = false;
  };

  Settings settings_;
  PathParameters path_;
  Duration target_delay_;
  double bdp_scale_;
};

}  // namespace

CongestionRegistryEntry make_nscc_entry() { return make_congestion_entry<Nscc>("nscc"); }

}  // namespace fabricast::network
