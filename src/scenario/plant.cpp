#include "scenario/plant.hpp"

namespace fabricast::inline scenario {

void declare_params(Params& params, PlantSettings& plant) {
  constexpr Range kPowerRange(Watts(100), Watts(1e7));
  constexpr Range kLengthRange(Length(0.1), Length(100));
  params.add("rack_power", plant.rack_power,
             "Power budget per rack (default assumed; one server or scale-up domain may exceed the default)",
             kPowerRange);
  params.add("rack_units", plant.rack_units, "Rack height, in rack units (default assumed)", {4, 128});
  params.add("racks_per_row", plant.racks_per_row,
             "Number of racks per row; default: 16, or more to keep the data hall square", {1, 1e5});
  params.add("rack_width", plant.rack_width, "Distance between adjacent racks of a row (default assumed)",
             kLengthRange);
  params.add("row_pitch", plant.row_pitch, "Distance between adjacent rows (default assumed)", kLengthRange);
  params.add("cable_rise", plant.cable_rise_length,
             "Cable length from a port to the overhead tray, including slack; added at each end of an "
             "inter-rack cable (default assumed)",
             kLengthRange);
  params.add("cable_in_rack", plant.intra_rack_cable_length,
             "Length of an intra-rack cable (default assumed)", kLengthRange);
  params.add("media", plant.media,
             "Link media in order of preference; each link uses the first that passes the reach and "
             "compatibility checks");
  params.add("optics", plant.optics,
             "Transceiver type: retimed (with a DSP), or, where compatible, linear pluggable (LPO) or "
             "co-packaged (CPO)");
  params.add("supply", plant.supplier_kind,
             "Switch supplier, for parts that come both branded and white-box; any uses a price range that "
             "spans both");
  params.add("spares", plant.spare_fraction,
             "Spare units as a fraction of each part's installed quantity (default assumed)", {0, 1});
  params.add("management", plant.includes_management,
             "Include the management appliances and licences that the parts require");
  params.add("air_per_rack", plant.air_cooling_limit_per_rack,
             "Air-cooling limit per rack; higher power requires liquid cooling (default assumed)",
             kPowerRange);
  params.add("air_per_unit", plant.air_cooling_limit_per_rack_unit,
             "Air-cooling limit per rack unit of a switch (default assumed)", kPowerRange);
}

void declare_params(Params& params, PriceSettings& prices) {
  params.add("file", prices.file, "CSV file of quoted unit prices, which override the catalog's");
  params.add("exchange_rates", prices.exchange_rates,
             "US dollars per unit of each other currency, such as EUR=1.15");
  params.add("decimal_mark", prices.decimal_mark,
             "Decimal separator in the price file; default: inferred from its numbers");
}

}  // namespace fabricast::inline scenario
