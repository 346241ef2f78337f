#include "workload/replay/data_parallel_scaling.hpp"

#include <algorithm>
#include <format>
#include <map>
#include <numeric>

#include "base/strings.hpp"

namespace fabricast::workload {
namespace {

/// Returns the spacing of `ranks`, or 0 if they are not evenly spaced.
int compute_rank_stride(std::vector<int> ranks) {
  if (ranks.size() < 2) return 1;
  std::ranges::sort(ranks);
  const int stride = ranks[1] - ranks[0];
  return std::ranges::adjacent_find(ranks, [&](int a, int b) { return b - a != stride; }) == ranks.end()
             ? stride
             : 0;
}

/// Returns true if a token of the group's description is one of `keywords`. Example descriptions are
/// Megatron's "EXPERT_DATA_PARALLEL_GROUP" and a device mesh's "mesh_dp_shard".
bool has_description_keyword(const TracedGroup& group, std::initializer_list<std::string_view> keywords) {
  std::string text = to_lower_case(group.description);
  std::ranges::replace_if(text, [](char character) { return character < 'a' || character > 'z'; }, ' ');
  const std::vector<std::string> tokens = split_trimmed(text, ' ');
  return std::ranges::find_first_of(tokens, keywords) != tokens.end();
}

bool has_data_parallel_description(const TracedGroup& group) {
  return has_description_keyword(group, {"dp", "data", "fsdp", "ddp", "replicate", "shard", "inter"});
}

bool is_recorded(const Trace& trace, int rank) {
  return std::ranges::binary_search(trace.ranks, rank, {}, &RankTrace::rank);
}

/// Returns the rank offsets of the groups in the recorded job that `members` represent, including offset 0.
std::vector<int> compute_equivalent_group_offsets(const Trace& trace, const std::vector<int>& members) {
  std::vector<int> offsets{0};
  const int stride = compute_rank_stride(members);
  if (trace.has_every_rank() || stride == 0) return offsets;
  const auto [min_rank, max_rank] = std::ranges::minmax(members);
  const int recorded_rank =
      *std::ranges::find_if(members, [&](int rank) { return is_recorded(trace, rank); });
  const auto is_represented = [&](int offset) {
    const auto next_recorded =
        std::ranges::upper_bound(trace.ranks, recorded_rank + offset, {}, &RankTrace::rank);
    const int representative_rank =
        (next_recorded == trace.ranks.begin() ? next_recorded : std::prev(next_recorded))->rank;
    return representative_rank >= min_rank && representative_rank <= max_rank &&
           (representative_rank - min_rank) % stride == 0 &&
           std::ranges::none_of(members, [&](int rank) { return is_recorded(trace, rank + offset); });
  };
  // `stride` interleaved groups cover a block of `block_size` consecutive ranks; blocks are contiguous.
  const int block_size = stride * static_cast<int>(members.size());
  const int base = min_rank - min_rank % stride;
  const bool tiles_world = trace.world_size % block_size == 0 && base % block_size == 0;
  for (int start = tiles_world ? 0 : base; start < (tiles_world ? trace.world_size : base + 1);
       start += block_size) {
    for (int offset = start - min_rank;
         offset < start - min_rank + stride && max_rank + offset < trace.world_size; ++offset) {
      if (is_represented(offset)) offsets.push_back(offset);
    }
  }
  return offsets;
}

/// Returns the stride and size of the unclassified groups that reduce the most bytes across servers. Stride 1
/// is excluded: tensor parallelism, which reduces more, uses adjacent ranks.
std::optional<std::pair<int, int>> infer_data_parallel_shape(const Trace& trace,
                                                             const std::vector<bool>& is_unclassified) {
  std::vector<double> reduced_bytes(trace.groups.size());
  for (const RankTrace& rank : trace.ranks) {
    for (const TracedCall& call : rank.calls) {
      if (call.kind == CallKind::AllReduce || call.kind == CallKind::ReduceScatter)
        reduced_bytes[call.group_index] += call.size.value_or(Bytes(1)).to_double();
    }
  }
  std::map<std::pair<int, int>, double> bytes_by_shape;
  for (std::size_t i = 0; i < reduced_bytes.size(); ++i) {
    const int stride = compute_rank_stride(trace.groups[i].ranks);
    if (is_unclassified[i] && stride > 1 && reduced_bytes[i] > 0)
      bytes_by_shape[{stride, trace.get_group_size(trace.groups[i])}] += reduced_bytes[i];
  }
  if (bytes_by_shape.empty()) return std::nullopt;
  return std::ranges::max_element(bytes_by_shape, {}, [](const auto& shape) { return shape.second; })->first;
}

}  // namespace

std::vector<bool> classify_data_parallel_groups(const Trace& trace) {
  const bool hybrid = std::ranges::any_of(trace.groups, [](const TracedGroup& group) {
    return has_description_keyword(group, {"replicate", "inter"});
  });
  std::vector<bool> is_data_parallel;
  std::vector<bool> is_unclassified;
  bool has_described_group = false;
  for (const TracedGroup& group : trace.groups) {
    std::optional<bool> classification = group.is_intra_domain ? false : group.is_data_parallel;
    if (!classification && has_data_parallel_description(group)) {
      classification = !hybrid || !has_description_keyword(group, {"shard", "fsdp", "intra"});
      has_described_group = true;
    }
    if (!classification && has_description_keyword(group, {"tp", "tensor", "model", "pp", "pipeline", "cp",
                                                           "context", "ep", "expert", "embedding"}))
      classification = false;
    is_data_parallel.push_back(classification.value_or(group.ranks.empty()));
    is_unclassified.push_back(!classification);
  }
  const auto shape = has_described_group ? std::nullopt : infer_data_parallel_shape(trace, is_unclassified);
  for (std::size_t i = 0; shape && i < is_data_parallel.size(); ++i) {
    const TracedGroup& group = trace.groups[i];
    if (is_unclassified[i] &&
        *shape == std::pair(compute_rank_stride(group.ranks), trace.get_group_size(group)))
      is_data_parallel[i] = true;
  }
  return is_data_parallel;
}

bool may_be_tensor_parallel(const Trace& trace, const TracedGroup& group, int domain_size) {
  // PyTorch names the world group "0", and DDP uses that group.
  return group.ranks.empty() && trace.world_size > 1 && trace.world_size <= domain_size &&
         !group.is_data_parallel && group.name != "0" && !has_description_keyword(group, {"default"}) &&
         !has_data_parallel_description(group);
}

CommunicatorSet make_scaled_communicator_set(const Trace& trace, const TracedGroup& group,
                                             bool is_data_parallel, int gpu_count, const Location& location) {
  CommunicatorSet communicator_set{.purpose = group.get_label()};
  if (group.ranks.empty() && is_data_parallel) {
    communicator_set.communicator = Communicator::make_strided(0, 1, gpu_count);
    return communicator_set;
  }
  std::vector<int> members = group.ranks;
  if (members.empty()) {
    members.resize(trace.world_size);
    std::ranges::iota(members, 0);
  }
  const std::vector<int> offsets = compute_equivalent_group_offsets(trace, members);
  std::vector<int> copy_offsets;
  for (int first_rank = 0; first_rank < gpu_count; first_rank += trace.world_size)
    copy_offsets.push_back(first_rank);
  if (is_data_parallel) {
    std::vector<int> merged_ranks;
    for (const int first_rank : std::exchange(copy_offsets, {0})) {
      for (const int rank : members) merged_ranks.push_back(first_rank + rank);
    }
    members = std::move(merged_ranks);
  }
  const auto count_ranks_in_range = [&](int offset) {
    return std::ranges::count_if(members, [&](int rank) { return rank + offset < gpu_count; });
  };
  const auto size = is_data_parallel ? count_ranks_in_range(0) : std::ssize(members);
  for (const int first_rank : copy_offsets) {
    for (const int offset : offsets) {
      const auto in_range_count = count_ranks_in_range(first_rank + offset);
      if (in_range_count == size) communicator_set.instance_offsets.push_back(first_rank + offset);
      if (in_range_count == size || in_range_count == 0) continue;
      throw InputError(
          location,
          std::format("{} would split the trace's group {}", format_count(gpu_count, "GPU"),
                      group.get_label()),
          std::format("use a multiple of the recorded job's {}", format_count(trace.world_size, "GPU")));
    }
  }
  members.resize(size);
  communicator_set.communicator = Communicator::make_from_ranks(std::move(members));
  communicator_set.instance_count = static_cast<int>(communicator_set.instance_offsets.size());
  return communicator_set;
}

}  // namespace fabricast::workload
