// A replica's transfer times as functions of the token count of one tensor-parallel group.
#pragma once

#include <array>
#include <vector>

#include "base/enum_names.hpp"
#include "workload/serving/replica.hpp"

namespace fabricast::workload {

enum class ServingTransfer {
  /// One all-reduce of the residual stream.
  Tp,
  /// A dispatch and a combine.
  Ep,
  /// Activations sent from one pipeline stage to the next.
  Pp,
  /// A prompt's KV cache, sent to the decode GPUs.
  Kv,
};
constexpr auto get_enum_names(ServingTransfer /*unused*/) {
  using enum ServingTransfer;
  return make_enum_names<ServingTransfer>({{Tp, "tp"}, {Ep, "ep"}, {Pp, "pp"}, {Kv, "kv"}});
}

/// Piecewise-linear curve, extrapolated from its last two points. An empty curve evaluates to zero.
class TimeCurve {
 public:
  /// Appends a point; call in ascending order of `token_count`. Earlier points are clamped to `time`, since a
  /// smaller batch can be padded.
  void add_point(double token_count, Seconds time);
  void scale_times(double factor);
  Seconds interpolate(double token_count) const;

 private:
  struct Point {
    double token_count;
    Seconds time;
  };
  std::vector<Point> points_;
};

struct TransferTimes {
  TimeCurve& operator[](ServingTransfer transfer) { return curves[static_cast<std::size_t>(transfer)]; }
  const TimeCurve& operator[](ServingTransfer transfer) const {
    return curves[static_cast<std::size_t>(transfer)];
  }

  std::array<TimeCurve, get_enum_names(ServingTransfer()).size()> curves;
  /// Compute time relative to healthy GPUs.
  double compute_slowdown = 1;
};

/// Returns the transfer types that occur inside `replica`.
std::vector<ServingTransfer> get_replica_transfers(const Replica& replica);

/// Returns the token counts at which to measure `transfer`, in ascending order. They are limited by
/// kMaxMeasuredTransferSize (by a token limit for Ep) and, except for Kv, by `batch_tokens`. For Kv,
/// `replica` is the receiver.
std::vector<double> select_sample_token_counts(const Replica& replica, ServingTransfer transfer);

/// Returns analytic times for the layout search. `is_single_domain` means that the entire job fits in one
/// scale-up domain.
TransferTimes estimate_transfer_times(const Replica& replica, const Server& server, bool is_single_domain);
TimeCurve estimate_kv_transfer_times(const Replica& receiver, const Server& server);

}  // namespace fabricast::workload
