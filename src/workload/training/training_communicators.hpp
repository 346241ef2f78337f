// The rank groups and communicator sets of a training job.
#pragma once

#include "workload/job/program.hpp"
#include "workload/training/parallelism_config.hpp"

namespace fabricast::workload {

/// The communicator indices that a stage's program uses: within a rank group, within a stage, and between
/// stages.
namespace training_slot {
constexpr CommunicatorIndex kTp{0};
constexpr CommunicatorIndex kCp{1};
constexpr CommunicatorIndex kEp{2};
constexpr CommunicatorIndex kDp{3};
constexpr CommunicatorIndex kExpertDp{4};
/// Hybrid sharding: the ranks that hold the same shard, one from each shard group.
constexpr CommunicatorIndex kInterGroup{5};
constexpr CommunicatorIndex kExpertInterGroup{6};
constexpr CommunicatorIndex kEmbedding{7};
/// DualPipe: the other stage that holds the same layers.
constexpr CommunicatorIndex kMirror{8};
constexpr CommunicatorIndex kActivationsIn{9};
constexpr CommunicatorIndex kActivationsOut{10};

/// Number of pipeline ports: one for activations and one for gradients, in each of DualPipe's two directions.
constexpr int kPortCount = 4;
constexpr CommunicatorIndex get_receive_index(int port) {
  return CommunicatorIndex(kActivationsIn.get_index() + 2 * port);
}
constexpr CommunicatorIndex get_send_index(int port) {
  return CommunicatorIndex(kActivationsOut.get_index() + 2 * port);
}
}  // namespace training_slot

/// Builds the rank groups and communicator sets, stage by stage, without programs. A stage's index is its
/// role. A rank group holds the ranks that synchronise in every layer: those of tp, cp and ep, or the entire
/// stage with sharded gradients.
Job build_training_rank_groups(const ParallelismConfig& parallelism, bool tied_embeddings);

}  // namespace fabricast::workload
