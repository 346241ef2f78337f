// Congestion probes implemented as cached single-bottleneck packet simulations with the fabric's settings.
#pragma once

#include <map>
#include <mutex>

#include "engine/core/congestion_probe.hpp"
#include "engine/packet/probe_config.hpp"

namespace fabricast::engine {

/// Thread-safe CongestionProbe, whose results do not depend on the context's seed or loss rate.
class PacketCongestionProbe final : public CongestionProbe {
 public:
  explicit PacketCongestionProbe(const ProbeConfig& config);

  ProbeResult run_probe(const ProbeKey& key) override;
  Duration get_timeout() const override { return timeout_; }

 private:
  struct CacheEntry {
    std::once_flag init_flag;
    ProbeResult result;
  };

  ProbeResult measure_efficiency(const ProbeKey& key) const;

  Fabric fabric_;
  Rate line_rate_;
  Duration timeout_;
  std::mutex mutex_;
  std::map<ProbeKey, CacheEntry> cache_;
};

}  // namespace fabricast::engine
