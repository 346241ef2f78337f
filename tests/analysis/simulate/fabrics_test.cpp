// Tests the distinguishing behavior of each catalog fabric.
#include <gmock/gmock.h>

#include <format>

#include "analysis/bench/bench.hpp"
#include "analysis/simulate/simulate.hpp"
#include "support/error_matchers.hpp"
#include "support/scenarios.hpp"
#include "workload/traffic/flow_list_source.hpp"

namespace fabricast::simulate {
namespace {

using testing::Contains;

class Fabrics : public testing::Test {
 protected:
  using Overrides = std::vector<std::string>;

  /// Returns a fat tree with four leaves of eight 400 Gb/s NICs, with `overrides` applied.
  static Scenario make_small_fat_tree(const Overrides& overrides) {
    std::vector<std::string_view> all_overrides{
        "cluster.gpus=32",     "network.topology=fat-tree",          "part.ethernet-51.2t.ports=8",
        "part.sn5600.ports=8", "part.slingshot-400-switch.ports=16", "fabric.mrc.max_link_rate=400Gb/s"};
    all_overrides.insert(all_overrides.end(), overrides.begin(), overrides.end());
    return load_test_scenario(all_overrides);
  }
  static Overrides make_traffic_overrides(const char* pattern, const char* size,
                                          Overrides extra_overrides = {}) {
    extra_overrides.insert(extra_overrides.end(), {"job.kind=traffic", std::format("job.pattern={}", pattern),
                                                   std::format("job.size={}", size)});
    return extra_overrides;
  }

  SimulateAnalysis run_simulation(const char* fabric, const Overrides& overrides,
                                  sim::EngineKind engine = sim::EngineKind::Packet) {
    const Scenario scenario = make_small_fat_tree(overrides);
    return simulate_scenario(scenario, design::find_fabric(scenario, fabric, {}), {.engine = engine},
                             warnings);
  }
  double simulate_job_seconds(const char* fabric, const Overrides& overrides,
                              sim::EngineKind engine = sim::EngineKind::Packet) {
    return to_seconds(run_simulation(fabric, overrides, engine).jobs[0].time);
  }

  /// Returns the flow durations in ascending order.
  std::vector<Duration> simulate_flow_durations(const char* fabric_name, std::vector<FlowListEntry> flows,
                                                const Overrides& overrides = {},
                                                sim::EngineKind engine = sim::EngineKind::Packet) {
    const Scenario scenario = make_small_fat_tree(overrides);
    const Fabric& fabric = design::find_fabric(scenario, fabric_name, {});
    const design::Network network(design::design_network(scenario, fabric, warnings));
    const FlowList flow_list{.flows = std::move(flows)};
    workload::FlowListSource source(flow_list);
    sim::Simulation(scenario, fabric, network, {.engine = engine}).run(source);
    std::vector<Duration> sorted_durations = source.get_flow_completion_times();
    std::ranges::sort(sorted_durations);
    return sorted_durations;
  }

  /// Returns the fraction of its uncontended rate that a flow achieves during a 7:1 incast between the same
  /// two leaves.
  double measure_victim_rate_fraction(const char* fabric, const Overrides& overrides = {}) {
    const FlowListEntry victim{15, 1, Bytes(4'000'000), microseconds(200)};
    std::vector<FlowListEntry> flows{victim};
    for (int from = 8; from < 15; ++from) flows.push_back({from, 0, Bytes(8'000'000)});
    return simulate_flow_durations(fabric, {victim}, overrides).front() /
           simulate_flow_durations(fabric, flows, overrides).front();
  }

  bench::BenchRow run_all_reduce_bench(const char* fabric, Bytes size, const Overrides& overrides = {}) {
    const Scenario scenario = make_small_fat_tree(overrides);
    return bench::run_bench(scenario, design::find_fabric(scenario, fabric, {}), Collective::AllReduce,
                            std::array{size}, {}, warnings)
        .rows[0];
  }

  Warnings warnings;
};

constexpr std::array kEngines{sim::EngineKind::Flow, sim::EngineKind::Packet};

TEST_F(Fabrics, SlingshotAndMrcProtectVictimFlowUnlikePfcAlone) {
  EXPECT_GT(measure_victim_rate_fraction("slingshot"), 0.9);
  EXPECT_GT(measure_victim_rate_fraction("mrc"), 0.9);
  // Disables congestion control and sets `pause_above` to 200 kB, an XOFF threshold that the 7:1 incast
  // exceeds.
  const Overrides pfc_only{"fabric.roce.congestion_control=none", "fabric.roce.pause_above=200kB"};
  EXPECT_LT(measure_victim_rate_fraction("roce", pfc_only), 0.3);
  EXPECT_LT(measure_victim_rate_fraction("slingshot", {"fabric.slingshot.congestion_control=none"}), 0.3);
}

TEST_F(Fabrics, SpectrumXAvoidsCollisionsAndControlsIncastWithoutPauses) {
  for (const sim::EngineKind engine : kEngines) {
    const Overrides permutation = make_traffic_overrides("permutation", "4MB");
    EXPECT_GT(simulate_job_seconds("roce-default", permutation, engine),
              1.5 * simulate_job_seconds("spectrum-x", permutation, engine));
  }
  const SimulateAnalysis incast =
      run_simulation("spectrum-x", make_traffic_overrides("incast", "8MB", {"job.senders=8"}));
  EXPECT_NEAR(to_seconds(incast.jobs[0].time) / (8 * 8e6 / 50e9), 1.03, 0.03);
  EXPECT_EQ(incast.network_totals.packets->pause_count + incast.network_totals.packets->retransmit_count, 0);
  EXPECT_LT(incast.network_totals.packets->latency_median, microseconds(15));
}

TEST_F(Fabrics, SpectrumXFallsBackToRoceWithOtherNics) {
  const Overrides permutation = make_traffic_overrides("permutation", "1MB");
  run_simulation("spectrum-x", permutation, sim::EngineKind::Flow);
  EXPECT_THAT(warnings.get_messages(), testing::Not(Contains(HasSubstrings("runs as"))));
  const Overrides other_nic = make_traffic_overrides("permutation", "1MB", {"fabric.spectrum-x.nic=thor-2"});
  for (const sim::EngineKind engine : kEngines)
    EXPECT_EQ(simulate_job_seconds("spectrum-x", other_nic, engine),
              simulate_job_seconds("roce", permutation, engine));
  EXPECT_THAT(warnings.get_messages(),
              Contains(HasSubstrings("spectrum-x needs bluefield-3", "With thor-2 it runs as roce")));

  const Scenario scenario = make_small_fat_tree(other_nic);
  const Fabric& fabric = design::find_fabric(scenario, "spectrum-x", {});
  EXPECT_EQ(fabric.find_part(PartKind::Switch, gigabits_per_second(400))->name, "sn5600");
  EXPECT_EQ(fabric.find_part(PartKind::Nic, gigabits_per_second(400))->name, "thor-2");
}

TEST_F(Fabrics, RejectsInvalidNicOrFallback) {
  const auto get_override_error = [](const char* override_text) {
    return get_error_message([&] { make_small_fat_tree({override_text}); });
  };
  EXPECT_THAT(get_override_error("fabric.roce.nic=qm9700"),
              HasSubstrings("is not a NIC that can run at 400"));
  EXPECT_THAT(get_override_error("fabric.roce.nic=cassini"),
              HasSubstrings("is not a NIC that can run at 400"));
  EXPECT_THAT(get_override_error("fabric.spectrum-x.fallback=rocee"), HasSubstrings("did you mean 'roce'"));
  EXPECT_THAT(get_error_message([] {
                make_small_fat_tree({"fabric.spectrum-x.nic=thor-2", "fabric.spectrum-x.fallback=ideal"});
              }),
              HasSubstrings("cannot serve as a fallback"));
  EXPECT_THAT(get_override_error("fabric.roce.needs_nics=thor-2"), HasSubstrings("fallback"));
  EXPECT_THAT(get_override_error("fabric.roce.sold_with=h1000"), HasSubstrings("did you mean 'h100'"));
}

TEST_F(Fabrics, MrcTrimsAtLastHopAndMarksOnlyUpstream) {
  const Overrides incast = make_traffic_overrides("incast", "2MB", {"job.senders=8"});
  const engine::PacketTotals packets = *run_simulation("mrc", incast).network_totals.packets;
  EXPECT_GT(packets.trim_count, 0);
  EXPECT_EQ(packets.ecn_mark_count + packets.pause_count + packets.drop_count, 0);
  EXPECT_GT(run_simulation("uec", incast).network_totals.packets->ecn_mark_count, 0);
  EXPECT_GT(
      run_simulation("mrc", make_traffic_overrides("permutation", "2MB", {"network.oversubscription=4"}))
          .network_totals.packets->ecn_mark_count,
      0);
}

TEST_F(Fabrics, EfaToleratesLossThatStallsRoce) {
  const auto measure_slowdown = [&](const char* fabric) {
    return simulate_job_seconds(fabric,
                                make_traffic_overrides("permutation", "8MB", {"network.loss=0.002"})) /
           simulate_job_seconds(fabric, make_traffic_overrides("permutation", "8MB"));
  };
  EXPECT_LT(measure_slowdown("efa"), 4);
  EXPECT_GT(measure_slowdown("roce"), 20);
}

TEST_F(Fabrics, PluginLatencyAppliesToEveryFabricCrossing) {
  // A tree all-reduce over four servers crosses the fabric four times, so a `plugin_latency` of 10 us adds 40
  // us.
  const Duration baseline_time = run_all_reduce_bench("infiniband", Bytes(8)).time;
  const Duration plugin_time =
      run_all_reduce_bench("infiniband", Bytes(8), {"fabric.infiniband.plugin_latency=10us"}).time;
  EXPECT_NEAR(to_microseconds(plugin_time - baseline_time), 40, 0.01);
  const Overrides rendezvous{"fabric.infiniband.plugin_eager_limit=1kB",
                             "fabric.infiniband.plugin_rendezvous=5us"};
  EXPECT_EQ(run_all_reduce_bench("infiniband", Bytes(8), rendezvous).time, baseline_time);
  EXPECT_NEAR(to_microseconds(run_all_reduce_bench("infiniband", kibibytes(2), rendezvous).time -
                              run_all_reduce_bench("infiniband", kibibytes(2)).time),
              20, 0.01);
  EXPECT_GT(run_all_reduce_bench("efa", Bytes(8)).time, baseline_time * 1.5);
}

TEST_F(Fabrics, ReportedLatencyAffectsOnlyAlgorithmSelection) {
  const Overrides high_reported_latency{"fabric.infiniband.plugin_reported_latency=500us"};
  EXPECT_EQ(run_all_reduce_bench("infiniband", Bytes(8), high_reported_latency).time,
            run_all_reduce_bench("infiniband", Bytes(8)).time);
  const Overrides large_cluster{"cluster.gpus=128"};
  EXPECT_EQ(run_all_reduce_bench("infiniband", gibibytes(16), large_cluster).selection.algorithm,
            Algorithm::Ring);
  EXPECT_NE(run_all_reduce_bench("infiniband", gibibytes(16), {large_cluster[0], high_reported_latency[0]})
                .selection.algorithm,
            Algorithm::Ring);
}

TEST_F(Fabrics, UserSettingsOverridePluginAndNicDefaults) {
  const auto get_reported_latency = [](const Overrides& overrides) {
    const Scenario scenario = make_small_fat_tree(overrides);
    return design::find_fabric(scenario, "efa", {}).host_stack.plugin.reported_latency;
  };
  EXPECT_EQ(get_reported_latency({"cluster.nic_rate=100Gb/s"}), microseconds(75));
  EXPECT_EQ(get_reported_latency({}), microseconds(35));
  EXPECT_EQ(get_reported_latency({"fabric.efa.plugin_reported_latency=1us"}), microseconds(1));

  const auto measure_time = [&](const char* override_text) {
    return run_all_reduce_bench("efa", gibibytes(1), {"nccl.algo=Ring", "nccl.proto=Simple", override_text})
        .time;
  };
  EXPECT_EQ(measure_time("nccl.buffsize=256KiB"), measure_time("fabric.efa.plugin_buffsize=256KiB"));
  EXPECT_GT(measure_time("nccl.buffsize=256KiB"), measure_time("nccl.buffsize=8MiB") * 2);
}

TEST_F(Fabrics, CoreRateLimitsSocketAndCoreCountLimitsServer) {
  const auto measure_gbps = [&](const Overrides& overrides, sim::EngineKind engine) {
    return 8 * 0.04 /
           to_seconds(simulate_flow_durations("tcp", {{0, 8, Bytes(40'000'000)}}, overrides, engine).front());
  };
  for (const sim::EngineKind engine : kEngines) {
    EXPECT_NEAR(measure_gbps({"fabric.tcp.qps=1"}, engine), 40, 1.5) << get_enum_name(engine);
    // 32 cores at 40 Gb/s each, shared by 8 NICs in both directions, limit each NIC to 80 Gb/s.
    EXPECT_NEAR(measure_gbps({}, engine), 80, 4) << get_enum_name(engine);
    EXPECT_NEAR(measure_gbps({"fabric.tcp.network_cores=8"}, engine), 20, 1) << get_enum_name(engine);
    EXPECT_GT(measure_gbps({"fabric.tcp.kernel_bypass=true"}, engine), 300) << get_enum_name(engine);
  }
}

TEST_F(Fabrics, TcpFillsSwitchBufferUntilPacketsDrop) {
  const Overrides incast =
      make_traffic_overrides("incast", "16MB", {"job.senders=8", "fabric.tcp.switch_buffer=8MB"});
  const engine::PacketTotals packets = *run_simulation("tcp", incast).network_totals.packets;
  EXPECT_GT(packets.drop_count, 0);
  EXPECT_EQ(packets.pause_count + packets.ecn_mark_count, 0);
  EXPECT_GT(packets.latency_median, microseconds(60));
}

TEST_F(Fabrics, KernelStackUsesCoresAndBypassUsesOnlyPollingCores) {
  const Overrides all_gather{"job.kind=collective", "job.op=all_gather", "job.size=1GiB"};
  const SimulateAnalysis tcp_result = run_simulation("tcp", all_gather, sim::EngineKind::Flow);
  const double core_seconds = 2 * tcp_result.network_totals.payload_bytes / 5e9;
  EXPECT_NEAR(tcp_result.host_cpu.kernel_cores, core_seconds / 4 / to_seconds(tcp_result.jobs[0].time), 1e-6);
  EXPECT_THAT(tcp_result.host_cpu.kernel_cores, testing::AllOf(testing::Gt(20), testing::Le(32)));
  const HostCpuUsage bypass = run_simulation("roce", all_gather, sim::EngineKind::Flow).host_cpu;
  EXPECT_EQ(bypass.kernel_cores, 0);
  EXPECT_NEAR(bypass.polling_cores, 8, 0.01);
  EXPECT_EQ(run_simulation("ideal", all_gather, sim::EngineKind::Flow).host_cpu.get_total_cores(), 0);
}

TEST_F(Fabrics, FlowAndPacketEnginesAgreeOnEachFabric) {
  const Overrides all_gather{"job.kind=collective", "job.op=all_gather", "job.size=64MiB"};
  for (const char* fabric : {"spectrum-x", "mrc", "efa", "slingshot", "tcp"})
    EXPECT_NEAR(simulate_job_seconds(fabric, all_gather, sim::EngineKind::Flow) /
                    simulate_job_seconds(fabric, all_gather),
                1, 0.2)
        << fabric;
}

TEST_F(Fabrics, NonMinimalRoutingOffloadsSaturatedDragonflyLinks) {
  const auto measure_time = [&](const char* placement) {
    return simulate_job_seconds(
        "slingshot",
        {"cluster.gpus=512", "network.topology=dragonfly", placement, "part.slingshot-400-switch.ports=64",
         "job.kind=collective", "job.op=all_reduce", "job.size=32MiB"},
        sim::EngineKind::Flow);
  };
  // The packet engine gives a scattered-to-packed time ratio of 1.006.
  EXPECT_NEAR(measure_time("network.placement=scattered") / measure_time("network.placement=packed"), 1,
              0.05);
}

}  // namespace
}  // namespace fabricast::simulate
