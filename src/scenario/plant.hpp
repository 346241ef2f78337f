// The [plant] and [prices] sections: data hall geometry, cabling options and the user's price list.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/enum_names.hpp"
#include "scenario/part.hpp"

namespace fabricast::inline scenario {

enum class Medium { Dac, Acc, Aec, Aoc, Transceivers };
constexpr auto get_enum_names(Medium /*unused*/) {
  using enum Medium;
  return make_enum_names<Medium>(
      {{Dac, "dac"}, {Acc, "acc"}, {Aec, "aec"}, {Aoc, "aoc"}, {Transceivers, "transceivers"}});
}

enum class SupplierKind { Any, Branded, WhiteBox };
constexpr auto get_enum_names(SupplierKind /*unused*/) {
  using enum SupplierKind;
  return make_enum_names<SupplierKind>({{Any, "any"}, {Branded, "branded"}, {WhiteBox, "white-box"}});
}

struct PlantSettings {
  /// Power budget per rack. The default fits four DGX H100 servers, as in NVIDIA's SuperPOD.
  Watts rack_power{45'000};
  int rack_units = 48;
  std::optional<int> racks_per_row;
  Length rack_width{0.6};
  Length row_pitch{3};
  Length cable_rise_length{2.5};
  Length intra_rack_cable_length{2};
  std::vector<Medium> media{Medium::Dac, Medium::Acc, Medium::Aec, Medium::Transceivers};
  OpticsKind optics = OpticsKind::Retimed;
  SupplierKind supplier_kind = SupplierKind::Any;
  double spare_fraction = 0.02;
  bool includes_management = true;
  Watts air_cooling_limit_per_rack{45'000};
  Watts air_cooling_limit_per_rack_unit{1500};
  Origins origins;
};
void declare_params(Params& params, PlantSettings& plant);

enum class DecimalMark { Dot, Comma };
constexpr auto get_enum_names(DecimalMark /*unused*/) {
  using enum DecimalMark;
  return make_enum_names<DecimalMark>({{Dot, "point"}, {Comma, "comma"}});
}

struct PriceSettings {
  std::string file;
  std::vector<std::string> exchange_rates;
  std::optional<DecimalMark> decimal_mark;
  Origins origins;
};
void declare_params(Params& params, PriceSettings& prices);

}  // namespace fabricast::inline scenario
