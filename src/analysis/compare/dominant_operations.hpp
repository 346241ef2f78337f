// Selects the communication operations that dominate a job's time on the fabric.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sim/simulation.hpp"

namespace fabricast::compare {

struct DominantOperation {
  /// Parallelism dimension of a training job, such as "dp"; empty for a job that is a single operation.
  std::string purpose;
  /// Operation name, for example "reduce_scatter", "send" or "permutation".
  std::string name;
  /// Message size or, for a flow file, the size of the largest flow.
  Bytes message_size;

  /// Index into a rank group's communicator sets; set only for a training job. The operation is a send if
  /// `collective` is nullopt.
  workload::CommunicatorIndex communicator_index;
  std::optional<Collective> collective;
  /// Communicator set of the operation in a trace replay, used instead of `communicator_index`.
  workload::CommunicatorSetId communicator_set_id;
};

/// Returns up to kMaxDominantOperations operations of `job`, or none for a serving job. For training, selects
/// the dimensions with the largest fabric busy time and, in each, the call with the largest total volume.
/// `results` holds the result of `job` on each fabric.
std::vector<DominantOperation> find_dominant_operations(
    const sim::PreparedJob& job, std::span<const sim::JobSimulationResult* const> results);

/// Time that dimension `purpose` spends in transfers across the fabric, overlapped or exposed.
Duration get_fabric_busy_time(const sim::JobSimulationResult& job, std::string_view purpose);

}  // namespace fabricast::compare
