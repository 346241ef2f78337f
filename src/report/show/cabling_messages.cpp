#include "report/show/cabling_messages.hpp"

#include <format>
#include <utility>

#include "base/quantity_format.hpp"
#include "base/strings.hpp"

namespace fabricast::report {

CodedMessage describe_cabling_finding(const show::CablingFinding& finding) {
  const auto format_location_count = [&](std::string_view noun) {
    return format_count(std::ssize(finding.locations), noun);
  };
  using enum show::CablingCheck;
  switch (finding.check) {
    case SlowLinks:
      return {"slow-links", format_location_count("link") + " below the usual rate of the tier"};
    case SelfLinks:
      return {"self-links", format_location_count("link") + " from a switch to itself, left out"};
    case SwitchlessLinks:
      return {"switchless-links", format_location_count("link") + " with no switch at either end, left out"};
    case PortConflicts:
      return {"port-conflicts", format_location_count("port") + " cabled twice"};
    case IntraTierLinks:
      return {"intra-tier-links", format_location_count("link") + " between switches of one tier"};
    case NonLeafAdapters:
      return {"non-leaf-adapters", format_location_count("adapter") + " on a switch above the leaves"};
    case MiscabledRails:
      return {"miscabled-rails", format_location_count("adapter") + " on the leaf of another rail"};
    case UplinkCountOutliers:
      return {"uplink-count-outliers",
              std::format("{} of tier {} without the usual {}", format_location_count("switch"), finding.tier,
                          format_count(finding.modal_count, "uplink"))};
    case UnbalancedUplinks:
      return {"unbalanced-uplinks",
              std::format("{} of tier {} with more links to some switches above than to others",
                          format_location_count("switch"), finding.tier)};
    case UnevenLeaves:
      return {"uneven-leaves", std::format("leaves have {} to {} adapters, most often {}", finding.min_count,
                                           finding.max_count, finding.modal_count)};
    case EmptyLeaves:
      return {"empty-leaves", format_location_count("switch") + " cabled as a leaf, with no adapter"};
    case MissingTables:
      return {"missing-tables", format_location_count("switch") +
                                    " with no forwarding table; computed routes are used instead"};
    case BlackHoles:
      return {"black-holes",
              format_location_count("adapter") + " unreachable because of missing forwarding table entries"};
    case RoutingLoops:
      return {"routing-loops",
              format_location_count("adapter") + " unreachable because of loops in the forwarding tables"};
    case CreditLoop:
      return {"credit-loop",
              "the forwarding tables have a credit loop, and can deadlock unless virtual lanes separate its "
              "routes"};
    case TablesValid:
      return {"tables-valid", "the forwarding tables join all adapters, with no loop and no credit loop"};
    case RouteDistribution:
      return {"route-distribution",
              std::format(
                  "each link from tier {} to tier {} carries {}{}", finding.tier, finding.destination_tier,
                  finding.min_count < finding.max_count ? format_integer(finding.min_count) + " to " : "",
                  format_count(finding.max_count, "route"))};
    case UpDownDetours:
      return {"up-down-detours", std::format("deadlock-free up*/down* routing lengthens {} of the paths",
                                             format_percent(finding.detour_fraction))};
  }
  std::unreachable();
}

std::vector<std::string> describe_cabling_locations(const show::CablingFinding& finding) {
  std::vector<std::string> descriptions;
  for (const show::CablingLocation& location : finding.locations) {
    std::string& text = descriptions.emplace_back(location.name);
    if (finding.check == show::CablingCheck::SlowLinks)
      text +=
          std::format(": {}, not {}", format_bit_rate(location.rate), format_bit_rate(location.modal_rate));
    if (finding.check == show::CablingCheck::UplinkCountOutliers)
      text += std::format(" has {}", location.min_count);
    if (finding.check == show::CablingCheck::UnbalancedUplinks)
      text += std::format(" has {} to {}", location.min_count, location.max_count);
  }
  return descriptions;
}

}  // namespace fabricast::report
