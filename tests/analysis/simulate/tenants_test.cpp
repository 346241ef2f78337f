// Tests shared clusters and storage on both engines against closed-form results.
#include <gmock/gmock.h>

#include <format>
#include <set>

#include "analysis/simulate/simulate.hpp"
#include "config/scenario_loader.hpp"
#include "support/error_matchers.hpp"
#include "support/temporary_directory.hpp"
#include "workload/traffic/storage_source.hpp"

namespace fabricast::simulate {
namespace {

using testing::ElementsAre;

class SharedClusterTest : public testing::Test {
 protected:
  Scenario load_toml(const std::string& text) {
    config::ScenarioRequest request;
    request.file = directory.write_file("scenario.toml", text);
    return config::load_scenario(request, warnings);
  }
  SimulateAnalysis simulate_toml(const std::string& text, sim::EngineKind engine = sim::EngineKind::Flow,
                                 std::string_view fabric = "infiniband") {
    const Scenario scenario = load_toml(text);
    return simulate_scenario(scenario, design::find_fabric(scenario, fabric, {}),
                             {.thread_count = 1, .engine = engine}, warnings);
  }
  std::string get_simulation_error(const std::string& text) {
    return get_error_message([&] { simulate_toml(text); });
  }

  static std::string make_cluster_toml(int gpu_count) {
    return std::format("[cluster]\ngpu = 'h100'\ngpus = {}\n", gpu_count);
  }
  static std::string make_all_reduce_toml(std::string_view keys) {
    return std::format("[[job]]\nkind = 'collective'\nop = 'all_reduce'\nsize = '1MB'\n{}\n", keys);
  }
  /// Returns the TOML of a job with `flow_count` flows from NIC 0 to NIC 8, so that all such jobs contend for
  /// one link.
  std::string make_flow_job_toml(int flow_count, Bytes size, std::string_view keys = "") {
    std::string matrix = std::format("Nodes 16\nConnections {}\n", flow_count);
    for (int flow = 0; flow < flow_count; ++flow)
      matrix += std::format("0->8 start 0 size {}\n", size.count());
    const auto file = directory.write_file(std::format("{}-{}.cm", flow_count, size.count()), matrix);
    return std::format("[[job]]\nkind = 'traffic'\nfile = '{}'\n{}\n", file.filename().string(), keys);
  }
  /// Returns the TOML of an imported cluster with eight GPU servers and two single-adapter storage servers on
  /// one switch.
  std::string make_imported_cluster_toml() {
    std::string cables = "Source Device,Source Port,Destination Device,Destination Port,Speed\n";
    for (int port = 0; port < 16; ++port)
      cables +=
          std::format("dgx{:02}.example.org,mlx5_{},leaf1,Ethernet{},400G\n", 11 + port / 2, port % 2, port);
    cables += "oss1,mlx5_0,leaf1,Ethernet16,400G\noss2,mlx5_0,leaf1,Ethernet17,400G\n";
    directory.write_file("cables.csv", cables);
    return "[network]\nfile = 'cables.csv'\n[cluster]\ngpu = 'h100'\ngpus_per_node = 2\n";
  }

  TemporaryDirectory directory;
  Warnings warnings;
};

constexpr Bytes kBaseFlowSize(4'000'000);
constexpr auto kBothEngines = {sim::EngineKind::Flow, sim::EngineKind::Packet};

TEST_F(SharedClusterTest, RepeatingShortJobContendsThroughoutLongJob) {
  for (const sim::EngineKind engine : kBothEngines) {
    const std::string long_job = make_cluster_toml(16) + make_flow_job_toml(1, kBaseFlowSize * 4);
    EXPECT_NEAR(
        simulate_toml(long_job + make_flow_job_toml(1, kBaseFlowSize / 2), engine).tenant_effects[0].slowdown,
        1.125, 0.02);
    const SimulateAnalysis result =
        simulate_toml(long_job + make_flow_job_toml(1, kBaseFlowSize / 2, "repeat = true"), engine);
    // The expected slowdowns are below 2, because the repeating job leaves the link idle for one RTT between
    // iterations.
    EXPECT_NEAR(result.tenant_effects[0].slowdown, 1.9, 0.1);
    EXPECT_NEAR(result.tenant_effects[1].slowdown, 1.8, 0.1);
    EXPECT_GE(result.tenant_effects[1].iteration_count, 7);
  }
}

TEST_F(SharedClusterTest, LateJobContendsOnlyWithRemainingTraffic) {
  for (const sim::EngineKind engine : kBothEngines) {
    const std::string first = make_cluster_toml(16) + make_flow_job_toml(1, kBaseFlowSize * 5);
    EXPECT_NEAR(simulate_toml(first + make_flow_job_toml(1, kBaseFlowSize * 5, "start = '200us'"), engine)
                    .tenant_effects[1]
                    .slowdown,
                1.5, 0.03);
    EXPECT_NEAR(simulate_toml(first + make_flow_job_toml(1, kBaseFlowSize * 5, "start = '1h'"), engine)
                    .tenant_effects[1]
                    .slowdown,
                1, 0.002);
  }
}

TEST_F(SharedClusterTest, ExtrapolatesLongSteadyStatePeriods) {
  // The first job runs for 1 h at full rate and 1 h at half rate, so its mean rate is 3/4 and its slowdown
  // 4/3.
  const SimulateAnalysis result =
      simulate_toml(make_cluster_toml(16) + make_flow_job_toml(1, kBaseFlowSize * 100, "stay = '2h'") +
                    make_flow_job_toml(1, kBaseFlowSize * 101, "start = '30min'\nstay = '1h'"));
  EXPECT_NEAR(result.tenant_effects[0].slowdown, 4.0 / 3, 0.01);
  EXPECT_NEAR(result.tenant_effects[1].slowdown, 2, 0.01);
  EXPECT_NEAR(*result.tenant_effects[0].iteration_count * to_seconds(result.jobs[0].time), 7200, 1);
  EXPECT_LT(result.simulated_time, seconds(1));
}

TEST_F(SharedClusterTest, MeasuresPersistentJobsAfterLastArrival) {
  const SimulateAnalysis result =
      simulate_toml(make_cluster_toml(16) + make_flow_job_toml(1, kBaseFlowSize * 100, "repeat = true") +
                    make_flow_job_toml(1, kBaseFlowSize * 7, "repeat = true\nstart = '1h'"));
  EXPECT_NEAR(result.tenant_effects[0].slowdown, 2, 0.03);
}

TEST_F(SharedClusterTest, ClassBandwidthFollowsWeightsRegardlessOfFlowCount) {
  for (const sim::EngineKind engine : kBothEngines) {
    const auto simulate_slowdown = [&](std::string_view class_setting, std::string_view fabric) {
      return simulate_toml(make_cluster_toml(16) + make_flow_job_toml(1, kBaseFlowSize * 2, class_setting) +
                               make_flow_job_toml(4, kBaseFlowSize * 3) +
                               std::format("[fabric.infiniband]\n{}\n", fabric),
                           engine)
          .tenant_effects[0]
          .slowdown;
    };
    EXPECT_NEAR(simulate_slowdown("", ""), 5, 0.2);
    EXPECT_NEAR(simulate_slowdown("traffic_class = 1", ""), 2, 0.06);
    EXPECT_NEAR(simulate_slowdown("traffic_class = 1", "class_weights = [64, 192, 1, 1, 1, 1, 1, 1]"),
                4.0 / 3, 0.04);
    EXPECT_NEAR(simulate_slowdown("traffic_class = 1", "strict_classes = [1]"), 1, 0.02);
    EXPECT_NEAR(simulate_slowdown("traffic_class = 1", "strict_classes = [0]"), 7, 0.3);
  }
}

TEST_F(SharedClusterTest, TenantMetricsArePerStep) {
  const std::string job = "[[job]]\nmodel = 'llama-3.1-8b'\ngpus = 16\ntp = 8\n";
  const SimulateAnalysis isolated = simulate_toml(make_cluster_toml(16) + job + "global_batch = 4\n");
  const SimulateAnalysis shared =
      simulate_toml(make_cluster_toml(32) + job + "global_batch = 4\n" + job + "global_batch = 40\n");
  EXPECT_GT(shared.tenant_effects[0].iteration_count, 5);
  EXPECT_NEAR(shared.tenant_effects[0].slowdown, 1, 1e-6);
  EXPECT_NEAR(shared.jobs[0].time / isolated.jobs[0].time, 1, 1e-6);
  EXPECT_NEAR(shared.jobs[0].communicator_sets[0].busy_time / isolated.jobs[0].communicator_sets[0].busy_time,
              1, 1e-6);
}

TEST_F(SharedClusterTest, JobCopiesAreServerAlignedWithStaggeredStartTimes) {
  const Scenario scenario = load_toml(
      make_cluster_toml(80) + make_all_reduce_toml("name = 'a'\ncopies = 3\nstart = '1s'\nstagger = '2s'"));
  EXPECT_THAT(compute_job_gpu_counts(scenario), ElementsAre(24, 24, 24));
  EXPECT_EQ(scenario.jobs[2].name, "a 3");
  EXPECT_EQ(scenario.jobs[2].arrival_time, seconds(5));
}

TEST_F(SharedClusterTest, GpuAllocationIsUniqueAndServerAligned) {
  const Scenario scenario = load_toml(make_cluster_toml(128));
  const std::vector<sim::AllocationRequest> jobs{{32, PlacementKind::Scattered},
                                                 {4, PlacementKind::Packed},
                                                 {16, PlacementKind::Packed},
                                                 {2, PlacementKind::Packed, {8, 9}}};
  const std::vector<network::GpuId> gpus_by_rank = sim::allocate_gpus(scenario.cluster, jobs, 1);
  EXPECT_EQ(std::set(gpus_by_rank.begin(), gpus_by_rank.end()).size(), 128);
  for (int rank = 0; rank < 32; ++rank)
    EXPECT_EQ(gpus_by_rank[rank].get_index(), gpus_by_rank[rank - rank % 8].get_index() + rank % 8);
  EXPECT_EQ(gpus_by_rank[32], network::GpuId(0));
  EXPECT_EQ(gpus_by_rank[36], network::GpuId(16));
  EXPECT_EQ(gpus_by_rank[52], network::GpuId(8));
  EXPECT_NE(gpus_by_rank, sim::allocate_gpus(scenario.cluster, jobs, 2));
}

TEST_F(SharedClusterTest, HostListDeterminesSpineTraffic) {
  const std::string network = make_cluster_toml(128) + "[network]\ntopology = 'fat-tree'\n";
  EXPECT_EQ(
      simulate_toml(network + make_all_reduce_toml("hosts = 'gpu[003-004]'")).network_totals.spine_bytes, 0);
  EXPECT_GT(
      simulate_toml(network + make_all_reduce_toml("hosts = 'gpu[004-005]'")).network_totals.spine_bytes, 0);
}

TEST_F(SharedClusterTest, ResolvesHostsByIndexNameOrTopologyFile) {
  const auto get_pinned_gpus = [&](const std::string& toml_prefix, std::string_view hosts) {
    return load_toml(toml_prefix + make_all_reduce_toml(std::format("gpus = 2\nhosts = '{}'", hosts)))
        .jobs[0]
        .pinned_gpus;
  };
  EXPECT_THAT(get_pinned_gpus(make_cluster_toml(32), "gpu[001,004]"), ElementsAre(0, 24));
  EXPECT_THAT(get_pinned_gpus(make_cluster_toml(32), "gpu[0,3]"), ElementsAre(0, 24));
  EXPECT_THAT(get_pinned_gpus(make_cluster_toml(32), "node[1-2]"), ElementsAre(8, 16));
  EXPECT_THAT(get_pinned_gpus(make_cluster_toml(32) + "[network]\nservers = 'r[1-2]n[1-2]'\n", "R2N1,r1n2"),
              ElementsAre(16, 8));
  EXPECT_THAT(get_pinned_gpus(make_imported_cluster_toml(), "dgx[12,18]"), ElementsAre(2, 14));
}

TEST_F(SharedClusterTest, AssignsUniqueNamesToUnnamedCopies) {
  const std::string two_copy_job = make_all_reduce_toml("gpus = 8\ncopies = 2");
  const Scenario scenario = load_toml(make_cluster_toml(32) + two_copy_job + two_copy_job);
  EXPECT_EQ(scenario.jobs[0].name, "tenant 1");
  EXPECT_EQ(scenario.jobs[2].name, "tenant 3");
}

TEST_F(SharedClusterTest, RejectsConflictingOrUnknownHosts) {
  const std::string first = make_cluster_toml(64) + make_all_reduce_toml("name = 'a'\nhosts = 'gpu[1-4]'");
  EXPECT_THAT(get_simulation_error(first + make_all_reduce_toml("hosts = 'gpu[4-5]'")),
              HasSubstrings("scenario.toml:14", "gpu4 is also", "'a'"));
  EXPECT_THAT(get_simulation_error(first + make_all_reduce_toml("hosts = 'gpu[8-9]'")),
              HasSubstrings("no gpu9", "8 servers"));
  EXPECT_THAT(get_simulation_error(first + make_all_reduce_toml("hosts = 'gpu[5,5]'")),
              HasSubstrings("gpu5", "twice"));
  EXPECT_THAT(get_simulation_error(first + make_all_reduce_toml("hosts = 'dgx5'")),
              HasSubstrings("the position of dgx5 in the cabling"));
  EXPECT_THAT(get_simulation_error(first + make_all_reduce_toml("hosts = 'gpu[5-7]'\ncopies = 2")),
              HasSubstrings("3 hosts", "2 copies"));
  EXPECT_THAT(get_simulation_error(first + make_all_reduce_toml("hosts = 'gpu[5-6]'\ngpus = 24")),
              HasSubstrings("24 GPUs", "2 hosts"));
  EXPECT_THAT(get_simulation_error(first + make_all_reduce_toml("gpus = 8\ncopies = 5")),
              HasSubstrings("72 GPUs"));
  EXPECT_THAT(get_simulation_error(make_imported_cluster_toml() + make_all_reduce_toml("hosts = 'dgx19'")),
              HasSubstrings("dgx19 is not a server"));
}

TEST_F(SharedClusterTest, WarnsAboutSharedAndReservedTrafficClasses) {
  simulate_toml(make_cluster_toml(16) + make_flow_job_toml(1, kBaseFlowSize, "traffic_class = 2") +
                make_flow_job_toml(2, kBaseFlowSize));
  EXPECT_THAT(warnings.get_messages(), testing::IsEmpty());
  simulate_toml(make_cluster_toml(16) + make_flow_job_toml(1, kBaseFlowSize) +
                make_flow_job_toml(2, kBaseFlowSize));
  EXPECT_THAT(warnings.get_messages(), ElementsAre(HasSubstrings("head-of-line blocking")));
  simulate_toml(make_cluster_toml(16) + make_flow_job_toml(1, kBaseFlowSize, "traffic_class = 6"),
                sim::EngineKind::Flow, "uec");
  EXPECT_THAT(warnings.get_messages(), testing::Contains(HasSubstrings("class 6 is reserved for ACKs")));
}

class StorageTest : public SharedClusterTest {
 protected:
  static std::string make_training_toml(std::string_view keys = "") {
    return std::format("[[job]]\nmodel = 'llama-3.1-8b'\nglobal_batch = 32\nseq_len = 4096\n{}\n", keys);
  }
  SimulateAnalysis simulate_with_storage(std::string_view keys, std::string_view job = "tp = 1") {
    return simulate_toml(
        std::format("{}{}[storage]\n{}\n", make_cluster_toml(32), make_training_toml(job), keys));
  }
  /// Returns the payload rate of a `gigabits` Gb/s link after InfiniBand header overhead.
  static Rate compute_payload_rate(double gigabits) {
    return gigabits_per_second(gigabits) * (4096.0 / 4122);
  }
};

TEST_F(StorageTest, TransfersEachByteOnceAtPortRate) {
  const Scenario scenario = load_toml(make_cluster_toml(32));
  const Fabric& fabric = design::find_fabric(scenario, "infiniband", {});
  const design::Network network(design::design_network(scenario, fabric, warnings));
  const Bytes size(140'000'001);
  for (const sim::EngineKind engine : kBothEngines) {
    const auto make_source = [&](const network::RankPlacement& placement) {
      return std::make_unique<workload::StorageSource>(workload::StorageTransfer{
          placement.collect_rank_nics(0, 24), {network::NicId(30), network::NicId(31)}, size});
    };
    const sim::SimulationResult result = sim::Simulation(scenario, fabric, network, {.engine = engine})
                                             .run({}, {.background_traffic = {{make_source}}});
    EXPECT_DOUBLE_EQ(result.network.payload_bytes, size.to_double());
    EXPECT_NEAR(result.background_times[0] / (size / compute_payload_rate(800)), 1, 0.07);
  }
}

TEST_F(StorageTest, CheckpointSizeFollowsTrainableParameters) {
  const SimulateAnalysis full = simulate_with_storage("");
  EXPECT_EQ(full.storage_effects->jobs[0].checkpoint_size,
            Bytes(14 * full.jobs[0].find_training()->parameter_count));
  // The expected size is 14 B per parameter of the rank-8 LoRA adapters on the four attention matrices of 32
  // layers.
  EXPECT_EQ(simulate_with_storage("", "lora_rank = 8\nlora_targets = 'attention'")
                .storage_effects->jobs[0]
                .checkpoint_size,
            Bytes(14) * (32 * 8 * (2 * (4096 + 4096) + 2 * (4096 + 1024))));
}

TEST_F(StorageTest, CheckpointRateEqualsBottleneckRate) {
  const auto compute_checkpoint_rate = [&](const std::string& keys) {
    const JobStorageEffects job =
        simulate_with_storage("checkpoint_size = '2TB'\n" + keys).storage_effects->jobs[0];
    return job.checkpoint_size / job.checkpoint_time;
  };
  const std::string fast_server_key = "server_rate = '1000GB/s'\n";
  EXPECT_NEAR(compute_checkpoint_rate("server_rate = '5GB/s'\nservers = 2") / gigabytes_per_second(10), 1,
              0.001);
  EXPECT_NEAR(
      compute_checkpoint_rate(fast_server_key + "fabric = 'infiniband'") / compute_payload_rate(2 * 200), 1,
      0.01);
  EXPECT_NEAR(compute_checkpoint_rate(fast_server_key + "fabric = 'infiniband'\nservers = 8") /
                  compute_payload_rate(4 * 200),
              1, 0.01);
  EXPECT_NEAR(
      compute_checkpoint_rate(fast_server_key + "network = 'compute'") / compute_payload_rate(2 * 400), 1,
      0.01);
}

TEST_F(StorageTest, BlockingStallsForWriteAndAsynchronousForCopy) {
  const std::string keys =
      "checkpoint_size = '100GB'\nserver_rate = '10GB/s'\ncheckpoint_interval = '100s'\n";
  const SimulateAnalysis blocking = simulate_with_storage(keys);
  EXPECT_NEAR(blocking.storage_effects->jobs[0].get_total_overhead() / blocking.jobs[0].time, 0.1, 1e-3);
  const JobStorageEffects asynchronous =
      simulate_with_storage(keys + "checkpoint = 'asynchronous'").storage_effects->jobs[0];
  EXPECT_EQ(asynchronous.checkpoint_stall_time,
            Bytes(100'000'000'000) / (load_toml(make_cluster_toml(32)).cluster.server.pcie_rate * 32));
  EXPECT_EQ(asynchronous.get_total_overhead(), asynchronous.stall_overhead);
}

TEST_F(StorageTest, ContendsOnComputeFabricUnlessLowerPriority) {
  const auto compute_contention_overhead = [&](std::string_view classes) {
    const std::string keys =
        "network = 'compute'\ncheckpoint = 'asynchronous'\nservers = 16\n"
        "checkpoint_size = '5TB'\ncheckpoint_interval = '60s'\n";
    return simulate_with_storage(keys + std::string(classes), "tp = 1\nsharding = 'zero3'")
        .storage_effects->jobs[0]
        .contention_overhead;
  };
  const Duration shared = compute_contention_overhead("");
  EXPECT_GT(shared, microseconds(100));
  EXPECT_LT(compute_contention_overhead("traffic_class = 1\n[fabric.infiniband]\nstrict_classes = [0]"),
            shared / 20);
}

TEST_F(StorageTest, SlowDataLoadingIncreasesStepTime) {
  const SimulateAnalysis result =
      simulate_with_storage("checkpoint = 'none'\ntoken_size = '1MB'\nserver_rate = '10GB/s'");
  EXPECT_NEAR(to_seconds(result.jobs[0].time + result.storage_effects->jobs[0].get_total_overhead()),
              32 * 4096 * 1e6 / 1e10, 0.01);
  EXPECT_EQ(simulate_with_storage("checkpoint = 'none'").storage_effects->jobs[0].get_total_overhead(),
            Duration());
}

TEST_F(StorageTest, PricesStoragePortsAndSeparateNetwork) {
  const auto run_storage_design = [&](int gpus, StorageNetwork network_kind) {
    const Scenario scenario = load_toml(make_cluster_toml(gpus) + "[storage]\nservers = 4\n");
    return design::design_storage(scenario, design::find_fabric(scenario, "infiniband", {}), network_kind,
                                  warnings);
  };
  const auto count_parts = [](const design::StorageDesign& storage, PartKind kind) {
    std::int64_t count = 0;
    for (const economics::BillLine& line : storage.bill_of_materials.lines)
      count += line.kind == kind ? line.quantity : 0;
    return count;
  };
  const design::StorageDesign separate = run_storage_design(512, StorageNetwork::Separate);
  EXPECT_EQ(count_parts(separate, PartKind::Nic), 64 + 8);
  EXPECT_EQ(count_parts(separate, PartKind::Switch), 1);
  const design::StorageDesign with_spare_ports = run_storage_design(504, StorageNetwork::Compute);
  EXPECT_EQ(count_parts(with_spare_ports, PartKind::Nic), 8);
  EXPECT_EQ(count_parts(with_spare_ports, PartKind::Switch), 0);
  const design::StorageDesign full = run_storage_design(512, StorageNetwork::Compute);
  EXPECT_EQ(count_parts(full, PartKind::Switch), 1);
  EXPECT_GT(full.rebuild_cost, full.tco.capital_cost);
  EXPECT_EQ(full.network.get_clos_tiers().front().child_count, 32);
}

TEST_F(StorageTest, UsesStorageHostsFromTopologyFile) {
  const std::string toml_prefix =
      make_imported_cluster_toml() + make_training_toml() + "[storage]\nnetwork = 'compute'\n";
  const SimulateAnalysis result =
      simulate_toml(toml_prefix + "hosts = 'oss[1-2]'\nserver_rate = '100GB/s'\n");
  const JobStorageEffects& job = result.storage_effects->jobs[0];
  EXPECT_NEAR(job.checkpoint_size / job.checkpoint_time / compute_payload_rate(800), 1, 0.01);
  EXPECT_THAT(get_simulation_error(toml_prefix + "hosts = 'dgx11'\n"),
              HasSubstrings("dgx11 has no unallocated adapter", "oss[1-2]"));
  EXPECT_THAT(get_simulation_error(toml_prefix + "servers = 2\n"),
              HasSubstrings("needs 4 ports", "leaves only 2"));
}

}  // namespace
}  // namespace fabricast::simulate
