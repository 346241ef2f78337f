#include "network/transport/sprayer.hpp"

#include <algorithm>

namespace fabricast::network {
namespace {

constexpr int kEcnMarkPenaltyRounds = 1;
constexpr int kTrimPenaltyRounds = 4;
constexpr int kMaxPathPenaltyRounds = 15;
constexpr Duration kRepsFreezeDuration = microseconds(10'000);
constexpr int kRepsExplorationPackets = 16;

}  // namespace

int Sprayer::select_entropy(const TransportSettings& transport, Time now, Random& random) {
  switch (transport.spraying) {
    case SprayingPolicy::Oblivious:
      return select_round_robin_entropy(transport.entropy_count, random);
    case SprayingPolicy::Reps:
      return select_reps_entropy(transport.entropy_count, now, random);
    case SprayingPolicy::Mixed:
      if (unused_count_ > 0) return pop_cached_entropy();
      break;
    case SprayingPolicy::Bitmap:
      break;
  }
  return select_unpenalized_entropy(transport.entropy_count, random);
}

void Sprayer::on_feedback(const TransportSettings& transport, int entropy, Feedback feedback) {
  if (feedback == Feedback::Unmarked) {
    newest_index_ = static_cast<std::uint8_t>((newest_index_ + 1) % kEntropyCacheSize);
    cached_entropies_[newest_index_] = static_cast<std::uint8_t>(entropy);
    if (unused_count_ < kEntropyCacheSize) ++unused_count_;
    if (cached_count_ < kEntropyCacheSize) ++cached_count_;
  } else if (transport.spraying == SprayingPolicy::Bitmap || transport.spraying == SprayingPolicy::Mixed) {
    penalties_.resize(transport.entropy_count);
    if (penalties_[entropy] == 0) ++penalized_count_;
    const int penalty =
        penalties_[entropy] + (feedback == Feedback::Marked ? kEcnMarkPenaltyRounds : kTrimPenaltyRounds);
    penalties_[entropy] = static_cast<std::uint8_t>(std::min(penalty, kMaxPathPenaltyRounds));
  }
}

void Sprayer::on_timeout(const TransportSettings& transport, Time now) {
  if (transport.spraying == SprayingPolicy::Reps && freeze_end_time_ == Time::infinity() &&
      remaining_exploration_packets_ == 0)
    freeze_end_time_ = now + kRepsFreezeDuration;
}

int Sprayer::select_round_robin_entropy(int entropy_count, Random& random) {
  if (round_robin_index_ == 0)
    round_robin_offset_ = static_cast<std::int16_t>(random.sample_index(entropy_count));
  const int entropy = round_robin_index_ + round_robin_offset_;
  if (++round_robin_index_ == entropy_count) round_robin_index_ = 0;
  return entropy < entropy_count ? entropy : entropy - entropy_count;
}

/// Returns the next round-robin entropy value that has no penalty, if any. Only the first skipped value has
/// its penalty decremented.
int Sprayer::select_unpenalized_entropy(int entropy_count, Random& random) {
  int entropy = select_round_robin_entropy(entropy_count, random);
  if (penalties_.empty() || penalties_[entropy] == 0) return entropy;
  if (--penalties_[entropy] == 0) --penalized_count_;
  if (penalized_count_ == entropy_count) return entropy;
  for (int attempt = 0; attempt < entropy_count; ++attempt) {
    entropy = select_round_robin_entropy(entropy_count, random);
    if (penalties_[entropy] == 0) break;
  }
  return entropy;
}

int Sprayer::pop_cached_entropy() {
  return cached_entropies_[(newest_index_ + kEntropyCacheSize - --unused_count_) % kEntropyCacheSize];
}

int Sprayer::select_reps_entropy(int entropy_count, Time now, Random& random) {
  if (now > freeze_end_time_) {
    freeze_end_time_ = Time::infinity();
    unused_count_ = cached_count_ = 0;
    remaining_exploration_packets_ = kRepsExplorationPackets;
  }
  if (remaining_exploration_packets_ > 0) {
    --remaining_exploration_packets_;
    return random.sample_index(entropy_count);
  }
  if (unused_count_ == 0 && freeze_end_time_ != Time::infinity()) unused_count_ = cached_count_;
  return unused_count_ > 0 ? pop_cached_entropy() : random.sample_index(entropy_count);
}

}  // namespace fabricast::network
