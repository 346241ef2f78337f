// A synthetic job for users without a trace: compute followed by one collective that takes a given fraction
// of the step. The compute time is derived by simulating the collective on the fabric of the measurement.
#include <format>
#include <utility>

#include "base/quantity_format.hpp"
#include "base/strings.hpp"
#include "sim/job_models.hpp"
#include "sim/simulation.hpp"

namespace fabricast::sim {

std::shared_ptr<const JobModel> make_job_model(const CommFractionSpec& spec, const JobModelInput& input) {
  const Scenario& scenario = input.scenario;
  const Origins& origins = input.job.origins;
  const Fabric& fabric =
      spec.measured_fabric_name.empty()
          ? scenario.fabrics.front()
          : design::find_fabric(scenario, spec.measured_fabric_name, origins.get_location("measured_on"));
  if (fabric.is_instant) {
    throw InputError(origins.get_location("measured_on"),
                     std::format("no step waits for {}, which takes no time", fabric.name),
                     "set measured_on to the fabric on which comm_share was measured");
  }
  Warnings ignored_warnings;
  const design::Network network(design::design_network(scenario, fabric, ignored_warnings));
  const PreparedJob isolated_job{&input.job, input.first_rank, input.gpu_count,
                                 make_collective_model({spec.op, spec.size}, input.gpu_count)};
  const JobSimulationResult result =
      Simulation(scenario, fabric, network, {.connection_state = engine::InitialConnectionState::Idle})
          .run({&isolated_job, 1})
          .jobs.front();
  if (!result.uses_fabric) {
    throw InputError(origins.get_location("comm_share"),
                     std::format("nothing crosses the fabric, as one scale-up domain holds all {}",
                                 format_count(input.gpu_count, "GPU")),
                     "set cluster.gpus to the size of the planned cluster");
  }

  workload::ReplayJob replay{*isolated_job.find_program()};
  workload::Stream& stream = replay.job.programs[workload::RoleId(0)].streams.front();
  stream.insert(stream.begin(), workload::op::Compute{result.time * (1 / spec.comm_share - 1)});
  replay.metadata.description =
      std::format("a step with {} exposed network time on {},", format_percent(spec.comm_share), fabric.name);
  replay.metadata.assumptions = {
      std::format(
          "comm_share holds on {} at this cluster size; if it was measured on another fabric, set "
          "job.measured_on. All of it is transfer time. None is waiting for slower ranks, which is often "
          "the larger part and which no fabric reduces. `fabricast measure` separates the two.",
          fabric.name),
      std::format(
          "The transfers behave as one {} of {} over all GPUs (job.op and job.size), and a slower fabric "
          "exposes no other transfers. The absolute step time is arbitrary.",
          get_enum_name(spec.op), format_binary_size(spec.size))};
  return make_replay_model(std::move(replay));
}

}  // namespace fabricast::sim
