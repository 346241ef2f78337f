// Parses the tables of perftest (ib_write_bw, ib_read_lat and others) and of the OSU point-to-point tests.
#pragma once

#include "formats/benchmark/benchmark_log.hpp"

namespace fabricast::formats {

std::vector<PointToPointRun> parse_point_to_point_log(std::string_view text, const std::string& file,
                                                      Warnings& warnings);

}  // namespace fabricast::formats
