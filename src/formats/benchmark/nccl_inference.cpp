// Source for the busbw / algbw factors: doc/PERFORMANCE.md of github.com/NVIDIA/nccl-tests.
#include "formats/benchmark/nccl_inference.hpp"

#include <algorithm>
#include <bit>
#include <set>

#include "scenario/cluster.hpp"

namespace fabricast::formats {
namespace {

/// Returns true if the count column of `op` is per rank rather than the total size.
bool is_count_per_rank(Collective op) {
  return op == Collective::AllGather || op == Collective::ReduceScatter || op == Collective::AllToAll;
}

/// Interval of busbw / algbw that is consistent with the rounded values of every row.
struct BusFactorRange {
  double lower_bound = 0;
  double upper_bound = 2;

  void intersect_with_result(const NcclResult& result, std::int64_t size) {
    const double kilobytes = static_cast<double>(size) / 1e3;
    double min_algbw = std::max(result.algbw.get_lower_bound(), kilobytes / result.time_us.get_upper_bound());
    double max_algbw = std::min(result.algbw.get_upper_bound(), kilobytes / result.time_us.get_lower_bound());
    if (min_algbw > max_algbw) std::swap(min_algbw, max_algbw);
    if (min_algbw <= 0) return;
    constexpr double kEpsilon = 1e-9;
    lower_bound = std::max(lower_bound, result.busbw.get_lower_bound() / max_algbw - kEpsilon);
    upper_bound = std::min(upper_bound, result.busbw.get_upper_bound() / min_algbw + kEpsilon);
  }
  bool contains(double factor) const { return lower_bound <= factor && factor <= upper_bound; }
  bool matches_all_reduce(int rank_count) const { return contains(2.0 * (rank_count - 1) / rank_count); }
};

BusFactorRange compute_bus_factor_range(const std::vector<NcclRow>& rows) {
  BusFactorRange factor;
  for (const NcclRow& row : rows) {
    factor.intersect_with_result(row.out_of_place, row.size);
    if (row.in_place) factor.intersect_with_result(*row.in_place, row.size);
  }
  // An empty interval means that rows of different runs were concatenated, so return the unconstrained
  // default range.
  return factor.lower_bound <= factor.upper_bound ? factor : BusFactorRange();
}

bool is_row_consistent(Collective op, const NcclRow& row) {
  const bool is_reduction =
      op == Collective::AllReduce || op == Collective::ReduceScatter || op == Collective::Reduce;
  // sendrecv prints the redop "sum", or no redop in old versions.
  const bool redop_matches =
      op == Collective::SendRecv ? row.is_reduction == row.has_redop : row.is_reduction == is_reduction;
  // Old versions leave the redop blank for all-gather and alltoall, and print its heading only for alltoall.
  if (!row.has_redop && row.has_redop_heading &&
      op == (*row.has_redop_heading ? Collective::AllGather : Collective::AllToAll))
    return false;
  // alltoall and sendrecv cannot run in place, so their in-place result is not validated.
  const bool is_exchange = op == Collective::AllToAll || op == Collective::SendRecv;
  const bool validated = row.out_of_place.validation_error_count && row.in_place;
  const bool validation_matches =
      !validated ||
      (row.in_place->validation_error_count ? !is_exchange || !row.has_error_count_column : is_exchange);
  return redop_matches && validation_matches &&
         row.is_rooted == (op == Collective::Broadcast || op == Collective::Reduce) &&
         (row.size == 0 || is_count_per_rank(op) == (row.count_column_bytes != row.size));
}

/// Returns the rank count of one communicator from `observations.devices`, assuming that it includes the
/// highest rank. Returns nullopt if it is empty.
std::optional<int> count_listed_ranks(const NcclRunObservations& observations) {
  if (observations.devices.empty()) return std::nullopt;
  const int group = observations.devices.begin()->second.group_index;
  const auto member_count = std::ranges::count_if(
      observations.devices, [&](const auto& entry) { return entry.second.group_index == group; });
  return member_count == std::ssize(observations.devices) ? observations.devices.rbegin()->first + 1
                                                          : static_cast<int>(member_count);
}

std::vector<Collective> find_candidate_collectives(const NcclRunObservations& observations,
                                                   const BusFactorRange& factor) {
  const auto listed_rank_count =
      observations.reported_rank_count ? observations.reported_rank_count : count_listed_ranks(observations);
  std::vector<Collective> candidates;
  for (std::size_t index = 0; index < get_enum_names(Collective{}).size(); ++index) {
    const auto op = static_cast<Collective>(index);
    if (is_token_routing(op)) continue;
    if (!std::ranges::all_of(observations.rows,
                             [&](const NcclRow& row) { return is_row_consistent(op, row); }))
      continue;
    // All-reduce has a bus factor of 1 only with two ranks, so exclude it if `listed_rank_count` exceeds 2
    // and `factor` contains 1 but not the all-reduce factor.
    const bool excludes_all_reduce = listed_rank_count.value_or(0) > 2 &&
                                     !factor.matches_all_reduce(*listed_rank_count) && factor.contains(1);
    if (op == Collective::AllReduce ? !excludes_all_reduce : is_count_per_rank(op) || factor.contains(1))
      candidates.push_back(op);
  }
  return candidates;
}

std::optional<Collective> parse_program_collective(std::string_view program) {
  const std::string_view name = program.substr(0, program.find("_perf"));
  const auto names = get_enum_names(Collective{});
  const auto* name_iterator = std::ranges::find(names, name);
  if (name_iterator == names.end()) return std::nullopt;
  return static_cast<Collective>(name_iterator - names.begin());
}

void infer_collective(const NcclRunObservations& observations, const BusFactorRange& factor,
                      CollectiveRun& run) {
  run.candidate_collectives = find_candidate_collectives(observations, factor);
  run.program_name =
      observations.banner_program.empty() ? observations.command_line_program : observations.banner_program;
  const auto named_collective = parse_program_collective(run.program_name);
  // command_line_program may belong to another run, so it is used only if the table is consistent with it.
  const bool is_consistent = named_collective
                                 ? std::ranges::contains(run.candidate_collectives, *named_collective)
                                 : run.candidate_collectives.empty();
  if (!observations.banner_program.empty() || (!run.program_name.empty() && is_consistent)) {
    run.candidate_collectives.clear();
    if (named_collective) run.candidate_collectives.push_back(*named_collective);
  } else {
    run.program_name.clear();
  }
  if (run.candidate_collectives.size() == 1) run.collective = run.candidate_collectives.front();
}

/// Sets `run.rank_count` by solving `factor` = 2 (n - 1) / n for n, unless the largest solution exceeds
/// kMaxRangeRatio times the smallest. Prefers a power of two, then a multiple of 8 or 4.
void estimate_all_reduce_rank_count(const BusFactorRange& factor, CollectiveRun& run) {
  constexpr double kMaxRangeRatio = 1.25;
  if (factor.upper_bound >= 2 - 2.0 / kMaxGpus) return;
  const auto min_rank_count = static_cast<int>(std::ceil(2 / (2 - factor.lower_bound)));
  const auto max_rank_count = static_cast<int>(std::floor(2 / (2 - factor.upper_bound)));
  if (max_rank_count < min_rank_count || max_rank_count > min_rank_count * kMaxRangeRatio) return;
  run.is_rank_count_estimated = max_rank_count > min_rank_count;
  const auto power_of_two = static_cast<int>(std::bit_floor(static_cast<unsigned>(max_rank_count)));
  for (const int multiple : {power_of_two, 8, 4, 1}) {
    const int rank_count = (min_rank_count + max_rank_count + multiple) / (2 * multiple) * multiple;
    if (rank_count < min_rank_count || rank_count > max_rank_count) continue;
    run.rank_count = rank_count;
    return;
  }
}

void infer_rank_count(const NcclRunObservations& observations, const BusFactorRange& factor,
                      CollectiveRun& run) {
  const NcclRow& largest = *std::ranges::max_element(observations.rows, {}, &NcclRow::size);
  const std::int64_t bytes_per_rank = largest.count_column_bytes;
  if (bytes_per_rank > 0 && largest.size > bytes_per_rank && largest.size % bytes_per_rank == 0 &&
      largest.size / bytes_per_rank <= kMaxGpus) {
    run.rank_count = static_cast<int>(largest.size / bytes_per_rank);
    return;
  }
  const bool is_all_reduce = run.collective == Collective::AllReduce;
  for (const auto reported_count : {count_listed_ranks(observations), observations.reported_rank_count}) {
    if (!reported_count || (is_all_reduce && !factor.matches_all_reduce(*reported_count))) continue;
    run.rank_count = reported_count;
    return;
  }
  if (is_all_reduce) estimate_all_reduce_rank_count(factor, run);
}

/// Infers the ranks per node from an incomplete device list: uses the first rank of the second host, or else
/// the device index of the last rank.
std::optional<int> infer_ranks_per_node(const std::map<int, NcclRunObservations::Device>& devices,
                                        int rank_count) {
  const auto& [first_rank, first] = *devices.begin();
  for (const auto& [rank, device] : devices) {
    if (device.host == first.host) continue;
    if (first_rank == 0 && devices.contains(rank - 1) && devices.at(rank - 1).host == first.host) return rank;
    break;
  }
  // A `device_index` of 0 is inconclusive, because every index is 0 if only one GPU is visible to each
  // process.
  const auto& [last_rank, last] = *devices.rbegin();
  if (last_rank == rank_count - 1 && last.device_index > 0) return last.device_index + 1;
  return std::nullopt;
}

void infer_node_count(const NcclRunObservations& observations, CollectiveRun& run) {
  if (run.rank_count == observations.reported_rank_count) run.node_count = observations.reported_node_count;
  if (observations.devices.empty() || !run.rank_count) return;
  std::set<int> groups;
  std::set<std::string_view> hosts;
  int member_count = 0;
  for (const auto& [rank, device] : observations.devices) {
    groups.insert(device.group_index);
    if (device.group_index != observations.devices.begin()->second.group_index) continue;
    hosts.insert(device.host);
    ++member_count;
  }
  run.communicator_count = static_cast<int>(groups.size());
  if (member_count == *run.rank_count) {
    run.node_count = static_cast<int>(hosts.size());
  } else if (const auto ranks_per_node = infer_ranks_per_node(observations.devices, *run.rank_count);
             ranks_per_node && groups.size() == 1 && *run.rank_count % *ranks_per_node == 0) {
    run.node_count = *run.rank_count / *ranks_per_node;
  }
}

}  // namespace

void infer_run_parameters(const NcclRunObservations& observations, CollectiveRun& run) {
  const BusFactorRange factor = compute_bus_factor_range(observations.rows);
  infer_collective(observations, factor, run);
  infer_rank_count(observations, factor, run);
  infer_node_count(observations, run);
}

}  // namespace fabricast::formats
