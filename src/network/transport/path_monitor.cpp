#include "network/transport/path_monitor.hpp"

#include <algorithm>

namespace fabricast::network {
namespace {

/// EWMA weight of a new sample in `mean_rtt_`, which gives an assumed averaging window of 16 ACKs.
constexpr double kRttEwmaWeight = 1.0 / 16;
/// Maximum fraction of `entropy_count` that is retired at once (assumed). The limit prevents last-hop losses,
/// which affect all entropy values equally, from retiring every value.
constexpr double kMaxRetiredFraction = 0.75;

}  // namespace

int PathMonitor::select_entropy(Psn psn, Sprayer& sprayer, Time now, Random& random) {
  if (!transport_.retire_time) return sprayer.select_entropy(transport_, now, random);
  if (psn - first_psn_ == in_flight_entropies_.size()) in_flight_entropies_.push_back(kNoEntropy);
  std::int16_t& packet_entropy = in_flight_entropies_[psn - first_psn_];
  while (!retirements_.empty() && retirements_.front().end_time <= now) restore_oldest_entropy();
  if (packet_entropy != kNoEntropy) retire_entropy(packet_entropy, now);

  int entropy = sprayer.select_entropy(transport_, now, random);
  while (retired_entropies_[entropy]) entropy = random.sample_index(transport_.entropy_count);
  packet_entropy = static_cast<std::int16_t>(entropy);
  return entropy;
}

void PathMonitor::on_trimmed(Psn psn) {
  if (psn >= first_psn_ && psn - first_psn_ < in_flight_entropies_.size())
    in_flight_entropies_[psn - first_psn_] = kNoEntropy;
}

bool PathMonitor::on_ack(Psn expected_psn, Duration rtt) {
  if (transport_.retire_time && expected_psn > first_psn_)
    in_flight_entropies_.pop_front(expected_psn - std::exchange(first_psn_, expected_psn));
  if (!transport_.slow_path_factor) return false;
  if (mean_rtt_ == Duration()) mean_rtt_ = rtt;
  const bool is_slow = rtt > mean_rtt_ * *transport_.slow_path_factor;
  mean_rtt_ += (rtt - mean_rtt_) * kRttEwmaWeight;
  return is_slow;
}

void PathMonitor::retire_entropy(int entropy, Time now) {
  if (retired_entropies_[entropy]) return;
  retired_entropies_.set(entropy);
  retirements_.push_back({now + *transport_.retire_time, entropy});
  if (static_cast<double>(retirements_.size()) > kMaxRetiredFraction * transport_.entropy_count)
    restore_oldest_entropy();
}

void PathMonitor::restore_oldest_entropy() {
  retired_entropies_.reset(retirements_.front().entropy);
  retirements_.pop_front();
}

}  // namespace fabricast::network
