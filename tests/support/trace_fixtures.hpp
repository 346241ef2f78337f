// Writes small traces in each format, for tests and as the fuzzers' seeds.
#pragma once

#include <cstdint>
#include <format>
#include <string>
#include <string_view>
#include <vector>

namespace fabricast {

/// One rank of a PyTorch profiler trace. Times are microseconds.
class KinetoFixture {
 public:
  static constexpr int kComputeStream = 7;
  static constexpr int kCommStream = 20;

  explicit KinetoFixture(int rank = 0, int world_size = 1) : rank_(rank), world_size_(world_size) {}

  KinetoFixture& add_event(std::string_view category, std::string_view name, double start, double duration,
                           std::string_view arguments = "", int thread = 1) {
    events_ += std::format(
        R"({}{{"ph": "X", "cat": "{}", "name": "{}", "pid": 0, "tid": {}, "ts": {}, "dur": {}, "args": {{{}}}}})",
        events_.empty() ? "" : ",\n", category, name, thread, start, duration, arguments);
    return *this;
  }
  KinetoFixture& add_host_call(std::string_view call, double start, double duration = 1) {
    return add_event("cuda_runtime", call, start, duration,
                     std::format(R"("correlation": {})", ++correlation_id_));
  }
  KinetoFixture& add_step(int step_number, double start, double duration) {
    return add_event("user_annotation", std::format("ProfilerStep#{}", step_number), start, duration);
  }
  KinetoFixture& add_kernel(std::string_view name, double launch_time, double start, double duration,
                            int stream = kComputeStream, std::string_view extra_arguments = "") {
    add_host_call("cudaLaunchKernel", launch_time);
    return add_event("kernel", name, start, duration,
                     std::format(R"("correlation": {}{})", correlation_id_, extra_arguments), stream);
  }
  /// Adds a collective of `element_count` floats. An empty `ranks` means all ranks of the job.
  KinetoFixture& add_collective(std::string_view name, std::int64_t element_count, double launch_time,
                                double start, double duration, std::string_view group = "0",
                                std::string_view ranks = "", int stream = kCommStream) {
    return add_kernel(
        "ncclDevKernel_Generic", launch_time, start, duration, stream,
        std::format(
            R"(, "Collective name": "{}", "In msg nelems": {}, "dtype": "Float", "Process Group Name": "{}", )"
            R"("Process Group Ranks": "[{}]", "Group size": {})",
            name, element_count, group, ranks, ranks.empty() ? world_size_ : 0));
  }
  int get_correlation_id() const { return correlation_id_; }

  std::string to_json(std::string_view extra_members = "") const {
    return std::format(
        R"({{"traceEvents": [{0}{1}{0}], {2}"distributedInfo": {{"rank": {3}, "world_size": {4}}}}})", '\n',
        events_, extra_members, rank_, world_size_);
  }

 private:
  int rank_;
  int world_size_;
  int correlation_id_ = 0;
  std::string events_;
};

/// Returns one 10 ms step: compute, a 40 MB all-reduce overlapped with more compute, a stream wait, and the
/// optimiser.
inline KinetoFixture make_overlapped_step_trace(int rank, int world_size, double all_reduce_us = 1000) {
  KinetoFixture trace(rank, world_size);
  trace.add_step(1, 1000, 10000)
      .add_kernel("gemm", 1000, 1000, 4000)
      .add_host_call("cudaStreamWaitEvent", 1020);
  trace.add_collective("allreduce", 10'000'000, 1030, 5000, all_reduce_us)
      .add_kernel("gemm", 1050, 5000, 4000);
  trace.add_host_call("cudaStreamWaitEvent", 1060)
      .add_kernel("adam", 1070, 9000, 2000)
      .add_host_call("cudaDeviceSynchronize", 1100, 9900);
  return trace;
}

class ChakraFixture {
 public:
  static constexpr int kComputeNodeType = 4;
  static constexpr int kSendNodeType = 5;
  static constexpr int kReceiveNodeType = 6;
  static constexpr int kCollectiveNodeType = 7;

  ChakraFixture() { add_record(encode_bytes_field(1, "1.0.0")); }

  ChakraFixture& add_node(int id, int type, int duration_us, const std::vector<int>& dependencies,
                          const std::vector<std::pair<std::string, std::int64_t>>& attributes = {}) {
    std::string packed;
    for (const int dependency : dependencies) packed += encode_varint(dependency);
    std::string message = (id == 0 ? "" : encode_varint_field(1, id)) + encode_bytes_field(2, "node") +
                          encode_varint_field(3, type) + encode_bytes_field(5, packed) +
                          encode_varint_field(7, duration_us);
    for (const auto& [name, value] : attributes)
      message += encode_bytes_field(10, encode_bytes_field(1, name) + encode_varint_field(9, value));
    add_record(message);
    return *this;
  }
  const std::string& get_bytes() const { return bytes_; }

 private:
  static std::string encode_varint(std::uint64_t value) {
    std::string bytes;
    for (; value >= 0x80; value >>= 7) bytes += static_cast<char>(value | 0x80);
    return bytes + static_cast<char>(value);
  }
  static std::string encode_varint_field(std::uint64_t tag, std::int64_t value) {
    return encode_varint(tag * 8) + encode_varint(value);
  }
  static std::string encode_bytes_field(std::uint64_t tag, const std::string& bytes) {
    return encode_varint(tag * 8 + 2) + encode_varint(bytes.size()) + bytes;
  }
  void add_record(const std::string& message) { bytes_ += encode_varint(message.size()) + message; }

  std::string bytes_;
};

constexpr std::string_view kAicbFixture =
    "HYBRID_TRANSFORMER_FWD_IN_BCKWD model_parallel_NPU_group: 2 ep: 2 pp: 2 vpp: 1 ga: 2 all_gpus: 16 "
    "pp_comm 1000\n"
    "2\n"
    "attention\t-1\t 1000 ALLGATHER 4096\t2000 REDUCESCATTER 4096 500 ALLREDUCE 8589934592 100\n"
    "experts -1 3000 ALLTOALL_EP 512 4000 NONE 0 500 REDUCESCATTER_DP_EP 64 100";

/// An Nsight Systems trace of two processes. Each runs a GEMM and, on another stream, a dependent all-gather
/// of 1,000 bytes per rank.
constexpr const char* kNsightFixtureSql = R"sql(
  PRAGMA page_size = 512;
  CREATE TABLE StringIds (id INTEGER PRIMARY KEY, value TEXT);
  INSERT INTO StringIds VALUES (1, 'gemm'), (2, 'ncclDevKernel_Generic'), (3, 'cudaLaunchKernel_v7000'),
    (4, 'cudaEventRecord_v3020'), (5, 'cudaStreamWaitEvent_v3020'), (6, 'ncclAllGather');
  CREATE TEMP TABLE p AS SELECT 0 AS d, 16777216 AS pid UNION SELECT 1, 33554432;
  CREATE TABLE CUPTI_ACTIVITY_KIND_KERNEL (start, end, deviceId, streamId, correlationId, globalPid, shortName);
  INSERT INTO CUPTI_ACTIVITY_KIND_KERNEL SELECT 1000, 5000 + 2000 * d, d, 7, 1, pid, 1 FROM p
    UNION SELECT 5000 + 2000 * d, 8000, d, 9, 4, pid, 2 FROM p;
  CREATE TABLE CUPTI_ACTIVITY_KIND_RUNTIME (start, end, globalTid, correlationId, nameId);
  INSERT INTO CUPTI_ACTIVITY_KIND_RUNTIME SELECT 100, 110, pid + 1, 1, 3 FROM p UNION SELECT 200, 210, pid + 1, 2, 4 FROM p
    UNION SELECT 300, 310, pid + 1, 3, 5 FROM p UNION SELECT 400, 410, pid + 1, 4, 3 FROM p;
  CREATE TABLE CUPTI_ACTIVITY_KIND_CUDA_EVENT (globalPid, eventId, correlationId, streamId);
  INSERT INTO CUPTI_ACTIVITY_KIND_CUDA_EVENT SELECT pid, 50, 2, 7 FROM p;
  CREATE TABLE CUPTI_ACTIVITY_KIND_SYNCHRONIZATION (globalPid, eventId, correlationId, streamId, syncType);
  INSERT INTO CUPTI_ACTIVITY_KIND_SYNCHRONIZATION SELECT pid, 50, 3, 9, 2 FROM p;
  CREATE TABLE NVTX_EVENTS (start, end, globalTid, text, textId, jsonText);
  INSERT INTO NVTX_EVENTS SELECT 390, 420, pid + 1, NULL, 6, '{"NCCL communicator ID": 77, "Message size [bytes]": 1000}' FROM p
    UNION SELECT 50, 9000, pid + 1, 'iteration 3', NULL, NULL FROM p UNION SELECT 60, NULL, pid + 1, 'a mark', NULL, NULL FROM p;
)sql";

}  // namespace fabricast
