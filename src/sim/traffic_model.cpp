// Job kind "traffic": raw flows between NICs, from a pattern or a file.
#include <vector>

#include "base/statistics.hpp"
#include "sim/job_models.hpp"
#include "workload/traffic/flow_list_source.hpp"

namespace fabricast::sim {
namespace {

FctSummary summarize_flow_times(const std::vector<Duration>& durations) {
  std::vector<double> times;
  times.reserve(durations.size());
  for (const Duration duration : durations) times.push_back(duration.to_double());
  const auto get_quantile = [&](double fraction) {
    return Duration::from_double(compute_quantile(times, fraction));
  };
  return {std::ssize(times), get_quantile(0.5), get_quantile(0.99), get_quantile(0.999), get_quantile(1)};
}

class TrafficRun final : public JobRun {
 public:
  TrafficRun(const TrafficSpec& spec, const Origins& origins, const JobRunContext& context)
      : spec_(spec), origins_(origins), context_(context) {}

  std::unique_ptr<workload::WorkSource> create_source() override {
    if (spec_.flow_list) return std::make_unique<workload::FlowListSource>(*spec_.flow_list);
    return std::make_unique<workload::TrafficSource>(workload::generate_traffic_flows(
        spec_, origins_, context_.placement.collect_rank_nics(context_.first_rank, context_.gpu_count),
        context_.settings.seed));
  }

  void collect_result(const workload::WorkSource& last_source, JobSimulationResult& result) const override {
    result.details = TrafficMetrics{
        spec_, summarize_flow_times(
                   static_cast<const workload::FlowSource&>(last_source).get_flow_completion_times())};
  }

 private:
  const TrafficSpec& spec_;
  const Origins& origins_;
  JobRunContext context_;
};

class TrafficModel final : public JobModel {
 public:
  TrafficModel(const TrafficSpec& spec, const Origins& origins) : spec_(spec), origins_(origins) {}

  std::unique_ptr<JobRun> create_run(const JobRunContext& context) const override {
    return std::make_unique<TrafficRun>(spec_, origins_, context);
  }

  void average_details(std::span<const JobSimulationResult* const> results,
                       JobSimulationResult& mean) const override {
    for (const auto quantile : {&FctSummary::median, &FctSummary::p99, &FctSummary::p999, &FctSummary::max}) {
      std::get<TrafficMetrics>(mean.details).fct_summary.*quantile = compute_mean_duration(
          results,
          [&](const JobSimulationResult& result) { return result.find_traffic()->fct_summary.*quantile; });
    }
  }

 private:
  const TrafficSpec& spec_;
  const Origins& origins_;
};

}  // namespace

std::shared_ptr<const JobModel> make_traffic_model(const TrafficSpec& spec, const Origins& origins) {
  return std::make_shared<TrafficModel>(spec, origins);
}

std::shared_ptr<const JobModel> make_job_model(const TrafficSpec& spec, const JobModelInput& input) {
  if (!spec.flow_list && spec.sender_count && spec.pattern != TrafficPattern::Incast) {
    input.warnings.add(input.job.origins.get_location("senders"),
                       "senders has no effect: it applies only to pattern = \"incast\"");
  }
  return make_traffic_model(spec, input.job.origins);
}

}  // namespace fabricast::sim
