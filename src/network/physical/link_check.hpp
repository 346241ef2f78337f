// Compatibility checks for the parts of one link. A matching form factor alone does not make two parts
// compatible.
#pragma once

#include <optional>
#include <string>

#include "base/enum_names.hpp"
#include "scenario/part.hpp"

namespace fabricast::network {

/// Enumerators are in the order in which the checks run.
enum class LinkCheck { Speed, FormFactor, LaneRate, Protocol, Fec, Wavelength, Fibre, Breakout, Reach };
constexpr auto get_enum_names(LinkCheck /*unused*/) {
  using enum LinkCheck;
  return make_enum_names<LinkCheck>({{Speed, "rate"},
                                     {FormFactor, "form factor"},
                                     {LaneRate, "lane rate"},
                                     {Protocol, "protocol coding"},
                                     {Fec, "FEC"},
                                     {Wavelength, "wavelength"},
                                     {Fibre, "fibre type"},
                                     {Breakout, "breakout"},
                                     {Reach, "reach"}});
}

struct LinkIncompatibility {
  LinkCheck failed_check = LinkCheck::Speed;
  std::string reason;

  std::string to_string() const;
};

/// Endpoints, rate and length of a link from a switch (`near_device`) to a switch or NIC (`far_device`).
struct LinkRequirement {
  const Part* near_device = nullptr;
  const Part* far_device = nullptr;
  Rate rate;
  Length length;
  /// Links per NIC, or per group of NICs that share a cage; 0 for an inter-switch link.
  int nic_link_count = 0;
};

/// Returns the number of links of `rate` per switch cage, or nullopt if `switch_part` declares no form
/// factor.
std::optional<int> count_links_per_cage(const Part& switch_part, Rate rate);
/// Returns the number of links of `rate` that a module or cable supports. Its ports may be aggregated into a
/// faster link.
int count_supported_links(const Part& part, Rate rate);

// Each check function returns the first incompatibility, or nullopt.
std::optional<LinkIncompatibility> check_devices(const LinkRequirement& requirement);
/// Checks the rate, form factor, lane rate, protocol and FEC of `module` in `device`, which is one endpoint
/// of `requirement`. The caller checks breakout and reach, and may waive them.
std::optional<LinkIncompatibility> check_module(const Part& module, const Part& device,
                                                const LinkRequirement& requirement);
/// Checks that modules `near` and `far` match in optical lane rate, protocol, FEC, wavelength and fibre type.
std::optional<LinkIncompatibility> check_optics(const Part& near, const Part& far);
std::optional<LinkIncompatibility> check_cable(const Part& cable, const LinkRequirement& requirement);
std::optional<LinkIncompatibility> check_reach(const Part& part, Length length);

/// Returns the first form factor of `device` that is also in `form_factors`, or an empty string.
std::string find_common_form_factor(const std::vector<std::string>& form_factors, const Part& device);

}  // namespace fabricast::network
