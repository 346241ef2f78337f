#include "formats/pricing/money_amount.hpp"

#include <algorithm>
#include <array>
#include <cctype>

#include "base/strings.hpp"
#include "formats/text/tokenizer.hpp"

namespace fabricast::formats {
namespace {

using CurrencyAlias = std::pair<std::string_view, std::string_view>;

/// Currency codes by symbol. Longer symbols come first, so that "us$" matches before "$".
constexpr auto kCurrencySymbols = std::to_array<CurrencyAlias>(
    {{"us$", "USD"}, {"ca$", "CAD"}, {"au$", "AUD"}, {"nz$", "NZD"}, {"hk$", "HKD"}, {"nt$", "TWD"},
     {"mx$", "MXN"}, {"c$", "CAD"},  {"a$", "AUD"},  {"s$", "SGD"},  {"r$", "BRL"},  {"€", "EUR"},
     {"₽", "RUB"},   {"₺", "TRY"},   {"฿", "THB"},   {"₫", "VND"},   {"₱", "PHP"},   {"円", "JPY"},
     {"元", "CNY"},  {"£", "GBP"},   {"₹", "INR"},   {"₩", "KRW"},   {"₪", "ILS"},   {"zł", "PLN"},
     {"¥", "¥"},     {"￥", "¥"},    {"$", "$"}});
constexpr auto kCurrencyNames = std::to_array<CurrencyAlias>({{"euro", "EUR"},
                                                              {"euros", "EUR"},
                                                              {"dollar", "$"},
                                                              {"dollars", "$"},
                                                              {"pounds", "GBP"},
                                                              {"yen", "JPY"},
                                                              {"rmb", "CNY"},
                                                              {"yuan", "CNY"},
                                                              {"francs", "CHF"},
                                                              {"rupees", "INR"},
                                                              {"kronor", "SEK"},
                                                              {"kroner", "kr"},
                                                              {"kr", "kr"}});
/// Currency codes by the country qualifier that may precede "dollars".
constexpr auto kDollarCountries = std::to_array<CurrencyAlias>({{"us", "USD"},
                                                                {"canadian", "CAD"},
                                                                {"australian", "AUD"},
                                                                {"singapore", "SGD"},
                                                                {"kong", "HKD"},
                                                                {"zealand", "NZD"},
                                                                {"taiwan", "TWD"}});
constexpr std::string_view kCurrencyCodes =
    "usd eur gbp chf jpy cny inr krw cad aud nzd sgd hkd twd sek nok dkk pln czk huf ils aed sar brl mxn zar "
    "rub thb myr idr vnd qar kwd egp ngn isk uah clp bgn";

bool is_in_keyword_list(std::string_view token, std::string_view tokens) {
  return std::ranges::contains(split_tokens(tokens), token);
}

bool is_ascii_digit(char character) { return character >= '0' && character <= '9'; }

void erase_all_occurrences(std::string& text, std::string_view part) {
  for (auto offset = text.find(part); offset != std::string::npos; offset = text.find(part, offset))
    text.erase(offset, part.size());
}

std::string to_currency_code(std::string token) {
  for (const auto& [alias, code] : kCurrencyNames) {
    if (token == alias) return std::string(code);
  }
  if (!is_in_keyword_list(token, kCurrencyCodes)) return "";
  std::ranges::transform(token, token.begin(),
                         [](unsigned char character) { return std::toupper(character); });
  return token;
}

std::optional<double> parse_period_noun(std::string_view token) {
  if (is_in_keyword_list(token, "year years yr yrs jahr jahre")) return 1;
  if (is_in_keyword_list(token, "month months mo monat monate")) return 1.0 / 12;
  return std::nullopt;
}

std::optional<double> parse_period_token(std::string_view token) {
  if (is_in_keyword_list(token, "yearly annual annually annum")) return 1;
  if (token == "monthly") return 1.0 / 12;
  return token == "quarterly" ? 0.25 : parse_period_noun(token);
}

/// Parses "3", "1.5", "1,5" or "three".
std::optional<double> parse_period_count(std::string token) {
  const TokenList number_names = split_tokens("one two three four five six seven");
  if (const auto name_iterator = std::ranges::find(number_names, token); name_iterator != number_names.end())
    return static_cast<double>(name_iterator - number_names.begin() + 1);
  std::ranges::replace(token, ',', '.');
  const auto number = parse_decimal_number(token);
  return number && number->value > 0 && number->value <= 240 ? std::optional(number->value) : std::nullopt;
}

/// Like split_alphanumeric(), but a number keeps its decimal mark and is split from trailing letters.
std::vector<std::string> split_period_tokens(std::string_view text) {
  const std::string lower = to_lower_case(text);
  std::string normalized;
  for (std::size_t offset = 0; offset < lower.size(); ++offset) {
    const bool after_digit = offset > 0 && is_ascii_digit(lower[offset - 1]);
    const bool is_letter = lower[offset] >= 'a' && lower[offset] <= 'z';
    const bool is_decimal_mark =
        after_digit && (lower[offset] == '.' || lower[offset] == ',') && is_ascii_digit(lower[offset + 1]);
    if (is_letter && after_digit) normalized += ' ';
    normalized += is_letter || is_decimal_mark || is_ascii_digit(lower[offset]) ? lower[offset] : ' ';
  }
  return split_trimmed(normalized, ' ');
}

/// Returns true if `integer_part` has no `separator`, or uses thousands grouping or Indian lakh grouping.
bool has_valid_digit_groups(std::string_view integer_part, char separator) {
  if (!integer_part.contains(separator)) return true;
  const std::vector<std::string> groups = split_trimmed(integer_part, separator);
  return std::ssize(groups) == std::ranges::count(integer_part, separator) + 1 && groups.back().size() == 3 &&
         groups.front().size() <= 3 && !integer_part.starts_with('0') &&
         std::all_of(groups.begin() + 1, groups.end(),
                     [](const std::string& group) { return group.size() == 2 || group.size() == 3; });
}

std::optional<double> parse_localized_number(std::string digits, DecimalMark mark) {
  const char decimal = mark == DecimalMark::Dot ? '.' : ',';
  const char thousands = mark == DecimalMark::Dot ? ',' : '.';
  const std::size_t point = digits.find(decimal);
  if (point != std::string::npos && digits.find_first_of(".,", point + 1) != std::string::npos)
    return std::nullopt;
  if (!has_valid_digit_groups(std::string_view(digits).substr(0, point), thousands)) return std::nullopt;
  std::erase(digits, thousands);
  std::ranges::replace(digits, decimal, '.');
  const auto number = parse_decimal_number("0" + digits);
  return number ? std::optional(number->value) : std::nullopt;
}

/// Removes a leading exponent such as "e+04" from `rest` and returns its multiplier.
std::optional<double> consume_exponent(std::string& rest) {
  if (rest.size() < 3 || rest[0] != 'e' || (rest[1] != '+' && rest[1] != '-')) return std::nullopt;
  const std::size_t end = std::min(rest.size(), rest.find_first_not_of("0123456789", 2));
  const auto power = parse_bounded_count(std::string_view(rest).substr(2, end - 2), 20);
  if (!power) return std::nullopt;
  const double multiplier = std::pow(10.0, static_cast<double>(rest[1] == '-' ? -*power : *power));
  rest.erase(0, end);
  return multiplier;
}

}  // namespace

std::vector<std::string> split_alphanumeric(std::string_view text) {
  std::string normalized = to_lower_case(text);
  std::ranges::replace_if(
      normalized, [](unsigned char character) { return character < 0x80 && std::isalnum(character) == 0; },
      ' ');
  return split_trimmed(normalized, ' ');
}

bool has_any_keyword(const std::vector<std::string>& tokens, std::string_view keywords) {
  return std::ranges::find_first_of(tokens, split_tokens(keywords)) != tokens.end();
}

std::string find_currency(std::string_view text) {
  const std::string lower = to_lower_case(text);
  std::string normalized = lower;
  std::ranges::replace_if(normalized, [](char character) { return character < 'a' || character > 'z'; }, ' ');
  std::string ambiguous_code;
  const auto* country = kDollarCountries.end();
  for (const std::string& token : split_trimmed(normalized, ' ')) {
    std::string code = to_currency_code(token);
    if (code == "$" && country != kDollarCountries.end()) code = country->second;
    country = std::ranges::find(kDollarCountries, token, &CurrencyAlias::first);
    if (code.size() == 3) return code;
    if (!code.empty()) ambiguous_code = code;
  }
  for (const auto& [symbol, code] : kCurrencySymbols) {
    const std::size_t offset = lower.find(symbol);
    const bool is_token_suffix = offset != std::string::npos && offset > 0 && normalized[offset - 1] != ' ' &&
                                 normalized[offset] != ' ';
    if (offset != std::string::npos && !is_token_suffix) return std::string(code);
  }
  return ambiguous_code;
}

std::optional<double> parse_period_years(std::string_view text) {
  std::string previous_token;
  for (const std::string& token : split_period_tokens(text)) {
    // Apply the count in `previous_token` only to a period noun, so that "24/7 annual support" is one year.
    if (const auto years = parse_period_noun(token))
      return *years * parse_period_count(previous_token).value_or(1);
    if (const auto years = parse_period_token(token)) return years;
    previous_token = token;
  }
  return std::nullopt;
}

std::optional<MoneyAmount> parse_money_amount(std::string_view text) {
  constexpr std::size_t kMaxAmountLength = 200;
  if (text.size() > kMaxAmountLength) return std::nullopt;
  MoneyAmount amount{.currency = find_currency(text)};
  std::string rest = to_lower_case(text);
  for (const auto& [symbol, code] : kCurrencySymbols) erase_all_occurrences(rest, symbol);
  for (const std::string_view ignored_substring :
       {"'", "’", "\u202f", "\u2009", ",--", ",-", ".-", ".–", ",–"})
    erase_all_occurrences(rest, ignored_substring);
  std::size_t first = std::ranges::find_if(rest, is_ascii_digit) - rest.begin();
  if (first == rest.size()) return std::nullopt;
  if (first > 0 && (rest[first - 1] == '.' || rest[first - 1] == ',') &&
      (first == 1 || rest[first - 2] == ' '))
    --first;
  const std::size_t end = std::min(rest.size(), rest.find_first_not_of("0123456789., ", first));
  const std::vector<std::string> groups = split_trimmed(rest.substr(first, end - first), ' ');
  for (const std::string& group : groups) {
    if (!amount.digits.empty() && std::min(group.size(), group.find_first_of(".,")) != 3) return std::nullopt;
    amount.digits += group;
  }

  std::string prefix = rest.substr(0, first);
  std::string suffix = rest.substr(end);
  if (const auto multiplier = consume_exponent(suffix)) {
    amount.multiplier = *multiplier;
    amount.is_scientific_notation = true;
  }
  if (contains_any(prefix, {"-", "−"}) || (prefix.contains('(') && suffix.contains(')')) || suffix == "-")
    amount.multiplier = -amount.multiplier;
  erase_all_occurrences(prefix, "−");
  amount.billing_period_years = parse_period_years(suffix);
  const std::vector<std::string> tokens = split_alphanumeric(prefix + " " + suffix);
  for (const std::string& token : tokens) {
    if (token == "k" || (token.starts_with('k') && !to_currency_code(token.substr(1)).empty())) {
      amount.multiplier *= 1e3;
      if (token != "k") amount.currency = to_currency_code(token.substr(1));
    } else if (to_currency_code(token).empty() && !parse_period_token(token) &&
               !is_in_keyword_list(token,
                                   "per a each ea unit units pc pcs piece pieces x net stk lot set sets")) {
      return std::nullopt;
    }
  }
  return amount;
}

std::optional<DecimalMark> MoneyAmount::infer_decimal_mark() const {
  if (const std::size_t mark = digits.find_first_of(".,");
      is_scientific_notation && mark != std::string::npos)
    return digits[mark] == '.' ? DecimalMark::Dot : DecimalMark::Comma;
  const bool is_valid_with_dot = parse_localized_number(digits, DecimalMark::Dot).has_value();
  if (is_valid_with_dot == parse_localized_number(digits, DecimalMark::Comma).has_value())
    return std::nullopt;
  return is_valid_with_dot ? DecimalMark::Dot : DecimalMark::Comma;
}

std::optional<double> MoneyAmount::parse_value(std::optional<DecimalMark> mark) const {
  if (const auto inferred_mark = infer_decimal_mark()) mark = inferred_mark;
  if (!mark && digits.find_first_of(".,") != std::string::npos) return std::nullopt;
  const auto number = parse_localized_number(digits, mark.value_or(DecimalMark::Dot));
  return number ? std::optional(*number * multiplier) : std::nullopt;
}

}  // namespace fabricast::formats
