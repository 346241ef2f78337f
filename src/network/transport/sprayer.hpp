// Selects the entropy value of each packet, which switches hash like a UDP port. The policies follow the
// Ultra Ethernet Consortium's simulator (uet-htsim, uec_mp.cpp) and REPS (arXiv:2407.21625).
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "base/random.hpp"
#include "scenario/mechanisms.hpp"

namespace fabricast::network {

class Sprayer {
 public:
  enum class Feedback { Unmarked, Marked, Trimmed };

  int select_entropy(const TransportSettings& transport, Time now, Random& random);
  void on_feedback(const TransportSettings& transport, int entropy, Feedback feedback);
  /// Puts REPS in freezing mode, in which it reuses only cached entropy values for kRepsFreezeDuration.
  void on_timeout(const TransportSettings& transport, Time now);

 private:
  static constexpr int kEntropyCacheSize = 8;

  int select_round_robin_entropy(int entropy_count, Random& random);
  int select_unpenalized_entropy(int entropy_count, Random& random);
  int pop_cached_entropy();
  int select_reps_entropy(int entropy_count, Time now, Random& random);

  /// Circular buffer of the last kEntropyCacheSize entropy values acknowledged without an ECN mark; the
  /// newest `unused_count_` have not been reused.
  std::array<std::uint8_t, kEntropyCacheSize> cached_entropies_{};
  std::uint8_t newest_index_ = 0;
  std::uint8_t unused_count_ = 0;
  std::uint8_t cached_count_ = 0;
  std::uint8_t remaining_exploration_packets_ = 0;
  std::int16_t round_robin_index_ = 0;
  std::int16_t round_robin_offset_ = 0;
  std::int16_t penalized_count_ = 0;
  Time freeze_end_time_ = Time::infinity();
  /// Remaining rounds in which each entropy value is skipped; empty until the first penalty.
  std::vector<std::uint8_t> penalties_;
};

}  // namespace fabricast::network
