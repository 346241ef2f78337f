#include <fabricast/measure.hpp>

#include "cli/command.hpp"

namespace fabricast::cli {
namespace {

void bind_measure_flags(FlagSet& flags, api::MeasureRequest& request) {
  flags.add_repeated_flag(
      {"trace", "PATH", "Files or directories of the PyTorch profiler, Nsight Systems, Chakra or SimAI"},
      request.traces);
  flags.add_repeated_flag(
      {"--comm-kernel", "TEXT", "Count kernels whose name contains TEXT as communication; repeatable"},
      request.comm_kernels);
  flags.add_value_flag({"--scaleup-domain", "N",
                        "GPUs per scale-up (NVLink) domain; default: that of the GPU's default server"},
                       request.scaleup_domain);
  flags.add_value_flag({"--gpu", "NAME", "GPU model, if the trace does not name it"}, request.gpu);
  flags.add_value_flag({"--gpus", "N", "Number of GPUs of the recorded job, if the trace does not state it"},
                       request.gpu_count);
  flags.add_value_flag({"--threads", "N", "Number of files to read concurrently; default: one per core"},
                       request.thread_count);
}

}  // namespace

Command make_measure_command() {
  return make_command("measure", "Measure the exposed network time in a profiler trace", bind_measure_flags);
}

}  // namespace fabricast::cli
