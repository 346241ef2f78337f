// Compares the packet engine with two other simulators on independently sampled instances of the same
// traffic. The expected values are means over runs of htsim (uet-htsim 40ccb05) and the HPCC simulator
// (9f4be2a), with the settings in docs/models/peer-agreement.md.
#include <gmock/gmock.h>

#include <format>

#include "analysis/simulate/simulate.hpp"
#include "config/scenario_loader.hpp"
#include "support/temporary_directory.hpp"

namespace fabricast::simulate {
namespace {

constexpr int kPeerHostCount = 128;
constexpr std::string_view kPeerPermutation = "pattern = 'permutation'\nsize = '2MB'";

struct FlowCompletionTimes {
  double median_us = 0;
  double max_us = 0;
};

class PeerAgreement : public testing::Test {
 protected:
  /// Simulates `job` on a non-blocking two-tier fat tree with `hosts_per_leaf` hosts per leaf. Links run at
  /// 400 Gb/s with 1 us latency.
  FlowCompletionTimes simulate_traffic(std::string_view fabric, int hosts_per_leaf, std::string_view job,
                                       std::string_view keys = "", std::uint64_t seed = 1) const {
    constexpr std::string_view kLinkSettings = "Downlink_speed_Gbps 400\nDownlink_Latency_ns 1000";
    directory_.write_file(
        "net", std::format("Nodes {0}\nTiers 2\nTier 0\n{1}\nRadix_Down {2}\nRadix_Up {2}\n"
                           "Tier 1\n{1}\nRadix_Down {3}\n",
                           kPeerHostCount, kLinkSettings, hosts_per_leaf, kPeerHostCount / hosts_per_leaf));
    const std::string toml = std::format(
        "[network]\nfile = 'net'\n[[job]]\nkind = 'traffic'\n{}\n[fabric.peer]\nbase = '{}'\n{}\n", job,
        fabric, keys);
    Warnings warnings;
    const Scenario scenario = config::load_scenario({directory_.write_file("s.toml", toml)}, warnings);
    const JobResult result =
        simulate_scenario(scenario, design::find_fabric(scenario, "peer", {}),
                          {.seed = seed, .thread_count = 1, .engine = sim::EngineKind::Packet}, warnings)
            .jobs.front();
    return {to_microseconds(result.find_traffic() != nullptr ? result.find_traffic()->fct_summary.median
                                                             : Duration()),
            to_microseconds(result.time)};
  }

  /// Returns the flow completion times of kPeerPermutation averaged over kSeedCount seeds, because ECMP hash
  /// collisions dominate a single sample.
  FlowCompletionTimes run_ecmp_permutations(std::string_view fabric, int hosts_per_leaf) const {
    constexpr int kSeedCount = 5;
    FlowCompletionTimes mean;
    for (int seed = 1; seed <= kSeedCount; ++seed) {
      const FlowCompletionTimes times = simulate_traffic(fabric, hosts_per_leaf, kPeerPermutation, "", seed);
      mean.median_us += times.median_us / kSeedCount;
      mean.max_us += times.max_us / kSeedCount;
    }
    return mean;
  }

  /// Writes a flow file in which 16 hosts on other leaves each send 16 MB to host 0, and returns the job key
  /// that references it.
  std::string_view write_incast_file() const {
    std::string flows = "16\n";
    for (int i = 0; i < 16; ++i) flows += std::format("{} 0 3 100 16000000 0\n", 16 + 7 * i);
    directory_.write_file("flows", flows);
    return "file = 'flows'";
  }

 private:
  TemporaryDirectory directory_;
};

auto IsWithinFraction(double tolerance, double expected) {
  return testing::DoubleNear(expected, tolerance * expected);
}

TEST_F(PeerAgreement, UltraEthernetPermutationMatchesHtsim) {
  const FlowCompletionTimes times = simulate_traffic("uec-htsim", 16, kPeerPermutation);
  EXPECT_THAT(times.median_us, IsWithinFraction(0.03, 51.4));
  EXPECT_THAT(times.max_us, IsWithinFraction(0.05, 53.7));
}

TEST_F(PeerAgreement, EcmpWithPfcMatchesHtsim) {
  const FlowCompletionTimes times = run_ecmp_permutations("roce-htsim", 8);
  EXPECT_THAT(times.median_us, IsWithinFraction(0.1, 94.6));
  EXPECT_THAT(times.max_us, IsWithinFraction(0.15, 184.4));
}

TEST_F(PeerAgreement, AdaptiveRoutingWithPfcMatchesHtsim) {
  const FlowCompletionTimes times =
      simulate_traffic("roce-htsim", 8, kPeerPermutation, "load_balancing = 'adaptive'\nreorder_limit = 64");
  EXPECT_THAT(times.median_us, IsWithinFraction(0.03, 51.8));
  EXPECT_THAT(times.max_us, IsWithinFraction(0.2, 71.2));  // htsim gives 64.5 to 79.2 us across seeds
}

// The expected `max_us` of 460 corresponds to DCQCN limiting the slowest flows to a tenth of line rate.
TEST_F(PeerAgreement, DcqcnPermutationMatchesNs3) {
  const FlowCompletionTimes times = run_ecmp_permutations("roce-ns3", 16);
  EXPECT_THAT(times.median_us, IsWithinFraction(0.03, 88.4));
  EXPECT_THAT(times.max_us, IsWithinFraction(0.15, 460));
}

// Serialization on the bottleneck link takes 5,180 us, a lower bound on `max_us` that DCQCN approaches only
// with `dcqcn_window` set.
TEST_F(PeerAgreement, DcqcnIncastMatchesNs3) {
  const FlowCompletionTimes unwindowed = simulate_traffic("roce-ns3", 16, write_incast_file());
  EXPECT_THAT(unwindowed.median_us, IsWithinFraction(0.15, 6171));
  EXPECT_THAT(unwindowed.max_us, IsWithinFraction(0.1, 6537));
  const FlowCompletionTimes windowed = simulate_traffic(
      "roce-ns3", 16, write_incast_file(), "dcqcn_window = '416200B'\nack_class = 3\nnotice_class = 3");
  EXPECT_THAT(windowed.median_us, IsWithinFraction(0.05, 5219));
  EXPECT_THAT(windowed.max_us, IsWithinFraction(0.05, 5326));
}

}  // namespace
}  // namespace fabricast::simulate
