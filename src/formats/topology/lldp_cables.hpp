// Merges the LLDP neighbour tables of many devices into one cable list.
#pragma once

#include <vector>

#include "formats/topology/lldp_tables.hpp"

namespace fabricast::formats {

/// Returns the deduplicated cables of `tables`. The two ends of a cable may list it under different port
/// names.
std::vector<PortConnection> merge_neighbour_tables(std::vector<NeighbourTable> tables, Warnings& warnings);

}  // namespace fabricast::formats
