#include "base/quantity_format.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <format>
#include <optional>
#include <span>

#include "base/strings.hpp"

namespace fabricast::inline base {
namespace {

struct Unit {
  std::string_view symbol;
  double scale;
};

template <class Q>
struct UnitTable;

template <>
struct UnitTable<Bytes> {
  static constexpr std::string_view kExample = "64MB or 1GiB";
  static constexpr auto kEntries = std::to_array<Unit>({{"B", 1},
                                                        {"kB", 1e3},
                                                        {"MB", 1e6},
                                                        {"GB", 1e9},
                                                        {"TB", 1e12},
                                                        {"PB", 1e15},
                                                        {"KiB", 0x1p10},
                                                        {"MiB", 0x1p20},
                                                        {"GiB", 0x1p30},
                                                        {"TiB", 0x1p40}});
};

template <>
struct UnitTable<Rate> {
  static constexpr std::string_view kExample = "400Gb/s or 50GB/s";
  static constexpr auto kEntries = std::to_array<Unit>({{"B/s", 1},
                                                        {"kB/s", 1e3},
                                                        {"MB/s", 1e6},
                                                        {"GB/s", 1e9},
                                                        {"TB/s", 1e12},
                                                        {"Mb/s", 1e6 / 8},
                                                        {"Gb/s", 1e9 / 8},
                                                        {"Tb/s", 1e12 / 8},
                                                        {"MiB/s", 0x1p20},
                                                        {"GiB/s", 0x1p30}});
};

template <>
struct UnitTable<Duration> {
  static constexpr std::string_view kExample = "2.5us or 10ms";
  static constexpr auto kEntries = std::to_array<Unit>(
      {{"ps", 1}, {"ns", 1e3}, {"us", 1e6}, {"ms", 1e9}, {"s", 1e12}, {"min", 60e12}, {"h", 3600e12}});
};

template <>
struct UnitTable<FlopRate> {
  static constexpr std::string_view kExample = "989TFLOP/s";
  static constexpr auto kEntries =
      std::to_array<Unit>({{"GFLOP/s", 1e9}, {"TFLOP/s", 1e12}, {"PFLOP/s", 1e15}});
};

template <>
struct UnitTable<Watts> {
  static constexpr std::string_view kExample = "750W or 1.2kW";
  static constexpr auto kEntries = std::to_array<Unit>({{"W", 1}, {"kW", 1e3}, {"MW", 1e6}});
};

template <>
struct UnitTable<Length> {
  static constexpr std::string_view kExample = "30m or 2km";
  static constexpr auto kEntries = std::to_array<Unit>({{"m", 1}, {"km", 1e3}});
};

template <>
struct UnitTable<Usd> {
  static constexpr std::string_view kExample = "1500USD";
  static constexpr auto kEntries = std::to_array<Unit>({{"USD", 1}});
};

/// Returns `symbol` with alternative spellings, such as "Gbps" or "sec", replaced by the UnitTable symbol.
template <class Q>
std::string normalize_unit_symbol(std::string_view symbol) {
  std::string text(symbol);
  const auto replace_suffix = [&](std::string_view from, std::string_view to) {
    if (text.ends_with(from)) text.replace(text.size() - from.size(), from.size(), to);
  };
  if constexpr (std::same_as<Q, Rate>) {
    std::erase(text, ' ');
    replace_suffix("/sec", "/s");
    replace_suffix("ps", "/s");
    replace_suffix("bits/s", "b/s");
    replace_suffix("bit/s", "b/s");
    // "400G", "400GbE" and "400Gb" always mean bits per second.
    for (const std::string_view bit_suffix : {"", "be", "bit"}) {
      if (text.find_first_of("GTgt") == 0 && to_lower_case(text.substr(1)) == bit_suffix)
        text = text.substr(0, 1) + "b/s";
    }
    if (text.size() == 2 && text.ends_with('b')) text += "/s";
  } else if constexpr (std::same_as<Q, Bytes>) {
    // In an all-lowercase size unit, "b" means bytes, because sizes are never given in bits.
    if (text == to_lower_case(text)) replace_suffix("b", "B");
  } else if constexpr (std::same_as<Q, Duration>) {
    replace_suffix("secs", "s");
    replace_suffix("sec", "s");
    replace_suffix("µs", "us");
    replace_suffix("μs", "us");
  } else if constexpr (std::same_as<Q, FlopRate>) {
    text = to_lower_case(text);
    replace_suffix("flops", "flop/s");
  }
  return text;
}

/// Returns true if `input` equals `symbol` case-insensitively, except that case must match for b/B (bit or
/// byte) and for the M of MW (milliwatt or megawatt).
bool matches_unit_symbol(std::string_view input, std::string_view symbol) {
  if (to_lower_case(input) != to_lower_case(symbol)) return false;
  const auto case_sensitive_index = symbol == "MW" ? 0 : symbol.find_first_of("bB");
  return case_sensitive_index == std::string_view::npos ||
         input[case_sensitive_index] == symbol[case_sensitive_index];
}

struct NumberAndUnit {
  double number;
  std::string_view unit_symbol;
};

std::optional<NumberAndUnit> split_number_and_unit(std::string_view text) {
  text = trim_whitespace(text);
  double number = 0;
  const auto [rest, error_code] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error_code != std::errc() || !std::isfinite(number)) return std::nullopt;
  return NumberAndUnit{number, trim_whitespace(text.substr(rest - text.data()))};
}

std::string format_three_digits(double number) {
  const double magnitude = std::abs(number);
  if (magnitude == 0 || magnitude >= 99.95) return format_integer(std::llround(number));
  if (magnitude < 0.9995) return std::format("{:#.3g}", number);
  return std::format("{:.{}f}", number, magnitude >= 9.995 ? 1 : 2);
}

/// Formats `count` in the largest of `units` (ascending) for which the number is at least 1.
std::string format_with_unit(double count, std::span<const Unit> units, std::string_view separator = " ") {
  Unit unit = units.front();
  for (const Unit& larger : units) {
    if (std::abs(count) >= larger.scale * 0.9995) unit = larger;
  }
  const double number = count / unit.scale;
  const bool is_integer = number == std::floor(number);
  return std::format("{}{}{}",
                     is_integer ? format_integer(std::llround(number)) : format_three_digits(number),
                     separator, unit.symbol);
}

template <class Q>
std::span<const Unit> get_unit_range(std::size_t first, std::size_t count) {
  return std::span(UnitTable<Q>::kEntries).subspan(first, count);
}

}  // namespace

template <class Q>
Q parse_quantity(std::string_view text, std::string_view name, const Location& location) {
  const auto make_error = [&](std::string_view cause) {
    return InputError(location, std::format("{} = {} {}", name, text, cause),
                      std::format("write a number with its unit, such as {}", UnitTable<Q>::kExample));
  };
  if (std::same_as<Q, Usd> && text.starts_with('$') && split_number_and_unit(text.substr(1)) &&
      split_number_and_unit(text.substr(1))->unit_symbol.empty())
    return parse_quantity<Q>(std::format("{}USD", text.substr(1)), name, location);
  const auto parts = split_number_and_unit(text);
  if (!parts) throw make_error("does not start with a number");
  if (parts->unit_symbol.empty()) throw make_error("has no unit");
  if (parts->unit_symbol.ends_with("BPS") || parts->unit_symbol.ends_with("B/S"))
    throw make_error("is all in capitals, so it could be bits or bytes");
  const std::string symbol = normalize_unit_symbol<Q>(parts->unit_symbol);
  const auto unit = std::ranges::find_if(
      UnitTable<Q>::kEntries, [&](const Unit& u) { return matches_unit_symbol(symbol, u.symbol); });
  if (unit == UnitTable<Q>::kEntries.end())
    throw make_error(std::format("has the unknown unit '{}'", parts->unit_symbol));
  if (parts->number < 0) throw make_error("is negative");
  if (parts->number * unit->scale > 1e18) throw make_error("is too large");
  return Q::from_double(parts->number * unit->scale);
}

template <class Q>
std::string_view get_quantity_example() {
  return UnitTable<Q>::kExample;
}

template <class Q>
std::string format_exact(Q quantity) {
  std::string best;
  for (const Unit& unit : UnitTable<Q>::kEntries) {
    const double number = quantity.to_double() / unit.scale;
    if (number < 1 && !best.empty()) continue;
    std::string text = std::format("{:.15g}{}", number, unit.symbol);
    if (best.empty() || text.size() < best.size()) best = std::move(text);
  }
  return best;
}

#define FABRICAST_QUANTITY_TEXT(Q)                                                   \
  template Q parse_quantity<Q>(std::string_view, std::string_view, const Location&); \
  template std::string_view get_quantity_example<Q>();                               \
  template std::string format_exact<Q>(Q)
FABRICAST_QUANTITY_TEXT(Bytes);
FABRICAST_QUANTITY_TEXT(Rate);
FABRICAST_QUANTITY_TEXT(Duration);
FABRICAST_QUANTITY_TEXT(FlopRate);
FABRICAST_QUANTITY_TEXT(Watts);
FABRICAST_QUANTITY_TEXT(Length);
FABRICAST_QUANTITY_TEXT(Usd);
#undef FABRICAST_QUANTITY_TEXT

Bytes parse_benchmark_size(std::string_view text, std::string_view name, const Location& location) {
  std::string text_with_unit(trim_whitespace(text));
  if (const auto parts = split_number_and_unit(text)) {
    const std::string unit = to_lower_case(parts->unit_symbol);
    if (unit.empty()) text_with_unit += "B";
    if (unit == "k" || unit == "m" || unit == "g") text_with_unit += "iB";
  }
  return parse_quantity<Bytes>(text_with_unit, name, location);
}

std::string format_quantity(Bytes size) {
  return format_with_unit(size.to_double(), get_unit_range<Bytes>(0, 6));
}
std::string format_quantity(Rate rate) {
  return format_with_unit(rate.to_double(), get_unit_range<Rate>(0, 5));
}
std::string format_quantity(FlopRate rate) {
  return format_with_unit(rate.to_double(), UnitTable<FlopRate>::kEntries);
}
std::string format_quantity(Watts power) {
  return format_with_unit(power.to_double(), UnitTable<Watts>::kEntries);
}
std::string format_bit_rate(Rate rate) {
  return format_with_unit(rate.to_double(), get_unit_range<Rate>(5, 3));
}

std::string format_quantity(Duration duration) {
  return duration == Duration() ? "0 s"
                                : format_with_unit(duration.to_double(), get_unit_range<Duration>(0, 5));
}

std::string format_quantity(Usd money) {
  constexpr auto kUnits = std::to_array<Unit>({{"", 1}, {"k", 1e3}, {"M", 1e6}, {"B", 1e9}});
  return "$" + format_with_unit(money.to_double(), kUnits, "");
}

std::string format_binary_size(Bytes size) {
  return size < kibibytes(1) ? format_quantity(size)
                             : format_with_unit(size.to_double(), get_unit_range<Bytes>(6, 4));
}

std::string format_percent(double fraction) {
  const double percent = fraction * 100;
  return std::format("{:.{}f}%", percent, std::abs(percent) < 0.995 && percent != 0 ? 2 : 1);
}

}  // namespace fabricast::inline base
