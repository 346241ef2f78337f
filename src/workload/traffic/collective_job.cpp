#include "workload/traffic/collective_job.hpp"

namespace fabricast::workload {

Job build_collective_job(const CollectiveSpec& spec, int rank_count) {
  Job job;
  job.ranks_per_group = rank_count;
  RankGroup rank_group;
  const CommunicatorIndex world = rank_group.communicator_sets.add(
      job.communicator_sets.add({.communicator = Communicator::make_strided(0, 1, rank_count),
                                 .purpose = "collective",
                                 .routing = spec.routing}));
  const op::Communicate operation{world, spec.op, spec.size};
  Stream stream{operation};
  if (spec.iteration_count > 1)
    stream.insert(stream.end(),
                  {op::Repeat{spec.iteration_count - 1, 2}, op::Compute{spec.iteration_gap}, operation});
  rank_group.role = job.programs.add({"all ranks", {std::move(stream)}});
  job.rank_groups.push_back(std::move(rank_group));
  return job;
}

double compute_bus_bandwidth_factor(Collective collective, int rank_count) {
  const double remote_fraction = (rank_count - 1.0) / rank_count;
  switch (collective) {
    case Collective::AllReduce:
      return 2 * remote_fraction;
    case Collective::AllGather:
    case Collective::ReduceScatter:
    case Collective::AllToAll:
      return remote_fraction;
    default:
      return 1;
  }
}

}  // namespace fabricast::workload
