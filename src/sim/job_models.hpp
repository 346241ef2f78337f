// The registry of job kinds: one make_job_model() overload for each alternative of JobSpec::workload.
#pragma once

#include <memory>

#include "scenario/scenario.hpp"
#include "sim/job_model.hpp"

namespace fabricast::sim {

struct JobModelInput {
  const Scenario& scenario;
  const JobSpec& job;
  int first_rank = 0;
  int gpu_count = 0;
  Warnings& warnings;
};

// `spec` and `input.job` must outlive the returned model.
std::shared_ptr<const JobModel> make_job_model(const TrainingSpec& spec, const JobModelInput& input);
std::shared_ptr<const JobModel> make_job_model(const ServingSpec& spec, const JobModelInput& input);
std::shared_ptr<const JobModel> make_job_model(const CollectiveSpec& spec, const JobModelInput& input);
std::shared_ptr<const JobModel> make_job_model(const TrafficSpec& spec, const JobModelInput& input);
std::shared_ptr<const JobModel> make_job_model(const TraceSpec& spec, const JobModelInput& input);
std::shared_ptr<const JobModel> make_job_model(const CommFractionSpec& spec, const JobModelInput& input);

// Models of jobs that are not taken from a scenario.
std::shared_ptr<const JobModel> make_collective_model(const CollectiveSpec& spec, int rank_count);
/// Runs `program` once, and reports no details.
std::shared_ptr<const JobModel> make_program_model(workload::Job program);
std::shared_ptr<const JobModel> make_replay_model(workload::ReplayJob replay);
/// `spec` and `origins` must outlive the model.
std::shared_ptr<const JobModel> make_traffic_model(const TrafficSpec& spec, const Origins& origins);

}  // namespace fabricast::sim
