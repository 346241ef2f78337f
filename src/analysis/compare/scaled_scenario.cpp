#include "analysis/compare/scaled_scenario.hpp"

#include <algorithm>
#include <numeric>

#include "workload/traffic/collective_job.hpp"
#include "workload/training/training_communicators.hpp"

namespace fabricast::compare {
namespace {

/// Minimum GPU counts per pipeline stage after scaling, for a ring within the stage and for any other
/// operation.
constexpr int kMinRingStageGpuCount = 64;
constexpr int kMinOtherStageGpuCount = 32;

Bytes divide_message_size(Bytes size, int divisor) { return std::max(Bytes(1), size / divisor); }

workload::ParallelismConfig scale_down_parallelism(workload::ParallelismConfig parallelism,
                                                   const DominantOperation& operation, const Server& server,
                                                   int max_gpu_count) {
  if (parallelism.get_gpu_count() <= max_gpu_count) return parallelism;
  const int tp_cp_size = parallelism.tp * parallelism.cp;
  const bool across_stages = operation.communicator_index >= workload::training_slot::kEmbedding;
  const bool in_stage = operation.communicator_index >= workload::training_slot::kDp && !across_stages;
  // Smallest GPU count that holds complete groups of every parallelism dimension.
  const int block_gpu_count =
      std::lcm(std::lcm(tp_cp_size, parallelism.etp * parallelism.ep), parallelism.shard_gpus);
  // Align stages to `server.scaleup_domain` if the full-scale stage size is a multiple of it, and otherwise
  // to `server.gpus_per_node`.
  const int alignment_gpu_count =
      parallelism.dp * tp_cp_size % server.scaleup_domain == 0 ? server.scaleup_domain : server.gpus_per_node;
  const int dp_step = std::lcm(alignment_gpu_count, block_gpu_count) / tp_cp_size;
  const int min_stage_gpu_count =
      in_stage ? std::max({kMinRingStageGpuCount, 2 * server.scaleup_domain, 2 * block_gpu_count})
               : kMinOtherStageGpuCount;
  parallelism.dp =
      std::min(parallelism.dp, std::max(max_gpu_count / (tp_cp_size * parallelism.pp) / dp_step,
                                        divide_round_up(min_stage_gpu_count, tp_cp_size * dp_step)) *
                                   dp_step);
  parallelism.pp = std::min(parallelism.pp,
                            std::max(max_gpu_count / (tp_cp_size * parallelism.dp), across_stages ? 2 : 1));
  if (parallelism.pp == 1) parallelism.vpp = 1;
  return parallelism;
}

workload::Job build_single_operation_job(const workload::ParallelismConfig& parallelism,
                                         const DominantOperation& operation, Bytes size) {
  workload::Job job = workload::build_training_rank_groups(
      parallelism, operation.communicator_index == workload::training_slot::kEmbedding);
  for (int stage = 0; stage < parallelism.pp; ++stage) {
    const auto& communicator_sets =
        job.rank_groups[job.rank_groups.size() / parallelism.pp * stage].communicator_sets;
    workload::Program program{"stage " + std::to_string(stage)};
    if (communicator_sets[operation.communicator_index].is_valid()) {
      program.streams.push_back(
          {operation.collective
               ? workload::Operation(
                     workload::op::Communicate{operation.communicator_index, *operation.collective, size})
               : workload::Operation(workload::op::Send{operation.communicator_index, size})});
    }
    if (!operation.collective && communicator_sets[workload::training_slot::kActivationsIn].is_valid())
      program.streams.push_back({workload::op::Receive{workload::training_slot::kActivationsIn, size}});
    job.programs.add(std::move(program));
  }
  return job;
}

/// Runs the call on the communicator instances among the first `max_gpu_count` ranks, or on all ranks if
/// those instances would not cross the fabric.
workload::Job build_replayed_call_job(const workload::CommunicatorSet& full_set,
                                      const DominantOperation& operation, Bytes size, int domain_size,
                                      int max_gpu_count, int total_gpu_count) {
  const auto get_ranks_below = [](const workload::Communicator& instance, int limit) {
    std::vector<int> ranks;
    for (int member = 0; member < instance.size() && instance.get_rank(member) < limit; ++member)
      ranks.push_back(instance.get_rank(member));
    return ranks;
  };
  const std::vector<int> retained_ranks = get_ranks_below(full_set.get_instance(0), max_gpu_count);
  const bool crosses_fabric = std::ranges::any_of(
      retained_ranks, [&](int rank) { return rank / domain_size != retained_ranks[0] / domain_size; });
  workload::CommunicatorSet communicator_set = full_set;
  if (crosses_fabric) {
    communicator_set = {.communicator = workload::Communicator::make_from_ranks(retained_ranks),
                        .purpose = full_set.purpose};
    for (int instance = 0; instance < full_set.instance_count; ++instance) {
      if (get_ranks_below(full_set.get_instance(instance), max_gpu_count).size() == retained_ranks.size())
        communicator_set.instance_offsets.push_back(full_set.get_instance(instance).get_rank(0) -
                                                    retained_ranks[0]);
    }
    communicator_set.instance_count = static_cast<int>(communicator_set.instance_offsets.size());
  }
  workload::Job job{.ranks_per_group = crosses_fabric ? max_gpu_count : total_gpu_count};
  workload::RankGroup& rank_group = job.rank_groups.emplace_back();
  const workload::CommunicatorIndex communicator_index =
      rank_group.communicator_sets.add(job.communicator_sets.add(std::move(communicator_set)));
  const workload::Operation call =
      operation.collective
          ? workload::Operation(workload::op::Communicate{communicator_index, *operation.collective, size})
          : workload::Operation(workload::op::Send{communicator_index, size});
  rank_group.role = job.programs.add({"all ranks", {workload::Stream{call}}});
  return job;
}

/// Divides the sizes and start times in `traffic` by `divisor`, which preserves the offered load, and limits
/// the sender count to `nic_count` - 1.
void scale_down_traffic(TrafficSpec& traffic, int divisor, int nic_count) {
  if (traffic.size) traffic.size = divide_message_size(*traffic.size, divisor);
  if (traffic.sender_count) traffic.sender_count = std::min(*traffic.sender_count, nic_count - 1);
  if (!traffic.flow_list || divisor == 1) return;
  FlowList list = *traffic.flow_list;
  for (FlowListEntry& flow : list.flows) {
    flow.size = divide_message_size(flow.size, divisor);
    flow.start_time = flow.start_time / divisor;
  }
  traffic.flow_list = std::make_shared<const FlowList>(std::move(list));
}

/// Returns `scenario` with `job` as its only job, which runs once, from time zero, on the first ranks.
Scenario make_single_job_scenario(Scenario scenario, const JobSpec& job) {
  scenario.network.placement = job.placement.value_or(scenario.network.placement);
  scenario.jobs = {JobSpec{job.name, job.kind, job.gpus, job.traffic_class, job.workload, job.origins}};
  scenario.storage = {};
  return scenario;
}

}  // namespace

ScaledScenario::ScaledScenario(const PoolDesign& pool, const sim::PreparedJob& full_job,
                               const DominantOperation& operation, const ScalingLimits& limits,
                               std::uint64_t seed)
    : scenario(make_single_job_scenario(*pool.scenario, *full_job.spec)),
      fabric(pool.fabric),
      job{&scenario.jobs.front(), 0, full_job.gpu_count},
      message_size(divide_message_size(operation.message_size, limits.size_divisor)) {
  const Server& server = scenario.cluster.server;
  JobSpec& spec = scenario.jobs.front();
  double scale_down_factor = 1;
  if (const workload::ParallelismConfig* full_parallelism = full_job.model->find_parallelism()) {
    const workload::ParallelismConfig parallelism =
        scale_down_parallelism(*full_parallelism, operation, server, limits.max_gpu_count);
    job = {
        .gpu_count = parallelism.get_gpu_count(),
        .model = sim::make_program_model(build_single_operation_job(parallelism, operation, message_size))};
    fabric.classes.data_class = spec.traffic_class.value_or(fabric.classes.data_class);
    // Scale the network by the dp ratio, so that a stage spans as many leaves as at full scale.
    scale_down_factor = static_cast<double>(full_parallelism->dp) / parallelism.dp;
  } else {
    if (limits.max_gpu_count < job.gpu_count && spec.find_flow_list() == nullptr)
      job.gpu_count = std::min(
          job.gpu_count, std::max(2, limits.max_gpu_count / server.scaleup_domain) * server.scaleup_domain);
    if (full_job.has_steps()) {
      workload::Job call = build_replayed_call_job(
          full_job.find_program()->communicator_sets[operation.communicator_set_id], operation, message_size,
          server.scaleup_domain, job.gpu_count, full_job.gpu_count);
      job.gpu_count = call.get_rank_count();
      job.model = sim::make_program_model(std::move(call));
    } else if (auto* collective = std::get_if<CollectiveSpec>(&spec.workload)) {
      collective->size = message_size;
      job.model = sim::make_collective_model(*collective, job.gpu_count);
    } else {
      const int nic_count = job.gpu_count < full_job.gpu_count
                                ? job.gpu_count / server.gpus_per_node * server.nics_per_node
                                : scenario.cluster.get_nic_count();
      scale_down_traffic(std::get<TrafficSpec>(spec.workload), limits.size_divisor, nic_count);
      job.model = sim::make_traffic_model(std::get<TrafficSpec>(spec.workload), spec.origins);
    }
    scale_down_factor = static_cast<double>(full_job.gpu_count) / job.gpu_count;
  }

  design::NetworkDesign design = pool.design.network;
  scenario.faults.clear();
  if (job.gpu_count < full_job.gpu_count && design.can_scale_down()) {
    scenario.cluster.gpus = job.gpu_count;
    design.scale_down(scenario.cluster, scale_down_factor);
  }
  network = std::make_unique<const design::Network>(std::move(design));

  if (limits.algorithm_selection && limits.algorithm_selection->algorithm != Algorithm::P2p) {
    scenario.nccl.algo = {limits.algorithm_selection->algorithm};
    scenario.nccl.proto = {limits.algorithm_selection->protocol};
  }
  try {
    packet_estimate = sim::estimate_packet_run(scenario, fabric, *network, {&job, 1}, seed);
  } catch (const InputError&) {  // a scaled-down communicator does not support the selected algorithm
    scenario.nccl = pool.scenario->nccl;
    packet_estimate = sim::estimate_packet_run(scenario, fabric, *network, {&job, 1}, seed);
  }
}

}  // namespace fabricast::compare
