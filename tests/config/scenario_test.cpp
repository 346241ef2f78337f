#include <algorithm>

#include "support/scenario_loader_fixture.hpp"

namespace fabricast::config {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

const Fabric& get_scenario_fabric(const Scenario& scenario, std::string_view name) {
  return scenario.fabrics.at(std::ranges::find(scenario.fabrics, name, &Fabric::name) -
                             scenario.fabrics.begin());
}

TEST_F(ScenarioLoaderTest, LoadsScenarioFromFlagsOnly) {
  const Scenario scenario = load_scenario_file("", {"cluster.gpu=GB200", "cluster.gpus=144"});
  EXPECT_EQ(scenario.cluster.gpu_name, "gb200");
  EXPECT_EQ(scenario.cluster.get_domain_count(), 2);
  EXPECT_EQ(scenario.cluster.library.name, "nccl-blackwell");
  EXPECT_THAT(scenario.jobs, IsEmpty());
  EXPECT_THAT(warnings.get_messages(), IsEmpty());
  EXPECT_THAT(get_error_message([&] { load_scenario_file("", {"cluster.gpu=h100"}); }),
              HasSubstrings("has no gpus", refer_to_option("gpus")));
}

TEST_F(ScenarioLoaderTest, FlagsOverrideFileAndFileOverridesDefaults) {
  const Scenario scenario =
      load_scenario_file("[cluster]\ngpus = 16\nnic_rate = '100Gb/s'", {"cluster.nic_rate=200Gb/s"},
                         {"cluster.gpus=8", "cluster.gpu=a100", "cluster.nic_rate=50Gb/s"});
  EXPECT_EQ(scenario.cluster.gpus, 16);
  EXPECT_EQ(scenario.cluster.gpu.name, "a100");
  EXPECT_EQ(scenario.cluster.server.nic_rate, gigabits_per_second(200));
}

TEST_F(ScenarioLoaderTest, RecordsOriginOfEveryValue) {
  const Cluster cluster = load_with_cluster("nics_per_node = 4\n", {"cluster.nic_rate=200Gb/s"}).cluster;
  EXPECT_EQ(cluster.origins.get_location("gpus").line, 3);
  EXPECT_EQ(cluster.server.origins.get_location("nics_per_node").line, 4);
  EXPECT_TRUE(cluster.server.origins.is_user_specified("nics_per_node"));
  EXPECT_EQ(cluster.server.origins.get_location("nic_rate").file, "--set cluster.nic_rate=200Gb/s");
  EXPECT_EQ(cluster.gpu.origins.get_location("memory").file, "catalog/gpus.toml");
  EXPECT_TRUE(cluster.gpu.origins.has_provenance("bf16_matmul", Provenance::Measured));
}

TEST_F(ScenarioLoaderTest, AcceptsUnquotedListsInFlags) {
  for (const std::string list : {"2,4", "[2, 4]", "['2', \"4\"]", "\"2,4\""}) {
    EXPECT_THAT(load_with_cluster("", {"network.oversubscription=" + list}).network.oversubscription,
                ElementsAre(2, 4));
  }
  EXPECT_THAT(load_with_cluster("", {"nccl.algo=[Ring,Tree]"}).nccl.algo,
              ElementsAre(Algorithm::Ring, Algorithm::Tree));
  EXPECT_THAT(load_with_cluster("[nccl]\nalgo = 'Ring'", {"nccl.algo=[]"}).nccl.algo, IsEmpty());
}

TEST_F(ScenarioLoaderTest, SuggestsClosestMatchForUnknownNames) {
  EXPECT_THAT(get_load_error("nic_rat = '1Gb/s'"),
              HasSubstrings("s.toml:4: unknown key 'nic_rat'", "did you mean 'nic_rate'?"));
  EXPECT_THAT(get_load_error("[netwrok]"), HasSubstrings("s.toml:4: unknown section 'netwrok'", "'network'"));
  EXPECT_THAT(get_load_error("", {"cluster.gpu=h1000"}), HasSubstrings("unknown gpu 'h1000'", "'h100'"));
  EXPECT_THAT(get_load_error("", {"fabric.roc.qps=2"}), HasSubstrings("unknown fabric 'roc'", "'roce'"));
  EXPECT_THAT(get_load_error("[fabric.x]\nbase = 'infinband'"), HasSubstrings("s.toml:5", "'infiniband'"));
}

TEST_F(ScenarioLoaderTest, MisplacedKeyErrorNamesCorrectSection) {
  EXPECT_THAT(get_load_error("placement = 'packed'"), HasSubstrings("belongs in [network]"));
  EXPECT_THAT(get_load_error("[network]\nnic_rate = '1Gb/s'"), HasSubstrings("belongs in [cluster]"));
  EXPECT_THAT(get_error_message([&] { load_scenario_file("gpus = 8"); }),
              HasSubstrings("s.toml:1", "belongs in [cluster]"));
  EXPECT_THAT(get_load_error("", {"tp=8"}), HasSubstrings("write job.tp"));
  EXPECT_THAT(get_load_error("[fabric]\nqps = 2"), HasSubstrings("needs a name", "[fabric.NAME]"));
}

TEST_F(ScenarioLoaderTest, RejectsMalformedInputAndSuggestsFix) {
  EXPECT_THAT(get_load_error("nic_rate = 400"), HasSubstrings("s.toml:4: nic_rate = 400 has no unit"));
  EXPECT_THAT(get_load_error("nic_rate = 400Gb/s # fast"),
              HasSubstrings("s.toml:4", "nic_rate = \"400Gb/s\""));
  EXPECT_THAT(get_load_error("GPUs = 8"), HasSubstrings("s.toml:4", "repeats"));
  EXPECT_THAT(get_load_error("[[network]]"), HasSubstrings("write [network]"));
  EXPECT_THAT(get_load_error("", {"network.loss"}), HasSubstrings("no '='"));
  EXPECT_THAT(get_error_message([&] { load_scenario_file("schema = 2"); }),
              HasSubstrings("schema = 2 is newer"));
}

TEST_F(ScenarioLoaderTest, DomainSizeAndNicCountScaleWithGpusPerNode) {
  const auto load_server_dimensions = [&](const SetArguments& overrides) {
    const Server server = load_with_cluster("", overrides).cluster.server;
    return std::vector{server.gpus_per_node, server.scaleup_domain, server.nics_per_node};
  };
  EXPECT_THAT(load_server_dimensions({"cluster.gpus_per_node=4"}), ElementsAre(4, 4, 4));
  EXPECT_THAT(load_server_dimensions({"server.hgx-h100.gpus_per_node=4"}), ElementsAre(4, 4, 4));
  EXPECT_THAT(load_server_dimensions({"cluster.gpus_per_node=4", "cluster.nics_per_node=1"}),
              ElementsAre(4, 4, 1));
  EXPECT_THAT(load_server_dimensions({"cluster.gpu=l40s", "cluster.gpus_per_node=1"}), ElementsAre(1, 1, 1));
  EXPECT_THAT(load_server_dimensions({"cluster.gpu=gb200", "cluster.gpus_per_node=2"}),
              ElementsAre(2, 36, 2));
  EXPECT_THAT(load_server_dimensions({"cluster.gpu=gb200", "cluster.gpus_per_node=8"}),
              ElementsAre(8, 72, 8));
  EXPECT_THAT(load_server_dimensions({"cluster.gpu=gb200", "cluster.scaleup=pcie"}), ElementsAre(4, 4, 4));
  EXPECT_THAT(load_server_dimensions({"cluster.gpu=gb200", "cluster.nics_per_node=0"}),
              ElementsAre(4, 72, 0));
}

TEST_F(ScenarioLoaderTest, RejectsInconsistentHardware) {
  EXPECT_THAT(get_load_error("scaleup_domain = 12"),
              HasSubstrings("s.toml:4", "not a multiple of gpus_per_node = 8"));
  EXPECT_THAT(get_load_error("scaleup = 'pcie'\nscaleup_domain = 16"), HasSubstrings("s.toml:5", "PCIe"));
  EXPECT_THAT(get_load_error("nics_per_node = 0"), HasSubstrings("64 GPUs do not fit"));
  EXPECT_THAT(get_load_error("[gpu.h100]\nbf16_peak = '500TFLOP/s'"),
              HasSubstrings("s.toml:5", "above bf16_peak"));
}

TEST_F(ScenarioLoaderTest, WarnsOnUnusedSettings) {
  load_with_cluster("nic_rate = '800Gb/s'", {"gpu.h200.memory=100GB"});
  EXPECT_THAT(warnings.get_messages(),
              ElementsAre(HasSubstrings("s.toml:4", "pcie_rate"), HasSubstrings("[gpu.h200] has no effect")));
  load_with_cluster("[fabric.rocee]\nqps = 4");
  EXPECT_THAT(warnings.get_messages(), ElementsAre(HasSubstrings("no base")));
}

TEST_F(ScenarioLoaderTest, AppendsUserDefinedFabricsInFileOrder) {
  const Scenario scenario = load_with_cluster(
      "[fabric.zeta]\nbase = 'ideal'\n[fabric.alpha]\nbase = 'roce'\ncompared_by_default = false");
  const auto user_fabrics = std::span(scenario.fabrics).last(2);
  EXPECT_EQ(user_fabrics[0].name, "zeta");
  EXPECT_TRUE(user_fabrics[0].compared_by_default);
  EXPECT_FALSE(user_fabrics[1].compared_by_default);
  EXPECT_EQ(user_fabrics[1].qps, 16);
  EXPECT_EQ(user_fabrics[1].description, "based on roce");
}

TEST_F(ScenarioLoaderTest, OverridePropagatesToDerivedEntries) {
  const Scenario scenario =
      load_with_cluster("[fabric.roce]\nhop_latency = '3us'\nqps = 4", {"fabric.flagged.base=roce"});
  EXPECT_EQ(get_scenario_fabric(scenario, "roce-default").hop_latency, microseconds(3));
  EXPECT_EQ(get_scenario_fabric(scenario, "roce-default").qps, 1);
  EXPECT_EQ(get_scenario_fabric(scenario, "flagged").qps, 4);
}

TEST_F(ScenarioLoaderTest, DifferentBaseReplacesCatalogEntry) {
  EXPECT_EQ(get_scenario_fabric(load_with_cluster("[fabric.roce]\nbase = 'infiniband'"), "roce").header_size,
            Bytes(26));
  EXPECT_EQ(get_scenario_fabric(load_with_cluster("[fabric.roce]\nbase = 'roce'"), "roce").header_size,
            Bytes(82));
  EXPECT_THAT(get_load_error("[gpu.a]\nbase = 'b'\n[gpu.b]\nbase = 'a'"),
              HasSubstrings("cycle: a -> b -> a"));
  EXPECT_THAT(get_load_error("[fabric.roce]\nbase = 'roce-default'"), HasSubstrings("cycle"));
}

TEST_F(ScenarioLoaderTest, SinglePriceReplacesPriceRange) {
  const auto load_switch_part = [&](const std::string& toml, const SetArguments& overrides) {
    return *get_scenario_fabric(load_with_cluster(toml, overrides), "roce")
                .find_part(PartKind::Switch, gigabits_per_second(400));
  };
  EXPECT_FALSE(load_switch_part("[part.ethernet-51.2t]\nprice = '90000USD'", {}).price_high);
  EXPECT_FALSE(
      load_switch_part("[part.ethernet-51.2t]\nprice_high = '90000USD'", {"part.ethernet-51.2t.price=1USD"})
          .price_high);
  EXPECT_EQ(
      load_switch_part("", {"part.ethernet-51.2t.price_high=9USD", "part.\"ethernet-51.2t\".price=1USD"})
          .price_high,
      Usd(9));
  EXPECT_FALSE(load_with_cluster("", {"gpu.h100.hourly_cost=3USD"}).cluster.gpu.hourly_cost_high);
  EXPECT_THAT(get_load_error("[part.qm9700]\nprice_high = '1USD'"), HasSubstrings("s.toml:5", "below price"));
}

TEST_F(ScenarioLoaderTest, AcceptsUserDefinedCitations) {
  const Gpu gpu =
      load_with_cluster(
          "[source]\nlab = 'Our lab'\n[gpu.h100]\nbasis = 'measured'\nsource = 'lab'\nmemory = '79GiB'\n"
          "memory_rate = { value = '3TB/s', basis = 'fitted', note = 'copy kernel' }")
          .cluster.gpu;
  EXPECT_TRUE(gpu.origins.has_provenance("memory", Provenance::Measured));
  EXPECT_TRUE(gpu.origins.has_provenance("memory_rate", Provenance::Fitted));
  EXPECT_EQ(gpu.origins.find_origin("memory_rate")->source, "Our lab; copy kernel");
}

TEST_F(ScenarioLoaderTest, AcceptsNcclEnvironmentVariableSyntax) {
  const Scenario scenario = load_with_cluster(
      "[nccl]\nNCCL_PROTO = '^LL128'\nNCCL_MIN_CTAS = 24\nNCCL_BUFFSIZE = 8388608\nNCCL_NVLS_ENABLE = 2\n"
      "NCCL_NET_GDR_LEVEL = 'LOC'\nNCCL_DEBUG = 'INFO'\nalgo = 'Ring'",
      {"NCCL_ALGO=tree"});
  EXPECT_THAT(scenario.nccl.proto, ElementsAre(Protocol::LL, Protocol::Simple));
  EXPECT_THAT(scenario.nccl.algo, ElementsAre(Algorithm::Tree));
  EXPECT_EQ(scenario.nccl.min_nchannels, 24);
  EXPECT_EQ(scenario.nccl.buffsize, mebibytes(8));
  EXPECT_TRUE(scenario.nccl.nvls_enable);
  EXPECT_FALSE(scenario.cluster.server.gpudirect);
  EXPECT_THAT(warnings.get_messages(), ElementsAre(HasSubstrings("s.toml:10: NCCL_DEBUG has no effect")));
  EXPECT_THAT(get_load_error("[nccl]\nprotto = 'LL'"), HasSubstrings("did you mean 'proto'?"));
  EXPECT_THAT(get_load_error("[nccl]\nmin_ctas = 8\nmax_ctas = 4"), HasSubstrings("above max_nchannels"));
}

}  // namespace
}  // namespace fabricast::config
