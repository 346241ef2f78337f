#include "design/fabric_edit.hpp"

#include <gtest/gtest.h>

namespace fabricast::design {
namespace {

TEST(FabricEdit, WritesBaseAndSchemeKeysWithTheirTypes) {
  Fabric fabric;
  EXPECT_EQ(get_fabric_value(list_fabric_values(fabric), "dcqcn_timer"), FabricValue());
  apply_fabric_edits(fabric, std::vector<FabricEdit>{
                                 {"qps", 8}, {"ecn_min", Bytes(1500)}, {"dcqcn_timer", microseconds(55)}});
  EXPECT_EQ(fabric.qps, 8);
  EXPECT_EQ(fabric.switch_settings.ecn_min, Bytes(1500));
  EXPECT_EQ(get_fabric_value(list_fabric_values(fabric), "dcqcn_timer"), FabricValue(microseconds(55)));
  EXPECT_TRUE(fabric.origins.is_user_specified("qps"));
}

TEST(FabricEdit, RejectsValueOutsideDeclaredRange) {
  Fabric fabric;
  EXPECT_THROW(apply_fabric_edit(fabric, {"dcqcn_gain", 0.0}), InputError);
  EXPECT_THROW(apply_fabric_edit(fabric, {"dcqcn_timer", seconds(2)}), InputError);
}

}  // namespace
}  // namespace fabricast::design
