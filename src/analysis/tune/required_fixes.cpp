#include "analysis/tune/required_fixes.hpp"

#include <algorithm>

#include "analysis/tune/roce_plan.hpp"
#include "network/congestion/congestion_registry.hpp"

namespace fabricast::tune {

std::optional<Bytes> compute_xoff_threshold(const Fabric& fabric) {
  const SwitchSettings& switching = fabric.switch_settings;
  if (fabric.flow_control != FlowControl::Pfc) return std::nullopt;
  if (switching.xoff_threshold || !switching.buffer_size) return switching.xoff_threshold;
  return formats::XoffThreshold{{}, switching.buffer_size, switching.buffer_alpha}.compute_max_threshold();
}

std::vector<KeyChange> apply_required_roce_fixes(const Scenario& scenario, Fabric& fabric,
                                                 std::span<const std::string> fixed_keys) {
  std::vector<KeyChange> fixes;
  const auto apply_fix_if = [&](bool condition, const std::string& key, const design::FabricValue& value,
                                RoceRequirement requirement) {
    if (!condition || std::ranges::count(fixed_keys, key) > 0) return;
    design::apply_fabric_edit(fabric, {key, value});
    fixes.push_back({.key = key, .requirement = requirement});
  };
  const auto round_to_device_values = [&] {
    Warnings ignored_warnings;
    design::apply_fabric_edits(fabric, build_roce_plan(scenario, fabric, ignored_warnings).fabric_edits);
  };
  const SwitchSettings& switching = fabric.switch_settings;
  using enum RoceRequirement;
  apply_fix_if(fabric.flow_control != FlowControl::Pfc, "flow_control", FlowControl::Pfc, Lossless);
  apply_fix_if(std::ranges::count(fabric.classes.lossy_classes, fabric.classes.data_class) > 0,
               "lossy_classes", std::vector<int>(), Lossless);
  apply_fix_if(!network::uses_ecn_marking(fabric), "congestion_control", std::string("dcqcn"), EcnWithPfc);
  apply_fix_if(network::uses_ecn_marking(fabric) && !switching.ecn_min && !switching.ecn_max, "ecn_min",
               Bytes(150'000), EcnThreshold);
  apply_fix_if(network::uses_ecn_marking(fabric) && switching.ecn_probability == 0, "ecn_probability", 0.05,
               EcnProbability);
  apply_fix_if(fabric.mtu < kibibytes(4), "mtu", kibibytes(4), FullMtu);
  apply_fix_if(fabric.qps == 1 && fabric.uses_path_hashing(), "qps", 4, MultipleQueuePairs);
  apply_fix_if(fabric.qps > 32, "qps", 32, BoundedQueuePairs);
  const Bytes min_headroom = compute_min_pfc_headroom(scenario, fabric);
  apply_fix_if(switching.headroom.value_or(min_headroom) < min_headroom, "headroom", min_headroom * 2,
               Headroom);
  round_to_device_values();

  if (const auto xoff_threshold = compute_xoff_threshold(fabric);
      xoff_threshold && network::uses_ecn_marking(fabric) && switching.ecn_min >= xoff_threshold) {
    apply_fix_if(true, "ecn_min", *xoff_threshold / 8, EcnBeforePfc);
    apply_fix_if(switching.ecn_min < xoff_threshold, "ecn_max", *xoff_threshold / 2, EcnBeforePfc);
  }
  fixes.push_back({.key = "pfc_watchdog", .requirement = Watchdog});
  for (const char* key : {"notice_class", "strict_classes", "lossy_classes"})
    fixes.push_back({.key = key, .requirement = StrictCnpClass});
  return fixes;
}

}  // namespace fabricast::tune
