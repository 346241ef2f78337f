// Runs the auxiliary simulations that a study compares with its main run.
#pragma once

#include <functional>

#include "sim/simulation.hpp"

namespace fabricast::sim {

/// Calls run_simulation(index, settings) for each index below `count`, with the seed and engine of `options`.
/// Flow-level runs execute concurrently; packet-level runs execute sequentially and use the threads
/// internally.
inline void run_auxiliary_simulations(std::size_t count, const StudyOptions& options,
                                      const std::function<void(std::size_t, RunSettings)>& run_simulation) {
  const bool uses_packet_engine = options.engine == EngineKind::Packet;
  run_tasks(static_cast<int>(count), {.thread_count = uses_packet_engine ? 1 : options.thread_count},
            [&](int task, const ProgressCallback& /*unused*/) {
              run_simulation(task, {.seed = options.seed,
                                    .engine = options.engine,
                                    .thread_count = get_thread_count(options)});
            });
}

}  // namespace fabricast::sim
