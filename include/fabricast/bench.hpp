// The `bench` command: predicts nccl-tests results, or compares a benchmark log with the prediction.
#pragma once

#include <fabricast/scenario.hpp>

#include <filesystem>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "analysis/bench/bench.hpp"
#include "analysis/bench/bench_comparison.hpp"

namespace fabricast::api {

struct BenchRequest {
  /// Collective to benchmark. Required unless `benchmark_log` specifies it.
  std::optional<Collective> collective;
  ScenarioInput scenario;
  /// Name of a fabric or an offer.
  std::string fabric;
  /// Simulation engine. Default: the flow engine.
  std::optional<sim::EngineKind> engine;
  RunOptions run_options;

  // Message sizes are specified by at most one of `benchmark_log`, `sizes`, or the series `min_size`,
  // `max_size` and `step_factor`.
  /// Log of nccl-tests, perftest or OSU. Requires `scenario` to be a ScenarioSource, whose unset keys are
  /// inferred from the log.
  std::filesystem::path benchmark_log;
  std::vector<Bytes> sizes;
  /// Geometric series of message sizes. Default: 8 B to 8 GiB, with a factor of 2.
  std::optional<Bytes> min_size;
  std::optional<Bytes> max_size;
  std::optional<int> step_factor;
};

struct BenchPrediction {
  Scenario scenario;
  bench::BenchResult benchmark;
};

struct BenchResult : CommandResult {
  /// A prediction or, if `benchmark_log` is set, one comparison for each run in the log.
  std::variant<BenchPrediction, std::vector<bench::BenchComparison>> outcome;
};

BenchResult run_request(const BenchRequest& request, const RunContext& context = {});
std::string format_text(const BenchResult& result);
std::string format_json(const BenchResult& result);

}  // namespace fabricast::api
