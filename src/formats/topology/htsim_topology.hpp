// Reader for htsim .topo files: a fat tree of two or three tiers, with a link rate and delays per tier.
#pragma once

#include "formats/text/tokenizer.hpp"
#include "scenario/topology_description.hpp"

namespace fabricast::formats {

/// Parses an htsim topology file. `reader` must be positioned on the file's first line.
TopologyDescription read_htsim_topology(TokenReader& reader, Warnings& warnings);

}  // namespace fabricast::formats
