// Reader for iblinkinfo output (infiniband-diags): grouped by node or, with -l, one link per line.
#pragma once

#include <string>
#include <string_view>

#include "formats/topology/discovered_topology.hpp"

namespace fabricast::formats {

bool is_link_info_line(std::string_view line);
void read_link_info(std::string_view text, const std::string& file, DiscoveredTopologyBuilder& builder);

}  // namespace fabricast::formats
