// Reads the inputs of `diagnose` (benchmark logs, NCCL debug logs and counters), detecting each format by
// content.
#pragma once

#include <filesystem>
#include <span>

#include "formats/benchmark/benchmark_log.hpp"
#include "formats/benchmark/nccl_debug_log.hpp"
#include "formats/counters/counter_deltas.hpp"

namespace fabricast::formats {

struct DiagnosticFile {
  std::string file_name;
  std::string text;
};

struct DiagnosticInputs {
  /// Benchmark runs. May be empty, unlike the result of parse_benchmark_log().
  BenchmarkLog benchmarks;
  NcclDebugLog nccl_debug_log;
  std::vector<PortCounterDeltas> port_deltas;
};

/// Reads each path. A directory is expanded recursively to its files.
std::vector<DiagnosticFile> read_diagnostic_files(std::span<const std::filesystem::path> paths);

/// Parses `texts`, each of which may contain multiple formats. Throws InputError if a file has no known
/// format, or if `texts` has no benchmark run, NCCL network message or counter delta.
DiagnosticInputs parse_diagnostic_inputs(std::span<const DiagnosticFile> texts, Warnings& warnings);

}  // namespace fabricast::formats
