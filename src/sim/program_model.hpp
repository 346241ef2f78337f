// The base of the job models that run a fixed program in each iteration.
#pragma once

#include <memory>
#include <utility>

#include "sim/job_model.hpp"

namespace fabricast::sim {

class ProgramModel : public JobModel {
 public:
  explicit ProgramModel(workload::Job program) : program_(std::move(program)) {}

  std::unique_ptr<JobRun> create_run(const JobRunContext& context) const final;
  const workload::Job* find_program() const final { return &program_; }

  /// Returns the details of a result whose time is `time`.
  virtual JobDetails make_details(Duration /*time*/) const { return {}; }

 protected:
  workload::Job program_;
};

}  // namespace fabricast::sim
