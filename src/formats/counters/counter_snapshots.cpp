#include "formats/counters/counter_snapshots.hpp"

#include <algorithm>
#include <format>
#include <optional>
#include <utility>

#include "base/strings.hpp"
#include "formats/counters/counter_definitions.hpp"
#include "formats/text/tokenizer.hpp"

namespace fabricast::formats {
namespace {

constexpr std::string_view kNicCountersTool = "NIC counters";
constexpr std::string_view kErrorReportTool = "ibqueryerrors";
constexpr std::string_view kDataReportTool = "ibqueryerrors --counters";

bool has_digit(std::string_view token) { return token.find_first_of("0123456789") != std::string_view::npos; }

bool is_not_available(std::string_view token) { return is_keyword(token, "n/a"); }

/// Parses a decimal integer with optional comma thousands separators.
std::optional<std::uint64_t> parse_counter_value(std::string_view token) {
  std::string digits;
  const bool has_separators = token.contains(',');
  for (std::size_t index = 0; index < token.size(); ++index) {
    const bool is_separator_position = has_separators && index > 0 && (token.size() - index) % 4 == 0;
    if (is_separator_position != (token[index] == ',')) return std::nullopt;
    if (!is_separator_position) digits += token[index];
  }
  return parse_token<std::uint64_t>(digits);
}

/// Returns the interface name in `line`, an echoed heading such as "=== eth2 ==="; empty if there is none.
/// The name must have an interface prefix and a digit, so that a date or "before" does not match.
std::string find_interface_name(std::string_view line) {
  for (const std::string_view token : split_tokens(line, "=#:[]<>*")) {
    for (const char* prefix :
         {"eth", "en", "ib", "bond", "rdma", "roce", "rail", "gpu", "net", "mlx", "bnxt"}) {
      if (token.starts_with(prefix) && has_digit(token)) return std::string(token);
    }
  }
  return {};
}

/// Parsed heading row of a SONiC counter table.
struct SonicHeading {
  std::string tool_name;
  /// "Rx " or "Tx " for PFC tables; otherwise empty.
  std::string direction;
  bool has_row_per_queue = false;
  TokenList columns;
};

std::optional<SonicHeading> parse_sonic_heading(TokenList tokens) {
  if (tokens.size() < 3) return std::nullopt;
  const auto has_column = [&](std::string_view column) {
    return std::ranges::any_of(tokens, [&](std::string_view token) { return is_keyword(token, column); });
  };
  if (is_keyword(tokens[0], "iface") && is_keyword(tokens[1], "state"))
    return SonicHeading{has_column("fec_uncorr") ? "SONiC's FEC counters" : "SONiC's interface counters", "",
                        false, tokens};
  if (!is_keyword(tokens[0], "port")) return std::nullopt;
  if (is_keyword(tokens[1], "txq") || is_keyword(tokens[1], "voq"))
    return SonicHeading{has_column("ecnmarked/pkts") ? "SONiC's WRED counters" : "SONiC's queue counters", "",
                        true, tokens};
  if (!has_column("pfc0") || !(has_column("rx") || has_column("tx"))) return std::nullopt;
  std::string direction = has_column("rx") ? "Rx " : "Tx ";
  tokens.erase(tokens.begin());
  return SonicHeading{"SONiC's PFC counters", std::move(direction), false, tokens};
}

/// Parser state for the output of one host. A parallel shell interleaves the lines of many hosts.
struct ShellParseState {
  std::string host;
  /// Tool assumed for subsequent lines that do not identify one.
  std::string tool_name{kNicCountersTool};
  std::string device;
  /// Device name for the next "NIC statistics:" block.
  std::string next_device;
  /// True inside a "NIC statistics:" block, where a repeated counter name does not start a new snapshot.
  bool has_title = false;
  bool is_relative_to_clear = false;
  std::string node_name;
  std::optional<SonicHeading> table_heading;
  bool follows_heading = false;
  /// Index into CounterReader::snapshots_ of the open snapshot for each (tool, device).
  std::map<std::pair<std::string, std::string>, std::size_t> open_snapshots;
};

class CounterReader {
 public:
  explicit CounterReader(const std::string& file) : location_{file} {}

  std::vector<CounterSnapshot> read_snapshots(std::string_view text) {
    while (!text.empty()) {
      ++location_.line;
      std::string_view line = trim_whitespace(consume_line(text));
      if (line.empty() || line.contains(" NCCL ")) continue;
      const std::string host = consume_host_prefix(line);
      shell_state_ = &shell_states_by_host_.try_emplace(host, ShellParseState{host}).first->second;
      read_line(line, split_tokens(line));
    }
    for (const CounterSnapshot& snapshot : snapshots_) {
      if (snapshot.tool_name == kErrorReportTool && snapshot.checked_port_count == 0)
        throw InputError(
            snapshot.location, "this report of ibqueryerrors has no summary, so it may be truncated",
            "provide the complete output: a port that is not listed is assumed to have no errors");
    }
    return std::move(snapshots_);
  }

 private:
  /// Removes and returns a host prefix: "node1: " from pdsh and clush, or "3: " from srun -l.
  static std::string consume_host_prefix(std::string_view& line) {
    std::string host;
    for (TokenList tokens = split_tokens(line); tokens.size() > 2 && tokens[0].ends_with(':');
         tokens.erase(tokens.begin())) {
      const std::string_view name = tokens[0].substr(0, tokens[0].size() - 1);
      if (name.starts_with('[') || contains_any(name, {"@", "/"}) || find_counter_definition(name) != nullptr)
        break;
      host += host.empty() ? "" : " ";
      host += name;
      line.remove_prefix(tokens[1].data() - line.data());
    }
    if (const TokenList tokens = split_tokens(line);
        tokens.size() == 2 && tokens[0].ends_with(':') && tokens[1].contains(':')) {
      host += tokens[0].substr(0, tokens[0].size() - 1);
      line = tokens[1];
    }
    return host;
  }

  void read_line(std::string_view line, const TokenList& tokens) {
    if (tokens.empty() || read_command_line(line, tokens) || read_infiniband_line(line, tokens) ||
        read_sonic_line(line, tokens))
      return;
    if (to_lower_case(line).contains("nic statistics")) {
      begin_device(kNicCountersTool, std::exchange(shell_state_->next_device, {}));
      shell_state_->open_snapshots.erase({shell_state_->tool_name, shell_state_->device});
      shell_state_->has_title = true;
    } else if (tokens.size() > 1 && tokens[0] == "link" && tokens[1].contains('/')) {
      begin_device("rdma statistic", std::string(tokens[1]));
      read_name_value_pairs(std::span(tokens).subspan(2));
    } else if (shell_state_->tool_name == "rdma statistic" && !line.contains(':') &&
               std::ranges::any_of(tokens,
                                   [](auto token) { return parse_counter_value(token).has_value(); })) {
      read_name_value_pairs(tokens);
    } else if (!read_named_counter(line) && tokens.size() < 8) {
      if (std::string name = find_interface_name(line); !name.empty()) set_next_device(std::move(name));
    }
  }

  void begin_device(std::string_view tool_name, std::string device) {
    shell_state_->tool_name = tool_name;
    shell_state_->device = std::move(device);
    shell_state_->has_title = false;
    shell_state_->table_heading.reset();
  }

  /// Sets `next_device`, the device of the next "NIC statistics:" block. Also calls begin_device(), because
  /// grep may have removed that title line.
  void set_next_device(std::string device) {
    shell_state_->next_device = device;
    begin_device(kNicCountersTool, std::move(device));
  }

  /// Handles a shell prompt or an echoed command. Returns false for any other line.
  bool read_command_line(std::string_view line, const TokenList& tokens) {
    const auto at_sign = tokens[0].find('@');
    const bool is_prompt =
        at_sign != std::string_view::npos && line.find_first_of("$#%>", at_sign) != std::string_view::npos;
    const auto ethtool = std::ranges::find_if(tokens, [](auto token) { return token.ends_with("ethtool"); });
    if (!is_prompt && ethtool == tokens.end() && tokens[0] != "$" && tokens[0] != "+") return false;
    if (is_prompt) {
      const std::string_view rest = tokens[0].substr(at_sign + 1);
      shell_state_->host = rest.substr(0, rest.find_first_of(":$#%>]"));
    }
    if (const std::string_view remote = find_token_after(tokens, "ssh");
        !remote.empty() && !remote.starts_with('-'))
      shell_state_->host = remote.substr(remote.find('@') + 1);
    std::string_view device = find_token_after(tokens, "-S");
    if (device.empty()) device = find_token_after(tokens, "--statistics");
    set_next_device(std::string(device.contains('$') ? "" : device));
    shell_state_->open_snapshots.clear();
    shell_state_->is_relative_to_clear = false;
    return true;
  }

  bool read_infiniband_line(std::string_view line, const TokenList& tokens) {
    if (line.starts_with("# Port") && line.contains("counters:")) {
      const std::string_view port = trim_whitespace(line.substr(line.find(':') + 1));
      begin_device(line.contains("extended") ? "perfquery -x" : "perfquery",
                   std::string(trim_whitespace(port.substr(0, port.find('(')))));
    } else if ((line.starts_with("Errors for ") || line.starts_with("Data Counters for ")) &&
               line.contains("\"")) {
      const std::string_view name = line.substr(line.find('"') + 1);
      shell_state_->node_name = name.substr(0, name.rfind('"'));
      begin_device(line.starts_with("Errors") ? kErrorReportTool : kDataReportTool, "");
    } else if (tokens.size() > 3 && tokens[0] == "GUID" && tokens[2] == "port" && line.contains("==")) {
      read_reported_port(line, tokens);
    } else if (line.starts_with("##") && line.contains("ports checked") && tokens.size() > 1) {
      if (shell_state_->tool_name != kDataReportTool) {
        begin_device(kErrorReportTool, "");
        open_snapshot(kErrorReportTool, "").checked_port_count =
            static_cast<int>(std::max<std::int64_t>(1, parse_bounded_count(tokens[1], 1 << 30).value_or(1)));
      }
      shell_state_->open_snapshots.erase({shell_state_->tool_name, ""});
      set_next_device("");
    } else {
      return false;
    }
    return true;
  }

  /// Parses "GUID 0x2c903 port 1: [PortXmitWait == 65571 (64.034K)] ...". Skips port ALL, the sum over a
  /// switch's ports.
  void read_reported_port(std::string_view line, const TokenList& tokens) {
    if (tokens[3] == "ALL:") return;
    if (!line.ends_with(']')) throw make_format_error("this port's line is truncated");
    if (shell_state_->tool_name != kDataReportTool) shell_state_->tool_name = kErrorReportTool;
    // Node names may repeat, so the port label includes the GUID.
    const std::string port = std::format("{} ({}) port {}", shell_state_->node_name, tokens[1],
                                         tokens[3].substr(0, tokens[3].find(':')));
    for (std::size_t index = 5; index + 1 < tokens.size(); ++index) {
      if (tokens[index] == "==")
        add_counter(shell_state_->tool_name, "", port, tokens[index - 1].substr(1),
                    tokens[index + 1].substr(0, tokens[index + 1].find(']')));
    }
  }

  bool read_sonic_line(std::string_view line, const TokenList& tokens) {
    if (line.contains("Last cached time")) {
      shell_state_->is_relative_to_clear = true;
      return true;
    }
    if (auto heading = parse_sonic_heading(tokens)) {
      set_next_device("");
      shell_state_->table_heading = std::move(heading);
      shell_state_->follows_heading = true;
      return true;
    }
    // Reset `table_heading` at a separator line that does not follow a known heading. That line starts
    // another command's table, whose rows may also contain port names.
    const bool is_separator_line =
        tokens.size() > 1 && line.find_first_not_of("- ") == std::string_view::npos;
    if (!std::exchange(shell_state_->follows_heading, false) && is_separator_line)
      shell_state_->table_heading.reset();
    const std::string port = to_lower_case(tokens[0]);
    const bool is_port_name = contains_any(port, {"eth", "etp", "portchannel"}) && has_digit(port);
    if (!shell_state_->table_heading || !is_port_name || port.contains(':')) return false;
    read_sonic_row(*shell_state_->table_heading, tokens);
    return true;
  }

  void read_sonic_row(const SonicHeading& table, TokenList cells) {
    std::erase_if(cells, [](std::string_view cell) { return cell.ends_with("B/s"); });
    std::string prefix = table.direction;
    if (table.has_row_per_queue && cells.size() > 1) {
      if (to_lower_case(cells[1]).starts_with("mc")) return;
      prefix = std::format("queue {} ", parse_counter_class(cells[1]));
    }
    // The last columns of the FEC table contain spaces, so its cell count varies.
    const bool has_multiword_cells = table.tool_name.contains("FEC");
    if (has_multiword_cells ? cells.size() < 4 : cells.size() != table.columns.size()) {
      throw make_format_error(std::format("this row has {}, but its heading has {}",
                                          format_count(std::ssize(cells), "cell"), table.columns.size()));
    }
    for (std::size_t index = 1; index < std::min(cells.size(), table.columns.size()); ++index)
      add_counter(table.tool_name, "", std::string(cells[0]), prefix + std::string(table.columns[index]),
                  cells[index]);
  }

  /// Adds the counters in `tokens`, which alternate names and values. Lines may be wrapped anywhere, so a
  /// counter name may lack its value.
  void read_name_value_pairs(std::span<const std::string_view> tokens) {
    for (std::size_t index = 0; index + 1 < tokens.size(); ++index)
      add_counter(shell_state_->tool_name, shell_state_->device, "", tokens[index], tokens[index + 1]);
  }

  /// Parses "rx_prio3_pause: 12", "PortXmitWait:.....12", or grep output from sysfs:
  /// "mlx5_0/ports/1/counters/x:12".
  bool read_named_counter(std::string_view line) {
    const auto colon = line.rfind(':');
    if (colon == std::string_view::npos) return false;
    const std::string_view path = trim_whitespace(line.substr(0, colon));
    const std::string_view name = path.substr(path.rfind('/') + 1);
    std::string_view value = trim_whitespace(line.substr(colon + 1));
    value.remove_prefix(std::min(value.size(), value.find_first_not_of('.')));
    if (value.starts_with("N/A")) return true;
    if (find_counter_definition(name) == nullptr) return parse_counter_value(value).has_value();
    if (const auto ports_offset = path.find("/ports/"); ports_offset != std::string_view::npos) {
      const std::string_view adapter = path.substr(0, ports_offset);
      const std::string_view port = path.substr(ports_offset + 6);
      add_counter(
          "sysfs",
          std::format("{}{}", adapter.substr(adapter.rfind('/') + 1), port.substr(0, port.find('/', 1))), "",
          name, value);
    } else {
      add_counter(shell_state_->tool_name, shell_state_->device, "", name, value);
      shell_state_->next_device.clear();
    }
    return true;
  }

  InputError make_format_error(std::string cause) const {
    return {location_, std::move(cause),
            "provide the tool's unedited output, without truncated or wrapped lines"};
  }

  CounterSnapshot& open_snapshot(std::string_view tool_name, const std::string& device) {
    const auto [snapshot_entry, inserted] =
        shell_state_->open_snapshots.try_emplace({std::string(tool_name), device}, snapshots_.size());
    if (inserted) {
      const bool is_sonic = tool_name.starts_with("SONiC");
      const bool is_infiniband =
          tool_name.starts_with("perfquery") || tool_name.starts_with(kErrorReportTool);
      const CounterSource non_sonic_source = is_infiniband ? CounterSource::InfiniBand : CounterSource::Nic;
      snapshots_.push_back({.tool_name = std::string(tool_name),
                            .source = is_sonic ? CounterSource::Switch : non_sonic_source,
                            .location = location_,
                            .host = shell_state_->host,
                            .device = device,
                            .is_relative_to_clear = is_sonic && shell_state_->is_relative_to_clear});
    }
    return snapshots_[snapshot_entry->second];
  }

  /// Adds a counter to the open snapshot of `tool_name` and `device`. A repeated counter name starts a new
  /// snapshot.
  void add_counter(std::string_view tool_name, const std::string& device, const std::string& port,
                   std::string_view name, std::string_view value_text) {
    if (find_counter_definition(name) == nullptr || is_not_available(value_text)) return;
    const auto value = parse_counter_value(value_text);
    if (!value)
      throw make_format_error(
          std::format("{} is {}, which is not a counter value", name, quote_token(value_text)));
    if (open_snapshot(tool_name, device).ports[port].emplace(name, *value).second) return;
    if (shell_state_->has_title && tool_name == kNicCountersTool) return;
    shell_state_->open_snapshots.erase({std::string(tool_name), device});
    open_snapshot(tool_name, device).ports[port].emplace(name, *value);
  }

  Location location_;
  std::map<std::string, ShellParseState> shell_states_by_host_;
  ShellParseState* shell_state_ = nullptr;
  std::vector<CounterSnapshot> snapshots_;
};

}  // namespace

std::vector<CounterSnapshot> parse_counter_snapshots(std::string_view text, const std::string& file) {
  return CounterReader(file).read_snapshots(text);
}

}  // namespace fabricast::formats
