// The analytic execution plan (channels, slices and steps) of one collective of one size on one GroupShape.
#pragma once

#include <cstdint>
#include <map>
#include <tuple>
#include <vector>

#include "scenario/token_routing.hpp"
#include "workload/collective/nccl_tuner.hpp"

namespace fabricast::workload {

/// Cost of a chain of dependent steps: `fixed_time`, plus the fabric latency and the serialization time of
/// `message_size` for each fabric crossing.
struct DependencyChainCost {
  Duration fixed_time;
  double crossing_count = 0;
  Bytes message_size;
};

/// The costs of a plan's dependency chains, per message, for an engine that simulates each message.
struct MessageCosts {
  /// Delay from a message becoming ready until it is posted to its NIC.
  Duration posting_delay;
  /// Rings only: `relay_delay` is the delay at each GPU between two fabric crossings; `messages_per_step` is
  /// the number of messages that each GPU sends per step.
  Duration relay_delay;
  int messages_per_step = 0;
  /// Number of messages that a connection's buffer holds.
  int window_size = 1;
  /// All-to-all only: the number of peers that a GPU serves concurrently.
  int concurrent_peer_count = 1;
};

/// A plan's duration is `pipeline_fill` plus the maximum of its `time_bounds` and of the link transfer times
/// of its edges.
struct CollectivePlan : AlgorithmSelection {
  Collective collective = Collective::AllReduce;
  /// True if only member 0 sends, to member 1.
  bool is_unidirectional = false;
  Bytes size;
  GroupShape shape;

  /// Payload of one message.
  Bytes slice_size;
  /// Number of messages per connection. If it is below the queue pair count, some queue pairs stay idle.
  std::int64_t message_count = 1;
  /// Maximum utilization that the collective library achieves on a NIC and on a scale-up link, respectively.
  double nic_efficiency = 1;
  double scaleup_efficiency = 1;
  int cross_nic = 2;
  bool uses_pxn = true;
  /// Number of peer groups of an all-to-all. There is no barrier between phases.
  int phase_count = 1;
  /// Number of edges that share a connection: with PXN, all GPUs of a server send to a peer over one
  /// connection.
  int edges_per_connection = 1;

  /// Dispatch and combine only: `routing` is the token routing, and `member_loads` is each member's expert
  /// load relative to the mean.
  TokenRouting routing;
  std::vector<double> member_loads;
  /// True if the kernel bypasses the library and uses one queue pair per channel, regardless of NCCL
  /// settings.
  bool uses_dedicated_queue_pairs = false;

  /// Launch and pipeline fill time.
  DependencyChainCost pipeline_fill;
  /// Lower bounds on the duration that are independent of link rates.
  std::vector<DependencyChainCost> time_bounds;
  MessageCosts message_costs;

  /// Returns wire bytes per payload byte; LL and LL128 add flags.
  double get_wire_overhead_factor() const {
    return ByProtocol<double>{2, 128.0 / 120, 1}[static_cast<std::size_t>(protocol)];
  }
};

/// Creates and caches plans. Returned references stay valid for the planner's lifetime.
class CollectivePlanner {
 public:
  explicit CollectivePlanner(const CollectiveEnvironment& environment) : environment_(environment) {}

  const CollectivePlan& plan_collective(Collective collective, Bytes size, const GroupShape& shape,
                                        const TokenRouting& routing = {});
  const CollectivePlan& plan_send(Bytes size, const GroupShape& shape);

 private:
  const CollectivePlan& get_or_create_plan(Collective collective, bool is_unidirectional, Bytes size,
                                           const GroupShape& shape);
  const CollectivePlan& plan_token_exchange(Collective collective, Bytes size, const GroupShape& shape,
                                            const TokenRouting& routing);

  CollectiveEnvironment environment_;
  std::map<std::tuple<Collective, bool, Bytes, GroupShape>, CollectivePlan> plans_;
  std::map<std::tuple<Collective, Bytes, GroupShape, TokenRouting>, CollectivePlan> token_plans_;
};

}  // namespace fabricast::workload
