// Reader for the output of nccl-tests, rccl-tests, perftest and the OSU micro-benchmarks.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "scenario/nccl.hpp"

namespace fabricast::formats {

/// One result table of nccl-tests or rccl-tests. Fields that the log does not determine are unset or empty.
struct CollectiveRun {
  struct Row {
    /// Message size; zero if the requested size was less than one element per rank.
    Bytes size;
    /// `time` and `busbw` are the out-of-place results.
    Duration time;
    std::optional<Duration> in_place_time;
    Rate busbw;
    /// Sum of the out-of-place and in-place #wrong columns. Unset if validation was off, and for old logs,
    /// which print a rounding error instead.
    std::optional<std::int64_t> validation_error_count;
    int line = 0;
  };

  Location location;
  /// Benchmark executable, such as "all_reduce_perf"; empty if the log does not name it.
  std::string program_name;
  /// The benchmarked collective; set only if `candidate_collectives` has exactly one element.
  std::optional<Collective> collective;
  /// Collectives consistent with the log. Empty for an unsupported test such as gather_perf.
  std::vector<Collective> candidate_collectives;

  /// `rank_count` and `node_count` are per communicator; NCCL_TESTS_SPLIT runs several communicators
  /// concurrently.
  std::optional<int> rank_count;
  /// True if `rank_count` is derived from busbw / algbw and more than one count is consistent with the
  /// rounded values.
  bool is_rank_count_estimated = false;
  std::optional<int> node_count;
  int communicator_count = 1;
  std::optional<int> gpus_per_process;
  /// GPU name reported by the driver, such as "NVIDIA H100 80GB HBM3".
  std::string gpu_name;
  std::string nccl_version;
  /// Environment variables that NCCL reports as set, such as NCCL_ALGO, with their values.
  std::map<std::string, std::string> environment_variables;
  bool ended_early = false;
  /// Result rows in log order; never empty. A size repeats if the run covers multiple data types, roots or
  /// cycles.
  std::vector<Row> rows;
};

/// One result table of a point-to-point test between two hosts.
struct PointToPointRun {
  struct Row {
    Bytes size;
    std::optional<Duration> latency;
    std::optional<Rate> rate;
  };

  Location location;
  /// Test title, such as "RDMA_Write BW Test"; empty if the log has only the table.
  std::string title;
  /// True if latencies are round-trip times, as for RDMA reads. Unset for bandwidth tests and if the log has
  /// no title.
  std::optional<bool> is_round_trip;
  /// True if the rate is the sum of both directions.
  bool is_bidirectional = false;
  /// First message size at which OSU's validation failed.
  std::optional<Bytes> first_failed_size;
  std::vector<Row> rows;
};

/// Runs parsed from one log. parse_benchmark_log() returns at least one.
struct BenchmarkLog {
  std::vector<CollectiveRun> collective_runs;
  std::vector<PointToPointRun> point_to_point_runs;
};

/// Reads the log at `path`, detecting the benchmark tool from its content. Skips malformed rows and appends
/// to `warnings`.
BenchmarkLog read_benchmark_log(const std::filesystem::path& path, Warnings& warnings);
BenchmarkLog parse_benchmark_log(std::string_view text, const std::string& file, Warnings& warnings);

}  // namespace fabricast::formats
