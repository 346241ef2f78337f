#include "scenario/quote.hpp"

namespace fabricast::inline scenario {

void declare_params(Params& params, Quote& quote) {
  constexpr Range kAmountRange(Usd(0), Usd(1e11));
  params.add("price", quote.lump_sum, "The vendor's lump-sum price", kAmountRange);
  params.add("quote", quote.file,
             "CSV file of the vendor's line items and quantities, as an alternative to price");
  params.add(
      "includes", quote.included_items,
      "Categories that the quote covers completely; default for a lump sum: all hardware, including spares");
  params.add("yearly_fee", quote.yearly_fee, "Additional annual fee", kAmountRange);
  params.add("rent", quote.rent_per_gpu_hour,
             "Cloud price per GPU-hour, including the network; an alternative to price, quote and yearly_fee",
             {Usd(0.01), Usd(1000)});
  params.add("discount", quote.discount_fraction,
             "Fractional discount on rent or on the quoted one-time amounts; a negative value is a surcharge",
             {-100.0, 1.0});
}

}  // namespace fabricast::inline scenario
