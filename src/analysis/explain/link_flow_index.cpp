#include "analysis/explain/link_flow_index.hpp"

#include <algorithm>

namespace fabricast::explain {
namespace {

constexpr std::size_t kMaxIndexedConnections = 1U << 18U;

}  // namespace

LinkFlowIndex::LinkFlowIndex(const ObservedRun& run, PathResolver& path_resolver,
                             std::span<const network::LinkId> links,
                             std::span<const std::vector<network::LinkId>> link_sets,
                             std::span<const int> priority_transfers)
    : run_(run) {
  for (const network::LinkId link : links) {
    if (!link.is_valid() || links_.size() == kMaxLinks || get_link_bit(link) != 0) continue;
    links_.push_back(link);
    path_resolver.add_link_mask(link, get_link_bit(link));
  }
  for (std::size_t set_index = 0; set_index < std::min(link_sets.size(), kMaxLinkSets); ++set_index) {
    for (const network::LinkId link : link_sets[set_index])
      path_resolver.add_link_mask(link, std::uint64_t{1} << (kMaxLinks + set_index));
  }

  const engine::Telemetry& telemetry = run.telemetry;
  std::vector<bool> added(telemetry.transfers.size());
  const auto add_transfer = [&](int transfer) {
    if (added[transfer]) return;
    added[transfer] = true;
    is_truncated_ |= !run.append_connections(transfer, connections_, kMaxIndexedConnections);
  };
  for (const int transfer : priority_transfers) add_transfer(transfer);
  const std::optional<engine::OperationRoutes>& routes = telemetry.operation_routes;
  for (const network::LinkId link : links_) {
    for (int operation = 0; routes && operation < std::ssize(routes->route_by_operation); ++operation) {
      if (routes->uses_link(operation, link)) add_transfer(operation);
    }
  }
  for (int transfer = 0; transfer < std::ssize(added); ++transfer) {
    if (!routes || run.get_transfer(transfer).is_flow()) add_transfer(transfer);
  }
  path_masks_.reserve(connections_.size());
  for (const ObservedConnection& connection : connections_)
    path_masks_.push_back(path_resolver.compute_path_mask(connection));
  is_truncated_ |= path_resolver.is_cache_limit_exceeded() || telemetry.omitted_flow_count > 0;
}

std::uint64_t LinkFlowIndex::get_link_bit(network::LinkId link) const {
  const auto found = std::ranges::find(links_, link);
  return found == links_.end() ? 0 : std::uint64_t{1} << static_cast<unsigned>(found - links_.begin());
}

std::vector<const ObservedConnection*> LinkFlowIndex::select_connections(std::uint64_t include_mask,
                                                                         std::uint64_t exclude_mask) const {
  // Reports list fewer than kSortedConnectionCount connections per link, so only that many are sorted.
  constexpr std::ptrdiff_t kSortedConnectionCount = 16;
  std::vector<const ObservedConnection*> selected;
  for (std::size_t index = 0; index < path_masks_.size(); ++index) {
    if ((path_masks_[index] & include_mask) != 0 && (path_masks_[index] & exclude_mask) == 0)
      selected.push_back(&connections_[index]);
  }
  std::ranges::partial_sort(selected,
                            selected.begin() + std::min(kSortedConnectionCount, std::ssize(selected)),
                            std::greater(), [&](const ObservedConnection* connection) {
                              return std::tuple(run_.get_transfer(connection->transfer_index).max_duration,
                                                -connection->from.get_index(), -connection->to.get_index(),
                                                connection->connection_id);
                            });
  return selected;
}

LinkFlowIndex::ConcurrentFlows LinkFlowIndex::get_concurrent_flows(network::LinkId link) const {
  ConcurrentFlows flows{select_connections(get_link_bit(link), 0)};
  if (flows.connections.empty()) return flows;
  const engine::TransferRecord& slowest = run_.get_transfer(flows.connections.front()->transfer_index);
  std::erase_if(flows.connections, [&](const ObservedConnection* connection) {
    const engine::TransferRecord& other = run_.get_transfer(connection->transfer_index);
    return other.last_end_time <= slowest.first_start_time || other.first_start_time >= slowest.last_end_time;
  });
  flows.start_time = slowest.first_start_time;
  std::vector<bool> is_sender(run_.topology.get_nic_count());
  for (const ObservedConnection* connection : flows.connections) {
    flows.sender_count += is_sender[connection->from.get_index()] ? 0 : 1;
    is_sender[connection->from.get_index()] = true;
    flows.start_time =
        std::min(flows.start_time, run_.get_transfer(connection->transfer_index).first_start_time);
    flows.end_time = std::max(flows.end_time, run_.get_transfer(connection->transfer_index).last_end_time);
  }
  return flows;
}

std::vector<const ObservedConnection*> LinkFlowIndex::get_link_set_connections(
    std::size_t set_index, network::LinkId excluded_link) const {
  return select_connections(std::uint64_t{1} << (kMaxLinks + set_index), get_link_bit(excluded_link));
}

const ObservedConnection* LinkFlowIndex::find_connection(int transfer, network::LinkId link) const {
  const std::uint64_t bit = get_link_bit(link);
  for (std::size_t index = 0; index < path_masks_.size(); ++index) {
    if ((path_masks_[index] & bit) != 0 && connections_[index].transfer_index == transfer)
      return &connections_[index];
  }
  return nullptr;
}

}  // namespace fabricast::explain
