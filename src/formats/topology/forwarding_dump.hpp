// Reader for InfiniBand unicast forwarding tables from ibroute, dump_fts or OpenSM's opensm-lfts.dump.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "formats/topology/discovered_topology.hpp"

namespace fabricast::formats {

bool is_forwarding_table_header(std::string_view line);
std::vector<DiscoveredForwardingTable> read_forwarding_tables(std::string_view text, const std::string& file);

}  // namespace fabricast::formats
