// NCCL's selection of algorithm, protocol and channel count, following v2.30.7 (src/graph/search.cc,
// connect.cc and tuning.cc). Its time estimates are used only for selection and are never reported. Not
// modelled: the search over real PCIe trees (its typical result is assumed), the constants for AMD hosts, and
// tuner plugins.
#pragma once

#include <optional>

#include "workload/collective/collective_environment.hpp"
#include "workload/collective/gpu_group.hpp"

namespace fabricast::workload {

struct AlgorithmSelection {
  scenario::Algorithm algorithm = scenario::Algorithm::Ring;
  Protocol protocol = Protocol::Simple;
  int channel_count = 1;
  /// NVLS and CollNet only: the number of GPUs per node that reduce for the other GPUs.
  int head_count = 1;
  /// Number of channels that the graph search produces; additional channels reuse their NICs with the second
  /// tree.
  int searched_channel_count = 1;
};

struct CostEstimate {
  Duration latency;
  /// Algorithm bandwidth: size divided by time.
  Rate bandwidth;
};

class NcclTuner {
 public:
  NcclTuner(const CollectiveEnvironment& environment, const GroupShape& shape);

  /// Returns the algorithm and protocol with the lowest estimated time for `collective` of `size` bytes.
  /// Throws InputError if the NCCL settings exclude every algorithm that can run.
  AlgorithmSelection select_algorithm(Collective collective, Bytes size) const;

  /// Returns NCCL's latency and bandwidth estimate, or nullopt if the group cannot run `collective` with
  /// `algorithm` and `protocol`.
  std::optional<CostEstimate> estimate_cost(Collective collective, scenario::Algorithm algorithm,
                                            Protocol protocol) const;

  /// Returns the communicator's channel count, before the reduction for small sizes.
  int get_channel_count() const { return channel_count_; }
  /// Returns the number of send/receive channels per peer.
  int compute_channels_per_peer() const;

 private:
  void search_rings();
  bool can_run_algorithm(Collective collective, scenario::Algorithm algorithm, Protocol protocol) const;
  Rate estimate_bus_bandwidth(Collective collective, scenario::Algorithm algorithm, Protocol protocol) const;
  Rate estimate_nvls_bus_bandwidth(Collective collective, scenario::Algorithm algorithm) const;
  Duration estimate_latency(Collective collective, scenario::Algorithm algorithm, Protocol protocol) const;
  Duration estimate_time(Collective collective, scenario::Algorithm algorithm, Protocol protocol,
                         Bytes size) const;
  int compute_channel_count(scenario::Algorithm algorithm, Protocol protocol, Bytes size) const;
  int compute_head_count(scenario::Algorithm algorithm) const;
  bool has_nvswitch() const { return environment_.server.scaleup == ScaleUp::Switched; }
  int get_node_count_index() const { return std::min(shape_.node_count, 3) - 1; }

  CollectiveEnvironment environment_;
  GroupShape shape_;
  Rate intra_node_rate_;  // Estimated send rate of one GPU within its node.
  Rate gateway_rate_;     // Estimated send rate of one GPU through its NICs.
  int ring_count_ = 1;
  Rate ring_rate_;
  int channel_count_ = 1;
};

}  // namespace fabricast::workload
