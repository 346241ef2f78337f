// Cache of congestion probes, keyed by engine::ProbeConfig.
#pragma once

#include <algorithm>
#include <deque>
#include <mutex>
#include <utility>

#include "engine/packet/packet_congestion_probe.hpp"

namespace fabricast::design {

/// Cache of one congestion probe per ProbeConfig. Thread-safe; shared by all simulations on one network.
class ProbeCache {
 public:
  engine::CongestionProbe& get_probe(const engine::SimulationContext& context) {
    const engine::ProbeConfig config(context);
    const std::scoped_lock lock(mutex_);
    const auto entry = std::ranges::find(probes_, config, &ConfiguredProbes::first);
    return (entry != probes_.end() ? *entry : probes_.emplace_back(config, config)).second;
  }

 private:
  using ConfiguredProbes = std::pair<engine::ProbeConfig, engine::PacketCongestionProbe>;

  std::mutex mutex_;
  std::deque<ConfiguredProbes> probes_;
};

}  // namespace fabricast::design
