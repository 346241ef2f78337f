#include "config/sweep_grid.hpp"

#include <gmock/gmock.h>

#include "formats/text/value_list.hpp"
#include "support/error_matchers.hpp"

namespace fabricast::config {
namespace {

std::vector<std::string> expand_test_values(std::string_view text) {
  return formats::expand_values(text, 1000, {"values"});
}

TEST(ValueList, ExpandsListsAndRanges) {
  const std::vector<std::pair<std::string, std::vector<std::string>>> cases{
      {" 1, 2 ,4,", {"1", "2", "4"}},
      {"1..4", {"1", "2", "3", "4"}},
      {"3..1", {"3", "2", "1"}},
      {"0..0.3:0.1", {"0", "0.1", "0.2", "0.3"}},
      {"0.3..0:-0.1", {"0.3", "0.2", "0.1", "0"}},
      {"1..8:3", {"1", "4", "7"}},
      {"64..512:x2", {"64", "128", "256", "512"}},
      {"8..2:x0.5", {"8", "4", "2"}},
      {"0,1e-5..1e-3:x10", {"0", "1e-05", "0.0001", "0.001"}},
      {"400Gb/s..1.6Tb/s:x2", {"400Gb/s", "800Gb/s", "1.6Tb/s"}},
      {"100 .. 300 Gbps : 100", {"100Gbps", "200Gbps", "300Gbps"}},
      {"256KiB..1GiB:x64", {"256KiB", "16MiB", "1GiB"}},
      {"1us..2us:500ns", {"1us", "1.5us", "2us"}},
      {"10%..30%:10%", {"10%", "20%", "30%"}},
      {R"([],[dp],["dp","tp"])", {"[]", "[dp]", R"(["dp","tp"])"}},
      {R"({a=1,b=[2,3]},"x,y",it's)", {"{a=1,b=[2,3]}", "\"x,y\"", "it's"}},
      {"../a.json,7b/../c.json,llama-3.1-8b", {"../a.json", "7b/../c.json", "llama-3.1-8b"}}};
  for (const auto& [text, values] : cases) EXPECT_EQ(expand_test_values(text), values) << text;
}

TEST(ValueList, RejectsAmbiguousOrUnboundedRanges) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "no values"},           {"0..0.5", "needs a step"},      {"1MiB..1GiB", "needs a step"},
      {"1..8:0", "a step of 0"},   {"0..8:x2", "must be positive"}, {"1..8:x1", "and not 1"},
      {"1..", "a number belongs"}, {"1...8", "a number belongs"},   {"1MB..1ms:x2", "different kinds"},
      {"[dp,tp", "not closed"},    {"1..1e300", "more than 1,000"}};
  for (const auto& [text, message] : cases) {
    const std::string_view input = text;
    EXPECT_THAT(get_error_message([&] { expand_test_values(input); }), HasSubstrings(message)) << text;
  }
}

TEST(SweepGrid, CombinesAxesAndAdvancesLinkedKeysTogether) {
  SweepGrid grid;
  grid.add_axis("cluster.gpus=128,64");
  grid.add_linked_key("job.global_batch=32,16");
  grid.add_axis("cluster.nic_rate=100Gb/s..400Gb/s:x2");
  EXPECT_EQ(grid.size(), 6);
  EXPECT_EQ(grid.format_point(4), "cluster.gpus=64, job.global_batch=16, cluster.nic_rate=200Gb/s");
  EXPECT_THAT(grid.get_ascending_steps(0), testing::ElementsAre(1, 0));
  EXPECT_THAT(grid.get_primary_key(1).numeric_values, testing::ElementsAre(12.5e9, 25e9, 50e9));
  EXPECT_THAT(get_error_message([&] { grid.add_axis("Cluster.GPUs=8"); }), HasSubstrings("varied twice"));
  EXPECT_THAT(get_error_message([&] { grid.add_axis("placement=packed"); }),
              HasSubstrings("network.placement"));
  EXPECT_THAT(get_error_message([&] { SweepGrid(grid).add_linked_key("job.tp=1,2"); }),
              HasSubstrings("the key has 2 values"));
  EXPECT_THAT(get_error_message([&] { grid.add_axis("job.seq_len=1..90000"); }),
              HasSubstrings("540,000 points"));
}

}  // namespace
}  // namespace fabricast::config
