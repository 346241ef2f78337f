// Job kind "serving": inference replicas that serve a stream of requests.
#include <algorithm>
#include <string>

#include "sim/job_models.hpp"
#include "workload/serving/serving_simulator.hpp"

namespace fabricast::sim {
namespace {

// Simulated periods per serving job. A period is about 1,000 times more expensive on the packet engine.
constexpr int kFlowEngineServingPeriods = 24;
constexpr int kPacketEngineServingPeriods = 3;

workload::ServingSimulatorOptions make_serving_options(const JobRunContext& context) {
  const RunSettings& settings = context.settings;
  const FaultPlan& faults = context.fault_plan;
  const bool uses_packet_engine = settings.engine == EngineKind::Packet || settings.engine_factory;
  const int period_count = uses_packet_engine ? kPacketEngineServingPeriods : kFlowEngineServingPeriods;
  // Set `may_have_slow_links` only if all link events are at time zero. Measuring every sender lengthens the
  // run, so a later fault could fall within the run without being reflected in the measured times.
  const bool has_static_link_faults =
      !faults.link_events.empty() &&
      std::ranges::all_of(faults.link_events,
                          [](const engine::LinkEvent& change) { return change.time == Time(); });
  return {context.first_rank, settings.zero_cost_scope == engine::FreeCommunication::None ? period_count : 1,
          !faults.stragglers.empty(), has_static_link_faults};
}

class ServingRun final : public JobRun {
 public:
  ServingRun(const ServingSpec& spec, const workload::ServingJob& job, const JobRunContext& context)
      : spec_(spec), context_(context), simulator_(job, make_serving_options(context)) {}

  std::unique_ptr<workload::WorkSource> create_source() override { return simulator_.create_next_window(); }

  /// Sets `result.time` to the time to generate kServedTokensPerGpu tokens per GPU, at the throughput within
  /// the latency target, or at peak throughput if no rate meets the target.
  void collect_result(const workload::WorkSource& /*last_source*/,
                      JobSimulationResult& result) const override {
    // An engine from `engine_factory` does not measure transfer times.
    if (context_.settings.engine_factory) return;
    const ServingMetrics serving{simulator_.compute_result(), spec_};
    const double token_count = workload::kServedTokensPerGpu * context_.gpu_count;
    result.details = serving;
    if (serving.has_capacity()) result.token_count = token_count;
    result.time = seconds(token_count / (serving.has_capacity() ? serving.tokens_per_second_within_target
                                                                : serving.peak_tokens_per_second));
    result.uses_fabric = result.uses_fabric && (!serving.avoids_fabric || serving.pools.size() > 1);
    result.communicator_sets.clear();
    // Every run lists the same communicator sets, so that results can be averaged over seeds.
    for (const auto& [transfer, time_fraction] : simulator_.compute_transfer_fractions()) {
      auto communicator_set = std::ranges::find(result.communicator_sets, get_enum_name(transfer),
                                                &engine::CommunicatorSetTotals::purpose);
      if (communicator_set == result.communicator_sets.end())
        communicator_set = result.communicator_sets.insert(
            communicator_set, {std::string(get_enum_name(transfer)), result.uses_fabric});
      if (!serving.avoids_fabric) communicator_set->busy_time += result.time * time_fraction;
    }
  }

 private:
  const ServingSpec& spec_;
  JobRunContext context_;
  workload::ServingSimulator simulator_;
};

class ServingModel final : public JobModel {
 public:
  // GPU allocation aligns each job to a scale-up domain or keeps it within one, so build_serving() is called
  // with `first_rank` = 0.
  ServingModel(const ServingSpec& spec, const JobModelInput& input)
      : spec_(spec),
        job_(workload::build_serving(spec, input.job.origins, input.scenario.cluster, 0, input.gpu_count,
                                     input.warnings)) {}

  std::unique_ptr<JobRun> create_run(const JobRunContext& context) const override {
    return std::make_unique<ServingRun>(spec_, job_, context);
  }

  void average_details(std::span<const JobSimulationResult* const> results,
                       JobSimulationResult& mean) const override {
    auto& serving = std::get<ServingMetrics>(mean.details);
    if (!serving.has_capacity()) return;
    const double throughput_scale = results.front()->time / mean.time;
    serving.tokens_per_second_within_target *= throughput_scale;
    serving.requests_per_second_within_target *= throughput_scale;
  }

  bool is_throughput_based() const override { return true; }

 private:
  const ServingSpec& spec_;
  workload::ServingJob job_;
};

}  // namespace

std::shared_ptr<const JobModel> make_job_model(const ServingSpec& spec, const JobModelInput& input) {
  return std::make_shared<ServingModel>(spec, input);
}

}  // namespace fabricast::sim
