#include <algorithm>

#include "base/strings.hpp"
#include "formats/qos/nvue_config.hpp"
#include "formats/text/tokenizer.hpp"

namespace fabricast::formats {
namespace {

std::string strip_nvue_quotes(std::string_view token) {
  token = trim_whitespace(token);
  const bool is_quoted = token.size() > 1 && token.front() == token.back() && token.find_first_of("'\"") == 0;
  return std::string(is_quoted ? token.substr(1, token.size() - 2) : token);
}

/// Applies a `set` or `unset` command in `tokens` to `config`; ignores other commands.
void apply_nvue_command(ConfigTokens tokens, const Location& source_location, ConfigLines& config) {
  if (tokens.size() < 2) return;
  const std::string verb = to_lower_case(tokens.front());
  if (verb != "set" && verb != "unset") return;
  tokens.erase(tokens.begin());
  const bool is_interface_command = tokens.size() > 1 && is_same_name(tokens[0], "interface");
  for (const std::string& port :
       is_interface_command ? expand_port_list(tokens[1], source_location) : ConfigTokens{""}) {
    if (is_interface_command) tokens[1] = port;
    if (verb == "set") {
      config.add_line({tokens, source_location});
    } else {
      config.remove_by_prefix(tokens);
    }
  }
}

void add_nvue_leaves(const DocumentNode& node, ConfigTokens path, ConfigLines& config) {
  if (!node.key.empty()) path.push_back(node.key);
  if (node.has_kind(DocumentNode::Kind::Scalar)) path.push_back(node.value.to_string());
  if (node.children.empty()) apply_nvue_command(path, node.get_location(), config);
  for (const DocumentNode& child : node.children) add_nvue_leaves(child, path, config);
}

/// Adds the statements of `root` to `config`. A full file is a list of `header`, `set` and `unset`; a partial
/// file starts at a nested key.
void add_nvue_document(const DocumentNode& root, ConfigLines& config) {
  ConfigTokens path;
  if (root.find_member("roce") != nullptr) path = {"set", "qos"};
  if (root.find_member("qos") != nullptr || root.find_member("interface") != nullptr) path = {"set"};
  add_nvue_leaves(root, path, config);
}

/// Returns `text` with the prompt, title and ellipsis lines of a terminal session replaced by empty lines, to
/// preserve line numbers.
std::string extract_yaml_text(std::string_view text) {
  std::string yaml;
  // If `text` has a "- set:" item, skip the lines before the first list item. The `header` item has no QoS
  // settings, and the manual prints it without its leading dash.
  const bool has_set_item = text.contains("\n- set:");
  bool has_started = false;
  for_each_line(text, [&](std::string_view line, int /*number*/) {
    const std::string_view trimmed_line = trim_whitespace(line);
    const bool is_session_text = strip_prompt(line).size() != line.size() || trimmed_line == "...";
    const bool starts_document = has_set_item
                                     ? line.starts_with("- ")
                                     : trimmed_line.starts_with("- ") || trimmed_line.starts_with('{') ||
                                           trimmed_line.find(':') < trimmed_line.find(' ');
    has_started = has_started || (starts_document && !is_session_text);
    yaml.append(has_started && !is_session_text ? line : "").push_back('\n');
  });
  return yaml;
}

}  // namespace

ConfigLines parse_nvue_commands(std::string_view text, const std::string& file) {
  ConfigLines config;
  for_each_line(text, [&](std::string_view line, int number) {
    line = strip_prompt(line);
    ConfigTokens tokens = tokenize_config_line(line.substr(0, line.find('#')));
    if (!tokens.empty() && (tokens.front() == "sudo" || tokens.front() == "$")) tokens.erase(tokens.begin());
    if (tokens.empty() || !is_same_name(tokens.front(), "nv")) return;
    tokens.erase(tokens.begin());
    for (std::string& token : tokens) token = strip_nvue_quotes(token);
    apply_nvue_command(std::move(tokens), {file, number}, config);
  });
  return config;
}

ConfigLines parse_nvue_yaml(std::string_view text, const std::string& file) {
  ConfigLines config;
  for (const DocumentNode& root : parse_yaml(extract_yaml_text(text), file)) add_nvue_document(root, config);
  return config;
}

ConfigLines parse_nvue_json(const DocumentNode& file) {
  ConfigLines config;
  add_nvue_document(file, config);
  return config;
}

}  // namespace fabricast::formats
