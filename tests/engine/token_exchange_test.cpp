#include "workload/collective/token_exchange.hpp"

#include <gmock/gmock.h>

#include <numeric>

#include "base/random.hpp"
#include "engine/flow_test_cluster.hpp"

namespace fabricast::engine {
namespace {

/// Returns a Monte Carlo estimate of the probability that a token selects one of the first `expert_count`
/// experts. It samples expert groups, then experts within them.
double sample_selection_probability(const TokenRouting& routing, int expert_count) {
  constexpr int kTokenCount = 4000;
  Random random(1, "tokens");
  const int group_size = routing.expert_count / routing.group_count;
  std::vector<int> groups(routing.group_count);
  std::ranges::iota(groups, 0);
  std::vector<int> candidate_experts(std::size_t{1} * group_size * routing.top_groups);
  std::ranges::iota(candidate_experts, 0);
  int hit_count = 0;
  for (int token = 0; token < kTokenCount; ++token) {
    random.shuffle(std::span(groups));
    random.shuffle(std::span(candidate_experts));
    const auto is_local_expert = [&](int selection_index) {
      return groups[selection_index / group_size] * group_size + selection_index % group_size < expert_count;
    };
    hit_count +=
        std::any_of(candidate_experts.begin(), candidate_experts.begin() + routing.top_k, is_local_expert)
            ? 1
            : 0;
  }
  return 1.0 * hit_count / kTokenCount;
}

TEST(TokenExchange, SelectionProbabilityMatchesMonteCarloEstimate) {
  for (const int top_groups : {2, 8}) {
    const TokenRouting routing{.expert_count = 32, .top_k = 4, .group_count = 8, .top_groups = top_groups};
    for (const int expert_count : {1, 4, 8, 16, 32})
      EXPECT_NEAR(workload::compute_expert_hit_probability(routing, expert_count),
                  sample_selection_probability(routing, expert_count), 0.02)
          << expert_count;
  }
}

TEST(TokenExchange, LoadsHaveUnitMeanAndLowerVarianceWithMoreExpertsPerMember) {
  const auto compute_load_deviation = [](int member_count) {
    const std::vector<double> loads =
        workload::compute_member_loads({.expert_count = 1024, .load_spread = 0.4}, member_count);
    EXPECT_NEAR(std::accumulate(loads.begin(), loads.end(), 0.0), member_count, 1e-6);
    return std::sqrt(std::inner_product(loads.begin(), loads.end(), loads.begin(), 0.0) / member_count - 1);
  };
  EXPECT_NEAR(compute_load_deviation(1024), 0.4, 0.01);
  EXPECT_NEAR(compute_load_deviation(64), 0.1, 0.01);
}

constexpr Bytes kOneSecondTokenBytes(50'000'000'000);

/// Returns the duration of `collective` in seconds, which equals the number of copies of each token that pass
/// through the busiest NIC.
double measure_token_exchange_seconds(FlowTestCluster& cluster, Collective collective,
                                      const TokenRouting& routing) {
  return cluster.measure_seconds(workload::build_collective_job(
      {.op = collective, .size = kOneSecondTokenBytes, .routing = routing}, cluster.gpu_count));
}

TEST(TokenExchange, ForwardingSendsOneCopyPerDomainAndOtherKernelsOnePerExpert) {
  FlowTestCluster cluster;
  double miss_probability = 1;  // probability that none of the eight selected experts is in a given domain
  for (int selection_index = 0; selection_index < 8; ++selection_index)
    miss_probability *= (224.0 - selection_index) / (256 - selection_index);
  for (const Collective collective : {Collective::Dispatch, Collective::Combine}) {
    EXPECT_NEAR(measure_token_exchange_seconds(cluster, collective, {ExpertKernel::Nccl}), 7, 0.01);
    EXPECT_NEAR(measure_token_exchange_seconds(cluster, collective, {ExpertKernel::LowLatency}), 7, 0.01);
    EXPECT_NEAR(measure_token_exchange_seconds(cluster, collective, {ExpertKernel::Forwarding}),
                7 * (1 - miss_probability), 0.01);
    EXPECT_NEAR(cluster.network_totals.payload_bytes / kOneSecondTokenBytes.to_double(),
                64 * 7 * (1 - miss_probability), 0.01);
    EXPECT_NEAR(measure_token_exchange_seconds(cluster, collective, {.group_count = 8, .top_groups = 1}),
                7.0 / 8, 0.01);
  }
}

TEST(TokenExchange, ForwardingSendsNoCrossRailTraffic) {
  FlowTestCluster cluster{.topology_kind = TopologyKind::Rail};
  measure_token_exchange_seconds(cluster, Collective::Dispatch, {ExpertKernel::Forwarding});
  EXPECT_EQ(cluster.network_totals.spine_bytes, 0);
  measure_token_exchange_seconds(cluster, Collective::Dispatch, {ExpertKernel::LowLatency});
  EXPECT_NEAR(cluster.network_totals.spine_bytes / cluster.network_totals.payload_bytes, 7.0 / 8, 1e-6);
}

TEST(TokenExchange, MostLoadedNicDeterminesDuration) {
  FlowTestCluster cluster;
  for (const ExpertKernel kernel : {ExpertKernel::Nccl, ExpertKernel::LowLatency}) {
    const TokenRouting routing{.kernel = kernel, .load_spread = 0.5};
    const double max_load = std::ranges::max(workload::compute_member_loads(routing, cluster.gpu_count));
    EXPECT_NEAR(measure_token_exchange_seconds(cluster, Collective::Dispatch, routing), 7 * max_load, 0.01);
  }
}

}  // namespace
}  // namespace fabricast::engine
