#include "workload/training/pass_work.hpp"

#include <algorithm>

namespace fabricast::workload {

void PassWork::add(const LayerCollective& layer_collective) {
  const auto match = std::ranges::find_if(collectives, [&](const LayerCollective& other) {
    return other.dimension == layer_collective.dimension && other.collective == layer_collective.collective &&
           other.size == layer_collective.size &&
           (other.overlapped_compute > Seconds()) == (layer_collective.overlapped_compute > Seconds());
  });
  if (match == collectives.end()) {
    collectives.push_back(layer_collective);
  } else {
    match->repeat_count += layer_collective.repeat_count;
    match->overlapped_compute += layer_collective.overlapped_compute;
  }
}

void PassWork::add(const PassWork& other, int repeat_count) {
  if (repeat_count == 0) return;
  compute_time += other.compute_time * repeat_count;
  for (LayerCollective layer_collective : other.collectives) {
    layer_collective.repeat_count *= repeat_count;
    layer_collective.overlapped_compute = layer_collective.overlapped_compute * repeat_count;
    add(layer_collective);
  }
}

Seconds PassWork::get_total_compute_time() const {
  Seconds sum = compute_time;
  for (const LayerCollective& layer_collective : collectives) sum += layer_collective.overlapped_compute;
  return sum;
}

PassWork PassWork::make_scaled_copy(double fraction) const {
  PassWork scaled_work{compute_time * fraction, collectives};
  for (LayerCollective& layer_collective : scaled_work.collectives) {
    layer_collective.size = std::max(Bytes(1), layer_collective.size * fraction);
    layer_collective.overlapped_compute = layer_collective.overlapped_compute * fraction;
  }
  return scaled_work;
}

void OperatorCost::add(const OperatorCost& other) {
  forward.add(other.forward);
  backward.add(other.backward);
  weight_gradients.add(other.weight_gradients);
}

double compute_ring_send_fraction(Collective collective, int member_count) {
  if (collective == Collective::SendRecv) return 1;
  return (collective == Collective::AllReduce ? 2.0 : 1.0) * (member_count - 1) / member_count;
}

}  // namespace fabricast::workload
