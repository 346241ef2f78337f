// Jobs derived from a measurement: a trace to replay, or the fraction of a step spent in exposed
// communication.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "scenario/cluster.hpp"
#include "scenario/nccl.hpp"

namespace fabricast::inline scenario {

struct Trace;

/// The GPU on which a trace was recorded, and its default server.
struct RecordedHardware {
  Gpu gpu;
  Server server;
};

struct TraceSpec {
  std::string file;
  int max_step_count = 8;
  double host_speedup = 1;
  std::string recorded_gpu;
  std::optional<int> recorded_gpus;
  std::vector<std::string> data_parallel_groups;
  std::vector<std::string> comm_kernel_patterns;
  std::optional<double> tokens_per_step;

  /// Parsed contents of `file`.
  std::shared_ptr<const Trace> trace;
  /// Catalog entries of the recorded GPU and its server; unset if the GPU is not in the catalog.
  std::optional<RecordedHardware> recorded_hardware;
};
void declare_params(Params& params, TraceSpec& trace);

struct CommFractionSpec {
  double comm_share = 0;
  std::string measured_fabric_name;
  Collective op = Collective::AllReduce;
  Bytes size = gibibytes(1);
};
void declare_params(Params& params, CommFractionSpec& spec);

}  // namespace fabricast::inline scenario
