// The work of one rank group in a pass: compute, and collectives among its GPUs.
#pragma once

#include <vector>

#include "scenario/nccl.hpp"
#include "workload/training/roofline.hpp"

namespace fabricast::workload {

/// `repeat_count` identical collectives among the GPUs of one rank group.
struct LayerCollective {
  enum class Dimension { Tp, Cp, Ep };

  Dimension dimension = Dimension::Tp;
  Collective collective = Collective::AllReduce;
  Bytes size;
  int repeat_count = 1;
  /// Total compute time that overlaps these collectives.
  Seconds overlapped_compute;
};

struct PassWork {
  /// Compute time, excluding compute that overlaps a collective.
  Seconds compute_time;
  std::vector<LayerCollective> collectives;

  /// Merges `layer_collective` into the entry with the same dimension, collective, size and overlap state, or
  /// appends it if there is none.
  void add(const LayerCollective& layer_collective);
  void add(const PassWork& other, int repeat_count = 1);
  Seconds get_total_compute_time() const;
  /// Returns the mean work per layer when only `fraction` of the layers perform this work.
  PassWork make_scaled_copy(double fraction) const;
};

/// The work of an operator in each pass.
struct OperatorCost {
  PassWork forward;
  PassWork backward;
  /// Weight-gradient work, if `backward` defers it.
  PassWork weight_gradients;

  void add(const OperatorCost& other);
};

/// Returns the bytes that each member of a ring sends, as a fraction of the buffer size.
double compute_ring_send_fraction(Collective collective, int member_count);

}  // namespace fabricast::workload
