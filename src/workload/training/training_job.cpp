#include "workload/training/training_job.hpp"

#include <utility>

#include "workload/training/parallelism_validation.hpp"
#include "workload/training/pass_costs.hpp"
#include "workload/training/sharded_program.hpp"
#include "workload/training/stage_program.hpp"
#include "workload/training/training_communicators.hpp"

namespace fabricast::workload {
namespace {

std::vector<std::string> list_unspecified_keys(const TrainingSpec& spec,
                                               const ParallelismConfig& parallelism) {
  std::vector<std::string> keys;
  const auto add_if_unset = [&](const char* key, const auto& value) {
    if (!value) keys.emplace_back(key);
  };
  add_if_unset("seq_len", spec.seq_len);
  add_if_unset("global_batch", spec.global_batch);
  add_if_unset("micro_batch", spec.micro_batch);
  add_if_unset("tp", spec.tp);
  add_if_unset("pp", spec.pp);
  add_if_unset("vpp", spec.vpp);
  add_if_unset("cp", spec.cp);
  if (spec.model.experts > 0) add_if_unset("ep", spec.ep);
  if (spec.model.experts > 0 && parallelism.tp > 1) add_if_unset("etp", spec.etp);
  if (parallelism.schedule != PipelineScheduleKind::OneForwardOneBackward)
    add_if_unset("schedule", spec.schedule);
  add_if_unset("sharding", spec.sharding);
  if (parallelism.sharding == Sharding::Hybrid) add_if_unset("shard_gpus", spec.shard_gpus);
  add_if_unset("recompute", spec.recompute);
  add_if_unset("sequence_parallel", spec.sequence_parallel);
  add_if_unset("overlap", spec.overlap);
  if (parallelism.ep > 1) add_if_unset("expert_kernel", spec.expert_kernel);
  return keys;
}

}  // namespace

TrainingJob build_training_job(const TrainingSpec& spec, const Origins& origins, const Cluster& cluster,
                               int gpu_count, Warnings& warnings) {
  return make_training_job(spec, cluster,
                           select_valid_parallelism(spec, origins, cluster, gpu_count, warnings));
}

TrainingJob make_training_job(const TrainingSpec& spec, const Cluster& cluster,
                              const ParallelismCandidate& candidate) {
  const ParallelismConfig& parallelism = candidate.parallelism;
  const PassCosts costs(spec, cluster.gpu, parallelism);

  Job job = build_training_rank_groups(parallelism, spec.model.tied_embeddings);
  for (int stage = 0; stage < parallelism.pp; ++stage) {
    job.programs.add(parallelism.has_sharded_gradients()
                         ? build_sharded_program(spec, parallelism, costs)
                         : build_stage_program(spec, parallelism, costs, stage));
  }
  return {std::move(job),
          parallelism,
          parallelism.get_tokens_per_step(),
          compute_model_flops_per_token(spec, parallelism.seq_len) * parallelism.get_tokens_per_step(),
          candidate.memory_usage.total_bytes,
          list_unspecified_keys(spec, parallelism)};
}

}  // namespace fabricast::workload
