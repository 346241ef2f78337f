// Usage: write_seed_corpus DIRECTORY
// Writes the test fixtures to one seed corpus subdirectory per reader.
#include <cstdio>
#include <exception>
#include <filesystem>
#include <fstream>

#include "support/sqlite_file.hpp"
#include "support/trace_fixtures.hpp"

namespace fabricast {
namespace {

void write_seed_files(const std::filesystem::path& root) {
  const auto write_seed = [&](const char* reader, const char* name, std::string_view bytes) {
    create_directories(root / reader);
    std::ofstream(root / reader / name, std::ios::binary) << bytes;
    return root / reader / name;
  };
  write_seed("kineto_trace", "one-rank",
             make_overlapped_step_trace(1, 8).to_json(
                 R"("INFO": ["a "b""], "baseTimeNanoseconds": 5, "deviceProperties": [{"name": "H100"}], )"));
  KinetoFixture merged;
  for (const char* rank : {R"(, "rank": 0)", R"(, "rank": 1)"})
    merged.add_kernel("gemm", 1, 2, 3, 7, rank).add_kernel("ncclKernel_SendRecv", 2, 5, 3, 9, rank);
  write_seed("kineto_trace", "merged", merged.to_json());
  KinetoFixture groups(2, 16);
  groups
      .add_event("user_annotation", "nccl:all_to_all", 1, 5,
                 R"("Input Dims": [[2, 3]], "Input type": ["long"])")
      .add_kernel("nccl", 2, 3, 4)
      .add_collective("send", 5, 9, 10, 4, "1", "2, 10")
      .add_collective("allgather", 5, 19, 20, 4, "2", "0, 2, ..., 14")
      .add_event("cuda_sync", "Stream Wait Event", 9, 1,
                 R"("correlation": 2, "wait_on_stream": 7, "wait_on_cuda_event_record_corr_id": 1)")
      .add_event("gpu_memcpy", "Memcpy Pageable", 30, 1, R"("correlation": 3)");
  write_seed("kineto_trace", "groups", groups.to_json());

  ChakraFixture graph;
  graph.add_node(0, ChakraFixture::kComputeNodeType, 5, {}, {{"is_cpu_op", 1}})
      .add_node(1, ChakraFixture::kCollectiveNodeType, 3, {0}, {{"comm_type", 2}, {"comm_size", 64}})
      .add_node(2, ChakraFixture::kSendNodeType, 0, {1}, {{"comm_dst", 1}, {"comm_size", 8}, {"comm_tag", 1}})
      .add_node(3, ChakraFixture::kReceiveNodeType, 0, {2},
                {{"comm_src", 3}, {"comm_size", 8}, {"stream", 2}});
  write_seed("chakra_trace", "graph", graph.get_bytes());
  write_seed("aicb_workload", "experts", kAicbFixture);
  write_seed("aicb_workload", "benchmark", "MICRO\n1\ntest -1 1 NONE 0 1 NONE 0 1 ALLTOALL 4096 1\n");
  write_seed("benchmark_log", "nccl", R"(
# Collective test starting: all_reduce_perf
# nThread 1 nGpus 1 minBytes 8 maxBytes 2000000 step: 2(factor) warmup iters: 5
#  Rank 0 Group 0 Pid 7 on a device 0 [0x1b] NVIDIA H200
#  Rank 3 Group 0 Pid 8 on b device 1 [0x1b] NVIDIA H200
a:7:7 [0] NCCL INFO NCCL_ALGO set by environment to Ring.
a:7:7 [0] NCCL INFO comm 0x1 rank 0 nRanks 4 nNodes 2 localRanks 2
NCCL version 2.29.3+cuda13.1
# size count type redop root time algbw busbw #wrong time algbw busbw #wrong
0: 1000000 250000 float sum -1 100.0 10.00 15.00 0 125.0 8.00 12.00 N/A
# Avg bus bandwidth : 15
)");
  write_seed("benchmark_log", "bare", R"(
[1,0]<stdout>: 1000000 62500 float 100.0 10.00 7.50 2e-07 125.0 8.00 6.00 2e-07
)");
  write_seed("benchmark_log", "perftest", R"(
 RDMA_Write BW Test
#bytes #iterations BW peak[Gb/sec] BW average[Gb/sec] MsgRate[Mpps]
65536 5000 390.10 389.20 0.742
 RDMA_Read Latency Test
#bytes #iterations t_min[usec] t_max[usec] t_typical[usec]
2 1000 3.10 9.00 3.20
65536 357.21 Gb/s 0.68 Mpps
)");
  write_seed("benchmark_log", "osu", R"(
# OSU MPI Latency Test
# Size Latency (us)
1 1.55
# Size Bandwidth (MB/s)
65536 24000.10
)");
  execute_sqlite_script(write_seed("nsight_export", "two-processes", ""), kNsightFixtureSql);
}

}  // namespace
}  // namespace fabricast

int main(int argc, char** argv) try {
  if (argc != 2) return 2;
  fabricast::write_seed_files(argv[1]);
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
