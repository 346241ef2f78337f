// Traces PFC pauses and credit stalls to their root links. A blocked link waits for the downstream link that
// holds its packets; that link is either blocked itself or the root.
#pragma once

#include <map>
#include <vector>

#include "analysis/explain/link_flow_index.hpp"

namespace fabricast::explain {

class PauseForest {
 public:
  static constexpr std::size_t kMaxTrees = 4;

  /// Builds the pause trees of `run`. There are none for the flow engine.
  explicit PauseForest(const ObservedRun& run);

  /// Returns the roots of up to kMaxTrees trees: those paused by a NIC first, then by descending blocked
  /// time.
  const std::vector<network::LinkId>& get_roots() const { return roots_; }
  const std::vector<std::vector<network::LinkId>>& get_branches() const { return branches_; }
  /// Returns the root of the tree that contains `link`, or an invalid ID if it is in none of the retained
  /// trees.
  network::LinkId find_root(network::LinkId link) const;

  std::vector<PauseTree> describe_trees(const LinkFlowIndex& flow_index) const;

 private:
  bool is_link_blocked(network::LinkId link) const;
  /// Returns the downstream link that blocks `link`, or an invalid ID if `link` is a root.
  network::LinkId find_blocking_link(network::LinkId link) const;
  void append_branches(network::LinkId parent_link, int depth, const std::vector<network::LinkId>& links,
                       PauseTree& tree) const;

  const ObservedRun& run_;
  std::map<network::LinkId, network::LinkId> root_by_link_;
  std::vector<network::LinkId> roots_;
  std::vector<std::vector<network::LinkId>> branches_;
};

}  // namespace fabricast::explain
