#include <gmock/gmock.h>

#include <format>

#include "analysis/compare/compare.hpp"
#include "analysis/measure/measure.hpp"
#include "analysis/simulate/simulate.hpp"
#include "base/random.hpp"
#include "support/decision_codes.hpp"
#include "support/error_matchers.hpp"
#include "support/scenarios.hpp"
#include "support/temporary_directory.hpp"
#include "support/trace_fixtures.hpp"
#include "workload/replay/data_parallel_scaling.hpp"
#include "workload/replay/validity_checks.hpp"

namespace fabricast::measure {
namespace {

class TraceStudyTest : public testing::Test {
 protected:
  void add_rank_trace(const KinetoFixture& rank) {
    directory.write_file(std::format("{}.json", file_count++), rank.to_json());
  }

  MeasureResult run_measure(int domain_size) {
    return measure_trace({.paths = {directory.get_path()}, .domain_size = domain_size}, warnings);
  }

  Scenario make_replay_scenario(int gpu_count, std::vector<std::string_view> settings = {}) const {
    const std::string file = "job.file=" + directory.get_path().string();
    const std::string size = std::format("cluster.gpus={}", gpu_count);
    settings.insert(settings.end(), {"job.kind=trace", file, size});
    return load_test_scenario(settings);
  }
  simulate::SimulateAnalysis run_simulate(const Scenario& scenario, std::string_view fabric = "infiniband",
                                          sim::EngineKind engine = sim::EngineKind::Flow) {
    return simulate::simulate_scenario(scenario, design::find_fabric(scenario, fabric, {}),
                                       {.thread_count = 1, .engine = engine}, warnings);
  }
  /// Returns the step time and the transfer time, in us, of a replay on 16 GPUs with 5 Gb/s NICs, at which a
  /// 40 MB all-reduce takes longer than the compute that overlaps it.
  std::pair<double, double> simulate_slow_fabric_us() {
    const simulate::JobResult job =
        run_simulate(make_replay_scenario(16, {"cluster.nic_rate=5Gb/s"})).jobs.at(0);
    return {to_microseconds(job.time), to_microseconds(job.communicator_sets.at(0).busy_time)};
  }

  TemporaryDirectory directory;
  int file_count = 0;
  Warnings warnings;
};

TEST(GpuTimeBreakdown, MatchesBruteForceCount) {
  Random random(1, "intervals");
  for (int trial = 0; trial < 50; ++trial) {
    GpuTimeBreakdownBuilder builder;
    std::array<unsigned, 120> active_kinds{};
    for (int i = 0; i < 12; ++i) {
      const auto start = static_cast<int>(random.generate_uint64() % 100);
      const auto end = start + 1 + static_cast<int>(random.generate_uint64() % 15);
      const auto kind = random.generate_uint64() % 3;
      builder.add_activity(
          {.start = Time(microseconds(start)),
           .end = Time(microseconds(end)),
           .kind = std::array{ActivityKind::Matmul, ActivityKind::Communication, ActivityKind::Copy}[kind]},
          {}, false);
      for (int time_us = start; time_us < end; ++time_us) active_kinds[time_us] |= 1U << kind;
    }
    const auto count_active_time = [&](unsigned mask, unsigned bits) {
      return microseconds(1) * std::ranges::count_if(active_kinds, [&](unsigned active_mask) {
               return (active_mask & mask) == bits;
             });
    };
    const GpuTimeBreakdown breakdown = builder.build();
    EXPECT_EQ(breakdown.compute_time, count_active_time(1, 1));
    EXPECT_EQ(breakdown.get_overlap_time(), count_active_time(3, 3));
    EXPECT_EQ(breakdown.exposed_comm_time, count_active_time(3, 2));
    EXPECT_EQ(breakdown.get_copy_time(), count_active_time(7, 4));
  }
}

/// Builds a step of compute followed by an all-reduce that ends at 5,100 us and takes 100 us after the last
/// rank arrives.
KinetoFixture make_blocking_step(int rank, int world_size, double compute_us, double clock_offset_us = 0) {
  KinetoFixture trace(rank, world_size);
  const double start = 1000 + clock_offset_us;
  trace.add_step(1, start, 4100)
      .add_kernel("gemm", start, start, compute_us)
      .add_host_call("cudaStreamWaitEvent", start + 20);
  trace.add_collective("allreduce", 250'000, start + 30, start + compute_us, 4100 - compute_us);
  return trace.add_host_call("cudaDeviceSynchronize", start + 40, 4060);
}

TEST_F(TraceStudyTest, SeparatesWaitFromTransferDespiteClockSkew) {
  for (int rank = 0; rank < 4; ++rank)
    add_rank_trace(make_blocking_step(rank, 4, rank == 2 ? 4000 : 1000, rank * 7000));
  const MeasureResult result = run_measure(2);
  EXPECT_EQ(result.transfer_time, microseconds(100));
  EXPECT_EQ(result.ranks[0].wait_time, microseconds(3000));
  EXPECT_THAT(result.straggler_ranks, testing::ElementsAre(2));
  EXPECT_NEAR(result.call_stats.at(0).bus_bandwidth->count(), 1e6 / 100e-6 * 1.5, 1);
  EXPECT_EQ(result.replay_validation->recorded_time, microseconds(4100));
  EXPECT_EQ(result.replay_validation->dependency_only_time, microseconds(4100));
  EXPECT_NEAR(*result.max_saving_fraction, 100.0 / 4100, 1e-9);
  EXPECT_TRUE(result.summary.is_exact);
  EXPECT_EQ(run_measure(4).max_saving_fraction, 0);
}

TEST_F(TraceStudyTest, SingleRankTraceReportsUpperBound) {
  add_rank_trace(make_blocking_step(0, 16, 1000));
  const MeasureResult result = run_measure(8);
  EXPECT_NEAR(*result.max_saving_fraction, 3100.0 / 4100, 1e-9);
  EXPECT_EQ(result.summary.kind, SavingKind::CrossesFabric);
  EXPECT_FALSE(result.summary.is_exact);
  EXPECT_EQ(result.ranks.size(), 1);
  EXPECT_EQ(result.world_size, 16);
}

TEST_F(TraceStudyTest, RejectsRanksWithMismatchedCollectives) {
  add_rank_trace(make_blocking_step(0, 2, 1000));
  add_rank_trace(make_overlapped_step_trace(1, 2));
  EXPECT_THAT(get_error_message([&] { run_measure(8); }),
              HasSubstrings("1.json", "all_reduce of 40MB", "0.json", "not from the same job"));
}

TEST_F(TraceStudyTest, MatchesOffsetRecordingsByTimestamp) {
  for (int rank = 0; rank < 2; ++rank) {
    KinetoFixture trace(rank, 2);
    for (int call = rank; call < 8 + rank; ++call) {
      const double end = 1000 + 300.0 * call * (call + 2);
      const double duration_us = call % 2 == rank ? 10 : 50;
      trace.add_kernel("ncclKernel_AllReduce", end - 60, end - duration_us, duration_us);
    }
    add_rank_trace(trace);
  }
  // The expected time is 7 matched call pairs of 10 us each, plus the unmatched first (10 us) and last (50
  // us) calls.
  EXPECT_EQ(run_measure(8).transfer_time, microseconds(7 * 10 + 10 + 50));
}

TEST_F(TraceStudyTest, OverlappedCallDelaysDependentsOnSlowFabric) {
  add_rank_trace(make_overlapped_step_trace(0, 2));
  add_rank_trace(make_overlapped_step_trace(1, 2));
  EXPECT_EQ(run_simulate(make_replay_scenario(16)).jobs.at(0).time, microseconds(10'000));
  const auto [step, transfer] = simulate_slow_fabric_us();
  EXPECT_NEAR(step, 4000 + transfer + 2000, 1);
}

TEST_F(TraceStudyTest, FollowsExplicitStreamWaitDependencies) {
  KinetoFixture trace(0, 1);
  const auto add_stream_wait = [&](double time_us, int stream, int awaited_stream) {
    const int record = trace.add_host_call("cudaEventRecord", time_us).get_correlation_id();
    trace.add_host_call("cudaStreamWaitEvent", time_us + 2)
        .add_event(
            "cuda_sync", "Stream Wait Event", time_us + 2, 1,
            std::format(R"("correlation": {}, "wait_on_stream": {}, "wait_on_cuda_event_record_corr_id": {})",
                        record + 1, awaited_stream, record),
            stream);
  };
  trace.add_kernel("gemm", 1000, 1000, 4000);
  add_stream_wait(1010, 20, 7);
  trace.add_collective("allreduce", 10'000'000, 1020, 5000, 100).add_kernel("gemm", 1030, 5000, 1000);
  add_stream_wait(1040, 7, 99);
  trace.add_kernel("gemm", 1050, 6000, 1000);
  // Stream 7 depends on stream 20 transitively through stream 99, which runs no kernel.
  add_stream_wait(1060, 99, 20);
  add_stream_wait(1070, 7, 99);
  add_rank_trace(trace.add_kernel("adam", 1080, 7000, 2000));
  const auto [step, transfer] = simulate_slow_fabric_us();
  EXPECT_NEAR(step, 4000 + transfer + 2000, 1);
}

TEST_F(TraceStudyTest, PreservesHostGapAfterDeviceSynchronize) {
  KinetoFixture trace = make_blocking_step(0, 1, 4000);
  add_rank_trace(trace.add_step(2, 5100, 3000).add_kernel("gemm", 7100, 7100, 1000));
  const auto [step, transfer] = simulate_slow_fabric_us();
  EXPECT_NEAR(2 * step, 4000 + 2 * transfer + 2000 + 1000, 1);
}

TEST_F(TraceStudyTest, HostBoundTraceIsNotDecisive) {
  KinetoFixture trace(0, 1);
  trace.add_step(1, 0, 50'000)
      .add_kernel("gemm", 10, 20, 100)
      .add_collective("allreduce", 10'000'000, 200, 210, 100);
  add_rank_trace(trace.add_host_call("cudaStreamWaitEvent", 40'000).add_kernel("adam", 40'010, 40'020, 100));
  EXPECT_EQ(simulate_slow_fabric_us().first, 50'000);
  const compare::Decision verdict =
      compare::compare_fabrics(make_replay_scenario(16), {{"infiniband", "roce"}}, {.thread_count = 1},
                               warnings)
          .decision;
  EXPECT_FALSE(verdict.is_decisive());
  EXPECT_THAT(get_decision_item<compare::blocker::UnreliableReplay>(verdict.blockers).validity_warning,
              HasSubstrings("host_speed"));
  EXPECT_GT(run_simulate(make_replay_scenario(16, {"job.host_speed=1000"})).jobs.at(0).exposed_fabric_time,
            microseconds(100));
}

TEST_F(TraceStudyTest, WarnsWhenScalingPossibleTensorParallelGroup) {
  for (int rank = 0; rank < 2; ++rank) {
    KinetoFixture trace(rank, 2);
    trace.add_step(1, 0, 1200).add_kernel("gemm", 0, 5, 1000);
    add_rank_trace(
        trace.add_collective("allreduce", 1'000'000, 10, 1005, 190, "3", "", KinetoFixture::kComputeStream));
  }
  const auto get_validity_warning = [&](const Scenario& scenario) {
    return run_simulate(scenario).jobs.at(0).find_replay()->validity_warning;
  };
  EXPECT_THAT(get_validity_warning(make_replay_scenario(16)),
              HasSubstrings("group 3", "tensor-parallel", "job.data_parallel"));
  EXPECT_EQ(get_validity_warning(make_replay_scenario(16, {"job.data_parallel=3"})), "");
  EXPECT_EQ(get_validity_warning(make_replay_scenario(2)), "");
}

TEST_F(TraceStudyTest, WarnsAboutGraphWithoutCommunicationDependents) {
  const auto get_validity_warning = [&](int optimizer_dependency, int host_us) {
    ChakraFixture graph;
    graph.add_node(1, ChakraFixture::kComputeNodeType, host_us, {}, {{"is_cpu_op", 1}})
        .add_node(2, ChakraFixture::kComputeNodeType, 1000, {1})
        .add_node(3, ChakraFixture::kCollectiveNodeType, 100, {2}, {{"comm_type", 0}, {"comm_size", 1000}})
        .add_node(4, ChakraFixture::kComputeNodeType, 1000, {optimizer_dependency});
    directory.write_file("job.0.et", graph.get_bytes());
    return run_simulate(make_replay_scenario(16, {"job.data_parallel=unnamed 1"}))
        .jobs.at(0)
        .find_replay()
        ->validity_warning;
  };
  EXPECT_EQ(get_validity_warning(3, 10), "");
  EXPECT_THAT(get_validity_warning(2, 10), HasSubstrings("no work waits"));
  EXPECT_THAT(get_validity_warning(3, 5000), HasSubstrings("wait for the host"));
}

TEST_F(TraceStudyTest, InaccurateReplayIsNotDecisive) {
  const auto compute_replay_verdict = [&] {
    return compare::compare_fabrics(make_replay_scenario(16), {{"infiniband", "tcp"}}, {.thread_count = 1},
                                    warnings)
        .decision;
  };
  add_rank_trace(make_blocking_step(0, 16, 1000));
  EXPECT_THAT(get_decision_item<compare::blocker::UnreliableReplay>(compute_replay_verdict().blockers)
                  .validity_warning,
              HasSubstrings("recorded step took 4.10 ms"));
  EXPECT_EQ(workload::check_replayed_step_time(microseconds(100), microseconds(104)), "");
  EXPECT_THAT(workload::check_replayed_step_time(microseconds(100), microseconds(120)),
              HasSubstrings("the same run"));
}

TEST_F(TraceStudyTest, FabricFractionIsPerGpu) {
  // Each GPU spends 300 us in its two-rank group and 100 us in the group of all four ranks.
  for (int rank = 0; rank < 4; ++rank) {
    KinetoFixture trace(rank, 4);
    trace.add_collective("allreduce", 1000, 0, 5, 300, rank < 2 ? "1" : "2", rank < 2 ? "0, 1" : "2, 3");
    add_rank_trace(trace.add_collective("allreduce", 1000, 10, 305, 100));
  }
  EXPECT_THAT(run_measure(2).findings, testing::Contains(testing::VariantWith<FabricTransferFraction>(
                                           testing::FieldsAre(testing::DoubleEq(0.25), microseconds(300)))));
}

TEST_F(TraceStudyTest, PreservesRecordedGpusPerNodeAtRecordedSize) {
  for (int rank = 0; rank < 2; ++rank) {
    directory.write_file(
        std::format("{}.json", rank),
        make_overlapped_step_trace(rank, 2).to_json(std::format(
            R"("host_name": "h{}", "deviceProperties": [{{"id": 0, "name": "NVIDIA H100"}}], )", rank)));
  }
  directory.write_file("execution.json", R"({"schema": "1.1.1-chakra.0.0.4", "nodes": []})");
  EXPECT_EQ(make_replay_scenario(2).cluster.server.gpus_per_node, 1);
  EXPECT_EQ(make_replay_scenario(16).cluster.server.gpus_per_node, 8);
}

TEST_F(TraceStudyTest, ScalesMatmulByFlopsAndOtherKernelsByMemoryBandwidth) {
  add_rank_trace(make_overlapped_step_trace(0, 1));
  const Scenario scenario = make_replay_scenario(16, {"job.recorded_gpu=a100"});
  const Gpu& recorded_gpu = std::get<TraceSpec>(scenario.jobs[0].workload).recorded_hardware->gpu;
  const Gpu& gpu = scenario.cluster.gpu;
  EXPECT_NEAR(to_microseconds(run_simulate(scenario, "ideal").jobs.at(0).time),
              8000 * (recorded_gpu.bf16_matmul_flop_rate / gpu.bf16_matmul_flop_rate) +
                  2000 * (recorded_gpu.memory_rate / gpu.memory_rate),
              5);
}

TEST_F(TraceStudyTest, ReplaysOnBothEnginesAndReportsCostPerStep) {
  add_rank_trace(make_blocking_step(0, 1, 4000));
  const Scenario scenario = make_replay_scenario(16, {"job.tokens_per_step=1000"});
  const simulate::SimulateAnalysis packet_result =
      run_simulate(scenario, "infiniband", sim::EngineKind::Packet);
  EXPECT_GT(packet_result.network_totals.packets->data_packet_count, 0);
  const compare::CompareResult result =
      compare::compare_fabrics(scenario, {{"infiniband"}, 1, 1e4}, {.thread_count = 1}, warnings);
  const compare::CandidateCost& flow = result.candidates.at(0);
  EXPECT_NEAR(packet_result.jobs.at(0).exposed_fabric_time / flow.jobs[0].exposed_fabric_time, 1, 0.25);
  EXPECT_NEAR(*flow.jobs[0].cost_per_step / *flow.jobs[0].cost_per_million_tokens, 16 * 1000 / 1e6, 1e-9);
  EXPECT_EQ(result.verification->checks.at(0).operation.message_size, Bytes(1'000'000));
}

TEST_F(TraceStudyTest, SendBeforeReceiveRingDoesNotDeadlock) {
  for (int rank = 0; rank < 3; ++rank) {
    ChakraFixture graph;
    graph
        .add_node(0, ChakraFixture::kSendNodeType, 0, {}, {{"comm_dst", (rank + 1) % 3}, {"comm_size", 1000}})
        .add_node(1, ChakraFixture::kReceiveNodeType, 0, {0},
                  {{"comm_src", (rank + 2) % 3}, {"comm_size", 1000}})
        .add_node(2, ChakraFixture::kComputeNodeType, 500, {1});
    directory.write_file(std::format("ring.{}.et", rank), graph.get_bytes());
  }
  const simulate::SimulateAnalysis result =
      run_simulate(make_replay_scenario(3, {"cluster.gpus_per_node=1"}));
  EXPECT_NEAR(result.network_totals.payload_bytes, 3000, 1);
  EXPECT_EQ(result.jobs.at(0).time - result.jobs.at(0).exposed_comm_time, microseconds(500));
  EXPECT_EQ(run_measure(1).max_saving_fraction, std::nullopt);
}

TEST(DataParallelScaling, AssignsEachGpuToOneGroupPerKind) {
  // `trace` records ranks 0 and 17 of 32, with tp = 4, dp = 4 and pp = 2.
  Trace trace{.world_size = 32,
              .groups = {{"1", "", {0, 1, 2, 3}},
                         {"2", "", {16, 17, 18, 19}},
                         {"3", "", {0, 4, 8, 12}},
                         {"4", "", {17, 21, 25, 29}}}};
  trace.ranks = {{.rank = 0}, {.rank = 17}};
  for (int group = 0; group < 4; ++group)
    trace.ranks[group % 2].calls.push_back(
        {.kind = CallKind::AllReduce, .size = Bytes(group < 2 ? 900 : 100), .group_index = group});
  const std::vector<bool> data_parallel = workload::classify_data_parallel_groups(trace);
  EXPECT_THAT(data_parallel, testing::ElementsAre(false, false, true, true));
  for (const int first : {0, 2}) {
    std::vector<int> occurrence_counts(96);
    for (const int group : {first, first + 1}) {
      const workload::CommunicatorSet communicator_set =
          workload::make_scaled_communicator_set(trace, trace.groups[group], data_parallel[group], 96, {});
      EXPECT_EQ(communicator_set.communicator.size(), first == 0 ? 4 : 12);
      for (int instance = 0; instance < communicator_set.instance_count; ++instance) {
        for (int member = 0; member < communicator_set.communicator.size(); ++member)
          ++occurrence_counts.at(communicator_set.get_instance(instance).get_rank(member));
      }
    }
    EXPECT_THAT(occurrence_counts, testing::Each(1));
  }
  EXPECT_THAT(get_error_message(
                  [&] { workload::make_scaled_communicator_set(trace, trace.groups[0], false, 34, {}); }),
              HasSubstrings("multiple of", "32 GPUs"));
}

TEST(SyntheticJob, ReproducesCommFractionOnMeasuredFabric) {
  const Scenario scenario = load_test_scenario(
      {"cluster.gpus=32", "job.kind=comm-share", "job.comm_share=20%", "job.measured_on=roce"});
  Warnings warnings;
  const simulate::JobResult job =
      simulate::simulate_scenario(scenario, design::find_fabric(scenario, "roce", {}), {.thread_count = 1},
                                  warnings)
          .jobs.at(0);
  EXPECT_NEAR(job.exposed_fabric_time / job.time, 0.2, 1e-3);
}

}  // namespace
}  // namespace fabricast::measure
