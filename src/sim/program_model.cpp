#include "sim/program_model.hpp"

#include "sim/job_models.hpp"

namespace fabricast::sim {
namespace {

constexpr int kWarmupLaunchCount = 2;

class ProgramRun final : public JobRun {
 public:
  ProgramRun(const ProgramModel& model, const JobRunContext& context) : model_(model), context_(context) {}

  std::unique_ptr<workload::WorkSource> create_source() override {
    // Warm-up launches are needed only for active connections on the packet engine with congestion control,
    // the only state that persists from one collective to the next.
    const bool needs_warmup = context_.settings.connection_state == engine::InitialConnectionState::Active &&
                              context_.settings.engine == EngineKind::Packet &&
                              context_.fabric.congestion_control != kNoCongestionControl;
    return std::make_unique<workload::SingleJobSource>(*model_.find_program(), context_.first_rank,
                                                       needs_warmup ? kWarmupLaunchCount : 0);
  }

  void collect_result(const workload::WorkSource& last_source, JobSimulationResult& result) const override {
    const Time warmup_end_time = static_cast<const workload::SingleJobSource&>(last_source).get_start_time();
    result.time = (result.time - warmup_end_time.get_elapsed()) / result.steps_per_iteration.value_or(1);
    result.token_count = model_.get_tokens_per_step();
    result.details = model_.make_details(result.time);
  }

 private:
  const ProgramModel& model_;
  JobRunContext context_;
};

}  // namespace

std::unique_ptr<JobRun> ProgramModel::create_run(const JobRunContext& context) const {
  return std::make_unique<ProgramRun>(*this, context);
}

std::shared_ptr<const JobModel> make_program_model(workload::Job program) {
  return std::make_shared<ProgramModel>(std::move(program));
}

}  // namespace fabricast::sim
