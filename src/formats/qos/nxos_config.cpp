// Reads Cisco NX-OS QoS configuration. Source: "Cisco Nexus 9000 Series NX-OS Quality of Service
// Configuration Guide". Three policy types configure a qos-group: qos classifies packets into it, network-qos
// makes it lossless, and queuing enables ECN marking.
#include <algorithm>
#include <format>

#include "base/strings.hpp"
#include "formats/qos/block_config.hpp"

namespace fabricast::formats {
namespace {

constexpr Bytes kNxosDefaultMtu(1500);
/// Cable length that the default headroom covers; a longer cable requires `pause buffer-size`.
constexpr Length kNxosDefaultCableLength(100);

class NxosReader {
 public:
  NxosReader(const ConfigLines& config, const std::string& file)
      : config_(config),
        system_qos_lines_(config.select_by_prefix("system qos")),
        policy_map_lines_(config.select_by_prefix("policy-map")),
        class_maps_(config.select_by_prefix("class-map")),
        ports_(collect_block_ports(config)),
        is_full_config_(config.find_last_with_prefix("version") || config.find_last_with_prefix("hostname") ||
                        config.find_last_with_prefix("switchname")),
        system_qos_location_(system_qos_lines_.empty() ? ConfigLocation{{file}}
                                                       : system_qos_lines_.get_location()),
        global_watchdog_(find_watchdog_state(config)),
        policy_reader_(config, "set qos-group", device_) {}

  QosDevice read_device() {
    device_.hostname = read_config_hostname(config_, "hostname");
    device_.vlan_mtus = read_block_vlan_mtus(config_, is_full_config_);
    for (const BlockPort& port : ports_)
      read_port(port.lines, add_qos_port(device_, port.name, port.location));
    if (ports_.empty()) {
      device_.add_unchecked_item("which ports have PFC and these policies: the file has no interface");
      read_port({}, add_qos_port(device_, "any port", system_qos_location_));
    }
    if (const auto dynamic = config_.find_last_with_prefix("hardware profile dlb")) {
      const bool per_packet = config_.find_last_with_prefix("mode per-packet").has_value();
      device_.load_balancing = make_located(per_packet ? LoadBalancing::Adaptive : LoadBalancing::Flowlet,
                                            dynamic->get_location());
    } else if (is_full_config_) {
      device_.load_balancing = make_located(LoadBalancing::Ecmp, {{system_qos_location_.source.file}});
    }
    return std::move(device_);
  }

 private:
  struct ResolvedPolicy {
    ConfigLines lines;
    /// False if the file does not determine which policy applies.
    bool is_known = true;
    ConfigLocation location;
    /// If no policy is applied, `reason` states that and `fix` is the command that applies one.
    std::string reason;
    std::string fix;
  };

  static OptionalLocated<bool> find_watchdog_state(const ConfigLines& lines) {
    OptionalLocated<bool> state = lines.find_toggle("priority-flow-control watch-dog-interval");
    if (!is_setting_enabled(state)) return state;
    const ConfigLine setting = *lines.find_last_with_prefix("priority-flow-control watch-dog-interval");
    if (setting.has_keyword("disable-action"))
      return make_located(false, state->location, "it only logs", "remove `disable-action`");
    return make_located(!setting.starts_with_keyword("off"), state->location);
  }

  /// Returns the policy map of `type` and `direction` that is bound in `port`, or else the one bound under
  /// `system qos`.
  ResolvedPolicy resolve_policy(const ConfigLines& port, const ConfigLocation& port_location,
                                const std::string& type, const std::string& direction) {
    const std::string command = std::format("service-policy type {}{}", type, direction);
    auto name = port.find_last_with_prefix(command);
    if (!name && type == "qos") name = port.find_last_with_prefix("service-policy input");
    if (!name) name = system_qos_lines_.find_last_with_prefix(command);
    const ConfigLines definitions = policy_map_lines_.select_by_prefix(type);
    if (name) {
      ResolvedPolicy applied{definitions.select_by_name(name->get_token()), true, name->get_location()};
      if (!applied.lines.empty() ||
          (name->get_token().starts_with("default-") && !name->get_token().contains("fcoe")))
        return applied;
      applied.is_known = false;
      if (is_full_config_ && !policy_map_lines_.empty() && !name->get_token().starts_with("default-")) {
        device_.add_dangling_reference(std::format("there is no policy-map '{}'", name->get_token()),
                                       name->get_location());
      } else {
        device_.add_unchecked_item(
            std::format("policy-map {}: it is applied, but is not in the file", name->get_token()));
      }
      return applied;
    }
    const bool per_port = type == "qos";
    const bool has_binding_section =
        !ports_.empty() || (!per_port && !system_qos_lines_.empty()) || is_full_config_;
    if (!definitions.empty() && (!has_binding_section || (per_port && ports_.empty()))) {
      device_.add_unchecked_item(std::format("whether the policy-map of type {} is applied", type));
      return {definitions.group_by_name().front().lines, true, definitions.get_location()};
    }
    return {{},
            is_full_config_ || !definitions.empty() || !system_qos_lines_.empty(),
            per_port ? port_location : system_qos_location_,
            std::format("no {} policy is applied{}", type, per_port ? " to the port" : ""),
            definitions.empty()
                ? ""
                : std::format("under {}, add `{} {}`", per_port ? "the interface" : "`system qos`", command,
                              definitions.begin()->get_token())};
  }

  /// Calls `visit` with the qos-group and the lines of each class in `policy`. The qos-group comes from the
  /// class's match rule or from a name such as c-8q-nq3, c-out-8q-q3 or c-out-q-default. Returns false if any
  /// class cannot be resolved.
  template <class Visit>
  bool for_each_qos_group(const ResolvedPolicy& policy, std::string_view type, Visit visit) {
    bool all_known = true;
    for (const auto& [name, lines] : policy.lines.select_by_prefix("class").group_by_name()) {
      const ConfigLines rules = class_maps_.select_by_prefix(type).select_by_name(name);
      if (const auto group = rules.find_last_with_prefix("match qos-group")) {
        for (const int number : group->parse_integer_list("qos-group", kQosPriorityCount - 1))
          visit(number, lines);
      } else if (to_lower_case(name).ends_with("default")) {
        visit(0, lines);
      } else if (rules.empty() && name.starts_with("c-") && name.back() >= '0' && name.back() <= '7') {
        visit(name.back() - '0', lines);
      } else if (const auto cos = rules.find_last_with_prefix("match cos")) {
        for (const int number : cos->parse_integer_list("the CoS", kQosPriorityCount - 1))
          visit(number, lines);
      } else {
        device_.add_unchecked_item(std::format("which qos-group class {} stands for", name));
        all_known = false;
      }
    }
    return all_known;
  }

  /// Resets `setting` to nullopt in each class of `port` where it is disabled, because an unresolved policy
  /// class may enable it.
  static void reset_disabled_settings(OptionalLocated<bool> QosClass::* setting, QosPort& port) {
    for (QosClass& qos_class : port.classes) {
      if (is_setting_disabled(qos_class.*setting)) (qos_class.*setting).reset();
    }
  }

  void read_port(const ConfigLines& lines, QosPort& port) {
    port.classes = make_numbered_classes("qos-group");
    port.role_signature = format_block_port_role(lines);
    port.access_vlan = find_block_access_vlan(lines);
    const ResolvedPolicy qos_policy = resolve_policy(lines, port.location, "qos", " input");
    read_classification(qos_policy, port);
    read_queuing_policy(resolve_policy(lines, port.location, "queuing", " output"), port);
    read_network_qos(resolve_policy({}, port.location, "network-qos", ""), port);
    for_each_qos_group(
        resolve_policy(lines, port.location, "queuing", " input"), "queuing",
        [&](int group, const ConfigLines& actions) { read_buffer_settings(actions, port.classes[group]); });

    const auto mode = lines.find_last_with_prefix("priority-flow-control mode");
    const auto is_lossless_class = [&](const OptionalLocated<int>& assignment) {
      return assignment && is_setting_enabled(port.classes[assignment->value].lossless);
    };
    port.is_roce_port = (mode && !mode->starts_with_keyword("off")) ||
                        ((lines.find_last_with_prefix("service-policy type qos") ||
                          lines.find_last_with_prefix("service-policy input")) &&
                         (std::ranges::any_of(port.class_by_dscp, is_lossless_class) ||
                          std::ranges::any_of(port.class_by_pcp, is_lossless_class)));
    read_pfc_mode(mode, lines, port);
    if (const auto speed = lines.find_last_with_prefix("speed"))
      port.rate = parse_port_speed(speed->get_token());
    if (const auto mtu = lines.find_last_with_prefix("mtu")) {
      port.mtu = make_located(Bytes(mtu->parse_integer("mtu", 65535)), mtu->get_location());
      // A vPC peer link sets its MTU automatically.
    } else if (is_full_config_ && !ports_.empty() && !lines.find_last_with_prefix("vpc peer-link")) {
      port.mtu = make_located(kNxosDefaultMtu, port.location, "the default");
    }
    read_watchdog(find_watchdog_state(lines), port);
  }

  void read_pfc_mode(const std::optional<ConfigLine>& mode, const ConfigLines& lines, QosPort& port) const {
    const auto set_all_lossy = [&](const Located<bool>& lossy_setting) {
      for (QosClass& qos_class : port.classes) qos_class.lossless = lossy_setting;
    };
    if (const auto global_override =
            config_.find_last_with_prefix("priority-flow-control override-interface mode off")) {
      set_all_lossy(make_located(false, global_override->get_location(), "PFC is off for the whole switch",
                                 "`no priority-flow-control override-interface mode off`"));
    }
    if (ports_.empty()) return;
    if (mode && !mode->starts_with_keyword("on") && !mode->starts_with_keyword("off") &&
        !mode->starts_with_keyword("auto"))
      mode->reject_token("the PFC mode", "on, off or auto");
    const bool is_auto_mode = !is_setting_enabled(lines.find_toggle("priority-flow-control mode")) ||
                              mode->starts_with_keyword("auto");
    port.dcbx_willing = make_located(is_auto_mode, mode ? mode->get_location() : port.location,
                                     mode ? "the PFC mode is auto" : "the PFC mode is left at auto",
                                     "`priority-flow-control mode on`");
    if (is_auto_mode || mode->starts_with_keyword("on")) return;
    set_all_lossy(make_located(false, mode->get_location(), "PFC is off on the port",
                               "`priority-flow-control mode on`"));
  }

  /// Sets `port.watchdog_enabled` from `port_state` and `global_watchdog_`. Both must be enabled, but a
  /// partial configuration may contain only one of them.
  void read_watchdog(const OptionalLocated<bool>& port_state, QosPort& port) {
    if (is_setting_enabled(port_state) && is_setting_enabled(global_watchdog_)) {
      port.watchdog_enabled = port_state;
    } else if (is_setting_disabled(port_state) || is_setting_disabled(global_watchdog_)) {
      port.watchdog_enabled = is_setting_disabled(port_state) ? port_state : global_watchdog_;
    } else if (!port_state && !global_watchdog_) {
      if (!ports_.empty()) port.watchdog_enabled = make_located(false, port.location);
    } else if (is_full_config_) {
      port.watchdog_enabled = make_located(false, port_state ? port_state->location : port.location,
                                           port_state ? "it is on for the port but not for the switch"
                                                      : "it is on for the switch but not for the port");
    } else {
      port.watchdog_enabled = port_state ? port_state : global_watchdog_;
      device_.add_unchecked_item(
          "whether the watchdog is on both for the switch and for each port, as it must be");
    }
  }

  void read_classification(const ResolvedPolicy& policy, QosPort& port) {
    if (!policy.is_known) return;
    if (policy.lines.empty()) {
      port.trust_mode = make_located(TrustMode::Neither, policy.location);
      return port.set_single_class(make_located(0, policy.location, policy.reason, policy.fix));
    }
    const PolicyClassification classes = policy_reader_.read_policy(policy.lines);
    port.class_by_dscp = classes.class_by_dscp;
    port.class_by_pcp = classes.class_by_pcp;
    if (classes.matches_dscp) {
      port.trust_mode = make_located(classes.matches_pcp ? TrustMode::Both : TrustMode::Dscp,
                                     classes.matches_dscp->location);
    } else if (classes.matches_pcp) {
      port.trust_mode = make_located(TrustMode::Pcp, classes.matches_pcp->location);
    }
    if (!classes.is_complete) return;
    const Located<int> default_class = classes.default_class.value_or(
        make_located(0, policy.lines.get_location(), "no class of the policy matches it"));
    for (auto& assignment : port.class_by_pcp) assignment = assignment.value_or(default_class);
    if (classes.matches_pcp) return;
    for (auto& assignment : port.class_by_dscp) assignment = assignment.value_or(default_class);
  }

  void read_queuing_policy(const ResolvedPolicy& policy, QosPort& port) {
    if (!policy.is_known) return;
    for (QosClass& qos_class : port.classes) {
      qos_class.ecn_enabled =
          make_located(false, policy.lines.empty() ? policy.location : policy.lines.get_location(),
                       policy.reason, policy.fix);
      // The built-in policy gives queue 7 strict priority.
      qos_class.strict_priority =
          make_located(policy.lines.empty() && qos_class.queue_index == 7, qos_class.ecn_enabled->location);
    }
    const bool all_known = for_each_qos_group(policy, "queuing", [&](int group, const ConfigLines& actions) {
      QosClass& qos_class = port.classes[group];
      qos_class.strict_priority =
          actions.find_toggle("priority").value_or(make_located(false, actions.get_location()));
      if (const auto bandwidth_percent = actions.find_last_after("percent"))
        qos_class.scheduler_weight = bandwidth_percent->parse_number("the bandwidth");
      qos_class.ecn_enabled = make_located(false, actions.get_location());
      for (const ConfigLine& action : actions) {
        if (!action.starts_with_keyword("random-detect") && !action.starts_with_keyword("afd")) continue;
        if (action.has_keyword("ecn")) {
          qos_class.ecn_enabled = make_located(true, action.get_location());
        } else if (!is_setting_enabled(qos_class.ecn_enabled)) {
          qos_class.ecn_enabled =
              make_located(false, action.get_location(), "without `ecn` this drops packets");
        }
        if (auto curve = parse_random_detect_curve(action)) qos_class.ecn_curve = std::move(curve);
      }
    });
    if (all_known) return;
    reset_disabled_settings(&QosClass::ecn_enabled, port);
    reset_disabled_settings(&QosClass::strict_priority, port);
  }

  void read_network_qos(const ResolvedPolicy& policy, QosPort& port) {
    if (!policy.is_known) return;
    for (QosClass& qos_class : port.classes) {
      qos_class.lossless = make_located(
          false, policy.lines.empty() ? policy.location : policy.lines.get_location(),
          policy.lines.empty() ? policy.reason : "the network-qos policy has no `pause` for it", policy.fix);
    }
    const bool all_known =
        for_each_qos_group(policy, "network-qos", [&](int group, const ConfigLines& actions) {
          QosClass& qos_class = port.classes[group];
          if (const auto mtu = actions.find_last_with_prefix("mtu"))
            qos_class.mtu = make_located(Bytes(mtu->parse_integer("mtu", 65535)), mtu->get_location());
          if (const auto control = actions.find_last_with_prefix("congestion-control");
              control && control->has_keyword("ecn"))
            qos_class.ecn_enabled = make_located(true, control->get_location());
          if (!is_setting_enabled(actions.find_toggle("pause"))) return;
          const ConfigLine pause = *actions.find_last_with_prefix("pause");
          qos_class.lossless =
              pause.has_keyword("receive")
                  ? make_located(false, pause.get_location(), "it obeys pauses but sends none",
                                 "remove `receive` from its `pause`")
                  : make_located(true, pause.get_location());
          if (const auto cos = pause.find_tokens_after("pfc-cos")) {
            const std::vector<int> priorities = cos->parse_integer_list("pfc-cos", kQosPriorityCount - 1);
            if (!std::ranges::contains(priorities, group)) qos_class.priority = priorities.front();
          }
          qos_class.headroom_cable_length =
              make_located(kNxosDefaultCableLength, pause.get_location(), "the default");
          read_buffer_settings(actions, qos_class);
        });
    if (!all_known) reset_disabled_settings(&QosClass::lossless, port);
  }

  static void read_buffer_settings(const ConfigLines& actions, QosClass& qos_class) {
    const auto size = actions.find_last_after("buffer-size");
    const auto threshold = actions.find_last_after("pause-threshold");
    if (!size || !threshold) return;
    const Bytes xoff_threshold = Bytes::from_double(threshold->parse_number("pause-threshold"));
    qos_class.xoff_threshold = make_located(XoffThreshold{xoff_threshold}, threshold->get_location());
    qos_class.headroom = make_located(
        std::max(Bytes::from_double(size->parse_number("buffer-size")) - xoff_threshold, Bytes()),
        size->get_location(), "buffer-size less pause-threshold");
    qos_class.headroom_cable_length.reset();
  }

  const ConfigLines& config_;
  ConfigLines system_qos_lines_;
  ConfigLines policy_map_lines_;
  ConfigLines class_maps_;
  std::vector<BlockPort> ports_;
  bool is_full_config_;
  ConfigLocation system_qos_location_;
  OptionalLocated<bool> global_watchdog_;
  QosDevice device_{QosFormat::Nxos};
  PolicyReader policy_reader_;
};

}  // namespace

QosDevice read_nxos_config(const ConfigLines& config, const std::string& file) {
  return NxosReader(config, file).read_device();
}

}  // namespace fabricast::formats
