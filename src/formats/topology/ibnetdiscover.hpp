// Reader for ibnetdiscover output (infiniband-diags). Unrecognized lines, such as shell prompts, are skipped.
#pragma once

#include <string>
#include <string_view>

#include "formats/topology/discovered_topology.hpp"

namespace fabricast::formats {

/// Detects a node record of the default format, which has one record per node. ibsim netlists use the same
/// format without addresses and rates.
bool is_node_record_header(std::string_view line);
void read_node_records(std::string_view text, const std::string& file, DiscoveredTopologyBuilder& builder);

/// Detects a line of `ibnetdiscover -p` output, which has one line per port.
bool is_port_line(std::string_view line);
void read_port_lines(std::string_view text, const std::string& file, DiscoveredTopologyBuilder& builder);

}  // namespace fabricast::formats
