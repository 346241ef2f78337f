#include "formats/pricing/quote_header.hpp"

#include <format>

#include "formats/pricing/money_amount.hpp"
#include "formats/text/tokenizer.hpp"
#include "formats/topology/port_connections.hpp"

namespace fabricast::formats {
namespace {

constexpr int kMaxQuotePreambleLines = 200;
constexpr std::size_t kMaxHeadingTokens = 7;

/// Returns the kind of a price column. `has_keyword` tests whether its heading contains any keyword of a
/// space-separated list.
template <class Predicate>
QuoteColumn classify_price_column(const Predicate& has_keyword) {
  using enum QuoteColumn;
  if (has_keyword("low min minimum")) return LowPrice;
  if (has_keyword("high max maximum")) return HighPrice;
  if (has_keyword("incl including inc gross brutto ttc")) return PriceWithTax;
  if (has_keyword("list msrp listenpreis retail catalog catalogue") ||
      (has_keyword("before") && has_keyword("discount")))
    return ListPrice;
  return has_keyword("net nettopreis quoted quote your offer offered discounted discount final") ? NetPrice
                                                                                                 : Price;
}

QuoteColumn classify_quote_column(std::string_view heading) {
  using enum QuoteColumn;
  const std::vector<std::string> tokens = tokenize_name(heading);
  const std::vector<std::string> alphanumeric_tokens = split_alphanumeric(heading);
  const auto has_keyword = [&](std::string_view keyword_list) {
    return has_any_keyword(tokens, keyword_list) || has_any_keyword(alphanumeric_tokens, keyword_list);
  };
  if (tokens.size() > kMaxHeadingTokens || has_keyword("source note notes comment comments remarks group"))
    return Other;
  if (has_keyword("basis")) return PriceBasis;
  if (has_keyword("date dated datum")) return Date;
  if (alphanumeric_tokens.size() <= 2 && has_keyword("category type kind class kategorie catégorie") &&
      !has_keyword("price"))
    return Category;
  const bool is_per_unit = has_keyword("unit each ea unitaire unitario");
  const bool has_price =
      has_keyword(
          "price prices unitprice cost costs msrp preis einzelpreis stückpreis listenpreis "
          "nettopreis prix precio prezzo each") ||
      (is_per_unit && has_keyword("net list rate"));
  if (has_keyword("discount disc rabatt remise") && !has_price) return Discount;
  if (has_keyword("currency curr ccy währung devise") && !has_price) return Currency;
  if (has_keyword("qty quantity count units menge anzahl quantité cantidad") && !has_price) return Quantity;
  if (has_keyword("total subtotal extended ext amount gesamt gesamtpreis summe betrag montant") &&
      !is_per_unit)
    return has_keyword("power w watts") ? Other : Total;
  if (has_price || (alphanumeric_tokens.size() == 1 && !find_currency(heading).empty())) {
    return classify_price_column(has_keyword);
  }
  if (has_keyword("term period billing recurring duration")) return BillingPeriod;
  const bool is_name_column =
      has_keyword(
          "part parts item product sku model description name component article mpn pn "
          "equipment hardware artikel artikelnummer bezeichnung beschreibung produkt "
          "désignation référence") ||
      alphanumeric_tokens == std::vector<std::string>{"p", "n"};
  return is_name_column ? Name : Other;
}

/// Returns the number of recognized columns, or 0 if `headings` lack a name or price column.
std::size_t score_quote_header(const CsvCells& headings) {
  const CsvColumns columns(headings, classify_quote_column);
  const auto first_price = columns.lower_bound(QuoteColumn::PriceWithTax);
  const bool has_price = first_price != columns.end() && first_price->first <= QuoteColumn::Total;
  return has_price && columns.contains(QuoteColumn::Name) ? columns.size() : 0;
}

void select_price_column(QuoteHeader& header, const std::string& file) {
  using enum QuoteColumn;
  for (const QuoteColumn kind : {NetPrice, Price, ListPrice, PriceWithTax, LowPrice}) {
    const auto [first, end] = header.columns.equal_range(kind);
    if (first == end) continue;
    header.price_column = kind;
    if (std::next(first) == end) return;
    throw InputError(
        {file, header.line_number},
        std::format("both {} and {} could be the price", quote_token(header.headings[first->second]),
                    quote_token(header.headings[std::next(first)->second])),
        "rename the applicable column to \"net price\", or remove the other");
  }
}

void validate_quote_column_units(const QuoteHeader& header, const std::string& file) {
  for (const QuoteColumn kind : {header.price_column, QuoteColumn::HighPrice, QuoteColumn::Total}) {
    const std::string heading = header.columns.get_cell(header.headings, kind);
    if (!has_any_keyword(split_alphanumeric(heading),
                         "k kusd keur k€ teur 000 000s thousand thousands million millions"))
      continue;
    throw InputError({file, header.line_number},
                     std::format("column {} appears to be in thousands or millions", quote_token(heading)),
                     "write the amounts in full, and remove the scale from the heading");
  }
}

}  // namespace

QuoteHeader find_quote_header(std::string_view text, const std::string& file) {
  const auto csv_header = find_csv_header(text, kMaxQuotePreambleLines, score_quote_header);
  if (!csv_header) {
    throw InputError({file}, "no header row has both a part column and a price column",
                     "add a header row such as \"part,unit price\"");
  }
  QuoteHeader header{*csv_header, {csv_header->headings, classify_quote_column}};
  select_price_column(header, file);
  validate_quote_column_units(header, file);
  return header;
}

}  // namespace fabricast::formats
