// Source: python/mlnx_qos in github.com/Mellanox/mlnx-tools, which prints the full state after every change.
#include "formats/qos/mlnx_qos.hpp"

#include <algorithm>
#include <format>

#include "base/strings.hpp"
#include "formats/qos/config_lines.hpp"
#include "formats/qos/host_lines.hpp"
#include "formats/text/tokenizer.hpp"

namespace fabricast::formats {
namespace {

bool has_mlnx_output(std::string_view text) {
  return contains_any(to_lower_case(text),
                      {"priority trust state", "pfc configuration:", "dscp2prio mapping", "dcbx mode:"});
}

/// Tokenizes `text`, treating colons, equals signs and quotes as whitespace.
ConfigLine tokenize_mlnx_line(std::string_view text, const Location& source_location) {
  return {tokenize_config_line(strip_prompt(text), ":='\""), source_location};
}

class MlnxReader {
 public:
  explicit MlnxReader(bool has_output) : has_command_output_(has_output) {}

  void read_line(const ConfigLine& line) {
    location_ = {line.get_location().source};
    const auto command = std::ranges::find_if(
        line.get_tokens(), [](const std::string& token) { return token.ends_with("mlnx_qos"); });
    if (command != line.get_tokens().end()) {
      if (line.get_token().starts_with('#') && !has_command_output_) return;
      const auto name =
          line.has_keyword("-i") ? line.find_tokens_after("-i") : line.find_tokens_after("--interface");
      if (name) port_name_ = name->get_token();
      if (name && !has_command_output_) read_command(line);
      is_query_only_ = name && name->get_tokens().size() == 1 && command + 3 == line.get_tokens().end();
    } else if (line.has_keyword("lldpad") && line.has_keyword("overwrite")) {
      lldpad_dcbx_willing_ =
          make_located(true, location_, "lldpad is running", "stop lldpad, or set it not to be willing");
    } else if (has_command_output_) {
      read_output_line(line);
    }
  }

  QosDevice take_device() {
    for (QosPort& port : device_.ports) {
      if (lldpad_dcbx_willing_) port.dcbx_willing = lldpad_dcbx_willing_;
      if (!has_command_output_) continue;
      const bool is_unmapped =
          port.trust_mode && port.trust_mode->value == TrustMode::Dscp && !port.class_by_dscp.front();
      if (!port.classes.front().lossless) {
        throw InputError(port.location.source, "this output of mlnx_qos has no row of enabled PFC priorities",
                         "provide the complete output of `mlnx_qos -i PORT`");
      }
      if (is_unmapped)
        device_.add_unchecked_item("the priority of each DSCP: the output has no dscp2prio mapping");
    }
    return std::move(device_);
  }

 private:
  QosPort& start_port() {
    std::string name = port_name_.empty() ? std::format("NIC {}", device_.ports.size() + 1) : port_name_;
    // Output of a modifying command replaces the port's previous state. A repeated query (`is_query_only_`)
    // may come from another host, so it adds a port.
    if (!is_query_only_) {
      std::erase_if(device_.ports, [&](const QosPort& port) {
        return port.name == name || port.name.starts_with(name + " (");
      });
    } else if (std::ranges::contains(device_.ports, name, &QosPort::name)) {
      name += std::format(" (line {})", location_.source.line);
    }
    QosPort& port = add_qos_port(device_, name, location_);
    port.is_roce_port = true;
    port.classes = make_numbered_classes("priority");
    for (int pcp = 0; pcp < kQosPriorityCount; ++pcp) port.class_by_pcp[pcp] = make_located(pcp, location_);
    port_name_.clear();
    traffic_class_line_.reset();
    buffer_sizes_.reset();
    return port;
  }

  /// Returns the last port. Starts a new port first if there is none or if `has_section` is true for the last
  /// port.
  QosPort& get_or_start_port(bool (*has_section)(const QosPort&)) {
    return device_.ports.empty() || has_section(device_.ports.back()) ? start_port() : device_.ports.back();
  }

  void set_trust_mode(const ConfigLine& mode, QosPort& port) const {
    if (mode.starts_with_keyword("none") || mode.starts_with_keyword("is")) return;
    if (!mode.starts_with_keyword("dscp") && !mode.starts_with_keyword("pcp"))
      mode.reject_token("the trust state", "dscp or pcp");
    port.trust_mode =
        make_located(mode.starts_with_keyword("dscp") ? TrustMode::Dscp : TrustMode::Pcp, location_);
  }

  void set_dcbx_willing(bool by_firmware, QosPort& port) const {
    port.dcbx_willing = make_located(by_firmware, location_, "DCBX is under the firmware's control",
                                     "`mlnx_qos -i PORT --dcbx os`");
  }

  void set_cable_length(const ConfigLine& length_meters, QosPort& port) const {
    for (QosClass& qos_class : port.classes)
      qos_class.headroom_cable_length =
          make_located(Length(length_meters.parse_integer("the cable length", 65535)), location_);
  }

  static std::vector<int> parse_per_priority_values(const ConfigLine& row, std::string_view name,
                                                    int max_value) {
    std::vector<int> values = row.parse_integer_list(name, max_value);
    if (values.size() != kQosPriorityCount) {
      throw InputError(row.get_location().source, std::format("{} has {} values", name, values.size()),
                       "list one value for each of the 8 priorities");
    }
    return values;
  }

  void set_pfc_priorities(const ConfigLine& row, QosPort& port) const {
    const std::vector<int> enabled = parse_per_priority_values(row, "the list of PFC priorities", 1);
    for (QosClass& qos_class : port.classes)
      qos_class.lossless = make_located(enabled[qos_class.priority] == 1, location_);
  }

  void detect_empty_receive_buffers(const ConfigLine& row, QosPort& port) const {
    const std::vector<int> buffers =
        parse_per_priority_values(row, "the list of buffers", kQosPriorityCount - 1);
    const std::vector<std::string> sizes = split_trimmed(buffer_sizes_->get_token(), ',');
    for (QosClass& qos_class : port.classes) {
      const auto buffer = static_cast<std::size_t>(buffers[qos_class.priority]);
      if (!is_setting_enabled(qos_class.lossless) || buffer >= sizes.size() || sizes[buffer] != "0") continue;
      qos_class.headroom = make_located(Bytes(), {buffer_sizes_->get_location().source},
                                        std::format("its receive buffer, {}, is empty", buffer),
                                        "give that buffer a size with `mlnx_qos -i PORT --buffer_size`");
    }
  }

  void read_output_line(const ConfigLine& line) {
    const auto has_pfc_section = [](const QosPort& port) {
      return port.classes.front().lossless.has_value();
    };
    if (const auto mode = line.match_prefix("dcbx mode"))
      return set_dcbx_willing(mode->starts_with_keyword("firmware"), start_port());
    if (const auto mode = line.match_prefix("priority trust state"))
      return set_trust_mode(*mode, get_or_start_port(has_pfc_section));
    if (line.match_prefix("pfc configuration")) get_or_start_port(has_pfc_section);
    if (device_.ports.empty()) return;
    QosPort& port = device_.ports.back();
    if (const auto length_meters = line.match_prefix("cable len")) {
      set_cable_length(*length_meters, port);
    } else if (const auto row = line.match_prefix("enabled"); row && !row->starts_with_keyword("tc")) {
      set_pfc_priorities(*row, port);
    } else if (const auto sizes = line.match_prefix("receive buffer size (bytes)")) {
      buffer_sizes_ = sizes;
    } else if (const auto buffers = line.match_prefix("buffer"); buffers && buffer_sizes_) {
      detect_empty_receive_buffers(*buffers, port);
    } else if (const auto values = line.find_tokens_after("dscp");
               values && line.starts_with_keyword("prio")) {
      if (!port.class_by_dscp.front())
        port.class_by_dscp.fill(make_located(0, location_, "the mapping leaves it out"));
      for (const int dscp : values->parse_integer_list("the DSCP", kDscpValueCount - 1))
        port.class_by_dscp[dscp] =
            make_located(line.drop_tokens().parse_integer("the priority", kQosPriorityCount - 1), location_);
    } else if (line.starts_with_keyword("tc") && line.has_keyword("tsa")) {
      traffic_class_line_ = line;
      if (const auto limit = line.find_tokens_after("ratelimit");
          limit && !limit->get_token().starts_with("unlimited"))
        device_.add_unchecked_item(std::format("the rate limit of {} Gb/s on traffic class {}",
                                               limit->get_token(), line.get_token(1)));
    } else if (line.starts_with_keyword("priority") && line.get_tokens().size() == 2 && traffic_class_line_) {
      QosClass& qos_class =
          port.classes[line.drop_tokens().parse_integer("the priority", kQosPriorityCount - 1)];
      qos_class.queue_index =
          traffic_class_line_->drop_tokens().parse_integer("the traffic class", kQosPriorityCount - 1);
      qos_class.strict_priority = make_located(traffic_class_line_->has_keyword("strict"),
                                               {traffic_class_line_->get_location().source});
    }
  }

  void read_command(const ConfigLine& line) {
    auto existing_port = std::ranges::find(device_.ports, port_name_, &QosPort::name);
    QosPort& port = existing_port != device_.ports.end() ? *existing_port : start_port();
    const auto find_option = [&](std::string_view name, std::string_view short_name) {
      return line.has_keyword(name) ? line.find_tokens_after(name) : line.find_tokens_after(short_name);
    };
    if (const auto mode = line.find_tokens_after("--trust")) {
      set_trust_mode(*mode, port);
      for (int dscp = 0; dscp < kDscpValueCount; ++dscp)
        port.class_by_dscp[dscp] = make_located(dscp / kQosPriorityCount, location_);
    }
    if (const auto row = find_option("--pfc", "-f")) set_pfc_priorities(*row, port);
    if (const auto mode = find_option("--dcbx", "-d"); mode && !mode->starts_with_keyword("get"))
      set_dcbx_willing(mode->starts_with_keyword("fw"), port);
    if (const auto length_meters = line.find_tokens_after("--cable_len"))
      set_cable_length(*length_meters, port);
    if (const auto row = find_option("--prio_tc", "-p")) {
      const std::vector<int> queues = parse_per_priority_values(*row, "--prio_tc", kQosPriorityCount - 1);
      for (QosClass& qos_class : port.classes) qos_class.queue_index = queues[qos_class.priority];
    }
    for (auto change = line.find_tokens_after("--dscp2prio"); change;
         change = change->find_tokens_after("--dscp2prio")) {
      if (change->starts_with_keyword("flush")) continue;
      const ConfigLine parts(split_trimmed(change->get_token(), ','), location_.source);
      port.class_by_dscp[parts.drop_tokens().parse_integer("the DSCP", kDscpValueCount - 1)] =
          make_located(parts.starts_with_keyword("del")
                           ? 0
                           : parts.drop_tokens(2).parse_integer("the priority", kQosPriorityCount - 1),
                       location_);
    }
  }

  bool has_command_output_;
  ConfigLocation location_;
  /// Interface name from the last command line.
  std::string port_name_;
  bool is_query_only_ = false;
  std::optional<ConfigLine> buffer_sizes_;
  /// The traffic class line to which the following priority lines belong.
  std::optional<ConfigLine> traffic_class_line_;
  OptionalLocated<bool> lldpad_dcbx_willing_;
  QosDevice device_{QosFormat::MlnxQos};
};

}  // namespace

bool is_mlnx_qos_text(std::string_view text) {
  return has_mlnx_output(text) ||
         (text.contains("mlnx_qos ") && contains_any(text, {"--trust", "--pfc", " -f "}));
}

QosDevice read_mlnx_qos(std::string_view text, const std::string& file) {
  QosDevice device{QosFormat::MlnxQos};
  const bool has_output = has_mlnx_output(text);
  for (const HostLines& host : split_lines_by_host(text)) {
    MlnxReader reader(has_output);
    for (const auto& [line, number] : host.numbered_lines)
      reader.read_line(tokenize_mlnx_line(line, {file, number}));
    QosDevice host_device = reader.take_device();
    for (QosPort& port : host_device.ports) {
      port.name.insert(0, host.port_name_prefix);
      QosPort& added_port = add_qos_port(device, port.name, port.location);
      added_port = std::move(port);
    }
    for (std::string& description : host_device.unchecked_items)
      device.add_unchecked_item(std::move(description));
  }
  if (device.ports.empty())
    throw InputError({file}, "this output of mlnx_qos describes no NIC",
                     "provide the complete output of `mlnx_qos -i PORT`");
  return device;
}

}  // namespace fabricast::formats
