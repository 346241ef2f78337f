// Source: sonic-swss, doc/swss-schema.md and orchagent/qosorch.cpp. The DSCP selects a traffic class, which
// selects an ingress priority group (PFC) and an egress queue (ECN marking).
#include "formats/qos/sonic_config.hpp"

#include <algorithm>
#include <cmath>
#include <format>
#include <map>

#include "base/strings.hpp"
#include "formats/qos/config_lines.hpp"
#include "formats/text/tokenizer.hpp"

namespace fabricast::formats {
namespace {

constexpr auto kSonicTableNames = std::to_array<std::string_view>({"DEVICE_METADATA",
                                                                   "PORT",
                                                                   "PORT_QOS_MAP",
                                                                   "PORTCHANNEL",
                                                                   "PORTCHANNEL_MEMBER",
                                                                   "VLAN",
                                                                   "VLAN_MEMBER",
                                                                   "DSCP_TO_TC_MAP",
                                                                   "DOT1P_TO_TC_MAP",
                                                                   "TC_TO_QUEUE_MAP",
                                                                   "TC_TO_PRIORITY_GROUP_MAP",
                                                                   "MAP_PFC_PRIORITY_TO_QUEUE",
                                                                   "PFC_PRIORITY_TO_PRIORITY_GROUP_MAP",
                                                                   "QUEUE",
                                                                   "WRED_PROFILE",
                                                                   "SCHEDULER",
                                                                   "BUFFER_PG",
                                                                   "BUFFER_PROFILE",
                                                                   "BUFFER_POOL",
                                                                   "CABLE_LENGTH",
                                                                   "DEFAULT_LOSSLESS_BUFFER_PARAMETER",
                                                                   "PFC_WD",
                                                                   "ARS_PROFILE",
                                                                   "ARS_OBJECT"});
/// Number of traffic classes and queues per port; some ASICs have more than the eight that can be lossless.
constexpr int kSonicClassCount = 16;
/// Minimum rate of a data port. Excludes 10 Gb/s service ports, to which the templates assign the same queues
/// as to data ports.
constexpr Rate kMinSonicDataPortRate = gigabits_per_second(25);

/// An optional document node with its key path.
class SonicNode {
 public:
  SonicNode() = default;
  SonicNode(const DocumentNode* node, std::string path) : node_(node), path_(std::move(path)) {}

  explicit operator bool() const { return node_ != nullptr; }
  SonicNode operator[](std::string_view key) const {
    const DocumentNode* member = node_ != nullptr ? node_->find_member(key) : nullptr;
    return member != nullptr && !member->has_kind(DocumentNode::Kind::Null) ? make_child(*member)
                                                                            : SonicNode();
  }
  std::vector<SonicNode> get_members() const {
    std::vector<SonicNode> children;
    for (std::size_t i = 0; node_ != nullptr && i < node_->children.size(); ++i)
      children.push_back(make_child(node_->children[i]));
    return children;
  }
  const std::string& get_key() const { return node_->key; }
  ConfigLocation get_location() const { return {node_->get_location(), path_}; }

  /// Returns the scalar text, or the list items joined by commas.
  std::string get_text() const {
    if (node_ == nullptr) return "";
    if (node_->has_kind(DocumentNode::Kind::Scalar)) return node_->value.to_string();
    std::string joined;
    for (const DocumentNode& item : node_->children) joined.append(item.value.to_string()).append(",");
    return joined;
  }
  bool equals_text(std::string_view token) const { return is_same_name(get_text(), token); }
  ConfigLine to_config_line() const { return {tokenize_config_line(get_text()), node_->get_location()}; }
  int parse_integer(int max_value) const { return to_config_line().parse_integer(path_, max_value); }
  double parse_number() const { return to_config_line().parse_number(path_); }
  Bytes parse_bytes() const { return Bytes::from_double(parse_number()); }
  std::vector<int> parse_priorities() const {
    return trim_whitespace(get_text()).empty()
               ? std::vector<int>()
               : to_config_line().parse_integer_list(path_, kQosPriorityCount - 1);
  }
  double parse_alpha() const {
    // SONiC's YANG model limits dynamic_th, the base-2 exponent of alpha, to [-8, 7].
    const auto exponent = parse_token<int>(get_text());
    if (!exponent || *exponent < -8 || *exponent > 7)
      to_config_line().reject_token(path_, "an integer from -8 to 7");
    return std::exp2(*exponent);
  }

 private:
  SonicNode make_child(const DocumentNode& member) const {
    return {&member, path_.empty() ? member.key : std::format("{}|{}", path_, member.key)};
  }

  const DocumentNode* node_ = nullptr;
  std::string path_;
};

/// A port's entries in the tables that are keyed by port.
struct SonicPort {
  std::string name;
  ConfigLocation location;
  SonicNode port_entry;
  SonicNode qos_map_entry;
  SonicNode cable_length_entry;
  SonicNode watchdog_entry;
  std::array<SonicNode, kSonicClassCount> queues;
  std::array<SonicNode, kSonicClassCount> priority_groups;
};

class SonicReader {
 public:
  SonicReader(const DocumentNode& root, std::span<const HeadroomRow> rows)
      : tables_(&root, ""),
        metadata_(tables_["DEVICE_METADATA"]["localhost"]),
        is_full_config_(tables_["DEVICE_METADATA"] && tables_["PORT"]),
        headroom_rows_(rows) {}

  QosDevice read_device() {
    device_.hostname = metadata_["hostname"].get_text();
    collect_ports();
    const auto is_down = [](const SonicPort& port) {
      return port.port_entry["admin_status"].equals_text("down");
    };
    if (!std::ranges::all_of(ports_, is_down)) std::erase_if(ports_, is_down);
    for (const SonicPort& port : ports_) read_port(port, add_qos_port(device_, port.name, port.location));
    if (ports_.empty()) device_.add_unchecked_item("everything: no table binds a setting to a port");
    read_port_channels_and_vlans();
    read_load_balancing();
    return std::move(device_);
  }

 private:
  template <class Visit>
  void for_each_listed_port(const std::string& names, const SonicNode& entry, Visit visit) {
    for (const std::string& name : split_trimmed(names, ',')) {
      if (is_same_name(name, "global") || is_same_name(name, "cpu")) continue;
      const auto [index_entry, inserted] = port_indices_.try_emplace(name, ports_.size());
      if (inserted) ports_.push_back({name, entry.get_location()});
      visit(ports_[index_entry->second]);
    }
  }

  void collect_ports() {
    const auto collect_entries = [&](const SonicNode& table, SonicNode SonicPort::* field) {
      for (const SonicNode& entry : table.get_members())
        for_each_listed_port(entry.get_key(), entry, [&](SonicPort& port) { port.*field = entry; });
    };
    // Keys have the form "Ethernet0|3-4". On a chassis, the line card and ASIC names precede the port name.
    const auto collect_numbered_entries = [&](const SonicNode& table, auto field) {
      for (const SonicNode& entry : table.get_members()) {
        const std::vector<std::string> parts = split_trimmed(entry.get_key(), '|');
        const ConfigLine numbers({parts.size() > 1 ? parts.back() : ""}, entry.get_location().source);
        for (const int number :
             numbers.parse_integer_list("the number in " + entry.get_location().key, 255)) {
          if (number >= kSonicClassCount) continue;
          for_each_listed_port(parts[parts.size() - 2], entry,
                               [&](SonicPort& port) { (port.*field)[number] = entry; });
        }
      }
    };
    collect_entries(tables_["PORT_QOS_MAP"], &SonicPort::qos_map_entry);
    collect_entries(tables_["PORT"], &SonicPort::port_entry);
    collect_numbered_entries(tables_["QUEUE"], &SonicPort::queues);
    collect_numbered_entries(tables_["BUFFER_PG"], &SonicPort::priority_groups);
    collect_entries(tables_["PFC_WD"], &SonicPort::watchdog_entry);
    for (const SonicNode& lengths : tables_["CABLE_LENGTH"].get_members())
      collect_entries(lengths, &SonicPort::cable_length_entry);
  }

  /// Returns the entry of `table` that `reference` names. Older releases write a reference as "[TABLE|name]".
  SonicNode resolve_reference(const SonicNode& reference, std::string_view table) {
    std::string name = reference.get_text();
    if (name.starts_with('[') && name.ends_with(']')) {
      name.pop_back();
      name.erase(0, name.find_last_of("[|:") + 1);
    }
    if (name.empty() || is_same_name(name, "null")) return {};
    SonicNode target = tables_[table][name];
    if (target) return target;
    if (!tables_[table] && !is_full_config_) {
      device_.add_unchecked_item(std::format("what {} holds: the table is not in the files", table));
    } else {
      device_.add_dangling_reference(std::format("{} has no entry '{}'", table, name),
                                     reference.get_location());
    }
    return {};
  }

  static std::map<int, Located<int>> parse_number_map(const SonicNode& map, int max_key) {
    std::map<int, Located<int>> numbers;
    for (const SonicNode& entry : map.get_members()) {
      const ConfigLine keys({entry.get_key()}, entry.get_location().source);
      for (const int key : keys.parse_integer_list("a key of " + map.get_location().key, max_key))
        numbers[key] = make_located(entry.parse_integer(kSonicClassCount - 1), entry.get_location());
    }
    return numbers;
  }

  /// Fills `classes` from `map`; code points absent from `map` are assigned to class 0.
  template <std::size_t Count>
  static void fill_class_map(const SonicNode& map, std::array<OptionalLocated<int>, Count>& classes) {
    if (!map) return;
    classes.fill(make_located(0, map.get_location(), "the map leaves it out"));
    for (const auto& [key, value] : parse_number_map(map, Count - 1)) classes[key] = value;
  }

  void read_classification(const SonicPort& entries, QosPort& port) {
    const SonicNode pcp_map = entries.qos_map_entry["dot1p_to_tc_map"];
    SonicNode dscp_map = entries.qos_map_entry["dscp_to_tc_map"];
    if (!dscp_map && !pcp_map) dscp_map = tables_["PORT_QOS_MAP"]["global"]["dscp_to_tc_map"];
    fill_class_map(resolve_reference(dscp_map, "DSCP_TO_TC_MAP"), port.class_by_dscp);
    fill_class_map(resolve_reference(pcp_map, "DOT1P_TO_TC_MAP"), port.class_by_pcp);
    if (dscp_map) {
      port.trust_mode = make_located(pcp_map ? TrustMode::Both : TrustMode::Dscp, dscp_map.get_location());
    } else if (pcp_map) {
      port.trust_mode = make_located(TrustMode::Pcp, pcp_map.get_location());
    } else if (is_full_config_ || tables_["DSCP_TO_TC_MAP"]) {
      if (!is_full_config_ && !tables_["PORT_QOS_MAP"]) return;
      port.trust_mode = make_located(TrustMode::Neither, port.location);
      port.set_single_class(make_located(0, port.location, "no dscp_to_tc_map is bound to the port",
                                         "name a DSCP_TO_TC_MAP as dscp_to_tc_map in PORT_QOS_MAP"));
    }
  }

  void read_port(const SonicPort& entries, QosPort& port) {
    read_classification(entries, port);
    if (const SonicNode mtu = entries.port_entry["mtu"])
      port.mtu = make_located(mtu.parse_bytes(), mtu.get_location());
    port.rate = parse_port_speed(entries.port_entry["speed"].get_text());
    if (entries.cable_length_entry) {
      std::string length_meters = to_lower_case(entries.cable_length_entry.get_text());
      if (length_meters.ends_with('m')) length_meters.pop_back();
      const ConfigLocation location = entries.cable_length_entry.get_location();
      port.cable_length = make_located(
          Length(ConfigLine({length_meters}, location.source).parse_number(location.key)), location);
    }
    port.dcbx_willing = make_located(false, port.location);
    if (entries.qos_map_entry["tc_to_dscp_map"])
      device_.add_unchecked_item("the effect of tc_to_dscp_map on later hops");
    read_watchdog(entries, port);
    read_classes(entries, port);
    const bool has_ecn_class = std::ranges::any_of(port.classes, is_setting_enabled, &QosClass::ecn_enabled);
    port.is_roce_port = entries.qos_map_entry["pfc_enable"] || entries.qos_map_entry["pfc_to_queue_map"] ||
                        entries.qos_map_entry["pfcwd_sw_enable"] ||
                        (has_ecn_class && port.rate >= kMinSonicDataPortRate);
  }

  void read_watchdog(const SonicPort& entries, QosPort& port) {
    if (entries.watchdog_entry) {
      const SonicNode action = entries.watchdog_entry["action"];
      port.watchdog_enabled = action.equals_text("alert")
                                  ? make_located(false, action.get_location(), "its action is only to alert")
                                  : make_located(true, entries.watchdog_entry.get_location());
      if (const SonicNode time = entries.watchdog_entry["detection_time"])
        port.watchdog_timeout = seconds(time.parse_number() / 1000);
    } else if (tables_["PFC_WD"]) {
      port.watchdog_enabled =
          make_located(false, tables_["PFC_WD"].get_location(), "PFC_WD leaves the port out");
    } else if (const SonicNode status = metadata_["default_pfcwd_status"];
               is_full_config_ && !status.equals_text("enable")) {
      port.watchdog_enabled = make_located(
          false, (status ? status : tables_["DEVICE_METADATA"]).get_location(), "there is no PFC_WD table");
    }
  }

  OptionalLocated<bool> find_lossless_state(const SonicNode& pfc, const std::vector<int>& enabled,
                                            int priority, const QosPort& port) const {
    if (std::ranges::contains(enabled, priority)) return make_located(true, pfc.get_location());
    if (!is_full_config_ && !tables_["PORT_QOS_MAP"]) return std::nullopt;
    return make_located(false, pfc ? pfc.get_location() : port.location,
                        enabled.empty() ? "the port has no pfc_enable" : "pfc_enable is " + pfc.get_text());
  }

  void read_classes(const SonicPort& entries, QosPort& port) {
    const auto read_bound_map = [&](const char* field, const char* table) {
      return parse_number_map(resolve_reference(entries.qos_map_entry[field], table), kSonicClassCount - 1);
    };
    const auto queues = read_bound_map("tc_to_queue_map", "TC_TO_QUEUE_MAP");
    const auto priority_groups = read_bound_map("tc_to_pg_map", "TC_TO_PRIORITY_GROUP_MAP");
    const auto queue_by_priority = read_bound_map("pfc_to_queue_map", "MAP_PFC_PRIORITY_TO_QUEUE");
    const auto group_by_priority = read_bound_map("pfc_to_pg_map", "PFC_PRIORITY_TO_PRIORITY_GROUP_MAP");
    const SonicNode pfc = entries.qos_map_entry["pfc_enable"];
    const std::vector<int> enabled = pfc.parse_priorities();
    if (!enabled.empty() && (queues.empty() || priority_groups.empty()))
      device_.add_unchecked_item(
          "queues and priority groups where no map is bound: taken to equal the class");

    for (int number = 0; number < kSonicClassCount; ++number) {
      const auto map_class = [&](const std::map<int, Located<int>>& map) {
        return map.contains(number) ? map.at(number).value : (map.empty() ? number : 0);
      };
      const int group = map_class(priority_groups);
      QosClass& qos_class = port.classes.emplace_back(QosClass{
          std::format("traffic class {}", number), std::to_string(number), group, map_class(queues)});
      for (const int priority : enabled) {
        if (group_by_priority.contains(priority) && group_by_priority.at(priority).value == group)
          qos_class.priority = priority;
      }
      qos_class.lossless = find_lossless_state(pfc, enabled, qos_class.priority, port);
      if (!is_setting_enabled(qos_class.lossless) && std::ranges::contains(enabled, number) &&
          priority_groups.contains(number)) {
        qos_class.lossless =
            make_located(false, priority_groups.at(number).location,
                         std::format("it is put in priority group {}, which has no PFC", group),
                         std::format("map it to priority group {}", number));
      }
      if (const auto paused_queue = queue_by_priority.find(qos_class.priority);
          paused_queue != queue_by_priority.end()) {
        qos_class.honors_pfc =
            make_located(paused_queue->second.value == qos_class.queue_index, paused_queue->second.location,
                         std::format("a pause for priority {} stops queue {}", qos_class.priority,
                                     paused_queue->second.value),
                         std::format("map priority {} to queue {} in MAP_PFC_PRIORITY_TO_QUEUE",
                                     qos_class.priority, qos_class.queue_index));
      }
      read_class_watchdog(entries.qos_map_entry["pfcwd_sw_enable"], qos_class);
      read_queue(entries.queues[qos_class.queue_index], port, qos_class);
      // Also read the buffer profile if PFC is disabled on the port but the profile has an xoff value.
      const SonicNode& buffer = entries.priority_groups[group];
      if (!is_setting_disabled(qos_class.lossless) ||
          (enabled.empty() && resolve_reference(buffer["profile"], "BUFFER_PROFILE")["xoff"]))
        read_buffer_profile(buffer, port, qos_class);
    }
  }

  static void read_class_watchdog(const SonicNode& list, QosClass& qos_class) {
    if (!list || !is_setting_enabled(qos_class.lossless) ||
        std::ranges::contains(list.parse_priorities(), qos_class.priority))
      return;
    qos_class.watchdog_enabled = make_located(
        false, list.get_location(), std::format("pfcwd_sw_enable leaves priority {} out", qos_class.priority),
        std::format("add {} to pfcwd_sw_enable in PORT_QOS_MAP", qos_class.priority));
  }

  void read_queue(const SonicNode& queue, const QosPort& port, QosClass& qos_class) {
    const SonicNode scheduler = resolve_reference(queue["scheduler"], "SCHEDULER");
    if (const SonicNode type = scheduler["type"])
      qos_class.strict_priority = make_located(type.equals_text("strict"), type.get_location());
    if (const SonicNode weight = scheduler["weight"]) qos_class.scheduler_weight = weight.parse_number();
    if (!is_full_config_ && !tables_["QUEUE"]) return;
    const ConfigLocation location = queue ? queue.get_location() : port.location;
    if (!queue["scheduler"]) qos_class.strict_priority = make_located(false, location, "it has no scheduler");
    if (!queue["wred_profile"]) {
      qos_class.ecn_enabled = make_located(false, location, "it has no wred_profile");
    } else if (const SonicNode profile = resolve_reference(queue["wred_profile"], "WRED_PROFILE")) {
      read_wred_profile(profile, qos_class);
    }
  }

  /// Sets `ecn_enabled` and `ecn_curve` of `qos_class` from the green thresholds of `profile`, because
  /// packets are green unless a policer recolors them.
  void read_wred_profile(const SonicNode& profile, QosClass& qos_class) {
    const SonicNode mode = profile["ecn"];
    const SonicNode enabled = profile["wred_green_enable"];
    if (!mode.equals_text("ecn_all") && !to_lower_case(mode.get_text()).contains("green")) {
      qos_class.ecn_enabled = make_located(false, (mode ? mode : profile).get_location(),
                                           "its WRED profile does not mark green packets",
                                           R"(set "ecn": "ecn_all" in that profile)");
    } else if (enabled.equals_text("false")) {
      qos_class.ecn_enabled =
          make_located(false, enabled.get_location(), "its WRED profile is off for green packets",
                       R"(set "wred_green_enable": "true" in that profile)");
    } else {
      qos_class.ecn_enabled = make_located(true, mode.get_location());
      if (!enabled) device_.add_unchecked_item("whether WRED is on: a profile has no wred_green_enable");
    }
    const SonicNode min_threshold = profile["green_min_threshold"];
    const SonicNode max_threshold = profile["green_max_threshold"];
    const SonicNode percent = profile["green_drop_probability"];
    if (!min_threshold || !max_threshold) return;
    qos_class.ecn_curve = make_located(EcnMarkingCurve{{min_threshold.parse_number()},
                                                       {max_threshold.parse_number()},
                                                       percent ? percent.parse_integer(100) / 100.0 : 1},
                                       min_threshold.get_location());
  }

  void read_buffer_profile(const SonicNode& group, const QosPort& port, QosClass& qos_class) {
    const SonicNode profile = resolve_reference(group["profile"], "BUFFER_PROFILE");
    const bool is_dynamic = metadata_["buffer_model"].equals_text("dynamic") ||
                            group["profile"].equals_text("null") ||
                            profile["headroom_type"].equals_text("dynamic");
    const SonicNode pool = profile ? resolve_reference(profile["pool"], "BUFFER_POOL")
                                   : tables_["BUFFER_POOL"]["ingress_lossless_pool"];
    const auto set_dynamic_threshold = [&](Bytes xon, double alpha, const ConfigLocation& location) {
      qos_class.alpha = make_located(alpha, location);
      if (pool["size"])
        qos_class.xoff_threshold =
            make_located(XoffThreshold{xon, pool["size"].parse_bytes(), alpha}, location);
    };
    const auto parse_optional_size = [](const SonicNode& node) {
      return node ? std::optional(node.parse_bytes()) : std::nullopt;
    };
    qos_class.ingress_buffer = {parse_optional_size(profile["size"]), parse_optional_size(profile["xon"]),
                                parse_optional_size(profile["xon_offset"]),
                                parse_optional_size(pool["size"])};
    const Bytes xon = qos_class.ingress_buffer.xon_threshold.value_or(Bytes());
    if (const SonicNode exponent = profile["dynamic_th"]) {
      set_dynamic_threshold(xon, exponent.parse_alpha(), exponent.get_location());
    } else if (const SonicNode static_threshold = profile["static_th"]) {
      qos_class.xoff_threshold =
          make_located(XoffThreshold{xon + static_threshold.parse_bytes()}, static_threshold.get_location());
    }

    if (const SonicNode xoff = profile["xoff"]) {
      qos_class.headroom = make_located(xoff.parse_bytes(), xoff.get_location());
      if (const SonicNode shared_headroom = pool["xoff"]; shared_headroom &&
                                                          shared_headroom.parse_number() > 0 &&
                                                          shared_headroom.parse_bytes() < xoff.parse_bytes())
        qos_class.headroom = make_located(shared_headroom.parse_bytes(), shared_headroom.get_location(),
                                          "that is the whole shared headroom pool");
    } else if (profile && !profile["headroom_type"].equals_text("dynamic")) {
      if (!is_setting_enabled(qos_class.lossless)) return;
      qos_class.headroom =
          make_located(Bytes(), group.get_location(), "its priority group has a lossy profile, with no xoff",
                       "give the priority group a lossless profile");
    } else if (is_dynamic) {
      if (group || is_setting_enabled(qos_class.lossless))
        qos_class.headroom_cable_length = port.cable_length;
    } else if (is_setting_enabled(qos_class.lossless) && !group && is_full_config_ &&
               headroom_rows_.empty() && has_lossless_group()) {
      qos_class.headroom =
          make_located(Bytes(), qos_class.lossless->location, "BUFFER_PG has no entry for its priority group",
                       "give the priority group a lossless profile in BUFFER_PG");
    } else if (is_setting_enabled(qos_class.lossless) && port.rate && port.cable_length &&
               !headroom_rows_.empty()) {
      const auto row = std::ranges::find_if(headroom_rows_, [&](const HeadroomRow& candidate) {
        return candidate.rate == *port.rate && candidate.cable_length == port.cable_length->value;
      });
      if (row == headroom_rows_.end()) {
        qos_class.headroom = make_located(Bytes(), port.cable_length->location,
                                          "the headroom table has no row for its speed and cable",
                                          "provide a length that the table lists, or add a row");
        return;
      }
      qos_class.headroom = make_located(row->xoff, row->location);
      if (row->buffer_threshold <= kMaxAlphaExponent)
        return set_dynamic_threshold(row->xon, std::exp2(row->buffer_threshold), row->location);
      qos_class.xoff_threshold =
          make_located(XoffThreshold{row->xon + Bytes(row->buffer_threshold)}, row->location);
    }
  }

  /// For each key such as "Vlan10|Ethernet0", calls `visit` with the name before the '|' and the port after
  /// it.
  template <class Visit>
  void for_each_member(std::string_view table, Visit visit) {
    for (const SonicNode& entry : tables_[table].get_members()) {
      const std::vector<std::string> parts = split_trimmed(entry.get_key(), '|');
      if (parts.size() != 2) continue;
      const auto port = std::ranges::find(device_.ports, parts[1], &QosPort::name);
      if (port != device_.ports.end()) visit(parts[0], *port);
    }
  }

  /// Reads port channel MTUs, access VLANs and VLAN MTUs. A port channel's MTU overrides the MTUs of its
  /// members.
  void read_port_channels_and_vlans() {
    for_each_member("PORTCHANNEL_MEMBER", [&](const std::string& channel, QosPort& port) {
      if (const SonicNode mtu = tables_["PORTCHANNEL"][channel]["mtu"])
        port.mtu = make_located(mtu.parse_bytes(), mtu.get_location());
    });
    for_each_member("VLAN_MEMBER",
                    [](const std::string& vlan, QosPort& port) { port.access_vlan = parse_vlan_name(vlan); });
    for (const SonicNode& vlan : tables_["VLAN"].get_members()) {
      if (const auto number = parse_vlan_name(vlan.get_key()); number && vlan["mtu"])
        device_.vlan_mtus[*number] = make_located(vlan["mtu"].parse_bytes(), vlan["mtu"].get_location());
    }
  }

  /// Returns true if any BUFFER_PG entry has a profile with xoff. False indicates that the switch has not yet
  /// generated the profiles from its headroom table.
  bool has_lossless_group() {
    return std::ranges::any_of(tables_["BUFFER_PG"].get_members(), [&](const SonicNode& group) {
      return static_cast<bool>(resolve_reference(group["profile"], "BUFFER_PROFILE")["xoff"]);
    });
  }

  void read_load_balancing() {
    if (const SonicNode profile = tables_["ARS_PROFILE"]) {
      device_.load_balancing = make_located(LoadBalancing::Flowlet, profile.get_location());
    } else if (is_full_config_) {
      device_.load_balancing = make_located(LoadBalancing::Ecmp, tables_["DEVICE_METADATA"].get_location());
    }
    for (const SonicNode& object : tables_["ARS_OBJECT"].get_members()) {
      const bool per_packet = object["assign_mode"].get_text().starts_with("per_packet");
      device_.load_balancing =
          make_located(per_packet ? LoadBalancing::Adaptive : LoadBalancing::Flowlet, object.get_location());
      if (const SonicNode gap = object["flowlet_idle_time"])
        device_.flowlet_gap = microseconds(gap.parse_number());
    }
  }

  SonicNode tables_;
  SonicNode metadata_;
  /// True for a full config_db.json, in which absent features are disabled.
  bool is_full_config_;
  std::span<const HeadroomRow> headroom_rows_;
  std::vector<SonicPort> ports_;
  std::map<std::string, std::size_t> port_indices_;
  QosDevice device_{QosFormat::Sonic};
};

}  // namespace

std::vector<DocumentNode> extract_sonic_tables(DocumentNode file) {
  std::vector<DocumentNode> tables;
  for (DocumentNode& member : file.children) {
    const auto separator_index = member.key.find('|');
    const std::string name = member.key.substr(0, separator_index);
    if (std::ranges::none_of(kSonicTableNames,
                             [&](std::string_view table_name) { return name == table_name; }))
      continue;
    if (!member.has_kind(DocumentNode::Kind::Table))
      throw InputError(member.get_location(), std::format("{} is not a table", name),
                       "export the file again");
    if (separator_index == std::string::npos) {
      tables.push_back(std::move(member));
      continue;
    }
    auto table = std::ranges::find(tables, name, &DocumentNode::key);
    if (table == tables.end()) table = tables.insert(table, {DocumentNode::Kind::Table, name, member.value});
    DocumentNode& entry =
        table->children.emplace_back(member.find_member("value") ? *member.find_member("value") : member);
    entry.key = member.key.substr(separator_index + 1);
  }
  return tables;
}

QosDevice read_sonic_config(std::vector<DocumentNode> tables, std::span<const HeadroomRow> rows) {
  const DocumentNode root{.kind = DocumentNode::Kind::Table, .children = std::move(tables)};
  return SonicReader(root, rows).read_device();
}

}  // namespace fabricast::formats
