// A common tree representation of TOML, YAML and small JSON files, with a line number for every value.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "scenario/value.hpp"

namespace fabricast::formats {

constexpr int kMaxNestingDepth = 32;

struct DocumentNode {
  enum class Kind { Null, Scalar, List, Table };

  Kind kind = Kind::Null;
  /// Member name if the parent is a table; otherwise empty.
  std::string key;
  /// Holds the data of a scalar, and the source location of any node.
  Value value;
  /// List items or table members, in file order.
  std::vector<DocumentNode> children;

  bool has_kind(Kind expected) const { return kind == expected; }
  const Location& get_location() const { return value.location; }
  /// Returns the last child whose key equals `member`, ignoring case and '-' versus '_', or null.
  const DocumentNode* find_member(std::string_view member) const;
};

/// Parses `text` as TOML. Node locations use the name `file`.
DocumentNode parse_toml(std::string_view text, const std::string& file);

/// Parses `text` as JSON. Also accepts comments, trailing commas, and Python's NaN and Infinity, which become
/// null.
DocumentNode parse_json(std::string_view text, const std::string& file);

/// Returns the YAML documents, with aliases and merge keys resolved. Scalars are strings, and a member has
/// the line number of its key.
std::vector<DocumentNode> parse_yaml(std::string_view text, const std::string& file);

/// Returns the error for a file nested deeper than kMaxNestingDepth.
InputError make_nesting_error(Location location);

}  // namespace fabricast::formats
