// Reader for Slurm's topology.conf (tree or block plugin) and the output of `scontrol show topology`.
#pragma once

#include <string>
#include <string_view>

#include "formats/topology/discovered_topology.hpp"

namespace fabricast::formats {

bool is_slurm_line(std::string_view line);
void read_slurm_topology(std::string_view text, const std::string& file, DiscoveredTopologyBuilder& builder,
                         Warnings& warnings);

}  // namespace fabricast::formats
