// The `sweep` command: compares fabrics at each point of a grid of scenario keys.
#pragma once

#include <fabricast/compare.hpp>

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "analysis/sweep/sweep_request.hpp"
#include "analysis/sweep/sweep_result.hpp"

namespace fabricast::api {

struct SweepRequest {
  ScenarioSource scenario;
  /// Scenario keys to vary, with their values. Must not be empty.
  std::vector<sweep::KeyVariation> keys;
  ComparisonOptions options;
  /// File to which each completed point is appended. Points already recorded in the file are not rerun.
  std::optional<std::filesystem::path> journal_file;
  std::optional<std::filesystem::path> csv_file;
  std::optional<std::filesystem::path> html_file;
  /// Distributes the points over the MPI ranks if mpirun or srun started more than one rank. Initializes and
  /// finalizes MPI.
  bool use_mpi = false;
};

/// `has_faults` is true if any point failed. If all points fail, run_request() throws the first point's
/// error.
struct SweepResult : CommandResult {
  /// Set only on MPI rank 0. On other ranks, format_text() and format_json() return an empty string.
  std::optional<sweep::SweepResult> sweep;
};

SweepResult run_request(const SweepRequest& request, const RunContext& context = {});
std::string format_text(const SweepResult& result);
std::string format_json(const SweepResult& result);

}  // namespace fabricast::api
