// Reads Arista EOS QoS configuration. Source: the EOS User Manual, "Quality of Service" and "DCBX and Flow
// Control". Maps are global. Port commands override those of the service profile, and every queue has strict
// priority unless `no priority` is set.
#include <algorithm>
#include <format>

#include "base/strings.hpp"
#include "formats/qos/block_config.hpp"

namespace fabricast::formats {
namespace {

constexpr Bytes kEosRoutedMtu(1500);
constexpr Bytes kEosSwitchedMtu(9214);

/// Returns the default traffic class of `priority`. Classes 0 and 1 are swapped, because unmarked traffic has
/// precedence over background traffic.
constexpr int get_eos_default_class(int priority) { return priority < 2 ? 1 - priority : priority; }

class EosReader {
 public:
  EosReader(const ConfigLines& config, const std::string& file)
      : config_(config),
        qos_profile_lines_(config.select_by_prefix("qos profile")),
        policy_map_lines_(config.select_by_prefix("policy-map qos")),
        global_pfc_lines_(config.select_by_prefix("priority-flow-control")),
        is_full_config_(config.find_last_with_prefix("hostname").has_value()),
        file_location_{{file}},
        policy_reader_(config, "set traffic-class", device_) {}

  QosDevice read_device() {
    device_.hostname = read_config_hostname(config_, "hostname");
    device_.vlan_mtus = read_block_vlan_mtus(config_, is_full_config_);
    read_qos_maps();
    const std::vector<BlockPort> ports = collect_block_ports(config_);
    unapplied_pfc_profile_name_ = find_unapplied_pfc_profile();
    for (const BlockPort& port : ports)
      read_port(merge_service_profile(port.lines), add_qos_port(device_, port.name, port.location));
    if (ports.empty()) {
      device_.add_unchecked_item("which ports have these settings: the file has no interface");
      is_full_config_ = false;
      for (const auto& [name, lines] : qos_profile_lines_.group_by_name())
        read_port(lines, add_qos_port(device_, "profile " + name, lines.get_location()));
    }
    if (config_.find_last_with_prefix("qos rewrite dscp"))
      device_.add_unchecked_item("the effect of `qos rewrite dscp` on later hops");
    if (const auto mode = config_.find_last_with_prefix("ip hardware fib load-balance distribution");
        mode && mode->starts_with_keyword("dynamic")) {
      device_.load_balancing = make_located(LoadBalancing::Flowlet, mode->get_location());
    } else if (is_full_config_) {
      device_.load_balancing = make_located(LoadBalancing::Ecmp, file_location_);
    }
    return std::move(device_);
  }

 private:
  void read_qos_maps() {
    for (int dscp = 0; dscp < kDscpValueCount; ++dscp)
      class_by_dscp_[dscp] =
          make_located(get_eos_default_class(dscp / kQosPriorityCount), file_location_, "by default");
    for (int pcp = 0; pcp < kQosPriorityCount; ++pcp)
      class_by_pcp_[pcp] = make_located(get_eos_default_class(pcp), file_location_, "by default");
    for (const ConfigLine& map : config_.select_by_prefix("qos map")) {
      if (map.starts_with_keyword("traffic-class")) {
        const auto queue = map.has_keyword("tx-queue") ? map.find_tokens_after("tx-queue")
                                                       : map.find_tokens_after("uc-tx-queue");
        if (!queue) continue;
        for (const int number : map.drop_tokens().parse_integer_list("traffic-class", kQosPriorityCount - 1))
          classes_[number].queue_index = queue->parse_integer("tx-queue", kQosPriorityCount - 1);
      } else if (map.starts_with_keyword("dscp") || map.starts_with_keyword("cos")) {
        if (!map.has_keyword("traffic-class"))
          map.drop_tokens(map.get_tokens().size()).reject_token("the map's target", "`to traffic-class N`");
        const auto target_class = make_located(
            map.find_tokens_after("traffic-class")->parse_integer("traffic-class", kQosPriorityCount - 1),
            map.get_location());
        for (const int value : map.starts_with_keyword("dscp")
                                   ? map.drop_tokens().parse_dscp_list()
                                   : map.drop_tokens().parse_integer_list("the CoS", kQosPriorityCount - 1))
          (map.starts_with_keyword("dscp") ? class_by_dscp_[value] : class_by_pcp_[value]) = target_class;
      }
    }
  }

  std::string find_unapplied_pfc_profile() const {
    const ConfigLines interfaces = config_.select_by_prefix("interface");
    for (const ConfigLineGroup& profile : qos_profile_lines_.group_by_name()) {
      const auto applies_profile = [&](const ConfigLine& line) {
        const auto name = line.find_tokens_after("service-profile");
        return name && name->get_token() == profile.name;
      };
      if (profile.lines.find_last_after("no-drop") && std::ranges::none_of(interfaces, applies_profile))
        return profile.name;
    }
    return "";
  }

  ConfigLines merge_service_profile(const ConfigLines& port_lines) {
    const auto name = port_lines.find_last_with_prefix("service-profile");
    if (!name) return port_lines;
    ConfigLines lines = qos_profile_lines_.select_by_name(name->get_token());
    if (lines.empty())
      device_.add_dangling_reference(std::format("there is no qos profile '{}'", name->get_token()),
                                     name->get_location());
    lines.append_lines(port_lines);
    return lines;
  }

  void read_port(const ConfigLines& lines, QosPort& port) {
    port.classes = classes_;
    port.role_signature = format_block_port_role(lines);
    port.access_vlan = find_block_access_vlan(lines);
    OptionalLocated<bool> switchport = lines.find_toggle("switchport");
    if (const auto address = lines.find_last_with_prefix("ip address"); address && !switchport)
      switchport = make_located(false, address->get_location());
    const auto mode = config_.find_last_with_prefix("switchport default mode");
    const bool is_routed = switchport ? !switchport->value : mode && mode->starts_with_keyword("routed");
    read_classification(lines, switchport || is_full_config_ ? std::optional(is_routed) : std::nullopt, port);
    read_pfc_settings(lines, port);
    read_queues(lines, port);
    read_watchdog(lines, port);
    // Set `dcbx_willing` to false: EOS advertises its DCBX settings but accepts none from the link partner.
    port.dcbx_willing = make_located(false, port.location);
    port.is_roce_port = lines.find_last_with_prefix("priority-flow-control") ||
                        std::ranges::any_of(port.classes, is_setting_enabled, &QosClass::ecn_enabled);
    if (const auto speed = lines.find_last_with_prefix("speed"))
      port.rate = parse_port_speed(speed->get_token(
          speed->starts_with_keyword("forced") || speed->starts_with_keyword("auto") ? 1 : 0));
    auto mtu = is_routed || !switchport ? lines.find_last_with_prefix("mtu") : std::nullopt;
    if (!is_routed && lines.find_last_with_prefix("l2 mtu")) mtu = lines.find_last_with_prefix("l2 mtu");
    // `interface defaults` is parsed as an interface named "defaults".
    if (!mtu && is_routed) mtu = config_.find_last_with_prefix("interface defaults mtu");
    if (mtu) {
      port.mtu = make_located(Bytes(mtu->parse_integer("mtu", 65535)), mtu->get_location());
    } else if (is_full_config_) {
      port.mtu = make_located(is_routed ? kEosRoutedMtu : kEosSwitchedMtu, port.location, "the default");
    }
  }

  void read_classification(const ConfigLines& lines, std::optional<bool> is_routed, QosPort& port) {
    port.class_by_dscp = class_by_dscp_;
    port.class_by_pcp = class_by_pcp_;
    if (const OptionalLocated<bool> trust = lines.find_toggle("qos trust"); is_setting_enabled(trust)) {
      const ConfigLine mode = *lines.find_last_with_prefix("qos trust");
      if (!mode.starts_with_keyword("dscp") && !mode.starts_with_keyword("cos"))
        mode.reject_token("qos trust", "dscp or cos");
      port.trust_mode = make_located(mode.starts_with_keyword("dscp") ? TrustMode::Dscp : TrustMode::Pcp,
                                     mode.get_location());
    } else if (trust) {
      port.trust_mode = make_located(TrustMode::Neither, trust->location);
      const auto cos = lines.find_last_with_prefix("qos cos");
      port.set_single_class(
          make_located(class_by_pcp_[cos ? cos->parse_integer("qos cos", kQosPriorityCount - 1) : 0]->value,
                       trust->location, "the port trusts no marking", "`qos trust dscp`"));
    } else if (is_routed) {
      port.trust_mode =
          make_located(*is_routed ? TrustMode::Dscp : TrustMode::Pcp, port.location,
                       *is_routed ? "the default of a routed port" : "the default of a switched port");
    }
    const auto name = lines.find_last_with_prefix("service-policy type qos input");
    if (!name) return;
    const ConfigLines policy = policy_map_lines_.select_by_name(name->get_token());
    if (policy.empty())
      return device_.add_unchecked_item(
          std::format("policy-map {}: it is applied, but is not in the file", name->get_token()));
    const PolicyClassification classes = policy_reader_.read_policy(policy);
    if (classes.default_class && classes.is_complete) port.set_single_class(*classes.default_class);
    const auto overlay_map = [](const auto& source_map, auto& target_map) {
      for (std::size_t value = 0; value < source_map.size(); ++value) {
        if (source_map[value]) target_map[value] = source_map[value];
      }
    };
    overlay_map(classes.class_by_dscp, port.class_by_dscp);
    overlay_map(classes.class_by_pcp, port.class_by_pcp);
    if (classes.matches_dscp && !classes.matches_pcp)
      port.trust_mode = make_located(TrustMode::Dscp, classes.matches_dscp->location);
  }

  void read_pfc_settings(const ConfigLines& lines, QosPort& port) const {
    OptionalLocated<bool> pfc_enabled = lines.find_toggle("priority-flow-control on");
    if (!pfc_enabled) pfc_enabled = lines.find_toggle("priority-flow-control mode on");
    for (const ConfigLine& line : lines.select_by_prefix("no priority-flow-control")) {
      if (line.get_token().empty() &&
          (!pfc_enabled || pfc_enabled->location.source.line < line.get_location().source.line))
        pfc_enabled = make_located(false, line.get_location());
    }
    const auto global_disable = global_pfc_lines_.find_last_with_prefix("all off");
    Located<bool> lossy_setting = make_located(false, pfc_enabled ? pfc_enabled->location : port.location,
                                               "its priority is not no-drop");
    if (global_disable) {
      lossy_setting = make_located(false, global_disable->get_location(), "PFC is off for the whole switch",
                                   "`no priority-flow-control all off`");
    } else if (!is_setting_enabled(pfc_enabled)) {
      lossy_setting.reason = "PFC is not on for the port";
    }
    if (!is_setting_enabled(pfc_enabled) && !unapplied_pfc_profile_name_.empty()) {
      lossy_setting.reason +=
          std::format(", and profile {}, which has a no-drop priority, is applied to no interface",
                      unapplied_pfc_profile_name_);
    }
    for (QosClass& qos_class : port.classes) qos_class.lossless = lossy_setting;
    if (global_disable || !is_setting_enabled(pfc_enabled)) return;
    for (const ConfigLine& line : lines.select_by_prefix("priority-flow-control priority")) {
      for (const int priority : line.parse_integer_list("the priority", kQosPriorityCount - 1)) {
        QosClass& qos_class = port.classes[class_by_pcp_[priority]->value];
        qos_class.priority = priority;
        qos_class.lossless = line.has_keyword("no-drop")
                                 ? make_located(true, line.get_location())
                                 : make_located(false, line.get_location(), lossy_setting.reason);
      }
    }
  }

  static void read_queues(const ConfigLines& lines, QosPort& port) {
    const ConfigLines queues = lines.select_by_prefix("tx-queue");
    for (QosClass& qos_class : port.classes) {
      // `no priority` also applies to every lower-numbered queue, so check all queues from the highest down
      // to `queue_index`.
      qos_class.strict_priority = make_located(true, port.location, "by default");
      for (int queue = kQosPriorityCount - 1; queue >= qos_class.queue_index; --queue) {
        if (const auto strict = queues.select_by_name(std::to_string(queue)).find_toggle("priority");
            is_setting_disabled(strict))
          qos_class.strict_priority = strict;
      }
      const ConfigLines queue_lines = queues.select_by_name(std::to_string(qos_class.queue_index));
      if (const auto bandwidth_percent = queue_lines.find_last_with_prefix("bandwidth percent"))
        qos_class.scheduler_weight = bandwidth_percent->parse_number("the bandwidth");
      qos_class.ecn_enabled =
          make_located(false, queue_lines.empty() ? port.location : queue_lines.get_location());
      for (const ConfigLine& line : queue_lines.select_by_prefix("random-detect ecn")) {
        if (auto curve = parse_random_detect_curve(line)) {
          qos_class.ecn_enabled = make_located(true, line.get_location());
          qos_class.ecn_curve = std::move(curve);
        }
      }
    }
  }

  void read_watchdog(const ConfigLines& lines, QosPort& port) const {
    auto timeout = lines.find_last_with_prefix("priority-flow-control pause watchdog port timer timeout");
    if (!timeout) timeout = global_pfc_lines_.find_last_with_prefix("pause watchdog default timeout");
    const OptionalLocated<bool> port_state = lines.find_toggle("priority-flow-control pause watchdog");
    auto action = lines.find_last_with_prefix("priority-flow-control pause watchdog port action");
    if (!action) action = global_pfc_lines_.find_last_with_prefix("pause watchdog action");
    if (is_setting_disabled(port_state)) {
      port.watchdog_enabled = port_state;
    } else if (timeout && action && action->starts_with_keyword("notify-only")) {
      port.watchdog_enabled =
          make_located(false, action->get_location(), "it only notifies", "give it the action `drop`");
    } else if (timeout) {
      port.watchdog_enabled = make_located(true, timeout->get_location());
      port.watchdog_timeout = seconds(timeout->parse_number("the timeout"));
    } else {
      port.watchdog_enabled =
          make_located(false, port_state ? port_state->location : port.location, "no timeout is set for it");
    }
  }

  const ConfigLines& config_;
  ConfigLines qos_profile_lines_;
  ConfigLines policy_map_lines_;
  ConfigLines global_pfc_lines_;
  bool is_full_config_;
  ConfigLocation file_location_;
  std::array<OptionalLocated<int>, kDscpValueCount> class_by_dscp_;
  std::array<OptionalLocated<int>, kQosPriorityCount> class_by_pcp_;
  std::vector<QosClass> classes_ = make_numbered_classes("traffic class");
  std::string unapplied_pfc_profile_name_;
  QosDevice device_{QosFormat::Eos};
  PolicyReader policy_reader_;
};

}  // namespace

QosDevice read_eos_config(const ConfigLines& config, const std::string& file) {
  return EosReader(config, file).read_device();
}

}  // namespace fabricast::formats
