// Estimates from probes the throughput that a flow loses to congestion control, PFC pauses and drops.
//
// A flow with max-min rate r, whose NICs could send at rate s, is modeled as one of (line rate / r) queue
// pairs that overload a switch port by a factor of s / r. It then runs at r times the efficiency of that
// probe. Each parameter is quantized to the nearest grid point. Results are not interpolated, because DCQCN's
// response is discontinuous.
#pragma once

#include <cstdint>
#include <map>
#include <utility>
#include <vector>

#include "base/abseil.hpp"
#include "base/id.hpp"
#include "engine/core/congestion_probe.hpp"
#include "scenario/network.hpp"

namespace fabricast::engine {

/// Identifies the probe parameters of a transfer that are known before its rate is solved.
using TransferProfileId = Id<struct TransferProfileTag>;

class CongestionModel {
 public:
  /// `line_rate` is the payload rate, excluding headers.
  CongestionModel(CongestionProbe& probe, Rate line_rate, FlowSettings settings)
      : probe_(probe), line_rate_(line_rate), settings_(std::move(settings)) {}

  /// Quantizes `profile` and returns its ID; `queue_pair_count` and `overload_ratio` need not be set. A
  /// transfer sends `bytes_per_queue_pair` in each of `phase_count` phases. Only the last phase's delay is
  /// not overlapped, so the probe's slowdown is divided by `phase_count`.
  TransferProfileId register_profile(ProbeKey profile, int phase_count = 1);
  /// Returns `profile` adjusted for connections that completed an identical transfer `idle_gap` ago.
  TransferProfileId get_repeated_profile(TransferProfileId profile, Duration idle_gap);
  /// Returns the cached probe result for `profile`. `fair_rate` is the flow's rate at its bottleneck,
  /// `source_rate` is the rate limit of its NICs, and `paced_rate` is its pacing limit.
  ProbeResult estimate_efficiency(TransferProfileId profile, double fair_rate, double source_rate,
                                  double paced_rate);

  /// Returns the overload ratio below which a flow is not probed and has efficiency 1.
  double get_min_overload_ratio() const { return settings_.min_overload_ratio; }

 private:
  CongestionProbe& probe_;
  Rate line_rate_;
  FlowSettings settings_;
  IdVector<TransferProfileId, std::pair<ProbeKey, int>> profiles_;
  std::map<std::pair<ProbeKey, int>, TransferProfileId> profile_ids_;
  absl::flat_hash_map<std::uint64_t, TransferProfileId> repeated_profile_ids_;
  absl::flat_hash_map<std::uint64_t, ProbeResult> probe_results_;
};

}  // namespace fabricast::engine
