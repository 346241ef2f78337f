// Reader for LLDP neighbour tables: SONiC's `show lldp table`, lldpd's plain text (also printed by SONiC's
// `show lldp neighbors`), and `lldpcli show neighbors -f json` or `-f json0`.
//
// No format includes the local device name. It is taken from the preceding shell prompt, or else from the
// file name.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "formats/topology/port_connections.hpp"

namespace fabricast::formats {

struct NeighbourTable {
  /// Host name in the shell prompt, or the file name without its extension.
  std::string local_device_name;
  Location location;
  /// One connection per neighbour. End `a` is the local port, whose device name is empty until
  /// merge_neighbour_tables() sets it.
  std::vector<PortConnection> rows;
};

bool is_neighbour_line(std::string_view line);
std::vector<NeighbourTable> read_neighbour_tables(std::string_view text, const std::string& file);

}  // namespace fabricast::formats
