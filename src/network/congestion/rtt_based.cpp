// RTT-based congestion control: a queue anywhere on the path slows the sender. It approximates Spectrum-X
// (arXiv:2605.21187) and AWS SRD (Shalev et al., IEEE Micro 2020), whose control laws and constants are
// proprietary. Both are rate-based, and Spectrum-X uses dedicated RTT probes with ECN as a fallback; this
// model adjusts a window from data ACKs.
#include "network/congestion/delay_window.hpp"

namespace fabricast::network {
namespace {

class RttBasedControl final : public CongestionControlAlgorithm {
 public:
  struct Settings {
    std::optional<Duration> target_delay;
    DelayWindowParameters window;

    bool operator==(const Settings&) const = default;

    void declare_params(Params& params) {
      params.add("rtt_target", target_delay,
                 "Target queueing delay of RTT-based control; default: half the network's longest base RTT "
                 "(assumed)",
                 {nanoseconds(10), seconds(1)});
      window.declare_params(params, "rtt_gain", "rtt_additive_increase", "rtt_min_window");
    }
  };

  RttBasedControl(const Settings& settings, const PathParameters& path)
      : window_parameters_(settings.window),
        path_(path),
        target_delay_(settings.target_delay.value_or(path.base_rtt / 2)) {}

  CongestionControlRequirements get_requirements() const override { return {}; }
  std::unique_ptr<CongestionState> create_state(Rate line_rate) const override {
    return std::make_unique<State>(window_parameters_, path_, line_rate, target_delay_);
  }

 private:
  class State final : public DelayWindow {
   public:
    using DelayWindow::DelayWindow;
    void on_ack(const AckSignal& ack) override { update_window(ack.bytes, measure_queueing_delay(ack)); }
  };

  DelayWindowParameters window_parameters_;
  PathParameters path_;
  Duration target_delay_;
};

}  // namespace

CongestionRegistryEntry make_rtt_based_entry() { return make_congestion_entry<RttBasedControl>("rtt"); }

}  // namespace fabricast::network
