#include "workload/collective/nccl_tuner.hpp"

#include <algorithm>
#include <bit>
#include <format>

namespace fabricast::workload {
namespace {

using enum Algorithm;

struct TunerLatencies {
  ByProtocol<double> base_us;
  ByProtocol<double> nvlink_hop_us;
  ByProtocol<double> pcie_hop_us;
  ByProtocol<double> network_hop_us;
};

// NCCL's latency constants in microseconds, indexed by Algorithm (source: tuning.cc).
constexpr std::array<TunerLatencies, 7> kTunerLatencies{{
    {{6.6, 14, 8.4}, {0.6, 1.9, 3.4}, {1, 2.5, 5.7}, {2.7, 4, 14}},
    {{6.8, 14, 8.4}, {0.6, 1.25, 4}, {1, 1.9, 4}, {5, 8.5, 14}},
    {{}, {0, 0, 25}, {}, {0, 0, 18}},
    {{}, {0, 0, 25}, {}, {0, 0, 20.9}},
    {{0, 0, 8}, {0, 0, 4}, {0, 0, 4}, {0, 0, 14}},
    {{}, {0, 0, 3.7}, {0, 0, 3.7}, {0, 0, 31}},
    {{}, {0, 0, 2.8}, {0, 0, 2.8}, {0, 0, 30}},
}};

// Correction factors on the Tree bandwidth for each power-of-two size from 64 B to 256 MiB (source:
// tuning.cc).
constexpr ByProtocol<std::array<double, 23>> kTreeBandwidthCorrectionFactors{{
    {1, 1, 1, 1, .9, .8, .7, .7, .7, .7, .6, .5, .4, .4, .5, .6, .7, .8, .9, 1, 1, 1, 1},
    {1, 1, 1, 1, 1, .9, .8, .8, .8, .7, .6, .6, .6, .6, .6, .6, .8, .9, .9, .9, .9, 1, 1},
    {.9, .9, .9, .9, .9, .9, .9, .8, .7, .6, .6, .5, .5, .5, .5, .6, .7, .8, .7, .7, .8, .9, .9},
}};

// Minimum bytes per channel for each protocol: the thread count times NCCL's per-thread threshold.
constexpr ByProtocol<int> kMinBytesPerChannel{512 * 8, 640 * 8, 512 * 64};

constexpr int kMaxRings = 16;
constexpr int kMaxNvlsHeads = 32;
constexpr int kMaxCollNetDirectRanks = 8;

int compute_floor_log2(std::int64_t number) {
  return static_cast<int>(std::bit_width(static_cast<std::uint64_t>(number))) - 1;
}

bool is_gather_or_scatter(Collective collective) {
  return collective == Collective::AllGather || collective == Collective::ReduceScatter;
}

template <class T>
bool is_allowed_by_setting(const std::vector<T>& setting, T value) {
  return setting.empty() || std::ranges::find(setting, value) != setting.end();
}

int count_ring_steps(Collective collective, int rank_count) {
  if (collective == Collective::AllReduce) return 2 * (rank_count - 1);
  return is_gather_or_scatter(collective) ? rank_count - 1 : rank_count;
}

}  // namespace

NcclTuner::NcclTuner(const CollectiveEnvironment& environment, const GroupShape& shape)
    : environment_(environment), shape_(shape) {
  const Server& server = environment.server;
  intra_node_rate_ = (server.scaleup == ScaleUp::Pcie ? server.pcie_rate : server.scaleup_rate) *
                     environment.library.tuner.scaleup_fraction;
  // The searched speeds are 96% of the standard line rates: 12, 24, 48 and 96 GB/s.
  gateway_rate_ = std::min(server.nic_rate * shape.nics_per_gateway * 0.96, server.pcie_rate);
  search_rings();
  const NcclSettings& settings = environment.settings;
  channel_count_ = std::max(std::min(2 * ring_count_, settings.max_nchannels), settings.min_nchannels);
}

void NcclTuner::search_rings() {
  const TunerConstants& constants = environment_.library.tuner;
  const auto count_rings_within = [&](Rate total) {
    return std::max(1, static_cast<int>(std::min(total / ring_rate_ + 1e-6, 1e3)));
  };
  if (shape_.node_count == 1) {
    ring_rate_ = std::min(constants.intra_node_channel_rate, intra_node_rate_);
    ring_count_ = count_rings_within(intra_node_rate_);
  } else {
    ring_rate_ = std::min(constants.inter_node_channel_rate, gateway_rate_);
    if (shape_.local_rank_count > 1) ring_rate_ = std::min(ring_rate_, intra_node_rate_);
    ring_count_ = shape_.gateway_count * count_rings_within(gateway_rate_);
    // Limit `ring_count_` by the NVLink rate. A ring has only local_rank_count - 1 NVLink hops per node,
    // because its last GPU sends to the NIC.
    if (const double local_rank_count = shape_.local_rank_count; local_rank_count > 1) {
      ring_count_ = std::min(
          ring_count_, count_rings_within(intra_node_rate_ * (local_rank_count / (local_rank_count - 1))));
    }
  }
  ring_count_ = std::min(ring_count_, kMaxRings);

  const bool uses_wide_channels =
      constants.prefers_wide_channels && ring_rate_ < gigabytes_per_second(50) && ring_count_ > 4;
  if (ring_rate_ >= gigabytes_per_second(25) && !uses_wide_channels) {
    const int split_ring_count = std::min(2 * ring_count_, kMaxRings);
    ring_rate_ = ring_rate_ * ring_count_ / split_ring_count;
    ring_count_ = split_ring_count;
  }
}

int NcclTuner::compute_channels_per_peer() const {
  const auto round_up_to_power_of_two = [](int count) {
    return static_cast<int>(std::bit_ceil(static_cast<unsigned>(count)));
  };
  const int total_channel_count = round_up_to_power_of_two(channel_count_);
  if (shape_.node_count == 1) return total_channel_count;
  if (const auto configured = environment_.settings.nchannels_per_net_peer)
    return std::min(total_channel_count, round_up_to_power_of_two(*configured));
  const Rate gateway_nic_rate = environment_.server.nic_rate * shape_.nics_per_gateway;
  int peer_channel_count =
      round_up_to_power_of_two(static_cast<int>(std::ceil(gateway_nic_rate / gigabytes_per_second(14))));
  while (peer_channel_count > 1 &&
         peer_channel_count * divide_round_up(shape_.rank_count, 8) > total_channel_count)
    peer_channel_count /= 2;
  return peer_channel_count;
}

int NcclTuner::compute_head_count(scenario::Algorithm algorithm) const {
  if (algorithm == Ring || algorithm == Tree || algorithm == Pat) return 1;
  return std::min(shape_.node_count == 1 ? shape_.rank_count : shape_.gateway_count, kMaxNvlsHeads);
}

bool NcclTuner::can_run_algorithm(Collective collective, scenario::Algorithm algorithm,
                                  Protocol protocol) const {
  const NcclSettings& settings = environment_.settings;
  const bool is_all_reduce = collective == Collective::AllReduce;
  if (algorithm == Ring) return true;
  if (algorithm == Tree) return is_all_reduce;
  if (protocol != Protocol::Simple || !(is_all_reduce || is_gather_or_scatter(collective))) return false;

  const bool collnet = environment_.collnet_enabled && environment_.server.gpudirect &&
                       shape_.node_count > 1 &&
                       (is_all_reduce || shape_.gateway_count == shape_.local_rank_count);
  const bool nvls = settings.nvls_enable && environment_.library.nvls_efficiency > 0 && has_nvswitch() &&
                    shape_.local_rank_count > 2 && compute_head_count(Nvls) >= 2;
  switch (algorithm) {
    case Nvls:
      return nvls && (shape_.node_count == 1 || collnet);
    case NvlsTree:
      return nvls && is_all_reduce && shape_.node_count > 1;
    case Pat:
      return !is_all_reduce && settings.pat_enable.value_or(true) && shape_.local_rank_count == 1;
    case CollNetDirect:
      return collnet && has_nvswitch() && shape_.local_rank_count <= kMaxCollNetDirectRanks;
    case CollNetChain:
      return collnet && is_all_reduce;
    default:
      return false;
  }
}

Rate NcclTuner::estimate_nvls_bus_bandwidth(Collective collective, scenario::Algorithm algorithm) const {
  const CollectiveLibraryParams& library = environment_.library;
  const double head_count = compute_head_count(algorithm);
  const double local_rank_count = shape_.local_rank_count;
  // NCCL's graph search selects the highest tabulated speed below a head's fraction of the NVLink rate;
  // adjacent table entries differ by 10% on average.
  const Rate head_rate =
      std::min(intra_node_rate_ * (local_rank_count / (local_rank_count - 1)) / head_count * 0.8,
               library.tuner.intra_node_channel_rate);
  Rate rate = head_rate * (library.nvls_efficiency * (head_count - 1) / head_count) *
              (collective == Collective::AllReduce ? 2 : (local_rank_count - 1) / local_rank_count);
  if (shape_.node_count > 1)
    rate = std::min(rate, gateway_rate_ * (algorithm == NvlsTree && shape_.node_count == 2 ? 2 : 1));
  if (algorithm == NvlsTree)
    rate = std::min(rate, library.tuner.nvls_tree_rate_limit[get_node_count_index()]);
  return rate * head_count;
}

Rate NcclTuner::estimate_bus_bandwidth(Collective collective, scenario::Algorithm algorithm,
                                       Protocol protocol) const {
  const TunerConstants& constants = environment_.library.tuner;
  const Rate total_ring_rate = ring_rate_ * ring_count_;
  // If the network is not the bottleneck, the graph search tries tree speeds of up to twice the ring speed.
  const double local_rank_count = shape_.local_rank_count;
  Rate tree_search_rate = std::min(total_ring_rate * 2, constants.inter_node_channel_rate * ring_count_);
  if (local_rank_count > 1)
    tree_search_rate =
        std::max(total_ring_rate,
                 std::min(tree_search_rate, intra_node_rate_ * (local_rank_count / (local_rank_count - 1))));
  switch (algorithm) {
    case Ring:
      if (protocol == Protocol::LL)
        return std::min(total_ring_rate * 0.5, constants.ll_rate_limit[get_node_count_index()]);
      return protocol == Protocol::LL128
                 ? std::min(total_ring_rate * 0.92, constants.ring_ll128_rate_limit * ring_count_)
                 : total_ring_rate;
    case Tree: {
      const Rate simple_rate = std::min((shape_.node_count == 2 ? tree_search_rate : total_ring_rate) * 0.92,
                                        constants.tree_rate_limit[get_node_count_index()] * ring_count_);
      if (protocol == Protocol::Simple) return simple_rate;
      if (protocol == Protocol::LL)
        return std::min(simple_rate / 3.8, constants.ll_rate_limit[get_node_count_index()]);
      return std::min(simple_rate * (shape_.node_count == 1 ? 7.0 / 9 : 120.0 / 128),
                      constants.tree_ll128_rate_limit[get_node_count_index()] * ring_count_);
    }
    case Pat:
      return total_ring_rate * 0.75;
    case CollNetDirect:
      if (collective != Collective::AllReduce) return gateway_rate_ * (0.9 * local_rank_count);
      return tree_search_rate / ((local_rank_count / compute_head_count(algorithm) + 1) / 2) *
             (constants.prefers_wide_channels ? 0.85 : 1);
    case CollNetChain:
      return tree_search_rate;
    default:
      return estimate_nvls_bus_bandwidth(collective, algorithm);
  }
}

Duration NcclTuner::estimate_latency(Collective collective, scenario::Algorithm algorithm,
                                     Protocol protocol) const {
  const auto protocol_index = static_cast<std::size_t>(protocol);
  const TunerLatencies& table = kTunerLatencies[static_cast<std::size_t>(algorithm)];
  const TunerLatencies& tree = kTunerLatencies[static_cast<std::size_t>(Tree)];
  const double intra_node_latency =
      (environment_.server.scaleup == ScaleUp::Pcie ? table.pcie_hop_us
                                                    : table.nvlink_hop_us)[protocol_index];
  // The Simple protocol incurs the plugin's reported latency a second time for its flush.
  const double plugin_latency =
      to_microseconds(environment_.plugin.reported_latency) * (protocol == Protocol::Simple ? 2 : 1);
  const double inter_node_latency =
      (shape_.local_rank_count == 1 ? tree : table).network_hop_us[protocol_index] + plugin_latency;
  const int chain_length = shape_.rank_count / shape_.node_count - 1;
  const int depth = compute_floor_log2(shape_.node_count);
  const bool is_multi_node = shape_.node_count > 1;

  const auto compute_ring_latency = [&] {
    const int step_count = count_ring_steps(collective, shape_.rank_count);
    if (collective == Collective::Broadcast || collective == Collective::Reduce) {
      return step_count * (is_multi_node ? table.network_hop_us[protocol_index] : intra_node_latency);
    }
    const int crossing_count = count_ring_steps(collective, shape_.node_count);
    const double posting_latency = is_multi_node ? (protocol == Protocol::Simple ? 3 : 1) : 0;
    return (step_count - crossing_count) * std::max(intra_node_latency, posting_latency) +
           crossing_count * inter_node_latency;
  };
  const auto compute_hop_latency = [&] {
    switch (algorithm) {
      case Tree:
        return 2 * (chain_length * intra_node_latency + depth * inter_node_latency);
      case Nvls:
        return intra_node_latency + (is_multi_node ? inter_node_latency : 0);
      case NvlsTree:
        return intra_node_latency + 2 * depth * inter_node_latency;
      case Pat:
        return depth * inter_node_latency / 3.5 + 2.8 * shape_.rank_count;
      case CollNetDirect:
        return 2 * (std::min(1, chain_length) * intra_node_latency + 0.4 * chain_length) + inter_node_latency;
      case CollNetChain:
        return 2 * chain_length * intra_node_latency + inter_node_latency;
      default:
        return compute_ring_latency();
    }
  };
  return microseconds(table.base_us[protocol_index] + compute_hop_latency());
}

std::optional<CostEstimate> NcclTuner::estimate_cost(Collective collective, scenario::Algorithm algorithm,
                                                     Protocol protocol) const {
  if (!can_run_algorithm(collective, algorithm, protocol)) return std::nullopt;
  double bandwidth_ratio = 0.5;
  if (algorithm != Ring && is_gather_or_scatter(collective)) {
    bandwidth_ratio = 1;
  } else if (algorithm == Ring || algorithm == Nvls || algorithm == NvlsTree) {
    bandwidth_ratio =
        static_cast<double>(shape_.rank_count) / count_ring_steps(collective, shape_.rank_count);
  }
  return CostEstimate{estimate_latency(collective, algorithm, protocol),
                      estimate_bus_bandwidth(collective, algorithm, protocol) * bandwidth_ratio};
}

Duration NcclTuner::estimate_time(Collective collective, scenario::Algorithm algorithm, Protocol protocol,
                                  Bytes size) const {
  CostEstimate estimate = *estimate_cost(collective, algorithm, protocol);
  const Server& server = environment_.server;
  const TunerConstants& constants = environment_.library.tuner;
  const bool applies_tree_correction =
      algorithm == Tree || (algorithm == NvlsTree && constants.nvls_tree_corrected &&
                            server.scaleup_domain == server.gpus_per_node);
  const auto& factors = kTreeBandwidthCorrectionFactors[static_cast<std::size_t>(protocol)];
  if (const int size_bucket_index = compute_floor_log2(size.count() / 64);
      applies_tree_correction && size_bucket_index >= 0 && size_bucket_index < std::ssize(factors)) {
    estimate.bandwidth = estimate.bandwidth * factors[size_bucket_index];
  }
  if (algorithm == Ring && protocol == Protocol::Simple && collective == Collective::AllReduce &&
      shape_.node_count > 1 && size / channel_count_ / shape_.rank_count >= Bytes(64)) {
    estimate.latency = estimate.latency * constants.ring_plateau_factor;
  }
  return estimate.latency + size / estimate.bandwidth;
}

int NcclTuner::compute_channel_count(scenario::Algorithm algorithm, Protocol protocol, Bytes size) const {
  const NcclSettings& settings = environment_.settings;
  if (algorithm == Nvls || algorithm == NvlsTree) {
    const int default_count = environment_.library.nvls_channel_counts[get_node_count_index()];
    return std::max(std::min(default_count, settings.max_nchannels), settings.min_nchannels);
  }
  std::int64_t bytes_per_channel = kMinBytesPerChannel[static_cast<std::size_t>(protocol)];
  if (algorithm == Ring && protocol == Protocol::LL) bytes_per_channel *= shape_.rank_count;
  // With CollNet, NCCL opens 50% more channels to saturate NVLink.
  const bool has_extra_channels =
      (algorithm == CollNetChain || algorithm == CollNetDirect) && shape_.local_rank_count > 1;
  const int max_count =
      has_extra_channels
          ? std::max(channel_count_, std::min(channel_count_ + channel_count_ / 2, settings.max_nchannels))
          : channel_count_;
  return static_cast<int>(std::clamp<std::int64_t>(size.count() / bytes_per_channel, 1, max_count));
}

AlgorithmSelection NcclTuner::select_algorithm(Collective collective, Bytes size) const {
  const NcclSettings& settings = environment_.settings;
  // LL128 requires atomic 128-byte stores, which only NVLink and a GPUDirect NIC guarantee.
  const bool ll128_safe = (environment_.server.scaleup != ScaleUp::Pcie || shape_.local_rank_count == 1) &&
                          (environment_.server.gpudirect || shape_.node_count == 1);
  std::optional<AlgorithmSelection> best;
  Duration best_time;
  for (const scenario::Algorithm algorithm : {Tree, Ring, CollNetDirect, CollNetChain, Nvls, NvlsTree, Pat}) {
    for (const Protocol protocol : {Protocol::LL, Protocol::LL128, Protocol::Simple}) {
      if (!is_allowed_by_setting(settings.algo, algorithm) ||
          !is_allowed_by_setting(settings.proto, protocol) ||
          (protocol == Protocol::LL128 && !ll128_safe && settings.proto.empty()) ||
          !can_run_algorithm(collective, algorithm, protocol)) {
        continue;
      }
      const Duration time = estimate_time(collective, algorithm, protocol, size);
      if (best && time >= best_time) continue;
      best = AlgorithmSelection{algorithm, protocol, compute_channel_count(algorithm, protocol, size),
                                compute_head_count(algorithm), ring_count_};
      best_time = time;
    }
  }
  if (best) return *best;
  throw InputError(settings.origins.get_location("algo"),
                   std::format("the [nccl] settings leave no algorithm for {} on {} ranks in {} domains",
                               get_enum_name(collective), shape_.rank_count, shape_.node_count),
                   "add Ring to algo. Tree and NVLSTree support only all-reduce, PAT needs one GPU per "
                   "domain, and across domains NVLS and CollNet need in_switch_reduction");
}

}  // namespace fabricast::workload
