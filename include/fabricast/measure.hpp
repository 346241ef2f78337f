// The `measure` command: computes the fraction of a recorded step that is spent on the network.
#pragma once

#include <fabricast/command.hpp>

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "analysis/measure/measure.hpp"

namespace fabricast::api {

struct MeasureRequest {
  /// Files or directories of the PyTorch profiler, Nsight Systems, Chakra or SimAI.
  std::vector<std::filesystem::path> traces;
  /// Name substrings of additional communication kernels.
  std::vector<std::string> comm_kernels;
  /// GPUs per scale-up domain. Default: the domain size of the GPU's default server.
  std::optional<int> scaleup_domain;
  /// GPU model and GPU count of the recorded job, for traces that do not state them.
  std::string gpu;
  std::optional<int> gpu_count;
  /// Number of files to read concurrently. Default: one per core.
  std::optional<int> thread_count;
};

struct MeasureResult : CommandResult {
  measure::MeasureResult measurement;
};

MeasureResult run_request(const MeasureRequest& request, const RunContext& context = {});
std::string format_text(const MeasureResult& result);
std::string format_json(const MeasureResult& result);

}  // namespace fabricast::api
