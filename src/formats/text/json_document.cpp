#include <nlohmann/json.hpp>

#include <algorithm>
#include <format>
#include <sstream>
#include <utility>

#include "formats/text/document.hpp"

namespace fabricast::formats {
namespace {

bool is_trailing_comma(std::string_view text) {
  if (!text.starts_with(',')) return false;
  const auto next = text.find_first_not_of(" \t\n", 1);
  return next != std::string_view::npos && (text[next] == '}' || text[next] == ']');
}

std::string to_strict_json(std::string_view text) {
  constexpr auto kNonFiniteLiterals = std::to_array<std::string_view>({"NaN", "Infinity", "-Infinity"});
  std::string json;
  bool in_quotes = false;
  while (!text.empty()) {
    if (!in_quotes && is_trailing_comma(text)) text.remove_prefix(1);
    const auto* literal =
        std::ranges::find_if(kNonFiniteLiterals, [&](auto candidate) { return text.starts_with(candidate); });
    const bool is_non_finite = !in_quotes && literal != kNonFiniteLiterals.end();
    const std::size_t length = is_non_finite ? literal->size() : (text[0] == '\\' && text.size() > 1 ? 2 : 1);
    if (text[0] == '"') in_quotes = !in_quotes;
    json += is_non_finite ? "null" : text.substr(0, length);
    text.remove_prefix(length);
  }
  return json;
}

/// SAX handler that builds a DocumentNode tree. It derives line numbers from the stream position, because
/// nlohmann::json stores no source positions.
class JsonTreeBuilder final : public nlohmann::json::json_sax_t {
 public:
  JsonTreeBuilder(std::string text, std::string file)
      : text_(std::move(text)), stream_(text_), location_{std::move(file), 1} {}

  DocumentNode build_tree() {
    nlohmann::json::sax_parse(stream_, this, nlohmann::json::input_format_t::json, /*strict=*/true,
                              /*ignore_comments=*/true);
    return std::move(open_containers_.front().children.front());
  }

  bool null() override { return add_node(DocumentNode::Kind::Null); }
  bool boolean(bool value) override { return add_node(DocumentNode::Kind::Scalar, {value}); }
  bool number_integer(number_integer_t value) override {
    return add_node(DocumentNode::Kind::Scalar, {value});
  }
  bool number_unsigned(number_unsigned_t value) override {
    return std::in_range<number_integer_t>(value) ? number_integer(static_cast<number_integer_t>(value))
                                                  : number_float(static_cast<double>(value), {});
  }
  bool number_float(number_float_t value, const string_t& /*text*/) override {
    return add_node(DocumentNode::Kind::Scalar, {value});
  }
  bool string(string_t& value) override { return add_node(DocumentNode::Kind::Scalar, {value}); }
  bool binary(binary_t& /*value*/) override { return null(); }
  bool start_object(std::size_t /*size*/) override { return open_container(DocumentNode::Kind::Table); }
  bool start_array(std::size_t /*size*/) override { return open_container(DocumentNode::Kind::List); }
  bool end_object() override { return close_container(); }
  bool end_array() override { return close_container(); }
  bool key(string_t& name) override {
    pending_key_ = name;
    return true;
  }

  bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                   const nlohmann::json::exception& error) override {
    // Extract CAUSE from "[json.exception...] parse error at ...: syntax error while ... - CAUSE; last read:
    // ...".
    std::string_view cause = error.what();
    cause = cause.substr(0, cause.find("; last read"));
    const auto dash = cause.find(" - ");
    cause.remove_prefix(dash == std::string_view::npos ? cause.find("] ") + 2 : dash + 3);
    throw InputError(update_location(), std::format("this is not valid JSON ({})", cause),
                     "check the commas, quotes and brackets up to this line, or download the file again");
  }

 private:
  /// Returns the location of the second-to-last byte read, since the parser reads one byte past a number.
  const Location& update_location() {
    const std::streamoff read_offset = stream_.rdbuf()->pubseekoff(0, std::ios::cur, std::ios::in);
    for (; line_count_offset_ + 1 < read_offset; ++line_count_offset_)
      location_.line += text_[line_count_offset_] == '\n' ? 1 : 0;
    return location_;
  }

  DocumentNode make_node(DocumentNode::Kind kind, Value value) {
    value.location = update_location();
    return {kind, std::exchange(pending_key_, {}), std::move(value)};
  }
  bool add_node(DocumentNode::Kind kind, Value value = {}) {
    open_containers_.back().children.push_back(make_node(kind, std::move(value)));
    return true;
  }
  bool open_container(DocumentNode::Kind kind) {
    if (open_containers_.size() > kMaxNestingDepth) throw make_nesting_error(update_location());
    open_containers_.push_back(make_node(kind, {}));
    return true;
  }
  bool close_container() {
    DocumentNode completed = std::move(open_containers_.back());
    open_containers_.pop_back();
    open_containers_.back().children.push_back(std::move(completed));
    return true;
  }

  std::string text_;
  std::istringstream stream_;
  Location location_;
  std::streamoff line_count_offset_ = 0;
  std::string pending_key_;
  /// Stack of unfinished tables and lists. The first element is a placeholder parent of the root node.
  std::vector<DocumentNode> open_containers_ = std::vector<DocumentNode>(1);
};

}  // namespace

DocumentNode parse_json(std::string_view text, const std::string& file) {
  return JsonTreeBuilder(to_strict_json(text), file).build_tree();
}

}  // namespace fabricast::formats
