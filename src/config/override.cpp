#include "config/override.hpp"

#include <algorithm>
#include <format>

#include "base/strings.hpp"
#include "config/raw_config_reader.hpp"
#include "config/schema.hpp"

namespace fabricast::config {
namespace {

struct OverrideTarget {
  std::string kind;
  std::string name;
  std::string key;
};

InputError make_missing_section_error(const std::string& key, const Location& location) {
  std::vector<std::string> qualified_keys;
  for (const Schema& schema : get_all_schemas()) {
    std::string prefix(schema.role == Schema::Role::Workload ? "job" : schema.name);
    if (schema.role == Schema::Role::Entry) prefix += ".NAME";
    if (schema.type == typeid(Server)) prefix = "cluster";
    const std::string qualified_key = std::format("{}.{}", prefix, key);
    if (schema.has_key(key) && !std::ranges::contains(qualified_keys, qualified_key))
      qualified_keys.push_back(qualified_key);
  }
  return InputError(location, std::format("'{}' is not of the form section.key", key),
                    qualified_keys.empty() ? "write section.key=value, such as network.oversubscription=2"
                                           : "write " + join_list(qualified_keys, "or"));
}

OverrideTarget parse_override_target(const Override& key_override) {
  std::string path = key_override.key;
  std::erase_if(path, [](char character) { return character == '"' || character == '\''; });
  const std::vector<std::string> parts = split_trimmed(path, '.');
  if (parts.size() == 1 && is_same_name(parts[0].substr(0, 5), "nccl_")) return {"nccl", "", parts[0]};
  if (parts.size() < 2) throw make_missing_section_error(path, key_override.location);

  const Schema& schema = get_schema_by_name(parts[0], key_override.location);
  const std::string kind(schema.name);
  const auto remainder = std::span(parts).subspan(1);
  if (schema.role == Schema::Role::Entry) {
    if (remainder.size() > 1)
      return {kind, join(remainder.first(remainder.size() - 1), "."), remainder.back()};
    throw InputError(key_override.location,
                     std::format("'{}' does not name both a {} and its key", path, kind),
                     std::format("write {}.NAME.key=value{}", kind,
                                 schema.type == typeid(Model) ? ", or job.model.key=value" : ""));
  }
  const bool is_numbered = schema.is_numbered() && remainder.size() > 1 &&
                           remainder[0].find_first_not_of("0123456789") == std::string::npos;
  return is_numbered ? OverrideTarget{kind, remainder[0], join(remainder.subspan(1), ".")}
                     : OverrideTarget{kind, "", join(remainder, ".")};
}

void set_node_location(formats::DocumentNode& node, const Location& location) {
  node.value.location = location;
  for (formats::DocumentNode& child : node.children) set_node_location(child, location);
}

formats::DocumentNode parse_override_value(const Override& key_override) {
  std::string_view text = trim_whitespace(key_override.value);
  if (text.find_first_of("[{\"'") == 0) {
    try {
      formats::DocumentNode node =
          formats::parse_toml(std::format("value = {}", text), key_override.location.file).children.front();
      set_node_location(node, key_override.location);
      return node;
    } catch (const InputError& error) {
      if (text.starts_with('{')) {
        throw InputError(key_override.location, error.get_cause(),
                         "quote the entire argument, so that the shell preserves its inner quotes");
      }
      // Accept [dp,tp], because the shell strips the quotes from ["dp","tp"].
      if (text.starts_with('[') && text.ends_with(']')) text = text.substr(1, text.size() - 2);
    }
  }
  return {formats::DocumentNode::Kind::Scalar, "", {std::string(text), key_override.location}};
}

}  // namespace

Override parse_override(std::string_view argument, std::string_view origin) {
  const Location location{std::format("{} {}", origin, argument)};
  const auto equals_index = argument.find('=');
  if (equals_index == std::string_view::npos) {
    throw InputError(location, "there is no '='",
                     "write section.key=value, such as network.oversubscription=2");
  }
  return {std::string(trim_whitespace(argument.substr(0, equals_index))),
          std::string(trim_whitespace(argument.substr(equals_index + 1))), location};
}

RawConfig build_override_config(std::span<const Override> overrides) {
  RawConfig raw_config;
  for (const Override& key_override : overrides) {
    const OverrideTarget target = parse_override_target(key_override);
    Section parsed_section{target.kind, target.name, key_override.location};
    add_settings(parsed_section, target.key, parse_override_value(key_override), {}, {});
    Section& section = raw_config.get_or_add_section(target.kind, target.name, key_override.location);
    parsed_section.restrict_file_access(key_override.report_files);
    for (Setting& setting : parsed_section.settings) section.set(std::move(setting));
  }
  return raw_config;
}

}  // namespace fabricast::config
