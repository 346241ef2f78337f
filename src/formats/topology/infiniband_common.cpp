#include "formats/topology/infiniband_common.hpp"

#include <algorithm>
#include <cmath>

#include "base/strings.hpp"
#include "formats/text/tokenizer.hpp"

namespace fabricast::formats {
namespace {

/// Extracts the switch name: "MF0;leaf1:MQM9700/U1" gives leaf1, and a director switch's chip
/// "MF0;big:MCS8500/L16/U2" gives big/L16/U2.
std::string parse_switch_name(std::string_view description) {
  const std::size_t colon = description.find(':');
  if (!description.starts_with("MF0;") || colon == std::string_view::npos) return std::string(description);
  std::string name(description.substr(4, colon - 4));
  if (const std::size_t slash = description.find('/', colon);
      slash != description.rfind('/') && slash != std::string_view::npos)
    name += description.substr(slash);
  return name;
}

/// Returns true if `description` starts with a host name. A host sets its node description to "NAME DEVICE"
/// after boot; until then it holds firmware text or the OS image's default name.
bool has_host_name(const std::string& description, std::string_view first_token) {
  const std::string first = to_lower_case(first_token);
  return !first.empty() && !contains_any(description, {"mellanox technologies", "connectx", "bluefield"}) &&
         !first.starts_with("localhost") && !first.starts_with("hca-") && !first.starts_with("mlx") &&
         std::ranges::count(std::array{"ubuntu", "debian", "(none)", "qlogic", "intel", "nvidia"}, first) ==
             0;
}

}  // namespace

std::optional<Rate> parse_infiniband_rate(std::string_view text) {
  LineScanner scanner(text);
  const std::optional<int> width = scanner.read_decimal();
  if (!width || !std::ranges::contains(kLinkWidths, *width) || !scanner.try_consume("x")) return std::nullopt;
  std::string_view speed = scanner.read_token();
  if (scanner.get_remainder().contains("FDR10")) speed = "FDR10";  // iblinkinfo prints "10.0 Gbps (FDR10)"
  const auto signalling = parse_decimal_number(speed);
  for (const LaneSpeed& lane : kLaneSpeeds) {
    if (signalling ? std::abs(signalling->value / lane.signalling_gbps - 1) < 0.01
                   : is_same_name(speed, lane.name))
      return gigabits_per_second(*width * lane.data_gbps);
  }
  return std::nullopt;
}

DiscoveredDevice parse_node_description(DeviceKind kind, std::string_view description, std::uint64_t guid,
                                        int lid) {
  description = trim_whitespace(description);
  DiscoveredDevice device{.kind = kind, .guid = guid, .lid = lid};
  if (kind != DeviceKind::Adapter) {
    device.name = parse_switch_name(description);
    return device;
  }
  const std::string lower = to_lower_case(description);
  LineScanner scanner(description);
  if (lower.contains("aggregation node")) {
    device.kind = DeviceKind::AggregationNode;
  } else if (const std::string_view first = scanner.read_token(); has_host_name(lower, first)) {
    device.host = first;
    device.name = trim_whitespace(scanner.get_remainder());
  }
  return device;
}

}  // namespace fabricast::formats
