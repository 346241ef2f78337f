// Job kind "collective": one collective over all ranks, as in nccl-tests.
#include "sim/job_models.hpp"
#include "sim/program_model.hpp"
#include "workload/traffic/collective_job.hpp"

namespace fabricast::sim {
namespace {

class CollectiveModel final : public ProgramModel {
 public:
  CollectiveModel(const CollectiveSpec& spec, int rank_count)
      : ProgramModel(workload::build_collective_job(spec, rank_count)), spec_(spec) {}

  JobDetails make_details(Duration /*time*/) const override { return spec_; }

 private:
  CollectiveSpec spec_;
};

}  // namespace

std::shared_ptr<const JobModel> make_collective_model(const CollectiveSpec& spec, int rank_count) {
  return std::make_shared<CollectiveModel>(spec, rank_count);
}

std::shared_ptr<const JobModel> make_job_model(const CollectiveSpec& spec, const JobModelInput& input) {
  return make_collective_model(spec, input.gpu_count);
}

}  // namespace fabricast::sim
