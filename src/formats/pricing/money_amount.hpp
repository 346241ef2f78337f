// Parses monetary amounts in common notations: "$36,000.00", "1.599,- €", "CHF 1'200", "36k", "50 USD/year".
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "scenario/plant.hpp"

namespace fabricast::formats {

struct MoneyAmount {
  /// Digits, dots and commas as written. parse_value() determines which separator is the decimal mark.
  std::string digits;
  /// Product of the sign and any "k" suffix or exponent.
  double multiplier = 1;
  /// True if the amount has an exponent, in which case a dot or comma in `digits` is the decimal mark.
  bool is_scientific_notation = false;
  /// ISO code such as "EUR", or the ambiguous symbol "$" or "¥"; empty if the text has no currency.
  std::string currency;
  /// Billing period in years, if the text gives one.
  std::optional<double> billing_period_years;

  /// Returns the decimal mark if `digits` is valid with only one DecimalMark, as in "879,50" or "1,234,567";
  /// otherwise nullopt.
  std::optional<DecimalMark> infer_decimal_mark() const;
  /// Returns the numeric amount. Returns nullopt for invalid digit grouping, and for ambiguous digits such as
  /// "1.234" unless `mark` is given.
  std::optional<double> parse_value(std::optional<DecimalMark> mark) const;
};

/// Returns nullopt unless `text` is one number with an optional currency and billing period.
std::optional<MoneyAmount> parse_money_amount(std::string_view text);

/// Returns the first currency named in `text`, in the form of MoneyAmount::currency.
std::string find_currency(std::string_view text);
/// Converts a period such as "per year", "monthly" or "3 years" to years.
std::optional<double> parse_period_years(std::string_view text);

/// Splits `text` into lower-case alphanumeric tokens. Non-ASCII bytes count as letters.
std::vector<std::string> split_alphanumeric(std::string_view text);
/// Returns true if `tokens` contains any entry of `keywords`, a space-separated list.
bool has_any_keyword(const std::vector<std::string>& tokens, std::string_view keywords);

}  // namespace fabricast::formats
