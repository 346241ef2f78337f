// A purchasable part: price, power and connector compatibility.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/enum_names.hpp"
#include "scenario/param.hpp"

namespace fabricast::inline scenario {

enum class PartKind { Switch, Nic, SwitchOptic, NicOptic, Fibre, Dac, Acc, Aec, Aoc, Manager, Licence };
constexpr auto get_enum_names(PartKind /*unused*/) {
  using enum PartKind;
  return make_enum_names<PartKind>({{Switch, "switch"},
                                    {Nic, "nic"},
                                    {SwitchOptic, "switch-optic"},
                                    {NicOptic, "nic-optic"},
                                    {Fibre, "fibre"},
                                    {Dac, "dac"},
                                    {Acc, "acc"},
                                    {Aec, "aec"},
                                    {Aoc, "aoc"},
                                    {Manager, "manager"},
                                    {Licence, "licence"}});
}

enum class OpticsKind { Retimed, Linear, CoPackaged };
constexpr auto get_enum_names(OpticsKind /*unused*/) {
  using enum OpticsKind;
  return make_enum_names<OpticsKind>({{Retimed, "retimed"}, {Linear, "lpo"}, {CoPackaged, "cpo"}});
}

enum class PricingUnit { Fabric, Switch, Nic };
constexpr auto get_enum_names(PricingUnit /*unused*/) {
  using enum PricingUnit;
  return make_enum_names<PricingUnit>({{Fabric, "fabric"}, {Switch, "switch"}, {Nic, "nic"}});
}

/// Properties on which the parts of one link must agree. Unset fields are not checked.
struct ConnectorSpec {
  std::vector<std::string> form_factors;
  int ports_per_cage = 1;
  int max_cage_count = 1;
  int leg_count = 1;
  std::vector<std::string> leg_form_factors;
  std::optional<Rate> lane_rate;
  std::optional<Rate> optical_lane_rate;
  std::vector<std::string> fec_codes;
  std::vector<std::string> protocols;
  bool dual_protocol = false;
  std::optional<Length> reach;
  std::string wavelength;
  std::string fibre;
  OpticsKind optics = OpticsKind::Retimed;
};

/// Price metadata, substitutes and licensing terms of a part.
struct PricingTerms {
  std::string price_date;
  std::string price_group;
  std::vector<std::string> part_numbers;
  std::vector<std::string> required_services;
  std::string branded_part_name;
  std::string white_box_part_name;
  PricingUnit pricing_unit = PricingUnit::Fabric;
  int quantity_per_unit = 1;
  int min_nic_count = 0;
  bool is_yearly = false;
};

struct Part : CatalogEntry {
  PartKind kind = PartKind::Switch;
  int ports = 1;
  Rate port_rate;
  int max_split = 1;
  Usd price;
  std::optional<Usd> price_high;
  Watts power;
  int rack_units = 1;
  std::optional<Rate> max_nic_rate;
  std::optional<Duration> nic_latency;
  std::optional<Duration> plugin_reported_latency;
  ConnectorSpec connector;
  PricingTerms pricing;

  /// Returns the number of links of `rate` that one unit supports, with each port split at most `max_split`
  /// ways; 0 if `port_rate` is below `rate`.
  int count_links(Rate rate) const;
  /// True for managers and licences, which carry no links.
  bool is_service() const { return kind == PartKind::Manager || kind == PartKind::Licence; }
};
void declare_params(Params& params, Part& part);

}  // namespace fabricast::inline scenario
