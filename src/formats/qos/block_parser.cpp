#include <algorithm>
#include <format>
#include <map>
#include <set>

#include "base/strings.hpp"
#include "formats/qos/block_config.hpp"
#include "formats/text/tokenizer.hpp"

namespace fabricast::formats {
namespace {

/// Normalizes both "Eth 1/1" and "ethernet1/1" to Ethernet1/1.
std::string normalize_port_name(const std::string& name) {
  const auto digit_index = name.find_first_of("0123456789");
  const std::string kind = to_lower_case(name.substr(0, digit_index));
  if (digit_index == std::string::npos || kind.empty()) return name;
  if (std::string_view("ethernet").starts_with(kind)) return "Ethernet" + name.substr(digit_index);
  if (std::string_view("port-channel").starts_with(kind)) return "port-channel" + name.substr(digit_index);
  return name;
}

/// Returns the block headers that `line` opens: one per port for an interface range, and none for an
/// unsupported block.
std::vector<ConfigTokens> parse_block_headers(const ConfigLine& line) {
  const std::string last_token(line.get_tokens().back());
  if (const auto ports = line.match_prefix("interface")) {
    const std::string range =
        join(ports->drop_tokens(ports->starts_with_keyword("range") ? 1 : 0).get_tokens(), "");
    std::vector<ConfigTokens> headers;
    for (const std::string& port : expand_port_list(range, line.get_location().source))
      headers.push_back({"interface", normalize_port_name(port)});
    return headers;
  }
  if (line.starts_with_keyword("class-map") || line.starts_with_keyword("policy-map")) {
    const auto type = line.find_tokens_after("type");
    const bool is_qos = !type || type->starts_with_keyword("quality-of-service");
    return {{to_lower_case(line.get_token()), is_qos ? "qos" : to_lower_case(type->get_token()), last_token}};
  }
  if (line.match_prefix("ip access-list") || line.match_prefix("ipv6 access-list"))
    return {{"access-list", last_token}};
  if (line.match_prefix("qos profile")) return {{"qos", "profile", last_token}};
  if (line.match_prefix("system qos")) return {{"system", "qos"}};
  if (line.starts_with_keyword("port-profile")) return {{"port-profile", last_token}};
  return {};
}

/// Returns true if `statement` is a global command, which closes the current block even in unindented input.
bool is_global_command(const ConfigLine& statement) {
  const ConfigLine line = statement.drop_tokens(statement.starts_with_keyword("no") ? 1 : 0);
  return line.match_prefix("qos map") || line.match_prefix("priority-flow-control all") ||
         line.match_prefix("priority-flow-control override-interface") ||
         line.match_prefix("priority-flow-control pause watchdog action") ||
         line.match_prefix("priority-flow-control pause watchdog default") ||
         line.starts_with_keyword("hostname") || line.starts_with_keyword("router") ||
         line.starts_with_keyword("feature") || line.starts_with_keyword("vlan") ||
         line.match_prefix("hardware profile") || line.match_prefix("ip hardware");
}

class BlockScanner {
 public:
  void read_line(std::string_view text, const Location& source_location) {
    const std::string_view command_text = strip_prompt(text);
    // The EOS prompt "(config)" identifies a global command.
    const bool is_global_prompt = text.substr(0, text.size() - command_text.size()).contains("(config)");
    const std::size_t indent = command_text.find_first_not_of(" \t");
    if (indent == std::string_view::npos) return;
    if (command_text[indent] == '!' || command_text[indent] == '#') {
      if (trim_whitespace(command_text) == "!" && indent <= header_indent_ && is_indented_ != true)
        close_block();
      return;
    }
    ConfigTokens tokens = tokenize_config_line(
        command_text.substr(0, std::min(command_text.find(" !"), command_text.find(" #"))));
    if (tokens.empty()) return;
    const ConfigLine line(std::move(tokens), source_location);
    if (!is_indented_) is_indented_ = indent > header_indent_;
    if (is_global_prompt || line.starts_with_keyword("end") ||
        (*is_indented_ ? indent <= header_indent_ : is_global_command(line)))
      close_block();
    if (line.starts_with_keyword("exit"))
      return subblock_header_.empty() || *is_indented_ ? close_unindented_block() : subblock_header_.clear();
    if (is_indented_ == true && !block_headers_.empty()) return add_block_command(line);
    if (std::vector<ConfigTokens> headers = parse_block_headers(line); !headers.empty()) {
      open_block(std::move(headers), indent);
      return emit_command(line.has_keyword("match-all") ? ConfigTokens{"match-all"} : ConfigTokens(),
                          source_location);
    }
    if (line.starts_with_keyword("no") && !line.get_token(1).empty()) {
      for (const ConfigTokens& header : parse_block_headers(line.drop_tokens())) record_negation(header);
    }
    if (!block_headers_.empty()) return add_block_command(line);
    add_statement({}, line.get_tokens(), source_location);
  }

  /// Returns `statements_`, excluding those negated by a later `no` command.
  ConfigLines collect_statements() const {
    ConfigLines remaining_lines;
    std::size_t index = 0;
    for (const ConfigLine& line : statements_) {
      std::string prefix;
      const bool is_negated = std::ranges::any_of(line.get_tokens(), [&](const std::string& token) {
        const auto negation = negated_prefixes_.find(prefix.append(token).append(" "));
        return negation != negated_prefixes_.end() && negation->second > index;
      });
      if (!is_negated) remaining_lines.add_line(line);
      ++index;
    }
    return remaining_lines;
  }

 private:
  void open_block(std::vector<ConfigTokens> headers, std::size_t indent) {
    block_headers_ = std::move(headers);
    header_indent_ = indent;
    is_indented_.reset();
    subblock_header_.clear();
  }
  void close_block() {
    block_headers_.clear();
    subblock_header_.clear();
  }
  void close_unindented_block() {
    if (is_indented_ != true) close_block();
  }

  void add_block_command(const ConfigLine& line) {
    const ConfigLine command = line.drop_tokens(line.starts_with_keyword("no") ? 1 : 0);
    const bool is_queue_command =
        command.starts_with_keyword("priority") || command.starts_with_keyword("bandwidth") ||
        command.starts_with_keyword("shape") || command.starts_with_keyword("random-detect");
    if (line.starts_with_keyword("class")) {
      subblock_header_ = {"class", line.get_tokens().back()};
    } else if (line.starts_with_keyword("tx-queue") || line.starts_with_keyword("uc-tx-queue") ||
               line.starts_with_keyword("mc-tx-queue")) {
      subblock_header_ = {line.starts_with_keyword("mc-tx-queue") ? "mc-tx-queue" : "tx-queue",
                          std::string(line.get_token(1))};
    } else {
      if (!subblock_header_.empty() && subblock_header_.front() != "class" && !is_queue_command)
        subblock_header_.clear();
      return emit_command(line.get_tokens(), line.get_location().source);
    }
    emit_command({}, line.get_location().source);
  }

  void emit_command(std::span<const std::string> command, const Location& source_location) {
    for (ConfigTokens tokens : block_headers_) {
      tokens.append_range(subblock_header_);
      add_statement(std::move(tokens), command, source_location);
    }
  }

  void add_statement(ConfigTokens path, std::span<const std::string> command,
                     const Location& source_location) {
    if (command.size() > 1 && is_same_name(command.front(), "no")) {
      ConfigTokens negated_prefix = path;
      negated_prefix.insert(negated_prefix.end(), command.begin() + 1, command.end());
      record_negation(negated_prefix);
    }
    path.append_range(command);
    statements_.add_line({std::move(path), source_location});
    ++statement_count_;
  }

  void record_negation(const ConfigTokens& prefix) {
    negated_prefixes_[std::format("{} ", join(prefix, " "))] = statement_count_;
  }

  std::vector<ConfigTokens> block_headers_;
  /// Header of the open class or queue sub-block.
  ConfigTokens subblock_header_;
  std::size_t header_indent_ = 0;
  /// Whether the open block's commands are indented beyond its header; unset before its first command.
  std::optional<bool> is_indented_;
  ConfigLines statements_;
  std::size_t statement_count_ = 0;
  /// Maps each negated prefix to the value of `statement_count_` at its `no` command. collect_statements()
  /// drops matching statements with a lower index.
  std::map<std::string, std::size_t> negated_prefixes_;
};

}  // namespace

ConfigLines parse_block_config(std::string_view text, const std::string& file) {
  BlockScanner scanner;
  for_each_line(text, [&](std::string_view line, int number) { scanner.read_line(line, {file, number}); });
  return scanner.collect_statements();
}

std::map<int, Located<Bytes>> read_block_vlan_mtus(const ConfigLines& config, bool is_full_config) {
  std::map<int, Located<Bytes>> mtus;
  for (const auto& [name, lines] : config.select_by_prefix("interface").group_by_name()) {
    const std::optional<int> vlan = parse_vlan_name(name);
    if (!vlan || !(lines.find_last_with_prefix("ip address") || lines.find_last_with_prefix("ipv6 address")))
      continue;
    auto mtu = lines.find_last_with_prefix("mtu");
    if (!mtu) mtu = config.find_last_with_prefix("interface defaults mtu");
    if (mtu) {
      mtus[*vlan] = make_located(Bytes(mtu->parse_integer("mtu", 65535)), mtu->get_location());
    } else if (is_full_config) {
      mtus[*vlan] = make_located(Bytes(1500), lines.get_location(), "the default");
    }
  }
  return mtus;
}

std::optional<int> find_block_access_vlan(const ConfigLines& port) {
  const auto vlan = port.find_last_with_prefix("switchport access vlan");
  return vlan ? parse_vlan_id(vlan->get_token()) : std::nullopt;
}

std::string format_block_port_role(const ConfigLines& lines) {
  constexpr auto kExcludedKeywords = std::to_array<std::string_view>(
      {"description", "ip", "ipv6", "channel-group", "vpc", "mlag", "qos", "dcbx", "priority-flow-control",
       "service-policy", "service-profile", "tx-queue", "mc-tx-queue", "shutdown", "speed", "fec",
       "error-correction"});
  std::set<std::string> commands;
  for (const ConfigLine& line : lines) {
    if (line.get_token().empty() || std::ranges::any_of(kExcludedKeywords, [&](std::string_view token) {
          return line.drop_tokens(line.starts_with_keyword("no") ? 1 : 0).starts_with_keyword(token);
        }))
      continue;
    commands.insert(join(line.get_tokens(), " "));
  }
  return join(commands, "\n");
}

std::vector<BlockPort> collect_block_ports(const ConfigLines& config) {
  const ConfigLines interfaces = config.select_by_prefix("interface");
  const ConfigLines profiles = config.select_by_prefix("port-profile");
  const std::vector<ConfigLineGroup> interface_groups = interfaces.group_by_name();
  std::set<std::string> populated_channels;
  std::vector<BlockPort> ports;
  for (const std::string_view kind : {"Ethernet", "port-channel"}) {
    for (const auto& [name, port_lines] : interface_groups) {
      if (!name.starts_with(kind) || name.contains('.') || populated_channels.contains(name)) continue;
      BlockPort port{name, port_lines.get_location()};
      if (const auto profile = port_lines.find_last_with_prefix("inherit port-profile"))
        port.lines = profiles.select_by_name(profile->get_token());
      port.lines.append_lines(port_lines);
      if (const auto channel = port_lines.find_last_with_prefix("channel-group")) {
        const std::string channel_name = std::format("port-channel{}", channel->get_token());
        populated_channels.insert(channel_name);
        port.lines.append_lines(interfaces.select_by_name(channel_name));
      }
      if (!is_setting_enabled(port.lines.find_toggle("shutdown"))) ports.push_back(std::move(port));
    }
  }
  return ports;
}

}  // namespace fabricast::formats
