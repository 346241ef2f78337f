#include "config/quote_loader.hpp"

#include <algorithm>
#include <format>

#include "base/quantity_format.hpp"
#include "base/strings.hpp"
#include "formats/pricing/money_amount.hpp"
#include "formats/text/tokenizer.hpp"

namespace fabricast::config {
namespace {

/// Maximum ratio between a quoted price and the catalog price range before warn_outlier_price() warns. A
/// larger ratio indicates a row total or a parse error.
constexpr double kMaxQuoteToCatalogPriceRatio = 5;

/// Reduces `name` to its lower-case letters and digits.
std::string normalize_part_name(std::string_view name) { return join(formats::split_alphanumeric(name), ""); }

/// Removes the vendor name and the generic noun for `kind` from `name`.
std::string normalize_part_alias(std::string_view name, std::string_view kind) {
  std::vector<std::string> tokens = formats::split_alphanumeric(name);
  const std::string_view generic_tokens =
      kind == "switch" ? "switch" : (kind == "nic" ? "nic adapter card hca" : "");
  std::erase_if(tokens, [&](const std::string& token) {
    return formats::has_any_keyword({token}, "nvidia mellanox broadcom amd hpe") ||
           formats::has_any_keyword({token}, generic_tokens);
  });
  return join(tokens, "");
}

bool is_licence_part(const Section& part) {
  return is_same_name(part.get_text("kind"), get_enum_name(PartKind::Licence));
}

/// The quote rows of one part. If their prices differ, as for different cable lengths, compute_mean_price()
/// weights them by quantity.
struct QuotedPart {
  const Section* part = nullptr;
  std::vector<formats::QuoteRow> rows;

  Usd compute_mean_price(bool use_high_price) const {
    const auto get_unit_price = [&](const formats::QuoteRow& row) {
      return (use_high_price ? row.max_price : row.price).value_or(*row.price) /
             (is_licence_part(*part) ? row.billing_period_years.value_or(1) : 1);
    };
    const auto differing_row = std::ranges::find_if(rows, [&](const formats::QuoteRow& row) {
      return get_unit_price(row) != get_unit_price(rows.front());
    });
    if (differing_row == rows.end()) return get_unit_price(rows.front());
    Usd sum;
    double total_quantity = 0;
    for (const formats::QuoteRow& row : rows) {
      if (row.quantity.value_or(0) <= 0) {
        throw InputError(
            differing_row->location,
            std::format("{} has a different price on line {}", part->name, rows.front().location.line),
            "keep one of the rows, or add a quantity to each");
      }
      sum += get_unit_price(row) * *row.quantity;
      total_quantity += *row.quantity;
    }
    return sum / total_quantity;
  }
};

void warn_outlier_price(const QuotedPart& quoted, Usd price, Warnings& warnings) {
  const auto get_catalog_price = [&](const char* key, Usd default_price) {
    const std::string text = quoted.part->get_text(key);
    return text.empty() ? default_price : parse_quantity<Usd>(text, key, quoted.part->location);
  };
  const Usd low = get_catalog_price("price", price);
  const Usd high = get_catalog_price("price_high", low);
  if (price == Usd() ||
      (price * kMaxQuoteToCatalogPriceRatio >= low && price <= high * kMaxQuoteToCatalogPriceRatio))
    return;
  warnings.add(quoted.rows.front().location,
               std::format("{} for one {} is far from the {} that it replaces: check that it is a unit price",
                           format_quantity(price), quoted.part->name, format_quantity((low + high) / 2)));
}

void add_quoted_part(RawConfig& raw_config, const QuotedPart& quoted, Warnings& warnings) {
  const formats::QuoteRow& first = quoted.rows.front();
  Section& section = raw_config.get_or_add_section("part", quoted.part->name, first.location);
  const auto set_key = [&](const char* key, std::string text) {
    section.set({key, {std::move(text), first.location}});
  };
  const Usd price = quoted.compute_mean_price(false);
  set_key("price", std::format("{:.6f}USD", price.count()));
  if (const Usd high = quoted.compute_mean_price(true); high != price)
    set_key("price_high", std::format("{:.6f}USD", high.count()));
  if (!first.date.empty()) set_key("price_date", first.date);
  if (is_licence_part(*quoted.part)) {
    const bool is_perpetual = std::ranges::any_of(
        first.item_names, [](const std::string& name) { return to_lower_case(name).contains("perpetual"); });
    if (is_perpetual || first.billing_period_years)
      set_key("yearly", first.billing_period_years ? "true" : "false");
  }
  warn_outlier_price(quoted, price, warnings);
}

}  // namespace

PartIndex::PartIndex(Catalog& catalog) {
  for (const std::string& name : catalog.list_names("part")) {
    const Section& part = parts_.emplace_back(catalog.peek_entry("part", name));
    index_by_alias_[normalize_part_name(name)] = parts_.size() - 1;
    std::vector<std::string> aliases{part.get_text("description")};
    // try_emplace() keeps the first index of an alias, so an inherited part number maps to the base part,
    // which is indexed first.
    if (const Setting* numbers = part.find("part_numbers")) {
      for (const Value& number : detail::to_list_items(numbers->value)) aliases.push_back(number.to_string());
    }
    for (const std::string& alias : aliases)
      index_by_alias_.try_emplace(normalize_part_name(alias), parts_.size() - 1);
  }
  index_by_alias_.erase("");
}

const Section* PartIndex::find_part(const formats::QuoteRow& row) const {
  const Section* selected_part = nullptr;
  for (const std::string& name : row.item_names) {
    const Section* matched_part = nullptr;
    for (const std::string_view kind : {"", "switch", "nic"}) {
      for (const std::string& alias : {normalize_part_name(name), normalize_part_alias(name, kind)}) {
        const auto entry = index_by_alias_.find(alias);
        if (matched_part == nullptr && entry != index_by_alias_.end() &&
            (kind.empty() || is_same_name(parts_[entry->second].get_text("kind"), kind)))
          matched_part = &parts_[entry->second];
      }
    }
    if (selected_part != nullptr && matched_part != nullptr && matched_part != selected_part) {
      throw InputError(row.location,
                       std::format("the row names both {} and {}", selected_part->name, matched_part->name),
                       "name one part in each row");
    }
    if (matched_part != nullptr) selected_part = matched_part;
  }
  return selected_part;
}

std::string PartIndex::find_part_by_substring(const formats::QuoteRow& row) const {
  std::string text;
  for (const std::string& name : row.item_names) text += normalize_part_name(name);
  const std::pair<const std::string, std::size_t>* longest_match = nullptr;
  for (const auto& entry : index_by_alias_) {
    if (text.contains(entry.first) &&
        (longest_match == nullptr || entry.first.size() > longest_match->first.size()))
      longest_match = &entry;
  }
  return longest_match == nullptr ? "" : parts_[longest_match->second].name;
}

bool is_discount_row(const formats::QuoteRow& row) {
  const std::vector<std::string> tokens = formats::split_alphanumeric(row.item_names.front());
  return !tokens.empty() && !formats::has_any_keyword(tokens, "after with incl including") &&
         formats::has_any_keyword({tokens.front(), tokens.back()}, "discount rebate rabatt");
}

RawConfig build_quote_config(const RawConfig& scenario, const PriceSettings& settings, Warnings& warnings) {
  const Setting* file = scenario.find_section("prices")->find("file");
  if (file == nullptr) {
    const bool has_offer_quote = std::ranges::any_of(
        scenario.sections, [](const Section& section) { return section.find("quote") != nullptr; });
    for (const auto& [key, origin] : settings.origins.get_all_origins()) {
      if (!has_offer_quote)
        warnings.add(origin.location, std::format("{} has no effect: prices.file is not set", key));
    }
    return {};
  }
  const std::filesystem::path path = file->get_path(settings.file);
  Catalog catalog;
  catalog.add_scenario_entries(scenario);
  const PartIndex index(catalog);
  std::vector<QuotedPart> quoted;
  bool has_match = false;
  for (formats::QuoteRow& row : formats::read_quote(path, settings)) {
    const Section* part = index.find_part(row);
    has_match = has_match || part != nullptr;
    if (part == nullptr && is_discount_row(row) &&
        row.total_price.value_or(row.price.value_or(Usd())) != Usd()) {
      throw InputError(
          row.location,
          std::format("{} is a discount on the entire quote, which a list of unit prices cannot represent",
                      formats::quote_token(row.item_names.front())),
          "subtract it from the unit prices and remove the row, or use the file as the quote of an "
          "[offer.NAME]");
    }
    if (part == nullptr) {
      const std::string substring_match = index.find_part_by_substring(row);
      warnings.add(
          row.location,
          std::format("{} matches no part and is ignored{}", formats::quote_token(row.item_names.front()),
                      substring_match.empty() ? "" : "; if it is " + substring_match + ", use that name"));
    } else if (row.price_error) {
      throw InputError(*row.price_error);
    } else if (!row.price) {
      warnings.add(row.location,
                   std::format("{} has no price in this file, so its price is unchanged", part->name));
    } else if (!row.is_catalog_price) {
      auto entry = std::ranges::find(quoted, part, &QuotedPart::part);
      (entry == quoted.end() ? quoted.emplace_back(QuotedPart{part}) : *entry).rows.push_back(std::move(row));
    }
  }
  if (!has_match) {
    throw InputError(
        {path.string()}, "no row matches a part",
        std::format("use the part names that `design` prints; `design {} FILE` writes a template",
                    refer_to_option("parts")));
  }
  RawConfig raw_config;
  for (const QuotedPart& quoted_part : quoted) add_quoted_part(raw_config, quoted_part, warnings);
  return raw_config;
}

}  // namespace fabricast::config
