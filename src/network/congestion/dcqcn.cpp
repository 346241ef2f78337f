// DCQCN, in two variants.
//   paper   Zhu et al., SIGCOMM 2015, section 3: every CNP decreases the rate and increases alpha.
//   nvidia  As documented for ConnectX NICs (DOCA, "DCQCN CC parameters"): alpha is updated once per fixed
//           period, the rate decreases at most once per monitor period, and consecutive decreases retain
//           the target rate. The order of these steps follows the HPCC simulator's NIC model (rdma-hw.cc).
//           Recent firmware may run a proprietary algorithm instead.
// Timers are evaluated lazily, when the state is next used.
#include <algorithm>
#include <utility>

#include "base/enum_names.hpp"
#include "network/congestion/congestion.hpp"

namespace fabricast::network {
namespace {

enum class DcqcnVariant { Nvidia, Paper };
constexpr auto get_enum_names(DcqcnVariant /*unused*/) {
  using enum DcqcnVariant;
  return make_enum_names<DcqcnVariant>({{Nvidia, "nvidia"}, {Paper, "paper"}});
}

/// Returns `base` raised to `exponent` by repeated squaring, because std::pow results differ between
/// libraries.
double compute_integer_power(double base, std::int64_t exponent) {
  double power = 1;
  for (; exponent > 0; exponent /= 2, base *= base) {
    if (exponent % 2 == 1) power *= base;
  }
  return power;
}

class Dcqcn final : public CongestionControlAlgorithm {
 public:
  struct Settings {
    DcqcnVariant variant = DcqcnVariant::Nvidia;
    std::optional<double> alpha_gain;
    std::optional<Duration> alpha_period;
    std::optional<Duration> min_cnp_interval;
    Duration decrease_period = microseconds(4);
    std::optional<Duration> increase_period;
    std::optional<Bytes> bytes_per_increase;
    std::optional<int> fast_recovery_steps;
    std::optional<Rate> additive_rate_step;
    std::optional<Rate> hyper_rate_step;
    Rate min_rate = gigabits_per_second(0.001);
    std::optional<Bytes> window;

    bool operator==(const Settings&) const = default;

    void declare_params(Params& params) {
      constexpr Range kPeriodRange(nanoseconds(100), seconds(1));
      constexpr Range kRateStepRange(gigabits_per_second(0.001), gigabits_per_second(6400));
      params.add("dcqcn_variant", variant,
                 "DCQCN as NVIDIA's NICs implement it, or as in the SIGCOMM 2015 paper; it selects the "
                 "defaults of the other dcqcn_ keys");
      params.add("dcqcn_gain", alpha_gain,
                 "DCQCN g: the gain of the moving average that updates alpha, the congestion estimate; "
                 "default: 5/1024 (nvidia) or 1/256 (paper)",
                 {1e-6, 1});
      params.add("dcqcn_alpha_period", alpha_period,
                 "Period of the timer that updates alpha; default: 1 us (nvidia) or 55 us (paper)",
                 kPeriodRange);
      params.add("dcqcn_notice_gap", min_cnp_interval,
                 "Minimum time between CNPs for one flow (min_time_between_cnps); default: 4 us (nvidia) or "
                 "50 us (paper)",
                 {Duration(), seconds(1)});
      params.add("dcqcn_cut_period", decrease_period,
                 "Minimum time between rate decreases (rate_reduce_monitor_period); nvidia variant only",
                 kPeriodRange);
      params.add(
          "dcqcn_timer", increase_period,
          "Period of the rate-increase timer (rpg_time_reset); default: 300 us (nvidia) or 55 us (paper)",
          {microseconds(1), seconds(1)});
      params.add("dcqcn_byte_counter", bytes_per_increase,
                 "Bytes sent between rate increases (rpg_byte_reset); 0 disables the counter; default: 2.1 "
                 "MB (nvidia) or 10 MB (paper)",
                 {Bytes(0), gibibytes(64)});
      params.add("dcqcn_fast_steps", fast_recovery_steps,
                 "Number of fast-recovery steps before the target rate increases (rpg_threshold); default: 1 "
                 "(nvidia) or 5 (paper)",
                 {0, 1000});
      params.add(
          "dcqcn_additive", additive_rate_step,
          "Additive increase of the target rate (rpg_ai_rate); default: 5 Mb/s (nvidia) or 40 Mb/s (paper)",
          kRateStepRange);
      params.add(
          "dcqcn_hyper", hyper_rate_step,
          "Hyper increase of the target rate (rpg_hai_rate); default: 50 Mb/s (nvidia) or 200 Mb/s (paper)",
          kRateStepRange);
      params.add("dcqcn_least_rate", min_rate, "Minimum sending rate (rpg_min_rate)", kRateStepRange);
      params.add("dcqcn_window", window,
                 "Limit on bytes in flight at line rate, which shrinks in proportion to the current rate; "
                 "default: no limit",
                 {Bytes(1), gibibytes(1)});
    }
  };

  Dcqcn(const Settings& settings, const PathParameters& /*unused*/)
      : is_paper_variant_(settings.variant == DcqcnVariant::Paper),
        alpha_gain_(settings.alpha_gain.value_or(is_paper_variant_ ? 1.0 / 256 : 5.0 / 1024)),
        alpha_period_(settings.alpha_period.value_or(microseconds(is_paper_variant_ ? 55 : 1))),
        min_cnp_interval_(settings.min_cnp_interval.value_or(microseconds(is_paper_variant_ ? 50 : 4))),
        decrease_period_(settings.decrease_period),
        increase_period_(settings.increase_period.value_or(microseconds(is_paper_variant_ ? 55 : 300))),
        bytes_per_increase_(
            settings.bytes_per_increase.value_or(Bytes(is_paper_variant_ ? 10'000'000 : 32767 * 64))),
        fast_recovery_steps_(settings.fast_recovery_steps.value_or(is_paper_variant_ ? 5 : 1)),
        additive_rate_step_(
            settings.additive_rate_step.value_or(gigabits_per_second(is_paper_variant_ ? 0.04 : 0.005))),
        hyper_rate_step_(
            settings.hyper_rate_step.value_or(gigabits_per_second(is_paper_variant_ ? 0.2 : 0.05))),
        min_rate_(settings.min_rate),
        window_(settings.window) {}

  CongestionControlRequirements get_requirements() const override {
    return {.needs_ecn_marking = true, .min_notification_interval = min_cnp_interval_};
  }
  std::unique_ptr<CongestionState> create_state(Rate line_rate) const override {
    return std::make_unique<State>(*this, line_rate);
  }

 private:
  class State final : public CongestionState {
   public:
    State(const Dcqcn& algorithm, Rate line_rate)
        : algorithm_(algorithm), line_rate_(line_rate), target_rate_(line_rate) {
      set_rate(line_rate);
    }

    /// Sets `alpha_` to 0, its decayed value on an established connection. Alpha is 1 only at a queue pair's
    /// first CNP.
    void warm_up() override {
      alpha_ = 0;
      alpha_period_start_ = Time();
    }

    void advance_timers(Time now) override {
      while (std::min(next_decrease_time_, next_increase_time_) <= now) {
        if (next_decrease_time_ <= next_increase_time_) {
          decrease_rate(std::exchange(next_decrease_time_, Time::infinity()));
        } else {
          next_increase_time_ = next_increase_time_ + algorithm_.increase_period_;
          increase_rate(timer_stage_);
        }
      }
    }

    void on_send(Time now, Bytes packet_size) override {
      advance_timers(now);
      if (next_increase_time_ == Time::infinity() || algorithm_.bytes_per_increase_ == Bytes()) return;
      bytes_since_increase_ += packet_size;
      if (bytes_since_increase_ < algorithm_.bytes_per_increase_) return;
      bytes_since_increase_ = Bytes();
      increase_rate(byte_stage_);
    }

    void on_congestion_notification(Time now) override {
      advance_timers(now);
      const bool is_first_cnp = alpha_period_start_ == Time::infinity();
      if (is_first_cnp) alpha_period_start_ = decrease_period_origin_ = now;
      if (algorithm_.is_paper_variant_) {
        decrease_rate(now);
        alpha_ = (1 - algorithm_.alpha_gain_) * alpha_ + algorithm_.alpha_gain_;
        alpha_period_start_ = now;
        return;
      }
      update_alpha(now);
      received_cnp_ = !is_first_cnp;
      const Duration period = algorithm_.decrease_period_;
      next_decrease_time_ =
          decrease_period_origin_ + period * ((now - decrease_period_origin_).count() / period.count() + 1);
    }

    void trace_variables(const Tracer& tracer) const override {
      tracer("target_bytes_per_s", target_rate_.count());
      tracer("alpha", alpha_);
    }

   private:
    void update_alpha(Time now) {
      const std::int64_t period_count =
          (now - alpha_period_start_).count() / algorithm_.alpha_period_.count();
      if (period_count == 0) return;
      const double decay = 1 - algorithm_.alpha_gain_;
      alpha_ = (alpha_ * decay + (std::exchange(received_cnp_, false) ? algorithm_.alpha_gain_ : 0)) *
               compute_integer_power(decay, period_count - 1);
      alpha_period_start_ = alpha_period_start_ + algorithm_.alpha_period_ * period_count;
    }

    void decrease_rate(Time now) {
      update_alpha(now);
      if (algorithm_.is_paper_variant_ || timer_stage_ > 0) target_rate_ = current_rate_;
      set_rate(std::max(std::min(algorithm_.min_rate_, line_rate_), current_rate_ * (1 - alpha_ / 2)));
      timer_stage_ = byte_stage_ = 0;
      bytes_since_increase_ = Bytes();
      next_increase_time_ = now + algorithm_.increase_period_;
    }

    void increase_rate(int& stage) {
      const int other_stage = algorithm_.bytes_per_increase_ == Bytes() ? timer_stage_ : byte_stage_;
      if (std::min(timer_stage_, other_stage) > algorithm_.fast_recovery_steps_) {
        target_rate_ += algorithm_.hyper_rate_step_;
      } else if (std::max(timer_stage_, other_stage) >= algorithm_.fast_recovery_steps_) {
        target_rate_ += algorithm_.additive_rate_step_;
      }
      ++stage;
      target_rate_ = std::min(target_rate_, line_rate_);
      const Rate midpoint = (current_rate_ + target_rate_) / 2.0;
      const bool recovered = midpoint > line_rate_ * 0.9999;
      set_rate(recovered ? line_rate_ : midpoint);
      if (recovered) next_increase_time_ = Time::infinity();
    }

    void set_rate(Rate value) {
      current_rate_ = value;
      rate = value < line_rate_ ? std::optional(value) : std::nullopt;
      if (algorithm_.window_) window = *algorithm_.window_ * (value / line_rate_);
    }

    const Dcqcn& algorithm_;
    Rate line_rate_;
    Rate current_rate_;
    Rate target_rate_;
    double alpha_ = 1;
    /// Start of the current alpha period; Time::infinity() before the first CNP.
    Time alpha_period_start_ = Time::infinity();
    Time decrease_period_origin_;
    Time next_decrease_time_ = Time::infinity();
    Time next_increase_time_ = Time::infinity();
    Bytes bytes_since_increase_;
    int timer_stage_ = 0;
    int byte_stage_ = 0;
    bool received_cnp_ = false;
  };

  bool is_paper_variant_;
  double alpha_gain_;
  Duration alpha_period_;
  Duration min_cnp_interval_;
  Duration decrease_period_;
  Duration increase_period_;
  Bytes bytes_per_increase_;
  int fast_recovery_steps_;
  Rate additive_rate_step_;
  Rate hyper_rate_step_;
  Rate min_rate_;
  std::optional<Bytes> window_;
};

}  // namespace

CongestionRegistryEntry make_dcqcn_entry() { return make_congestion_entry<Dcqcn>("dcqcn"); }

}  // namespace fabricast::network
