// Tests serving jobs on the flow and packet engines.
#include <gmock/gmock.h>

#include <format>

#include "analysis/simulate/simulate.hpp"
#include "support/small_cluster.hpp"
#include "support/temporary_directory.hpp"
#include "workload/serving/serving_job.hpp"
#include "workload/serving/transfer_jobs.hpp"

namespace fabricast::simulate {
namespace {

class ServingSimulationTest : public testing::Test {
 protected:
  static Scenario make_serving_scenario(const KeyOverrides& keys) {
    return load_test_scenario(std::vector<std::string_view>(keys.begin(), keys.end()));
  }
  JobResult simulate_serving(const char* fabric, const KeyOverrides& keys,
                             sim::EngineKind engine = sim::EngineKind::Flow) {
    const Scenario scenario = make_serving_scenario(keys);
    return simulate_scenario(scenario, design::find_fabric(scenario, fabric, {}), {.engine = engine},
                             warnings)
        .jobs[0];
  }
  /// Returns the fabric payload bytes of one `transfer` of `token_count` tokens from sender 0.
  double measure_transfer_bytes(workload::ServingTransfer transfer, double token_count,
                                const KeyOverrides& keys, sim::EngineKind engine = sim::EngineKind::Flow) {
    const Scenario scenario = make_serving_scenario(keys);
    const Fabric& fabric = design::find_fabric(scenario, "infiniband", {});
    const design::Network network(design::design_network(scenario, fabric, warnings));
    const JobSpec& spec = scenario.jobs.front();
    const workload::ServingJob job =
        workload::build_serving(std::get<ServingSpec>(spec.workload), spec.origins, scenario.cluster, 0,
                                scenario.cluster.gpus, warnings);
    const workload::TransferJob single_transfer =
        workload::make_transfer_job(job.primary_plan.pools, 0, transfer, 0, token_count, 1);
    workload::SingleJobSource launch(single_transfer.job, single_transfer.first_rank);
    return sim::Simulation(scenario, fabric, network, {.engine = engine}).run(launch).payload_bytes;
  }

  Warnings warnings;
  const KeyOverrides dense_keys{"job.kind=serving", "job.model=llama-3.1-8b",
                                "job.max_batch=32", "job.output_tokens=64",
                                "job.pp=1",         "cluster.gpus=16"};
  const KeyOverrides disaggregated_keys =
      dense_keys + KeyOverrides{"job.prefill_gpus=8", "job.prefill_tp=2", "job.prefill_pp=1", "job.tp=4",
                                "job.batch_tokens=4096"};
  const KeyOverrides moe_keys{"job.kind=serving",
                              "job.model=qwen3-30b-a3b",
                              "job.max_batch=16",
                              "job.input_tokens=64",
                              "job.output_tokens=64",
                              "job.batch_tokens=64",
                              "job.tp=1",
                              "job.pp=1",
                              "job.ep=16",
                              "cluster.gpus=16"};
};

TEST_F(ServingSimulationTest, KvTransferBytesEqualCacheSize) {
  // `kv_cache_bytes` is 100 tokens x 2 (keys and values) x 8 heads x 128 dimensions x 32 layers x 2 bytes.
  const double kv_cache_bytes = 100.0 * 2 * 8 * 128 * 32 * 2;
  for (const sim::EngineKind engine : {sim::EngineKind::Flow, sim::EngineKind::Packet})
    EXPECT_NEAR(measure_transfer_bytes(workload::ServingTransfer::Kv, 100, disaggregated_keys, engine),
                kv_cache_bytes, 1);
  EXPECT_NEAR(
      measure_transfer_bytes(workload::ServingTransfer::Kv, 100,
                             disaggregated_keys + KeyOverrides{"job.prefill_pp=4", "job.kv_precision=fp8"}),
      kv_cache_bytes / 2, 1);
  // Each of the 4 tensor-parallel GPUs receives the entire latent KV cache.
  EXPECT_NEAR(measure_transfer_bytes(
                  workload::ServingTransfer::Kv, 100,
                  disaggregated_keys + KeyOverrides{"job.model.kv_rank=512", "job.model.rope_dim=64"}),
              4 * 100.0 * 576 * 32 * 2, 1);
}

TEST_F(ServingSimulationTest, PpAndEpTransferBytesEqualActivationSize) {
  EXPECT_NEAR(measure_transfer_bytes(workload::ServingTransfer::Pp, 100,
                                     dense_keys + KeyOverrides{"job.tp=8", "job.pp=2"}),
              100.0 * 4096 * 2, 1);
  // Half of each token's 8 expert copies cross the fabric, in both dispatch and combine.
  EXPECT_NEAR(measure_transfer_bytes(workload::ServingTransfer::Ep, 10,
                                     moe_keys + KeyOverrides{"job.expert_spread=0"}) /
                  (16 * 10.0 * 2048 * 2 * 4 * 2),
              1, 1e-6);
}

TEST_F(ServingSimulationTest, TtftIncludesKvTransferAtNicRate) {
  const KeyOverrides low_load_keys =
      disaggregated_keys +
      KeyOverrides{"job.input_spread=0", "job.request_rate=0.01", "cluster.nic_rate=25Gb/s"};
  const sim::ServingMetrics slow = *simulate_serving("infiniband", low_load_keys).find_serving();
  const double two_nic_seconds = slow.kv_transfer_size.to_double() / (2 * 25e9 / 8);
  EXPECT_NEAR(to_seconds(slow.kv_transfer_time) / two_nic_seconds, 1.05, 0.05);
  EXPECT_NEAR((slow.ttft.p50 - simulate_serving("ideal", low_load_keys).find_serving()->ttft.p50) /
                  slow.kv_transfer_time,
              1, 0.01);
}

TEST_F(ServingSimulationTest, ThroughputIsBoundedByNicBandwidth) {
  const sim::ServingMetrics result =
      *simulate_serving("infiniband", disaggregated_keys + KeyOverrides{"cluster.nic_rate=10Gb/s"})
           .find_serving();
  const double requests_per_second = result.peak_tokens_per_second / 64;
  EXPECT_LT(requests_per_second * result.kv_transfer_size.to_double(), 8 * 10e9 / 8);
}

TEST_F(ServingSimulationTest, IntraServerReplicasAreFabricIndependent) {
  const KeyOverrides keys = dense_keys + KeyOverrides{"job.tp=2", "job.batch_tokens=1024"};
  const JobResult fast = simulate_serving("infiniband", keys);
  EXPECT_FALSE(fast.uses_fabric);
  EXPECT_EQ(fast.exposed_fabric_time, Duration());
  EXPECT_EQ(fast.time, simulate_serving("tcp", keys).time);
  EXPECT_NEAR(to_seconds(fast.time) * fast.find_serving()->tokens_per_second_within_target,
              16 * workload::kServedTokensPerGpu, 1e-3);
}

TEST_F(ServingSimulationTest, SlowFabricOrGpuReducesCrossServerEpThroughput) {
  const JobResult fast = simulate_serving("infiniband", moe_keys);
  EXPECT_GT(fast.exposed_fabric_time, Duration());
  const double peak_throughput = fast.find_serving()->peak_tokens_per_second;
  EXPECT_LT(simulate_serving("tcp", moe_keys).find_serving()->peak_tokens_per_second, 0.9 * peak_throughput);
  EXPECT_LT(simulate_serving("infiniband", moe_keys + KeyOverrides{"fault.kind=slow-gpu", "fault.slowdown=2"})
                .find_serving()
                ->peak_tokens_per_second,
            0.8 * peak_throughput);
}

TEST_F(ServingSimulationTest, DegradedSenderCountsOnceInMeanTransferTime) {
  const KeyOverrides keys =
      dense_keys + KeyOverrides{"job.prefill_gpus=8", "job.prefill_tp=1", "job.prefill_pp=1", "job.tp=1"};
  const sim::ServingMetrics result =
      *simulate_serving("infiniband",
                        keys + KeyOverrides{"fault.kind=slow-link", "fault.where=nic3", "fault.rate=100Gb/s"})
           .find_serving();
  EXPECT_EQ(result.drained_replica_count, 0);
  EXPECT_NEAR(result.kv_transfer_time / simulate_serving("infiniband", keys).find_serving()->kv_transfer_time,
              (7 + 4) / 8.0, 0.2);
}

TEST_F(ServingSimulationTest, ThroughputLossIsLimitedToFaultyReplica) {
  const auto compute_throughput_ratio = [&](const KeyOverrides& keys, const KeyOverrides& fault) {
    const sim::ServingMetrics result = *simulate_serving("infiniband", keys + fault).find_serving();
    EXPECT_EQ(result.drained_replica_count, 1);
    return result.tokens_per_second_within_target /
           simulate_serving("infiniband", keys).find_serving()->tokens_per_second_within_target;
  };
  const KeyOverrides colocated_keys =
      dense_keys + KeyOverrides{"job.batch_tokens=1024", "job.prefill_gpus=0"};
  EXPECT_NEAR(compute_throughput_ratio(colocated_keys + KeyOverrides{"job.tp=2"},
                                       {"fault.kind=slow-gpu", "fault.slowdown=10"}),
              7 / 8.0, 0.03);
  // Tests a fault on each replica: nic0 belongs to sender 0, whose transfer is also timed in isolation, and
  // nic16 belongs to sender 1.
  for (const char* location_key : {"fault.where=nic0", "fault.where=nic16"}) {
    EXPECT_NEAR(compute_throughput_ratio(colocated_keys + KeyOverrides{"job.tp=16", "cluster.gpus=32"},
                                         {"fault.kind=slow-link", location_key, "fault.rate=1Gb/s"}),
                0.5, 0.04);
  }
}

TEST_F(ServingSimulationTest, ComparesPeakThroughputWhenFaultViolatesTarget) {
  const Scenario scenario =
      make_serving_scenario(moe_keys + KeyOverrides{"fault.kind=slow-gpu", "fault.slowdown=20"});
  const SimulateAnalysis result =
      simulate_scenario(scenario, design::find_fabric(scenario, "infiniband", {}), {}, warnings);
  const sim::ServingMetrics& faulty = *result.jobs[0].find_serving();
  const auto& healthy = std::get<sim::ServingMetrics>(result.fault_effects->healthy_details[0]);
  ASSERT_TRUE(healthy.has_capacity() && !faulty.has_capacity());
  EXPECT_NEAR(*result.fault_effects->fault_impacts[0].slowdown,
              healthy.peak_tokens_per_second / faulty.peak_tokens_per_second, 1e-3);
}

TEST_F(ServingSimulationTest, WarnsAboutKnownModelError) {
  simulate_serving("infiniband", disaggregated_keys);
  EXPECT_THAT(warnings.get_messages(), testing::IsEmpty());
  simulate_serving("infiniband", moe_keys + KeyOverrides{"job.ttft_target=200ms"});
  EXPECT_THAT(warnings.get_messages(), testing::ElementsAre(testing::HasSubstr("by up to 50%"),
                                                            testing::HasSubstr("longer than simulated")));
}

TEST_F(ServingSimulationTest, WarnsAboutFaultAfterMeasurementWindow) {
  simulate_serving("infiniband",
                   moe_keys + KeyOverrides{"fault.kind=slow-gpu", "fault.slowdown=2", "fault.at=1s"});
  EXPECT_THAT(warnings.get_messages(), testing::Contains(testing::HasSubstr("may begin later")));
}

TEST_F(ServingSimulationTest, SelectsIntraServerParallelismOnSlowFabric) {
  const KeyOverrides auto_parallelism_keys{
      "job.kind=serving",     "job.model=qwen3-235b-a22b", "job.prefill_gpus=0",
      "job.max_batch=64",     "job.input_tokens=128",      "job.tpot_target=100ms",
      "job.batch_tokens=256", "cluster.gpus=16",           "job.memory_share=0.72"};
  const JobResult cross_server = simulate_serving("infiniband", auto_parallelism_keys);
  const JobResult intra_server = simulate_serving(
      "infiniband",
      auto_parallelism_keys + KeyOverrides{"fault.kind=slow-link", "fault.where=nic0", "fault.rate=1Gb/s"});
  EXPECT_EQ(cross_server.find_serving()->pools[0].layout.get_replica_gpu_count(), 16);
  EXPECT_EQ(intra_server.find_serving()->pools[0].layout.get_replica_gpu_count(), 8);
  EXPECT_FALSE(intra_server.uses_fabric);
  EXPECT_GT(intra_server.time, cross_server.time);
}

TEST_F(ServingSimulationTest, ContendsWithConcurrentJobForItsEntireDuration) {
  TemporaryDirectory directory;
  // Simulates the serving job with 32 background flows totalling `size` bytes from its first NIC (host 0) to
  // host 8.
  const auto simulate_with_background_flows = [&](Bytes size) {
    std::string matrix = "Nodes 16\nConnections 32\n";
    for (int flow = 0; flow < 32; ++flow) matrix += std::format("0->8 start 0 size {}\n", size.count() / 32);
    directory.write_file("flows.cm", matrix);
    config::ScenarioRequest request;
    request.file = directory.write_file("s.toml", R"(
        cluster = {gpu = "h100", gpus = 16, nic_rate = "25Gb/s"}
        [[job]]
        kind = "serving"
        model = "qwen3-30b-a3b"
        tp = 1
        ep = 16
        batch_tokens = 64
        input_tokens = 64
        tpot_target = "1s"
        ttft_target = "10s"
        [[job]]
        kind = "traffic"
        file = "flows.cm")");
    const Scenario scenario = config::load_scenario(request, warnings);
    return simulate_scenario(scenario, design::find_fabric(scenario, "infiniband", {}), {}, warnings);
  };
  const Bytes size(3'000'000'000);
  const SimulateAnalysis short_background = simulate_with_background_flows(Bytes(32));
  const SimulateAnalysis long_background = simulate_with_background_flows(size);
  EXPECT_GT(long_background.jobs[1].time / (size / gigabits_per_second(25)), 1.2);
  EXPECT_GT(long_background.network_totals.payload_bytes, 4 * size.to_double());
  EXPECT_GT(long_background.jobs[0].time / short_background.jobs[0].time, 1.05);
}

TEST_F(ServingSimulationTest, FlowAndPacketEnginesAgree) {
  for (const KeyOverrides& keys : {moe_keys, disaggregated_keys}) {
    const sim::ServingMetrics flow = *simulate_serving("infiniband", keys).find_serving();
    const sim::ServingMetrics packet =
        *simulate_serving("infiniband", keys, sim::EngineKind::Packet).find_serving();
    EXPECT_NEAR(flow.tokens_per_second_within_target / packet.tokens_per_second_within_target, 1, 0.05);
    EXPECT_NEAR(to_seconds(flow.kv_transfer_time), to_seconds(packet.kv_transfer_time),
                0.15 * to_seconds(packet.kv_transfer_time));
  }
}

}  // namespace
}  // namespace fabricast::simulate
