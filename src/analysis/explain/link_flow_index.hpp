// Index of the connections that traverse selected links, built in one pass over the candidate connections.
#pragma once

#include <span>
#include <vector>

#include "analysis/explain/path_resolver.hpp"

namespace fabricast::explain {

class LinkFlowIndex {
 public:
  static constexpr std::size_t kMaxLinks = 56;
  static constexpr std::size_t kMaxLinkSets = 8;

  /// Indexes at most kMaxLinks of `links` and kMaxLinkSets of `link_sets`. `priority_transfers` are added
  /// first, so that truncation does not drop them.
  LinkFlowIndex(const ObservedRun& run, PathResolver& path_resolver, std::span<const network::LinkId> links,
                std::span<const std::vector<network::LinkId>> link_sets,
                std::span<const int> priority_transfers);

  struct ConcurrentFlows {
    /// Connections, sorted by descending transfer duration.
    std::vector<const ObservedConnection*> connections;
    int sender_count = 0;
    /// Earliest start and latest end of the connections.
    Time start_time;
    Time end_time;
  };
  /// Returns the connections on `link` that overlap its slowest connection in time; empty if `link` is not
  /// indexed.
  ConcurrentFlows get_concurrent_flows(network::LinkId link) const;
  /// Returns the connections that traverse a link of set `set_index` but not `excluded_link`, slowest first.
  std::vector<const ObservedConnection*> get_link_set_connections(std::size_t set_index,
                                                                  network::LinkId excluded_link) const;
  /// Returns the connection of `transfer` that traverses `link`, or null.
  const ObservedConnection* find_connection(int transfer, network::LinkId link) const;
  bool is_truncated() const { return is_truncated_; }

 private:
  std::uint64_t get_link_bit(network::LinkId link) const;
  std::vector<const ObservedConnection*> select_connections(std::uint64_t include_mask,
                                                            std::uint64_t exclude_mask) const;

  const ObservedRun& run_;
  std::vector<network::LinkId> links_;
  std::vector<ObservedConnection> connections_;
  std::vector<std::uint64_t> path_masks_;
  bool is_truncated_ = false;
};

}  // namespace fabricast::explain
