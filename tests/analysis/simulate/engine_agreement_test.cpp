// Compares flow engine job times with those of the packet engine, which also runs the flow engine's
// congestion probes.
#include <gmock/gmock.h>

#include "analysis/simulate/simulate.hpp"
#include "support/small_cluster.hpp"

namespace fabricast::simulate {
namespace {

class EngineAgreement : public testing::Test {
 protected:
  /// Returns the job time in seconds on a fat tree of 16-port switches, so that a small cluster has a spine
  /// tier.
  double simulate_job_seconds(const char* fabric, const KeyOverrides& keys, sim::EngineKind engine) {
    const KeyOverrides all_keys =
        KeyOverrides{"network.topology=fat-tree", "part.ethernet-51.2t.ports=8", "part.qm9700.ports=8"} +
        keys;
    const Scenario scenario =
        load_test_scenario(std::vector<std::string_view>(all_keys.begin(), all_keys.end()));
    return to_seconds(
        simulate_scenario(scenario, design::find_fabric(scenario, fabric, {}), {.engine = engine}, warnings)
            .jobs[0]
            .time);
  }
  double run_flow_engine(const char* fabric, const KeyOverrides& keys) {
    return simulate_job_seconds(fabric, keys, sim::EngineKind::Flow);
  }
  double run_packet_engine(const char* fabric, const KeyOverrides& keys) {
    return simulate_job_seconds(fabric, keys, sim::EngineKind::Packet);
  }
  double compute_relative_error(const char* fabric, const KeyOverrides& keys) {
    return run_flow_engine(fabric, keys) / run_packet_engine(fabric, keys) - 1;
  }

  Warnings warnings;
  const KeyOverrides all_gather_keys{"cluster.gpus=32", "job.kind=collective", "job.op=all_gather",
                                     "job.size=64MiB"};
  const KeyOverrides permutation_keys{"cluster.gpus=32", "job.kind=traffic", "job.pattern=permutation",
                                      "job.size=4MB"};
};

TEST_F(EngineAgreement, MatchesOnCollisionFreeCollectives) {
  for (const char* op : {"all_reduce", "all_gather", "reduce_scatter", "alltoall", "broadcast", "sendrecv"}) {
    for (const char* size : {"8B", "64KiB", "8MiB"}) {
      const KeyOverrides keys{"cluster.gpus=32", "job.kind=collective", std::string("job.op=") + op,
                              std::string("job.size=") + size};
      EXPECT_NEAR(compute_relative_error("infiniband", keys), 0, 0.15) << op << " of " << size;
    }
  }
}

TEST_F(EngineAgreement, MatchesOnDispatchAndCombine) {
  for (const std::string kernel : {"nccl", "deepep", "deepep-low-latency"}) {
    for (const std::string op : {"dispatch", "combine"}) {
      const KeyOverrides keys{"cluster.gpus=32", "job.kind=collective",   "job.op=" + op,
                              "job.size=1MB",    "job.expert_spread=0.3", "job.expert_kernel=" + kernel};
      EXPECT_NEAR(compute_relative_error("infiniband", keys), 0, 0.15) << op << " by " << kernel;
    }
  }
}

TEST_F(EngineAgreement, MatchesOnShardedAndMoeTraining) {
  const KeyOverrides small_model_keys{"cluster.gpus=16",    "cluster.nic_rate=100Gb/s",
                                      "job.model.layers=4", "job.model.hidden=256",
                                      "job.model.heads=4",  "job.model.vocab=256",
                                      "job.model.ffn=512",  "job.seq_len=512",
                                      "job.micro_batch=1",  "job.tp=1"};
  const KeyOverrides moe_keys{"job.model.experts=16", "job.model.top_k=2", "job.model.expert_ffn=128"};
  for (const KeyOverrides& keys :
       {KeyOverrides{"job.pp=1", "job.global_batch=32", "job.sharding=zero3"},
        KeyOverrides{"job.pp=1", "job.global_batch=32", "job.sharding=hybrid", "job.lora_rank=8"},
        moe_keys + KeyOverrides{"job.pp=1", "job.global_batch=32", "job.ep=16"},
        moe_keys + KeyOverrides{"job.pp=2", "job.global_batch=32", "job.ep=4", "job.stack=deepseek"}})
    EXPECT_NEAR(compute_relative_error("infiniband", small_model_keys + keys), 0, 0.05) << keys.back();
}

TEST_F(EngineAgreement, MatchesOnNewConnectionsAndOverTenRepeats) {
  for (const char* fabric : {"roce", "roce-default", "uec"}) {
    EXPECT_NEAR(compute_relative_error(fabric, all_gather_keys), 0, 0.15) << fabric;
    EXPECT_NEAR(compute_relative_error(fabric, all_gather_keys + KeyOverrides{"job.times=10"}), 0, 0.15)
        << fabric;
  }
}

TEST_F(EngineAgreement, NewConnectionsAreSlowerUnderDefaultDcqcn) {
  for (const sim::EngineKind engine : {sim::EngineKind::Flow, sim::EngineKind::Packet}) {
    const double first_run_time = simulate_job_seconds("roce-default", all_gather_keys, engine);
    const double repeat_run_time =
        (simulate_job_seconds("roce-default", all_gather_keys + KeyOverrides{"job.times=10"}, engine) -
         first_run_time) /
        9;
    EXPECT_GT(first_run_time / repeat_run_time, 1.2) << get_enum_name(engine);
  }
}

TEST_F(EngineAgreement, DisablingProbesOmitsCongestionControlCost) {
  EXPECT_NEAR(compute_relative_error("roce-default", permutation_keys), 0, 0.2);
  EXPECT_LT(compute_relative_error("roce-default", permutation_keys + KeyOverrides{"flow.probes=false"}),
            -0.35);
}

TEST_F(EngineAgreement, EcnThresholdAffectsFlowEngine) {
  const KeyOverrides high_ecn_threshold_keys{"fabric.roce-default.ecn_min=50MB",
                                             "fabric.roce-default.ecn_max=60MB"};
  const double ideal_time =
      run_flow_engine("roce-default", permutation_keys + KeyOverrides{"flow.probes=false"});
  EXPECT_NEAR(run_flow_engine("roce-default", permutation_keys + high_ecn_threshold_keys) / ideal_time, 1,
              0.02);
  EXPECT_GT(run_flow_engine("roce-default", permutation_keys) / ideal_time, 1.5);
}

TEST_F(EngineAgreement, TailLossCausesTimeoutInBothEngines) {
  const KeyOverrides lossy_keys = permutation_keys + KeyOverrides{"network.loss=0.005"};
  EXPECT_GT(run_packet_engine("roce", lossy_keys), 0.016);
  EXPECT_GT(run_flow_engine("roce", lossy_keys), 0.016);
  EXPECT_LT(run_flow_engine("roce", lossy_keys + KeyOverrides{"fabric.roce.link_retry=true"}), 0.001);
}

TEST_F(EngineAgreement, MatchesOnCreditLimitedLongLink) {
  const KeyOverrides long_cable_keys =
      permutation_keys + KeyOverrides{"network.cable_length=500m", "fabric.infiniband.lane_buffer=64KiB"};
  EXPECT_GT(run_packet_engine("infiniband", long_cable_keys),
            3 * run_packet_engine("infiniband", permutation_keys));
  EXPECT_NEAR(compute_relative_error("infiniband", long_cable_keys), 0, 0.15);
}

TEST_F(EngineAgreement, FlowEngineWarnsOfPauseSpreading) {
  const auto has_spreading_warning = testing::Contains(testing::HasSubstr("pauses spread"));
  run_flow_engine("roce", permutation_keys);
  EXPECT_THAT(warnings.get_messages(), testing::Not(has_spreading_warning));
  run_flow_engine("roce", {"cluster.gpus=32", "job.kind=traffic", "job.pattern=incast", "job.size=8MB"});
  EXPECT_THAT(warnings.get_messages(), has_spreading_warning);
}

TEST_F(EngineAgreement, FlowEngineWarnsOfCrossJobCreditBlocking) {
  run_flow_engine("infiniband", permutation_keys);
  run_flow_engine("uec", permutation_keys + KeyOverrides{"job.gpus=16", "job.copies=2"});
  EXPECT_THAT(warnings.get_messages(), testing::IsEmpty());
  run_flow_engine("infiniband", permutation_keys + KeyOverrides{"job.gpus=16", "job.copies=2"});
  EXPECT_THAT(warnings.get_messages(), testing::ElementsAre(testing::HasSubstr("head-of-line blocking")));
}

}  // namespace
}  // namespace fabricast::simulate
