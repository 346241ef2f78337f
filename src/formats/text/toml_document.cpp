#include <toml++/toml.h>

#include <algorithm>
#include <format>
#include <sstream>
#include <tuple>

#include "base/strings.hpp"
#include "formats/text/document.hpp"
#include "formats/text/tokenizer.hpp"

namespace fabricast::formats {
namespace {

/// Returns the offset just past the TOML string that opens at `start`.
std::size_t find_toml_string_end(std::string_view text, std::size_t start) {
  const std::string triple_quote(3, text[start]);
  const std::string quote = text.substr(start, 3) == triple_quote ? triple_quote : triple_quote.substr(2);
  std::size_t position = start + quote.size();
  while (position < text.size() && !text.substr(position).starts_with(quote)) {
    position += text[position] == '\\' && quote[0] == '"' ? 2 : 1;
  }
  return position + quote.size();
}

/// Throws InputError if a dotted key is deeper than kMaxNestingDepth. toml++ recurses over both brackets and
/// dotted keys, but limits only the bracket depth.
void validate_dotted_key_depth(std::string_view text, const std::string& file) {
  int dot_count = 0;
  for (std::size_t position = 0; position < text.size();) {
    const char character = text[position];
    if (character == '\n' || character == ',' || character == '=') dot_count = 0;
    if (character == '.' && ++dot_count > kMaxNestingDepth) {
      throw make_nesting_error(
          {file, 1 + static_cast<int>(std::ranges::count(text.substr(0, position), '\n'))});
    }
    if (character == '"' || character == '\'') {
      position = find_toml_string_end(text, position);
    } else {
      position = character == '#' ? text.find('\n', position) : position + 1;
    }
  }
}

std::string_view get_toml_line(std::string_view text, int line_number) {
  for (int line = 1; line < line_number; ++line) consume_line(text);
  return trim_whitespace(consume_line(text));
}

std::string suggest_toml_syntax_fix(std::string_view parser_message, std::string_view line) {
  if (parser_message.contains("utf-8")) return "save the file as UTF-8";
  if (parser_message.contains("redefine"))
    return "define each key and section once; start each of several jobs with [[job]]";
  if (contains_any(line, {"“", "‘"})) return "use straight quotes (\"), not typographic ones";
  if (line.contains("\\")) return "put a path with backslashes in single quotes";
  const auto equals = line.find('=');
  if (equals == std::string_view::npos) return "write TOML: lines of [section] and of key = value";
  const auto value = trim_whitespace(line.substr(equals + 1, line.find('#', equals) - equals - 1));
  if (value.empty()) return "assign a value to the key, or remove the line";
  if (value.find_first_of("\"'[{") == std::string_view::npos) {
    return std::format("put names and values with units in quotes: {} = \"{}\"",
                       trim_whitespace(line.substr(0, equals)), value);
  }
  return "check this line's quotes, commas and brackets";
}

DocumentNode convert_toml_node(const toml::node& source, const std::string& file, int depth) {
  DocumentNode node{DocumentNode::Kind::Scalar};
  node.value.location = {file, static_cast<int>(source.source().begin.line)};
  if (depth > kMaxNestingDepth) throw make_nesting_error(node.get_location());
  if (const auto* table = source.as_table()) {
    node.kind = DocumentNode::Kind::Table;
    for (const auto& [key, member] : *table) {
      node.children.push_back(convert_toml_node(member, file, depth + 1));
      node.children.back().key = key.str();
    }
    std::ranges::sort(node.children, {}, [](const DocumentNode& child) {
      return std::tie(child.get_location().line, child.key);
    });
  } else if (const auto* array = source.as_array()) {
    node.kind = DocumentNode::Kind::List;
    for (const toml::node& item : *array) node.children.push_back(convert_toml_node(item, file, depth + 1));
  } else if (const auto* boolean = source.as_boolean()) {
    node.value.data = boolean->get();
  } else if (const auto* integer = source.as_integer()) {
    node.value.data = integer->get();
  } else if (const auto* real = source.as_floating_point()) {
    node.value.data = real->get();
  } else if (const auto* text = source.as_string()) {
    node.value.data = text->get();
  } else {
    std::ostringstream date;
    date << toml::toml_formatter(source);
    node.value.data = date.str();
  }
  return node;
}

}  // namespace

DocumentNode parse_toml(std::string_view text, const std::string& file) {
  validate_dotted_key_depth(text, file);
  try {
    return convert_toml_node(toml::parse(text), file, 0);
  } catch (const toml::parse_error& error) {
    const auto line = static_cast<int>(error.source().begin.line);
    throw InputError({file, line}, std::format("this is not valid TOML ({})", error.description()),
                     suggest_toml_syntax_fix(error.description(), get_toml_line(text, line)));
  }
}

}  // namespace fabricast::formats
