// Tracks two signals per entropy value in addition to ECN marks and trims: an RTT above `slow_path_factor`
// times the mean, as in AWS SRD, and packet loss, after which MRC retires the value until a probe succeeds.
// The model sends no probes and restores a value after `retire_time`, so a path that is still down loses one
// more packet.
#pragma once

#include <bitset>
#include <cstdint>

#include "base/ring_buffer.hpp"
#include "network/transport/reliability.hpp"
#include "network/transport/sprayer.hpp"

namespace fabricast::network {

class PathMonitor {
 public:
  /// `transport` must outlive the monitor.
  explicit PathMonitor(const TransportSettings& transport) : transport_(transport) {}
  static bool is_enabled(const TransportSettings& transport) {
    return transport.slow_path_factor || transport.retire_time > Duration();
  }

  /// Returns the sprayer's next entropy value that is not retired. Retransmitting `psn` retires the value
  /// that it last used.
  int select_entropy(Psn psn, Sprayer& sprayer, Time now, Random& random);
  /// Clears the recorded entropy value of `psn`, so that its retransmission does not retire that value. A
  /// trim indicates congestion, not path failure.
  void on_trimmed(Psn psn);
  /// Removes the entries of `in_flight_entropies_` before `expected_psn` and updates `mean_rtt_`. Returns
  /// true if `rtt` exceeds `slow_path_factor` times the previous `mean_rtt_`.
  bool on_ack(Psn expected_psn, Duration rtt);

 private:
  static constexpr std::int16_t kNoEntropy = -1;

  struct Retirement {
    Time end_time;
    int entropy = 0;
  };

  void retire_entropy(int entropy, Time now);
  void restore_oldest_entropy();

  const TransportSettings& transport_;
  Duration mean_rtt_;
  /// Entropy value of each packet starting at `first_psn_`; used only if `retire_time` is set.
  RingBuffer<std::int16_t> in_flight_entropies_;
  Psn first_psn_ = 0;
  RingBuffer<Retirement> retirements_;
  std::bitset<256> retired_entropies_;
};

}  // namespace fabricast::network
