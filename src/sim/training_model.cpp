// Job kind "training": one step of training a transformer.
#include <utility>

#include "sim/job_models.hpp"
#include "sim/program_model.hpp"
#include "workload/training/model_shard.hpp"
#include "workload/training/training_job.hpp"

namespace fabricast::sim {
namespace {

class TrainingModel final : public ProgramModel {
 public:
  /// `peak_flop_rate` is the BF16 peak of all the job's GPUs.
  TrainingModel(const TrainingSpec& spec, workload::TrainingJob training, FlopRate peak_flop_rate)
      : ProgramModel(std::move(training.job)),
        spec_(spec),
        metrics_{spec.model.name, spec.model.count_parameters(), training.parallelism,
                 std::move(training.auto_selected_keys), training.memory_per_gpu},
        model_flops_per_step_(training.model_flops_per_step),
        peak_flop_rate_(peak_flop_rate) {}

  JobDetails make_details(Duration time) const override {
    TrainingMetrics metrics = metrics_;
    metrics.tokens_per_second = *get_tokens_per_step() / to_seconds(time);
    metrics.mfu = model_flops_per_step_ / peak_flop_rate_ / time;
    return metrics;
  }
  void average_details(std::span<const JobSimulationResult* const> /*results*/,
                       JobSimulationResult& mean) const override {
    mean.details = make_details(mean.time);
  }

  std::optional<int> get_steps_per_iteration() const override { return 1; }
  std::optional<double> get_tokens_per_step() const override {
    return static_cast<double>(metrics_.parallelism.get_tokens_per_step());
  }
  std::optional<double> count_trainable_parameters() const override {
    if (spec_.lora_rank == 0) return static_cast<double>(metrics_.parameter_count);
    const workload::ModelChunk all_layers{spec_.model.layers, true, true,
                                          spec_.model.get_sparse_layer_count()};
    return workload::ModelShard(spec_, {.lora_rank = spec_.lora_rank})
        .count_trainable_parameters(all_layers)
        .get_total_count();
  }

  std::shared_ptr<const JobModel> copy_with_program(const workload::Job& program) const override {
    auto copy = std::make_shared<TrainingModel>(*this);
    copy->program_ = program;
    return copy;
  }

  const workload::ParallelismConfig* find_parallelism() const override { return &metrics_.parallelism; }
  std::vector<std::shared_ptr<const JobModel>> make_alternatives(const Cluster& cluster,
                                                                 int max_count) const override {
    std::vector<std::shared_ptr<const JobModel>> alternatives;
    for (const workload::ParallelismCandidate& candidate :
         workload::find_alternative_parallelisms(spec_, cluster, metrics_.parallelism, max_count)) {
      alternatives.push_back(std::make_shared<TrainingModel>(
          spec_, workload::make_training_job(spec_, cluster, candidate), peak_flop_rate_));
    }
    return alternatives;
  }

 private:
  const TrainingSpec& spec_;
  /// The metrics that do not depend on the step time.
  TrainingMetrics metrics_;
  Flops model_flops_per_step_;
  FlopRate peak_flop_rate_;
};

}  // namespace

std::shared_ptr<const JobModel> make_job_model(const TrainingSpec& spec, const JobModelInput& input) {
  const Cluster& cluster = input.scenario.cluster;
  return std::make_shared<TrainingModel>(
      spec, workload::build_training_job(spec, input.job.origins, cluster, input.gpu_count, input.warnings),
      cluster.gpu.bf16_peak_flop_rate * input.gpu_count);
}

}  // namespace fabricast::sim
