// Reads topology and flow files of any supported format, detected by content.
#pragma once

#include <filesystem>
#include <variant>
#include <vector>

#include "base/error.hpp"
#include "formats/topology/discovered_topology.hpp"
#include "scenario/flow_list.hpp"
#include "scenario/topology_description.hpp"

namespace fabricast::formats {

using PathList = std::vector<std::filesystem::path>;

/// Reads the topology in `paths`. Multiple paths and directories are accepted only for discovered-topology
/// formats.
std::variant<TopologyDescription, DiscoveredTopology> read_topology(const PathList& paths,
                                                                    Warnings& warnings);
/// Reads the flow file at `path`. The result has at least one flow, and no flow is permanently blocked by its
/// trigger.
FlowList read_flow_list(const std::filesystem::path& path, Warnings& warnings);

struct UnrecognizedText {
  bool is_json = false;
};
using NetworkFile = std::variant<UnrecognizedText, TopologyDescription, DiscoveredTopology, FlowList>;

/// Reads `paths` as either a topology or a flow list. `expected_content` describes the expected file in error
/// messages.
NetworkFile read_network_files(const PathList& paths, std::string_view expected_content, Warnings& warnings);

/// Suggested fix in the error message for an unrecognized topology format.
constexpr std::string_view kTopologyFormatsHint =
    "provide the output of ibnetdiscover or iblinkinfo, Slurm's topology.conf, LLDP neighbours, a CSV with "
    "headings such as 'Source Device,Source Port,Destination Device,Destination Port', or htsim's or ns-3's "
    "file with its header";

}  // namespace fabricast::formats
