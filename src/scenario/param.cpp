#include "scenario/param.hpp"

#include <algorithm>
#include <charconv>
#include <format>
#include <limits>
#include <utility>

#include "base/quantity_format.hpp"
#include "base/strings.hpp"

namespace fabricast::inline scenario {
namespace detail {
namespace {

InputError make_value_error(const Value& value, std::string_view name, std::string_view cause,
                            std::string fix) {
  return InputError(value.location, std::format("{} = {} {}", name, value.to_string(), cause),
                    std::move(fix));
}

std::optional<double> parse_number_or_ratio(const Value& value) {
  std::string text(trim_whitespace(value.to_string()));
  if (text.ends_with(":1")) text.resize(text.size() - 2);  // Accepts ratio syntax such as "3:1".
  const bool is_percent = text.ends_with('%');
  if (is_percent) text = std::string(trim_whitespace(text.substr(0, text.size() - 1)));
  double number = 0;
  const auto [rest, error_code] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error_code != std::errc() || rest != text.data() + text.size() || !std::isfinite(number))
    return std::nullopt;
  return is_percent ? number / 100 : number;
}

bool read_boolean(const Value& value, std::string_view name) {
  const std::string text = to_lower_case(trim_whitespace(value.to_string()));
  if (text == "true" || text == "1" || text == "on" || text == "yes") return true;
  if (text == "false" || text == "0" || text == "off" || text == "no") return false;
  throw make_value_error(value, name, "is neither true nor false", "write true or false");
}

template <class T>
double read_base_units(const Value& value, std::string_view name) {
  if constexpr (std::is_arithmetic_v<T>) {
    const auto number = parse_number_or_ratio(value);
    if (!number) throw make_value_error(value, name, "is not a number", "write a plain number, with no unit");
    if (std::integral<T> && *number != std::floor(*number)) {
      throw make_value_error(value, name, "is not an integer", "write an integer");
    }
    return *number;
  } else {
    return parse_quantity<T>(value.to_string(), name, value.location).to_double();
  }
}

template <class T>
T convert_from_base_units(double count) {
  if constexpr (std::is_arithmetic_v<T>) {
    return static_cast<T>(count);
  } else {
    return T::from_double(count);
  }
}

template <class T>
constexpr bool kHasRange = !std::same_as<T, bool> && !std::same_as<T, std::string>;

}  // namespace

template <class T>
T Codec<T>::read(const Value& value, std::string_view name, Range range) {
  if (std::holds_alternative<Value::List>(value.data)) {
    throw make_value_error(value, name, "is a list", "give a single value");
  }
  if constexpr (std::same_as<T, bool>) {
    return read_boolean(value, name);
  } else if constexpr (std::same_as<T, std::string>) {
    return value.to_string();
  } else {
    if (std::integral<T> && !range.is_bounded()) range = Range(0, std::numeric_limits<int>::max());
    const double count = read_base_units<T>(value, name);
    if (range.is_bounded() && (count < range.low || count > range.high)) {
      throw make_value_error(
          value, name, "is out of range",
          std::format("give a value from {}{}", format_limits(range),
                      std::floating_point<T> && range.high <= 1 && count > 1 && count <= 100
                          ? std::format(", or write {:g}%", count)
                          : ""));
    }
    return convert_from_base_units<T>(count);
  }
}

template <class T>
std::string Codec<T>::write(const T& field) {
  if constexpr (std::is_floating_point_v<T>) {
    return format_shortest_decimal(field);
  } else if constexpr (std::is_integral_v<T> || std::same_as<T, std::string>) {
    return std::format("{}", field);
  } else {
    return format_exact(field);
  }
}

template <class T>
std::string Codec<T>::get_type_name() {
  if constexpr (std::same_as<T, bool>) return "true or false";
  if constexpr (std::same_as<T, int>) return "whole number";
  if constexpr (std::same_as<T, double>) return "number";
  if constexpr (std::same_as<T, Bytes>) return "size";
  if constexpr (std::same_as<T, Rate>) return "rate";
  if constexpr (std::same_as<T, Duration>) return "time";
  if constexpr (std::same_as<T, FlopRate>) return "compute rate";
  if constexpr (std::same_as<T, Watts>) return "power";
  if constexpr (std::same_as<T, Length>) return "length";
  if constexpr (std::same_as<T, Usd>) return "money";
  return "text";
}

template <class T>
std::string Codec<T>::format_limits([[maybe_unused]] Range range) {
  if constexpr (kHasRange<T>) {
    if (range.is_bounded()) {
      return std::format("{} to {}", write(convert_from_base_units<T>(range.low)),
                         write(convert_from_base_units<T>(range.high)));
    }
  }
  return {};
}

template struct Codec<bool>;
template struct Codec<int>;
template struct Codec<double>;
template struct Codec<std::string>;
template struct Codec<Bytes>;
template struct Codec<Rate>;
template struct Codec<Duration>;
template struct Codec<FlopRate>;
template struct Codec<Watts>;
template struct Codec<Length>;
template struct Codec<Usd>;

std::size_t read_choice(const Value& value, std::string_view name,
                        std::span<const std::string_view> choices) {
  const std::string text(trim_whitespace(value.to_string()));
  const auto found = std::ranges::find_if(choices, [&](auto choice) { return is_same_name(choice, text); });
  if (found != choices.end()) return found - choices.begin();
  const std::vector<std::string> known(choices.begin(), choices.end());
  throw make_value_error(value, name, "is not one of its choices", format_suggestion(text, known));
}

std::string format_choices(std::span<const std::string_view> choices) {
  return join_list(std::vector<std::string>(choices.begin(), choices.end()), "or");
}

Value::List to_list_items(const Value& value) {
  if (const auto* list = std::get_if<Value::List>(&value.data)) return *list;
  Value::List items;
  for (std::string& token : split_trimmed(value.to_string(), ','))
    items.push_back({std::move(token), value.location});
  return items;
}

Value::List to_list_items(const Value& value, std::string_view name, std::size_t count) {
  Value::List items = to_list_items(value);
  if (items.size() == count) return items;
  throw make_value_error(value, name, "has the wrong length", std::format("give a list of {} values", count));
}

}  // namespace detail

void Params::add_binding(std::string_view name, std::string type, std::function<std::string()> format_range,
                         std::string_view help, std::function<void(const Value&)> assign,
                         std::function<std::string()> format_value) {
  params_.push_back({std::string(name),
                     std::move(type),
                     std::move(format_range),
                     std::string(help),
                     false,
                     std::move(assign),
                     std::move(format_value),
                     {},
                     {}});
}

void Params::add_choice(std::string_view name, std::string& field,
                        const std::vector<std::string_view>& choices, std::string_view help) {
  add_binding(
      name, detail::format_choices(choices), [] { return std::string(); }, help,
      [&field, name, choices](const Value& value) {
        field = choices[detail::read_choice(value, name, choices)];
      },
      [&field] { return field; });
  params_.back().bound_field = &field;
}

const Param* Params::find(std::string_view name) const {
  const auto found =
      std::ranges::find_if(params_, [&](const Param& p) { return is_same_name(p.name, name); });
  return found == params_.end() ? nullptr : &*found;
}

std::vector<std::string> Params::get_names() const {
  std::vector<std::string> names;
  names.reserve(params_.size());
  for (const Param& param : params_) names.push_back(param.name);
  return names;
}

}  // namespace fabricast::inline scenario
