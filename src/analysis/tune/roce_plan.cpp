#include "analysis/tune/roce_plan.hpp"

#include <algorithm>
#include <cmath>
#include <format>

#include "base/option_reference.hpp"
#include "formats/qos/fabric_settings.hpp"
#include "network/congestion/congestion_registry.hpp"

namespace fabricast::tune {
namespace {

constexpr Bytes kJumboMtu(9000);
constexpr Bytes kMaxSwitchMtu(9216);
/// Minimum cable length for headroom calculation: the shortest length in typical headroom tables.
constexpr Length kMinHeadroomCableLength(5);

RocePlan::EcnMarking plan_ecn_marking(const Fabric& fabric) {
  const SwitchSettings& switching = fabric.switch_settings;
  if (!switching.ecn_min && !switching.ecn_max) {
    throw InputError(fabric.origins.get_location("ecn_min"),
                     std::format("{} gives no ECN threshold", fabric.name), "set ecn_min and ecn_max");
  }
  const Bytes min_threshold = switching.ecn_min ? *switching.ecn_min : *switching.ecn_max / 4;
  return {min_threshold, switching.ecn_max.value_or(min_threshold * 4),
          static_cast<int>(std::ceil((switching.ecn_probability * 100) - 1e-9))};
}

std::optional<RocePlan::BufferSettings> plan_buffer_settings(const Scenario& scenario, const Fabric& fabric) {
  const SwitchSettings& switching = fabric.switch_settings;
  const bool has_explicit_sizes = switching.xoff_threshold || switching.headroom;
  if (!has_explicit_sizes && !fabric.origins.is_user_specified("buffer_alpha")) return std::nullopt;
  // The default headroom is twice compute_min_pfc_headroom(), which covers ASIC delays and the cell overhead
  // of small packets.
  return RocePlan::BufferSettings{
      switching.xoff_threshold,
      std::clamp(static_cast<int>(std::lround(std::log2(switching.buffer_alpha))), -7, 6),
      switching.headroom.value_or(compute_min_pfc_headroom(scenario, fabric) * 2)};
}

/// True if `fabric` has no congestion control, or a scheme that uses every key of formats::kDcqcnFiles.
bool has_configurable_congestion_control(const Fabric& fabric) {
  const std::vector<std::string> unused_keys = network::get_unused_congestion_keys(fabric);
  return fabric.congestion_control == kNoCongestionControl ||
         std::ranges::none_of(formats::kDcqcnFiles, [&](const formats::DcqcnFile& file) {
           return std::ranges::contains(unused_keys, file.fabric_key);
         });
}

/// Returns the reason why `fabric` has no RocePlan, as error text such as "is not RoCE"; nullopt if it has
/// one.
std::optional<std::string_view> find_roce_incompatibility(const Fabric& fabric) {
  if (fabric.framing.format != FrameFormat::RoceV2 || fabric.flow_control == FlowControl::Credit ||
      fabric.is_instant || fabric.cube_side || !fabric.host_stack.kernel_bypass)
    return "is not RoCE";
  if (!has_configurable_congestion_control(fabric)) return "has congestion control other than DCQCN";
  if (fabric.load_balancing == LoadBalancing::Static || fabric.load_balancing == LoadBalancing::Spray)
    return "uses a load balancing mode that no switch setting provides";
  return std::nullopt;
}

void warn_about_dcqcn_variant(Fabric fabric, Warnings& warnings) {
  const auto get_variant = [](Fabric& source) {
    Params params;
    network::declare_params(params, source);
    return params.find("dcqcn_variant")->format_value();
  };
  if (Fabric defaults; get_variant(fabric) != get_variant(defaults))
    warnings.add(fabric.origins.get_location("dcqcn_variant"),
                 "dcqcn_variant cannot be configured: a NIC runs its vendor's variant");
}

}  // namespace

bool supports_roce_plan(const Fabric& fabric) { return !find_roce_incompatibility(fabric); }

Bytes compute_min_pfc_headroom(const Scenario& scenario, const Fabric& fabric) {
  const Rate nic_rate = scenario.cluster.server.nic_rate;
  return formats::compute_required_headroom(std::min(nic_rate, fabric.max_link_rate.value_or(nic_rate)),
                                            std::max(scenario.network.cable_length, kMinHeadroomCableLength),
                                            kMaxSwitchMtu)
      .sufficient_headroom;
}

RocePlan build_roce_plan(const Scenario& scenario, Fabric fabric, Warnings& warnings) {
  if (const auto reason = find_roce_incompatibility(fabric)) {
    throw InputError({refer_to_option("fabric")},
                     std::format("{} {}, so it has no such configuration", fabric.name, *reason),
                     "name a RoCE fabric with DCQCN, such as roce");
  }
  const TrafficClasses& classes = fabric.classes;
  RocePlan plan{.fabric = fabric.name,
                .is_pfc_enabled = fabric.flow_control == FlowControl::Pfc &&
                                  std::ranges::count(classes.lossy_classes, classes.data_class) == 0,
                .priority = classes.data_class,
                .dscp = classes.data_dscp.value_or(formats::get_default_dscp(classes.data_class)),
                .cnp_priority = classes.data_class == 6 ? 7 : 6,
                .buffer_settings = plan_buffer_settings(scenario, fabric),
                .watchdog_timeout = std::max(
                    fabric.switch_settings.pfc_watchdog_timeout.value_or(formats::kDefaultPfcWatchdogTimeout),
                    seconds(0.1)),
                .qps = scenario.nccl.ib_qps_per_connection.value_or(fabric.qps),
                .load_balancing = fabric.load_balancing,
                .flowlet_gap = microseconds(std::ceil(to_microseconds(fabric.flowlet_gap)))};
  plan.watchdog_timeout = seconds(std::round(to_seconds(plan.watchdog_timeout) * 10) / 10);
  if (network::uses_ecn_marking(fabric)) plan.ecn_marking = plan_ecn_marking(fabric);
  if (scenario.network.cable_length > Length()) plan.cable_length = scenario.network.cable_length;
  const Bytes payload = formats::compute_roce_payload(fabric.mtu + formats::kRoceReservedHeaderSize);
  plan.mtu = payload == formats::compute_roce_payload(kJumboMtu) ? kJumboMtu
                                                                 : payload + formats::kRoceReservedHeaderSize;

  const std::vector<design::FabricEdit> values = design::list_fabric_values(fabric);
  const auto set_key = [&](std::string_view key, const design::FabricValue& value) {
    const design::FabricValue previous = design::get_fabric_value(values, key);
    const bool was_set =
        previous != design::FabricValue() && previous != design::FabricValue(std::vector<int>());
    if (was_set && value != previous)
      warnings.add(std::format("{} is written as {}, not {}: devices take no other", key,
                               design::format_fabric_value(value), design::format_fabric_value(previous)));
    plan.fabric_edits.push_back({std::string(key), value});
  };
  const auto copy_key = [&](std::string_view key) { set_key(key, design::get_fabric_value(values, key)); };
  set_key("flow_control", plan.is_pfc_enabled ? FlowControl::Pfc : FlowControl::None);
  copy_key("congestion_control");
  copy_key("load_balancing");
  if (plan.load_balancing == LoadBalancing::Flowlet) set_key("flowlet_gap", plan.flowlet_gap);
  plan.fabric_edits.push_back({"qps", plan.qps});
  set_key("mtu", payload);
  copy_key("data_class");
  if (classes.data_dscp) copy_key("data_dscp");
  if (plan.dscp == plan.get_cnp_dscp()) {
    throw InputError(fabric.origins.get_location("data_dscp"),
                     std::format("DSCP {} is that of CNPs", plan.dscp), "give data_dscp another");
  }
  if (plan.is_pfc_enabled) set_key("pfc_watchdog", plan.watchdog_timeout);
  if (const auto& buffers = plan.buffer_settings; buffers && plan.is_pfc_enabled) {
    if (buffers->pause_above) copy_key("pause_above");
    if (!buffers->pause_above) set_key("buffer_alpha", std::exp2(buffers->alpha_exponent));
    if (fabric.switch_settings.headroom) copy_key("headroom");
  }
  if (!plan.ecn_marking) return plan;
  set_key("notice_class", plan.cnp_priority);
  set_key("strict_classes", std::vector{plan.cnp_priority});
  if (plan.is_pfc_enabled) set_key("lossy_classes", std::vector{plan.cnp_priority});
  set_key("ecn_min", plan.ecn_marking->min_threshold);
  set_key("ecn_max", plan.ecn_marking->max_threshold);
  set_key("ecn_probability", plan.ecn_marking->probability_percent / 100.0);
  warn_about_dcqcn_variant(fabric, warnings);
  for (const formats::DcqcnFile& file : formats::kDcqcnFiles) {
    const design::FabricValue value = design::get_fabric_value(values, file.fabric_key);
    if (value == design::FabricValue()) continue;
    plan.dcqcn_settings.push_back({file, file.to_sysfs_value(value)});
    set_key(file.fabric_key, file.to_fabric_value(plan.dcqcn_settings.back().sysfs_value));
  }
  // Apply the edits to the local copy only to validate them; this throws if rounding moved a value out of its
  // range.
  design::apply_fabric_edits(fabric, plan.fabric_edits);
  return plan;
}

}  // namespace fabricast::tune
