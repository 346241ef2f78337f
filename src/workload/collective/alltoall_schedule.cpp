#include "workload/collective/alltoall_schedule.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

namespace fabricast::workload {
namespace {

constexpr int kPeersPerPhase = 128;
/// Limit on sender-receiver pairs routed for one all-to-all, unless a single phase exceeds it.
constexpr int kMaxRoutedPairs = 1 << 22;

int count_unsampled_phases(int rank_count) { return divide_round_up(rank_count, kPeersPerPhase); }

int compute_peer_block_size(const GpuGroup& group) {
  int node_size_gcd = 0;
  for (int node = 0; node < group.get_shape().node_count; ++node)
    node_size_gcd = std::gcd(node_size_gcd, static_cast<int>(group.get_gpus(node).size()));
  int block_size = std::min(node_size_gcd, 8);
  while (node_size_gcd % block_size != 0) --block_size;
  return block_size;
}

}  // namespace

int count_alltoall_phases(int rank_count) {
  return std::clamp(kMaxRoutedPairs / kPeersPerPhase / rank_count, 1, count_unsampled_phases(rank_count));
}

AllToAllPhase make_alltoall_phase(const GpuGroup& group, int phase_index) {
  const int rank_count = group.get_shape().rank_count;
  AllToAllPhase schedule;
  schedule.block_size = compute_peer_block_size(group);
  const int block_count = rank_count / schedule.block_size;
  const auto modulus = static_cast<int>(std::bit_ceil(static_cast<unsigned>(block_count)));
  std::vector<int> order;
  for (int round = 0, offset = 0; round < modulus; offset = (offset + ++round) % modulus) {
    if (offset < block_count) order.push_back(offset);
  }

  // The phase represents rounds [first, end), of which `sample_count` evenly spaced rounds are simulated.
  const int phase_count = count_alltoall_phases(rank_count);
  const auto first = static_cast<int>(std::int64_t{block_count} * phase_index / phase_count);
  const auto end = static_cast<int>(std::int64_t{block_count} * (phase_index + 1) / phase_count);
  const int sample_count = phase_count == count_unsampled_phases(rank_count)
                               ? end - first
                               : std::min(end - first, kPeersPerPhase / schedule.block_size);
  for (int i = 0; i < sample_count; ++i)
    schedule.block_offsets.push_back(order[first + (2 * i + 1) * (end - first) / (2 * sample_count)]);
  schedule.preceding_round_count =
      phase_count == count_unsampled_phases(rank_count) ? first : phase_index * sample_count;
  schedule.round_weight = static_cast<double>(end - first) / sample_count;
  return schedule;
}

}  // namespace fabricast::workload
