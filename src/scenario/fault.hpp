// The [[fault]] section: a component failure or slowdown during a run.
#pragma once

#include <optional>
#include <string>

#include "base/enum_names.hpp"
#include "scenario/param.hpp"

namespace fabricast::inline scenario {

enum class FaultKind { LinkDown, SwitchDown, Flapping, SlowLink, BitErrors, SlowGpu, SlowNode, PauseStorm };
constexpr auto get_enum_names(FaultKind /*unused*/) {
  using enum FaultKind;
  return make_enum_names<FaultKind>({{LinkDown, "link-down"},
                                     {SwitchDown, "switch-down"},
                                     {Flapping, "flapping"},
                                     {SlowLink, "slow-link"},
                                     {BitErrors, "bit-errors"},
                                     {SlowGpu, "slow-gpu"},
                                     {SlowNode, "slow-node"},
                                     {PauseStorm, "pause-storm"}});
}

struct FaultSpec {
  FaultKind kind = FaultKind::LinkDown;
  std::string target_name;
  std::optional<int> target_count;
  std::optional<Duration> start_time;
  std::optional<Duration> start_window;
  std::optional<Duration> duration;
  std::optional<Duration> flap_period;
  int flap_count = 10;
  Duration recurrence_interval = seconds(86400);
  std::optional<Rate> degraded_rate;
  std::optional<double> slowdown;
  std::optional<double> bit_error_rate;
  Origins origins;

  /// Returns true if `start_time`, `start_window` or `duration` is set, so that the fault starts or ends
  /// during the simulation.
  bool is_dynamic() const { return start_time || start_window || duration; }
  /// Returns the latest time at which the fault can end, or nullopt for a permanent fault.
  std::optional<Duration> compute_latest_end_time() const {
    if (!duration) return std::nullopt;
    const Duration last_flap_offset =
        kind == FaultKind::Flapping ? *flap_period * (flap_count - 1) : Duration();
    return start_time.value_or(Duration()) + start_window.value_or(Duration()) + last_flap_offset + *duration;
  }
  bool is_compute_fault() const { return kind == FaultKind::SlowGpu || kind == FaultKind::SlowNode; }
};
void declare_params(Params& params, FaultSpec& fault);

}  // namespace fabricast::inline scenario
