#include <algorithm>

#include "base/strings.hpp"
#include "formats/qos/junos_config.hpp"
#include "formats/text/document.hpp"
#include "formats/text/tokenizer.hpp"

namespace fabricast::formats {
namespace {

constexpr std::size_t kMaxJunosPathLength = 128;

class JunosScanner {
 public:
  void read_line(std::string_view line, const Location& source_location) {
    source_location_ = source_location;
    if (closing_delimiter_.empty()) {
      line = trim_whitespace(strip_prompt(line));
      if (line.starts_with("[edit")) {
        edit_path_ = tokenize_config_line(line.substr(5, line.find(']') - 5));
        return;
      }
      if (contains_any(line.substr(0, 8), {"{master", "{backup", "{primary"})) return;
    }
    while (!line.empty()) consume_token(line);
    if (!in_list_ && closing_delimiter_ != "\"") end_statement();
  }

  ConfigLines take_statements() {
    if (!open_blocks_.empty()) {
      throw InputError(open_blocks_.back().source_location,
                       "this brace is never closed, so the file is truncated",
                       "export the configuration again");
    }
    if (in_list_ || !closing_delimiter_.empty())
      throw InputError(source_location_, "the file ends inside a list, quote or comment",
                       "export the configuration again");
    for (const ConfigTokens& path : deactivated_paths_) statements_.remove_by_prefix(path);
    return std::move(statements_);
  }

 private:
  struct OpenBlock {
    std::size_t parent_path_length;
    bool is_inactive;
    Location source_location;
  };

  void consume_token(std::string_view& line) {
    if (!closing_delimiter_.empty()) return consume_delimited_text(line);
    const char character = line.front();
    std::size_t length = 1;
    if (character == '#') {
      length = line.size();
    } else if (line.starts_with("/*")) {
      closing_delimiter_ = "*/";
      length = 2;
    } else if (character == '"') {
      closing_delimiter_ = "\"";
      pending_tokens_.emplace_back();
    } else if (character == '[' || character == ']') {
      in_list_ = character == '[';
    } else if (character == ';') {
      end_statement();
    } else if (character == '{') {
      open_block();
    } else if (character == '}') {
      close_block();
    } else if (character != ' ' && character != '\t') {
      // Outside a list, brackets inside a token belong to a range pattern, as in et-0/0/[0-31].
      length = std::min(line.size(), line.find_first_of(in_list_ ? " \t;{}]" : " \t;{}"));
      pending_tokens_.emplace_back(line.substr(0, length));
    }
    line.remove_prefix(length);
  }

  void consume_delimited_text(std::string_view& line) {
    std::size_t end = 0;
    while (end < line.size() && !line.substr(end).starts_with(closing_delimiter_))
      end += line[end] == '\\' ? 2 : 1;
    if (closing_delimiter_ == "\"") pending_tokens_.back() += line.substr(0, end);
    const bool is_closed = end < line.size();
    line.remove_prefix(is_closed ? end + closing_delimiter_.size() : line.size());
    if (is_closed) closing_delimiter_ = {};
  }

  /// Removes leading tags such as "inactive:" from `pending_tokens_`. Returns true if the statement or its
  /// enclosing block is inactive.
  bool consume_tags() {
    const auto tags = std::ranges::find_if(pending_tokens_, [](const std::string& token) {
      return token != "inactive:" && token != "protect:" && token != "replace:";
    });
    const bool inactive = std::find(pending_tokens_.begin(), tags, "inactive:") != tags;
    pending_tokens_.erase(pending_tokens_.begin(), tags);
    return inactive || (!open_blocks_.empty() && open_blocks_.back().is_inactive);
  }

  void open_block() {
    const bool inactive = consume_tags();
    if (open_blocks_.size() > kMaxNestingDepth ||
        block_path_.size() + pending_tokens_.size() > kMaxJunosPathLength)
      throw make_nesting_error(source_location_);
    open_blocks_.push_back({block_path_.size(), inactive, source_location_});
    block_path_.append_range(pending_tokens_);
    pending_tokens_.clear();
    if (!inactive) statements_.add_line({block_path_, source_location_});
  }

  void close_block() {
    end_statement();
    if (open_blocks_.empty())
      throw InputError(source_location_, "this closing brace has no opening brace",
                       "export the configuration again, from its start");
    block_path_.resize(open_blocks_.back().parent_path_length);
    open_blocks_.pop_back();
  }

  void end_statement() {
    const bool inactive = consume_tags();
    const ConfigTokens tokens = std::exchange(pending_tokens_, {});
    if (tokens.empty() || inactive) return;
    const std::string verb = open_blocks_.empty() ? to_lower_case(tokens.front()) : "";
    const bool is_command = verb == "set" || verb == "delete" || verb == "deactivate" || verb == "edit";
    ConfigTokens path = is_command ? edit_path_ : block_path_;
    path.insert(path.end(), tokens.begin() + (is_command ? 1 : 0), tokens.end());
    if (verb == "top") {
      edit_path_.clear();
    } else if (verb == "edit") {
      if (path.size() > kMaxJunosPathLength) throw make_nesting_error(source_location_);
      edit_path_ = std::move(path);
    } else if (verb == "delete") {
      statements_.remove_by_prefix(path);
    } else if (verb == "deactivate") {
      deactivated_paths_.push_back(std::move(path));
    } else {
      statements_.add_line({std::move(path), source_location_});
    }
  }

  Location source_location_;
  ConfigTokens pending_tokens_;
  ConfigTokens block_path_;
  ConfigTokens edit_path_;
  std::vector<OpenBlock> open_blocks_;
  /// Delimiter that ends the open quote or comment; empty if none is open.
  std::string_view closing_delimiter_;
  bool in_list_ = false;
  std::vector<ConfigTokens> deactivated_paths_;
  ConfigLines statements_;
};

/// Prepends the statements of applied groups to `config`. As a simplification, a group that is applied at any
/// level is applied globally.
ConfigLines apply_junos_groups(const ConfigLines& config) {
  ConfigTokens applied_groups;
  for (const ConfigLine& line : config) {
    if (const auto names = line.find_tokens_after("apply-groups"))
      applied_groups.insert(applied_groups.end(), names->get_tokens().begin(), names->get_tokens().end());
  }
  ConfigLines merged;
  for (const auto& [name, lines] : config.select_by_prefix("groups").group_by_name()) {
    if (std::ranges::contains(applied_groups, name)) merged.append_lines(lines);
  }
  merged.append_lines(config);
  return merged;
}

}  // namespace

ConfigLines parse_junos_config(std::string_view text, const std::string& file) {
  JunosScanner scanner;
  for_each_line(text, [&](std::string_view line, int number) { scanner.read_line(line, {file, number}); });
  return apply_junos_groups(scanner.take_statements());
}

}  // namespace fabricast::formats
