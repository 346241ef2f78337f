#include "scenario/param.hpp"

#include <gmock/gmock.h>

#include "scenario/fabric.hpp"
#include "scenario/network.hpp"
#include "support/error_matchers.hpp"

namespace fabricast::inline scenario {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

template <class Settings>
Settings make_settings_with_key(std::string_view key, const Value& value) {
  Settings settings;
  Params params;
  if constexpr (std::same_as<Settings, Fabric>) {
    declare_base_keys(params, settings);
  } else {
    declare_params(params, settings);
  }
  params.find(key)->assign_value(value);
  return settings;
}

TEST(Param, ParsesStringsForEveryFieldType) {
  EXPECT_EQ(make_settings_with_key<Fabric>("qps", {"16"}).qps, 16);
  EXPECT_TRUE(make_settings_with_key<Fabric>("In-Switch-Reduction", {"1"}).in_switch_reduction);
  EXPECT_EQ(make_settings_with_key<Fabric>("recovery", {"GO_BACK_N"}).recovery, Recovery::GoBackN);
  EXPECT_THAT(make_settings_with_key<NetworkSettings>("oversubscription", {"1, 7"}).oversubscription,
              ElementsAre(1, 7));
  EXPECT_THAT(make_settings_with_key<NetworkSettings>("oversubscription", {2.5}).oversubscription,
              ElementsAre(2.5));
}

TEST(Param, RejectsInvalidValuesWithCauseAndFix) {
  EXPECT_EQ(
      get_error_message([] { make_settings_with_key<Fabric>("qps", {std::int64_t{0}, {"s.toml", 7}}); }),
      "s.toml:7: qps = 0 is out of range\n  fix: give a value from 1 to 128");
  EXPECT_THAT(get_error_message([] { make_settings_with_key<Fabric>("qps", {1.5}); }),
              HasSubstr("not an integer"));
  EXPECT_THAT(get_error_message([] { make_settings_with_key<Fabric>("mtu", {std::int64_t{4096}}); }),
              HasSubstr("has no unit"));
  EXPECT_THAT(get_error_message([] { make_settings_with_key<Fabric>("load_balancing", {"adaptiv"}); }),
              HasSubstr("did you mean 'adaptive'?"));
}

TEST(Part, BreakoutIsLimitedByMaxSplit) {
  Part part;
  part.ports = 64;
  part.port_rate = gigabits_per_second(800);
  part.max_split = 4;
  EXPECT_EQ(part.count_links(gigabits_per_second(400)), 128);
  EXPECT_EQ(part.count_links(gigabits_per_second(100)), 256);
  EXPECT_EQ(part.count_links(gigabits_per_second(1600)), 0);
}

}  // namespace
}  // namespace fabricast::inline scenario
