// Source: Juniper's "Traffic Management User Guide (QFX Series)". A class is lossless only if its forwarding
// class is no-loss and the port's congestion notification profile enables PFC for the packet's code point.
#include "formats/qos/junos_config.hpp"

#include <algorithm>
#include <format>
#include <map>
#include <set>

#include "base/strings.hpp"
#include "formats/qos/junos_patterns.hpp"
#include "formats/text/tokenizer.hpp"

namespace fabricast::formats {
namespace {

/// Ethernet header size, which a Junos interface MTU includes.
constexpr Bytes kJunosEthernetHeaderSize(14);
constexpr Bytes kJunosDefaultMtu(1500);
constexpr Length kJunosDefaultCableLength(100);

struct ForwardingClass {
  int queue_index = 0;
  bool is_lossless = false;
  std::optional<int> pfc_priority;
  std::optional<ConfigLocation> location;
};

/// A header field used for classification (DSCP or PCP), with its default forwarding classes.
struct JunosField {
  std::string_view name;
  std::size_t bit_count;
  int count_code_points() const { return 1 << bit_count; }
  std::string_view get_default_class(int value) const {
    if (bit_count == 6) return value == 48 || value == 56 ? "network-control" : "best-effort";
    return value == 3 ? "fcoe" : (value == 4 ? "no-loss" : (value >= 6 ? "network-control" : "best-effort"));
  }
};
constexpr JunosField kJunosDscpField{"dscp", 6};
constexpr JunosField kJunosPcpField{"ieee-802.1", 3};

/// Returns the tokens after `keyword` in the last of `lines` that has a name there. Skips lines that end at
/// `keyword`, which block headers produce.
std::optional<ConfigLine> find_junos_name_after(const ConfigLines& lines, std::string_view keyword) {
  std::optional<ConfigLine> last_name;
  for (const ConfigLine& line : lines) {
    if (auto name = line.find_tokens_after(keyword); name && !name->get_token().empty())
      last_name = std::move(name);
  }
  return last_name;
}

class JunosReader {
 public:
  JunosReader(const ConfigLines& config, const std::string& file)
      : config_(config),
        // Use all of `config` if it has no top-level block, because `show configuration class-of-service`
        // prints only the contents of that block.
        class_of_service_(config.find_last_with_prefix("class-of-service") ||
                                  config.find_last_with_prefix("system")
                              ? config.select_by_prefix("class-of-service")
                              : config),
        is_full_config_(config.find_last_with_prefix("system") || config.find_last_with_prefix("version")),
        default_location_(class_of_service_.empty() ? ConfigLocation{{file}}
                                                    : class_of_service_.get_location()) {}

  QosDevice read_device() {
    if (const auto name = config_.find_last_with_prefix("system host-name"))
      device_.hostname = name->get_token();
    read_forwarding_classes();
    has_firewall_filter_ =
        config_.select_by_prefix("firewall").find_last_after("forwarding-class").has_value();
    if (has_firewall_filter_) device_.add_unchecked_item("the classes that firewall filters assign");
    if (class_of_service_.find_last_with_prefix("rewrite-rules"))
      device_.add_unchecked_item("the effect of rewrite-rules on later hops");
    read_ports();
    read_load_balancing();
    return std::move(device_);
  }

 private:
  void read_forwarding_classes() {
    forwarding_classes_ = {
        {"best-effort", {0}}, {"fcoe", {3, true}}, {"no-loss", {4, true}}, {"network-control", {7}}};
    for (const auto& [name, lines] :
         class_of_service_.select_by_prefix("forwarding-classes class").group_by_name()) {
      ForwardingClass& forwarding_class = forwarding_classes_[name];
      forwarding_class.location = lines.get_location();
      forwarding_class.is_lossless = lines.find_last_after("no-loss").has_value();
      if (const auto queue = lines.find_last_after("queue-num"))
        forwarding_class.queue_index = queue->parse_integer("queue-num", 15);
      if (const auto priority = lines.find_last_after("pfc-priority"))
        forwarding_class.pfc_priority = priority->parse_integer("pfc-priority", kQosPriorityCount - 1);
    }
    for (const ConfigLine& line : class_of_service_.select_by_prefix("forwarding-classes queue")) {
      if (line.get_token(1).empty()) continue;
      forwarding_classes_[std::string(line.get_token(1))] = {line.parse_integer("queue", 15),
                                                             line.drop_tokens(2).has_keyword("no-loss"),
                                                             {},
                                                             line.get_location()};
    }
  }

  std::vector<ConfigLineGroup> collect_interfaces() const {
    std::vector<ConfigLineGroup> links;
    if (config_.find_last_with_prefix("class-of-service") || is_full_config_)
      links = config_.select_by_prefix("interfaces").group_by_name();
    for (const auto& [name, range] : config_.select_by_prefix("interfaces interface-range").group_by_name()) {
      for (const ConfigLine& member : range.select_by_prefix("member"))
        links.push_back({std::string(member.get_token()), range});
    }
    return links;
  }

  void read_ports() {
    const std::vector<ConfigLineGroup> bindings =
        class_of_service_.select_by_prefix("interfaces").group_by_name();
    const std::vector<ConfigLineGroup> links = collect_interfaces();
    const std::vector<ConfigLineGroup> dcbx =
        config_.select_by_prefix("protocols dcbx interface").group_by_name();
    std::set<std::string> seen_ports;
    std::set<std::string> unused_ports;
    const auto add_bound_port = [&](const std::string& name, const ConfigLocation& location) {
      if (!seen_ports.insert(name).second) return;
      ConfigLines link = collect_junos_port_lines(links, name);
      ConfigLines binding = collect_junos_port_lines(bindings, name);
      if (link.find_last_with_prefix("disable") || link.find_last_with_prefix("number-of-sub-ports")) return;
      if (name.starts_with("ae") && has_bundle_members(name)) return;
      if (const auto bundle = find_junos_name_after(link, "802.3ad")) {
        link.append_lines(collect_junos_port_lines(links, std::string(bundle->get_token())));
        binding.append_lines(collect_junos_port_lines(bindings, std::string(bundle->get_token())));
      }
      QosPort& port = add_qos_port(device_, name, binding.empty() ? location : binding.get_location());
      read_link_settings(link, location, port);
      read_port_binding(binding, port);
      read_dcbx(collect_junos_port_lines(dcbx, name), port);
    };
    for (const auto& [name, lines] : links) {
      const bool is_ethernet = contains_any(name.substr(0, 3), {"et-", "xe-", "ge-", "ae"});
      if (!is_ethernet || contains_any(name, {"*", "<", "["})) continue;
      if (is_interface_in_use(collect_junos_port_lines(links, name))) {
        add_bound_port(name, lines.get_location());
      } else {
        unused_ports.insert(name);
      }
    }
    if (device_.ports.empty()) unused_ports.clear();
    for (const ConfigLineGroup& binding : bindings) {
      if (unused_ports.contains(binding.name)) {
        device_.add_unchecked_item("ports with no address, VLAN or MTU: taken to be spare");
        continue;
      }
      const auto is_covered = [&](const std::string& port) {
        return matches_junos_pattern(binding.name, port);
      };
      if (std::ranges::none_of(seen_ports, is_covered))
        add_bound_port(binding.name, binding.lines.get_location());
    }
    if (device_.ports.empty()) add_unbound_port();
  }

  static bool is_interface_in_use(const ConfigLines& link) {
    return std::ranges::any_of(link, [](const ConfigLine& line) {
      return line.has_keyword("address") || line.has_keyword("ethernet-switching") ||
             line.has_keyword("mtu") || line.has_keyword("802.3ad") || line.has_keyword("inet6");
    });
  }

  bool has_bundle_members(const std::string& bundle) const {
    return std::ranges::any_of(config_.select_by_prefix("interfaces"), [&](const ConfigLine& line) {
      const auto name = line.find_tokens_after("802.3ad");
      return name && name->get_token() == bundle;
    });
  }

  /// Adds the port "any port" for a file without interface bindings. In a partial configuration it uses the
  /// first congestion notification profile, scheduler map, DSCP classifier and PCP classifier.
  void add_unbound_port() {
    ConfigLines binding;
    for (const auto& [table, statement] : std::initializer_list<std::pair<const char*, const char*>>{
             {"congestion-notification-profile", "congestion-notification-profile"},
             {"scheduler-maps", "scheduler-map"},
             {"classifiers dscp", "classifiers dscp"},
             {"classifiers ieee-802.1", "classifiers ieee-802.1"}}) {
      const std::vector<ConfigLineGroup> definitions =
          class_of_service_.select_by_prefix(table).group_by_name();
      if (definitions.empty() || is_full_config_) continue;
      ConfigTokens tokens = tokenize_config_line(statement);
      tokens.push_back(definitions.front().name);
      binding.add_line({std::move(tokens), definitions.front().lines.get_location().source});
    }
    device_.add_unchecked_item("which ports have these settings: the file binds them to none");
    read_port_binding(binding, add_qos_port(device_, "any port", default_location_));
  }

  void read_link_settings(const ConfigLines& link, const ConfigLocation& location, QosPort& port) const {
    if (const auto speed = link.find_last_with_prefix("speed"))
      port.rate = parse_port_speed(speed->get_token());
    const std::string parent = port.name.substr(0, port.name.find(':'));
    if (!port.rate && parent != port.name) {
      if (const auto speed =
              config_.select_by_prefix("interfaces").select_by_name(parent).find_last_with_prefix("speed"))
        port.rate = parse_port_speed(speed->get_token());
    }
    if (const auto mtu = link.find_last_with_prefix("mtu")) {
      port.mtu =
          make_located(std::max(Bytes(mtu->parse_integer("mtu", 65535)) - kJunosEthernetHeaderSize, Bytes()),
                       mtu->get_location());
    } else if (is_full_config_ && !link.empty()) {
      port.mtu = make_located(kJunosDefaultMtu, location, "the default");
    }
    for (const ConfigLine& line : link.select_by_prefix("unit")) {
      const auto mtu = line.find_tokens_after("mtu");
      if (!mtu || !line.has_keyword("inet")) continue;
      const Bytes size(mtu->parse_integer("mtu", 65535));
      if (!port.mtu || size < port.mtu->value) port.mtu = make_located(size, mtu->get_location());
    }
  }

  void read_dcbx(const ConfigLines& dcbx, QosPort& port) const {
    if (dcbx.empty()) {
      if (is_full_config_) port.dcbx_willing = make_located(false, port.location);
      return;
    }
    const bool is_static = dcbx.find_last_with_prefix("disable") ||
                           dcbx.find_last_with_prefix("priority-flow-control no-auto-negotiation");
    port.dcbx_willing =
        make_located(!is_static, dcbx.get_location(), "PFC is autonegotiated",
                     "`set protocols dcbx interface all priority-flow-control no-auto-negotiation`");
  }

  /// Returns the lines that define `name` in `table`; empty if `name` is unset or undefined.
  ConfigLines resolve_reference(const std::optional<ConfigLine>& name, std::string_view table) {
    if (!name) return {};
    ConfigLines target = class_of_service_.select_by_prefix(table).select_by_name(name->get_token());
    if (target.empty())
      device_.add_dangling_reference(std::format("{} has no '{}'", table, name->get_token()),
                                     name->get_location());
    return target;
  }

  /// Parses a code point written as binary digits or an alias.
  int parse_code_point(const ConfigLine& token, const JunosField& field) const {
    const auto alias = class_of_service_.select_by_prefix("code-point-aliases")
                           .select_by_prefix(field.name)
                           .select_by_name(token.get_token())
                           .find_last_with_prefix("");
    const std::string text = to_lower_case(alias ? alias->get_token() : token.get_token());
    if (text.size() == field.bit_count && text.find_first_not_of("01") == std::string::npos)
      return std::stoi(text, nullptr, 2);
    if (text == "nc1" || text == "nc2") return (text == "nc1" ? 6 : 7) << (field.bit_count - 3);
    if (const auto named_dscp = parse_dscp_name(text);
        named_dscp && field.bit_count == kJunosDscpField.bit_count)
      return *named_dscp;
    constexpr auto kPcpAliasNames =
        std::to_array<std::string_view>({"be", "be1", "ef", "ef1", "af11", "af12", "cs6", "cs7"});
    const auto* name = std::ranges::find(kPcpAliasNames, text);
    if (name == kPcpAliasNames.end() || field.bit_count != kJunosPcpField.bit_count)
      token.reject_token("the code point", std::format("{} binary digits, or an alias", field.bit_count));
    return static_cast<int>(name - kPcpAliasNames.begin());
  }

  /// The profiles and schedulers that a port's statements reference.
  struct PortBinding {
    ConfigLines congestion_notification_profile;
    ConfigLines scheduler_map;
    std::map<int, ConfigLine> pfc_lines_by_dscp;
    std::map<int, ConfigLine> pfc_lines_by_pcp;
    /// Indices of the port's classes, keyed by forwarding class and PFC priority.
    std::map<std::pair<std::string, std::optional<int>>, int> class_indices;
  };

  std::map<int, ConfigLine> collect_pfc_code_points(const ConfigLines& profile,
                                                    const JunosField& field) const {
    std::map<int, ConfigLine> points;
    for (const ConfigLine& line :
         profile.select_by_prefix("input").select_by_prefix(field.name).select_by_prefix("code-point")) {
      if (line.has_keyword("pfc")) points.emplace(parse_code_point(line, field), line);
    }
    return points;
  }

  void read_port_binding(const ConfigLines& binding, QosPort& port) {
    PortBinding port_binding{
        resolve_reference(find_junos_name_after(binding, "congestion-notification-profile"),
                          "congestion-notification-profile"),
        resolve_reference(find_junos_name_after(binding, "scheduler-map"), "scheduler-maps")};
    for (const ConfigLine& line : binding) {
      const auto name = line.find_tokens_after("output-traffic-control-profile");
      port_binding.scheduler_map.append_lines(resolve_reference(
          find_junos_name_after(resolve_reference(name, "traffic-control-profiles"), "scheduler-map"),
          "scheduler-maps"));
    }
    port_binding.pfc_lines_by_dscp =
        collect_pfc_code_points(port_binding.congestion_notification_profile, kJunosDscpField);
    port_binding.pfc_lines_by_pcp =
        collect_pfc_code_points(port_binding.congestion_notification_profile, kJunosPcpField);

    ConfigLines classifiers;
    for (const ConfigLine& line : binding) {
      if (const auto rest = line.find_tokens_after("classifiers")) classifiers.add_line(*rest);
    }
    const auto dscp_classifier = find_junos_name_after(classifiers, kJunosDscpField.name);
    const auto pcp_classifier = find_junos_name_after(classifiers, kJunosPcpField.name);
    const bool trusts_pcp = pcp_classifier || (!dscp_classifier && !port_binding.pfc_lines_by_pcp.empty());
    port.trust_mode =
        make_located(trusts_pcp ? (dscp_classifier ? TrustMode::Both : TrustMode::Pcp) : TrustMode::Dscp,
                     dscp_classifier ? dscp_classifier->get_location()
                                     : (pcp_classifier ? pcp_classifier->get_location() : port.location));
    const auto fixed_class = find_junos_name_after(binding, "forwarding-class");
    classify_code_points(kJunosDscpField, dscp_classifier, fixed_class, port_binding, port,
                         port.class_by_dscp);
    classify_code_points(kJunosPcpField, pcp_classifier, fixed_class, port_binding, port, port.class_by_pcp);
    if (fixed_class) port.trust_mode = make_located(TrustMode::Neither, fixed_class->get_location());

    const auto watchdog = port_binding.congestion_notification_profile.find_last_with_prefix("pfc-watchdog");
    port.watchdog_enabled = make_located(
        watchdog.has_value(), watchdog ? watchdog->get_location()
                                       : (port_binding.congestion_notification_profile.empty()
                                              ? port.location
                                              : port_binding.congestion_notification_profile.get_location()));
    port.is_roce_port = !port_binding.congestion_notification_profile.empty() ||
                        std::ranges::any_of(port.classes, is_setting_enabled, &QosClass::ecn_enabled);
  }

  void classify_code_points(const JunosField& field, const std::optional<ConfigLine>& name,
                            const std::optional<ConfigLine>& fixed_class, PortBinding& port_binding,
                            QosPort& port, std::span<OptionalLocated<int>> classes) {
    const bool is_custom = name && !name->starts_with_keyword("default");
    const ConfigLines classifier =
        is_custom ? resolve_reference(name, std::format("classifiers {}", field.name)) : ConfigLines();
    std::map<int, std::pair<std::string, ConfigLocation>> explicit_classes;
    for (const ConfigLine& line : classifier.select_by_prefix("forwarding-class")) {
      const std::string target(line.get_token());
      for (auto point = line.drop_tokens().find_tokens_after("code-points");
           point && !point->get_token().empty(); point = point->drop_tokens()) {
        const int value = parse_code_point(*point, field);
        explicit_classes[value] = {target, line.get_location()};
        if (field.bit_count == kJunosDscpField.bit_count && to_lower_case(target).contains("cnp") &&
            !device_.cnp_dscp)
          device_.cnp_dscp = make_located(value, line.get_location());
      }
    }
    const bool uses_defaults = !is_custom || classifier.find_last_with_prefix("import");
    for (int value = 0; value < field.count_code_points(); ++value) {
      if (fixed_class) {
        classes[value] = make_located(
            get_or_add_class(std::string(fixed_class->get_token()), field, value, port_binding, port),
            fixed_class->get_location());
      } else if (const auto entry = explicit_classes.find(value); entry != explicit_classes.end()) {
        classes[value] = make_located(get_or_add_class(entry->second.first, field, value, port_binding, port),
                                      entry->second.second);
      } else if (!has_firewall_filter_ && !(is_custom && classifier.empty())) {
        const std::string target(uses_defaults ? field.get_default_class(value) : "best-effort");
        classes[value] = make_located(
            get_or_add_class(target, field, value, port_binding, port),
            is_custom ? classifier.get_location() : port.location,
            is_custom ? "the classifier leaves it out" : "the port has no classifier of its own");
      }
    }
  }

  /// Returns the PFC priority that the profile assigns to code point `value`, or nullopt if it has no PFC.
  static std::optional<int> find_pfc_priority(const ForwardingClass& forwarding, const JunosField& field,
                                              int value, const PortBinding& port_binding) {
    if (field.bit_count == kJunosPcpField.bit_count)
      return port_binding.pfc_lines_by_pcp.contains(value) ? std::optional(value) : std::nullopt;
    if (port_binding.pfc_lines_by_dscp.contains(value))
      return forwarding.pfc_priority.value_or(forwarding.queue_index);
    // The port classifies by DSCP but enables PFC by VLAN priority, which hosts derive from the upper three
    // bits of the DSCP `value`.
    for (const int priority :
         {forwarding.pfc_priority.value_or(value / kQosPriorityCount), forwarding.queue_index}) {
      if (port_binding.pfc_lines_by_pcp.contains(priority)) return priority;
    }
    return std::nullopt;
  }

  int get_or_add_class(const std::string& name, const JunosField& field, int value, PortBinding& port_binding,
                       QosPort& port) {
    const ForwardingClass forwarding =
        forwarding_classes_.contains(name) ? forwarding_classes_.at(name) : ForwardingClass();
    const std::optional<int> priority = find_pfc_priority(forwarding, field, value, port_binding);
    const auto [entry, inserted] =
        port_binding.class_indices.try_emplace({name, priority}, static_cast<int>(port.classes.size()));
    if (inserted) add_class(name, forwarding, priority, port_binding, port);
    if (priority)
      read_mru(port_binding.congestion_notification_profile, field, value, port.classes[entry->second]);
    return entry->second;
  }

  /// Lowers `qos_class.mtu` to the MRU that `profile` sets for the code point `value`, so that it is the
  /// minimum over the class's code points.
  void read_mru(const ConfigLines& profile, const JunosField& field, int value, QosClass& qos_class) const {
    for (const ConfigLine& line :
         profile.select_by_prefix("input").select_by_prefix(field.name).select_by_prefix("code-point")) {
      const auto mru = line.find_tokens_after("mru");
      if (!mru || parse_code_point(line, field) != value) continue;
      const Bytes size(mru->parse_integer("mru", 65535));
      if (!qos_class.mtu || size < qos_class.mtu->value)
        qos_class.mtu = make_located(size, mru->get_location(), "the mru of its code point");
    }
  }

  void add_class(const std::string& name, const ForwardingClass& forwarding, std::optional<int> priority,
                 const PortBinding& port_binding, QosPort& port) {
    QosClass& qos_class = port.classes.emplace_back(QosClass{
        "forwarding class " + name, name,
        priority.value_or(forwarding.pfc_priority.value_or(forwarding.queue_index)), forwarding.queue_index});
    const ConfigLocation location = forwarding.location.value_or(port.location);
    if (port_binding.congestion_notification_profile.empty()) {
      qos_class.lossless =
          make_located(false, port.location, "the port has no congestion-notification-profile");
    } else if (!forwarding.is_lossless) {
      qos_class.lossless = make_located(
          false, location, forwarding_classes_.contains(name) ? "it is not no-loss" : "it is not defined");
    } else if (!priority) {
      qos_class.lossless = make_located(false, port_binding.congestion_notification_profile.get_location(),
                                        "the profile has no pfc for this code point");
    } else {
      qos_class.lossless = make_located(true, location);
      read_pfc_settings(port_binding.congestion_notification_profile, qos_class);
    }
    read_scheduler(port_binding.scheduler_map, port, qos_class);
  }

  void read_pfc_settings(const ConfigLines& profile, QosClass& qos_class) const {
    const ConfigLines output = profile.select_by_prefix("output ieee-802.1 code-point");
    // Without an output stanza, PFC priorities 3 and 4 pause queues 3 and 4.
    bool honors_pfc = output.empty() && qos_class.priority == qos_class.queue_index &&
                      (qos_class.queue_index == 3 || qos_class.queue_index == 4);
    for (const ConfigLine& line : output) {
      const auto queues = line.find_tokens_after("flow-control-queue");
      if (!queues || parse_code_point(line, kJunosPcpField) != qos_class.priority) continue;
      honors_pfc = honors_pfc || std::ranges::contains(queues->parse_integer_list("flow-control-queue", 15),
                                                       qos_class.queue_index);
    }
    qos_class.honors_pfc = make_located(
        honors_pfc, output.empty() ? profile.get_location() : output.get_location(),
        std::format("no flow-control-queue ties priority {} to it", qos_class.priority),
        std::format("in the profile, set `output ieee-802.1 code-point {:03b} flow-control-queue {}`",
                    qos_class.priority, qos_class.queue_index));
    const auto cable = profile.find_last_with_prefix("input cable-length");
    qos_class.headroom_cable_length =
        cable ? make_located(Length(cable->parse_number("cable-length")), cable->get_location())
              : make_located(kJunosDefaultCableLength, profile.get_location(), "the default");
    const auto headroom_percent =
        class_of_service_.select_by_prefix("shared-buffer ingress buffer-partition lossless-headroom")
            .find_last_with_prefix("percent");
    if (!headroom_percent) return;
    qos_class.headroom_cable_length->reason =
        std::format("from a partition of {}% of the shared buffer", headroom_percent->get_token());
    qos_class.ingress_buffer.headroom_fraction = headroom_percent->parse_number("percent") / 100;
    if (qos_class.ingress_buffer.headroom_fraction == 0) {
      qos_class.headroom =
          make_located(Bytes(), headroom_percent->get_location(), "the lossless-headroom partition is empty",
                       "give that partition a share of the ingress buffer");
    }
  }

  void read_scheduler(const ConfigLines& map, const QosPort& port, QosClass& qos_class) {
    const auto name = find_junos_name_after(
        map.select_by_prefix("forwarding-class").select_by_name(qos_class.vendor_id), "scheduler");
    const ConfigLines scheduler = resolve_reference(name, "schedulers");
    if (scheduler.empty()) {
      qos_class.ecn_enabled = qos_class.strict_priority = make_located(
          false, map.empty() ? port.location : map.get_location(),
          map.empty() ? "the port has no scheduler-map" : "the scheduler-map gives it no scheduler");
      return;
    }
    const auto priority = scheduler.find_last_with_prefix("priority");
    qos_class.strict_priority =
        make_located(priority && to_lower_case(priority->get_token()).contains("high"),
                     priority ? priority->get_location() : scheduler.get_location());
    if (const auto rate = scheduler.find_last_with_prefix("transmit-rate percent"))
      qos_class.scheduler_weight = rate->parse_number("transmit-rate");
    const auto ecn = scheduler.find_last_with_prefix("explicit-congestion-notification");
    qos_class.ecn_enabled =
        make_located(ecn.has_value(), ecn ? ecn->get_location() : scheduler.get_location());
    if (!ecn) return;
    std::optional<ConfigLine> profile;
    for (const ConfigLine& line : scheduler.select_by_prefix("drop-profile-map")) {
      const bool is_applicable =
          line.get_token(1) == "low" || line.get_token(1) == "any" ||
          class_of_service_.select_by_prefix("classifiers").find_last_after(line.get_token(1));
      if (line.has_keyword("drop-profile") && is_applicable && (!profile || line.get_token(1) == "low"))
        profile = line.find_tokens_after("drop-profile");
    }
    constexpr QueueDepth kFullQueue{1, QueueDepth::Unit::Fraction};
    if (profile) {
      qos_class.ecn_curve = read_drop_profile(resolve_reference(profile, "drop-profiles"));
    } else {
      qos_class.ecn_curve = make_located(EcnMarkingCurve{kFullQueue, kFullQueue}, ecn->get_location(),
                                         "its scheduler has no drop-profile-map for its loss priority");
    }
  }

  static OptionalLocated<EcnMarkingCurve> read_drop_profile(const ConfigLines& profile) {
    std::vector<int> levels;
    std::vector<int> percents;
    ConfigLocation location;
    for (const ConfigLine& line : profile) {
      for (const auto& [key, points] :
           {std::pair("fill-level", &levels), std::pair("drop-probability", &percents)}) {
        const auto values = line.find_tokens_after(key);
        if (!values) continue;
        if (levels.empty()) location = line.get_location();
        std::ranges::copy(values->parse_integer_list(key, 100), std::back_inserter(*points));
      }
    }
    if (levels.empty() || percents.empty()) return std::nullopt;
    const auto to_queue_depth = [](int percent) {
      return QueueDepth{percent / 100.0, QueueDepth::Unit::Fraction};
    };
    return make_located(EcnMarkingCurve{to_queue_depth(levels.front()), to_queue_depth(levels.back()),
                                        percents.back() / 100.0},
                        location);
  }

  void read_load_balancing() {
    const ConfigLines dynamic = config_.select_by_prefix("forwarding-options enhanced-hash-key ecmp-dlb");
    if (const auto mode = dynamic.find_last_with_prefix("per-packet")) {
      device_.load_balancing = make_located(LoadBalancing::Adaptive, mode->get_location());
    } else if (!dynamic.empty()) {
      device_.load_balancing = make_located(LoadBalancing::Flowlet, dynamic.get_location());
      if (const auto gap = dynamic.find_last_with_prefix("flowlet inactivity-interval"))
        device_.flowlet_gap = microseconds(gap->parse_number("inactivity-interval"));
    } else if (is_full_config_) {
      device_.load_balancing = make_located(LoadBalancing::Ecmp, {{default_location_.source.file}});
    }
  }

  const ConfigLines& config_;
  ConfigLines class_of_service_;
  bool is_full_config_;
  ConfigLocation default_location_;
  bool has_firewall_filter_ = false;
  std::map<std::string, ForwardingClass> forwarding_classes_;
  QosDevice device_{QosFormat::Junos};
};

}  // namespace

QosDevice read_junos_config(const ConfigLines& config, const std::string& file) {
  return JunosReader(config, file).read_device();
}

}  // namespace fabricast::formats
