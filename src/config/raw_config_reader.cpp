#include "config/raw_config_reader.hpp"

#include <algorithm>
#include <format>
#include <tuple>
#include <utility>

#include "base/strings.hpp"
#include "config/schema.hpp"

namespace fabricast::config {
namespace {

constexpr int kScenarioSchemaVersion = 1;
/// Limit on sections per file and keys per section, because both are searched linearly.
constexpr std::size_t kMaxRawConfigItems = 4096;

void validate_raw_config_size(std::size_t size, std::string_view item_name, const Location& location) {
  if (size < kMaxRawConfigItems) return;
  throw InputError(location, std::format("there are more than {} {}", kMaxRawConfigItems, item_name),
                   "check that this is the right file, or split it");
}

Value to_config_value(const formats::DocumentNode& node, std::string_view key) {
  if (node.has_kind(formats::DocumentNode::Kind::Table)) {
    throw InputError(node.get_location(), std::format("{} is a table", key),
                     "write a scalar value or a list of scalars");
  }
  if (!node.has_kind(formats::DocumentNode::Kind::List)) return node.value;
  Value::List items;
  for (const formats::DocumentNode& item : node.children) items.push_back(to_config_value(item, key));
  return {std::move(items), node.get_location()};
}

bool is_provenance_key(const formats::DocumentNode& member) {
  return is_same_name(member.key, "basis") || is_same_name(member.key, "source") ||
         is_same_name(member.key, "note");
}

/// Returns `setting` with the basis, source and note keys of `table` applied.
Setting apply_provenance(Setting setting, const formats::DocumentNode& table, const Citations& citations) {
  if (const formats::DocumentNode* basis = table.find_member("basis")) {
    setting.provenance = detail::Codec<Provenance>::read(to_config_value(*basis, "basis"), "basis", {});
  }
  if (const formats::DocumentNode* source = table.find_member("source")) {
    setting.source = to_config_value(*source, "source").to_string();
    if (const auto citation = citations.find(setting.source); citation != citations.end())
      setting.source = citation->second;
  }
  if (const formats::DocumentNode* note = table.find_member("note")) {
    setting.source += (setting.source.empty() ? "" : "; ") + to_config_value(*note, "note").to_string();
  }
  return setting;
}

class RawConfigReader {
 public:
  RawConfigReader(const Citations& citations, const std::filesystem::path& base_directory)
      : citations_(citations) {
    default_setting_.base_directory = base_directory;
  }

  RawConfig read_config(const formats::DocumentNode& file) {
    if (const formats::DocumentNode* schema = file.find_member("schema")) validate_schema_version(*schema);
    for (const formats::DocumentNode& member : file.children) {
      if (!is_same_name(member.key, "schema") && !is_same_name(member.key, "source"))
        read_top_level_node(member);
    }
    std::ranges::sort(raw_config_.sections, {}, [](const Section& section) {
      return std::tie(section.location.line, section.kind, section.name);
    });
    return std::move(raw_config_);
  }

 private:
  static void validate_schema_version(const formats::DocumentNode& node) {
    const int version = detail::Codec<int>::read(to_config_value(node, "schema"), "schema", {1, 1e9});
    if (version <= kScenarioSchemaVersion) return;
    throw InputError(
        node.get_location(), std::format("schema = {} is newer than this version supports", version),
        std::format("update fabricast, or write the scenario for schema = {}", kScenarioSchemaVersion));
  }

  static bool has_only_tables(const formats::DocumentNode& node) {
    return node.has_kind(formats::DocumentNode::Kind::Table) ||
           (node.has_kind(formats::DocumentNode::Kind::List) &&
            std::ranges::all_of(node.children, [](const formats::DocumentNode& item) {
              return item.has_kind(formats::DocumentNode::Kind::Table);
            }));
  }

  void read_top_level_node(const formats::DocumentNode& node) {
    if (!has_only_tables(node)) {
      std::vector<std::string> known_keys = get_schema(typeid(Cluster)).get_key_names();
      known_keys.emplace_back("schema");
      throw make_unknown_key_error(node.key, node.get_location(), "the lines above the first section",
                                   known_keys);
    }
    const Schema& schema = get_schema_by_name(node.key, node.get_location());
    if (node.has_kind(formats::DocumentNode::Kind::List)) {
      if (!schema.is_numbered()) {
        throw InputError(
            node.get_location(),
            std::format("[[{}]] is an array of tables, which is valid only for job and fault", node.key),
            std::format("write {}", schema.format_heading()));
      }
      for (const formats::DocumentNode& item : node.children)
        read_section(schema, allocate_section_number(schema), item);
    } else if (schema.role == Schema::Role::Entry) {
      for (const formats::DocumentNode& entry : node.children) read_entries(schema, entry.key, entry);
    } else {
      read_section(schema, schema.is_numbered() ? allocate_section_number(schema) : "", node);
    }
  }

  std::string allocate_section_number(const Schema& schema) {
    return std::to_string(++section_counts_[schema.name]);
  }

  Section& add_unique_section(const Schema& schema, const std::string& name, const Location& location) {
    validate_raw_config_size(raw_config_.sections.size(), "sections", location);
    if (const Section* duplicate = raw_config_.find_section(schema.name, name)) {
      throw InputError(location,
                       std::format("this section repeats the one on line {}", duplicate->location.line),
                       "merge the two sections; names ignore letter case and '-' versus '_'");
    }
    return raw_config_.get_or_add_section(schema.name, name, location);
  }

  void read_section(const Schema& schema, const std::string& name, const formats::DocumentNode& table) {
    Section& section = add_unique_section(schema, name, table.get_location());
    for (const formats::DocumentNode& member : table.children)
      add_settings(section, member.key, member, default_setting_, citations_);
  }

  /// Reads the catalog entry `name` from `table`. TOML parses [model.llama-3.1-8b] as a table "1-8b" inside
  /// "llama-3", so nested tables extend the entry name.
  void read_entries(const Schema& schema, const std::string& name, const formats::DocumentNode& table) {
    if (!table.has_kind(formats::DocumentNode::Kind::Table) || trim_whitespace(name).empty()) {
      throw InputError(
          table.get_location(), std::format("[{}] needs a name", schema.name),
          std::format("write {}, with the name of a catalog entry or a new one", schema.format_heading()));
    }
    const auto is_name_continuation = [&](const formats::DocumentNode& member) {
      return member.has_kind(formats::DocumentNode::Kind::Table) && !schema.has_key(member.key) &&
             member.find_member("value") == nullptr;
    };
    if (table.children.empty() || !std::ranges::all_of(table.children, is_name_continuation)) {
      Section& entry = add_unique_section(schema, name, table.get_location());
      const Setting inherited = apply_provenance(default_setting_, table, citations_);
      for (const formats::DocumentNode& member : table.children) {
        if (is_name_continuation(member) || is_provenance_key(member)) continue;
        add_settings(entry, member.key, member, inherited, citations_);
      }
    }
    for (const formats::DocumentNode& member : table.children) {
      if (is_name_continuation(member)) read_entries(schema, name + "." + member.key, member);
    }
  }

  const Citations& citations_;
  Setting default_setting_;
  RawConfig raw_config_;
  std::map<std::string_view, int> section_counts_;
};

}  // namespace

void collect_citations(const formats::DocumentNode& file, Citations& citations) {
  const formats::DocumentNode* table = file.find_member("source");
  if (table == nullptr) return;
  if (!table->has_kind(formats::DocumentNode::Kind::Table)) {
    throw InputError(table->get_location(), "source is not a table here",
                     "write [source], then lines of key = \"citation\"");
  }
  for (const formats::DocumentNode& member : table->children) {
    const std::string text = to_config_value(member, member.key).to_string();
    if (citations.emplace(member.key, text).first->second != text) {
      throw InputError(
          member.get_location(),
          std::format("the source '{}' is already defined with a different citation", member.key),
          "use a different key");
    }
  }
}

RawConfig read_raw_config(const formats::DocumentNode& file, const Citations& citations,
                          const std::filesystem::path& base_directory) {
  return RawConfigReader(citations, base_directory).read_config(file);
}

void add_settings(Section& section, const std::string& key, const formats::DocumentNode& node,
                  const Setting& inherited, const Citations& citations) {
  validate_raw_config_size(section.settings.size(), "keys in one section", node.get_location());
  if (const Setting* duplicate = section.find(key)) {
    throw InputError(node.get_location(), std::format("{} repeats {}", key, duplicate->key),
                     "set the key once");
  }
  const bool is_table = node.has_kind(formats::DocumentNode::Kind::Table);
  Setting setting = is_table ? apply_provenance(inherited, node, citations) : inherited;
  setting.key = key;
  if (is_table && section.kind == "job" && is_same_name(key, "model")) {
    // An inline model replaces any named model: set an empty name, then add its keys.
    setting.value = {std::string(), node.get_location()};
    section.set(setting);
    for (const formats::DocumentNode& member : node.children) {
      if (!is_provenance_key(member))
        add_settings(section, key + "." + member.key, member, setting, citations);
    }
    return;
  }
  const formats::DocumentNode* value = is_table ? node.find_member("value") : &node;
  const auto is_unexpected_member = [&](const formats::DocumentNode& member) {
    return &member != value && !is_provenance_key(member);
  };
  if (value == nullptr || (is_table && std::ranges::any_of(node.children, is_unexpected_member))) {
    throw InputError(
        node.get_location(),
        std::format("{} is a table with keys other than value, basis, source and note, or without value",
                    key),
        "write a plain value, or { value = ..., basis = ..., source = ..., note = ... }");
  }
  setting.value = to_config_value(*value, key);
  section.set(std::move(setting));
}

}  // namespace fabricast::config
