#include "fuzz/trace_harness.hpp"

#include <sstream>

#include "formats/trace/trace_assembly.hpp"
#include "workload/replay/replay_job.hpp"

namespace fabricast {

int fuzz_trace_reader(const std::uint8_t* data, std::size_t size,
                      formats::TraceFile (*read_trace_bytes)(formats::ByteStream&,
                                                             const formats::TraceOptions&)) {
  // Maximum world size for which a replay is built. Larger jobs slow the fuzzer without adding coverage.
  constexpr int kMaxWorldSize = 4096;
  std::istringstream contents(std::string(data, data + size));
  Warnings warnings;
  try {
    formats::ByteStream bytes(contents, "input");
    std::vector<formats::TraceFile> files;
    if (files.emplace_back(read_trace_bytes(bytes, {})).ranks.empty()) return 0;
    TraceSpec spec;
    spec.trace = std::make_shared<const Trace>(formats::assemble_trace(std::move(files), {}, warnings));
    Cluster cluster;
    cluster.gpu.bf16_matmul_flop_rate = FlopRate(1e15);
    cluster.gpu.memory_rate = cluster.server.scaleup_rate = cluster.server.nic_rate =
        gigabytes_per_second(100);
    if (spec.trace->world_size <= kMaxWorldSize)
      workload::build_replay(spec, {}, cluster, spec.trace->world_size * 2, warnings);
  } catch (const InputError&) {
    return 0;
  }
  return 0;
}

}  // namespace fabricast
