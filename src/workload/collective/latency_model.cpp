#include "workload/collective/latency_model.hpp"

#include <algorithm>
#include <bit>

namespace fabricast::workload {
namespace {

/// Number of slots in a connection's buffer. The receiver frees each slot with a separate message.
constexpr int kBufferSlotCount = 8;
/// Limit on outstanding messages per connection, regardless of their size.
constexpr int kMaxOutstandingMessages = 128;
constexpr Bytes kLlSlotSize = kibibytes(32);
constexpr Bytes kLl128SlotSize(576'000);
/// Maximum send size per channel that uses the LL protocol.
constexpr Bytes kMaxP2pLlSizePerChannel = kibibytes(16);

/// Number of NVLS pipeline stages: scatter, reduce, broadcast and gather.
constexpr double kNvlsStageCount = 4;

/// Channel rate of each protocol relative to Simple, as in NCCL's tuner (src/graph/tuning.cc).
constexpr ByProtocol<double> kProtocolRateFactor{1 / 3.8, 120.0 / 128, 1};

int compute_tree_depth(int node_count) {
  return static_cast<int>(std::bit_width(static_cast<unsigned>(node_count - 1)));
}

double count_chunks(Bytes total_size, Bytes chunk_size) {
  return std::max(1.0, std::ceil(total_size / chunk_size));
}

/// Halves `chunk` while `size` holds fewer than `min_chunk_count` chunks and `chunk` exceeds `min_size`.
Bytes shrink_chunk(Bytes chunk, Bytes size, double min_chunk_count, Bytes min_size) {
  while (size < chunk * min_chunk_count && chunk > min_size) chunk = chunk / 2;
  return chunk;
}

class CollectiveLatencyModel {
 public:
  CollectiveLatencyModel(CollectivePlan& plan, const CollectiveEnvironment& environment)
      : plan_(plan), environment_(environment), library_(environment.library), shape_(plan.shape) {
    plan.pipeline_fill.fixed_time = library_.launch_latency;
    plan.nic_efficiency = library_.nic_efficiency;
  }

  /// Models the Ring algorithm, in which a step moves one chunk on every edge concurrently. The step time is
  /// the maximum of the thread blocks' synchronisation plus copy time and a slice's latency around the ring.
  void model_ring() {
    const bool is_simple = plan_.protocol == Protocol::Simple;
    const Bytes bytes_per_rank = plan_.size / (1.0 * plan_.channel_count * shape_.rank_count);
    const double loop_count = count_chunks(bytes_per_rank, is_simple ? get_slot_size() * 4 : get_slot_size());
    const double step_count =
        loop_count * (shape_.rank_count - 1) * (plan_.collective == Collective::AllReduce ? 2 : 1);
    const Bytes chunk = bytes_per_rank / loop_count;
    const Bytes slice = is_simple && chunk > get_slot_size() / 16 ? chunk / 2 : chunk;
    configure_messages(chunk * step_count, slice, get_slot_size() * kBufferSlotCount);

    add_time_bound((compute_step_sync_time(count_chunks(chunk, plan_.slice_size)) +
                    chunk / (is_multi_node() ? compute_block_rate()
                                             : std::min(compute_block_rate(),
                                                        compute_scaleup_rate() / plan_.channel_count))) *
                   step_count);
    plan_.message_costs.relay_delay = compute_local_hop_time(slice);
    plan_.message_costs.messages_per_step = slice < chunk ? 2 : 1;
    // Override `message_count`, because all `step_count` steps run even if the size in bytes is below the
    // rank count.
    plan_.message_count = static_cast<std::int64_t>(step_count) * plan_.message_costs.messages_per_step;
    const double crossing_count = is_multi_node() ? step_count * shape_.node_count / shape_.rank_count : 0;
    const Bytes bytes_per_nic =
        is_multi_node() ? compute_bytes_per_nic(slice, 1.0 * plan_.channel_count / shape_.gateway_count)
                        : slice;
    plan_.time_bounds.push_back({compute_local_hop_time(slice) * (step_count - crossing_count) +
                                     compute_network_hop_time(slice) * crossing_count,
                                 crossing_count, bytes_per_nic});
  }

  /// Models broadcast and reduce, which use the ring without its closing edge.
  void model_chain() {
    model_pipeline(get_slot_size(), shape_.rank_count - shape_.node_count, shape_.node_count - 1, 1);
  }

  void model_tree() {
    Bytes chunk = get_slot_size();
    if (plan_.protocol == Protocol::LL128) {
      const double ranks_per_node = 1.0 * shape_.rank_count / shape_.node_count;
      const double step_count = (1 + std::floor(std::log2(shape_.node_count)) + 0.1 * ranks_per_node) *
                                plan_.channel_count / ranks_per_node;
      chunk = shrink_chunk(shrink_chunk(chunk, plan_.size, step_count * 64, kibibytes(128)), plan_.size,
                           step_count * 16, kibibytes(32));
    }
    if (shape_.node_count > 2) plan_.nic_efficiency = library_.many_peer_efficiency;
    model_pipeline(chunk, 2 * (shape_.local_rank_count - 1), 2 * compute_tree_depth(shape_.node_count),
                   library_.tree_rate_fraction, compute_step_sync_time(1));
  }

  void model_collnet_chain() {
    const Bytes chunk = shrink_chunk(kibibytes(256), plan_.size,
                                     8.0 * plan_.channel_count * shape_.local_rank_count, kibibytes(32));
    model_pipeline(chunk, 2 * (shape_.local_rank_count - 1), 1,
                   shape_.local_rank_count > 1 ? library_.tree_rate_fraction : 1);
  }

  void model_collnet_direct() {
    const Bytes chunk = shrink_chunk(get_slot_size(), plan_.size,
                                     64.0 * plan_.channel_count * plan_.head_count, kibibytes(32));
    const bool is_unidirectional = shape_.local_rank_count == 1 || plan_.collective != Collective::AllReduce;
    model_pipeline(chunk, shape_.local_rank_count > 1 ? 2 : 0, 1,
                   is_unidirectional ? 1 : library_.tree_rate_fraction);
  }

  /// Models NVLS: each loop scatters to the heads, reduces (across the fabric if multi-node), and gathers.
  /// Loops overlap, but a stage starts only on a complete chunk. The pipeline fill grows with the loop count
  /// from 2 to kNvlsStageCount stages, because at low loop counts the middle stages overlap idle link time.
  void model_nvls() {
    const bool is_tree = plan_.algorithm == scenario::Algorithm::NvlsTree;
    const double pipeline_count = 1.0 * plan_.channel_count * plan_.head_count;
    const auto limit_chunk = [&](Bytes chunk, double loop_count, Bytes max_size) {
      return plan_.size < chunk * (pipeline_count * loop_count) ? std::min(chunk, max_size) : chunk;
    };
    const Bytes default_chunk =
        is_tree && (shape_.node_count > 3 || shape_.local_rank_count >= 16) ? kibibytes(64) : kibibytes(128);
    const Bytes max_chunk = environment_.plugin.nvls_chunk_size.value_or(default_chunk);
    const Bytes full_chunk =
        is_tree ? limit_chunk(limit_chunk(max_chunk, 32, kibibytes(256)), 16, kibibytes(128)) : default_chunk;
    Bytes chunk = is_tree
                      ? limit_chunk(limit_chunk(full_chunk, 4, kibibytes(64)), 1, kibibytes(32))
                      : limit_chunk(limit_chunk(limit_chunk(full_chunk, 64, kibibytes(64)), 8, kibibytes(32)),
                                    2, kibibytes(16));
    chunk = std::min(chunk, plan_.size / pipeline_count);
    configure_messages(plan_.size / pipeline_count, chunk, get_slot_size() * kBufferSlotCount);

    const Rate total_block_rate = library_.nvls_rate * plan_.channel_count;
    const double chunk_count = is_multi_node() ? plan_.size / plan_.channel_count / full_chunk : 0;
    add_time_bound(plan_.size / total_block_rate + library_.nvls_chunk_overhead * chunk_count);
    const double stage_count = std::max(
        2.0, kNvlsStageCount * (1 - 1 / count_chunks(plan_.size / pipeline_count, plan_.slice_size)));
    plan_.pipeline_fill.fixed_time +=
        library_.nvls_latency +
        chunk * (stage_count * pipeline_count) / std::min(compute_scaleup_rate(), total_block_rate);
    // A node is interior in only one of the two trees, so the fan-in applies to half of the channels.
    if (is_multi_node())
      add_crossings(is_tree ? 2 * compute_tree_depth(shape_.node_count) : 1, chunk,
                    plan_.channel_count * (is_tree ? get_tree_fan_in() / 2.0 : 1));
    if (is_tree && shape_.node_count > 2) plan_.nic_efficiency = library_.many_peer_efficiency;
  }

  /// Models parallel aggregated trees (PAT): the latency is log2(rank_count) hops, and each peer's block
  /// takes one proxy step.
  void model_pat() {
    const Bytes block = plan_.size / (1.0 * plan_.channel_count * shape_.rank_count);
    const Bytes chunk =
        std::min(block, shrink_chunk(get_slot_size(), plan_.size, 32.0 * plan_.channel_count, kibibytes(64)));
    const Bytes bytes = block * (shape_.rank_count - 1);
    configure_messages(bytes / 2, chunk, get_slot_size() * kBufferSlotCount);
    add_time_bound(select_by_protocol(library_.local_hop_latency) *
                       count_chunks(bytes, std::max(chunk, Bytes(1))) +
                   bytes / compute_block_rate());
    add_crossings(compute_tree_depth(shape_.rank_count), chunk, 1);
    if (shape_.node_count > 2) plan_.nic_efficiency = library_.many_peer_efficiency;
  }

  /// Models one ring per torus axis. The rings run concurrently, so link rates bound the time. The first
  /// slice traverses the axes in sequence.
  void model_torus_rings() {
    const Bytes slice = std::min(kLlSlotSize, plan_.size / (2.0 * network::kAxisCount * shape_.rank_count));
    configure_messages(plan_.size / (2.0 * network::kAxisCount), slice, get_slot_size() * kBufferSlotCount);
    const int step_count = shape_.torus_dimensions[0] + shape_.torus_dimensions[1] +
                           shape_.torus_dimensions[2] - network::kAxisCount;
    add_crossings(step_count * (plan_.collective == Collective::AllReduce ? 2 : 1), slice, 1);
  }

  void model_point_to_point(int total_channel_count) {
    if (shape_.rank_count == 1) return;
    const bool is_all_to_all = plan_.collective == Collective::AllToAll;
    const Bytes bytes_per_peer = is_all_to_all ? plan_.size / shape_.rank_count : plan_.size;
    const Bytes chunk = is_multi_node()
                            ? environment_.settings.p2p_net_chunksize.value_or(
                                  environment_.plugin.p2p_chunk_size.value_or(library_.p2p_chunk_size))
                            : get_slot_size();
    if (bytes_per_peer <= kMaxP2pLlSizePerChannel * plan_.channel_count) plan_.protocol = Protocol::LL;
    plan_.channel_count =
        static_cast<int>(std::min<double>(plan_.channel_count, count_chunks(bytes_per_peer, chunk / 8)));
    const Bytes bytes_per_channel = bytes_per_peer / plan_.channel_count;
    const Bytes slice = std::min(chunk, bytes_per_channel);
    configure_messages(bytes_per_channel, slice, chunk * kBufferSlotCount);

    const Rate rate =
        is_multi_node() ? std::min(library_.p2p_channel_rate, compute_block_rate()) : compute_block_rate();
    add_time_bound(bytes_per_channel / rate);
    if (is_all_to_all) {
      // A channel serves a batch of eight peers concurrently; batches run sequentially.
      const double batch_count =
          std::ceil((shape_.rank_count - 1.0) * plan_.channel_count / (8.0 * total_channel_count));
      plan_.message_costs.concurrent_peer_count = std::max(1, 8 * total_channel_count / plan_.channel_count);
      if (is_multi_node())
        plan_.time_bounds.push_back(
            {compute_network_hop_time(slice) * (batch_count - 1), batch_count - 1, slice});
      if (shape_.rank_count > 2) plan_.nic_efficiency = library_.many_peer_efficiency;
    }
    if (is_multi_node()) {
      add_crossings(1, slice, 1);
    } else {
      plan_.pipeline_fill.fixed_time += compute_local_hop_time(slice);
    }
  }

 private:
  bool is_multi_node() const { return shape_.node_count > 1; }
  int get_tree_fan_in() const { return shape_.node_count > 2 ? 2 : 1; }

  template <class T>
  T select_by_protocol(const ByProtocol<T>& values) const {
    return values[static_cast<std::size_t>(plan_.protocol)];
  }

  Bytes get_slot_size() const {
    const NcclSettings& settings = environment_.settings;
    const Bytes buffer = settings.origins.is_user_specified("buffsize")
                             ? settings.buffsize
                             : environment_.plugin.buffer_size.value_or(settings.buffsize);
    return select_by_protocol<Bytes>({kLlSlotSize, kLl128SlotSize, buffer / kBufferSlotCount});
  }

  Rate compute_scaleup_rate() const {
    const Server& server = environment_.server;
    return (server.scaleup == ScaleUp::Pcie ? server.pcie_rate : server.scaleup_rate) *
           (plan_.scaleup_efficiency / plan_.get_wire_overhead_factor());
  }

  Rate compute_block_rate() const {
    const Rate rate = library_.channel_rate * select_by_protocol(kProtocolRateFactor) * block_rate_fraction_;
    return is_multi_node() && plan_.protocol == Protocol::LL ? std::min(rate, library_.ll_proxy_rate) : rate;
  }

  /// Returns a thread block's synchronisation time before each chunk. Across nodes it waits for the slowest
  /// proxy, so the time grows with the node count.
  Duration compute_step_sync_time(double slice_count) const {
    return std::max(select_by_protocol(library_.local_hop_latency) * slice_count,
                    select_by_protocol(library_.proxy_step_latency) * (1 - 1.0 / shape_.node_count));
  }

  /// Returns the latency of `slice` over one intra-node hop. LL and LL128 flag every line, so the next GPU
  /// forwards immediately; Simple waits for the complete slice.
  Duration compute_local_hop_time(Bytes slice) const {
    const Duration copy_time = plan_.protocol == Protocol::Simple ? slice / compute_block_rate() : Duration();
    return select_by_protocol(library_.local_hop_latency) + copy_time;
  }

  /// Returns the host-side latency of `slice` over one network hop. The proxy sends complete slices; without
  /// GPUDirect they are also staged in host memory at both ends.
  Duration compute_network_hop_time(Bytes slice) const {
    const Server& server = environment_.server;
    const Duration staging_time = server.gpudirect ? Duration() : slice * 2 / server.pcie_rate;
    return select_by_protocol(library_.network_hop_latency) + slice / compute_block_rate() + staging_time +
           environment_.plugin.compute_latency(slice * plan_.get_wire_overhead_factor());
  }

  void add_time_bound(Duration duration) { plan_.time_bounds.push_back({duration, 0, {}}); }

  /// Returns the bytes that a NIC serializes per `slice`. Channels advance in lockstep, so a slice also waits
  /// for the slices of the other channels on its NIC.
  Bytes compute_bytes_per_nic(Bytes slice, double channels_per_gateway) const {
    return slice * std::max(1.0, channels_per_gateway / shape_.nics_per_gateway);
  }

  void add_crossings(int crossing_count, Bytes slice, double channels_per_gateway) {
    plan_.pipeline_fill.fixed_time += compute_network_hop_time(slice) * crossing_count;
    plan_.pipeline_fill.crossing_count = crossing_count;
    plan_.pipeline_fill.message_size = compute_bytes_per_nic(slice, channels_per_gateway);
  }

  /// Sets the plan's `slice_size` and `message_count`. For a multi-node group, also sets the posting delay
  /// and window size, and adds a time bound for the receiver window of `buffer` bytes per round trip.
  void configure_messages(Bytes bytes_per_connection, Bytes slice, Bytes buffer) {
    plan_.slice_size = std::max(slice, Bytes(1));
    plan_.message_count = static_cast<std::int64_t>(count_chunks(bytes_per_connection, plan_.slice_size));
    if (!is_multi_node()) return;
    plan_.message_costs.posting_delay = compute_network_hop_time(slice);
    plan_.message_costs.window_size =
        static_cast<int>(std::clamp<double>(buffer / plan_.slice_size, 1, kMaxOutstandingMessages));
    const double round_trip_count = bytes_per_connection / buffer;
    plan_.time_bounds.push_back(
        {compute_network_hop_time(slice) * round_trip_count, 2 * round_trip_count, slice / 2});
  }

  /// Models an algorithm in which each channel streams its part of the buffer through `local_hop_count`
  /// intra-node hops and `crossing_count` fabric crossings.
  void model_pipeline(Bytes chunk, int local_hop_count, int crossing_count, double block_rate_fraction,
                      Duration chunk_gap = {}) {
    block_rate_fraction_ = block_rate_fraction;
    const Bytes bytes_per_channel = plan_.size / (1.0 * plan_.channel_count);
    const Bytes slice = std::min(chunk, bytes_per_channel);
    configure_messages(bytes_per_channel, slice, get_slot_size() * kBufferSlotCount);
    // `pipeline_fill` includes the first slice's time at each hop, unless all hops are cut-through.
    const bool is_store_and_forward = is_multi_node() || plan_.protocol == Protocol::Simple;
    add_time_bound((is_store_and_forward ? bytes_per_channel - slice : bytes_per_channel) /
                       compute_block_rate() +
                   chunk_gap * (count_chunks(bytes_per_channel, plan_.slice_size) - 1));
    plan_.pipeline_fill.fixed_time += compute_local_hop_time(slice) * local_hop_count;
    if (is_multi_node())
      add_crossings(crossing_count, slice,
                    1.0 * plan_.channel_count / shape_.gateway_count *
                        (plan_.algorithm == scenario::Algorithm::Tree ? get_tree_fan_in() : 1));
  }

  CollectivePlan& plan_;
  const CollectiveEnvironment& environment_;
  const CollectiveLibraryParams& library_;
  const GroupShape& shape_;
  /// Fraction of a thread block's rate that is available to each direction.
  double block_rate_fraction_ = 1;
};

}  // namespace

void apply_latency_model(CollectivePlan& plan, const CollectiveEnvironment& environment,
                         int total_channel_count) {
  CollectiveLatencyModel model(plan, environment);
  switch (plan.algorithm) {
    case scenario::Algorithm::Ring:
      return plan.collective == Collective::Broadcast || plan.collective == Collective::Reduce
                 ? model.model_chain()
                 : model.model_ring();
    case scenario::Algorithm::Tree:
      return model.model_tree();
    case scenario::Algorithm::Nvls:
    case scenario::Algorithm::NvlsTree:
      return model.model_nvls();
    case scenario::Algorithm::Pat:
      return model.model_pat();
    case scenario::Algorithm::CollNetDirect:
      return model.model_collnet_direct();
    case scenario::Algorithm::CollNetChain:
      return model.model_collnet_chain();
    case scenario::Algorithm::ByAxis:
      return model.model_torus_rings();
    case scenario::Algorithm::P2p:
      return model.model_point_to_point(total_channel_count);
  }
}

}  // namespace fabricast::workload
