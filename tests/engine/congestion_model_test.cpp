#include "engine/flow/congestion_model.hpp"

#include <gtest/gtest.h>

namespace fabricast::engine {
namespace {

/// Returns 1 / overload_ratio as the efficiency, so that a result shows which probe was requested.
class OverloadEchoProbe final : public CongestionProbe {
 public:
  ProbeResult run_probe(const ProbeKey& key) override { return {1 / key.overload_ratio}; }
  Duration get_timeout() const override { return {}; }
};

TEST(CongestionModel, SenderAboveLineRateThresholdIsProbedAtLineRate) {
  // `fair_rate` is 1/8 of the line rate (eight competing flows), and `source_rate` is 5/8 of it.
  const auto get_probed_overload = [](const FlowSettings& settings) {
    OverloadEchoProbe probe;
    CongestionModel model(probe, Rate(8e9), settings);
    const TransferProfileId profile = model.register_profile({.bytes_per_queue_pair = mebibytes(1)});
    return 1 / model.estimate_efficiency(profile, 1e9, 5e9, 5e9).efficiency;
  };
  EXPECT_DOUBLE_EQ(get_probed_overload({}), 5);
  EXPECT_DOUBLE_EQ(get_probed_overload({.line_rate_threshold = 0.5}), 8);
}

}  // namespace
}  // namespace fabricast::engine
