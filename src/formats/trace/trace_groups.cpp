#include "formats/trace/trace_groups.hpp"

#include <algorithm>
#include <format>
#include <map>
#include <tuple>

#include "base/strings.hpp"
#include "formats/text/tokenizer.hpp"
#include "scenario/job.hpp"

namespace fabricast::formats {
namespace {

class GroupResolver {
 public:
  GroupResolver(Trace& trace, std::span<const std::vector<ProcessGroupRef>> group_refs)
      : trace_(trace), group_refs_(group_refs) {
    for (std::size_t i = 0; i < group_refs.size(); ++i) {
      for (const ProcessGroupRef& group_ref : group_refs[i]) {
        std::vector<int>& referencing_ranks = ranks_by_group_name_[group_ref.group.name];
        if (referencing_ranks.empty() || referencing_ranks.back() != trace.ranks[i].rank)
          referencing_ranks.push_back(trace.ranks[i].rank);
      }
    }
  }

  void resolve_all_ranks() {
    for (std::size_t i = 0; i < group_refs_.size(); ++i) {
      RankTrace& rank = trace_.ranks[i];
      std::vector<int> group_indices;
      std::array<int, 2> unnamed_counts{};
      for (const ProcessGroupRef& group_ref : group_refs_[i]) {
        TracedGroup group = resolve_members(group_ref, rank);
        if (group.name.empty()) assign_default_name(group, ++unnamed_counts[group.is_intra_domain ? 1 : 0]);
        group_indices.push_back(find_or_add_group(std::move(group)));
      }
      for (TracedCall& call : rank.calls) resolve_call(call, group_indices[call.group_index], rank);
    }
  }

 private:
  static void assign_default_name(TracedGroup& group, int ordinal) {
    group.name = std::format("{} {}", group.is_intra_domain ? "scale-up" : "unnamed", ordinal);
    if (group.description.empty()) group.description = group.name;
  }

  TracedGroup resolve_members(const ProcessGroupRef& group_ref, const RankTrace& rank) const {
    TracedGroup group = group_ref.group;
    std::vector<int>& ranks = group.ranks;
    if (ranks.empty() && group_ref.rank_count != trace_.world_size) {
      const std::vector<int>& referencing_ranks = ranks_by_group_name_.at(group.name);
      const bool is_membership_known =
          trace_.has_every_rank() && !group.name.empty() &&
          (group_ref.rank_count > 0 ? std::ssize(referencing_ranks) == group_ref.rank_count
                                    : referencing_ranks.size() > 1);
      group.is_inferred = !is_membership_known;
      if (is_membership_known) {
        ranks = referencing_ranks;
      } else if (group_ref.rank_count > 0 && trace_.world_size % group_ref.rank_count == 0) {
        for (int member = 0; member < group_ref.rank_count; ++member)
          ranks.push_back(rank.rank - rank.rank % group_ref.rank_count + member);
      }
    }
    std::ranges::sort(ranks);
    if (!ranks.empty() &&
        (ranks.back() >= trace_.world_size || !std::ranges::binary_search(ranks, rank.rank) ||
         std::ranges::adjacent_find(ranks) != ranks.end())) {
      throw InputError({rank.file},
                       std::format("rank {} of {} cannot be in process group {} as the file lists it",
                                   rank.rank, trace_.world_size, quote_token(group.name)),
                       "provide the files of one job, under their original names");
    }
    if (std::ssize(ranks) == trace_.world_size) ranks.clear();
    return group;
  }

  int find_or_add_group(TracedGroup group) {
    const auto [entry, inserted] = group_indices_.try_emplace(
        {group.name, group.ranks, group.is_intra_domain, group.is_unidirectional}, trace_.groups.size());
    if (inserted) trace_.groups.push_back(std::move(group));
    return entry->second;
  }

  void resolve_call(TracedCall& call, int group_index, const RankTrace& rank) {
    call.group_index = group_index;
    const int member_count = trace_.get_group_size(trace_.groups[group_index]);
    if (call.kind == CallKind::Barrier && !call.input_size) call.input_size = Bytes();
    if (!call.size && call.input_size) {
      const bool is_gather = call.kind == CallKind::AllGather || call.kind == CallKind::Gather;
      call.size =
          std::min(kMaxMessageSize, *call.input_size * (is_gather ? static_cast<double>(member_count) : 1.0));
    }
    if (is_point_to_point(call.kind)) call.group_index = resolve_p2p_group(call, rank);
  }

  /// Returns the group index for the point-to-point `call`. Such messages are matched by sender and receiver,
  /// separately from the collectives of their process group.
  int resolve_p2p_group(const TracedCall& call, const RankTrace& rank) {
    const TracedGroup& parent_group = trace_.groups[call.group_index];
    int peer = call.kind == CallKind::SendRecv ? -1 : call.peer_rank;
    if (call.kind != CallKind::SendRecv && peer < 0 && trace_.get_group_size(parent_group) == 2)
      peer = (parent_group.ranks.empty() ? 1 : parent_group.ranks[0] + parent_group.ranks[1]) - rank.rank;
    if (peer >= trace_.world_size) {
      throw InputError({rank.file},
                       std::format("a message names rank {}, but the job has {}", peer, trace_.world_size),
                       "provide the files of one job");
    }
    if (peer < 0 || peer == rank.rank) {
      const auto [entry, inserted] = unknown_peer_groups_.try_emplace(call.group_index);
      if (inserted) {
        TracedGroup group = parent_group;
        group.description = parent_group.get_label();
        group.name += " messages";
        group.is_inferred = true;
        group.is_data_parallel = false;
        entry->second = find_or_add_group(std::move(group));
      }
      return entry->second;
    }
    return find_or_add_group(
        {.name = std::format("{} tag {}", parent_group.name, call.tag),
         .description = parent_group.is_inferred ? "messages" : parent_group.get_label(),
         .ranks = call.kind == CallKind::Send ? std::vector{rank.rank, peer} : std::vector{peer, rank.rank},
         .is_unidirectional = true,
         .is_data_parallel = false});
  }

  Trace& trace_;
  std::span<const std::vector<ProcessGroupRef>> group_refs_;
  /// Ranks that reference each group name.
  std::map<std::string, std::vector<int>> ranks_by_group_name_;
  std::map<std::tuple<std::string, std::vector<int>, bool, bool>, int> group_indices_;
  std::map<int, int> unknown_peer_groups_;
};

}  // namespace

void resolve_groups(Trace& trace, std::span<const std::vector<ProcessGroupRef>> group_refs) {
  GroupResolver(trace, group_refs).resolve_all_ranks();
}

}  // namespace fabricast::formats
