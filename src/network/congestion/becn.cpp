// InfiniBand congestion control, as described by OpenSM's options (opensm/osm_subnet.c). A congested port
// sets FECN and the receiver returns a BECN. Each BECN increases a table index (CCTI), which a timer
// decrements; the index selects the inter-packet delay. The linear table and the defaults are assumptions,
// because the specification was not available.
#include <algorithm>

#include "network/congestion/congestion.hpp"

namespace fabricast::network {
namespace {

class Becn final : public CongestionControlAlgorithm {
 public:
  struct Settings {
    int ccti_increase = 1;
    Duration ccti_timer_period = microseconds(10.24);
    int max_ccti = 127;
    double delay_per_ccti_step = 0.125;

    bool operator==(const Settings&) const = default;

    void declare_params(Params& params) {
      params.add("becn_increase", ccti_increase,
                 "Increase of the congestion control table index (CCTI) per BECN (OpenSM's ccti_increase; "
                 "default assumed)",
                 {1, 255});
      params.add("becn_timer", ccti_timer_period,
                 "Period at which the CCTI is decremented (OpenSM's ccti_timer; default assumed)",
                 {microseconds(1), seconds(1)});
      params.add("becn_limit", max_ccti, "Maximum CCTI (default assumed)", {1, 16383});
      params.add("becn_delay_step", delay_per_ccti_step,
                 "Inter-packet delay per CCTI step, in packet serialization times (default assumed)",
                 {0.001, 100});
    }
  };

  Becn(const Settings& settings, const PathParameters& /*unused*/) : settings_(settings) {}

  CongestionControlRequirements get_requirements() const override {
    return {.needs_ecn_marking = true, .min_notification_interval = Duration()};
  }
  std::unique_ptr<CongestionState> create_state(Rate line_rate) const override {
    return std::make_unique<State>(settings_, line_rate);
  }

 private:
  class State final : public CongestionState {
   public:
    State(const Settings& settings, Rate line_rate) : settings_(settings), line_rate_(line_rate) {}

    void advance_timers(Time now) override {
      if (ccti_ == 0) return;
      const std::int64_t expiry_count = (now - timer_start_).count() / settings_.ccti_timer_period.count();
      timer_start_ = timer_start_ + settings_.ccti_timer_period * expiry_count;
      set_ccti(ccti_ - expiry_count);
    }
    void on_send(Time now, Bytes /*unused*/) override { advance_timers(now); }
    void on_congestion_notification(Time now) override {
      advance_timers(now);
      if (ccti_ == 0) timer_start_ = now;
      set_ccti(ccti_ + settings_.ccti_increase);
    }
    void trace_variables(const Tracer& tracer) const override { tracer("index", static_cast<double>(ccti_)); }

   private:
    void set_ccti(std::int64_t index) {
      ccti_ = std::clamp<std::int64_t>(index, 0, settings_.max_ccti);
      rate =
          ccti_ > 0
              ? std::optional(line_rate_ / (1 + settings_.delay_per_ccti_step * static_cast<double>(ccti_)))
              : std::nullopt;
    }

    const Settings& settings_;
    Rate line_rate_;
    std::int64_t ccti_ = 0;
    Time timer_start_;
  };

  Settings settings_;
};

}  // namespace

CongestionRegistryEntry make_becn_entry() { return make_congestion_entry<Becn>("becn"); }

}  // namespace fabricast::network
