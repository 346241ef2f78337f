#include "network/physical/link_check.hpp"

#include <algorithm>
#include <format>

#include "base/quantity_format.hpp"
#include "base/strings.hpp"

namespace fabricast::network {
namespace {

using CompatibilityTags = std::vector<std::string>;

CompatibilityTags::const_iterator find_first_common_tag(const CompatibilityTags& tags,
                                                        const CompatibilityTags& other_tags) {
  return std::ranges::find_first_of(tags, other_tags,
                                    [](const auto& a, const auto& b) { return is_same_name(a, b); });
}

std::optional<LinkIncompatibility> check_tags(LinkCheck check, const Part& a, const CompatibilityTags& a_tags,
                                              const Part& b, const CompatibilityTags& b_tags) {
  if (a_tags.empty() || b_tags.empty() || find_first_common_tag(a_tags, b_tags) != a_tags.end())
    return std::nullopt;
  return LinkIncompatibility{check, std::format("{} supports {}, but {} supports {}", a.name,
                                                join_list(a_tags, "or"), b.name, join_list(b_tags, "or"))};
}

std::optional<LinkIncompatibility> check_protocol_and_fec(const Part& a, const Part& b) {
  if (auto incompatibility =
          check_tags(LinkCheck::Protocol, a, a.connector.protocols, b, b.connector.protocols))
    return incompatibility;
  return check_tags(LinkCheck::Fec, a, a.connector.fec_codes, b, b.connector.fec_codes);
}

LinkIncompatibility make_lane_rate_mismatch(const Part& a, Rate a_rate, const Part& b, Rate b_rate) {
  return {LinkCheck::LaneRate, std::format("{} has lanes of {}, but {} has lanes of {}", a.name,
                                           format_bit_rate(a_rate), b.name, format_bit_rate(b_rate))};
}

/// Checks the rate, form factor, lane rate, protocol and FEC of `part` in a cage of `device`. A cage supports
/// lane rates up to its maximum.
std::optional<LinkIncompatibility> check_connector(const Part& part, const CompatibilityTags& form_factors,
                                                   const Part& device, const LinkRequirement& requirement) {
  if (count_supported_links(part, requirement.rate) == 0)
    return LinkIncompatibility{
        LinkCheck::Speed, std::format("{} cannot carry {}", part.name, format_bit_rate(requirement.rate))};
  if (auto incompatibility =
          check_tags(LinkCheck::FormFactor, part, form_factors, device, device.connector.form_factors))
    return incompatibility;
  const std::optional<Rate>& part_lane_rate = part.connector.lane_rate;
  const std::optional<Rate>& max_lane_rate = device.connector.lane_rate;
  if (part_lane_rate && max_lane_rate && *part_lane_rate > *max_lane_rate)
    return make_lane_rate_mismatch(part, *part_lane_rate, device, *max_lane_rate);
  if (auto incompatibility = check_protocol_and_fec(part, *requirement.near_device)) return incompatibility;
  return check_protocol_and_fec(part, *requirement.far_device);
}

}  // namespace

std::string LinkIncompatibility::to_string() const {
  return std::format("{} ({})", reason, get_enum_name(failed_check));
}

std::optional<int> count_links_per_cage(const Part& switch_part, Rate rate) {
  if (switch_part.connector.form_factors.empty()) return std::nullopt;
  return switch_part.count_links(rate) / switch_part.ports * switch_part.connector.ports_per_cage;
}

int count_supported_links(const Part& part, Rate rate) {
  return rate <= part.port_rate ? part.count_links(rate)
                                : static_cast<int>(part.port_rate * part.ports / rate);
}

std::optional<LinkIncompatibility> check_devices(const LinkRequirement& requirement) {
  return check_protocol_and_fec(*requirement.near_device, *requirement.far_device);
}

std::optional<LinkIncompatibility> check_module(const Part& module, const Part& device,
                                                const LinkRequirement& requirement) {
  return check_connector(module, module.connector.form_factors, device, requirement);
}

std::optional<LinkIncompatibility> check_optics(const Part& near, const Part& far) {
  const auto get_optical_lane_rate = [](const ConnectorSpec& module) {
    return module.optical_lane_rate ? module.optical_lane_rate : module.lane_rate;
  };
  const std::optional<Rate> near_lane_rate = get_optical_lane_rate(near.connector);
  const std::optional<Rate> far_lane_rate = get_optical_lane_rate(far.connector);
  if (near_lane_rate && far_lane_rate && near_lane_rate != far_lane_rate)
    return make_lane_rate_mismatch(near, *near_lane_rate, far, *far_lane_rate);
  if (auto incompatibility = check_protocol_and_fec(near, far)) return incompatibility;
  const auto check_field = [&](LinkCheck check_kind, std::string ConnectorSpec::* tag) {
    return check_tags(check_kind, near, split_trimmed(near.connector.*tag, ','), far,
                      split_trimmed(far.connector.*tag, ','));
  };
  if (auto incompatibility = check_field(LinkCheck::Wavelength, &ConnectorSpec::wavelength))
    return incompatibility;
  return check_field(LinkCheck::Fibre, &ConnectorSpec::fibre);
}

std::optional<LinkIncompatibility> check_cable(const Part& cable, const LinkRequirement& requirement) {
  const ConnectorSpec& connector = cable.connector;
  const CompatibilityTags& far_form_factors =
      connector.leg_form_factors.empty() ? connector.form_factors : connector.leg_form_factors;
  if (auto incompatibility =
          check_connector(cable, connector.form_factors, *requirement.near_device, requirement))
    return incompatibility;
  if (auto incompatibility = check_connector(cable, far_form_factors, *requirement.far_device, requirement))
    return incompatibility;

  // An inter-switch cable must have one leg, and a NIC cable one leg per link of the switch cage with
  // `nic_link_count` equal to 1. Both must support `required_link_count` links.
  const int link_count = count_supported_links(cable, requirement.rate);
  const int required_link_count =
      count_links_per_cage(*requirement.near_device, requirement.rate).value_or(link_count);
  const bool fills_cage = requirement.nic_link_count == 0
                              ? connector.leg_count == 1 && link_count >= required_link_count
                              : requirement.nic_link_count == 1 &&
                                    connector.leg_count == required_link_count &&
                                    link_count >= required_link_count;
  if (!fills_cage) {
    return LinkIncompatibility{
        LinkCheck::Breakout,
        std::format("{} has {} for a cage of {}{}", cable.name, format_count(connector.leg_count, "leg"),
                    format_count(required_link_count, "link"),
                    requirement.nic_link_count > 1 ? ", and each NIC's cage leads to several switches" : "")};
  }
  return check_reach(cable, requirement.length);
}

std::optional<LinkIncompatibility> check_reach(const Part& part, Length length) {
  const Length reach = part.connector.reach.value_or(length);
  if (reach >= length) return std::nullopt;
  return LinkIncompatibility{LinkCheck::Reach, std::format("{} reaches {:g} m", part.name, reach.count())};
}

std::string find_common_form_factor(const CompatibilityTags& form_factors, const Part& device) {
  const auto found = find_first_common_tag(device.connector.form_factors, form_factors);
  return found == device.connector.form_factors.end() ? "" : *found;
}

}  // namespace fabricast::network
