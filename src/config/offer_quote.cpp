#include "config/offer_quote.hpp"

#include <algorithm>
#include <format>

#include "base/strings.hpp"
#include "config/quote_loader.hpp"
#include "formats/pricing/money_amount.hpp"
#include "formats/text/tokenizer.hpp"

namespace fabricast::config {
namespace {

/// Tokenizes `text` and drops the qualifier that starts at "for" or "with", as in "support for switches" or
/// "switch with support".
std::vector<std::string> extract_item_tokens(std::string_view text) {
  std::vector<std::string> tokens = formats::split_alphanumeric(text);
  tokens.erase(
      std::ranges::find_first_of(tokens, formats::split_tokens("for with w incl including includes")),
      tokens.end());
  return tokens;
}

std::optional<QuoteItem> classify_quote_tokens(const std::vector<std::string>& tokens) {
  using enum QuoteItem;
  constexpr auto kItemKeywords = std::to_array<std::pair<QuoteItem, std::string_view>>({
      {Support, "support warranty maintenance"},
      {Licences, "licence licences license licenses subscription software"},
      {Services,
       "installation install shipping freight delivery service services training labour labor "
       "deployment discount rebate rabatt credit"},
      {Optics, "transceiver transceivers"},
      {Cables, "dac acc aec aoc twinax copper active"},
      {Fibre, "fibre fibres fiber fibers patch trunk"},
      {Optics, "optic optics optical"},
      {Cables, "cable cables"},
      {Nics, "nic nics adapter adapters hca supernic dpu"},
      {Switches, "switch switches leaf spine"},
      {Management, "management manager ufm controller"},
      {Spares, "spares"},
      {Storage, "storage"},
  });
  for (const auto& [item, keywords] : kItemKeywords) {
    if (formats::has_any_keyword(tokens, keywords)) return item;
  }
  return std::nullopt;
}

QuoteItem to_quote_item(PartKind kind) {
  using enum QuoteItem;
  constexpr std::array kQuoteItemByPartKind{Switches, Nics,   Optics, Optics,     Fibre,   Cables,
                                            Cables,   Cables, Cables, Management, Licences};
  static_assert(kQuoteItemByPartKind.size() == get_enum_names(PartKind{}).size());
  return kQuoteItemByPartKind.at(static_cast<std::size_t>(kind));
}

std::optional<QuoteItem> classify_quote_row(const formats::QuoteRow& row) {
  std::optional<QuoteItem> item = classify_quote_tokens(extract_item_tokens(row.category));
  for (const std::string& name : row.item_names) {
    if (!item) item = classify_quote_tokens(extract_item_tokens(name));
  }
  return item;
}

/// True if `row` may denote either the hardware or only an add-on, as in "Switch - 1 year warranty" or
/// "switch, software included".
bool is_ambiguous_quote_row(const formats::QuoteRow& row, const PartIndex& index) {
  if (classify_quote_tokens(extract_item_tokens(row.category))) return false;
  return std::ranges::any_of(row.item_names, [&](const std::string& name) {
    const std::vector<std::string> tokens = extract_item_tokens(name);
    const auto addon_token = std::ranges::find_if(tokens, [](const std::string& token) {
      const std::optional<QuoteItem> item = classify_quote_tokens({token});
      return item == QuoteItem::Support || item == QuoteItem::Licences;
    });
    if (addon_token == tokens.end()) return false;
    const bool is_included = formats::has_any_keyword(tokens, "included");
    // A term in the first two tokens, as in "3 years switch support", applies to the entire row, so the row
    // is unambiguous.
    const auto term =
        std::ranges::find_first_of(tokens, formats::split_tokens("year years yr yrs month months"));
    if (!is_included && (term > addon_token || term - tokens.begin() < 2)) return false;
    const std::optional<QuoteItem> base_item = classify_quote_tokens({tokens.begin(), addon_token});
    return (base_item && *base_item < QuoteItem::Management) || !index.find_part_by_substring(row).empty();
  });
}

/// True if `row` is a total of other rows or a tax on them.
bool is_total_or_tax_row(const formats::QuoteRow& row) {
  const std::vector<std::string> tokens = formats::split_alphanumeric(row.item_names.front());
  if (tokens.empty()) return false;
  constexpr std::string_view kTaxKeywords = "vat tax taxes gst mwst ust tva iva";
  constexpr std::string_view kTotalKeywords = "total totals subtotal summe zwischensumme gesamtsumme";
  return formats::has_any_keyword({tokens.front()}, kTaxKeywords) ||
         formats::has_any_keyword({tokens.front()}, kTotalKeywords) ||
         (tokens.size() > 1 && tokens[0] == "sales" && tokens[1] == "tax") ||
         (!row.quantity && (formats::has_any_keyword(tokens, kTotalKeywords) ||
                            formats::has_any_keyword({tokens.back()}, "due")));
}

/// Throws InputError if `row` has a non-numeric quantity, or an empty quantity cell for a hardware item.
/// Appends to `warnings` if there is no quantity column. The default quantity of 1 would underprice a
/// multi-unit row.
void validate_quote_quantity(const formats::QuoteRow& row, const QuoteLine& line, Warnings& warnings) {
  if (row.quantity || !row.price) return;
  const std::string name = formats::quote_token(line.description);
  const std::string quantity_text = row.quantity_text.value_or("");
  if (!formats::split_alphanumeric(quantity_text).empty() &&
      !formats::has_any_keyword(formats::split_alphanumeric(quantity_text), "lot ls")) {
    throw InputError(
        row.location,
        std::format("the quantity {} of {} is not a number", formats::quote_token(quantity_text), name),
        "write the number of units");
  }
  if (!line.item || *line.item >= QuoteItem::Management) return;
  if (row.quantity_text)
    throw InputError(row.location, std::format("{} has no quantity", name), "write the number of units");
  warnings.add(row.location,
               std::format("{} has no quantity, so 1 is assumed; add a column \"quantity\"", name));
}

QuoteLine make_quote_line(const formats::QuoteRow& row, const PartIndex& index, Catalog& catalog,
                          Warnings& warnings) {
  QuoteLine line{row.location,
                 row.item_names.front(),
                 "",
                 classify_quote_row(row),
                 row.quantity.value_or(1),
                 row.price.value_or(row.total_price.value_or(Usd()))};
  const bool is_ambiguous = is_ambiguous_quote_row(row, index);
  if (is_ambiguous) line.item.reset();
  if (row.max_price) line.unit_price = (line.unit_price + *row.max_price) / 2;
  // Do not match a Support or Services row to a part: a row with the cells "QM9700" and "support" is not a
  // switch.
  const bool is_service = line.item == QuoteItem::Support || line.item == QuoteItem::Services;
  if (const Section* catalog_part = is_service ? nullptr : index.find_part(row)) {
    const Part part = catalog.get_entry<Part>({catalog_part->name});
    if (!row.quantity) {
      throw InputError(
          row.location, std::format("{} has no quantity", part.name),
          "add a column \"quantity\", or pass a list of unit prices with " + refer_to_option("prices"));
    }
    if (line.item != QuoteItem::Licences || part.kind == PartKind::Licence) {
      line.part_name = part.name;
      line.item = to_quote_item(part.kind);
      line.is_yearly = part.pricing.is_yearly && !to_lower_case(line.description).contains("perpetual");
    }
  }
  validate_quote_quantity(row, line, warnings);
  if (line.item == QuoteItem::Services && line.unit_price > Usd() && is_discount_row(row))
    line.unit_price = line.unit_price * -1.0;
  if (line.quantity < 0)
    throw InputError(row.location, "the quantity is negative", "write a credit as a negative price");
  // Annualize only Licences and later item kinds, or unclassified items, so that a switch "with 3 years of
  // warranty" remains a one-time cost.
  if (row.billing_period_years && !is_ambiguous && (!line.item || *line.item >= QuoteItem::Licences)) {
    line.is_yearly = true;
    line.unit_price = line.unit_price / *row.billing_period_years;
  }
  return line;
}

std::vector<QuoteLine> load_quote_lines(const std::filesystem::path& path, const PriceSettings& prices,
                                        Catalog& catalog, Warnings& warnings) {
  const PartIndex index(catalog);
  std::vector<QuoteLine> lines;
  for (const formats::QuoteRow& row : formats::read_quote(path, prices)) {
    const std::string name = formats::quote_token(row.item_names.front());
    if (is_total_or_tax_row(row)) {
      warnings.add(row.location,
                   std::format("{} is ignored: offers are compared by their line items, before tax", name));
    } else if (row.price_error && !row.total_price) {
      throw InputError(*row.price_error);
    } else if (!row.price && !row.total_price) {
      warnings.add(row.location, std::format("{} has no price, so it is not part of the offer", name));
    } else if (!lines.emplace_back(make_quote_line(row, index, catalog, warnings)).item) {
      warnings.add(
          row.location,
          std::format("{} is included in the cost, but its category is unknown; add a column \"category\" "
                      "with switches, nics, optics, cables, fibre, licences, support or services",
                      name));
    } else if (lines.back().item == QuoteItem::Support && !lines.back().is_yearly) {
      warnings.add(row.location, std::format("{} has no term, so it is assumed to cover the entire service "
                                             "life; add a column \"term\", as in \"3 years\"",
                                             name));
    }
  }
  if (lines.empty())
    throw InputError({path.string()}, "the quote has no line with a price", "fill in its prices");
  return lines;
}

}  // namespace

void resolve_quote(Quote& quote, const Section& entry, const PriceSettings& prices, Catalog& catalog,
                   Warnings& warnings) {
  const auto reject_key_conflict = [&](const char* first_key, const char* second_key, const char* fix) {
    if (entry.find(first_key) == nullptr || entry.find(second_key) == nullptr) return;
    throw InputError(entry.find(second_key)->value.location,
                     std::format("{} has both {} and {}", format_entry_heading(entry), first_key, second_key),
                     fix);
  };
  reject_key_conflict("price", "quote", "keep either price (a lump sum) or quote (line items)");
  for (const char* key : {"price", "quote", "includes", "yearly_fee"})
    reject_key_conflict("rent", key, "rent covers all costs, so remove one of the two keys");
  if (quote.included_items && !quote.has_part_prices() && quote.yearly_fee == Usd()) {
    throw InputError(entry.find("includes")->value.location,
                     "includes is set, but the offer has no price for it to describe",
                     "add price, quote or yearly_fee");
  }
  if (quote.discount_fraction != 0 && !quote.has_part_prices() && !quote.rent_per_gpu_hour) {
    throw InputError(entry.find("discount")->value.location,
                     "discount is set, but the offer has no price to apply it to",
                     "add price, quote or rent");
  }
  if (!quote.file.empty())
    quote.lines = load_quote_lines(entry.find("quote")->get_path(quote.file), prices, catalog, warnings);
}

}  // namespace fabricast::config
