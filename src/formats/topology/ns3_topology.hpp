// Reader for topology files of the ns-3 RDMA simulators (HPCC, ASTRA-sim, SimAI): an arbitrary graph as a
// link list.
#pragma once

#include "formats/text/tokenizer.hpp"
#include "scenario/topology_description.hpp"

namespace fabricast::formats {

/// Parses an ns-3 topology file. `reader` must be positioned on the file's first line.
TopologyDescription read_ns3_topology(TokenReader& reader, Warnings& warnings);

}  // namespace fabricast::formats
