// A device configuration as a flat list of statements, each with its full path, as in the Junos `set` form.
// Every vendor syntax is converted to a statement list before it is read. Keywords match case-insensitively.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "formats/qos/qos_device.hpp"

namespace fabricast::formats {

using ConfigTokens = std::vector<std::string>;

/// A statement, or a suffix of its tokens. Copies share the token storage.
class ConfigLine {
 public:
  ConfigLine(ConfigTokens tokens, Location source_location);

  std::span<const std::string> get_tokens() const {
    return std::span(statement_->tokens).subspan(token_offset_);
  }
  /// Returns the token at `index`, or an empty string if `index` is out of range.
  std::string_view get_token(std::size_t index = 0) const;
  /// Returns the location of the entire statement.
  const ConfigLocation& get_location() const { return statement_->location; }

  ConfigLine drop_tokens(std::size_t token_count = 1) const;
  /// Returns the tokens after `prefix` if the line starts with it.
  std::optional<ConfigLine> match_prefix(std::string_view prefix) const;
  /// Returns the tokens after the first occurrence of `keyword`.
  std::optional<ConfigLine> find_tokens_after(std::string_view keyword) const;
  bool starts_with_keyword(std::string_view keyword) const;
  bool has_keyword(std::string_view keyword) const { return find_tokens_after(keyword).has_value(); }

  // parse_integer(), parse_number() and the list parsers start at the first token. For an invalid token they
  // throw an InputError that includes `name`.
  int parse_integer(std::string_view name, int max_value) const;
  double parse_number(std::string_view name) const;
  /// Parses integers from 0 to `max_value`, written as "3,5", "0-3" or "1 2 3".
  std::vector<int> parse_integer_list(std::string_view name, int max_value) const;
  /// Parses a list of DSCP values, written as integers, ranges or names such as af31.
  std::vector<int> parse_dscp_list() const;

  [[noreturn]] void reject_token(std::string_view name, std::string_view expected) const;

 private:
  struct Statement {
    ConfigTokens tokens;
    ConfigLocation location;
  };
  std::shared_ptr<const Statement> statement_;
  std::size_t token_offset_ = 0;
};

struct ConfigLineGroup;

class ConfigLines {
 public:
  /// Appends `line`. Throws InputError if the statement count would exceed kMaxConfigLines.
  void add_line(ConfigLine line);
  void append_lines(const ConfigLines& other);
  void remove_by_prefix(std::span<const std::string> path);

  bool empty() const { return lines_.empty(); }
  auto begin() const { return lines_.begin(); }
  auto end() const { return lines_.end(); }
  const ConfigLocation& get_location() const { return lines_.front().get_location(); }

  /// Returns the remaining tokens of each line that starts with `prefix`.
  ConfigLines select_by_prefix(std::string_view prefix) const;
  /// Returns the remaining tokens of each line whose first token equals the user-defined `name`,
  /// case-sensitively.
  ConfigLines select_by_name(std::string_view name) const;
  /// Groups the lines by their first token, in file order.
  std::vector<ConfigLineGroup> group_by_name() const;
  /// find_last_with_prefix() and find_last_after() return the remaining tokens of the last matching line,
  /// because later lines override earlier lines.
  std::optional<ConfigLine> find_last_with_prefix(std::string_view prefix) const;
  std::optional<ConfigLine> find_last_after(std::string_view keyword) const;
  /// Returns true if the last matching line starts with `prefix`, false if it starts with "no" or "default"
  /// followed by `prefix`, and nullopt if no line matches.
  OptionalLocated<bool> find_toggle(std::string_view prefix) const;

 private:
  std::vector<ConfigLine> lines_;
};

struct ConfigLineGroup {
  std::string name;
  ConfigLines lines;
};

/// Splits `line` at whitespace and `extra_separators`, and returns copies of the tokens.
ConfigTokens tokenize_config_line(std::string_view line, std::string_view extra_separators = {});
/// Removes a CLI prompt such as "leaf1(config)#" or "user@host:~$".
std::string_view strip_prompt(std::string_view line);
/// Parses a standard DSCP name such as ef, cs6 or af31.
std::optional<int> parse_dscp_name(std::string_view name);
/// Parses "400g", "400G" or "100gfull"; a number without a unit is in Mb/s. Returns nullopt for values such
/// as "auto".
std::optional<Rate> parse_port_speed(std::string_view token);
/// Expands "swp1-4,swp6" or "Ethernet1/1-32" to individual port names.
std::vector<std::string> expand_port_list(std::string_view range, const Location& source_location);
/// Returns the hostname that follows `prefix` in `config`, or an empty string. Throws InputError if there are
/// two distinct hostnames, because the settings of two devices would be merged.
std::string read_config_hostname(const ConfigLines& config, std::string_view prefix);
std::optional<int> parse_vlan_id(std::string_view token);
/// Parses the VLAN ID from a name such as "Vlan10", case-insensitively.
std::optional<int> parse_vlan_name(std::string_view name);
/// Appends a port to `device`. Throws InputError if the port count would exceed kMaxDevicePorts.
QosPort& add_qos_port(QosDevice& device, std::string name, const ConfigLocation& location);
/// Returns kQosPriorityCount classes. Class i is named "`name_prefix` i", and has `priority` and
/// `queue_index` equal to i.
std::vector<QosClass> make_numbered_classes(std::string_view name_prefix);

}  // namespace fabricast::formats
