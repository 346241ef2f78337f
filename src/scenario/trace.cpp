#include "scenario/trace.hpp"

#include <algorithm>

namespace fabricast::inline scenario {

Collective to_equivalent_collective(CallKind kind) {
  switch (kind) {
    case CallKind::AllGather:
    case CallKind::Gather:
      return Collective::AllGather;
    case CallKind::ReduceScatter:
    case CallKind::Scatter:
      return Collective::ReduceScatter;
    case CallKind::AllToAll:
      return Collective::AllToAll;
    case CallKind::Broadcast:
      return Collective::Broadcast;
    case CallKind::Reduce:
      return Collective::Reduce;
    default:
      return is_point_to_point(kind) ? Collective::SendRecv : Collective::AllReduce;
  }
}

std::string TracedGroup::get_label() const {
  return description.empty() || description == "undefined" ? "group " + name : description;
}

bool Trace::has_transfer_times() const {
  return std::ranges::any_of(ranks, [](const RankTrace& rank) {
    return std::ranges::any_of(rank.activities, [](const Activity& activity) {
      return activity.call_index >= 0 && activity.end > activity.start;
    });
  });
}

bool Trace::is_inter_domain(const TracedGroup& group, int domain_size) const {
  if (group.is_intra_domain) return false;
  if (group.ranks.empty()) return world_size > domain_size;
  return std::ranges::any_of(group.ranks,
                             [&](int rank) { return rank / domain_size != group.ranks[0] / domain_size; });
}

}  // namespace fabricast::inline scenario
