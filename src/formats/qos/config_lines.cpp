#include "formats/qos/config_lines.hpp"

#include <algorithm>
#include <format>
#include <map>
#include <ranges>

#include "base/strings.hpp"
#include "formats/text/tokenizer.hpp"

namespace fabricast::formats {
namespace {

constexpr std::size_t kMaxConfigLines = 500'000;
constexpr std::size_t kMaxDevicePorts = 2048;
constexpr std::size_t kMaxQuotedStatementLength = 160;
constexpr std::string_view kDecimalDigitCharacters = "0123456789";

bool starts_with_digit(std::string_view token) { return token.find_first_of(kDecimalDigitCharacters) == 0; }

/// Appends the values of "3" or "0-3" to `numbers`; returns false if `item` has neither form.
bool append_number_range(std::string_view item, int max_value, std::vector<int>& numbers) {
  const auto range = parse_integer_range(item, max_value);
  if (range)
    numbers.append_range(
        std::views::iota(static_cast<int>(range->first), static_cast<int>(range->second) + 1));
  return range.has_value();
}

InputError make_port_limit_error(const Location& source_location) {
  return InputError(source_location, std::format("there are more than {} ports", kMaxDevicePorts),
                    "put each device's configuration in a separate file");
}

void expand_port_range(const std::string& name, const Location& source_location,
                       std::vector<std::string>& ports) {
  if (ports.size() >= kMaxDevicePorts) throw make_port_limit_error(source_location);
  const auto dash_index = name.find('-');
  const std::string left = name.substr(0, dash_index);
  const std::string name_prefix = left.substr(0, left.find_last_not_of(kDecimalDigitCharacters) + 1);
  std::string right = dash_index == std::string::npos ? "" : name.substr(dash_index + 1);
  // The range end may repeat the prefix of the start, as in swp1-swp4 and Ethernet1/1-1/32.
  const std::string slot =
      name_prefix.substr(std::min(name_prefix.size(), name_prefix.find_first_of(kDecimalDigitCharacters)));
  for (const std::string& repeated_prefix : {name_prefix, slot}) {
    if (right.starts_with(repeated_prefix)) right.erase(0, repeated_prefix.size());
  }
  const std::string end = right.substr(0, right.find_first_not_of(kDecimalDigitCharacters));
  const auto low = parse_bounded_count(left.substr(name_prefix.size()), 1 << 20);
  const auto high = parse_bounded_count(end, 1 << 20);
  if (!low || !high || *high < *low || name.size() > kMaxQuotedStatementLength) return ports.push_back(name);
  for (auto number = *low; number <= *high; ++number)
    expand_port_range(std::format("{}{}{}", name_prefix, number, right.substr(end.size())), source_location,
                      ports);
}

}  // namespace

ConfigLine::ConfigLine(ConfigTokens tokens, Location source_location) {
  std::string key = join(tokens, " ");
  if (key.size() > kMaxQuotedStatementLength)
    key = key.substr(0, key.rfind(' ', kMaxQuotedStatementLength)).substr(0, kMaxQuotedStatementLength) +
          " ...";
  statement_ =
      std::make_shared<Statement>(Statement{std::move(tokens), {std::move(source_location), std::move(key)}});
}

std::string_view ConfigLine::get_token(std::size_t index) const {
  return token_offset_ + index < statement_->tokens.size() ? statement_->tokens[token_offset_ + index]
                                                           : std::string_view();
}

ConfigLine ConfigLine::drop_tokens(std::size_t token_count) const {
  ConfigLine suffix = *this;
  suffix.token_offset_ = std::min(token_offset_ + token_count, statement_->tokens.size());
  return suffix;
}

std::optional<ConfigLine> ConfigLine::match_prefix(std::string_view prefix) const {
  std::size_t match_count = 0;
  for (; !prefix.empty(); ++match_count) {
    const std::string_view keyword = prefix.substr(0, prefix.find(' '));
    if (!is_keyword(get_token(match_count), keyword)) return std::nullopt;
    prefix.remove_prefix(std::min(prefix.size(), keyword.size() + 1));
  }
  return drop_tokens(match_count);
}

std::optional<ConfigLine> ConfigLine::find_tokens_after(std::string_view keyword) const {
  for (std::size_t index = 0; index < get_tokens().size(); ++index) {
    if (is_keyword(get_token(index), keyword)) return drop_tokens(index + 1);
  }
  return std::nullopt;
}

bool ConfigLine::starts_with_keyword(std::string_view keyword) const {
  return is_keyword(get_token(), keyword);
}

void ConfigLine::reject_token(std::string_view name, std::string_view expected) const {
  throw InputError(get_location().source,
                   get_token().empty() ? std::format("{} is missing", name)
                                       : std::format("{} is {}", name, quote_token(get_token())),
                   std::format("write {}, or export the configuration again", expected));
}

int ConfigLine::parse_integer(std::string_view name, int max_value) const {
  const auto count = parse_bounded_count(get_token(), max_value);
  if (!count) reject_token(name, std::format("an integer from 0 to {}", max_value));
  return static_cast<int>(*count);
}

double ConfigLine::parse_number(std::string_view name) const {
  const auto parsed_number = parse_decimal_number(get_token());
  if (!parsed_number || parsed_number->value < 0 || parsed_number->value > 1e12)
    reject_token(name, "a non-negative number");
  return parsed_number->value;
}

std::vector<int> ConfigLine::parse_integer_list(std::string_view name, int max_value) const {
  const std::string expected = std::format("numbers from 0 to {}", max_value);
  std::vector<int> numbers;
  for (ConfigLine next = *this; starts_with_digit(next.get_token()); next = next.drop_tokens()) {
    for (const std::string& item : split_trimmed(next.get_token(), ',')) {
      if (!append_number_range(item, max_value, numbers)) next.reject_token(name, expected);
    }
  }
  if (numbers.empty()) reject_token(name, expected);
  return numbers;
}

std::vector<int> ConfigLine::parse_dscp_list() const {
  constexpr std::string_view kExpected = "numbers from 0 to 63, or names such as af31";
  std::vector<int> values;
  for (ConfigLine next = *this; !next.get_token().empty(); next = next.drop_tokens()) {
    for (const std::string& item : split_trimmed(next.get_token(), ',')) {
      if (const auto named_dscp = parse_dscp_name(item)) {
        values.push_back(*named_dscp);
      } else if (!append_number_range(item, kDscpValueCount - 1, values)) {
        if (values.empty() || starts_with_digit(item)) next.reject_token("the DSCP", kExpected);
        return values;
      }
    }
  }
  if (values.empty()) reject_token("the DSCP", kExpected);
  return values;
}

void ConfigLines::add_line(ConfigLine line) {
  if (lines_.size() >= kMaxConfigLines) {
    throw InputError(line.get_location().source,
                     std::format("there are more than {} statements", kMaxConfigLines),
                     "put each device's configuration in a separate file");
  }
  lines_.push_back(std::move(line));
}

void ConfigLines::append_lines(const ConfigLines& other) {
  for (const ConfigLine& line : other) add_line(line);
}

void ConfigLines::remove_by_prefix(std::span<const std::string> path) {
  std::erase_if(lines_, [&](const ConfigLine& line) {
    return line.get_tokens().size() >= path.size() &&
           std::ranges::equal(line.get_tokens().first(path.size()), path);
  });
}

ConfigLines ConfigLines::select_by_prefix(std::string_view prefix) const {
  ConfigLines matching_lines;
  for (const ConfigLine& line : lines_) {
    if (auto remainder = line.match_prefix(prefix)) matching_lines.lines_.push_back(std::move(*remainder));
  }
  return matching_lines;
}

ConfigLines ConfigLines::select_by_name(std::string_view name) const {
  ConfigLines matching_lines;
  for (const ConfigLine& line : lines_) {
    if (!name.empty() && line.get_token() == name) matching_lines.lines_.push_back(line.drop_tokens());
  }
  return matching_lines;
}

std::vector<ConfigLineGroup> ConfigLines::group_by_name() const {
  std::vector<ConfigLineGroup> groups;
  std::map<std::string_view, std::size_t> index;
  for (const ConfigLine& line : lines_) {
    if (line.get_token().empty()) continue;
    const auto [entry, inserted] = index.try_emplace(line.get_token(), groups.size());
    if (inserted) groups.push_back({std::string(line.get_token())});
    groups[entry->second].lines.lines_.push_back(line.drop_tokens());
  }
  return groups;
}

std::optional<ConfigLine> ConfigLines::find_last_with_prefix(std::string_view prefix) const {
  for (const ConfigLine& line : lines_ | std::views::reverse) {
    if (auto remainder = line.match_prefix(prefix)) return remainder;
  }
  return std::nullopt;
}

std::optional<ConfigLine> ConfigLines::find_last_after(std::string_view keyword) const {
  for (const ConfigLine& line : lines_ | std::views::reverse) {
    if (auto remainder = line.find_tokens_after(keyword)) return remainder;
  }
  return std::nullopt;
}

OptionalLocated<bool> ConfigLines::find_toggle(std::string_view prefix) const {
  for (const ConfigLine& line : lines_ | std::views::reverse) {
    const bool negated = line.starts_with_keyword("no") || line.starts_with_keyword("default");
    if (line.drop_tokens(negated ? 1 : 0).match_prefix(prefix))
      return make_located(!negated, line.get_location());
  }
  return std::nullopt;
}

ConfigTokens tokenize_config_line(std::string_view line, std::string_view extra_separators) {
  return std::ranges::to<ConfigTokens>(split_tokens(line, extra_separators));
}

std::string_view strip_prompt(std::string_view line) {
  constexpr std::size_t kMaxPromptLength = 80;
  const auto end = line.find_first_of("#$>");
  if (end == 0 || end > kMaxPromptLength || contains_any(line.substr(0, 1), {" ", "\t", "!"})) return line;
  const std::string_view prompt = line.substr(0, end);
  const auto space_count = std::ranges::count(prompt, ' ');
  const bool allows_spaces = (prompt.starts_with('[') && prompt.contains('@')) || prompt.contains("(config");
  if (contains_any(prompt, {"=", "\"", ";"}) || space_count > (allows_spaces ? 2 : 0)) return line;
  return trim_whitespace(line.substr(end + 1));
}

std::optional<int> parse_dscp_name(std::string_view name) {
  const std::string token = to_lower_case(name);
  if (token == "be" || token == "default") return 0;
  if (token == "ef") return 46;
  const auto is_digit_in_range = [&](std::size_t index, char low, char high) {
    return token[index] >= low && token[index] <= high;
  };
  if (token.size() == 3 && token.starts_with("cs") && is_digit_in_range(2, '0', '7'))
    return (token[2] - '0') * 8;
  if (token.size() == 4 && token.starts_with("af") && is_digit_in_range(2, '1', '4') &&
      is_digit_in_range(3, '1', '3'))
    return ((token[2] - '0') * 8) + ((token[3] - '0') * 2);
  return std::nullopt;
}

std::optional<Rate> parse_port_speed(std::string_view token) {
  const std::string_view digits = token.substr(0, token.find_first_not_of(kDecimalDigitCharacters));
  const auto count = parse_bounded_count(digits, 10'000'000);
  if (count.value_or(0) == 0) return std::nullopt;
  const bool is_gigabit = to_lower_case(token.substr(digits.size(), 1)) == "g";
  return gigabits_per_second(static_cast<double>(*count) / (is_gigabit ? 1 : 1000));
}

std::vector<std::string> expand_port_list(std::string_view range, const Location& source_location) {
  std::vector<std::string> ports;
  std::string kind;
  for (const std::string& item : split_trimmed(range, ',')) {
    if (!starts_with_digit(item)) kind = item.substr(0, item.find_first_of(kDecimalDigitCharacters));
    expand_port_range(starts_with_digit(item) ? kind + item : item, source_location, ports);
  }
  return ports;
}

std::string read_config_hostname(const ConfigLines& config, std::string_view prefix) {
  const std::vector<ConfigLineGroup> names = config.select_by_prefix(prefix).group_by_name();
  if (names.size() > 1) {
    throw InputError(names[1].lines.get_location().source,
                     std::format("a second device begins here: {}, after {}", quote_token(names[1].name),
                                 quote_token(names[0].name)),
                     "put each device's configuration in a separate file");
  }
  return names.empty() ? "" : names.front().name;
}

std::optional<int> parse_vlan_id(std::string_view token) {
  const auto number = parse_bounded_count(token, kMaxVlanId);
  return number ? std::optional(static_cast<int>(*number)) : std::nullopt;
}

std::optional<int> parse_vlan_name(std::string_view name) {
  return to_lower_case(name).starts_with("vlan") ? parse_vlan_id(name.substr(4)) : std::nullopt;
}

QosPort& add_qos_port(QosDevice& device, std::string name, const ConfigLocation& location) {
  if (device.ports.size() >= kMaxDevicePorts) throw make_port_limit_error(location.source);
  QosPort& port = device.ports.emplace_back();
  port.name = std::move(name);
  port.location = location;
  return port;
}

std::vector<QosClass> make_numbered_classes(std::string_view name_prefix) {
  std::vector<QosClass> classes;
  classes.reserve(kQosPriorityCount);
  for (int number = 0; number < kQosPriorityCount; ++number)
    classes.push_back({std::format("{} {}", name_prefix, number), std::to_string(number), number, number});
  return classes;
}

}  // namespace fabricast::formats
