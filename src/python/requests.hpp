// Builds the request of each command from the arguments of its Python function.
#pragma once

#include <fabricast/command.hpp>

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "python/keywords.hpp"

namespace fabricast::python {

/// The explicitly declared parameters of the Python functions. Keyword options are passed in
/// KeywordArguments.
struct Operands {
  /// The variadic or leading positional arguments, such as traces, logs or a collective.
  std::vector<std::string> positionals;
  std::string scenario_file;
  std::optional<std::string> scenario_text;
  /// One (is_linked, "section.key=values") pair per swept key; is_linked is true if the key advances with the
  /// preceding axis.
  std::vector<std::pair<bool, std::string>> swept_keys;
};

struct JsonReport {
  std::string text;
  bool has_faults = false;
};

/// Callable that runs a request. It references no Python object, so it may be called without the GIL.
using BoundRequest = std::function<JsonReport(const api::RunContext&)>;

/// Builds the request for `command` from `operands` and `keywords`. Throws InputError if a keyword is unknown
/// or its value is invalid.
BoundRequest bind_request(std::string_view command, const Operands& operands, KeywordArguments& keywords);

}  // namespace fabricast::python
