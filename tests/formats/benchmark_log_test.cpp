#include "formats/benchmark/benchmark_log.hpp"

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <format>

#include "support/scenario_loader_fixture.hpp"

namespace fabricast::formats {
namespace {

using testing::ElementsAre;

constexpr const char* kColumnHeaderLine =
    "# size count type redop root time algbw busbw #wrong time algbw busbw #wrong\n";
constexpr const char* kArgumentsLine =
    "# nThread 1 nGpus 2 minBytes 8 maxBytes 4000000 step: 2(factor) warmup iters: 5\n";
constexpr const char* kFooterLines = "# Out of bounds values : 0 OK\n# Avg bus bandwidth : 15\n";
// 1 MB in 100 us is 10 GB/s; the bus factor 1.5 corresponds to an all-reduce over four ranks.
constexpr const char* kFirstResultRow =
    " 1000000 250000 float sum -1 100.0 10.00 15.00 0 125.0 8.00 12.00 0\n";
constexpr const char* kSecondResultRow =
    " 2000000 500000 float sum -1 100.0 20.00 30.00 2 125.0 16.00 24.00 1\n";

BenchmarkLog parse_log(const std::string& text) {
  Warnings warnings;
  BenchmarkLog log = parse_benchmark_log(text, "log", warnings);
  EXPECT_THAT(warnings.get_messages(), testing::IsEmpty());
  return log;
}

template <class... Lines>
CollectiveRun parse_single_run(const Lines&... lines) {
  const BenchmarkLog log = parse_log((std::string() + ... + lines));
  EXPECT_EQ(log.collective_runs.size(), 1);
  return log.collective_runs.at(0);
}

std::string make_device_line(int rank, std::string_view host, int device, int group = 0) {
  return std::format("#  Rank {} Group {} Pid 7 on {} device {} [0000:1b:00] NVIDIA H200\n", rank, group,
                     host, device);
}

TEST(NcclLog, ParsesCompleteRun) {
  const CollectiveRun run = parse_single_run(
      "# nccl-tests version 2.17.8 nccl-headers=22902 nccl-library=22902\n", kArgumentsLine,
      make_device_line(0, "a", 0), make_device_line(1, "a", 1), make_device_line(2, "b", 0),
      make_device_line(3, "b", 1), "a:7:7 [0] NCCL INFO NCCL_BUFFSIZE set by environment to 8388608.\n",
      kColumnHeaderLine, kFirstResultRow, kSecondResultRow, kFooterLines);
  EXPECT_EQ(run.collective, Collective::AllReduce);
  EXPECT_EQ(run.rank_count, 4);
  EXPECT_EQ(run.node_count, 2);
  EXPECT_EQ(run.gpus_per_process, 2);
  EXPECT_EQ(run.gpu_name, "NVIDIA H200");
  EXPECT_EQ(run.nccl_version, "2.29.2");
  EXPECT_EQ(run.environment_variables.at("NCCL_BUFFSIZE"), "8388608");
  EXPECT_FALSE(run.ended_early);
  ASSERT_EQ(run.rows.size(), 2);
  EXPECT_EQ(run.rows[1].size, Bytes(2'000'000));
  EXPECT_EQ(run.rows[1].time, microseconds(100));
  EXPECT_EQ(run.rows[1].in_place_time, microseconds(125));
  EXPECT_EQ(run.rows[1].busbw, gigabytes_per_second(30));
  EXPECT_EQ(run.rows[1].validation_error_count, 3);
  EXPECT_EQ(run.rows[1].line, 10);
}

TEST(NcclLog, InfersCollectiveFromColumns) {
  const auto infer_candidates = [](const char* row) {
    return parse_single_run(kColumnHeaderLine, "1000000 ", row).candidate_collectives;
  };
  EXPECT_THAT(infer_candidates("62500 float none -1 100 10 7.50 0 100 10 7.50 0"),
              ElementsAre(Collective::AllGather));
  EXPECT_THAT(infer_candidates("62500 float none -1 100 10 7.50 0 100 10 7.50 N/A"),
              ElementsAre(Collective::AllToAll));
  EXPECT_THAT(infer_candidates("62500 float sum -1 100 10 7.50 0 100 10 7.50 0"),
              ElementsAre(Collective::ReduceScatter));
  EXPECT_THAT(infer_candidates("250000 float none 0 100 10 10 0 100 10 10 0"),
              ElementsAre(Collective::Broadcast));
  EXPECT_THAT(infer_candidates("250000 float sum 0 100 10 10 0 100 10 10 0"),
              ElementsAre(Collective::Reduce));
  EXPECT_THAT(infer_candidates("250000 float sum -1 100 10 10 0 100 10 10 N/A"),
              ElementsAre(Collective::SendRecv));
  EXPECT_THAT(infer_candidates("62500 float none 0 100 10 7.50 0 100 10 7.50 0"),
              testing::IsEmpty());  // The row matches scatter, which is unsupported.
}

TEST(NcclLog, UsesProgramNameWhenValidationIsDisabled) {
  const char* row = "1000000 62500 float none -1 100 10 7.50 N/A 100 10 7.50 N/A\n";
  EXPECT_FALSE(parse_single_run(row).collective);
  EXPECT_THAT(parse_single_run(row).candidate_collectives,
              ElementsAre(Collective::AllGather, Collective::AllToAll));
  EXPECT_EQ(parse_single_run(row).rank_count, 4);
  EXPECT_EQ(parse_single_run("$ mpirun ./build/alltoall_perf -c 0\n", row).collective, Collective::AllToAll);
  EXPECT_EQ(parse_single_run(row, "# Collective test concluded: all_gather_perf\n").collective,
            Collective::AllGather);
  EXPECT_FALSE(parse_single_run("built all_reduce_perf\n", row).collective);
}

TEST(NcclLog, ParsesLegacyAndExtendedColumns) {
  const CollectiveRun old_run =
      parse_single_run("# size count type redop time algbw busbw error time algbw busbw error\n",
                       "1000000 250000 float sum 100 10.00 15.00 2e-07 125 8.00 12.00 2e-07\n");
  EXPECT_EQ(old_run.rank_count, 4);
  EXPECT_FALSE(old_run.rows[0].validation_error_count);
  const char* per_rank_row = "1000000 62500 float 100 10.00 7.50 N/A 125 8.00 6.00 N/A\n";
  EXPECT_EQ(
      parse_single_run("# size count type time algbw busbw error time algbw busbw error\n", per_rank_row)
          .collective,
      Collective::AllGather);
  EXPECT_EQ(parse_single_run("# size count type redop time algbw busbw error time algbw busbw error\n",
                             per_rank_row)
                .collective,
            Collective::AllToAll);
  EXPECT_EQ(parse_single_run(
                "# size count type redop root time algbw busbw #wrong i_min i_max time algbw busbw #wrong "
                "i_min i_max\n",
                "1000000 500000 half sum -1 100 10.00 15.00 0 90 110 125 8.00 12.00 0 120 130 2026-01-02 "
                "03:04:05\n")
                .rows[0]
                .in_place_time,
            microseconds(125));
}

TEST(NcclLog, ParsesRowsWithPrefixesAndInterleavedMessages) {
  const CollectiveRun run = parse_single_run(
      "[1,0]<stdout>:", kColumnHeaderLine,
      "[1,1]<stdout>:7f3a:7:7 [1] NCCL INFO comm 0x1 rank 1 nRanks 4 nNodes 2 localRanks 2\n",
      "[1,0]<stdout>: 1000000 250000 float sum -17f3a:7:7 [0] NCCL INFO Connected all rings\n",
      "[1,1]<stdout>:7f3a:7:7 [1] NCCL INFO Channel 00 : 1 2 3\n",
      "[1,0]<stdout>: 100.0 10.00 15.00 0other:7:9 [0] NCCL INFO Launch mode Parallel\n",
      "[1,0]<stdout>: 125.0 8.00 12.00 0\n", "2026-01-02T03:04:05Z  0:", kSecondResultRow);
  ASSERT_EQ(run.rows.size(), 2);
  EXPECT_EQ(run.collective, Collective::AllReduce);
  EXPECT_EQ(run.rows[0].in_place_time, microseconds(125));
  EXPECT_EQ(run.node_count, 2);
}

TEST(NcclLog, HandlesTruncatedDeviceListAndSplitCommunicators) {
  const CollectiveRun truncated_run =
      parse_single_run(make_device_line(0, "a", 0), make_device_line(1, "a", 1), kFirstResultRow);
  EXPECT_EQ(truncated_run.rank_count, 4);
  EXPECT_FALSE(truncated_run.node_count);
  EXPECT_EQ(parse_single_run(make_device_line(3, "b", 1), kFirstResultRow).node_count, 2);
  std::string devices;
  for (int rank = 0; rank < 8; ++rank)
    devices += make_device_line(rank, std::to_string(rank / 2), rank % 2, rank % 2);
  const CollectiveRun split_run = parse_single_run(devices, kFirstResultRow);
  EXPECT_EQ(split_run.rank_count, 4);
  EXPECT_EQ(split_run.node_count, 4);
  EXPECT_EQ(split_run.communicator_count, 2);
}

TEST(NcclLog, DetectsIncompleteRuns) {
  EXPECT_TRUE(parse_single_run(kArgumentsLine, kFirstResultRow).ended_early);
  EXPECT_FALSE(parse_single_run(kArgumentsLine, "# Reducing maxBytes to 1500000 due to memory limitation\n",
                                kFirstResultRow)
                   .ended_early);
  EXPECT_TRUE(parse_single_run(kFirstResultRow, "a: Test NCCL failure common.cu:1 'unhandled cuda error'\n")
                  .ended_early);

  Warnings warnings;
  const std::string text = std::string(kArgumentsLine) + kArgumentsLine + kFirstResultRow +
                           "2000000 500000 float sum -1 10\n" + kArgumentsLine + kSecondResultRow +
                           kFooterLines + kFirstResultRow;
  const auto runs = parse_benchmark_log(text, "log", warnings).collective_runs;
  ASSERT_EQ(runs.size(), 3);
  EXPECT_TRUE(runs[0].ended_early);
  EXPECT_FALSE(runs[1].ended_early);
  EXPECT_THAT(warnings.get_messages(),
              ElementsAre(HasSubstrings("log:1: skipped a run"), HasSubstrings("log:4: skipped 1 row")));
}

RC_GTEST_PROP(NcclLog, InfersRankCountFromBusFactor, ()) {
  const int rank_count = *rc::gen::inRange(2, 129);
  const double time = *rc::gen::inRange(20'000, 99'999);
  const double algbw = 0x1p33 / time / 1e3;
  const std::string result =
      std::format("{} {:.2f} {:.2f} 0 ", time, algbw, algbw * 2 * (rank_count - 1) / rank_count);
  const CollectiveRun run = parse_single_run("8589934592 2147483648 float sum -1 ", result, result);
  RC_ASSERT(run.rank_count.has_value());
  RC_ASSERT(std::abs(*run.rank_count - rank_count) <= (run.is_rank_count_estimated ? 1 : 0));
}

TEST(PointToPointLog, ParsesPerftestTables) {
  const auto runs = parse_log(R"(
        RDMA_Read Latency Test
 #bytes #iterations t_min[usec] t_max[usec] t_typical[usec] t_avg[usec] t_stdev[usec]
 2 1000 3.00 9.00 4.00 4.50 0.10
        RDMA_Write Bidirectional BW Test
 #bytes #iterations BW peak[MB/sec] BW average[MB/sec] MsgRate[Mpps]
 65536 5000 2000.00 1024.00 0.016384
 1024 40.00 Gb/s 4.882812 Mpps
 2048 80.00 Gb/s 4.882812 Mpps
)")
                        .point_to_point_runs;
  ASSERT_EQ(runs.size(), 3);
  EXPECT_EQ(runs[0].is_round_trip, true);
  EXPECT_EQ(runs[0].rows.at(0).latency, microseconds(4));
  EXPECT_TRUE(runs[1].is_bidirectional);
  EXPECT_EQ(runs[1].rows.at(0).rate, Rate(0x1p30));
  EXPECT_EQ(runs[2].rows.at(1).rate, gigabits_per_second(80));
}

TEST(PointToPointLog, ParsesOsuTables) {
  const auto runs =
      parse_log(
          "# OSU MPI Latency Test v7.5\n# Size Avg Latency(us)\n0 1.50\n8 1.75\n"
          "0: # OSU MPI Bandwidth Test v7.5\n0: # Size Bandwidth (MB/s) Validation\n0: 4096 2500.00 Pass\n")
          .point_to_point_runs;
  ASSERT_EQ(runs.size(), 2);
  EXPECT_EQ(runs[0].is_round_trip, false);
  EXPECT_EQ(runs[0].rows.at(1).latency, microseconds(1.75));
  EXPECT_EQ(runs[1].rows.at(0).rate, gigabytes_per_second(2.5));
}

TEST(PointToPointLog, WarnsAboutTruncatedOrInvalidRows) {
  const std::string osu = "# Size Bandwidth (MB/s)\n65536 24000.10\n";
  const std::string perftest =
      "#bytes #iterations BW peak[Gb/sec] BW average[Gb/sec] MsgRate[Mpps]\n65536 5000 390.10 389.20 0.742\n";
  for (const std::string& text :
       {osu + "131072 24", perftest + "131072 5000 390.10 38", perftest + "131072 50", osu + "131072 0.00\n",
        osu + "131072 -nan\n", osu + "131072 1e-300\n"}) {
    Warnings warnings;
    EXPECT_EQ(parse_benchmark_log(text, "log", warnings).point_to_point_runs.at(0).rows.size(), 1) << text;
    EXPECT_THAT(warnings.get_messages(), ElementsAre(testing::StartsWith("log:3: skipped this row"))) << text;
  }
  EXPECT_EQ(parse_log(osu + "131072 24100.00").point_to_point_runs.at(0).rows.size(), 2);
}

TEST(BenchmarkLog, RejectsLogWithoutResults) {
  const auto get_parse_error = [](std::string_view text) {
    Warnings warnings;
    return get_error_message([&] { parse_benchmark_log(text, "log", warnings); });
  };
  EXPECT_THAT(get_parse_error("Permission denied\n"), HasSubstrings("no table of results"));
  EXPECT_THAT(get_parse_error(kArgumentsLine), HasSubstrings("no valid result row"));
  EXPECT_THAT(get_parse_error("1000000 250000 float sum -1 0.100 10.00 15.00 0\n"),
              HasSubstrings("no table"));
  EXPECT_THAT(get_parse_error("# OSU MPI Allreduce Latency Test\n# Size Avg Latency(us)\n4 9.5\n"),
              HasSubstrings("no table"));
  EXPECT_THAT(get_parse_error("# size count type redop root cputime algbw busbw #wrong\n"),
              HasSubstrings("log:1", "-C 1"));
}

}  // namespace
}  // namespace fabricast::formats
