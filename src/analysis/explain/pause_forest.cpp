#include "analysis/explain/pause_forest.hpp"

#include <algorithm>

namespace fabricast::explain {
namespace {

/// Minimum blocked time, as a fraction of busy plus blocked time, for a link to count as blocked. A lower
/// fraction is normal flow-control operation.
constexpr double kMinBlockedFraction = 0.1;
/// Minimum ratio of a link's blocked time to its upstream link's for it to count as propagating a pause
/// rather than causing it.
constexpr double kMinPausePropagationRatio = 0.2;
/// Minimum fraction of a flow's duration that both its delay and its tree's blocked time must reach for it to
/// count as a victim.
constexpr double kMinVictimDelayFraction = 0.1;
constexpr std::size_t kMaxListedBranches = 24;
constexpr std::size_t kMaxListedVictims = 8;

}  // namespace

bool PauseForest::is_link_blocked(network::LinkId link) const {
  const engine::LinkStats& stats = run_.get_link_stats(link);
  return stats.blocked_time > (stats.blocked_time + stats.busy_time) * kMinBlockedFraction &&
         !run_.is_nic_ingress(link);
}

network::LinkId PauseForest::find_blocking_link(network::LinkId link) const {
  return is_link_blocked(link) ? run_.get_link_stats(link).blocking_link : network::LinkId();
}

PauseForest::PauseForest(const ObservedRun& run) : run_(run) {
  if (run.packet_totals == nullptr) return;
  std::map<network::LinkId, std::pair<double, std::vector<network::LinkId>>> trees;
  for (int index = 0; index < run.telemetry.links.size(); ++index) {
    const network::LinkId link(index);
    if (run.get_link_stats(link).blocked_time == Duration()) continue;
    if (run.is_paused_by_nic(link)) trees[link].first += run.get_link_stats(link).blocked_time.to_double();
    if (!find_blocking_link(link).is_valid()) continue;
    std::vector<network::LinkId> chain{link, find_blocking_link(link)};
    const auto is_pause_propagated = [&] {
      return find_blocking_link(chain.back()).is_valid() &&
             run.get_link_stats(chain.back()).blocked_time >=
                 run.get_link_stats(chain[chain.size() - 2]).blocked_time * kMinPausePropagationRatio;
    };
    while (is_pause_propagated()) {
      const network::LinkId next = find_blocking_link(chain.back());
      // All chains that enter the same cycle get the same root: the lowest link id in the cycle.
      if (const auto cycle_start = std::ranges::find(chain, next); cycle_start != chain.end()) {
        chain.push_back(*std::min_element(cycle_start, chain.end()));
        break;
      }
      chain.push_back(next);
    }
    auto& [blocked_time, links] = trees[chain.back()];
    blocked_time += run.get_link_stats(link).blocked_time.to_double();
    if (link != chain.back()) links.push_back(link);
  }
  roots_.reserve(trees.size());
  for (const auto& tree : trees) roots_.push_back(tree.first);
  std::ranges::stable_sort(roots_, std::greater(), [&](network::LinkId root) {
    return std::pair(run.is_paused_by_nic(root), trees[root].first);
  });
  roots_.resize(std::min(roots_.size(), kMaxTrees));
  for (const network::LinkId root : roots_) {
    for (const network::LinkId link : branches_.emplace_back(std::move(trees[root].second)))
      root_by_link_[link] = root;
  }
}

network::LinkId PauseForest::find_root(network::LinkId link) const {
  const auto found = root_by_link_.find(link);
  return found == root_by_link_.end() ? network::LinkId() : found->second;
}

void PauseForest::append_branches(network::LinkId parent_link, int depth,
                                  const std::vector<network::LinkId>& links, PauseTree& tree) const {
  for (const network::LinkId link : links) {
    if (run_.get_link_stats(link).blocking_link != parent_link || tree.branches.size() == kMaxListedBranches)
      continue;
    tree.branches.push_back({run_.format_link_name(link), run_.format_link_name(parent_link), depth,
                             run_.get_link_stats(link).blocked_time});
    append_branches(link, depth + 1, links, tree);
  }
}

std::vector<PauseTree> PauseForest::describe_trees(const LinkFlowIndex& flow_index) const {
  std::vector<PauseTree> trees;
  for (std::size_t index = 0; index < roots_.size(); ++index) {
    const network::LinkId root = roots_[index];
    PauseTree& tree = trees.emplace_back(PauseTree{run_.format_link_name(root)});
    if (find_root(find_blocking_link(root)) == root) tree.root_state = PauseRootState::InCycle;
    if (run_.is_link_slow(root)) tree.root_state = PauseRootState::Slow;
    if (run_.is_paused_by_nic(root)) tree.root_state = PauseRootState::PausedByNic;
    tree.uses_credits = run_.context.fabric.flow_control == FlowControl::Credit;
    std::vector<network::LinkId> links = branches_[index];
    tree.link_count = std::ssize(links);
    // Sort switch-to-switch links before NIC uplinks, because only the former have child branches.
    std::ranges::stable_sort(links, std::greater(), [&](network::LinkId link) {
      return std::pair(!run_.is_nic_egress(link), run_.get_link_stats(link).blocked_time);
    });
    append_branches(root, 1, links, tree);

    Duration max_blocked_time;
    for (const network::LinkId link : links)
      max_blocked_time = std::max(max_blocked_time, run_.get_link_stats(link).blocked_time);
    const LinkFlowIndex::ConcurrentFlows root_flows = flow_index.get_concurrent_flows(root);
    tree.root_flow_count = std::ssize(root_flows.connections);
    for (const ObservedConnection* connection : flow_index.get_link_set_connections(index, root)) {
      const engine::TransferRecord& record = run_.get_transfer(connection->transfer_index);
      const Duration line_rate_time =
          seconds(connection->payload_bytes / run_.context.placement.get_server().nic_rate.count());
      const bool is_concurrent =
          root_flows.connections.empty() ||
          (record.last_end_time > root_flows.start_time && record.first_start_time < root_flows.end_time);
      if (!is_concurrent || std::min(record.max_duration - line_rate_time, max_blocked_time) <
                                record.max_duration * kMinVictimDelayFraction)
        continue;
      ++tree.victim_count;
      if (tree.victims.size() < kMaxListedVictims) tree.victims.push_back(run_.make_named_flow(*connection));
    }
  }
  return trees;
}

}  // namespace fabricast::explain
