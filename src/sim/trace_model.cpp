// Job kind "trace": recorded steps, whose compute is replayed and whose communication is simulated.
#include <utility>

#include "sim/job_models.hpp"
#include "sim/program_model.hpp"
#include "sim/recorded_replay.hpp"

namespace fabricast::sim {
namespace {

class TraceModel final : public ProgramModel {
 public:
  explicit TraceModel(workload::ReplayJob replay)
      : ProgramModel(std::move(replay.job)), metadata_(std::move(replay.metadata)) {}

  JobDetails make_details(Duration /*time*/) const override { return metadata_; }
  std::optional<int> get_steps_per_iteration() const override { return metadata_.step_count; }
  std::optional<double> get_tokens_per_step() const override { return metadata_.tokens_per_step; }
  std::shared_ptr<const JobModel> copy_with_program(const workload::Job& program) const override {
    return make_replay_model({program, metadata_});
  }

 private:
  workload::ReplayMetadata metadata_;
};

}  // namespace

std::shared_ptr<const JobModel> make_replay_model(workload::ReplayJob replay) {
  return std::make_shared<TraceModel>(std::move(replay));
}

std::shared_ptr<const JobModel> make_job_model(const TraceSpec& spec, const JobModelInput& input) {
  const auto compute_replayed_time = [&](const workload::TracePrograms& programs) {
    return replay_recorded_step(*spec.trace, programs, {});
  };
  return make_replay_model(workload::build_replay(spec, input.job.origins, input.scenario.cluster,
                                                  input.gpu_count, input.warnings, compute_replayed_time));
}

}  // namespace fabricast::sim
