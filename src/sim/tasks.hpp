// Runs a study's independent simulations on multiple threads.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "base/enum_names.hpp"
#include "base/units.hpp"

namespace fabricast::sim {

/// Receives the completed fraction, from 0 to 1.
using ProgressCallback = std::function<void(double)>;

enum class EngineKind { Flow, Packet };
constexpr auto get_enum_names(EngineKind /*unused*/) {
  using enum EngineKind;
  return make_enum_names<EngineKind>({{Flow, "flow"}, {Packet, "packet"}});
}

struct StudyOptions {
  std::uint64_t seed = 1;
  /// Number of worker threads; 0 means one per core. Results do not depend on the thread count.
  int thread_count = 0;
  /// Optional progress callback, called from one thread at a time.
  ProgressCallback progress;
  EngineKind engine = EngineKind::Flow;
  /// Optional callback that receives the estimated duration of a long packet-level simulation.
  std::function<void(const std::string&)> on_notice;
  /// Optional memory limit; a packet-level simulation that would exceed it is rejected.
  std::optional<Bytes> memory_limit;
};

/// Returns `options.thread_count` capped at the core count, or the core count if it is 0.
int get_thread_count(const StudyOptions& options);

/// Calls task(index, progress) for each index below `task_count`. If several tasks throw, the exception of
/// the lowest index is rethrown.
void run_tasks(int task_count, const StudyOptions& options,
               const std::function<void(int, const ProgressCallback&)>& task);

}  // namespace fabricast::sim
