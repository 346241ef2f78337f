// Infers the scenario and the timing method of a benchmark log.
#pragma once

#include <functional>
#include <vector>

#include "config/scenario_loader.hpp"
#include "formats/benchmark/benchmark_log.hpp"

namespace fabricast::bench {

/// Builds the scenario of `run`. The GPU model, rank count, GPUs per node and NCCL settings are taken from
/// `run` unless `request` sets them.
Scenario infer_scenario(const formats::CollectiveRun& run, config::ScenarioRequest request,
                        Warnings& warnings);

/// Builds a scenario of two servers under one leaf; the GPU model only determines the NIC rate.
Scenario infer_scenario(const formats::PointToPointRun& run, config::ScenarioRequest request,
                        Warnings& warnings);

enum class PointToPointTiming { OneWay, RoundTrip, Streaming };

struct PointToPointRow {
  Bytes size;
  /// Measured latency or, for PointToPointTiming::Streaming, the time per message.
  Duration time;
  PointToPointTiming timing = PointToPointTiming::Streaming;
};

/// Returns the latency rows of `run`, and its bandwidth rows with a size of at least
/// kMinStreamingMessageSize.
std::vector<PointToPointRow> extract_point_to_point_rows(const formats::PointToPointRun& run,
                                                         bool is_round_trip);

/// Predicts the time of one message of `size` under `timing`. `simulate_flow_time` returns the completion
/// time of one flow between the two NICs, including the last ACK.
Duration predict_point_to_point_time(PointToPointTiming timing, Bytes size,
                                     const std::function<Duration(Bytes)>& simulate_flow_time);

}  // namespace fabricast::bench
