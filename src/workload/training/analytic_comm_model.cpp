#include "workload/training/analytic_comm_model.hpp"

#include <algorithm>

#include "workload/collective/token_exchange.hpp"
#include "workload/training/pass_work.hpp"

namespace fabricast::workload {
namespace {

// Assumed link efficiency and latencies, approximating NCCL on fault-free links.
constexpr double kLinkEfficiency = 0.75;
constexpr Seconds kCollectiveStartupLatency(15e-6);
constexpr Seconds kScaleUpHopLatency(1e-6);
constexpr Seconds kFabricHopLatency(5e-6);

Rate get_scale_up_rate(const Server& server) {
  // With PCIe, use half of `pcie_rate`, because two GPUs commonly share a PCIe switch's uplink.
  return server.scaleup == ScaleUp::Pcie ? server.pcie_rate / 2 : server.scaleup_rate;
}

Rate compute_fabric_rate_per_gpu(const Server& server) {
  return std::min(server.pcie_rate,
                  server.nic_rate * std::max(1, server.nics_per_node) / server.gpus_per_node);
}

}  // namespace

Seconds estimate_collective_time(const Server& server, Collective kind, double bytes, int member_count,
                                 int stride) {
  if (member_count == 1) return {};
  const int local_member_count = std::clamp(server.scaleup_domain / stride, 1, member_count);
  const bool is_send_recv = kind == Collective::SendRecv;
  Rate rate = get_scale_up_rate(server);
  if (server.scaleup == ScaleUp::Mesh && local_member_count > 1) {
    // In a mesh, scale `rate` by the fraction of a GPU's links that connect it to its peers in the
    // collective.
    rate = rate * (is_send_recv ? 1 : local_member_count - 1) / (server.scaleup_domain - 1);
  }
  // If the group spans domains, cap `rate` at the combined NIC rate of the `local_member_count` members in a
  // domain, or of one GPU for SendRecv.
  if (local_member_count < member_count)
    rate = std::min(rate, compute_fabric_rate_per_gpu(server) * (is_send_recv ? 1 : local_member_count));
  const Seconds hop_latency = is_send_recv ? Seconds()
                                           : kScaleUpHopLatency * member_count +
                                                 kFabricHopLatency * (member_count / local_member_count - 1);
  return kCollectiveStartupLatency + hop_latency +
         Seconds(bytes * compute_ring_send_fraction(kind, member_count) / rate.count() / kLinkEfficiency);
}

Seconds estimate_token_exchange_time(const Server& server, const TokenRouting& routing, double bytes,
                                     int member_count, int stride) {
  const TokenCopies copies =
      compute_token_copies(routing, member_count, std::max(1, server.scaleup_domain / stride));
  const double seconds_per_byte =
      std::max(copies.fabric_copy_count / compute_fabric_rate_per_gpu(server).count(),
               copies.scale_up_copy_count / get_scale_up_rate(server).count());
  return kCollectiveStartupLatency + Seconds(bytes * seconds_per_byte / kLinkEfficiency);
}

}  // namespace fabricast::workload
