// Reads the arguments of a Python call into the fields of a request.
#pragma once

#include <pybind11/pybind11.h>

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "api/options.hpp"
#include "base/strings.hpp"

namespace fabricast::python {

/// OptionSpelling for Python: converts `option_name` to a keyword, such as "grow_to" to "grow_to=".
std::string format_keyword_name(std::string_view option_name);

/// The keyword arguments of one call. Each value is a bool, a number, bytes, or a list of such values. All
/// member functions require the GIL.
class KeywordArguments {
 public:
  explicit KeywordArguments(pybind11::dict values) : values_(std::move(values)) {}

  /// Parses the keyword `name` into `field`, which is unchanged if the keyword is absent. Throws InputError
  /// if the value is invalid.
  template <class T>
  void read_value(const char* name, T& field) {
    const std::vector<std::string> items = read_items(name);
    if (items.size() > 1) throw InputError(api::locate_option(name), "it is a list", "give a single value");
    if (!items.empty()) api::parse_option(name, items.front(), field);
  }

  /// Appends the value of the keyword `name`, a list or a single item, to `field`.
  template <class T>
  void read_repeated(const char* name, std::vector<T>& field) {
    for (const std::string& item : read_items(name)) api::parse_option(name, item, field.emplace_back());
  }

  /// Appends the items of the keyword `name` to `field`, splitting each item at commas.
  template <class T>
  void read_list(const char* name, std::vector<T>& field) {
    for (const std::string& item : split_trimmed(join(read_items(name), ","), ','))
      api::parse_option(name, item, field.emplace_back());
  }

  /// Returns the keyword names passed to read_value(), read_repeated() and read_list().
  const std::vector<std::string>& get_known_names() const { return known_names_; }
  /// Throws InputError, naming `command`, if `values_` has a keyword that is not in `known_names_`.
  void reject_unknown_names(std::string_view command) const;

 private:
  /// Records `name` as known, and returns the text of each item of its value.
  std::vector<std::string> read_items(const char* name);

  pybind11::dict values_;
  std::vector<std::string> known_names_;
};

}  // namespace fabricast::python
