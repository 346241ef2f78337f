// Each test injects one cause and expects the explanation to report only that cause and its location.
#include <gmock/gmock.h>

#include <format>
#include <numeric>

#include "base/strings.hpp"
#include "support/small_cluster.hpp"
#include "support/temporary_directory.hpp"

namespace fabricast::explain {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

class ExplanationTest : public SmallCluster {
 protected:
  simulate::SimulateAnalysis simulate_with_explanation(
      const char* fabric, const KeyOverrides& keys, sim::EngineKind engine,
      simulate::ExplainLevel level = simulate::ExplainLevel::Summary, int thread_count = 1) {
    const Scenario scenario = make_scenario(KeyOverrides{"network.topology=fat-tree"} + keys);
    return simulate::simulate_scenario(scenario, design::find_fabric(scenario, fabric, {}),
                                       {.thread_count = thread_count, .engine = engine}, warnings,
                                       {.explain_level = level});
  }
  Explanation get_explanation(const char* fabric, const KeyOverrides& keys, sim::EngineKind engine,
                              simulate::ExplainLevel level = simulate::ExplainLevel::Summary) {
    return simulate_with_explanation(fabric, keys, engine, level).explanations.at(0);
  }

  /// Formats each cause with its locations, for example "incast at nic0".
  static KeyOverrides format_causes(const Explanation& explanation) {
    KeyOverrides causes;
    for (const SlowdownCause& cause : explanation.causes)
      causes.push_back(std::format("{} at {}", get_enum_name(cause.kind),
                                   cause.locations.empty() ? "all links" : join(cause.locations, ", ")));
    return causes;
  }
  static KeyOverrides format_flow_endpoints(const std::vector<NamedFlow>& flows) {
    KeyOverrides endpoints;
    for (const NamedFlow& flow : flows) endpoints.push_back(flow.from + ">" + flow.to);
    std::ranges::sort(endpoints);
    return endpoints;
  }

  KeyOverrides make_flow_file_keys(const std::vector<std::pair<int, int>>& pairs,
                                   int size = 1'000'000) const {
    std::string text = std::format("Nodes 32\nConnections {}\n", pairs.size());
    for (const auto& [from, to] : pairs) text += std::format("{}->{} start 0 size {}\n", from, to, size);
    return {"cluster.gpus=32", "job.kind=traffic",
            "job.file=" + temporary_directory.write_file("flows.cm", text).string()};
  }

  TemporaryDirectory temporary_directory;
  /// Permutation traffic on four leaves of eight NICs each and two spines, with four cables from each leaf to
  /// each spine.
  const KeyOverrides permutation_overrides = make_traffic_overrides("permutation", "1MB", 32);
  const KeyOverrides training_overrides{"cluster.gpus=32",
                                        "job.model=llama-3.1-8b",
                                        "job.global_batch=32",
                                        "job.tp=2",
                                        "job.pp=4",
                                        "job.vpp=1",
                                        "job.cp=1",
                                        "job.micro_batch=1",
                                        "job.recompute=none",
                                        "job.sharding=zero1"};
};

TEST_F(ExplanationTest, HealthyRunHasNoCauses) {
  for (const sim::EngineKind engine : kEngineKinds) {
    for (const char* fabric : {"infiniband", "roce", "uec"}) {
      for (const KeyOverrides& keys : {permutation_overrides, make_traffic_overrides("alltoall", "16KB", 32),
                                       make_collective_overrides("all_reduce", "2MB", 32)})
        EXPECT_THAT(format_causes(get_explanation(fabric, keys, engine)), IsEmpty())
            << fabric << " " << keys[2] << " " << get_enum_name(engine);
    }
  }
  EXPECT_THAT(format_causes(get_explanation("infiniband", training_overrides, sim::EngineKind::Flow)),
              IsEmpty());
  EXPECT_THAT(format_causes(get_explanation("ideal", training_overrides, sim::EngineKind::Flow)), IsEmpty());
}

TEST_F(ExplanationTest, ReportsSpuriousRetransmissionsFromGoBackNReordering) {
  const KeyOverrides keys = make_traffic_overrides("permutation", "4MB", 32) +
                            KeyOverrides{"fabric.roce.load_balancing=adaptive", "fabric.roce.qps=1"};
  EXPECT_THAT(format_causes(get_explanation("roce", keys, sim::EngineKind::Packet)),
              testing::Contains("needless-resends at all links"));
}

TEST_F(ExplanationTest, RanksCapacityShortageAboveHashCollisions) {
  const auto get_first_cause = [&](const KeyOverrides& shortage_keys) {
    return get_enum_name(get_explanation("roce", permutation_overrides + shortage_keys, sim::EngineKind::Flow)
                             .causes.at(0)
                             .kind);
  };
  EXPECT_EQ(get_first_cause({"network.oversubscription=4"}), "oversubscription");
  EXPECT_EQ(get_first_cause({"fault.kind=switch-down", "fault.where=spine1"}), "dead-link");
}

TEST_F(ExplanationTest, OmitsFaultsThatAffectNoTraffic) {
  for (const sim::EngineKind engine : kEngineKinds) {
    for (const KeyOverrides& fault :
         {KeyOverrides{"fault.kind=slow-link", "fault.where=nic9", "fault.slowdown=4"},
          KeyOverrides{"fault.kind=slow-link", "fault.where=nic0", "fault.slowdown=4", "fault.at=1s"},
          KeyOverrides{"fault.kind=link-down", "fault.where=leaf1:spine0"},
          KeyOverrides{"fault.kind=pause-storm", "fault.where=nic9", "fault.duration=10us"},
          KeyOverrides{"fault.kind=bit-errors", "fault.where=nic9", "fault.bit_error_rate=1e-5"}})
      EXPECT_THAT(format_causes(get_explanation("roce", make_flow_file_keys({{0, 31}}) + fault, engine)),
                  IsEmpty())
          << fault[0];
  }
}

TEST_F(ExplanationTest, ReportsHashCollisionWithCollidingFlows) {
  // Eight flows hash onto one leaf's eight uplinks. Each destination leaf receives at most three flows.
  const KeyOverrides keys =
      make_flow_file_keys({{0, 8}, {1, 9}, {2, 10}, {3, 16}, {4, 17}, {5, 18}, {6, 24}, {7, 25}}) +
      KeyOverrides{"fabric.roce-default.congestion_control=none"};
  const Explanation packet_explanation =
      get_explanation("roce-default", keys, sim::EngineKind::Packet, simulate::ExplainLevel::FileExport);
  for (const sim::EngineKind engine : kEngineKinds) {
    const Explanation explanation = get_explanation("roce-default", keys, engine);
    const HotLink& hottest_link = explanation.hot_links.at(0);
    EXPECT_THAT(format_causes(explanation), ElementsAre("hash-collision at " + hottest_link.name));
    EXPECT_GE(hottest_link.flow_count, 2);
    const auto& evidence = std::get<CongestedLinkEvidence>(explanation.causes.at(0).evidence);
    EXPECT_EQ(evidence.flow_count, hottest_link.flow_count);
    EXPECT_EQ(evidence.parallel_link_count, 8);
    // The packet engine's `wire_bytes` on `hottest_link` must equal `flow_count` x 1.02 MB and be the maximum
    // over all links.
    const ExplanationDetail& detail = *packet_explanation.detail;
    const double bytes =
        detail.links[network::resolve_link_name(detail.topology, hottest_link.name, {})].wire_bytes;
    EXPECT_NEAR(bytes / 1.02e6, static_cast<double>(hottest_link.flow_count), 0.1);
    EXPECT_NEAR(bytes, std::ranges::max(detail.links, {}, &engine::LinkStats::wire_bytes).wire_bytes, 5e4);
    EXPECT_NEAR(to_microseconds(*explanation.causes[0].attributed_time),
                20.4 * static_cast<double>(hottest_link.flow_count - 1), 2);
    EXPECT_THAT(format_causes(get_explanation("uec", keys, engine)), IsEmpty());
  }
}

TEST_F(ExplanationTest, ReportsIncastAtReceiver) {
  const KeyOverrides keys = make_flow_file_keys({{1, 0}, {8, 0}, {9, 0}, {16, 0}, {17, 0}, {24, 0}, {2, 3}});
  for (const sim::EngineKind engine : kEngineKinds) {
    for (const char* fabric : {"infiniband", "roce", "roce-default", "uec"}) {
      const Explanation explanation = get_explanation(fabric, keys, engine);
      EXPECT_THAT(format_causes(explanation), ElementsAre("incast at nic0"))
          << fabric << " " << get_enum_name(engine);
      EXPECT_EQ(explanation.hot_links.at(0).name, "leaf0:nic0");
      EXPECT_THAT(
          format_flow_endpoints(explanation.hot_links[0].flows),
          ElementsAre("nic16>nic0", "nic17>nic0", "nic1>nic0", "nic24>nic0", "nic8>nic0", "nic9>nic0"));
      const SlowFlow& slowest = explanation.slowest_flows.at(0);
      EXPECT_EQ(std::ranges::max(slowest.hops, {}, &SlowFlow::Hop::bottleneck_or_queueing_time).link_name,
                "leaf0:nic0")
          << fabric;
    }
  }
}

TEST_F(ExplanationTest, DistinguishesOversubscriptionFromCollision) {
  const KeyOverrides keys = permutation_overrides + KeyOverrides{"network.oversubscription=3"};
  for (const sim::EngineKind engine : kEngineKinds)
    EXPECT_THAT(format_causes(get_explanation("uec", keys, engine)),
                ElementsAre(testing::StartsWith("oversubscription at ")));
}

TEST_F(ExplanationTest, ReportsOverloadWithInitiallySaturatedSenders) {
  const KeyOverrides keys = make_traffic_overrides("alltoall", "32KB", 48);
  for (const sim::EngineKind engine : kEngineKinds) {
    const simulate::SimulateAnalysis result =
        simulate_with_explanation("infiniband", keys + KeyOverrides{"network.oversubscription=3"}, engine);
    ASSERT_THAT(format_causes(result.explanations[0]),
                ElementsAre(testing::StartsWith("oversubscription at ")));
    const Duration time_difference =
        result.jobs[0].time - simulate_with_explanation("infiniband", keys, engine).jobs[0].time;
    EXPECT_NEAR(*result.explanations[0].causes[0].attributed_time / time_difference, 1, 0.15)
        << get_enum_name(engine);
  }
}

TEST_F(ExplanationTest, IgnoresBusyLinkWhenLibraryIsBottleneck) {
  const KeyOverrides keys =
      make_collective_overrides("all_gather", "64MB", 64) + KeyOverrides{"network.placement=scattered"};
  const simulate::SimulateAnalysis oversubscribed = simulate_with_explanation(
      "infiniband", keys + KeyOverrides{"network.oversubscription=3"}, sim::EngineKind::Packet);
  ASSERT_NEAR(oversubscribed.jobs[0].time /
                  simulate_with_explanation("infiniband", keys, sim::EngineKind::Packet).jobs[0].time,
              1, 0.02);
  EXPECT_THAT(format_causes(oversubscribed.explanations[0]), IsEmpty());
}

TEST_F(ExplanationTest, CollisionCostIncludesBackoff) {
  for (const KeyOverrides& keys :
       {make_traffic_overrides("permutation", "2MB", 32), make_collective_overrides("alltoall", "4MB", 32)}) {
    const simulate::SimulateAnalysis result =
        simulate_with_explanation("roce-default", keys, sim::EngineKind::Packet);
    const Duration time_difference =
        result.jobs[0].time -
        simulate_with_explanation("spectrum-x", keys, sim::EngineKind::Packet).jobs[0].time;
    const SlowdownCause& cause = result.explanations[0].causes.at(0);
    EXPECT_EQ(cause.kind, CauseKind::HashCollision);
    EXPECT_NEAR(*cause.attributed_time / time_difference, 1, 0.1) << keys[2];
  }
}

TEST_F(ExplanationTest, ReportsEcnMarksWithoutOverloadAsBackoff) {
  // A 300 kB flow overlaps the start of a 4 MB flow, and the resulting ECN marks cause the 4 MB flow to back
  // off.
  const KeyOverrides low_ecn_keys{"fabric.roce-default.ecn_min=1kB", "fabric.roce-default.ecn_max=2kB",
                                  "fabric.roce-default.ecn_probability=1"};
  const std::string file = "Nodes 32\nConnections 2\n1->0 start 0 size 4000000\n2->0 start 0 size 300000\n";
  const KeyOverrides keys{"cluster.gpus=32", "job.kind=traffic",
                          "job.file=" + temporary_directory.write_file("two.cm", file).string()};
  EXPECT_THAT(format_causes(get_explanation("roce-default", keys + low_ecn_keys, sim::EngineKind::Packet)),
              ElementsAre("backoff at leaf0:nic0"));
}

TEST_F(ExplanationTest, ReportsIdlePortsWithSingleQueuePair) {
  const KeyOverrides keys =
      make_traffic_overrides("permutation", "1MB", 32) + KeyOverrides{"network.topology=multi-plane"};
  for (const sim::EngineKind engine : kEngineKinds) {
    const simulate::SimulateAnalysis single_qp = simulate_with_explanation("roce-default", keys, engine);
    const simulate::SimulateAnalysis multi_qp = simulate_with_explanation("roce", keys, engine);
    ASSERT_THAT(format_causes(single_qp.explanations[0]),
                ElementsAre(testing::StartsWith("idle-ports at nic")));
    EXPECT_THAT(format_causes(multi_qp.explanations[0]), IsEmpty());
    EXPECT_NEAR(*single_qp.explanations[0].causes[0].attributed_time /
                    (single_qp.jobs[0].time - multi_qp.jobs[0].time),
                1, 0.05);
  }
}

TEST_F(ExplanationTest, AttributesTimeoutsToPacketLoss) {
  const simulate::SimulateAnalysis result = simulate_with_explanation(
      "roce",
      permutation_overrides +
          KeyOverrides{"fault.kind=bit-errors", "fault.where=nic3", "fault.bit_error_rate=5e-6"},
      sim::EngineKind::Packet);
  ASSERT_GT(result.network_totals.packets->timeout_count, 0);
  const SlowdownCause& cause = result.explanations[0].causes.at(0);
  EXPECT_EQ(cause.kind, CauseKind::Loss);
  EXPECT_NEAR(*cause.attributed_time / (result.jobs[0].time - result.fault_effects->healthy_times[0]), 1,
              0.02);
}

TEST_F(ExplanationTest, ReportsSlowLinkWithAchievedRate) {
  for (const sim::EngineKind engine : kEngineKinds) {
    for (const auto& [fabric, link] :
         {std::pair("roce", "leaf0:spine1"), {"uec", "leaf2:spine0:3"}, {"infiniband", "nic3:leaf0"}}) {
      const Explanation explanation =
          get_explanation(fabric,
                          permutation_overrides + KeyOverrides{"fault.kind=slow-link", "fault.rate=100Gb/s",
                                                               std::string("fault.where=") + link},
                          engine);
      ASSERT_THAT(format_causes(explanation), ElementsAre(std::string("slow-link at ") + link))
          << fabric << " " << get_enum_name(engine);
      const auto& evidence = std::get<SlowLinkEvidence>(explanation.causes[0].evidence);
      EXPECT_NEAR(evidence.achieved_rate / evidence.nominal_rate, 0.25, 0.001);
    }
    const simulate::SimulateAnalysis result = simulate_with_explanation(
        "infiniband",
        make_flow_file_keys({{0, 31}}) +
            KeyOverrides{"fault.kind=slow-link", "fault.where=nic0", "fault.slowdown=4"},
        engine);
    EXPECT_NEAR(*result.explanations[0].causes.at(0).attributed_time /
                    (result.jobs[0].time - result.fault_effects->healthy_times[0]),
                1, 0.03);
  }
}

TEST_F(ExplanationTest, PausingNicIsPauseTreeRoot) {
  // nic8 also sends to nic1, so both of its flows are paused. nic16 sends to nic17 on an unaffected leaf.
  const KeyOverrides keys = make_flow_file_keys({{8, 0}, {8, 1}, {16, 17}}, 4'000'000) +
                            KeyOverrides{"fault.kind=pause-storm", "fault.where=nic0", "fault.duration=500us",
                                         "fabric.roce.pause_above=64KB"};
  for (const auto& [fabric, uses_credits] : {std::pair("roce", false), {"infiniband", true}}) {
    EXPECT_THAT(format_causes(get_explanation(fabric, keys, sim::EngineKind::Flow)),
                ElementsAre("pausing-nic at nic0"))
        << fabric;
    const Explanation explanation = get_explanation(fabric, keys, sim::EngineKind::Packet);
    ASSERT_THAT(format_causes(explanation), ElementsAre("pausing-nic at nic0")) << fabric;
    const PauseTree& tree = explanation.pause_trees.at(0);
    EXPECT_EQ(tree.root_link_name, "leaf0:nic0");
    EXPECT_EQ(tree.root_state, PauseRootState::PausedByNic);
    EXPECT_EQ(tree.uses_credits, uses_credits);
    EXPECT_EQ(tree.branches.at(0).parent_link_name, "leaf0:nic0");
    const auto sender = std::ranges::find(tree.branches, "nic8:leaf1", &PauseTree::Branch::link_name);
    ASSERT_NE(sender, tree.branches.end()) << fabric;
    EXPECT_EQ(sender->depth, 3);
    EXPECT_THAT(format_flow_endpoints(tree.victims), ElementsAre("nic8>nic1")) << fabric;
  }
  for (const sim::EngineKind engine : kEngineKinds) {
    const Explanation lossy = get_explanation("uec", keys, engine);
    EXPECT_THAT(format_causes(lossy), ElementsAre("pausing-nic at nic0"));
    EXPECT_THAT(lossy.pause_trees, IsEmpty());
  }
}

TEST_F(ExplanationTest, TracesCreditStallsToIncast) {
  const Explanation explanation = get_explanation(
      "infiniband", make_flow_file_keys({{8, 0}, {9, 0}, {16, 0}, {24, 0}, {8, 1}}, 4'000'000),
      sim::EngineKind::Packet);
  EXPECT_THAT(format_causes(explanation), ElementsAre("incast at nic0"));
  ASSERT_EQ(explanation.pause_trees.size(), 1);
  EXPECT_EQ(explanation.pause_trees[0].root_link_name, "leaf0:nic0");
  EXPECT_EQ(explanation.pause_trees[0].root_state, PauseRootState::Congested);
  EXPECT_EQ(explanation.pause_trees[0].root_flow_count, 4);
  EXPECT_THAT(format_flow_endpoints(explanation.pause_trees[0].victims), ElementsAre("nic8>nic1"));
}

TEST_F(ExplanationTest, ReportsStragglerOnCriticalPath) {
  const simulate::SimulateAnalysis result = simulate_with_explanation(
      "infiniband",
      training_overrides + KeyOverrides{"fault.kind=slow-gpu", "fault.where=gpu29", "fault.slowdown=1.5"},
      sim::EngineKind::Flow);
  const Explanation& explanation = result.explanations[0];
  ASSERT_THAT(format_causes(explanation), ElementsAre("straggler at gpu28 to gpu29"));
  EXPECT_THAT(explanation.paths.at(0).busiest_rank_group, testing::HasSubstr("on gpu28 to gpu29"));
  // The last pipeline stage is the bottleneck, so its entire delay adds to the step time.
  EXPECT_NEAR(
      *explanation.causes[0].attributed_time / (result.jobs[0].time - result.fault_effects->healthy_times[0]),
      1, 0.03);

  const KeyOverrides periodic_keys = make_collective_overrides("all_reduce", "1MB", 16) +
                                     KeyOverrides{"job.times=3", "job.gap=100us", "fault.kind=slow-node",
                                                  "fault.where=node1", "fault.slowdown=2"};
  for (const sim::EngineKind engine : kEngineKinds)
    EXPECT_THAT(format_causes(get_explanation("infiniband", periodic_keys, engine)),
                ElementsAre(testing::StartsWith("straggler at gpu")));
}

TEST_F(ExplanationTest, ReportsLossPerCableOrFabricWide) {
  for (const sim::EngineKind engine : kEngineKinds) {
    for (const char* fabric : {"infiniband", "roce", "uec"}) {
      EXPECT_THAT(
          format_causes(get_explanation(
              fabric,
              permutation_overrides + KeyOverrides{"fault.kind=bit-errors", "fault.where=leaf0:spine1",
                                                   "fault.bit_error_rate=1e-6"},
              engine)),
          ElementsAre("loss at leaf0:spine1"))
          << fabric << " " << get_enum_name(engine);
      EXPECT_THAT(format_causes(get_explanation(
                      fabric, permutation_overrides + KeyOverrides{"network.loss=0.005"}, engine)),
                  ElementsAre("loss at all links"))
          << fabric << " " << get_enum_name(engine);
    }
  }
}

TEST_F(ExplanationTest, DetectsFailedLinkFromDropsOrReroutedTraffic) {
  const KeyOverrides link_down_keys{"fault.kind=link-down", "fault.where=leaf0:spine1"};
  const KeyOverrides saturating_flow_keys =
      make_flow_file_keys({{0, 8}, {1, 9}, {2, 10}, {3, 11}, {4, 16}, {5, 17}, {6, 24}, {7, 25}});
  for (const sim::EngineKind engine : kEngineKinds) {
    EXPECT_THAT(format_causes(get_explanation(
                    "uec", permutation_overrides + link_down_keys + KeyOverrides{"fault.at=5us"}, engine)),
                ElementsAre("dead-link at leaf0:spine1"));
    EXPECT_THAT(format_causes(get_explanation("infiniband", saturating_flow_keys + link_down_keys, engine)),
                ElementsAre("dead-link at leaf0:spine1"));
    EXPECT_THAT(format_causes(get_explanation("roce", saturating_flow_keys + link_down_keys, engine)),
                testing::Contains("dead-link at leaf0:spine1"));
    EXPECT_THAT(
        format_causes(get_explanation(
            "infiniband", saturating_flow_keys + KeyOverrides{"fault.kind=switch-down", "fault.where=spine1"},
            engine)),
        ElementsAre("dead-link at spine1"));
  }
}

TEST_F(ExplanationTest, CriticalPathCoversStepContiguously) {
  const simulate::SimulateAnalysis result = simulate_with_explanation(
      "roce", training_overrides, sim::EngineKind::Flow, simulate::ExplainLevel::FileExport);
  const CriticalPath& path = result.explanations[0].paths.at(0);
  Time current_time;
  for (const CriticalPathInterval& interval : path.intervals)
    EXPECT_EQ(interval.start, std::exchange(current_time, interval.end));
  EXPECT_EQ(current_time.get_elapsed(), result.jobs[0].time);
  Duration sum;
  for (const CriticalPath::Component& part : path.components) sum += part.total_time;
  EXPECT_EQ(sum, result.jobs[0].time);
  // Pipeline fill and drain pass through all four stages.
  EXPECT_GE(path.rank_group_count, 4);
  EXPECT_GE(std::ranges::find(path.components, "pp", &CriticalPath::Component::name)->transfer_count, 6);
}

TEST_F(ExplanationTest, HopDelaysSumToPacketLatency) {
  const simulate::SimulateAnalysis result = simulate_with_explanation(
      "infiniband", make_flow_file_keys({{1, 0}, {2, 0}}, 8'000'000), sim::EngineKind::Packet);
  const SlowFlow& flow = result.explanations[0].slowest_flows.at(0);
  ASSERT_EQ(flow.hops.size(), 2);
  Duration sum;
  for (const SlowFlow::Hop& hop : flow.hops) sum += hop.link_delay + hop.bottleneck_or_queueing_time;
  EXPECT_NEAR(sum / result.network_totals.packets->latency_median, 1, 0.06);
  EXPECT_GE(flow.hops[1].max_queueing_delay, flow.hops[1].bottleneck_or_queueing_time);
  EXPECT_GT(flow.hops[0].blocked_time, flow.max_duration * 0.3);
}

TEST_F(ExplanationTest, SamplesSumToLinkBytes) {
  for (const sim::EngineKind engine : kEngineKinds) {
    const Explanation explanation = get_explanation("infiniband", make_flow_file_keys({{8, 0}, {16, 0}}),
                                                    engine, simulate::ExplainLevel::FileExport);
    const ExplanationDetail& detail = *explanation.detail;
    EXPECT_NEAR(detail.links[network::resolve_link_name(detail.topology, "leaf0:nic0", {})].wire_bytes,
                2.02e6, 2e4);
    ASSERT_THAT(detail.link_time_series, testing::Not(IsEmpty()));
    for (const ExplanationDetail::LinkTimeSeries& series : detail.link_time_series) {
      EXPECT_NEAR(std::reduce(series.samples.sent_bytes.begin(), series.samples.sent_bytes.end()),
                  detail.links[network::resolve_link_name(detail.topology, series.link_name, {})].wire_bytes,
                  1);
      EXPECT_LE(std::ranges::max(series.samples.sent_bytes),
                (series.link_rate * detail.sample_period).to_double() + 2);
      EXPECT_EQ(series.samples.queued_bytes.size(),
                engine == sim::EngineKind::Packet ? series.samples.sent_bytes.size() : 0);
    }
  }
}

TEST_F(ExplanationTest, TelemetryDoesNotAffectResults) {
  const KeyOverrides faults{"fault.1.kind=link-down", "fault.1.where=leaf0:spine1", "fault.1.at=5us",
                            "fault.2.kind=slow-link", "fault.2.slowdown=3",         "network.loss=0.001"};
  for (const sim::EngineKind engine : kEngineKinds) {
    for (const char* fabric : {"infiniband", "roce-default"}) {
      for (const KeyOverrides& keys :
           {permutation_overrides + faults, make_collective_overrides("alltoall", "256KB", 32)}) {
        const simulate::SimulateAnalysis without_telemetry =
            simulate_with_explanation(fabric, keys, engine, simulate::ExplainLevel::Off);
        const simulate::SimulateAnalysis with_telemetry =
            simulate_with_explanation(fabric, keys, engine, simulate::ExplainLevel::FileExport, 2);
        EXPECT_THAT(without_telemetry.explanations, IsEmpty());
        EXPECT_EQ(without_telemetry.jobs[0].time, with_telemetry.jobs[0].time);
        EXPECT_EQ(without_telemetry.network_totals, with_telemetry.network_totals);
        EXPECT_EQ(with_telemetry.explanations[0].simulated_time, without_telemetry.simulated_time);
      }
    }
  }
}

TEST_F(ExplanationTest, TelemetryRespectsLimits) {
  const engine::TelemetryLimits limits{
      .max_flows = 100, .max_path_segments = 64, .max_spans = 500, .max_histograms = 1, .sample_count = 10};
  const auto explain_with_limits = [&](const KeyOverrides& keys, const engine::TelemetryLimits& run_limits) {
    const Scenario scenario = make_scenario(keys);
    const Fabric& fabric = design::find_fabric(scenario, "infiniband", {});
    const design::Network network(design::design_network(scenario, fabric, warnings));
    const sim::RunSettings settings{
        .records_telemetry = true,
        .telemetry_focus = engine::TelemetryFocus{seconds(1), {network::LinkId(0)}},
        .telemetry_limits = run_limits};
    // explain_run() reads `result.recording` after the temporary Simulation and its jobs are destroyed.
    const sim::SimulationResult result =
        sim::Simulation(scenario, fabric, network, settings).run(sim::prepare_jobs(scenario, warnings));
    return explain_run(result);
  };

  const Explanation all_to_all = explain_with_limits(make_traffic_overrides("alltoall", "16KB", 32), limits);
  EXPECT_LE(all_to_all.detail->flows.size(), limits.max_flows + 1);
  EXPECT_TRUE(all_to_all.flows_truncated);
  EXPECT_EQ(all_to_all.latencies.at(0).sample_count, 32 * 31);
  EXPECT_EQ(all_to_all.slowest_flows.at(0).max_duration, all_to_all.latencies[0].max_latency);
  EXPECT_EQ(all_to_all.detail->link_time_series.at(0).samples.sent_bytes.size(), limits.sample_count);

  const KeyOverrides large_batch_keys = training_overrides + KeyOverrides{"job.global_batch=256"};
  const Explanation complete = explain_with_limits(large_batch_keys, {});
  const Explanation truncated = explain_with_limits(large_batch_keys, limits);
  EXPECT_GT(complete.detail->spans.size(), limits.max_spans);
  EXPECT_LE(truncated.detail->spans.size(), limits.max_spans);
  EXPECT_TRUE(truncated.detail->spans_truncated);
  EXPECT_EQ(truncated.latencies.size(), 1);
  EXPECT_EQ(complete.paths[0].truncated_time, Duration());
  EXPECT_GT(truncated.paths[0].truncated_time, Duration());
  EXPECT_LE(truncated.paths[0].intervals.size(), 2 * limits.max_path_segments + 1);
  // The intervals of `truncated` and `compacted` must be a suffix of those of `complete`, regardless of the
  // number of garbage collections.
  const Explanation compacted = explain_with_limits(large_batch_keys, {.max_path_segments = 1200});
  for (const Explanation* part : {&truncated, &compacted}) {
    const std::vector<CriticalPathInterval>& intervals = part->paths[0].intervals;
    ASSERT_THAT(intervals, testing::Not(IsEmpty()));
    EXPECT_TRUE(std::equal(intervals.rbegin(), intervals.rend(), complete.paths[0].intervals.rbegin(),
                           [](const CriticalPathInterval& a, const CriticalPathInterval& b) {
                             return a.start == b.start && a.participants == b.participants;
                           }));
  }
}

}  // namespace
}  // namespace fabricast::explain
