#include <gmock/gmock.h>

#include <format>

#include "config/scenario_loader.hpp"
#include "support/error_matchers.hpp"
#include "support/temporary_directory.hpp"

namespace fabricast::config {
namespace {

class QuoteTest : public testing::Test {
 protected:
  using SetArguments = std::vector<std::string_view>;

  Fabric load_quoted_fabric(std::string_view csv, const SetArguments& overrides = {}) {
    ScenarioRequest request{.overrides = {parse_override("cluster.gpu=h100"),
                                          parse_override("cluster.gpus=8"),
                                          {"prices.file", directory.write_file("quote.csv", csv).string()}}};
    for (const std::string_view argument : overrides) request.overrides.push_back(parse_override(argument));
    return load_scenario(request, warnings).fabrics.front();
  }
  static Part get_part(const Fabric& fabric, std::string_view name) {
    const std::vector<const Part*> parts = fabric.get_all_parts();
    return **std::ranges::find(parts, name, &Part::name);
  }
  /// Returns the one-time total and the yearly total of an offer whose quote consists of `rows`.
  std::pair<double, double> compute_offer_totals(std::string_view rows) {
    const std::string csv = "item,qty,unit price,total,term (months)\n" + std::string(rows);
    const ScenarioRequest request{
        .overrides = {parse_override("cluster.gpu=h100"),
                      parse_override("cluster.gpus=8"),
                      parse_override("offer.x.fabric=roce"),
                      {"offer.x.quote", directory.write_file("offer.csv", csv).string()}}};
    const Scenario scenario = load_scenario(request, warnings);
    std::pair<double, double> totals;
    for (const QuoteLine& line : scenario.offers.front().pools.front().network.quote.lines)
      (line.is_yearly ? totals.second : totals.first) += line.unit_price.count() * line.quantity;
    return totals;
  }
  std::string get_quote_error(std::string_view csv) {
    return get_error_message([&] { load_quoted_fabric(csv); });
  }

  TemporaryDirectory directory;
  Warnings warnings;
};

TEST_F(QuoteTest, CsvDialectsYieldSamePrices) {
  for (const char* csv : {
           "part,price\nqm9700,28000\nconnectx-7,1499.5\n",
           "\xef\xbb\xbfQuote for ACME, prices in USD\r\n\r\nPART;Unit "
           "Price\r\nQM9700;28.000\r\nConnectX-7;1.499,50\r\n;;\r\n",
           "Item,SKU,Description,Qty,Unit "
           "price,Total\n1,MQM9700-NS2F,Switch,\"1,024\",\"$28,000\",\"$28,672,000\"\n"
           "2,,NVIDIA ConnectX-7 adapter,2,\"US$ 1,499.50\",2999\n,,Total,,,\"$28,674,999\"\n",
           "sep=;\nArtikel;Menge;Gesamtpreis\nqm9700;2;28 000,- €\nconnectx-7;4;2 999,00\n",
           "product\tlist price\tdiscount\nqm9700\t35k\t20%\nconnectx 7\t2'999.00\t0.5\n",
           "model,list price,net price,currency\nqm9700,50000,1.4E+04,eur\nconnectx-7,2000,1499.50,USD\n",
       }) {
    const Fabric fabric = load_quoted_fabric(csv, {"prices.exchange_rates=EUR=2"});
    EXPECT_EQ(get_part(fabric, "qm9700").price, Usd(28'000)) << csv;
    EXPECT_EQ(get_part(fabric, "connectx-7").price, Usd(1499.5)) << csv;
    EXPECT_FALSE(get_part(fabric, "qm9700").price_high);
  }
  EXPECT_THAT(warnings.get_messages(), testing::IsEmpty());
}

TEST_F(QuoteTest, RejectsAmbiguousPricesWithCause) {
  EXPECT_THAT(get_quote_error("part;price\nqm9700;28.000\n"),
              HasSubstrings("quote.csv:2", "ambiguous", "decimal_mark"));
  EXPECT_THAT(get_quote_error("part,price\nqm9700,€28000\n"),
              HasSubstrings("EUR", refer_to_option("exchange_rate")));
  EXPECT_THAT(get_quote_error("All prices in CAD\npart,price\nqm9700,$28000\n"), HasSubstrings("CAD"));
  EXPECT_THAT(get_quote_error("All prices in Canadian dollars\npart,price\nqm9700,$28000\n"),
              HasSubstrings("CAD"));
  EXPECT_THAT(get_quote_error("Prices in Swiss francs\npart,price\nqm9700,28000\n"), HasSubstrings("CHF"));
  EXPECT_THAT(get_quote_error("part,price,notes\nqm9700,28000,EUR\n"), HasSubstrings("EUR"));
  EXPECT_THAT(get_quote_error("part,price,notes\nqm9700,$28,500\n"), HasSubstrings("a comma may have split"));
  EXPECT_THAT(get_quote_error("part,price\nqm9700,28000\nDiscount,-1000\n"),
              HasSubstrings("discount on the entire quote"));
  EXPECT_THAT(get_quote_error("part,price (GBP)\nqm9700,28000\n"), HasSubstrings("GBP"));
  EXPECT_THAT(get_quote_error("part,price\nqm9700,28,000\n"), HasSubstrings("a comma may have split"));
  EXPECT_THAT(get_quote_error("part,price\nqm9700,28000\nqm9700,29000\n"),
              HasSubstrings("different price on line 2"));
  EXPECT_THAT(get_quote_error("part,qty,price,total\nqm9700,2,28000,28000\n"),
              HasSubstrings("is not the total"));
  EXPECT_THAT(get_quote_error("part,price,cost\nqm9700,1,2\n"), HasSubstrings("could be the price"));
  EXPECT_THAT(get_quote_error("part,price\nqm9700,about a lot\n"), HasSubstrings("not a number"));
  EXPECT_THAT(get_quote_error("part;price (\x80)\nqm9700;28000\n"),
              HasSubstrings("quote.csv:1", "CSV UTF-8"));
  EXPECT_THAT(get_quote_error("part,price (₺)\nqm9700,28000\n"), HasSubstrings("TRY"));
  EXPECT_THAT(get_quote_error("part,price ($k)\nqm9700,28\n"), HasSubstrings("thousands"));
  EXPECT_THAT(get_quote_error("part,price\nqm9700,10%\n"), HasSubstrings("is a percentage"));
  EXPECT_THAT(get_quote_error("qm9700,28000\n"), HasSubstrings("no header row"));
  EXPECT_THAT(get_quote_error("part,price\ncoffee,3\n"), HasSubstrings("no row matches"));
  EXPECT_EQ(
      get_part(load_quoted_fabric("part;price\nqm9700;28.000\n", {"prices.decimal_mark=comma"}), "qm9700")
          .price,
      Usd(28'000));
}

TEST_F(QuoteTest, ComputesOneTimeAndYearlyOfferTotals) {
  for (const char* rows : {
           "Switch,1044,100\n",
           "Switch,1.044E+03,1E+02\n",
           "Switch,1044 units,100\n",
           "Switch,,100,104400\n",
           ",1044,100\n",
           "\"Switch,1000,100\nCable,44,100\n",
           "Switch,1044,100\nSwitches subtotal,,,104400\nSales tax,,,9000\nAmount due,,,113400\n",
           "Switch,1100,100\nVolume discount,,,5600\n",
           "Switch,1000,100\nInstallation,lot,4400\n",
       })
    EXPECT_THAT(compute_offer_totals(rows), testing::Pair(104'400, 0)) << rows;
  for (const char* rows :
       {"24/7 annual support,1,600\n", "Support for 1.5 years,1,900\n", "Three-year support,1,1800\n",
        "Licence,1,1800,,36\n", "ConnectX-7 monthly support,1,50\n"})
    EXPECT_THAT(compute_offer_totals(rows), testing::Pair(0, testing::DoubleEq(600))) << rows;

  EXPECT_THAT(get_error_message([&] { compute_offer_totals("Switch,#REF!,100\n"); }),
              HasSubstrings("offer.csv:2", "'#REF!'", "not a number"));
  EXPECT_THAT(get_error_message([&] { compute_offer_totals("Switch,,100\n"); }),
              HasSubstrings("no quantity"));
  EXPECT_THAT(get_error_message([&] { compute_offer_totals("Switch,,100,250\n"); }),
              HasSubstrings("not a multiple"));
}

TEST_F(QuoteTest, WarnsOnUnmatchedRows) {
  const Fabric fabric = load_quoted_fabric(
      "part,price\nSupport for QM9700,4000\nShipping,at cost\nconnectx-7,TBD\nfibre,90000\n");
  EXPECT_EQ(get_part(fabric, "qm9700").price, Usd(36'000));
  EXPECT_THAT(warnings.get_messages(),
              testing::ElementsAre(HasSubstrings(":2", "matches no part", "if it is qm9700"),
                                   HasSubstrings(":3", "Shipping"), HasSubstrings("connectx-7 has no price"),
                                   HasSubstrings("far from")));
}

TEST_F(QuoteTest, WeightsPricesAnnualizesTermsAndAppliesOverrides) {
  const Fabric fabric = load_quoted_fabric(
      "part,qty,price,term\nfibre,30,40,\nfibre,10,80,\nufm-licence,8,90,3 years\nqm9700,1,30000,\n",
      {"part.qm9700.price=25000USD"});
  EXPECT_EQ(get_part(fabric, "fibre").price, Usd(50));
  EXPECT_EQ(get_part(fabric, "ufm-licence").price, Usd(30));
  EXPECT_EQ(get_part(fabric, "qm9700").price, Usd(25'000));
}

TEST_F(QuoteTest, DollarSignUsesHeaderCurrencyOnlyForDollarCurrencies) {
  for (const auto& [currency, expected_usd] :
       {std::pair{"CAD", 14'000}, {"AED", 28'000}, {"KWD", 28'000}, {"VND", 28'000}}) {
    const std::string rate = std::format("prices.exchange_rates={}=0.5", currency);
    const Fabric fabric =
        load_quoted_fabric(std::format("part,price ({})\nqm9700,$28000\n", currency), {rate});
    EXPECT_EQ(get_part(fabric, "qm9700").price, Usd(expected_usd)) << currency;
  }
}

}  // namespace
}  // namespace fabricast::config
