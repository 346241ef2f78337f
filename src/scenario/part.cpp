#include "scenario/part.hpp"

#include <algorithm>

namespace fabricast::inline scenario {
namespace {

constexpr Range kPortRateRange(gigabits_per_second(1), gigabits_per_second(6400));

void declare_connector_params(Params& params, ConnectorSpec& connector) {
  params.add(
      "form_factor", connector.form_factors,
      "Form factors that a switch or NIC accepts, or that a transceiver or cable is sold in, such as osfp");
  params.add("ports_per_cage", connector.ports_per_cage,
             "For a switch: number of ports that share one transceiver cage", {1, 16});
  params.add("cages", connector.max_cage_count,
             "For a NIC: maximum number of transceiver cages that it is sold with", {1, 16});
  params.add("legs", connector.leg_count, "For a breakout cable: number of connectors at its far end",
             {1, 16});
  params.add("leg_form_factor", connector.leg_form_factors,
             "For a breakout cable: form factors of the far-end connectors; default: form_factor");
  params.add("lane_rate", connector.lane_rate,
             "Rate of one electrical (SerDes) lane; for a switch or NIC, the highest supported rate",
             kPortRateRange);
  params.add("optical_lane_rate", connector.optical_lane_rate,
             "For a transceiver with a gearbox: rate of one optical lane; default: lane_rate",
             kPortRateRange);
  params.add("fec", connector.fec_codes, "Supported forward error correction (FEC) codes, such as rs-544");
  params.add(
      "protocols", connector.protocols,
      "Protocols that the part can be ordered for (its vendor coding), such as infiniband or ethernet");
  params.add("dual_protocol", connector.dual_protocol,
             "One unit supports all listed protocols; if false, each unit is coded for one");
  params.add("reach", connector.reach, "For a transceiver or cable: maximum link length",
             {Length(0.1), Length(1e7)});
  params.add("wavelength", connector.wavelength,
             "For a transceiver: wavelength, such as 850nm, 1310nm or cwdm4");
  params.add("fibre", connector.fibre,
             "For a transceiver or fibre: fibre type, such as multimode, single-mode or duplex");
  params.add("optics", connector.optics,
             "For a transceiver: retimed (with a DSP), linear pluggable (LPO) or co-packaged (CPO)");
}

void declare_pricing_params(Params& params, PricingTerms& pricing) {
  params.add("price_date", pricing.price_date, "Date of the price, such as 2026-09");
  params.add("price_group", pricing.price_group,
             "Parts in the same group have fully correlated prices: each Monte Carlo sample takes the same "
             "point of their ranges");
  params.add("part_numbers", pricing.part_numbers,
             "Part numbers and other names that identify this part in a quote");
  params.add("needs", pricing.required_services,
             "For a switch or NIC: management appliances and licences that must be bought with it");
  params.add("branded", pricing.branded_part_name,
             "Part that replaces this one with plant.supply = \"branded\"");
  params.add("white_box", pricing.white_box_part_name,
             "Part that replaces this one with plant.supply = \"white-box\"");
  params.add("per", pricing.pricing_unit, "For a manager or licence: the unit that it is sold per");
  params.add("count", pricing.quantity_per_unit, "For a manager or licence: quantity for each such unit",
             {0, 1024});
  params.add("least_nics", pricing.min_nic_count,
             "For a manager or licence: minimum NIC count at which it is bought");
  params.add("yearly", pricing.is_yearly, "The price is an annual fee");
}

}  // namespace

int Part::count_links(Rate rate) const {
  return ports * static_cast<int>(std::min<double>(max_split, std::floor(port_rate / rate)));
}

void declare_params(Params& params, Part& part) {
  constexpr Range kPriceRange(Usd(0), Usd(1e8));
  params.add_required("kind", part.kind, "Type of part");
  params.add("ports", part.ports, "Number of ports at port_rate", {1, 4096});
  params.add("port_rate", part.port_rate,
             "Maximum rate of one port; required except for managers and licences", kPortRateRange);
  params.add("max_split", part.max_split,
             "Maximum breakout: the number of lower-rate links that one port can be split into", {1, 16});
  params.add_required("price", part.price, "Unit price; the low end of the price range", kPriceRange);
  params.add("price_high", part.price_high, "High end of the unit price range", kPriceRange);
  params.add("power", part.power,
             "Typical power; for a switch or NIC, excluding optics; for a cable, the sum over all ends",
             {Watts(0), Watts(1e6)});
  params.add("rack_units", part.rack_units, "For a switch: height in rack units", {1, 64});
  constexpr Range kNicDelayRange(Duration(), seconds(0.01));
  params.add("most_nic_rate", part.max_nic_rate,
             "Highest NIC rate for which this part is selected. A faster NIC uses a later entry of parts, "
             "even if it is split into links that this part supports",
             kPortRateRange);
  params.add("nic_latency", part.nic_latency,
             "For a NIC: overrides the catalog's nic_latency of any fabric that uses it", kNicDelayRange);
  params.add("plugin_reported_latency", part.plugin_reported_latency,
             "For a NIC: overrides the catalog's plugin_reported_latency of any fabric that uses it",
             kNicDelayRange);
  declare_connector_params(params, part.connector);
  declare_pricing_params(params, part.pricing);
}

}  // namespace fabricast::inline scenario
