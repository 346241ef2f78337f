#pragma once

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "analysis/simulate/simulate.hpp"
#include "support/scenarios.hpp"

namespace fabricast {

using KeyOverrides = std::vector<std::string>;

inline KeyOverrides operator+(KeyOverrides overrides, const KeyOverrides& additional) {
  overrides.insert(overrides.end(), additional.begin(), additional.end());
  return overrides;
}

/// Fixture that runs scenarios on 16-port switches, so that a small cluster has a spine tier.
class SmallCluster : public testing::Test {
 protected:
  static constexpr std::array kEngineKinds{sim::EngineKind::Flow, sim::EngineKind::Packet};

  static Scenario make_scenario(const KeyOverrides& overrides) {
    const KeyOverrides all_overrides =
        KeyOverrides{"part.ethernet-51.2t.ports=8", "part.qm9700.ports=16"} + overrides;
    return load_test_scenario(std::vector<std::string_view>(all_overrides.begin(), all_overrides.end()));
  }
  static KeyOverrides make_traffic_overrides(const std::string& pattern, const std::string& size,
                                             int gpu_count) {
    return {"cluster.gpus=" + std::to_string(gpu_count), "job.kind=traffic", "job.pattern=" + pattern,
            "job.size=" + size};
  }
  static KeyOverrides make_collective_overrides(const std::string& op, const std::string& size,
                                                int gpu_count) {
    return {"cluster.gpus=" + std::to_string(gpu_count), "job.kind=collective", "job.op=" + op,
            "job.size=" + size};
  }

  simulate::SimulateAnalysis run_simulation(const char* fabric, const KeyOverrides& overrides,
                                            sim::EngineKind engine = sim::EngineKind::Flow,
                                            int thread_count = 1) {
    const Scenario scenario = make_scenario(overrides);
    return simulate::simulate_scenario(scenario, design::find_fabric(scenario, fabric, {}),
                                       {.thread_count = thread_count, .engine = engine}, warnings);
  }
  double simulate_job_seconds(const char* fabric, const KeyOverrides& overrides,
                              sim::EngineKind engine = sim::EngineKind::Flow) {
    return to_seconds(run_simulation(fabric, overrides, engine).jobs[0].time);
  }

  Warnings warnings;
};

}  // namespace fabricast
