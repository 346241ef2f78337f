#include "workload/training/program_builder.hpp"

#include <algorithm>
#include <numeric>

#include "workload/training/training_communicators.hpp"

namespace fabricast::workload {

RepeatScope::RepeatScope(Stream& stream, int repeat_count)
    : stream_(stream), start_index_(stream.size()), repeat_count_(repeat_count) {
  if (repeat_count != 1) stream.emplace_back(op::Repeat{repeat_count});
}

RepeatScope::~RepeatScope() {
  if (repeat_count_ == 1) return;
  const int operation_count = static_cast<int>(stream_.size() - start_index_ - 1);
  if (repeat_count_ == 0 || operation_count == 0) {
    stream_.erase(stream_.begin() + static_cast<std::ptrdiff_t>(start_index_), stream_.end());
  } else if (auto* repeat = std::get_if<op::Repeat>(&stream_[start_index_])) {
    repeat->operation_count = operation_count;
  }
}

void append_pass_work(Stream& stream, const PassWork& work, double compute_slowdown) {
  constexpr std::array kCommunicatorIndices{training_slot::kTp, training_slot::kCp, training_slot::kEp};
  const auto append_collectives = [&](bool is_token_exchange, int round_count) {
    for (const LayerCollective& layer_collective : work.collectives) {
      if (is_token_routing(layer_collective.collective) != is_token_exchange) continue;
      const Duration overlapped_compute = seconds(layer_collective.overlapped_compute.count() / round_count);
      stream.emplace_back(op::Communicate{
          kCommunicatorIndices[static_cast<std::size_t>(layer_collective.dimension)],
          layer_collective.collective, layer_collective.size, layer_collective.repeat_count / round_count,
          overlapped_compute, overlapped_compute > Duration() ? compute_slowdown : 0});
    }
  };
  append_collectives(false, 1);
  // Token exchanges saturate the NICs, so they are interleaved with compute in `round_count` rounds, one per
  // layer; a single burst would starve pipeline transfers.
  int layer_count = 0;
  for (const LayerCollective& layer_collective : work.collectives) {
    if (is_token_routing(layer_collective.collective))
      layer_count = std::gcd(layer_count, layer_collective.repeat_count);
  }
  const int round_count = std::max(1, layer_count);
  const RepeatScope layer_scope(stream, round_count);
  append_collectives(true, round_count);
  if (work.compute_time > Seconds())
    stream.emplace_back(op::Compute{seconds(work.compute_time.count() / round_count)});
}

void append_weight_collectives(Stream& stream, const WeightCollectives& calls) {
  for (const WeightCollective& call : calls) stream.emplace_back(call.operation);
}

}  // namespace fabricast::workload
