// Tests the slowdown caused by each FaultKind and the recovery time of each fabric, on the flow and packet
// engines.
#include <gmock/gmock.h>

#include "analysis/compare/compare.hpp"
#include "support/error_matchers.hpp"
#include "support/small_cluster.hpp"
#include "support/temporary_directory.hpp"
#include "workload/traffic/traffic.hpp"

namespace fabricast::compare {
namespace {

using testing::ThrowsMessage;

class Faults : public SmallCluster {
 protected:
  static KeyOverrides make_fault_keys(const std::string& kind, const KeyOverrides& keys = {},
                                      int fault_number = 1) {
    KeyOverrides fault_keys;
    for (const std::string& key : KeyOverrides{"kind=" + kind} + keys)
      fault_keys.push_back("fault." + std::to_string(fault_number) + "." + key);
    return fault_keys;
  }

  double measure_slowdown(const char* fabric, const KeyOverrides& keys,
                          sim::EngineKind engine = sim::EngineKind::Flow) {
    const simulate::SimulateAnalysis result = run_simulation(fabric, keys, engine);
    return result.jobs[0].time / result.fault_effects->healthy_times[0];
  }

  /// Returns the duration of each flow in seconds.
  std::vector<double> simulate_flow_seconds(const char* fabric_name, const KeyOverrides& keys,
                                            const std::vector<workload::Flow>& flows,
                                            sim::EngineKind engine) {
    const Scenario scenario = make_scenario(keys);
    const Fabric& fabric = design::find_fabric(scenario, fabric_name, {});
    const design::Network network(design::design_network(scenario, fabric, warnings));
    workload::TrafficSource source(flows);
    sim::Simulation(scenario, fabric, network, {.engine = engine}).run(source);
    std::vector<double> times;
    for (const Duration time : source.get_flow_completion_times()) times.push_back(to_seconds(time));
    return times;
  }

  /// Permutation traffic on eight leaves of eight NICs and four spines, with two cables per leaf-spine pair.
  const KeyOverrides permutation_keys =
      make_traffic_overrides("permutation", "2MB", 64) + KeyOverrides{"network.topology=fat-tree"};
  const KeyOverrides base_keys{"cluster.gpus=64", "network.topology=fat-tree"};
  const std::vector<workload::Flow> cross_leaf_flows{
      {network::NicId(0), network::NicId(63), Bytes(10'000'000)}};
};

TEST_F(Faults, SlowLinkLimitsRateForFaultDuration) {
  for (const sim::EngineKind engine : kEngineKinds) {
    const KeyOverrides slow_link_keys =
        base_keys + make_fault_keys("slow-link", {"where=nic0", "rate=100Gb/s"});
    EXPECT_NEAR(simulate_flow_seconds("infiniband", slow_link_keys, cross_leaf_flows, engine)[0], 800e-6,
                16e-6);
    // During the 400 us fault at 1/4 of line rate, the link sends as much data as in 100 us at line rate.
    EXPECT_NEAR(simulate_flow_seconds("infiniband",
                                      slow_link_keys + KeyOverrides{"fault.at=50us", "fault.duration=400us"},
                                      cross_leaf_flows, engine)[0],
                500e-6, 12e-6);
  }
}

TEST_F(Faults, RoutingAvoidsPreexistingFailures) {
  // With spine1 down, 6 of each leaf's 8 uplinks remain, so the expected time is 8/6 of the fault-free 100
  // us, with no packet loss.
  const KeyOverrides keys = base_keys + make_fault_keys("switch-down", {"where=spine1"});
  std::vector<workload::Flow> flows(8);
  for (int nic = 0; nic < 8; ++nic)
    flows[nic] = {network::NicId(nic), network::NicId(8 + nic), Bytes(5'000'000)};
  for (const sim::EngineKind engine : kEngineKinds)
    EXPECT_NEAR(std::ranges::max(simulate_flow_seconds("infiniband", keys, flows, engine)),
                100e-6 * 8 / 6 + 8e-6, 8e-6);
  for (const char* topology : {"fat-tree", "dual-tor", "multi-plane", "dragonfly", "dragonfly+", "torus"}) {
    for (const char* balancing : {"static", "ecmp", "adaptive"}) {
      const KeyOverrides link_down_keys =
          make_traffic_overrides("permutation", "100kB", 160) + make_fault_keys("link-down", {"count=6"}) +
          KeyOverrides{std::string("network.topology=") + topology,
                       std::string("fabric.infiniband.load_balancing=") + balancing};
      EXPECT_EQ(run_simulation("infiniband", link_down_keys, sim::EngineKind::Packet)
                    .network_totals.packets->drop_count,
                0)
          << topology << balancing;
      EXPECT_LT(simulate_job_seconds("infiniband", link_down_keys), 1e-3) << topology << balancing;
    }
  }
}

TEST_F(Faults, RecoveryTimeDependsOnFabric) {
  const KeyOverrides keys =
      permutation_keys + make_fault_keys("link-down", {"where=leaf0:spine0", "at=20us"});
  for (const sim::EngineKind engine : kEngineKinds) {
    // Expected recovery times: NCCL's timeout for infiniband; the first retry after 500 ms, at 16 ms x (2^6 -
    // 1), for roce; the NIC's timeout for spectrum-x; path failover for uec and mrc.
    EXPECT_NEAR(simulate_job_seconds("infiniband", keys, engine), 4.295, 0.001);
    EXPECT_NEAR(simulate_job_seconds("roce", keys, engine), 1.008, 0.001);
    EXPECT_NEAR(simulate_job_seconds("spectrum-x", keys + KeyOverrides{"part.sn5600.ports=8"}, engine), 0.016,
                0.001);
    EXPECT_LT(simulate_job_seconds("uec", keys, engine), 0.002);
    EXPECT_LT(simulate_job_seconds("mrc", keys + KeyOverrides{"network.planes=1"}, engine), 0.002);
  }
}

TEST_F(Faults, RetriesWithoutBackoffRecoverFaster) {
  // Failing spine0 and spine1, two of the four spines, removes half of the paths for both data packets and
  // ACKs.
  const KeyOverrides keys = permutation_keys + KeyOverrides{"network.planes=1"} +
                            make_fault_keys("switch-down", {"where=spine0", "at=5us"}) +
                            make_fault_keys("switch-down", {"where=spine1", "at=5us"}, 2);
  EXPECT_LT(simulate_job_seconds("mrc", keys, sim::EngineKind::Packet),
            0.7 * simulate_job_seconds("mrc", keys + KeyOverrides{"fabric.mrc.steady_retries=0"},
                                       sim::EngineKind::Packet));
}

TEST_F(Faults, DisconnectionErrorNamesNicPairAndFault) {
  for (const sim::EngineKind engine : kEngineKinds) {
    for (const KeyOverrides& fault_keys :
         {make_fault_keys("link-down", {"where=nic63", "at=10us"}),
          make_fault_keys("switch-down", {"where=leaf7"}), make_fault_keys("pause-storm", {"where=nic63"})}) {
      EXPECT_THAT([&] { simulate_flow_seconds("roce", base_keys + fault_keys, cross_leaf_flows, engine); },
                  ThrowsMessage<StallError>(
                      HasSubstrings("nic0 cannot reach nic63", "fault: " + fault_keys.front().substr(13))));
    }
  }
}

TEST_F(Faults, InNetworkReductionStallsOnLinkFaults) {
  const KeyOverrides job{"cluster.gpus=32", "job.kind=collective", "job.op=all_reduce", "job.size=4MiB",
                         "nccl.algo=nvls"};
  for (const sim::EngineKind engine : kEngineKinds) {
    for (const KeyOverrides& fault_keys :
         {make_fault_keys("link-down", {"where=nic9", "at=10us"}),
          make_fault_keys("link-down", {"where=nic9"}), make_fault_keys("pause-storm", {"where=nic9"})}) {
      EXPECT_THAT([&] { run_simulation("infiniband-sharp", job + fault_keys, engine); },
                  ThrowsMessage<StallError>(HasSubstrings("nic9", "cannot reach")));
    }
    // A 1 ms outage stalls the job for NCCL's retransmission timeout of 4.295 s.
    const KeyOverrides short_outage_keys =
        make_fault_keys("link-down", {"where=nic9", "at=10us", "duration=1ms"});
    EXPECT_NEAR(simulate_job_seconds("infiniband-sharp", job + short_outage_keys, engine), 4.295, 0.001);
    const KeyOverrides storm_keys = make_fault_keys("pause-storm", {"where=nic9", "at=10us", "duration=2s"});
    EXPECT_NEAR(simulate_job_seconds("infiniband-sharp", job + storm_keys, engine), 4.6, 0.6);
    const KeyOverrides late_fault_keys = make_fault_keys("link-down", {"where=nic9", "at=1s"});
    EXPECT_EQ(simulate_job_seconds("infiniband-sharp", job + late_fault_keys, engine),
              simulate_job_seconds("infiniband-sharp", job, engine));
  }
}

TEST_F(Faults, SlowLinkHasNoEffectAboveHostRateLimit) {
  // 8 cores at a `core_rate` of 160 Gb/s, shared by 8 NICs in both directions, limit each NIC to 80 Gb/s,
  // which one socket can saturate.
  const KeyOverrides tcp_keys =
      base_keys + KeyOverrides{"fabric.tcp.core_rate=160Gb/s", "fabric.tcp.network_cores=8",
                               "fabric.tcp.congestion_control=none"};
  const double healthy_seconds =
      simulate_flow_seconds("tcp", tcp_keys, cross_leaf_flows, sim::EngineKind::Flow)[0];
  for (const char* degradation : {"slowdown=4", "rate=100Gb/s"})
    EXPECT_EQ(
        simulate_flow_seconds("tcp", tcp_keys + make_fault_keys("slow-link", {"where=nic0", degradation}),
                              cross_leaf_flows, sim::EngineKind::Flow)[0],
        healthy_seconds);
  for (const char* degradation : {"slowdown=10", "rate=40Gb/s"}) {
    EXPECT_NEAR(
        simulate_flow_seconds("tcp", tcp_keys + make_fault_keys("slow-link", {"where=nic0", degradation}),
                              cross_leaf_flows, sim::EngineKind::Flow)[0],
        2.02e-3, 0.06e-3);
  }
}

TEST_F(Faults, WarnsWhenRecoveryDominatesOrRateHasNoEffect) {
  using testing::Contains, testing::HasSubstr, testing::Not;
  run_simulation("roce", permutation_keys + make_fault_keys("link-down", {"where=leaf0:spine0"}));
  EXPECT_THAT(warnings.get_messages(), Not(Contains(HasSubstr("recovery dominates"))));
  run_simulation("roce", permutation_keys + make_fault_keys("link-down", {"where=leaf0:spine0", "at=20us"}));
  EXPECT_THAT(warnings.get_messages(), Contains(HasSubstrings("recovery dominates", "wait 1.01 s")));
  run_simulation("roce", permutation_keys + make_fault_keys("slow-link", {"rate=800Gb/s"}));
  EXPECT_THAT(warnings.get_messages(), Contains(HasSubstr("rate has no effect")));
}

TEST_F(Faults, MultiPortNicStaysConnectedAfterPortFailure) {
  for (const sim::EngineKind engine : kEngineKinds) {
    const KeyOverrides dual_tor_keys = base_keys + KeyOverrides{"network.topology=dual-tor"};
    EXPECT_NEAR(
        simulate_flow_seconds("infiniband", dual_tor_keys + make_fault_keys("switch-down", {"where=leaf0"}),
                              cross_leaf_flows, engine)[0],
        400e-6, 20e-6);
    const KeyOverrides four_plane_keys = base_keys + KeyOverrides{"network.planes=4"} +
                                         make_fault_keys("link-down", {"where=nic0", "count=1"});
    EXPECT_NEAR(simulate_flow_seconds("infiniband", four_plane_keys, cross_leaf_flows, engine)[0],
                200e-6 * 4 / 3, 15e-6);
  }
}

TEST_F(Faults, EachLinkFlapDuringTrafficCausesTimeout) {
  const KeyOverrides keys =
      base_keys + KeyOverrides{"fabric.roce-default.timeout=1ms"} +
      make_fault_keys("flapping", {"where=nic63", "at=50us", "duration=500us", "period=1.1ms", "times=2"});
  for (const sim::EngineKind engine : kEngineKinds)
    EXPECT_NEAR(simulate_flow_seconds("roce-default", keys, cross_leaf_flows, engine)[0], 2.2e-3, 0.1e-3);
}

TEST_F(Faults, BitErrorsSlowGoBackNButNotLinkRetry) {
  const KeyOverrides keys = base_keys + KeyOverrides{"fabric.roce-default.timeout=30us"} +
                            make_fault_keys("bit-errors", {"where=nic0", "bit_error_rate=1e-7"});
  const std::vector<workload::Flow> long_flows{{network::NicId(0), network::NicId(63), Bytes(100'000'000)}};
  // A `bit_error_rate` of 1e-7 corrupts one packet in 300, and go-back-N retransmits one 11 us RTT (134
  // packets) per loss: a slowdown of 1.45.
  for (const sim::EngineKind engine : kEngineKinds) {
    EXPECT_NEAR(simulate_flow_seconds("roce-default", keys, long_flows, engine)[0] / 2.04e-3, 1.45, 0.15);
    EXPECT_NEAR(simulate_flow_seconds("infiniband", keys, long_flows, engine)[0] / 2.02e-3, 1.04, 0.04);
  }
}

TEST_F(Faults, PauseStormBlocksVictimsUntilWatchdogFires) {
  const KeyOverrides keys = base_keys +
                            make_fault_keys("pause-storm", {"where=nic63", "at=1us", "duration=50ms"}) +
                            KeyOverrides{"fabric.roce-default.pause_above=100kB"};
  const std::vector<workload::Flow> flows{cross_leaf_flows[0],
                                          {network::NicId(0), network::NicId(20), Bytes(10'000'000)}};
  for (const sim::EngineKind engine : kEngineKinds) {
    EXPECT_GT(simulate_flow_seconds("roce-default",
                                    keys + KeyOverrides{"fabric.roce-default.congestion_control=none"}, flows,
                                    engine)[1],
              50e-3);
    EXPECT_NEAR(simulate_flow_seconds("roce-default",
                                      keys + KeyOverrides{"fabric.roce-default.pfc_watchdog=2ms",
                                                          "fabric.roce-default.congestion_control=none"},
                                      flows, engine)[1],
                2.3e-3, 0.2e-3);
    EXPECT_LT(simulate_flow_seconds("uec", keys, flows, engine)[1], 0.4e-3);
  }
}

TEST_F(Faults, OneStragglerSlowsEntire512GpuJob) {
  const KeyOverrides job{"cluster.gpus=512", "job.model=llama-3.1-8b", "job.tp=1", "job.pp=1",
                         "job.global_batch=2048"};
  const KeyOverrides slow_gpu = make_fault_keys("slow-gpu", {"where=gpu300", "slowdown=1.5"});
  const double single_gpu_slowdown = measure_slowdown("infiniband", job + slow_gpu);
  EXPECT_NEAR(single_gpu_slowdown, 1.5, 0.05);
  EXPECT_NEAR(
      measure_slowdown("infiniband", job + make_fault_keys("slow-node", {"count=64", "slowdown=1.5"})),
      single_gpu_slowdown, 0.01);
  // A `fault.duration` of 1 s at a slowdown of 1.5 delays the job by 1 - 1/1.5 = 1/3 s.
  const simulate::SimulateAnalysis transient_result =
      run_simulation("infiniband", job + slow_gpu + KeyOverrides{"fault.at=0.1s", "fault.duration=1s"});
  EXPECT_NEAR(to_seconds(transient_result.jobs[0].time - transient_result.fault_effects->healthy_times[0]),
              1.0 / 3, 0.01);
}

TEST_F(Faults, ResultIdentifiesDominantFault) {
  const KeyOverrides keys = permutation_keys + make_fault_keys("slow-link", {"where=nic5", "slowdown=1.5"}) +
                            make_fault_keys("slow-link", {"where=nic9", "slowdown=3"}, 2) +
                            make_fault_keys("slow-gpu", {"slowdown=9"}, 3);
  for (const sim::EngineKind engine : kEngineKinds) {
    const simulate::FaultEffects effects = *run_simulation("infiniband", keys, engine).fault_effects;
    EXPECT_EQ(effects.dominant_fault_index, 1U);
    EXPECT_THAT(effects.fault_impacts[1].description, HasSubstrings("nic9:leaf1", "3 times"));
    EXPECT_EQ(effects.fault_impacts[2].slowdown, 1);
  }
  const Scenario scenario = make_scenario(keys);
  for (const CandidateCost& candidate :
       compare_fabrics(scenario, {.fabrics = {"infiniband", "uec"}}, {}, warnings).candidates)
    EXPECT_NEAR(candidate.jobs[0].time / *candidate.jobs[0].fault_free_time, 2.6, 0.3);
}

TEST_F(Faults, SpareCubeReplacesFailedCube) {
  const KeyOverrides job =
      make_collective_overrides("all_reduce", "1GB", 128) + KeyOverrides{"cluster.gpu=tpu-v4"};
  const KeyOverrides chip_fault_keys = make_fault_keys("switch-down", {"where=x1y1z1", "at=1ms"});
  EXPECT_NEAR(simulate_job_seconds("tpu-ocs", job + chip_fault_keys), 10.1, 0.11);
  const KeyOverrides no_spare_keys{"fabric.tpu-ocs.spare_cubes=0"};
  EXPECT_THAT([&] { simulate_job_seconds("tpu-ocs", job + chip_fault_keys + no_spare_keys); },
              ThrowsMessage<StallError>(HasSubstrings("nic21")));
  EXPECT_EQ(measure_slowdown("tpu-ocs", job + make_fault_keys("link-down")), 1);
  EXPECT_GT(measure_slowdown("tpu-ocs", job + make_fault_keys("link-down") + no_spare_keys), 1.1);
}

// Reference: htsim_uec with -failed 2, mean of three seeds. The median completion time is 351.4 us and the
// maximum is 480.5 us.
TEST_F(Faults, TwoSlowSpinesMatchHtsim) {
  const TemporaryDirectory directory;
  const std::string tier_settings =
      "Downlink_speed_Gbps 400\nDownlink_Latency_ns 1000\nSwitch_Latency_ns 0\n";
  const std::string file =
      directory.write_file("a.topo", "Nodes 128\nTiers 2\nPodsize 128\nTier 0\nRadix_Down 16\nRadix_Up 16\n" +
                                         tier_settings + "Tier 1\nRadix_Down 8\n" + tier_settings);
  const KeyOverrides keys = make_traffic_overrides("permutation", "16MB", 128) +
                            KeyOverrides{"network.file=" + file} +
                            make_fault_keys("slow-link", {"where=spine0", "slowdown=4"}) +
                            make_fault_keys("slow-link", {"where=spine1", "slowdown=4"}, 2);
  const Scenario scenario = make_scenario(keys);
  const Fabric& fabric = design::find_fabric(scenario, "uec-htsim", {});
  const design::Network network(design::design_network(scenario, fabric, warnings));
  const sim::JobSimulationResult job =
      sim::Simulation(scenario, fabric, network, {.engine = sim::EngineKind::Packet})
          .run(sim::prepare_jobs(scenario, warnings))
          .jobs[0];
  EXPECT_NEAR(to_microseconds(job.find_traffic()->fct_summary.median) / 351.4, 1, 0.1);
  EXPECT_NEAR(to_microseconds(job.time) / 480.5, 1, 0.1);
}

TEST_F(Faults, ResultsAreIndependentOfThreadCount) {
  const KeyOverrides keys = make_traffic_overrides("permutation", "300kB", 512) +
                            KeyOverrides{"network.topology=fat-tree", "fabric.uec.reroute_time=5us"} +
                            make_fault_keys("link-down", {"count=5", "within=10us", "duration=20us"}) +
                            make_fault_keys("bit-errors", {"count=9", "bit_error_rate=1e-6"}, 2);
  const simulate::SimulateAnalysis single_thread_result =
      run_simulation("uec", keys, sim::EngineKind::Packet, 1);
  EXPECT_GT(single_thread_result.network_totals.packets->drop_count, 0);
  EXPECT_EQ(single_thread_result.network_totals,
            run_simulation("uec", keys, sim::EngineKind::Packet, 2).network_totals);
}

TEST_F(Faults, RejectsInvalidFaultsAndSuggestsFix) {
  const auto get_fault_error = [&](const KeyOverrides& keys) {
    return get_error_message([&] { run_simulation("roce", permutation_keys + keys); });
  };
  EXPECT_THAT(get_fault_error(make_fault_keys("link-down", {"where=leaf0:spine9"})),
              HasSubstrings("spine9", "spine0 to spine3"));
  EXPECT_THAT(get_fault_error(make_fault_keys("slow-gpu", {"where=gpu64", "slowdown=2"})),
              HasSubstrings("gpu0 to gpu63"));
  EXPECT_THAT(get_fault_error(make_fault_keys("slow-link")), HasSubstrings("rate or a slowdown"));
  EXPECT_THAT(get_fault_error(make_fault_keys("flapping", {"duration=2s", "period=1s"})),
              HasSubstrings("never comes up"));
  EXPECT_THAT(get_fault_error(make_fault_keys("switch-down", {"count=5"})),
              HasSubstrings("5 places", "has 4"));
  EXPECT_THAT(get_fault_error(make_fault_keys("pause-storm", {"where=leaf0"})), HasSubstrings("not a NIC"));
  EXPECT_THAT(get_fault_error(make_fault_keys("link-down", {}, 2)), HasSubstrings("no fault 2"));
}

}  // namespace
}  // namespace fabricast::compare
