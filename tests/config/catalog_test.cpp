#include "config/catalog.hpp"

#include <algorithm>
#include <format>
#include <set>

#include "config/catalog_view.hpp"
#include "support/scenario_loader_fixture.hpp"

namespace fabricast::config {
namespace {

std::vector<std::string> list_catalog_names(std::string_view kind) {
  std::vector<std::string> names;
  for (const CatalogItem& item : list_catalog()) {
    if (item.kind == kind) names.push_back(item.name);
  }
  return names;
}

TEST(Catalog, HasOnlyKnownKeysWithValidValues) { EXPECT_NO_THROW(Catalog().validate_builtin_keys()); }

TEST(Catalog, EveryValueHasProvenanceAndSource) {
  std::set<std::string> names;
  for (const CatalogItem& item : list_catalog()) {
    EXPECT_TRUE(names.insert(item.name).second) << "`show` could not tell two entries named " << item.name;
    EXPECT_NE(item.description, "") << item.name;
    for (const EntryView::Row& row : describe_entry(item.name, {}).rows) {
      if (!row.provenance) continue;
      EXPECT_NE(row.provenance, Provenance::UserSpecified) << item.name << "." << row.key;
      // Expect a space in the source, because an unresolved citation key is a single token.
      EXPECT_THAT(row.source.substr(0, row.source.find(';')), HasSubstrings(" "))
          << item.name << "." << row.key;
    }
  }
}

TEST_F(ScenarioLoaderTest, EveryGpuServerAndStackLoadsWithoutWarning) {
  for (const std::string kind : {"gpu", "server", "stack"}) {
    for (const std::string& name : list_catalog_names(kind)) {
      std::string assignment = kind == "stack" ? "job." : "cluster.";
      load_with_cluster("[job]\nmodel = 'llama-3.1-8b'", {assignment.append(kind).append("=").append(name)});
      EXPECT_THAT(warnings.get_messages(), testing::IsEmpty()) << name;
    }
  }
}

TEST(Catalog, ModelParameterCountsMatchPublishedValues) {
  const auto count_parameters = [](std::string_view name) {
    return static_cast<double>(load_catalog_model(name, {}).count_parameters());
  };
  for (const std::string& name : list_catalog_names("model")) EXPECT_GT(count_parameters(name), 1e9) << name;
  EXPECT_EQ(count_parameters("llama-3.1-8b"), 8'030'261'248);
  EXPECT_EQ(count_parameters("llama-3.1-70b"), 70'553'706'496);
  EXPECT_EQ(count_parameters("llama-3.1-405b"), 405'853'388'800);
  EXPECT_EQ(count_parameters("mixtral-8x7b"), 46'702'792'704);
  EXPECT_NEAR(count_parameters("deepseek-v3"), 671'026'419'200, 1e5);
  EXPECT_NEAR(count_parameters("qwen3-32b"), 32'762'123'264, 1e5);
  EXPECT_NEAR(count_parameters("qwen3-30b-a3b"), 30'532'122'624, 1e5);
  EXPECT_NEAR(count_parameters("qwen3-235b-a22b"), 235'093'634'560, 1e5);
  EXPECT_NEAR(count_parameters("gpt-oss-120b"), 116'829'156'672, 1e6);
  EXPECT_NEAR(count_parameters("gpt-3-175b"), 175e9, 0.5e9);
}

class CatalogFabricsTest : public ScenarioLoaderTest {
 protected:
  Fabric get_fabric(std::string_view name) const { return *std::ranges::find(fabrics, name, &Fabric::name); }

  std::vector<Fabric> fabrics = load_with_cluster("").fabrics;
};

TEST_F(CatalogFabricsTest, NicRateSelectsSwitchGeneration) {
  const auto get_switch_radixes = [&](std::string_view name) {
    std::vector<int> ports;
    for (const double gigabits : {100, 200, 400, 800}) {
      const Rate rate = gigabits_per_second(gigabits);
      fabrics = load_with_cluster(std::format("nic_rate = '{}Gb/s'", gigabits)).fabrics;
      ports.push_back(get_fabric(name).find_part(PartKind::Switch, rate)->count_links(rate));
    }
    return ports;
  };
  EXPECT_EQ(get_switch_radixes("infiniband"), (std::vector{80, 40, 64, 144}));
  EXPECT_EQ(get_switch_radixes("roce"), (std::vector{256, 128, 128, 64}));
}

TEST_F(CatalogFabricsTest, InfinibandAndRoceUseSameNicsAndOpticsUpTo400G) {
  const Fabric infiniband = get_fabric("infiniband");
  const Fabric roce = get_fabric("roce");
  for (const double gigabits : {100, 200, 400}) {
    for (const PartKind kind : {PartKind::Nic, PartKind::SwitchOptic, PartKind::NicOptic, PartKind::Fibre}) {
      const Rate rate = gigabits_per_second(gigabits);
      EXPECT_EQ(infiniband.find_part(kind, rate)->name, roce.find_part(kind, rate)->name);
    }
  }
}

TEST_F(CatalogFabricsTest, PathLatenciesMatchMeasurements) {
  const auto compute_path_latency = [&](std::string_view name, int switch_count) {
    return get_fabric(name).nic_latency + get_fabric(name).hop_latency * switch_count;
  };
  EXPECT_EQ(compute_path_latency("infiniband", 1), microseconds(2.8));
  EXPECT_EQ(compute_path_latency("infiniband", 3), microseconds(3.7));
  EXPECT_EQ(compute_path_latency("roce", 1), microseconds(3.6));
  EXPECT_EQ(compute_path_latency("roce", 3), microseconds(5.6));
}

TEST(Catalog, EntryViewIncludesInheritedKeys) {
  const EntryView view = describe_entry("fabric.roce-default", {});
  const auto get_row = [&](std::string_view key) {
    return *std::ranges::find(view.rows, key, &EntryView::Row::key);
  };
  EXPECT_EQ(view.base, "roce");
  EXPECT_EQ(get_row("qps").value, "1");
  EXPECT_EQ(get_row("hop_latency").provenance, Provenance::Measured);
  EXPECT_THAT(get_row("hop_latency").source, HasSubstrings("ISCA 2025", "table 5"));
  EXPECT_FALSE(get_row("instant").provenance);
  EXPECT_THAT(get_error_message([] { describe_entry("infinband", {}); }),
              HasSubstrings("did you mean 'infiniband'?"));
}

TEST(Catalog, EveryKeyHasHelpText) {
  const auto sections = build_key_reference();
  for (const ReferenceSection& section : sections) {
    for (const KeyInfo& key : section.keys) EXPECT_NE(key.help, "") << section.heading << key.name;
  }
  const auto& cost = std::ranges::find(sections, "[cost]", &ReferenceSection::heading)->keys;
  EXPECT_EQ(std::ranges::find(cost, "years", &KeyInfo::name)->default_text, "4");
}

}  // namespace
}  // namespace fabricast::config
