#include "formats/pricing/quote_csv.hpp"

#include <algorithm>
#include <format>
#include <set>

#include "base/strings.hpp"
#include "formats/pricing/money_amount.hpp"
#include "formats/pricing/quote_header.hpp"
#include "formats/text/text_file.hpp"
#include "formats/text/tokenizer.hpp"

namespace fabricast::formats {
namespace {

constexpr int kMaxQuoteRows = 20'000;

/// Returns USD per currency unit, keyed by lower-case currency code.
std::map<std::string, double> parse_exchange_rates(const PriceSettings& settings) {
  std::map<std::string, double> rates;
  for (const std::string& text : settings.exchange_rates) {
    const std::vector<std::string> operands = split_trimmed(text, '=');
    const auto rate = operands.size() == 2 ? parse_decimal_number(operands[1]) : std::nullopt;
    const std::string code = rate ? find_currency(operands[0]) : "";
    if (!rate || rate->value <= 0 || (code.empty() && operands[0].size() != 3)) {
      throw InputError(settings.origins.get_location("exchange_rates"),
                       std::format("{} is not an exchange rate", quote_token(text)),
                       "write the value of one unit in USD, with a decimal point, as in EUR=1.15");
    }
    rates[to_lower_case(code.empty() ? operands[0] : code)] = rate->value;
  }
  rates["usd"] = 1;
  return rates;
}

bool matches_any_phrase(std::string_view cell, std::initializer_list<std::string_view> phrases) {
  return std::ranges::contains(phrases, join(split_alphanumeric(cell), ""));
}

class QuoteReader {
 public:
  QuoteReader(std::string_view text, const std::string& file, const PriceSettings& settings)
      : header_(find_quote_header(text, file)), exchange_rates_(parse_exchange_rates(settings)) {
    for_each_csv_row(header_, [&](CsvCells cells, int line) {
      rows_.push_back({{file, line}, std::move(cells)});
      if (rows_.size() <= kMaxQuoteRows) return;
      throw InputError({file, line},
                       std::format("there are more than {} rows", format_integer(kMaxQuoteRows)),
                       "keep only the rows of network parts");
    });
    decimal_mark_ = settings.decimal_mark ? settings.decimal_mark : infer_file_decimal_mark();
    detect_currencies();
  }

  std::vector<QuoteRow> read_rows() const {
    std::vector<QuoteRow> quote;
    for (const Row& row : rows_) {
      QuoteRow item{row.location, get_item_names(row), get_cell(row, Category)};
      // Name an unnamed row that has a quantity and a price by its category or line number, so that it is not
      // skipped.
      if (item.item_names.empty() && parse_money_amount(get_cell(row, Quantity)) &&
          parse_money_amount(get_cell(row, header_.price_column)))
        item.item_names.push_back(item.category.empty() ? std::format("line {}", row.location.line)
                                                        : item.category);
      if (item.item_names.empty() || row.cells.front().starts_with('#') || row.cells == header_.headings ||
          matches_any_phrase(item.item_names.front(),
                             {"", "total", "totals", "subtotal", "grandtotal", "sum", "summe", "all"}))
        continue;
      try {
        read_price(row, item);
      } catch (const InputError& price_error) {
        item.price_error = price_error;
      }
      quote.push_back(std::move(item));
    }
    return quote;
  }

 private:
  using enum QuoteColumn;
  struct Row {
    Location location;
    CsvCells cells;
  };

  std::string get_cell(const Row& row, QuoteColumn kind) const {
    return header_.columns.get_cell(row.cells, kind);
  }
  std::string get_heading(QuoteColumn kind) const { return header_.columns.get_cell(header_.headings, kind); }

  std::vector<std::string> get_item_names(const Row& row) const {
    std::vector<std::string> names;
    for (auto [column, end] = header_.columns.equal_range(Name); column != end; ++column) {
      // Skip numeric cells: an "Item" column often holds row numbers.
      if (column->second < row.cells.size() &&
          row.cells[column->second].find_first_not_of("0123456789.") != std::string::npos)
        names.push_back(row.cells[column->second]);
    }
    return names;
  }

  std::optional<DecimalMark> infer_file_decimal_mark() const {
    std::set<DecimalMark> marks;
    for (const Row& row : rows_) {
      for (const QuoteColumn kind : {header_.price_column, HighPrice, Total}) {
        const auto amount = parse_money_amount(get_cell(row, kind));
        if (const auto mark = amount ? amount->infer_decimal_mark() : std::nullopt) marks.insert(*mark);
      }
    }
    return marks.size() == 1 ? std::optional(*marks.begin()) : std::nullopt;
  }

  /// Sets `default_currencies_`, which apply to amounts without a symbol. The sources, in decreasing
  /// priority, are the headings, notes outside the table, and the other amounts.
  void detect_currencies() {
    std::set<std::string> note_currencies;
    std::set<std::string> amount_currencies;
    for (const std::string& line : split_trimmed(header_.preamble, '\n'))
      note_currencies.insert(find_currency(line));
    for (const Row& row : rows_) {
      const std::string price = get_cell(row, header_.price_column);
      if (price.empty() && get_cell(row, Total).empty() && get_cell(row, Quantity).empty())
        note_currencies.insert(find_currency(*std::ranges::find_if_not(row.cells, &std::string::empty)));
      amount_currencies.insert({find_currency(price), find_currency(get_cell(row, Total)),
                                find_currency(get_cell(row, Currency))});
    }
    for (std::set<std::string> candidates : {{find_currency(get_heading(header_.price_column))},
                                             {find_currency(get_heading(Total))},
                                             note_currencies,
                                             amount_currencies}) {
      candidates.erase("");
      if (candidates.erase("$") > 0 && std::ranges::none_of(candidates, is_dollar_currency))
        candidates.insert("$");
      if (default_currencies_.empty() || (default_currencies_ == std::vector<std::string>{"$"} &&
                                          candidates.size() == 1 && is_dollar_currency(*candidates.begin())))
        default_currencies_.assign(candidates.begin(), candidates.end());
    }
  }

  /// Returns true if the currency `code` is written with "$". AED, KWD and VND are not, although their codes
  /// end in D.
  static bool is_dollar_currency(std::string_view code) {
    constexpr auto kDollarCodes =
        std::to_array<std::string_view>({"USD", "CAD", "AUD", "NZD", "HKD", "SGD", "TWD", "MXN"});
    return std::ranges::contains(kDollarCodes, code);
  }

  double get_exchange_rate(std::string currency, const Row& row) const {
    std::vector<std::string> context_currencies = default_currencies_;
    if (const std::string currency_cell = get_cell(row, Currency); !currency_cell.empty())
      context_currencies = {find_currency(currency_cell).empty() ? currency_cell
                                                                 : find_currency(currency_cell)};
    // A currency code in the cell after the price, as in "28000,EUR", overrides `context_currencies`
    // regardless of that column's heading.
    if (const auto price = header_.columns.find(header_.price_column);
        price != header_.columns.end() && price->second + 1 < row.cells.size()) {
      if (const std::string& next = row.cells[price->second + 1];
          next.size() == 3 && !find_currency(next).empty())
        context_currencies = {find_currency(next)};
    }
    if (currency.empty() && context_currencies.size() > 1) {
      throw InputError(
          row.location,
          std::format("the price has no currency, and the file has {}", join_list(context_currencies, "and")),
          "add the currency to the price");
    }
    const std::string default_currency = context_currencies.size() == 1 ? context_currencies.front() : "USD";
    if (currency.empty()) currency = default_currency;
    if (currency == "$") currency = is_dollar_currency(default_currency) ? default_currency : "USD";
    if (currency == "¥" && (default_currency == "JPY" || default_currency == "CNY"))
      currency = default_currency;
    if (currency == "¥" && exchange_rates_.contains("jpy") != exchange_rates_.contains("cny"))
      currency = exchange_rates_.contains("jpy") ? "JPY" : "CNY";
    if (const auto rate = exchange_rates_.find(to_lower_case(currency)); rate != exchange_rates_.end())
      return rate->second;
    throw InputError(
        row.location,
        std::format("the price is in the currency {}, which has no exchange rate", quote_token(currency)),
        std::format("add {} {}=DOLLARS, the value of one unit in USD", refer_to_option("exchange_rate"),
                    currency == "¥" ? "JPY or CNY" : currency));
  }

  /// Converts `amount` to a number. If `decimal_mark_` is unset, an ambiguous comma is a thousands separator
  /// in a comma-separated file and in a "$" or GBP amount, and any ambiguous separator is a thousands
  /// separator if `is_count` is true.
  double to_number(const MoneyAmount& amount, const Row& row, bool is_count) const {
    std::optional<DecimalMark> mark = decimal_mark_;
    const bool has_comma = amount.digits.contains(',');
    if (!mark && (is_count || (has_comma && (header_.separator == ',' || amount.currency == "$" ||
                                             amount.currency == "GBP"))))
      mark = has_comma ? DecimalMark::Dot : DecimalMark::Comma;
    if (const auto value = amount.parse_value(mark)) return *value;
    if (!amount.parse_value(DecimalMark::Dot))
      throw InputError(row.location, std::format("{} is not a number", quote_token(amount.digits)),
                       "write it as 1234.50");
    throw InputError(row.location,
                     std::format("{} is ambiguous: it could have a decimal mark or a thousands separator",
                                 quote_token(amount.digits)),
                     std::format("write it with two decimals, or add {} prices.decimal_mark=point or comma",
                                 refer_to_option("set")));
  }

  std::optional<MoneyAmount> parse_amount(const Row& row, QuoteColumn kind) const {
    const std::string text = get_cell(row, kind);
    if (matches_any_phrase(
            text, {"", "–", "—", "na", "tbd", "tbc", "poa", "call", "onrequest", "null", "none", "nan"}))
      return std::nullopt;
    if (matches_any_phrase(text, {"included", "incl", "free"}))
      return MoneyAmount{.digits = "0", .currency = "USD"};
    if (kind != Discount && text.contains('%')) {
      throw InputError(row.location,
                       std::format("{} in column {} is a percentage, not an amount", quote_token(text),
                                   quote_token(get_heading(kind))),
                       "write the amount of money");
    }
    if (auto amount = parse_money_amount(text)) return amount;
    throw InputError(
        row.location,
        std::format("{} in column {} is not a number", quote_token(text), quote_token(get_heading(kind))),
        "write one number, with at most a currency, or leave the cell empty");
  }

  std::optional<Usd> parse_usd(const Row& row, QuoteColumn kind) const {
    const auto amount = parse_amount(row, kind);
    if (!amount) return std::nullopt;
    return Usd(to_number(*amount, row, false) * get_exchange_rate(amount->currency, row));
  }

  /// Returns the discount as a fraction: "10%", "10" and "0.1" all give 0.1.
  double parse_discount(const Row& row) const {
    const auto amount = parse_amount(row, Discount);
    const double number = amount ? std::abs(to_number(*amount, row, false)) : 0;
    const bool is_percent = number >= 1 || get_cell(row, Discount).contains('%');
    if (number > 100 || (amount && !amount->currency.empty())) {
      throw InputError(
          row.location,
          std::format("the discount {} is not a percentage", quote_token(get_cell(row, Discount))),
          "write it as 10%, or add a column \"net price\"");
    }
    return is_percent ? number / 100 : number;
  }

  /// Returns true if the cell of `row` in the non-numeric `column` is the three-digit group of a number that
  /// was split at an unquoted comma, such as 500 in "$28,500".
  bool is_thousands_group(const Row& row, std::size_t column) const {
    constexpr const char* kDigits = "0123456789";
    const bool is_numeric_column = std::ranges::any_of(
        std::array{Quantity, Total, Discount, LowPrice, HighPrice, NetPrice, BillingPeriod},
        [&](QuoteColumn kind) {
          return header_.columns.contains(kind) && header_.columns.find(kind)->second == column;
        });
    const std::string& previous_cell = row.cells[column - 1];
    const std::string integer_part = row.cells[column].substr(0, row.cells[column].find('.'));
    const std::size_t first_digit = previous_cell.find_first_of(kDigits);
    return !is_numeric_column && integer_part.size() == 3 &&
           integer_part.find_first_not_of(kDigits) == std::string::npos && first_digit != std::string::npos &&
           previous_cell.size() - first_digit <= 3 &&
           previous_cell.find_first_not_of(kDigits, first_digit) == std::string::npos;
  }

  void validate_cell_splitting(const Row& row) const {
    const std::size_t column_count = header_.headings.size();
    if (header_.separator != ',') return;
    const auto price = header_.columns.find(header_.price_column);
    const std::size_t next = price == header_.columns.end() ? column_count : price->second + 1;
    if (next < column_count && next < row.cells.size() && is_thousands_group(row, next)) {
      throw InputError(
          row.location,
          std::format("a comma may have split the price {},{}", row.cells[next - 1], row.cells[next]),
          "put that cell in double quotes, or remove the comma");
    }
    if (row.cells.size() <= column_count) return;
    const bool has_extra_cells =
        std::any_of(row.cells.begin() + static_cast<std::ptrdiff_t>(column_count), row.cells.end(),
                    [](const std::string& text) { return !text.empty(); });
    if (!has_extra_cells && !parse_money_amount(row.cells[next])) return;
    throw InputError(
        row.location,
        std::format("the row has {} cells, but the header has {}: a comma may have split a number or a name",
                    row.cells.size(), column_count),
        "put that cell in double quotes, or remove the comma");
  }

  void read_price(const Row& row, QuoteRow& item) const {
    validate_cell_splitting(row);
    if (const auto count = parse_money_amount(get_cell(row, Quantity)))
      item.quantity = to_number(*count, row, true);
    if (header_.columns.contains(Quantity)) item.quantity_text = get_cell(row, Quantity);
    item.date = get_cell(row, Date);
    item.price = parse_usd(row, header_.price_column);
    item.billing_period_years = parse_billing_years(row, item);
    if (item.price && !get_cell(row, PriceBasis).empty() &&
        !is_same_name(get_cell(row, PriceBasis), "given")) {
      const Usd midpoint =
          (parse_usd(row, LowPrice).value_or(Usd()) + parse_usd(row, HighPrice).value_or(Usd())) / 2;
      item.is_catalog_price = std::abs((*item.price - midpoint).count()) < 0.011;
    }
    if (header_.price_column == LowPrice || !header_.columns.contains(LowPrice))
      item.max_price = parse_usd(row, HighPrice);
    if (get_cell(row, PriceBasis).empty() || !item.price) reconcile_with_total(row, item);
  }

  std::optional<double> parse_billing_years(const Row& row, const QuoteRow& item) const {
    const auto amount = parse_money_amount(get_cell(row, header_.price_column));
    std::optional<double> years = amount ? amount->billing_period_years : std::nullopt;
    if (!years) years = parse_period_years(get_heading(header_.price_column));
    if (!years) years = parse_period_years(get_cell(row, BillingPeriod));
    // The heading may give the unit, as for "36" under "Term (months)".
    if (const auto count = parse_decimal_number(get_cell(row, BillingPeriod));
        !years && count && count->value > 0) {
      if (const auto unit = parse_period_years(get_heading(BillingPeriod))) years = count->value * *unit;
    }
    for (const std::string& name : item.item_names) {
      if (!years) years = parse_period_years(name);
    }
    return years;
  }

  /// Uses the total in `row` to derive a missing `item.price` or `item.quantity`, and to determine whether
  /// the price already includes the discount. Throws InputError if the values are inconsistent.
  void reconcile_with_total(const Row& row, QuoteRow& item) const {
    const std::optional<Usd> total = parse_usd(row, Total);
    const bool has_quantity = item.quantity.value_or(0) > 0;
    if (!item.price) {
      if (total && has_quantity) item.price = *total / *item.quantity;
      if (!total || has_quantity) return;
      item.total_price = total;
      throw InputError(row.location, "the row has a total, but no quantity and no unit price",
                       R"(add a column "quantity" or "unit price")");
    }
    const auto matches_total = [&](Usd unit_price) {
      return std::abs((unit_price * *item.quantity - *total).count()) <= 0.01 * std::abs(total->count()) + 1;
    };
    const bool can_check_total = total && has_quantity;
    if (can_check_total && matches_total(*item.price)) return;
    const double net_fraction = header_.price_column == NetPrice ? 1 : 1 - parse_discount(row);
    item.price = *item.price * net_fraction;
    if (item.max_price) item.max_price = *item.max_price * net_fraction;
    if (total && !item.quantity && *item.price != Usd()) {
      item.quantity = std::round(*total / *item.price);
      if (*item.quantity >= 1 && matches_total(*item.price)) return;
      throw InputError(
          row.location,
          std::format("the total {} is not a multiple of the price {}", quote_token(get_cell(row, Total)),
                      quote_token(get_cell(row, header_.price_column))),
          "add a quantity to the row, or clear the total");
    }
    if (!can_check_total || matches_total(*item.price)) return;
    throw InputError(
        row.location,
        std::format("{} times {} is not the total {}", get_cell(row, Quantity),
                    quote_token(get_cell(row, header_.price_column)), quote_token(get_cell(row, Total))),
        "correct one of the three values, or clear the total");
  }

  QuoteHeader header_;
  std::map<std::string, double> exchange_rates_;
  std::vector<Row> rows_;
  std::optional<DecimalMark> decimal_mark_;
  std::vector<std::string> default_currencies_;
};

}  // namespace

std::vector<QuoteRow> read_quote(const std::filesystem::path& path, const PriceSettings& settings) {
  const std::string extension = to_lower_case(path.extension().string());
  if (extension == ".xlsx" || extension == ".xls" || extension == ".ods" || extension == ".pdf")
    throw InputError({path.string()}, std::format("a quote must be CSV, not {}", extension),
                     "save it as CSV");
  const std::string text = read_text_file(path, "a quote in CSV", mebibytes(4));
  // Require UTF-8: a currency symbol in another encoding would not be recognized, so its prices would be read
  // as USD.
  validate_utf8(text, path.string());
  return QuoteReader(text, path.string(), settings).read_rows();
}

}  // namespace fabricast::formats
