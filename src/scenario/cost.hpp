// The [cost] and [reliability] sections: cost-of-ownership parameters and failure rates.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/enum_names.hpp"
#include "scenario/param.hpp"

namespace fabricast::inline scenario {

enum class OwnershipModel { Owned, Rented };
constexpr auto get_enum_names(OwnershipModel /*unused*/) {
  using enum OwnershipModel;
  return make_enum_names<OwnershipModel>({{Owned, "owned"}, {Rented, "rented"}});
}

struct CostSettings {
  double years = 4;
  Usd energy_price_per_kwh{0.08};
  double pue = 1.3;
  double annual_support_fraction = 0.08;
  double discount_rate = 0.08;
  OwnershipModel ownership_model = OwnershipModel::Owned;
  Usd engineer_cost_per_year{200'000};
  std::optional<double> engineer_count;
  /// Names of the skills that the operations team has. If unset, no fabric incurs a training cost.
  std::optional<std::vector<std::string>> skills;
  double learning_weeks = 16;
  double reference_engineers = 0.5;
  double effort_exponent = 0.5;
  double unskilled_tuning_factor = 2;
  Origins origins;
};
void declare_params(Params& params, CostSettings& cost);

/// Failure rates are per unit per year.
struct ReliabilitySettings {
  bool includes_failures = true;
  /// The default GPU, link and NIC failure rates derive from Llama 3 (arXiv:2407.21783, table 5): 419
  /// interruptions on 16,384 GPUs in 54 days, 35 caused by a switch or cable and 7 by a NIC.
  double gpu_failures_per_year = 0.156;
  double link_failures_per_year = 0.0144;
  double nic_failures_per_year = 0.0029;
  /// The default derives from Alibaba HPN (SIGCOMM 2024), where 0.051% of top-of-rack switches crash per
  /// month.
  double switch_failures_per_year = 0.0061;
  /// Time from a failure until the job resumes. The default is within the 5 to 20 minutes reported for Meta's
  /// research clusters (arXiv:2410.21680).
  Duration restart_time = seconds(600);
  Duration repair_time = seconds(4 * 3600);
  Duration checkpoint_stall_time = seconds(10);
  std::optional<Duration> checkpoint_interval;
  double survivable_link_failure_fraction = 0.5;
  double failure_rate_error = 0.7;
  Origins origins;
};
void declare_params(Params& params, ReliabilitySettings& reliability);

}  // namespace fabricast::inline scenario
