#include <yaml.h>

#include <algorithm>
#include <format>
#include <map>
#include <new>
#include <optional>
#include <set>
#include <span>

#include "formats/text/document.hpp"
#include "formats/text/tokenizer.hpp"

namespace fabricast::formats {
namespace {

/// Maximum total bytes copied for anchors and aliases. Each alias copies its anchor, so a small file could
/// otherwise allocate unbounded memory.
constexpr std::size_t kMaxAliasedBytes = 64 << 20;
constexpr const char* kYamlSyntaxHint = "check the indentation, colons and quotes up to this line";

class YamlEventReader {
 public:
  YamlEventReader(std::string_view text, std::string file) : text_(text), file_(std::move(file)) {
    if (yaml_parser_initialize(&parser_) == 0) throw std::bad_alloc();
    yaml_parser_set_input_string(&parser_, get_text_bytes(), text_.size());
  }
  YamlEventReader(const YamlEventReader&) = delete;
  YamlEventReader& operator=(const YamlEventReader&) = delete;
  ~YamlEventReader() {
    yaml_event_delete(&event_);
    yaml_parser_delete(&parser_);
  }

  /// Parses and returns the next YAML event, which is valid until the next call.
  const yaml_event_t& read_next_event() {
    yaml_event_delete(&event_);
    if (yaml_parser_parse(&parser_, &event_) != 0) return event_;
    if (parser_.error == YAML_MEMORY_ERROR) throw std::bad_alloc();
    // libyaml reports a YAML_READER_ERROR by byte offset only, so derive the line number from
    // `problem_offset`.
    const std::size_t line =
        parser_.error == YAML_READER_ERROR
            ? std::ranges::count(std::string_view(text_).substr(0, parser_.problem_offset), '\n')
            : parser_.problem_mark.line;
    throw InputError({file_, static_cast<int>(line) + 1},
                     std::format("this is not valid YAML ({})", parser_.problem), kYamlSyntaxHint);
  }

  Location get_location() const { return {file_, static_cast<int>(event_.start_mark.line) + 1}; }

 private:
  const yaml_char_t* get_text_bytes() const { return reinterpret_cast<const yaml_char_t*>(text_.data()); }

  std::string text_;
  std::string file_;
  yaml_parser_t parser_{};
  yaml_event_t event_{};
};

std::string convert_yaml_string(const yaml_char_t* name) {
  return name != nullptr ? reinterpret_cast<const char*>(name) : "";
}

class YamlTreeBuilder {
 public:
  YamlTreeBuilder(std::string_view text, const std::string& file) : event_reader_(text, file) {}

  std::vector<DocumentNode> build_documents() {
    std::vector<DocumentNode> documents;
    for (yaml_event_type_t type = event_reader_.read_next_event().type; type != YAML_STREAM_END_EVENT;
         type = event_reader_.read_next_event().type) {
      if (type == YAML_DOCUMENT_START_EVENT) documents.push_back(*read_node(0));
    }
    return documents;
  }

 private:
  using NodeKind = DocumentNode::Kind;

  /// Reads the next YAML node. Returns nullopt at the end of a sequence or mapping.
  std::optional<DocumentNode> read_node(int depth) {
    const yaml_event_t& event = event_reader_.read_next_event();
    DocumentNode node{.value = {.location = event_reader_.get_location()}};
    if (depth > kMaxNestingDepth) throw make_nesting_error(node.get_location());
    std::string anchor;
    if (event.type == YAML_ALIAS_EVENT)
      return resolve_alias(convert_yaml_string(event.data.alias.anchor), depth);
    if (event.type == YAML_SCALAR_EVENT) {
      const auto& scalar = event.data.scalar;
      anchor = convert_yaml_string(scalar.anchor);
      const std::string text = convert_yaml_string(scalar.value);
      const bool is_null =
          scalar.style == YAML_PLAIN_SCALAR_STYLE && (text.empty() || text == "~" || text == "null");
      node.kind = is_null ? NodeKind::Null : NodeKind::Scalar;
      node.value.data = text;
    } else if (event.type == YAML_SEQUENCE_START_EVENT) {
      anchor = convert_yaml_string(event.data.sequence_start.anchor);
      node.kind = NodeKind::List;
      while (auto item = read_node(depth + 1)) node.children.push_back(std::move(*item));
    } else if (event.type == YAML_MAPPING_START_EVENT) {
      anchor = convert_yaml_string(event.data.mapping_start.anchor);
      node.kind = NodeKind::Table;
      read_members(node, depth + 1);
    } else {
      return std::nullopt;
    }
    if (!anchor.empty()) {
      count_aliased_bytes(node, depth);
      nodes_by_anchor_[anchor] = node;
    }
    return node;
  }

  void read_members(DocumentNode& table, int depth) {
    std::vector<DocumentNode> merged;
    while (const auto key = read_node(depth)) {
      if (key->has_kind(NodeKind::List) || key->has_kind(NodeKind::Table)) {
        throw InputError(key->get_location(), "a YAML key is a sequence or a mapping",
                         "if the file is a template, provide its rendered output");
      }
      DocumentNode member = *read_node(depth);
      member.key = key->value.to_string();
      member.value.location = key->get_location();
      (member.key == "<<" ? merged : table.children).push_back(std::move(member));
    }
    for (DocumentNode& sources : merged) {
      for (DocumentNode& source :
           sources.has_kind(NodeKind::List) ? std::span(sources.children) : std::span(&sources, 1))
        merge_missing_members(source, table);
    }
  }

  static void merge_missing_members(DocumentNode& source, DocumentNode& table) {
    std::set<std::string> existing_keys;
    for (const DocumentNode& member : table.children) existing_keys.insert(member.key);
    for (DocumentNode& member : source.children) {
      if (!existing_keys.contains(member.key)) table.children.push_back(std::move(member));
    }
  }

  DocumentNode resolve_alias(const std::string& anchor, int depth) {
    const auto anchor_entry = nodes_by_anchor_.find(anchor);
    if (anchor_entry == nodes_by_anchor_.end()) {
      throw InputError(event_reader_.get_location(),
                       std::format("the YAML anchor {} is not defined", quote_token(anchor)),
                       "provide the complete file");
    }
    count_aliased_bytes(anchor_entry->second, depth);
    return anchor_entry->second;
  }

  void count_aliased_bytes(const DocumentNode& node, int depth) {
    if (depth > kMaxNestingDepth) throw make_nesting_error(event_reader_.get_location());
    const auto* text = std::get_if<std::string>(&node.value.data);
    aliased_bytes_ += sizeof(node) + node.key.size() + (text != nullptr ? text->size() : 0);
    if (aliased_bytes_ > kMaxAliasedBytes) {
      throw InputError(event_reader_.get_location(), "the YAML aliases expand to more than 64 MiB",
                       "check that this is the right file");
    }
    for (const DocumentNode& child : node.children) count_aliased_bytes(child, depth + 1);
  }

  YamlEventReader event_reader_;
  std::map<std::string, DocumentNode> nodes_by_anchor_;
  std::size_t aliased_bytes_ = 0;
};

}  // namespace

std::vector<DocumentNode> parse_yaml(std::string_view text, const std::string& file) {
  return YamlTreeBuilder(text, file).build_documents();
}

}  // namespace fabricast::formats
