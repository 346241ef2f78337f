// The interface between the driver and a network engine: start transfers, and advance time to the next
// completion.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "engine/core/faults.hpp"
#include "engine/core/totals.hpp"
#include "network/routing/routes.hpp"
#include "scenario/fabric.hpp"
#include "workload/collective/collective_plan.hpp"
#include "workload/job/work_source.hpp"

namespace fabricast::engine {

/// The hardware that an engine simulates. All referenced objects must outlive the engine.
struct SimulationContext {
  const network::RankPlacement& placement;
  const network::Topology& topology;
  const network::Routes& routes;
  const Fabric& fabric;
  const NcclSettings& nccl_settings;
  /// Fraction of packets corrupted on each end-to-end path.
  double loss_rate = 0;
  std::uint64_t seed = 1;
  /// Propagation delay added to each inter-switch link.
  Duration cable_delay;
  /// Link and route state; null if there are no faults. Otherwise `routes` refers to
  /// `network_state->get_routes()`, and the engine applies its link events.
  NetworkState* network_state = nullptr;
  /// Expected ratio of packet engine time to flow engine time (FlowSettings::packet_time_ratio); scales the
  /// ideal times in the explanation of a packet run.
  double packet_time_ratio = FlowSettings().packet_time_ratio;

  /// Returns the delay of link `id`. `fabric.nic_latency` covers both NICs and is added to the link into the
  /// destination NIC, minus the delay of any NIC-internal switches.
  Duration get_link_delay(network::LinkId id) const {
    const network::Link& link = topology.get_link(id);
    const Duration added_cable_delay =
        std::min(link.from, link.to) < topology.get_first_switch() ? Duration() : cable_delay;
    if (topology.has_delays()) return link.delay + added_cable_delay;
    const Duration nic_switch_delay =
        topology.get_ports_per_nic() > 1 ? std::min(fabric.hop_latency, fabric.nic_latency / 3) : Duration();
    if (topology.is_nic(link.to)) return fabric.nic_latency - nic_switch_delay * 2 + link.delay;
    return (topology.is_nic_internal_switch(link.to) ? nic_switch_delay
                                                     : fabric.hop_latency + added_cable_delay) +
           link.delay;
  }

  /// Returns the number of NIC ports over which the collective library stripes each message; 1 if the NIC
  /// balances per packet.
  int get_stripe_count() const { return fabric.is_per_packet_balanced() ? 1 : topology.get_ports_per_nic(); }

  /// Returns the next link from `node` in the reduction tree that leads from each NIC's `port` to `anchor`.
  network::LinkId get_tree_link(network::NodeId node, network::NicId anchor, int port) const {
    if (!topology.is_nic_internal_switch(node)) return routes.get_static_next_hop(node, anchor);
    const network::NextHopSet next_hops = routes.get_next_hops(node, anchor);
    return next_hops.count > 0 ? next_hops[port % next_hops.count] : network::LinkId();
  }

  /// Returns the hash from which flow labels are derived. `identity` is Flow::flow_id, or a communicator ID
  /// plus a channel index.
  std::uint64_t hash_connection(std::uint64_t identity, network::NicId from, network::NicId to) const {
    return hash_integers(seed, identity, from.get_index(), to.get_index());
  }

  int get_qps_per_connection() const { return nccl_settings.ib_qps_per_connection.value_or(fabric.qps); }
  /// Returns the number of queue pairs that one connection of `plan` uses. Messages are assigned to them
  /// round-robin.
  int count_queue_pairs(const workload::CollectivePlan& plan) const {
    if (plan.uses_dedicated_queue_pairs) return get_stripe_count();
    const std::int64_t usable_qp_count = nccl_settings.ib_split_data_on_qps
                                             ? get_qps_per_connection()
                                             : plan.message_count * plan.edges_per_connection;
    return get_stripe_count() *
           static_cast<int>(std::min<std::int64_t>(get_qps_per_connection(), usable_qp_count));
  }
  int count_queue_pairs(const workload::Flow& flow) const {
    return static_cast<int>(
        std::clamp<std::int64_t>(divide_round_up(flow.size.count(), fabric.mtu.count()), 1, fabric.qps));
  }
};

/// Returns the error for a queue pair from NIC `from` to NIC `to` that exceeded its retry limit at
/// `failure_time`.
StallError make_retry_exceeded_error(const SimulationContext& context, network::NicId from, network::NicId to,
                                     Time failure_time);

/// Congestion control state of the connections at the start of a run. `New` connections are throttled the
/// most.
enum class InitialConnectionState {
  New,
  /// Previously used and now idle, as in a training job between two steps.
  Idle,
  /// The same operation has just completed, as in a benchmark loop.
  Active,
};

struct CollectiveInstance {
  const workload::CollectivePlan* plan;
  const workload::GpuGroup* gpu_group;
};

/// One collective on all parallel communicators of a communicator set.
struct CollectiveOperation {
  std::vector<CollectiveInstance> instances;
  int repeat_count = 1;
  /// Operations with equal `communicator_id` share connections, so their queue pairs keep the same path
  /// hashes.
  std::uint64_t communicator_id = 0;
  /// Traffic class, or -1 for the fabric's data class.
  int traffic_class = -1;
};

using CollectiveOperationId = Id<CollectiveOperation>;
/// Transfer identifier, assigned by the driver and returned by the engine on completion.
using TransferId = Id<struct TransferTag>;

class Engine {
 public:
  virtual ~Engine() = default;

  /// Registers `operation`, which may then be started many times. Its plans and groups must outlive the
  /// engine.
  virtual CollectiveOperationId prepare_operation(CollectiveOperation operation) = 0;

  // Both overloads start the transfer at the time that advance_time() last returned.
  virtual void start_transfer(CollectiveOperationId operation, TransferId transfer) = 0;
  virtual void start_transfer(const workload::Flow& flow, TransferId transfer) = 0;

  /// Advances to the earliest completion time and appends the transfers to `completed`, or advances to
  /// `time_limit` if that is earlier. Throws StallError if the network can never deliver.
  virtual Time advance_time(Time time_limit, std::vector<TransferId>& completed) = 0;

  /// Returns the network totals of the run. Call once, after all transfers have completed.
  virtual NetworkTotals finish_run() = 0;
};

}  // namespace fabricast::engine
