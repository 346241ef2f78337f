#include "workload/replay/call_matching.hpp"

#include <algorithm>
#include <format>
#include <map>
#include <span>
#include <tuple>

#include "base/quantity_format.hpp"
#include "base/statistics.hpp"
#include "base/strings.hpp"

namespace fabricast::workload {
namespace {

/// Assumed worst-case latency and rate of any GPU fabric. Kernel time beyond the bound that they imply is
/// treated as wait time.
constexpr Duration kMaxPlausibleLatency = microseconds(200);
constexpr Rate kMinPlausibleRate = gigabytes_per_second(1);
/// Maximum offset, in calls, between two recordings that have no step markers.
constexpr int kMaxRecordingShiftCalls = 16;
constexpr int kNoStepNumber = -1;

/// One rank's calls in one group and step.
struct CallSequence {
  int rank_index = 0;
  std::vector<const Activity*> calls;
};

bool has_time_overlap(const Activity& a, const Activity& b, Duration b_clock_offset) {
  return a.start + b_clock_offset <= b.end && b.start <= a.end + b_clock_offset;
}

/// Returns true if at least kMinOverlapFraction of the calls of `a` and `b`, paired in order, overlap in
/// time. The clock offset is the median difference of their end times.
bool are_concurrent(std::span<const Activity* const> a, std::span<const Activity* const> b) {
  // Minimum fraction of the call pairs that must overlap. It is below 1 because a broadcast's root need not
  // wait.
  constexpr double kMinOverlapFraction = 0.8;
  const std::size_t count = std::min(a.size(), b.size());
  if (count == 0) return false;
  std::vector<double> end_time_deltas(count);
  for (std::size_t i = 0; i < count; ++i) end_time_deltas[i] = (b[i]->end - a[i]->end).to_double();
  const Duration clock_offset = Duration::from_double(compute_median(std::move(end_time_deltas)));
  double overlap_count = 0;
  for (std::size_t i = 0; i < count; ++i)
    overlap_count += has_time_overlap(*a[i], *b[i], clock_offset) ? 1 : 0;
  return overlap_count >= kMinOverlapFraction * static_cast<double>(count);
}

/// Returns how many calls earlier the recording of `b` began than that of `a`, choosing the pairing with the
/// smallest clock offset.
int estimate_recording_shift(std::span<const Activity* const> a, std::span<const Activity* const> b) {
  std::optional<std::pair<Duration, int>> best;
  for (int shift = -kMaxRecordingShiftCalls; shift <= kMaxRecordingShiftCalls; ++shift) {
    if (-shift >= (std::ssize(a) + 1) / 2 || shift >= (std::ssize(b) + 1) / 2) continue;
    const auto a_suffix = a.subspan(std::max(0, -shift));
    const auto b_suffix = b.subspan(std::max(0, shift));
    if (!are_concurrent(a_suffix, b_suffix)) continue;
    const std::pair candidate(Duration(std::abs((b_suffix[0]->end - a_suffix[0]->end).count())), shift);
    best = std::min(best.value_or(candidate), candidate);
  }
  return best ? best->second : 0;
}

class CallMatcher {
 public:
  CallMatcher(const Trace& trace, Warnings& warnings) : trace_(trace), warnings_(warnings) {}

  CallMatching build_matching() {
    std::map<std::pair<int, int>, std::vector<CallSequence>> sequences_by_group_and_step;
    for (int rank = 0; rank < std::ssize(trace_.ranks); ++rank) {
      const RankTrace& rank_trace = trace_.ranks[rank];
      matching_.call_indices_by_rank.emplace_back(rank_trace.calls.size());
      for (const Activity& activity : rank_trace.activities) {
        if (activity.call_index < 0) continue;
        const int step =
            activity.step_index < 0 ? kNoStepNumber : rank_trace.steps[activity.step_index].step_number;
        std::vector<CallSequence>& sequences =
            sequences_by_group_and_step[{rank_trace.calls[activity.call_index].group_index, step}];
        if (sequences.empty() || sequences.back().rank_index != rank) sequences.push_back({rank});
        sequences.back().calls.push_back(&activity);
      }
    }
    for (const auto& [key, sequences] : sequences_by_group_and_step)
      match_sequences(key.first, key.second, sequences);
    estimate_transfer_times();
    estimate_clock_offsets();
    return std::move(matching_);
  }

 private:
  /// Key of a call site: group index, call kind, size and, for a call of unknown size, its index in the step.
  using CallSiteKey = std::tuple<int, CallKind, std::optional<Bytes>, int>;

  const TracedCall& get_traced_call(int rank, const Activity* activity) const {
    return trace_.ranks[rank].calls[activity->call_index];
  }

  int count_recorded_members(const TracedGroup& group) const {
    if (group.ranks.empty()) return static_cast<int>(trace_.ranks.size());
    return static_cast<int>(std::ranges::count_if(group.ranks, [&](int rank) {
      return std::ranges::binary_search(trace_.ranks, rank, {}, &RankTrace::rank);
    }));
  }

  void match_sequences(int group, int step, const std::vector<CallSequence>& sequences) {
    // Determine the index of each sequence's first paired call, and the number of paired calls.
    std::vector<int> start_indices(sequences.size());
    if (step == kNoStepNumber && !trace_.is_graph()) {
      for (std::size_t i = 1; i < sequences.size(); ++i)
        start_indices[i] = estimate_recording_shift(sequences[0].calls, sequences[i].calls);
      const int min_start_index = std::ranges::min(start_indices);
      for (int& start_index : start_indices) start_index -= min_start_index;
    }
    auto count = std::ssize(sequences[0].calls);
    for (std::size_t i = 0; i < sequences.size(); ++i)
      count = std::min(count, std::ssize(sequences[i].calls) - start_indices[i]);
    if (count < 0 || !can_pair_sequences(trace_.groups[group], sequences, start_indices, count)) count = 0;

    const bool is_complete = std::ssize(sequences) == trace_.get_group_size(trace_.groups[group]);
    for (int call_index = 0; call_index < count; ++call_index) {
      matching_.calls.push_back({.group_index = group, .is_complete = is_complete});
      for (std::size_t i = 0; i < sequences.size(); ++i)
        add_participant(sequences[i].rank_index, sequences[i].calls[start_indices[i] + call_index]);
      assign_call_site(step, call_index);
    }
    for (std::size_t i = 0; i < sequences.size(); ++i) {
      for (int call_index = 0; call_index < std::ssize(sequences[i].calls); ++call_index) {
        if (call_index >= start_indices[i] && call_index < start_indices[i] + count) continue;
        matching_.calls.push_back({.group_index = group, .is_paired = false});
        add_participant(sequences[i].rank_index, sequences[i].calls[call_index]);
        assign_call_site(step, call_index);
      }
    }
  }

  bool can_pair_sequences(const TracedGroup& group, const std::vector<CallSequence>& sequences,
                          std::span<const int> start_indices, std::ptrdiff_t count) {
    const bool all_present = std::ssize(sequences) == count_recorded_members(group);
    const bool has_equal_counts =
        all_present && std::ranges::all_of(sequences, [&](const CallSequence& sequence) {
          return std::ssize(sequence.calls) == count;
        });
    if (trace_.is_graph() && !has_equal_counts) {
      throw InputError({trace_.ranks[sequences[0].rank_index].file},
                       std::format("the ranks of {} do not all make the same number of calls, so the replay "
                                   "would deadlock; rank {} makes {}",
                                   group.is_unidirectional ? std::format("the messages from {} to {}",
                                                                         group.ranks[0], group.ranks[1])
                                                           : group.get_label(),
                                   trace_.ranks[sequences[0].rank_index].rank, sequences[0].calls.size()),
                       "give the complete trace files of a single job");
    }
    if (!all_present) return false;
    const auto get_paired_calls = [&](std::size_t i) {
      return std::span(sequences[i].calls).subspan(start_indices[i], count);
    };
    for (std::size_t i = 1; i < sequences.size(); ++i) {
      if (group.is_inferred && !trace_.is_graph() &&
          !are_concurrent(get_paired_calls(0), get_paired_calls(i)))
        return false;
      for (int call_index = 0; call_index < count && !group.is_unidirectional; ++call_index) {
        const TracedCall& first = get_traced_call(sequences[0].rank_index, get_paired_calls(0)[call_index]);
        const TracedCall& other = get_traced_call(sequences[i].rank_index, get_paired_calls(i)[call_index]);
        if (are_compatible(first, other)) continue;
        if (trace_.is_graph() || (has_equal_counts && !group.is_inferred))
          throw make_mismatch_error(group, sequences[0].rank_index, first, sequences[i].rank_index, other);
        return false;
      }
    }
    return true;
  }

  static bool are_compatible(const TracedCall& a, const TracedCall& b) {
    if (a.kind != b.kind) return is_point_to_point(a.kind) && is_point_to_point(b.kind);
    return a.kind != CallKind::AllReduce || !a.size || !b.size || a.size == b.size;
  }

  InputError make_mismatch_error(const TracedGroup& group, int first_rank, const TracedCall& first,
                                 int other_rank, const TracedCall& other) const {
    const auto format_call = [](const TracedCall& call) {
      return std::format("{}{}", get_enum_name(call.kind),
                         call.size ? " of " + format_exact(*call.size) : "");
    };
    return InputError(
        {trace_.ranks[other_rank].file},
        std::format("in {} this rank calls {} where {} calls {}, so the two traces are not from the same job",
                    group.get_label(), format_call(other), trace_.ranks[first_rank].file, format_call(first)),
        "give one file for each rank, all from the same job and the same steps");
  }

  /// Adds the rank's `activity` to the most recent matched call.
  void add_participant(int rank, const Activity* activity) {
    MatchedCall& matched = matching_.calls.back();
    const TracedCall& call = get_traced_call(rank, activity);
    matching_.call_indices_by_rank[rank][activity->call_index] = static_cast<int>(matching_.calls.size()) - 1;
    matched.size = std::max(matched.size, call.size);
    matched.kind = call.kind == CallKind::Receive && trace_.groups[call.group_index].is_unidirectional
                       ? CallKind::Send
                       : call.kind;
    if (matched.member_count++ > 0 && activity->get_duration() >= matched.min_duration) return;
    matched.min_duration = activity->get_duration();
    matched.last_arrival_rank_index = rank;
  }

  void assign_call_site(int step, int call_index) {
    MatchedCall& call = matching_.calls.back();
    // `call_index` distinguishes call sites only for collectives of unknown size. Point-to-point calls share
    // one site, because all messages of a pipeline have the same size.
    if (call.size || is_point_to_point(call.kind)) {
      call_index = 0;
    } else if (step == kNoStepNumber) {
      call_index = -static_cast<int>(matching_.calls.size());
    }
    call.call_site_index =
        call_sites_.try_emplace({call.group_index, call.kind, call.size, call_index}, call_sites_.size())
            .first->second;
  }

  void estimate_transfer_times() {
    matching_.call_site_count = static_cast<int>(call_sites_.size());
    std::vector<Duration> min_time_by_site(call_sites_.size(), Time::infinity().get_elapsed());
    std::int64_t unpaired_count = 0;
    for (const MatchedCall& call : matching_.calls) {
      min_time_by_site[call.call_site_index] =
          std::min(min_time_by_site[call.call_site_index], call.min_duration);
      unpaired_count += call.is_paired ? 0 : 1;
    }
    // Cap each site's time at the kMaxPlausibleLatency and kMinPlausibleRate bound, and at the time of the
    // next larger size with the same group and kind.
    for (auto site = call_sites_.rbegin(); site != call_sites_.rend(); ++site) {
      const auto& [group, kind, size, call_index] = site->first;
      if (!size) continue;
      Duration& time = min_time_by_site[site->second];
      time = std::min(time, kMaxPlausibleLatency + *size / kMinPlausibleRate);
      if (site == call_sites_.rbegin()) continue;
      const auto& [larger_key, larger_site] = *std::prev(site);
      if (std::get<0>(larger_key) == group && std::get<1>(larger_key) == kind)
        time = std::min(time, min_time_by_site[larger_site]);
    }
    for (MatchedCall& call : matching_.calls)
      call.estimated_transfer_time =
          call.is_complete ? call.min_duration : min_time_by_site[call.call_site_index];
    if (unpaired_count > 0) {
      warnings_.add({trace_.path}, std::format("{} could not be paired with those of other ranks",
                                               format_count(unpaired_count, "communication kernel")));
    }
  }

  void estimate_clock_offsets() {
    std::vector<std::optional<Time>> end_times(matching_.calls.size());
    for (std::size_t rank = 0; rank < trace_.ranks.size(); ++rank) {
      std::vector<double> end_time_deltas;
      for (const Activity& activity : trace_.ranks[rank].activities) {
        if (activity.call_index < 0 || trace_.is_graph()) continue;
        if (const auto& end = end_times[matching_.get_call_index(rank, activity)])
          end_time_deltas.push_back((activity.end - *end).to_double());
      }
      const Duration clock_offset = end_time_deltas.empty()
                                        ? Duration()
                                        : Duration::from_double(compute_median(std::move(end_time_deltas)));
      matching_.clock_offsets.push_back(clock_offset);
      for (const Activity& activity : trace_.ranks[rank].activities) {
        if (activity.call_index >= 0)
          end_times[matching_.get_call_index(rank, activity)] = activity.end + clock_offset * -1;
      }
    }
  }

  const Trace& trace_;
  Warnings& warnings_;
  CallMatching matching_;
  std::map<CallSiteKey, int> call_sites_;
};

}  // namespace

CallMatching match_calls(const Trace& trace, Warnings& warnings) {
  return CallMatcher(trace, warnings).build_matching();
}

}  // namespace fabricast::workload
