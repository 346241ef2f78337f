// CUBIC (RFC 9438), Linux's default TCP congestion control. It reacts only to loss, so it fills the
// bottleneck buffer. After a loss the window grows as a cubic function of time, or as Reno's if that is
// faster, which always holds at data centre RTTs. Not modelled: HyStart, proportional rate reduction, and
// slow start after idle.
#include <algorithm>
#include <cmath>

#include "network/congestion/congestion.hpp"

namespace fabricast::network {
namespace {

class Cubic final : public CongestionControlAlgorithm {
 public:
  struct Settings {
    int initial_window_packets = 10;
    Bytes max_window = mebibytes(4);

    bool operator==(const Settings&) const = default;

    void declare_params(Params& params) {
      params.add("cubic_first_window", initial_window_packets,
                 "TCP initial congestion window (initcwnd), in packets", {1, 100'000});
      params.add("cubic_most_window", max_window,
                 "Maximum TCP window: the socket send buffer (the last value of tcp_wmem)",
                 {kibibytes(64), gibibytes(1)});
    }
  };

  Cubic(const Settings& settings, const PathParameters& path)
      : settings_(settings), packet_size_(path.packet_size) {}

  CongestionControlRequirements get_requirements() const override { return {}; }
  std::unique_ptr<CongestionState> create_state(Rate /*unused*/) const override {
    return std::make_unique<State>(settings_, packet_size_);
  }

 private:
  static constexpr double kCubicC = 0.4;
  static constexpr double kBeta = 0.7;
  static constexpr double kRenoAlpha = 3 * (1 - kBeta) / (1 + kBeta);

  /// CUBIC state of one connection. Windows are in packets and times in seconds, as in RFC 9438.
  class State final : public CongestionState {
   public:
    State(const Settings& settings, Bytes packet_size)
        : packet_size_(packet_size),
          max_window_packets_(settings.max_window / packet_size),
          slow_start_threshold_(max_window_packets_) {
      set_window_packets(settings.initial_window_packets);
    }

    void on_ack(const AckSignal& ack) override {
      // Ignores ACKs for packets sent before `last_decrease_time_`, and ACKs that arrive while the sender is
      // application-limited (less than half of `window` in flight).
      if (ack.send_time < last_decrease_time_ || (ack.in_flight + ack.bytes) * 2 < window) return;
      const double acked_packets = ack.bytes / packet_size_;
      if (window_packets_ < slow_start_threshold_)
        return set_window_packets(std::min(window_packets_ + acked_packets, slow_start_threshold_));

      if (epoch_start_ == Time::infinity()) {
        epoch_start_ = ack.now;
        reno_window_ = window_packets_;
        w_max_ = std::max(w_max_, window_packets_);
        time_to_w_max_ = std::cbrt((w_max_ - window_packets_) / kCubicC);
      }
      reno_window_ += (reno_window_ < w_max_ ? kRenoAlpha : 1) * acked_packets / window_packets_;
      const double time_offset =
          to_seconds(ack.now - epoch_start_ + (ack.now - ack.send_time)) - time_to_w_max_;
      const double target = std::clamp(w_max_ + kCubicC * time_offset * time_offset * time_offset,
                                       window_packets_, 1.5 * window_packets_);
      set_window_packets(std::max(
          reno_window_,
          window_packets_ + (target - window_packets_) * std::min(1.0, acked_packets / window_packets_)));
    }

    void on_loss(const LossSignal& loss) override {
      // Ignores the loss of a packet sent before `last_decrease_time_`, so the window decreases at most once
      // per window of data.
      if (loss.send_time < last_decrease_time_) return;
      w_max_ = window_packets_ < w_max_ ? window_packets_ * (1 + kBeta) / 2 : window_packets_;
      slow_start_threshold_ = std::max(2.0, std::min(window_packets_, loss.in_flight / packet_size_) * kBeta);
      set_window_packets(loss.cause == LossSignal::Cause::Timeout ? 1 : slow_start_threshold_);
      last_decrease_time_ = loss.now;
      epoch_start_ = Time::infinity();
    }

    void trace_variables(const Tracer& tracer) const override {
      tracer("threshold_bytes", slow_start_threshold_ * packet_size_.to_double());
    }

   private:
    void set_window_packets(double packets) {
      window_packets_ = std::min(packets, max_window_packets_);
      window = packet_size_ * window_packets_;
    }

    Bytes packet_size_;
    double max_window_packets_;
    double slow_start_threshold_;
    double window_packets_ = 0;
    /// `w_max_` is the window before the last loss (W_max); `time_to_w_max_` is the time that the cubic
    /// function takes to reach it (K).
    double w_max_ = 0;
    double time_to_w_max_ = 0;
    double reno_window_ = 0;
    Time epoch_start_ = Time::infinity();
    Time last_decrease_time_;
  };

  Settings settings_;
  Bytes packet_size_;
};

}  // namespace

CongestionRegistryEntry make_cubic_entry() { return make_congestion_entry<Cubic>("cubic"); }

}  // namespace fabricast::network
