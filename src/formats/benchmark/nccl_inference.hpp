// Infers the run parameters that an nccl-tests log omits, for example if it contains only the result table.
#pragma once

#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "formats/benchmark/benchmark_log.hpp"
#include "formats/benchmark/nccl_table.hpp"

namespace fabricast::formats {

struct NcclRunObservations {
  struct Device {
    int group_index = 0;
    std::string_view host;
    int device_index = 0;
  };

  /// `banner_program` is the program name in the run's banner. `command_line_program` is the name in a
  /// command line or note that precedes the run.
  std::string_view banner_program;
  std::string_view command_line_program;
  /// Devices by rank; incomplete if lines were removed from the log.
  std::map<int, Device> devices;
  /// Rank and node counts from the nRanks and nNodes fields of NCCL INFO messages.
  std::optional<int> reported_rank_count;
  std::optional<int> reported_node_count;
  std::vector<NcclRow> rows;
};

/// Sets the program name, the collective, the candidate collectives, and the rank, node and communicator
/// counts of `run`.
void infer_run_parameters(const NcclRunObservations& observations, CollectiveRun& run);

}  // namespace fabricast::formats
