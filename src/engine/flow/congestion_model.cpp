#include "engine/flow/congestion_model.hpp"

#include <algorithm>
#include <bit>

#include "base/random.hpp"

namespace fabricast::engine {
namespace {

constexpr double kMaxProbedQueuePairs = 4096;
/// Idle time after which a connection's congestion state is treated as fully recovered.
constexpr Duration kFullRecoveryGap = seconds(0.25);
constexpr Duration kNegligibleIdleGap = microseconds(100);

/// Rounds `value` to `mantissa_bits` bits after the leading one: 1 bit gives 1, 1.5, 2, 3, 4, 6 and so on.
double quantize(double value, int mantissa_bits) {
  const std::uint64_t half_step = std::uint64_t{1} << (51 - mantissa_bits);
  return std::bit_cast<double>((std::bit_cast<std::uint64_t>(value) + half_step) & ~(2 * half_step - 1));
}

template <class Q>
Q quantize(Q value, int mantissa_bits) {
  return Q::from_double(quantize(value.to_double(), mantissa_bits));
}

}  // namespace

TransferProfileId CongestionModel::register_profile(ProbeKey profile, int phase_count) {
  profile.bytes_per_queue_pair = quantize(profile.bytes_per_queue_pair, 3);
  if (profile.message_window) {
    profile.message_window->message_size =
        std::clamp(quantize(profile.message_window->message_size, 2), Bytes(1),
                   std::max(profile.bytes_per_queue_pair, Bytes(1)));
    profile.message_window->posting_delay = quantize(profile.message_window->posting_delay, 1);
  }
  const auto [entry, inserted] = profile_ids_.try_emplace({profile, phase_count});
  if (inserted) entry->second = profiles_.add(entry->first);
  return entry->second;
}

/// Buckets `idle_gap` as kNegligibleIdleGap times a power of 16. A bucket that extends beyond
/// kFullRecoveryGap selects a warm profile.
TransferProfileId CongestionModel::get_repeated_profile(TransferProfileId profile, Duration idle_gap) {
  const int gap_bucket = static_cast<int>(std::bit_width(static_cast<std::uint64_t>(
                                              std::min(idle_gap, kFullRecoveryGap) / kNegligibleIdleGap)) +
                                          3) /
                         4;
  const auto [entry, inserted] = repeated_profile_ids_.try_emplace(
      static_cast<std::uint64_t>(profile.get_index()) << 8U | static_cast<unsigned>(gap_bucket));
  if (inserted) {
    auto [repeated_profile, phase_count] = profiles_[profile];
    if (kNegligibleIdleGap * (1 << (4 * gap_bucket)) > kFullRecoveryGap) {
      repeated_profile.is_warm = true;
      repeated_profile.idle_gap.reset();
    } else {
      repeated_profile.idle_gap =
          gap_bucket == 0 ? Duration() : kNegligibleIdleGap * (1 << (4 * gap_bucket - 2));
    }
    entry->second = register_profile(repeated_profile, phase_count);
  }
  return entry->second;
}

ProbeResult CongestionModel::estimate_efficiency(TransferProfileId profile, double fair_rate,
                                                 double source_rate, double paced_rate) {
  const double competitor_count = std::clamp(line_rate_.count() / fair_rate, 2.0, kMaxProbedQueuePairs);
  const double queue_pair_count =
      competitor_count < 4 ? std::round(competitor_count) : quantize(competitor_count, 1);
  const double offered_ratio = source_rate / fair_rate;
  const double overload_ratio = offered_ratio > settings_.line_rate_threshold * queue_pair_count
                                    ? queue_pair_count
                                    : std::min(queue_pair_count, 1 + quantize(offered_ratio - 1, 0));
  const double pacing_ratio = std::min(quantize(paced_rate / fair_rate, 1), overload_ratio);
  if (pacing_ratio < settings_.min_pacing_ratio) return {};
  const auto [entry, inserted] = probe_results_.try_emplace(hash_integers(
      profile.get_index(), std::bit_cast<std::uint64_t>(queue_pair_count),
      std::bit_cast<std::uint64_t>(overload_ratio), std::bit_cast<std::uint64_t>(pacing_ratio)));
  if (inserted) {
    auto [key, phase_count] = profiles_[profile];
    key.queue_pair_count = static_cast<int>(queue_pair_count);
    key.overload_ratio = overload_ratio;
    if (pacing_ratio < overload_ratio) key.pacing_ratio = pacing_ratio;
    const ProbeResult result = probe_.run_probe(key);
    entry->second = {1 / (1 + (1 / result.efficiency - 1) / phase_count), result.spreads_congestion};
  }
  return entry->second;
}

}  // namespace fabricast::engine
