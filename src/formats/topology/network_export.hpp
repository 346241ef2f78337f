// Exports a network in the file formats of other tools. Each function appends to `warnings` for properties
// that its format cannot represent, and throws InputError at `location` if the format cannot represent the
// topology.
#pragma once

#include <string>

#include "design/named_network.hpp"

namespace fabricast::formats {

/// Formats `network` as ibnetdiscover output, which ibsim can load. GUIDs, LIDs and port numbers are
/// synthetic.
std::string format_ibnetdiscover_topology(const design::NamedNetwork& network, const Location& location,
                                          Warnings& warnings);
/// Formats `network` as a topology.conf for Slurm's tree plugin.
std::string format_slurm_topology(const design::NamedNetwork& network, const Location& location,
                                  Warnings& warnings);
/// Formats `network` as an htsim topology file. Requires a regular tree of two or three tiers.
std::string format_htsim_topology(const design::NamedNetwork& network, const Location& location,
                                  Warnings& warnings);
/// Formats `network` as a Graphviz graph with one node per server and switch. Parallel links of equal rate
/// are merged into one edge.
std::string format_graphviz_topology(const design::NamedNetwork& network, const Location& location,
                                     Warnings& warnings);

}  // namespace fabricast::formats
