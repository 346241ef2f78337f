#include "workload/collective/collective_plan.hpp"

#include "workload/collective/alltoall_schedule.hpp"
#include "workload/collective/latency_model.hpp"
#include "workload/collective/token_exchange.hpp"

namespace fabricast::workload {
namespace {

double compute_scaleup_efficiency(const CollectiveEnvironment& environment, const CollectivePlan& plan) {
  const Server& server = environment.server;
  const CollectiveLibraryParams& library = environment.library;
  double efficiency = library.scaleup_efficiency;
  if (plan.algorithm == scenario::Algorithm::Nvls || plan.algorithm == scenario::Algorithm::NvlsTree)
    efficiency *= library.nvls_efficiency;
  // In a mesh scale-up domain, a group can use only the links between its members.
  if (server.scaleup == ScaleUp::Mesh && plan.shape.local_rank_count > 1) {
    efficiency *= (plan.shape.local_rank_count - 1.0) / (server.scaleup_domain - 1.0);
  }
  return efficiency;
}

}  // namespace

const CollectivePlan& CollectivePlanner::plan_collective(Collective collective, Bytes size,
                                                         const GroupShape& shape,
                                                         const TokenRouting& routing) {
  return is_token_routing(collective) ? plan_token_exchange(collective, size, shape, routing)
                                      : get_or_create_plan(collective, false, size, shape);
}

const CollectivePlan& CollectivePlanner::plan_token_exchange(Collective collective, Bytes size,
                                                             const GroupShape& shape,
                                                             const TokenRouting& routing) {
  const auto key = std::tuple(collective, size, shape, routing);
  if (const auto found = token_plans_.find(key); found != token_plans_.end()) return found->second;

  const bool uses_nccl = routing.kernel == ExpertKernel::Nccl;
  CollectivePlan plan = uses_nccl
                            ? get_or_create_plan(Collective::AllToAll, false, size * routing.top_k, shape)
                            : CollectivePlan{{scenario::Algorithm::P2p}, collective, false, size, shape};
  plan.collective = collective;
  plan.routing = routing;
  plan.member_loads = compute_member_loads(routing, shape.rank_count);
  if (!uses_nccl) {
    plan.scaleup_efficiency = compute_scaleup_efficiency(environment_, plan);
    apply_token_kernel_model(plan, environment_);
  }
  return token_plans_.emplace(key, std::move(plan)).first->second;
}

const CollectivePlan& CollectivePlanner::plan_send(Bytes size, const GroupShape& shape) {
  return get_or_create_plan(Collective::SendRecv, true, size, shape);
}

const CollectivePlan& CollectivePlanner::get_or_create_plan(Collective collective, bool is_unidirectional,
                                                            Bytes size, const GroupShape& shape) {
  const auto key = std::tuple(collective, is_unidirectional, size, shape);
  if (const auto found = plans_.find(key); found != plans_.end()) return found->second;

  CollectivePlan plan;
  const NcclTuner tuner(environment_, shape);
  if (collective == Collective::AllToAll || collective == Collective::SendRecv || shape.rank_count == 1) {
    plan.algorithm = scenario::Algorithm::P2p;
    plan.channel_count = tuner.compute_channels_per_peer();
  } else if (shape.torus_dimensions[0] > 0 && collective != Collective::Broadcast &&
             collective != Collective::Reduce) {
    plan.algorithm = scenario::Algorithm::ByAxis;
  } else {
    static_cast<AlgorithmSelection&>(plan) = tuner.select_algorithm(collective, size);
  }
  plan.collective = collective;
  plan.is_unidirectional = is_unidirectional;
  plan.size = size;
  plan.shape = shape;
  plan.cross_nic = environment_.settings.cross_nic;
  plan.uses_pxn = !environment_.settings.pxn_disable && environment_.server.scaleup != ScaleUp::Pcie &&
                  environment_.server.gpudirect;
  if (collective == Collective::AllToAll) {
    plan.phase_count = count_alltoall_phases(shape.rank_count);
    if (plan.uses_pxn)
      plan.edges_per_connection = std::min(shape.local_rank_count, environment_.server.gpus_per_node);
  }
  plan.scaleup_efficiency = compute_scaleup_efficiency(environment_, plan);
  apply_latency_model(plan, environment_, tuner.get_channel_count());
  plan.nic_efficiency *= environment_.plugin.efficiency;
  return plans_.emplace(key, std::move(plan)).first->second;
}

}  // namespace fabricast::workload
