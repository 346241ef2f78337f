#include "formats/qos/host_settings.hpp"

#include <algorithm>
#include <format>
#include <utility>

#include "base/quantity_format.hpp"
#include "base/strings.hpp"
#include "formats/qos/config_lines.hpp"
#include "formats/qos/host_lines.hpp"
#include "formats/text/tokenizer.hpp"

namespace fabricast::formats {
namespace {

constexpr int kMaxTos = 255;
constexpr int kMaxDcqcnValue = 10'000'000;
/// NCCL's sentinel for an unset variable.
constexpr std::string_view kNcclUnsetValue = "-1";

/// Tokenizes `text`, treating shell, YAML, JSON and Python punctuation as whitespace.
ConfigLine tokenize_host_line(std::string_view text, const Location& source_location) {
  return {tokenize_config_line(text, "=:,;'\"[](){}\\<>"), source_location};
}

/// Parses a decimal or hexadecimal integer, as NCCL does.
Located<int> parse_host_number(std::string_view name, std::string_view text, int min_value, int max_value,
                               const Location& source_location) {
  if (text.ends_with('.')) text.remove_suffix(1);
  const auto value = text.starts_with("0x") ? parse_token<int>(text.substr(2), 16) : parse_token<int>(text);
  if (!value || *value < min_value || *value > max_value) {
    throw InputError(source_location, std::format("{} is {}", name, quote_token(text)),
                     std::format("write an integer from {} to {}", min_value, max_value));
  }
  return make_located(*value, {source_location, std::format("{}={}", name, *value)});
}

class HostReader {
 public:
  HostReader(HostSettings& host, std::string prefix)
      : host_settings_(host), port_name_prefix_(std::move(prefix)) {}

  void read_line(std::string_view text, const Location& source_location) {
    source_location_ = source_location;
    const std::string_view command_text = trim_whitespace(strip_prompt(text));
    if (command_text.starts_with('#')) return;
    const ConfigLine line =
        tokenize_host_line(command_text.substr(0, command_text.find(" #")), source_location);
    log_host_name_ = command_text.contains("NCCL INFO") ? line.get_token() : "";
    if (line.starts_with_keyword("if")) ++conditional_depth_;
    const bool is_print_only = (line.starts_with_keyword("echo") || line.starts_with_keyword("printf")) &&
                               !contains_any(command_text, {">", "|"});
    if (!is_print_only && contains_any(command_text, {"=", ":", "by environment", "ENV "}))
      read_nccl_variables(line, command_text.contains('='));
    for (auto name = line.match_prefix("unset"); name && !name->get_token().empty();
         name = name->drop_tokens())
      assign_nccl_variable(name->get_token(), kNcclUnsetValue);
    read_link_mtus(line);
    read_sysfs_values(line);
    if (line.has_keyword("fi") && conditional_depth_ > 0) --conditional_depth_;
  }

  bool has_settings() const { return has_settings_; }

 private:
  void assign_nccl_variable(std::string_view name, std::string_view value) {
    // Do not apply NCCL_IB_DISABLE or NCCL_NET inside an `if`, where they are assumed to be debugging
    // options. Other conditional assignments are applied as the script's defaults.
    if (conditional_depth_ > 0 && (name == "NCCL_IB_DISABLE" || name == "NCCL_NET")) {
      host_settings_.conditional_variables.emplace(name);
      return;
    }
    set_nccl_variable(name, value, source_location_, host_settings_);
    if (name == "NCCL_IB_TC" && host_settings_.nccl_tos)
      host_settings_.nccl_tos_by_host[make_source_key(log_host_name_)] = *host_settings_.nccl_tos;
  }

  void read_nccl_variables(const ConfigLine& line, bool has_assignment) {
    // Kubernetes manifests put the name and the value on separate lines.
    if (const auto value = line.find_tokens_after("value"); value && !pending_variable_.empty())
      assign_nccl_variable(pending_variable_, value->get_token());
    pending_variable_.clear();
    for (ConfigLine next = line; !next.get_token().empty(); next = next.drop_tokens()) {
      if (!next.get_token().starts_with("NCCL_")) continue;
      has_settings_ = true;
      if (!host_settings_.nccl_file) host_settings_.nccl_file = Location{source_location_.file};
      ConfigLine value = next.drop_tokens();
      value =
          value.match_prefix("set by environment to").value_or(value.match_prefix("value").value_or(value));
      // For ${X:-4}, assign the default value 4. Assign nothing for `-x NAME`, which only forwards a
      // variable, for "$X", or for a name in plain text.
      if (const auto fallback = value.match_prefix("$");
          fallback && fallback->get_token(1).starts_with('-')) {
        assign_nccl_variable(next.get_token(), fallback->get_token(1).substr(1));
      } else if (value.get_token().empty()) {
        pending_variable_ = next.get_token();
      } else if (value.get_token().find_first_of("0123456789") == 0 || next.starts_with_keyword("NCCL_NET") ||
                 (has_assignment && line.get_tokens().size() <= 3 && !value.get_token().starts_with('$'))) {
        assign_nccl_variable(next.get_token(), value.get_token());
      } else if (has_assignment) {
        host_settings_.shell_expanded_variables.emplace(next.get_token());
      }
    }
  }

  void read_link_mtus(const ConfigLine& line) {
    const auto record_mtu = [&](PerSourceValues& values, std::string_view owner, const ConfigLine& value,
                                std::string_view name) {
      const auto size = parse_bounded_count(value.get_token(), 16384);
      if (!size) return;
      has_settings_ = true;
      values[make_source_key(owner.empty() ? format_line_label() : std::string(owner))] =
          make_located(static_cast<int>(*size), {source_location_, std::format("{} {}", name, *size)});
    };
    if (const auto device = line.match_prefix("hca_id")) adapter_name_ = device->get_token();
    if (const auto active = line.match_prefix("active_mtu"))
      record_mtu(host_settings_.active_mtu_by_adapter, std::exchange(adapter_name_, ""), *active,
                 "active_mtu");
    if (const auto mtu = line.find_tokens_after("mtu"); mtu && !find_interface_name(line).empty())
      record_mtu(host_settings_.mtu_by_interface, find_interface_name(line), *mtu, "mtu");
  }

  /// Returns the interface name in a configuration command or in the output of `ip link` or ifconfig.
  static std::string_view find_interface_name(const ConfigLine& line) {
    if (const auto set = line.find_tokens_after("set"); set && line.has_keyword("ip"))
      return set->find_tokens_after("dev").value_or(*set).get_token();
    if (const auto name = line.find_tokens_after("ifconfig")) return name->get_token();
    return line.has_keyword("qdisc") ? line.get_token(1)
                                     : (line.has_keyword("flags") ? line.get_token() : "");
  }

  PerSourceValues::key_type make_source_key(std::string_view name) const {
    return {source_location_.file, std::string(port_name_prefix_).append(name)};
  }
  std::string format_line_label() const { return std::format("line {}", source_location_.line); }

  /// Reads sysfs values from `echo N > FILE`, from the output of `grep` or mlxconfig, or from `cat FILE` with
  /// the value on the next line.
  void read_sysfs_values(const ConfigLine& line) {
    if (const auto tos = line.find_tokens_after("tclass"); tos && line.has_keyword("global")) {
      const std::string path =
          line.starts_with_keyword("global") ? pending_path_ : to_lower_case(line.get_token());
      set_sysfs_value(path.ends_with("/traffic_class") ? path : format_line_label() + "/traffic_class",
                      tos->get_token());
    }
    if (const auto tos = line.find_tokens_after("-t"); tos && line.has_keyword("cma_roce_tos"))
      set_sysfs_value("cma_roce_tos", tos->get_token());
    if (line.get_tokens().size() == 1 && !pending_path_.empty())
      set_sysfs_value(pending_path_, line.get_token());
    pending_path_.clear();
    const auto echo_value = line.find_tokens_after("echo");
    for (ConfigLine next = line; !next.get_token().empty(); next = next.drop_tokens()) {
      const std::string path = to_lower_case(next.get_token());
      if (line.has_keyword("cat")) {
        pending_path_ = path;
      } else {
        set_sysfs_value(path, echo_value ? echo_value->get_token() : next.get_token(1));
      }
    }
  }

  void set_sysfs_value(std::string_view path, std::string_view value) {
    if (value.find_first_of("0123456789") != 0) return;
    if (path.ends_with("_p1")) path.remove_suffix(3);
    const std::string_view name = path.substr(path.find_last_of('/') + 1);
    const auto parse_value = [&](int max_value) {
      has_settings_ = true;
      return parse_host_number(name, value, 0, max_value, source_location_);
    };
    if (name == "traffic_class")
      host_settings_.forced_tos = host_settings_.forced_tos_by_nic[make_source_key(path)] =
          parse_value(kMaxTos);
    if (name == "cma_roce_tos") host_settings_.rdma_cm_tos = parse_value(kMaxTos);
    if (name == "cnp_dscp") host_settings_.cnp_dscp = parse_value(kDscpValueCount - 1);
    if (name == "cnp_802p_prio") host_settings_.cnp_priority = parse_value(kQosPriorityCount - 1);
    for (const DcqcnFile& file : kDcqcnFiles) {
      if (name == file.name) host_settings_.dcqcn_parameters[file.name] = parse_value(kMaxDcqcnValue);
    }
    if (const auto priority = parse_bounded_count(name, kQosPriorityCount - 1)) {
      for (const auto& [directory, states] : {std::pair("roce_np/enable/", &host_settings_.np_enabled),
                                              std::pair("roce_rp/enable/", &host_settings_.rp_enabled)}) {
        if (!path.contains(directory)) continue;
        const std::string key = std::format("{}{}", directory, name);
        host_settings_.ecn_enable_by_path[make_source_key(path)] =
            make_located(parse_value(1).value, {source_location_, key});
        (*states)[*priority] = is_enabled_on_all_nics(key);
      }
    }
  }

  Located<bool> is_enabled_on_all_nics(const std::string& key) const {
    for (const auto& [nic, state] : host_settings_.ecn_enable_by_path) {
      if (state.value == 0 && state.location.key == key) return make_located(false, state.location);
    }
    return make_located(true, {source_location_, key});
  }

  HostSettings& host_settings_;
  std::string port_name_prefix_;
  Location source_location_;
  int conditional_depth_ = 0;
  /// An NCCL variable and a sysfs path whose values may follow on the next line.
  std::string pending_variable_;
  std::string pending_path_;
  /// The host that wrote the current log line, and the current adapter in ibv_devinfo output.
  std::string log_host_name_;
  std::string adapter_name_;
  bool has_settings_ = false;
};

}  // namespace

design::FabricValue DcqcnFile::to_fabric_value(int number) const {
  const double amount = offset + (scale_factor * number);
  switch (unit) {
    case Unit::Count:
      return number;
    case Unit::Fraction:
      return amount;
    case Unit::Byte:
      return Bytes::from_double(amount);
    case Unit::Microsecond:
      return microseconds(amount);
    case Unit::MegabitPerSecond:
      return Rate(amount * 1e6 / 8);
  }
  std::unreachable();
}

int DcqcnFile::to_sysfs_value(const design::FabricValue& value) const {
  const double amount = [&]() -> double {
    switch (unit) {
      case Unit::Count:
        return std::get<int>(value);
      case Unit::Fraction:
        return std::get<double>(value);
      case Unit::Byte:
        return std::get<Bytes>(value).to_double();
      case Unit::Microsecond:
        return to_microseconds(std::get<Duration>(value));
      case Unit::MegabitPerSecond:
        return std::get<Rate>(value) / gigabits_per_second(1e-3);
    }
    std::unreachable();
  }();
  const double steps = (amount - offset) / scale_factor;
  return static_cast<int>(
      std::lround(std::clamp(steps, steps > 0 ? 1.0 : 0.0, static_cast<double>(kMaxDcqcnValue))));
}

void set_nccl_variable(std::string_view name, std::string_view value, const Location& source_location,
                       HostSettings& host) {
  const auto parse_value = [&](int min_value, int max_value) {
    return value == kNcclUnsetValue ? OptionalLocated<int>()
                                    : parse_host_number(name, value, min_value, max_value, source_location);
  };
  if (is_same_name(name, "NCCL_IB_TC")) host.nccl_tos = parse_value(0, kMaxTos);
  if (is_same_name(name, "NCCL_IB_FIFO_TC")) host.nccl_control_tos = parse_value(0, kMaxTos);
  if (is_same_name(name, "NCCL_IB_SL")) host.nccl_service_level = parse_value(0, 15);
  if (is_same_name(name, "NCCL_IB_QPS_PER_CONNECTION")) host.qp_count = parse_value(1, 128);
  const auto set_rdma_disabled = [&](bool is_disabled, std::string_view setting) {
    if (is_disabled) {
      host.nccl_rdma_disabled = make_located(true, {source_location, std::string(setting)});
    } else if (host.nccl_rdma_disabled && host.nccl_rdma_disabled->location.key == setting) {
      host.nccl_rdma_disabled.reset();
    }
  };
  if (is_same_name(name, "NCCL_IB_DISABLE"))
    set_rdma_disabled(parse_value(0, 1).value_or(Located<int>()).value == 1, "NCCL_IB_DISABLE=1");
  if (is_same_name(name, "NCCL_NET")) set_rdma_disabled(is_same_name(value, "socket"), "NCCL_NET=Socket");
}

void select_host_mtus(std::span<const QosDevice> devices, HostSettings& host) {
  const auto is_roce_port = [&](const std::string& name) {
    return std::ranges::any_of(devices, [&](const QosDevice& device) {
      return device.is_nic() && std::ranges::contains(device.ports, name, &QosPort::name);
    });
  };
  for (const auto& [values, selected_mtu] : {std::pair(&host.mtu_by_interface, &host.mtu),
                                             std::pair(&host.active_mtu_by_adapter, &host.active_mtu)}) {
    const auto is_non_roce_port = [&](const auto& link) { return !is_roce_port(link.first.second); };
    const bool has_roce_port = !std::ranges::all_of(*values, is_non_roce_port);
    if (has_roce_port) std::erase_if(*values, is_non_roce_port);
    for (const auto& [link, mtu] : *values) {
      const Bytes size(mtu.value);
      if (!*selected_mtu || (has_roce_port ? size < (*selected_mtu)->value : size > (*selected_mtu)->value))
        *selected_mtu = make_located(size, mtu.location);
    }
  }
}

bool read_host_settings(std::string_view text, const std::string& file, HostSettings& host) {
  bool found_settings = false;
  for (const HostLines& host_lines : split_lines_by_host(text)) {
    HostReader reader(host, host_lines.port_name_prefix);
    for (const auto& [line, number] : host_lines.numbered_lines) {
      // As an optimization for large logs, skip NCCL INFO lines that contain no NCCL_ variable name.
      if (!line.contains("NCCL INFO") || line.contains("NCCL_")) reader.read_line(line, {file, number});
    }
    found_settings = found_settings || reader.has_settings();
  }
  return found_settings;
}

}  // namespace fabricast::formats
