// Declarative settings. Each is declared once with its name, type, range and help text; the bound field holds
// its default. Validation, --set, `show` and the reference page all derive from that declaration.
#pragma once

#include <any>
#include <array>
#include <concepts>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/enum_names.hpp"
#include "base/units.hpp"
#include "scenario/value.hpp"

namespace fabricast::inline scenario {

/// Inclusive bounds in the field's base unit. For a list they apply to each item.
struct Range {
  double low = 0;
  double high = 0;

  constexpr Range() = default;
  constexpr Range(double min_value, double max_value) : low(min_value), high(max_value) {}
  template <class Tag, class Rep>
  constexpr Range(Quantity<Tag, Rep> min_value, Quantity<Tag, Rep> max_value)
      : low(min_value.to_double()), high(max_value.to_double()) {}
  constexpr bool is_bounded() const { return low < high; }
};

struct Param {
  std::string name;
  std::string type_name;  // type name for help text, such as "rate", or the enum choices
  /// Formats `range`; returns an empty string if it is unbounded. Evaluated lazily, because formatting every
  /// range would double start-up time.
  std::function<std::string()> format_range;
  std::string help_text;
  bool is_required = false;
  /// Validates the value and stores it in the bound field, or throws InputError.
  std::function<void(const Value&)> assign_value;
  /// Returns the field's value in input syntax, or an empty string if it is unset.
  std::function<std::string()> format_value;
  /// `bound_field` is a type-erased pointer to the field, and `range` holds the bounds that `assign_value`
  /// enforces.
  std::any bound_field;
  Range range;
};

namespace detail {

std::size_t read_choice(const Value& value, std::string_view name, std::span<const std::string_view> choices);
std::string format_choices(std::span<const std::string_view> choices);
/// Returns the items of a list value. A scalar is a one-item list, and text is split at commas.
Value::List to_list_items(const Value& value);
Value::List to_list_items(const Value& value, std::string_view name, std::size_t count);

/// Parses and formats a field of type T. Instantiated in param.cpp for bool, int, double, std::string and the
/// quantities.
template <class T>
struct Codec {
  static T read(const Value& value, std::string_view name, Range range);
  static std::string write(const T& field);
  static std::string get_type_name();
  static std::string format_limits(Range range);
};

template <NamedEnum E>
struct Codec<E> {
  static E read(const Value& value, std::string_view name, Range /*unused*/) {
    return static_cast<E>(read_choice(value, name, get_enum_names(E{})));
  }
  static std::string write(E field) { return std::string(get_enum_name(field)); }
  static std::string get_type_name() { return format_choices(get_enum_names(E{})); }
  static std::string format_limits(Range /*unused*/) { return {}; }
};

template <class T>
struct Codec<std::optional<T>> : Codec<T> {
  static std::string write(const std::optional<T>& field) { return field ? Codec<T>::write(*field) : ""; }
};

template <class T>
struct Codec<std::vector<T>> : Codec<T> {
  static std::vector<T> read(const Value& value, std::string_view name, Range range) {
    std::vector<T> items;
    for (const Value& item : to_list_items(value)) items.push_back(Codec<T>::read(item, name, range));
    return items;
  }
  static std::string write(const std::vector<T>& field) {
    std::string text;
    for (const T& item : field) text += (text.empty() ? "" : ", ") + Codec<T>::write(item);
    return text;
  }
  static std::string get_type_name() { return "list of " + Codec<T>::get_type_name(); }
};

template <class T, std::size_t Count>
struct Codec<std::array<T, Count>> : Codec<T> {
  static std::array<T, Count> read(const Value& value, std::string_view name, Range range) {
    const Value::List values = to_list_items(value, name, Count);
    std::array<T, Count> items;
    for (std::size_t i = 0; i < Count; ++i) items[i] = Codec<T>::read(values[i], name, range);
    return items;
  }
  static std::string write(const std::array<T, Count>& field) {
    return Codec<std::vector<T>>::write({field.begin(), field.end()});
  }
  static std::string get_type_name() { return std::to_string(Count) + " x " + Codec<T>::get_type_name(); }
};

}  // namespace detail

/// The settings of one object, bound to its fields. Params must not outlive that object.
class Params {
 public:
  template <class T>
  void add(std::string_view name, T& field, std::string_view help, Range range = {}) {
    using Codec = detail::Codec<T>;
    add_binding(
        name, Codec::get_type_name(), [range] { return Codec::format_limits(range); }, help,
        [&field, name, range](const Value& value) { field = Codec::read(value, name, range); },
        [&field] { return Codec::write(field); });
    params_.back().bound_field = &field;
    params_.back().range = range;
  }

  template <class T>
  void add_required(std::string_view name, T& field, std::string_view help, Range range = {}) {
    add(name, field, help, range);
    params_.back().is_required = true;
  }

  /// Adds a string setting restricted to `choices`, whose character data must outlive this object.
  void add_choice(std::string_view name, std::string& field, const std::vector<std::string_view>& choices,
                  std::string_view help);

  /// Returns the setting that matches `name` by is_same_name(), or null if there is none.
  const Param* find(std::string_view name) const;
  const std::vector<Param>& get_all_params() const { return params_; }
  std::vector<std::string> get_names() const;

 private:
  void add_binding(std::string_view name, std::string type, std::function<std::string()> format_range,
                   std::string_view help, std::function<void(const Value&)> assign,
                   std::function<std::string()> format_value);

  std::vector<Param> params_;
};

/// Fields common to all catalog entries. The keys of an entry type T are declared by `declare_params(Params&,
/// T&)`.
struct CatalogEntry {
  std::string name;
  std::string description;
  Origins origins;
};

}  // namespace fabricast::inline scenario
