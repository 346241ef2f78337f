// Reader for cabling plans in CSV: one row per cable, with a device and a port for each end. Columns are
// identified by keywords in their headings, so existing sheets need no renaming.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "formats/topology/port_connections.hpp"

namespace fabricast::formats {

/// Maximum line number at which the header row may appear.
constexpr int kMaxCablingPreambleLines = 50;

bool is_cabling_header(std::string_view line);
std::vector<PortConnection> read_cabling_csv(std::string_view text, const std::string& file,
                                             Warnings& warnings);

}  // namespace fabricast::formats
