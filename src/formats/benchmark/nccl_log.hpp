// Extracts nccl-tests and rccl-tests runs from a job's output.
#pragma once

#include "formats/benchmark/benchmark_log.hpp"

namespace fabricast::formats {

std::vector<CollectiveRun> parse_nccl_log(std::string_view text, const std::string& file, Warnings& warnings);

}  // namespace fabricast::formats
