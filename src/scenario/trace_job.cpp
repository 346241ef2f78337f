#include "scenario/trace_job.hpp"

#include "scenario/job.hpp"

namespace fabricast::inline scenario {

void declare_params(Params& params, TraceSpec& trace) {
  params.add_required("file", trace.file, "A trace file, or a directory with one trace file per rank");
  params.add("steps", trace.max_step_count,
             "Maximum number of steps to replay, counted back from the end of the trace", {1, 1e4});
  params.add("host_speed", trace.host_speedup,
             "Speedup of recorded host (CPU) time, to model a faster CPU or to remove profiler overhead",
             {0.01, 1e6});
  params.add("recorded_gpu", trace.recorded_gpu,
             "GPU type that the trace was recorded on, for rescaling compute time; default: the type named "
             "in the trace");
  params.add("recorded_gpus", trace.recorded_gpus,
             "GPU count (world size) of the recorded job, if the trace does not give it", {1, kMaxGpus});
  params.add("data_parallel", trace.data_parallel_groups,
             "Process groups that scale with the cluster, named as `measure` lists them; default: those "
             "inferred to be data-parallel");
  params.add("comm_kernels", trace.comm_kernel_patterns,
             "Name substrings of additional kernels to treat as communication");
  params.add("tokens_per_step", trace.tokens_per_step,
             "Tokens per step of the entire recorded job; enables a cost per token", {1, 1e15});
}

void declare_params(Params& params, CommFractionSpec& spec) {
  params.add_required("comm_share", spec.comm_share,
                      "Exposed network time as a fraction of the step time, such as 0.2 or \"20%\"",
                      {1e-4, 0.9999});
  params.add("measured_on", spec.measured_fabric_name,
             "Fabric on which comm_share was measured; default: the first fabric of the catalog");
  params.add("op", spec.op,
             "Collective operation that represents the job's communication, over all of its GPUs");
  params.add("size", spec.size, "Total buffer size of that collective, as nccl-tests reports it",
             {Bytes(1), kMaxMessageSize});
}

}  // namespace fabricast::inline scenario
