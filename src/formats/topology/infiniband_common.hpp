// Parsing shared by the InfiniBand readers: link speeds, LIDs and node descriptions.
#pragma once

#include <array>
#include <optional>
#include <string_view>

#include "formats/topology/discovered_topology.hpp"

namespace fabricast::formats {

/// Per-lane rates in Gb/s: the signalling rate that iblinkinfo prints, and the data rate after line coding.
struct LaneSpeed {
  std::string_view name;
  double signalling_gbps = 0;
  double data_gbps = 0;
};

constexpr auto kLaneSpeeds = std::to_array<LaneSpeed>({{"SDR", 2.5, 2},
                                                       {"DDR", 5, 4},
                                                       {"QDR", 10, 8},
                                                       {"FDR10", 10.3125, 10},
                                                       {"FDR", 14.0625, 14.0625 * 64 / 66},
                                                       {"EDR", 25.78125, 25},
                                                       {"HDR", 53.125, 50},
                                                       {"NDR", 106.25, 100},
                                                       {"XDR", 212.5, 200}});
/// Valid lane counts, with the most common (4x) first.
constexpr auto kLinkWidths = std::to_array({4, 2, 1, 8, 12});
constexpr int kMaxUnicastLid = 0xbfff;

/// Parses the link rate at the start of `text`, such as "4xHDR", "4x HDR" or "4X 53.125 Gbps". Returns
/// nullopt for an unknown width or speed, as in "4x???".
std::optional<Rate> parse_infiniband_rate(std::string_view text);

/// Returns `lid`, or 0 if it is not a valid unicast LID. Tools print 0 or 65535 until the subnet manager
/// assigns one.
constexpr int to_unicast_lid(std::optional<int> lid) { return lid && *lid <= kMaxUnicastLid ? *lid : 0; }

/// Derives the device and host names, and whether an adapter is an aggregation node, from `description`.
DiscoveredDevice parse_node_description(DeviceKind kind, std::string_view description, std::uint64_t guid,
                                        int lid);

}  // namespace fabricast::formats
