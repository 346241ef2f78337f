#include "sim/eta_estimator.hpp"

#include <gmock/gmock.h>

#include <vector>

namespace fabricast::sim {
namespace {

/// Returns the remaining-time updates reported for a run of `duration_s` seconds after 3 s of setup.
std::vector<double> collect_eta_updates(std::optional<double> reported_estimate_seconds, int duration_s) {
  EtaEstimator estimator(reported_estimate_seconds);
  std::vector<double> updates;
  for (int second = 0; second <= duration_s; ++second) {
    if (const auto remaining_seconds = estimator.update_estimate(3 + second, 1.0 * second / duration_s))
      updates.push_back(*remaining_seconds);
  }
  return updates;
}

TEST(EtaEstimator, UpdatesOnceOnlyIfEstimateIsInaccurate) {
  const auto is_single_update = testing::ElementsAre(testing::DoubleNear(265, 1e-6));
  EXPECT_THAT(collect_eta_updates(100, 270), is_single_update);
  EXPECT_THAT(collect_eta_updates(1000, 270), is_single_update);
  EXPECT_THAT(collect_eta_updates(std::nullopt, 270), is_single_update);
  EXPECT_THAT(collect_eta_updates(250, 270), testing::IsEmpty());
  EXPECT_THAT(collect_eta_updates(std::nullopt, 12), testing::IsEmpty());
}

}  // namespace
}  // namespace fabricast::sim
