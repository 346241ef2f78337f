#include "formats/qos/fabric_settings.hpp"

#include <algorithm>

namespace fabricast::formats {
namespace {

class FabricSettingsBuilder {
 public:
  FabricSettingsBuilder(const QosPath& path, const RoceRoute& route) : path_(path), route_(route) {
    std::ranges::copy_if(route.hops, std::back_inserter(switch_hops_), [](const RoceHop& hop) {
      return !hop.device->is_nic() && hop.data_classification.qos_class != nullptr;
    });
  }

  std::vector<FabricSetting> build_settings() {
    set_flow_control();
    set_ecn_keys();
    set_buffer_keys();
    set_traffic_class_keys();
    set_mtu();
    set_host_keys();
    set_load_balancing();
    return std::move(settings_);
  }

 private:
  void set_key(std::string_view key, design::FabricValue value, const ConfigLocation& location) {
    std::erase_if(settings_, [&](const FabricSetting& setting) { return setting.key == key; });
    settings_.push_back({{std::string(key), std::move(value)}, location.source});
  }
  void set_size_key(std::string_view key, Bytes size, const ConfigLocation& location) {
    set_key(key, std::min(size, gibibytes(1)), location);
  }

  void set_buffer_alpha(double alpha, const ConfigLocation& location) {
    set_key("buffer_alpha", std::clamp(alpha, 1.0 / 1024, 64.0), location);
  }

  void set_flow_control() {
    const QosClass* first_class = nullptr;
    for (const RoceHop& hop : route_.hops) {
      const QosClass* qos_class = hop.data_classification.qos_class;
      if (qos_class == nullptr || !qos_class->lossless) continue;
      if (first_class == nullptr) first_class = qos_class;
      if (is_setting_disabled(qos_class->honors_pfc))
        return set_key("flow_control", FlowControl::None, qos_class->honors_pfc->location);
      if (hop.data_classification.is_lossy() || qos_class->priority != first_class->priority)
        return set_key("flow_control", FlowControl::None, qos_class->lossless->location);
    }
    if (first_class != nullptr) set_key("flow_control", FlowControl::Pfc, first_class->lossless->location);
    const auto has_no_watchdog = [](const RoceHop& hop) {
      return !is_setting_enabled(get_hop_watchdog(hop));
    };
    if (switch_hops_.empty() || std::ranges::any_of(switch_hops_, has_no_watchdog)) return;
    const QosPort& port = *switch_hops_.front().port;
    set_key(
        "pfc_watchdog",
        std::clamp(port.watchdog_timeout.value_or(kDefaultPfcWatchdogTimeout), microseconds(1), seconds(60)),
        port.watchdog_enabled->location);
  }

  void set_ecn_keys() {
    std::optional<Bytes> max_ecn_min;
    for (const RoceHop& hop : switch_hops_) {
      const QosClass& qos_class = *hop.data_classification.qos_class;
      if (is_setting_disabled(qos_class.ecn_enabled))
        set_key("congestion_control", std::string(kNoCongestionControl), qos_class.ecn_enabled->location);
      if (!is_setting_enabled(qos_class.ecn_enabled) || !qos_class.ecn_curve) continue;
      const EcnMarkingCurve& curve = qos_class.ecn_curve->value;
      const auto low = curve.min_threshold.to_bytes(hop.port->rate);
      const auto high = curve.max_threshold.to_bytes(hop.port->rate);
      if (!low || !high || low <= max_ecn_min) continue;
      max_ecn_min = low;
      set_size_key("ecn_min", *low, qos_class.ecn_curve->location);
      set_size_key("ecn_max", std::max(*low, *high), qos_class.ecn_curve->location);
      set_key("ecn_probability", curve.max_probability, qos_class.ecn_curve->location);
    }
    for (const auto* states : {&path_.host.np_enabled, &path_.host.rp_enabled}) {
      if (const OptionalLocated<bool>& state = (*states)[route_.data_marks.pcp]; is_setting_disabled(state))
        set_key("congestion_control", std::string(kNoCongestionControl), state->location);
    }
  }

  /// Sets the keys `buffer_alpha`, `headroom`, and `pause_above` or `switch_buffer`. Sets `headroom` only if
  /// has_insufficient_headroom() is true for a hop; otherwise the engine derives it from the simulated link
  /// delays.
  void set_buffer_keys() {
    const Located<XoffThreshold>* min_xoff = nullptr;
    const Located<Bytes>* min_headroom = nullptr;
    for (const RoceHop& hop : switch_hops_) {
      const QosClass& qos_class = *hop.data_classification.qos_class;
      if (!hop.data_classification.is_lossless()) continue;
      if (qos_class.alpha) set_buffer_alpha(qos_class.alpha->value, qos_class.alpha->location);
      if (qos_class.xoff_threshold &&
          (min_xoff == nullptr ||
           qos_class.xoff_threshold->value.compute_max_threshold() < min_xoff->value.compute_max_threshold()))
        min_xoff = &*qos_class.xoff_threshold;
      if (has_insufficient_headroom(*hop.port, qos_class) &&
          (min_headroom == nullptr || qos_class.headroom->value < min_headroom->value))
        min_headroom = &*qos_class.headroom;
    }
    if (min_headroom != nullptr) set_size_key("headroom", min_headroom->value, min_headroom->location);
    if (min_xoff == nullptr) return;
    const XoffThreshold& xoff = min_xoff->value;
    if (!xoff.pool_size) return set_size_key("pause_above", xoff.static_threshold, min_xoff->location);
    set_size_key("switch_buffer", std::max(*xoff.pool_size, kibibytes(64)), min_xoff->location);
    set_buffer_alpha(xoff.alpha, min_xoff->location);
  }

  void set_traffic_class_keys() {
    const auto rank_cnp_priority = [](const RoceHop& hop) {
      if (hop.cnp_classification.qos_class == nullptr || !hop.cnp_classification.qos_class->strict_priority)
        return 3;
      return hop.cnp_classification.qos_class->queue_index == hop.data_classification.qos_class->queue_index
                 ? 0
                 : (is_setting_enabled(hop.cnp_classification.qos_class->strict_priority) ? 2 : 1);
    };
    const auto worst_hop = std::ranges::min_element(switch_hops_, {}, rank_cnp_priority);
    if (worst_hop == switch_hops_.end() || rank_cnp_priority(*worst_hop) == 3) return;
    const ConfigLocation& location = worst_hop->cnp_classification.mapping->location;
    const int data_class = worst_hop->data_classification.qos_class->priority % kTrafficClassCount;
    int cnp_class = rank_cnp_priority(*worst_hop) == 0
                        ? data_class
                        : worst_hop->cnp_classification.qos_class->queue_index % kTrafficClassCount;
    if (rank_cnp_priority(*worst_hop) > 0 && cnp_class == data_class) cnp_class = data_class == 6 ? 7 : 6;
    set_key("data_class", data_class, worst_hop->data_classification.mapping->location);
    if (route_.data_marks.dscp != get_default_dscp(data_class))
      set_key("data_dscp", route_.data_marks.dscp, worst_hop->data_classification.mapping->location);
    set_key("notice_class", cnp_class, location);
    set_key("strict_classes",
            rank_cnp_priority(*worst_hop) == 2 ? std::vector{cnp_class} : std::vector<int>(), location);
    set_key("lossy_classes",
            cnp_class != data_class && !worst_hop->cnp_classification.is_lossless() ? std::vector{cnp_class}
                                                                                    : std::vector<int>(),
            location);
  }

  void set_mtu() {
    OptionalLocated<Bytes> min_payload = find_host_payload(path_.host);
    for (const RoceHop& hop : route_.hops) {
      const OptionalLocated<Bytes> mtu = find_hop_mtu(hop);
      if (mtu && (!min_payload || compute_roce_payload(mtu->value) < min_payload->value))
        min_payload = make_located(compute_roce_payload(mtu->value), mtu->location);
    }
    if (min_payload) set_size_key("mtu", min_payload->value, min_payload->location);
  }

  void set_host_keys() {
    const HostSettings& host = path_.host;
    if (host.qp_count) {
      set_key("qps", host.qp_count->value, host.qp_count->location);
    } else if (host.is_variable_unset("NCCL_IB_QPS_PER_CONNECTION")) {
      set_key("qps", 1, {*host.nccl_file});
    }
    for (const DcqcnFile& file : kDcqcnFiles) {
      if (const auto found = host.dcqcn_parameters.find(file.name); found != host.dcqcn_parameters.end())
        set_key(file.fabric_key, file.to_fabric_value(found->second.value), found->second.location);
    }
  }

  /// Sets the key `load_balancing` from the first device that specifies a mode, because that switch selects
  /// the path. Adaptive mode also sets `reorder_limit`, because per-packet spraying requires NICs that
  /// tolerate reordering.
  void set_load_balancing() {
    const auto device = std::ranges::find_if(
        path_.devices, [](const QosDevice& candidate) { return candidate.load_balancing.has_value(); });
    if (device == path_.devices.end()) return;
    const auto& [mode, location, reason, fix] = *device->load_balancing;
    set_key("load_balancing", mode, location);
    if (mode == LoadBalancing::Adaptive) set_key("reorder_limit", 4096, location);
    if (mode == LoadBalancing::Flowlet && device->flowlet_gap)
      set_key("flowlet_gap", std::min(*device->flowlet_gap, seconds(1)), location);
  }

  const QosPath& path_;
  const RoceRoute& route_;
  std::vector<RoceHop> switch_hops_;
  std::vector<FabricSetting> settings_;
};

}  // namespace

std::vector<FabricSetting> derive_fabric_settings(const QosPath& path, const RoceRoute& route) {
  return FabricSettingsBuilder(path, route).build_settings();
}

bool has_insufficient_headroom(const QosPort& port, const QosClass& qos_class) {
  if (!qos_class.headroom) return false;
  const auto mtu = port.mtu ? std::optional(port.mtu->value) : std::nullopt;
  return qos_class.headroom->value <
         compute_required_headroom(port.rate.value_or(Rate()),
                                   port.cable_length ? port.cable_length->value : Length(), mtu)
             .sufficient_headroom;
}

}  // namespace fabricast::formats
