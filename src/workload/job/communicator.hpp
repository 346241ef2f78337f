// Communicators: the sets of ranks that take part in an operation.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/id.hpp"
#include "scenario/token_routing.hpp"

namespace fabricast::workload {

/// An ordered set of a job's ranks, given by a stride or by an explicit list.
class Communicator {
 public:
  Communicator() = default;
  /// Returns the communicator of `size` ranks spaced `stride` apart from `first_rank`. `stride` may be
  /// negative.
  static Communicator make_strided(int first_rank, int stride, int size);
  static Communicator make_from_ranks(std::vector<int> ranks);

  int size() const { return size_; }
  int get_rank(int member_index) const {
    return first_rank_ + (explicit_ranks_ ? (*explicit_ranks_)[member_index] : member_index * stride_);
  }
  Communicator make_shifted_copy(int rank_offset) const;

 private:
  int first_rank_ = 0;
  int stride_ = 1;
  int size_ = 0;
  std::shared_ptr<const std::vector<int>> explicit_ranks_;
};

/// Communicators that run each operation in parallel, such as the eight data-parallel rings of one pipeline
/// stage. Instance k is `communicator` shifted by k x `instance_stride` ranks. For a Send, member 0 of each
/// instance sends to member 1.
struct CommunicatorSet {
  Communicator communicator;
  int instance_count = 1;
  int instance_stride = 1;
  /// Label under which results are aggregated, such as "tp", "pp" or "dp".
  std::string purpose;
  /// Rank offset of each instance; replaces `instance_stride` if the spacing is uneven.
  std::vector<int> instance_offsets;
  /// Token routing of dispatch and combine operations.
  TokenRouting routing;
  /// If true, operations take zero time; used in ablation runs to measure their cost.
  bool is_instantaneous = false;

  Communicator get_instance(int index) const {
    return communicator.make_shifted_copy(instance_offsets.empty() ? index * instance_stride
                                                                   : instance_offsets[index]);
  }
};

using CommunicatorSetId = Id<CommunicatorSet>;

}  // namespace fabricast::workload
