#include "formats/text/value_list.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <format>

#include "base/quantity_format.hpp"
#include "base/strings.hpp"

namespace fabricast::formats {
namespace {

constexpr const char* kRangeSyntaxHint = "write a range as 1..8, 0..1:0.25 or 100Gb/s..800Gb/s:x2";

/// Conversion factor from a unit to its base unit, and the kind of quantity.
struct UnitScale {
  double base_unit_factor = 1;
  std::string_view quantity_kind;
};

template <class Q>
std::optional<UnitScale> find_unit_scale_as(const std::string& unit) {
  try {
    const Q unit_quantity = parse_quantity<Q>("1" + unit, "", {});
    if constexpr (std::same_as<Q, Duration>)
      return UnitScale{to_seconds(unit_quantity), get_quantity_example<Q>()};
    return UnitScale{unit_quantity.to_double(), get_quantity_example<Q>()};
  } catch (const InputError&) {
    return std::nullopt;
  }
}

std::optional<UnitScale> find_unit_scale(const std::string& unit) {
  if (unit.empty()) return UnitScale{};
  if (unit == "%") return UnitScale{0.01};
  for (const auto find_scale :
       {find_unit_scale_as<Bytes>, find_unit_scale_as<Rate>, find_unit_scale_as<Duration>,
        find_unit_scale_as<FlopRate>, find_unit_scale_as<Watts>, find_unit_scale_as<Length>,
        find_unit_scale_as<Usd>}) {
    if (const auto scale = find_scale(unit)) return scale;
  }
  return std::nullopt;
}

std::vector<std::string> split_value_items(std::string_view text, const Location& location) {
  std::vector<std::string> items(1);
  int depth = 0;
  char quote = 0;
  for (std::size_t index = 0; index < text.size(); ++index) {
    const char character = text[index];
    if (quote == '"' && character == '\\' && index + 1 < text.size()) {
      items.back() += text.substr(index++, 2);
      continue;
    }
    if (quote != 0) {
      if (character == quote) quote = 0;
    } else if ((character == '"' || character == '\'') &&
               (depth > 0 || trim_whitespace(items.back()).empty())) {
      quote = character;
    } else if (character == ',' && depth == 0) {
      items.emplace_back();
      continue;
    } else {
      depth += static_cast<int>(character == '[' || character == '{') -
               static_cast<int>(character == ']' || character == '}');
    }
    items.back() += character;
  }
  if (depth != 0 || quote != 0)
    throw InputError(location, "a bracket or a quote is not closed", "write lists as [dp],[dp,tp]");
  for (std::string& item : items) item = trim_whitespace(item);
  std::erase(items, "");
  return items;
}

/// An arithmetic or geometric range. `end_value_` and an arithmetic `step_` are stored in the unit of
/// `start_value_`.
class ValueRange {
 public:
  ValueRange(std::string_view text, NumberWithUnit range_start, const Location& location)
      : text_(text), location_(location), start_value_(std::move(range_start)) {
    const std::string_view rest = text.substr(text.find("..") + 2);
    const std::size_t colon = rest.find(':');
    const NumberWithUnit range_end = parse_operand(rest.substr(0, colon));
    if (start_value_.unit.empty()) start_value_.unit = range_end.unit;
    end_unit_ = range_end.unit.empty() ? start_value_.unit : range_end.unit;
    end_value_ = convert_to_start_unit(range_end);
    if (colon != std::string_view::npos) read_step(trim_whitespace(rest.substr(colon + 1)));
    if (colon == std::string_view::npos &&
        (end_unit_ != start_value_.unit || start_value_.number != std::floor(start_value_.number) ||
         end_value_ != std::floor(end_value_)))
      throw_range_error("needs a step");
  }

  /// Returns the number of values as a double, because it may overflow any integer type.
  double count_values() const {
    const double steps = is_geometric_ ? std::log(end_value_ / start_value_.number) / std::log(step_)
                                       : (end_value_ - start_value_.number) / step_;
    return std::floor(std::abs(steps) + kStepTolerance) + 1;
  }

  std::string format_value(int index) const {
    const double steps = end_value_ < start_value_.number ? -index : index;
    double number =
        is_geometric_ ? start_value_.number * std::pow(step_, steps) : start_value_.number + steps * step_;
    if (!is_geometric_ && std::abs(number) < step_ * kStepTolerance) number = 0;
    if (end_unit_ == start_value_.unit) return std::format("{:.12g}{}", number, start_value_.unit);
    const UnitScale unit = *find_unit_scale(start_value_.unit);
    if (unit.quantity_kind == get_quantity_example<Bytes>())
      return format_exact(Bytes::from_double(number * unit.base_unit_factor));
    const std::string start_unit_text = std::format("{:.12g}{}", number, start_value_.unit);
    const std::string end_unit_text =
        std::format("{:.12g}{}", number / convert_to_start_unit({1, end_unit_}), end_unit_);
    return end_unit_text.size() < start_unit_text.size() ? end_unit_text : start_unit_text;
  }

 private:
  /// Tolerance as a fraction of a step, so that rounding does not drop the last value.
  static constexpr double kStepTolerance = 1e-9;

  [[noreturn]] void throw_range_error(std::string_view cause) const {
    throw InputError(location_, std::format("the range {} {}", text_, cause), kRangeSyntaxHint);
  }

  NumberWithUnit parse_operand(std::string_view text) const {
    const auto number = parse_number_with_unit(text);
    if (!number || text.starts_with('.'))
      throw_range_error(std::format("has '{}' where a number belongs", text));
    return *number;
  }

  double convert_to_start_unit(const NumberWithUnit& other) const {
    if (other.unit.empty() || other.unit == start_value_.unit) return other.number;
    const auto start_scale = find_unit_scale(start_value_.unit);
    const auto other_scale = find_unit_scale(other.unit);
    if (!start_scale || !other_scale || start_scale->quantity_kind != other_scale->quantity_kind)
      throw_range_error("mixes units of different kinds");
    return other.number * other_scale->base_unit_factor / start_scale->base_unit_factor;
  }

  void read_step(std::string_view text) {
    is_geometric_ = text.find_first_of("xX*") == 0;
    if (is_geometric_ || text.starts_with('+')) text.remove_prefix(1);
    const NumberWithUnit step = parse_operand(text);
    if (!is_geometric_) {
      step_ = std::abs(convert_to_start_unit(step));
      if (step_ == 0) throw_range_error("has a step of 0");
      return;
    }
    if (!step.unit.empty() || step.number <= 0 || step.number == 1)
      throw_range_error("needs a unitless factor that is positive and not 1");
    if (start_value_.number <= 0 || end_value_ <= 0)
      throw_range_error("is geometric, so both ends must be positive");
    step_ = std::max(step.number, 1 / step.number);
  }

  std::string_view text_;
  const Location& location_;
  NumberWithUnit start_value_;
  double end_value_ = 0;
  std::string end_unit_;
  /// A positive increment, or a factor above 1 if `is_geometric_`. The range descends if `end_value_` is less
  /// than `start_value_`.
  double step_ = 1;
  bool is_geometric_ = false;
};

}  // namespace

std::optional<NumberWithUnit> parse_number_with_unit(std::string_view text) {
  text = trim_whitespace(text);
  double number = 0;
  const auto [rest, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || !std::isfinite(number)) return std::nullopt;
  const std::string_view unit = trim_whitespace(text.substr(rest - text.data()));
  if (unit.find_first_of("0123456789.:-") != std::string_view::npos || unit.starts_with('/'))
    return std::nullopt;
  return NumberWithUnit{number, std::string(unit)};
}

std::optional<double> parse_magnitude(std::string_view text) {
  const auto parsed = parse_number_with_unit(text);
  const auto unit = parsed ? find_unit_scale(parsed->unit) : std::nullopt;
  return unit ? std::optional(parsed->number * unit->base_unit_factor) : std::nullopt;
}

std::vector<std::string> expand_values(std::string_view text, std::size_t max_count,
                                       const Location& location) {
  std::vector<std::string> values;
  const auto validate_capacity = [&](double count) {
    if (static_cast<double>(values.size()) + count <= static_cast<double>(max_count)) return;
    throw InputError(
        location,
        std::format("there are more than {} values", format_integer(static_cast<std::int64_t>(max_count))),
        "use a larger step, or a factor such as :x2");
  };
  for (const std::string& item : split_value_items(text, location)) {
    if (!values.empty() && item.size() > 2 && item.front() == '0' &&
        item.find_first_not_of("0123456789") > 2) {
      throw InputError(
          location,
          std::format("'{},{}' looks like one number, but commas separate values", values.back(), item),
          "write numbers without separators, as in 1024,2048");
    }
    const std::size_t range_separator = !item.contains("../") ? item.find("..") : std::string::npos;
    const auto range_start = range_separator == std::string::npos
                                 ? std::nullopt
                                 : parse_number_with_unit(item.substr(0, range_separator));
    if (!range_start) {
      validate_capacity(1);
      values.push_back(item);
      continue;
    }
    const ValueRange range(item, *range_start, location);
    validate_capacity(range.count_values());
    for (int index = 0; index < range.count_values(); ++index) values.push_back(range.format_value(index));
  }
  if (values.empty()) throw InputError(location, "there are no values", "write key=1,2,4 or key=1..8");
  return values;
}

}  // namespace fabricast::formats
