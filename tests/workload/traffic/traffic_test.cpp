#include "workload/traffic/traffic.hpp"

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <set>

#include "support/error_matchers.hpp"

namespace fabricast::workload {
namespace {

std::vector<Flow> generate_test_flows(int nic_count, const TrafficSpec& spec, std::uint64_t seed = 1) {
  std::vector<network::NicId> nics;
  nics.reserve(nic_count);
  for (int nic = 0; nic < nic_count; ++nic) nics.emplace_back(nic);
  return generate_traffic_flows(spec, {}, nics, seed);
}

RC_GTEST_PROP(Traffic, EachNicSendsAndReceivesOnceInPermutation, (std::uint64_t seed)) {
  const int nic_count = *rc::gen::inRange(2, 100);
  std::set<network::NicId> senders;
  std::set<network::NicId> receivers;
  for (const Flow& flow : generate_test_flows(nic_count, {TrafficPattern::Permutation, Bytes(1)}, seed)) {
    RC_ASSERT(flow.from != flow.to);
    RC_ASSERT(senders.insert(flow.from).second);
    RC_ASSERT(receivers.insert(flow.to).second);
  }
  RC_ASSERT(std::ssize(senders) == nic_count);
}

TEST(Traffic, RejectsInvalidNicCounts) {
  EXPECT_EQ(generate_test_flows(16, {TrafficPattern::Incast, Bytes(1), 15}).size(), 15);
  EXPECT_THAT(get_error_message([] { generate_test_flows(16, {TrafficPattern::Incast, Bytes(1), 16}); }),
              testing::HasSubstr("15 or less"));
  EXPECT_THAT(get_error_message([] { generate_test_flows(1, {TrafficPattern::Permutation, Bytes(1)}); }),
              testing::HasSubstr("two NICs"));
  EXPECT_THAT(get_error_message([] { generate_test_flows(4096, {TrafficPattern::AllToAll, Bytes(1)}); }),
              testing::HasSubstr("limit"));
}

}  // namespace
}  // namespace fabricast::workload
