#include <gmock/gmock.h>

#include "design/fabric_design.hpp"
#include "support/error_matchers.hpp"
#include "support/scenarios.hpp"

namespace fabricast::design {
namespace {

class ReferenceDesignTest : public testing::Test {
 protected:
  DesignResult run_design(std::string_view fabric, std::initializer_list<std::string_view> settings) {
    const Scenario scenario = load_test_scenario(settings);
    return design_fabric(scenario, find_fabric(scenario, fabric, {}), warnings);
  }

  Warnings warnings;
};

TEST_F(ReferenceDesignTest, H100SuperPodReservesFourManagementPorts) {
  const DesignResult superpod = run_design("infiniband", {"cluster.gpus=1016", "network.management_ports=4"});
  EXPECT_EQ(superpod.network.count_switches(), 32 + 16);
  EXPECT_EQ(superpod.network.count_host_links(), 1020);
  EXPECT_EQ(superpod.network.count_switch_links(), 1024);
  EXPECT_THAT(get_error_message(
                  [&] { run_design("infiniband", {"cluster.gpus=1024", "network.management_ports=4"}); }),
              HasSubstrings("0 spare ports"));
}

// The expected counts are from NVIDIA's DGX B300 SuperPOD on Spectrum-X, whose published cable counts are at
// 800G.
TEST_F(ReferenceDesignTest, Ethernet800GUsesTwoPlanesOfTwoTiers) {
  const DesignResult superpod = run_design("roce", {"cluster.gpu=b300", "cluster.gpus=8192"});
  EXPECT_EQ(superpod.network.get_clos_tiers().size(), 2);
  EXPECT_EQ(superpod.bill_of_materials.lines.front().quantity, 256 + 128);
  EXPECT_EQ(superpod.network.count_switch_links(), 8192);
}

TEST_F(ReferenceDesignTest, WarnsWhenSubnetAddressLimitIsExceeded) {
  run_design("infiniband", {"cluster.gpus=32768"});
  run_design("roce", {"cluster.gpus=65536"});
  EXPECT_THAT(warnings.get_messages(), testing::IsEmpty());
  // 47,104 NICs are within the address limit; NICs plus switches exceed it.
  run_design("infiniband", {"cluster.gpus=47104"});
  EXPECT_THAT(warnings.get_messages(), testing::Contains(HasSubstrings("address_limit is 49,151")));
}

}  // namespace
}  // namespace fabricast::design
