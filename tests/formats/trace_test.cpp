#include <gmock/gmock.h>
#include <zlib.h>

#include <format>
#include <sstream>

#include "formats/trace/kernel_names.hpp"
#include "formats/trace/process_groups.hpp"
#include "formats/trace/trace_reader.hpp"
#include "support/error_matchers.hpp"
#include "support/sqlite_file.hpp"
#include "support/temporary_directory.hpp"
#include "support/trace_fixtures.hpp"

namespace fabricast::formats {
namespace {

using testing::ElementsAre;

Trace parse_trace_bytes(std::string_view bytes, const TraceOptions& options = {}) {
  std::istringstream contents{std::string(bytes)};
  Warnings warnings;
  return read_trace(contents, "t", options, warnings);
}

Trace read_trace_path(const std::filesystem::path& path) {
  Warnings warnings;
  return read_trace(std::array{path}, {}, warnings);
}

std::string get_trace_error(std::string_view bytes) {
  return get_error_message([&] { parse_trace_bytes(bytes); });
}

std::string read_file_bytes(const std::filesystem::path& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return bytes.str();
}

std::string compress_gzip(const std::string& bytes) {
  const TemporaryDirectory directory;
  gzFile file = gzopen((directory.get_path() / "f").c_str(), "wb");
  gzwrite(file, bytes.data(), static_cast<unsigned>(bytes.size()));
  gzclose(file);
  return read_file_bytes(directory.get_path() / "f");
}

TEST(Kineto, ReadsKernelsLaunchesStepsAndCalls) {
  const Trace trace = parse_trace_bytes(make_overlapped_step_trace(3, 8).to_json());
  EXPECT_EQ(trace.world_size, 8);
  const RankTrace& rank = trace.ranks.at(0);
  EXPECT_EQ(rank.rank, 3);
  ASSERT_EQ(rank.activities.size(), 4);
  const Activity& call = rank.activities[1];
  EXPECT_EQ(call.start - call.launch_start, microseconds(3970));
  EXPECT_EQ(rank.steps.at(call.step_index).step_number, 1);
  EXPECT_EQ(rank.calls.at(call.call_index).kind, CallKind::AllReduce);
  EXPECT_EQ(rank.calls.at(call.call_index).size, Bytes(40'000'000));
  EXPECT_EQ(rank.stream_waits.size(), 2);
}

TEST(Kineto, PreservesEpochNanosecondsAndAcceptsAnyKeyOrder) {
  const Trace trace = parse_trace_bytes(R"([
    {"args": {"stream": 7}, "cat": "Kernel", "dur": 0.002, "name": "a", "ph": "X", "pid": "0", "tid": "stream 7", "ts": 1712195495505583.001},
    {"ph": "X", "cat": "gpu_user_annotation", "name": "nccl:all_reduce", "ts": 1712195495505583, "dur": 9},
    {"ph": "X", "cat": "kernel", "name": "b", "pid": 0, "ts": "1712195495505583.004", "dur": 1e0}])");
  const auto& kernels = trace.ranks.at(0).activities;
  ASSERT_EQ(kernels.size(), 2);
  EXPECT_EQ(kernels[1].start - kernels[0].end, nanoseconds(1));
  EXPECT_EQ(kernels[1].get_duration(), microseconds(1));
}

TEST(Kineto, ReadsLegacyCallMetadataFromEnclosingRange) {
  KinetoFixture legacy_fixture(0, 4);
  legacy_fixture
      .add_event("user_annotation", "nccl:_all_gather_base", 10, 5,
                 R"("Input Dims": [[2, 50]], "Input type": ["c10::BFloat16"])")
      .add_kernel("ncclKernel_SendRecv_RING_SIMPLE_Sum_int8_t", 12, 20, 5)
      .add_kernel("ncclKernel_AllReduce_RING_LL_Sum_float", 16, 30, 5);
  const Trace trace = parse_trace_bytes(legacy_fixture.to_json());
  const auto& calls = trace.ranks.at(0).calls;
  EXPECT_EQ(calls.at(0).kind, CallKind::AllGather);
  EXPECT_EQ(calls.at(0).size, Bytes(200) * 4);
  EXPECT_EQ(calls.at(1).kind, CallKind::AllReduce);
  EXPECT_EQ(calls.at(1).size, std::nullopt);
  EXPECT_TRUE(trace.groups.at(0).is_inferred);
}

TEST(Kineto, ToleratesUnescapedCharacters) {
  KinetoFixture malformed_fixture = make_overlapped_step_trace(0, 2);
  malformed_fixture.add_event("python_function", "f\xff\x01 ] } \\\\", 5, 1)
      .add_kernel("quote \\\" }", 1, 20000, 1);
  const Trace trace = parse_trace_bytes(
      "\xef\xbb\xbf" + malformed_fixture.to_json("\"INFO\": [\"a [b] \"c\nd\", \"e\"],\r\n"));
  EXPECT_EQ(trace.world_size, 2);
  EXPECT_EQ(trace.ranks.at(0).activity_names.back(), "quote \" }");
}

TEST(Kineto, RejectsDecompressionBombAndZeroFilledInput) {
  const std::string compressed_spaces = compress_gzip(std::string(1 << 20, ' '));
  std::string compressed = compress_gzip("[");
  for (int member = 0; member < 300; ++member) compressed += compressed_spaces;
  EXPECT_THAT(get_trace_error(compressed), HasSubstrings("compression ratio exceeds the limit of 200"));
  EXPECT_THAT(get_trace_error(std::string(1000, '\0')), HasSubstrings("record at byte 1 is empty"));
}

TEST(Kineto, ReadsUncompressedGzipAndMultiMemberGzipIdentically) {
  KinetoFixture long_fixture;
  for (int i = 1; i <= 700; ++i)
    long_fixture.add_kernel(std::string(i == 300 ? 70'000 : i % 90, 'k'), i * 10, i * 10 + 1, 5);
  const std::string text = long_fixture.to_json();
  for (const std::string& bytes :
       {text, compress_gzip(text), compress_gzip(text.substr(0, 99)) + compress_gzip(text.substr(99))})
    EXPECT_EQ(parse_trace_bytes(bytes).ranks.at(0).activities.size(), 700);
  const std::string compressed = compress_gzip(text);
  EXPECT_THAT(get_trace_error(compressed.substr(0, compressed.size() - 3)),
              HasSubstrings("gzip data is truncated"));
  EXPECT_THAT(get_trace_error(compressed.substr(0, compressed.size() - 8) + "12345678"),
              HasSubstrings("gzip data is corrupt"));
  EXPECT_THAT(get_trace_error(text.substr(0, text.rfind("\"ts\""))),
              HasSubstrings("t:1401:", "is truncated"));
}

TEST(Kineto, SplitsMergedFileByRank) {
  KinetoFixture merged(0, 2);
  merged.add_kernel("gemm", 1, 2, 3, 7, R"(, "rank": 1)").add_kernel("gemm", 1, 2, 4, 7, R"(, "rank": 0)");
  const Trace trace = parse_trace_bytes(merged.to_json());
  EXPECT_EQ(trace.ranks.at(1).activities.at(0).get_duration(), microseconds(3));
}

TEST(Kineto, RejectsMalformedFilesWithLocation) {
  const std::string complete_text = make_overlapped_step_trace(0, 2).to_json();
  for (std::size_t length = 1; length < complete_text.size(); length += 7)
    EXPECT_THAT(get_trace_error(complete_text.substr(0, length)), HasSubstrings("is truncated")) << length;
  EXPECT_THAT(get_trace_error(KinetoFixture().add_step(1, 0, 5).to_json()),
              HasSubstrings("no kernel ran", "ProfilerActivity.CUDA"));
  EXPECT_THAT(get_trace_error(KinetoFixture().add_kernel("k", 1, 2, -3).to_json()),
              HasSubstrings("t:3:", "ends before it starts"));
  EXPECT_THAT(get_trace_error(KinetoFixture().add_kernel("k", 1, 2, NAN).to_json()),
              HasSubstrings("t:3:", "dur is 'nan'"));
  EXPECT_THAT(get_trace_error(KinetoFixture().add_kernel("k", 1, 2, 3).add_kernel("k", 1, 1e12, 3).to_json()),
              HasSubstrings("span more than"));
  EXPECT_THAT(
      get_trace_error(KinetoFixture(0, 2).add_collective("allreduce", 5, 1, 2, 3, "1", "0, 5").to_json()),
      HasSubstrings("process group '1'"));
  EXPECT_THAT(get_trace_error(R"({"model_type": "llama"})"), HasSubstrings("no traceEvents"));
  EXPECT_THAT(get_trace_error(""), HasSubstrings("empty"));
}

TEST(TraceDirectory, SortsRanksAndRejectsFilesFromOtherJobs) {
  const TemporaryDirectory directory;
  directory.write_file("a.json", make_overlapped_step_trace(1, 2).to_json());
  directory.write_file("config.json", "{}");
  const auto get_error_with_file = [&](const std::string& text) {
    directory.write_file("b.json.gz", compress_gzip(text));
    return get_error_message([&] {
      EXPECT_EQ(read_trace_path(directory.get_path()).ranks.at(1).file, directory.get_path() / "a.json");
    });
  };
  EXPECT_EQ(get_error_with_file(make_overlapped_step_trace(0, 2).to_json()), "(accepted)");
  EXPECT_THAT(get_error_with_file(make_overlapped_step_trace(0, 4).to_json()),
              HasSubstrings("b.json.gz", "4 ranks", "a.json"));
  EXPECT_THAT(get_error_with_file(make_overlapped_step_trace(1, 2).to_json()),
              HasSubstrings("it is rank 1, as is"));
  EXPECT_THAT(get_error_with_file(
                  make_overlapped_step_trace(0, 2).to_json(R"("baseTimeNanoseconds": 3600000000000, )")),
              HasSubstrings("3600 s before"));
  EXPECT_THAT(get_error_with_file(KinetoFixture(0, 2).add_step(9, 0, 9).add_kernel("k", 1, 2, 3).to_json()),
              HasSubstrings("no step in common"));
}

TEST(KernelNames, ClassifiesCommunicationByLibraryNotByKeyword) {
  const auto is_communication = [](std::string_view name) {
    return classify_kernel(name, {}).kind == ActivityKind::Communication;
  };
  for (const char* name : {"rccl_main_kernel", "void deep_ep::internode_ll::dispatch<true>(void*)",
                           "nvshmemi_proxy_rma_entrypoint", "void vllm::cross_device_reduce_1stage<half, 8>",
                           "multimem_all_reduce_kernel<float>"}) {
    EXPECT_TRUE(is_communication(name)) << name;
  }
  for (const char* name :
       {"triton_poi_fused_all_reduce_0", "at::native::reduce_kernel", "dpsk::ep::cuda::get_dispatch_layout"})
    EXPECT_FALSE(is_communication(name)) << name;
  EXPECT_TRUE(classify_kernel("deep_ep::intranode::combine", {}).is_scale_up);
  EXPECT_FALSE(classify_kernel("deep_ep::internode::combine", {}).is_scale_up);
  EXPECT_EQ(classify_kernel("My_AllToAll", std::array{std::string("my_all")}).call_kind, CallKind::AllToAll);
  EXPECT_EQ(find_element_size("c10::Float8_e4m3fn"), 1);
  EXPECT_EQ(find_element_size("long int"), 8);
  EXPECT_EQ(find_element_size("TensorList"), std::nullopt);
}

TEST(ProcessGroups, ExpandsEllipsisOnlyForConstantStride) {
  EXPECT_THAT(parse_rank_list("[1, 9, ..., 33]"), ElementsAre(1, 9, 17, 25, 33));
  EXPECT_THAT(parse_rank_list("[0, 1, 8, ..., 33]"), ElementsAre());
  EXPECT_THAT(parse_rank_list("[0, 2, ..., 5]"), ElementsAre());
}

TEST(Nsight, ReadsSizesStepsAndWaitsPerProcess) {
  const TemporaryDirectory directory;
  const auto path = directory.get_path() / "report.sqlite";
  execute_sqlite_script(path, kNsightFixtureSql);
  const std::string bytes = read_file_bytes(path);
  for (const Trace& trace : {read_trace_path(path), parse_trace_bytes(compress_gzip(bytes))}) {
    const RankTrace& rank = trace.ranks.at(1);
    EXPECT_EQ(rank.activities.at(1).get_duration(), nanoseconds(1000));
    EXPECT_EQ(rank.calls.at(0).kind, CallKind::AllGather);
    EXPECT_EQ(rank.calls.at(0).size, Bytes(2000));
    EXPECT_EQ(rank.steps.at(0).step_number, 3);
    EXPECT_EQ(rank.stream_waits.at(0).event_stream, rank.activities.at(0).stream_index);
  }
  EXPECT_THAT(get_trace_error(bytes.substr(0, 1500)), HasSubstrings("cannot be read", "export it again"));
  execute_sqlite_script(path, "UPDATE CUPTI_ACTIVITY_KIND_KERNEL SET end = 3");
  EXPECT_THAT(get_trace_error(read_file_bytes(path)),
              HasSubstrings("CUPTI_ACTIVITY_KIND_KERNEL runs from 1000 to 3"));
  execute_sqlite_script(path, "DROP TABLE CUPTI_ACTIVITY_KIND_KERNEL");
  EXPECT_THAT(get_trace_error(read_file_bytes(path)), HasSubstrings("no kernel ran"));
}

TEST(Chakra, SchedulesNodesInDependencyOrder) {
  ChakraFixture graph;
  graph.add_node(1, ChakraFixture::kCollectiveNodeType, 3, {2}, {{"comm_type", 2}, {"comm_size", 64}})
      .add_node(2, ChakraFixture::kComputeNodeType, 7, {0})
      .add_node(0, ChakraFixture::kComputeNodeType, 5, {}, {{"is_cpu_op", 1}});
  const Trace trace = parse_trace_bytes(graph.get_bytes(), {.world_size = 4});
  EXPECT_EQ(trace.version, "1.0.0");
  EXPECT_EQ(trace.ranks.at(0).activities.at(2).start, Time(microseconds(12)));
  EXPECT_EQ(trace.ranks.at(0).calls.at(0).size, Bytes(64) * 4);
}

TEST(Chakra, RejectsInvalidGraphsWithNodeId) {
  const auto make_graph = [](int dependency) {
    return ChakraFixture()
        .add_node(1, 4, 1, {2})
        .add_node(2, 4, 1, {3})
        .add_node(3, 4, 1, {dependency})
        .get_bytes();
  };
  EXPECT_THAT(get_trace_error(make_graph(2)), HasSubstrings("cycle: node 2", "needs 3, which needs 2"));
  EXPECT_THAT(get_trace_error(make_graph(9)), HasSubstrings("node 3 depends on node 9"));
  EXPECT_THAT(get_trace_error(make_graph(2).substr(0, 30)), HasSubstrings("record at byte 24 is truncated"));
  EXPECT_THAT(get_trace_error(ChakraFixture().add_node(1, 7, 0, {}, {{"comm_size", -1}}).get_bytes()),
              HasSubstrings("comm_size of -1"));
}

TEST(Aicb, ConvertsRowsToOneRankWithProcessGroups) {
  const Trace trace = parse_trace_bytes(kAicbFixture);
  EXPECT_EQ(trace.world_size, 16);
  const RankTrace& rank = trace.ranks.at(0);
  std::vector<std::string> calls;
  for (const TracedCall& call : rank.calls) {
    const TracedGroup& group = trace.groups[call.group_index];
    if (!group.is_unidirectional)
      calls.push_back(std::format("{} {} {}..{}", get_enum_name(call.kind), call.size->count(),
                                  group.get_label(), group.ranks.back()));
  }
  EXPECT_THAT(calls, ElementsAre("all_gather 4096 tp..1", "alltoall 512 ep..2", "reduce_scatter 64 dp_ep..4",
                                 "reduce_scatter 4096 tp..1", "all_reduce 8589934592 dp..6"));
  EXPECT_EQ(rank.calls.size() - calls.size(), 4);
  // The expected end time is 11,000 ns of compute plus a pipeline bubble of (pp - 1) / (vpp x ga) = 1 / 2 of
  // that time.
  EXPECT_EQ(std::ranges::max(rank.activities, {}, &Activity::end).end, Time(nanoseconds(16'500)));
}

TEST(Aicb, RejectsMalformedRowsWithLineNumber) {
  EXPECT_THAT(get_trace_error("MICRO\n2\na -1 1 NONE 0 1 NONE 0 1 ALLTOALL 8 1\n"),
              HasSubstrings("t:2:", "declares 2 rows"));
  EXPECT_THAT(get_trace_error("MICRO\n1\na -1 1 NONE 0 1 NONE 0 1 SHUFFLE 8 1"),
              HasSubstrings("t:3:", "'SHUFFLE'"));
  EXPECT_THAT(get_trace_error("MICRO\n1\na -1 1 NONE 0 1"), HasSubstrings("t:3:", "6 of its 12"));
  EXPECT_THAT(get_trace_error("dear diary"), HasSubstrings("not a trace"));
}

}  // namespace
}  // namespace fabricast::formats
