#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include "economics/ownership.hpp"
#include "support/error_matchers.hpp"

namespace fabricast::economics {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

Part make_priced_part(std::string name, PartKind kind, int port_count, double price, double watts) {
  Part part;
  part.name = std::move(name);
  part.kind = kind;
  part.ports = port_count;
  part.port_rate = gigabits_per_second(400);
  part.price = Usd(price);
  part.power = Watts(watts);
  return part;
}

Fabric make_priced_fabric() {
  Fabric fabric;
  fabric.name = "mine";
  fabric.parts = {make_priced_part("switch", PartKind::Switch, 64, 30'000, 700),
                  make_priced_part("nic", PartKind::Nic, 1, 1500, 25),
                  make_priced_part("twin", PartKind::SwitchOptic, 2, 900, 15),
                  make_priced_part("single", PartKind::NicOptic, 1, 700, 8),
                  make_priced_part("fibre", PartKind::Fibre, 1, 100, 0)};
  fabric.parts[0].price_high = Usd(50'000);
  fabric.parts[1].price_high = Usd(2500);
  return fabric;
}

constexpr network::NetworkCounts kTwoTierNetworkCounts{1024, 48, 1024, 1024, gigabits_per_second(400)};
/// Expected capex at midpoint prices, in USD. Quantities include 2% spares.
constexpr double kMidpointCapexUsd = 49 * 40'000 + 1044 * 2000 + 1567 * 900 + 1044 * 700 + 2089 * 100;
constexpr double kExpectedPowerWatts = 48 * 700 + 1024 * 25 + 1536 * 15 + 1024 * 8;

std::vector<std::int64_t> get_line_quantities(const BillOfMaterials& bill) {
  std::vector<std::int64_t> counts(bill.lines.size());
  std::ranges::transform(bill.lines, counts.begin(), &BillLine::quantity);
  return counts;
}

TEST(BillOfMaterials, CountsModuleAtEachLinkEnd) {
  const BillOfMaterials bill = build_bill_of_materials(make_priced_fabric(), kTwoTierNetworkCounts);
  EXPECT_THAT(get_line_quantities(bill), ElementsAre(48, 1024, (1024 + 2 * 1024) / 2, 1024, 2048));
  EXPECT_DOUBLE_EQ(bill.compute_price(PriceSample::make_midpoint()).count(), kMidpointCapexUsd);
  EXPECT_DOUBLE_EQ(bill.compute_price(PriceSample::make_minimum()).count(),
                   kMidpointCapexUsd - 49 * 10'000 - 1044 * 500);
  EXPECT_DOUBLE_EQ(bill.compute_price(PriceSample::make_maximum()).count(),
                   kMidpointCapexUsd + 49 * 10'000 + 1044 * 500);
  EXPECT_DOUBLE_EQ(bill.compute_power().count(), kExpectedPowerWatts);
}

TEST(BillOfMaterials, ManagementLinksAddOpticsOnlyAndModuleCountsRoundUp) {
  const BillOfMaterials bill =
      build_bill_of_materials(make_priced_fabric(), {8, 1, 11, 0, gigabits_per_second(400)});
  EXPECT_THAT(get_line_quantities(bill), ElementsAre(1, 8, 6, 11, 11));
}

TEST(BillOfMaterials, IsEmptyWithoutNetwork) {
  Fabric instant;
  instant.is_instant = true;
  EXPECT_TRUE(build_bill_of_materials(instant, kTwoTierNetworkCounts).lines.empty());
  EXPECT_TRUE(build_bill_of_materials(make_priced_fabric(), {}).lines.empty());
}

TEST(BillOfMaterials, ErrorNamesMissingPart) {
  EXPECT_THAT(get_error_message([] {
                build_bill_of_materials(make_priced_fabric(), {8, 1, 8, 0, gigabits_per_second(800)});
              }),
              AllOf(HasSubstr("'mine' lists no switch for 800 Gb/s"), HasSubstr("[fabric.mine]")));
}

TEST(BillOfMaterials, FlagsAssumedPriceAndPower) {
  Fabric fabric = make_priced_fabric();
  fabric.parts[0].origins.set_origin("price_high", {{}, Provenance::Assumed});
  fabric.parts[1].origins.set_origin("power", {{}, Provenance::Assumed});
  const auto lines = build_bill_of_materials(fabric, kTwoTierNetworkCounts).lines;
  EXPECT_TRUE(lines[0].is_price_assumed && !lines[0].is_power_assumed);
  EXPECT_TRUE(!lines[1].is_price_assumed && lines[1].is_power_assumed);
}

TEST(TotalCostOfOwnership, IncludesSupportEnergyAndGpuCost) {
  const CostSettings settings{.years = 5,
                              .energy_price_per_kwh = Usd(0.1),
                              .pue = 1.5,
                              .annual_support_fraction = 0.1,
                              .discount_rate = 0};
  const PriceSample sample = PriceSample::make_midpoint();
  const TotalCostOfOwnership tco = compute_cost_of_ownership(
      build_bill_of_materials(make_priced_fabric(), kTwoTierNetworkCounts), settings, sample);
  const double energy = kExpectedPowerWatts / 1000 * 1.5 * 43'800 * 0.1;
  EXPECT_DOUBLE_EQ(tco.support_cost.count(), kMidpointCapexUsd / 2);
  EXPECT_DOUBLE_EQ(tco.energy_cost.count(), energy);
  EXPECT_DOUBLE_EQ(tco.get_total_cost().count(), 1.5 * kMidpointCapexUsd + energy);

  Cluster cluster;
  cluster.gpus = 1024;
  cluster.gpu.hourly_cost = Usd(1);
  cluster.gpu.hourly_cost_high = Usd(2);
  const double hourly_cost = 1024 * 1.5 + (1.5 * kMidpointCapexUsd + energy) / 43'800;
  EXPECT_DOUBLE_EQ(
      compute_cost_per_gpu_hour(cluster, build_bill_of_materials(make_priced_fabric(), kTwoTierNetworkCounts),
                                settings, sample)
          .count(),
      hourly_cost / 1024);
}

TEST(TotalCostOfOwnership, AnnuityEqualsDiscountedDailyPayments) {
  double present_value = 0;
  for (int day = 0; day < 5 * 365; ++day) present_value += std::pow(1.1, -(day + 0.5) / 365) / 365;
  EXPECT_NEAR(compute_annuity_factor(5, 0.1), present_value, 1e-7);
  EXPECT_NEAR(*compute_annuity_years(present_value, 0.1), 5, 1e-6);
  EXPECT_FALSE(compute_annuity_years(11, 0.1));
}

RC_GTEST_PROP(PriceSample, SharedPartHasSamePriceAcrossCandidates, (std::uint64_t seed)) {
  Fabric other = make_priced_fabric();
  other.parts[0].name = "another switch";
  const PriceSample sample = PriceSample::make_random(seed);
  const BillOfMaterials first = build_bill_of_materials(make_priced_fabric(), kTwoTierNetworkCounts);
  const BillOfMaterials second = build_bill_of_materials(other, kTwoTierNetworkCounts);
  RC_ASSERT(first.lines[1].compute_price(sample).count() == second.lines[1].compute_price(sample).count());
  RC_ASSERT(first.lines[0].compute_price(sample).count() != second.lines[0].compute_price(sample).count());
  RC_ASSERT(first.compute_price(sample).count() >= first.compute_price(PriceSample::make_minimum()).count());
  RC_ASSERT(first.compute_price(sample).count() <= first.compute_price(PriceSample::make_maximum()).count());
}

TEST(PriceSample, IsUniformOverRange) {
  int first_quartile_count = 0;
  for (int seed = 0; seed < 4000; ++seed) {
    first_quartile_count +=
        PriceSample::make_random(seed).get_price("nic", {Usd(100), Usd(200)}) < Usd(125) ? 1 : 0;
  }
  EXPECT_NEAR(first_quartile_count, 1000, 100);
}

}  // namespace
}  // namespace fabricast::economics
