#include "workload/training/parallelism_search.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <numeric>
#include <tuple>
#include <utility>

#include "workload/training/step_time_estimator.hpp"

namespace fabricast::workload {
namespace {

// The following constants are assumed from published training recipes.
constexpr int kDefaultSeqLen = 8192;
constexpr int kMinTypicalSeqLen = 512;
constexpr int kMaxTypicalTp = 8;
constexpr int kMaxTypicalPcieTp = 2;
constexpr int kMaxTrainingTp = 64;
constexpr int kMaxTrainingCp = 64;
constexpr int kMinTokensPerCpRank = 2048;
constexpr int kMaxTypicalVpp = 5;
constexpr int kMaxSearchedVpp = 8;
constexpr int kMaxSearchedMicroBatch = 16;
constexpr std::array kRecomputeFractions{0.125, 0.25, 0.5, 0.75, 1.0};
constexpr double kUsableMemoryFraction = 0.9;
/// Relative cost added for each chunk (vpp), and for each doubling of pp, cp, ep or micro_batch.
constexpr double kComplexityPenalty = 0.005;
/// Penalty for full recomputation, which is avoided in practice, as a multiple of kComplexityPenalty.
constexpr double kFullRecomputePenaltyMultiple = 10;
/// Ratio of batch size to target batch size beyond which a larger batch does not speed up training.
constexpr double kMaxUsefulBatchRatio = 1.25;
/// Cost ratio to the best estimate above which a configuration is pruned; the estimation error is rarely
/// larger.
constexpr double kPruningCostRatio = 1.15;
/// Maximum pass count per step of an alternative configuration, or four times the baseline's count if that is
/// larger. It bounds the search time.
constexpr double kMaxAlternativePassCount = 1e5;

/// Returns the fields that determine which traffic crosses the fabric.
auto make_parallelism_key(const ParallelismConfig& parallelism) {
  return std::tuple(parallelism.tp, parallelism.cp, parallelism.pp, parallelism.ep, parallelism.etp,
                    parallelism.sharding, parallelism.shard_gpus);
}

double count_step_passes(const ParallelismConfig& parallelism) {
  return 1.0 * parallelism.get_micro_batch_count() * parallelism.vpp * parallelism.pp * parallelism.dp;
}

/// Returns the default global batch size in sequences: 16 Ki tokens per GPU, as in NVIDIA's Llama 70B
/// benchmarks, clamped to a total between 1 Mi and Llama 3's 16 Mi. Above 8,192 GPUs the batch grows again to
/// keep the GPUs utilised.
double compute_default_batch_size(int gpu_count, int seq_len) {
  const double token_count = std::max(std::clamp(16384.0 * gpu_count, 0x1p20, 0x1p24), 2048.0 * gpu_count);
  return std::max(1.0, token_count / std::max(seq_len, kMinTypicalSeqLen));
}

/// Returns `configured` if set, and otherwise the values from 1 to `max_value` that satisfy `is_allowed`.
template <class Allowed>
std::vector<int> enumerate_candidate_values(std::optional<int> configured, int max_value,
                                            Allowed is_allowed) {
  if (configured) return {*configured};
  std::vector<int> values;
  for (int value = 1; value <= max_value; ++value) {
    if (is_allowed(value)) values.push_back(value);
  }
  return values;
}

bool is_power_of_two(int value) { return std::has_single_bit(static_cast<unsigned>(value)); }

/// Returns `configured` if set, otherwise `stack_options`, or `fallback` if `stack_options` is empty.
template <class Option>
std::vector<Option> resolve_stack_options(std::optional<Option> configured,
                                          const std::vector<Option>& stack_options, Option fallback) {
  return configured || stack_options.empty() ? std::vector{configured.value_or(fallback)} : stack_options;
}

class ParallelismSearch {
 public:
  ParallelismSearch(const TrainingSpec& spec, const Cluster& cluster, int gpu_count,
                    BatchSizePolicy batch_policy)
      : spec_(spec),
        cluster_(cluster),
        gpu_count_(gpu_count),
        requires_exact_batch_(spec.global_batch && batch_policy == BatchSizePolicy::Exact),
        target_batch_size_(spec.global_batch
                               ? *spec.global_batch
                               : compute_default_batch_size(gpu_count, resolve_sequence_length(spec))),
        requested_overlap_(spec.overlap.value_or(spec.stack.overlap)),
        shardings_(resolve_stack_options(spec.shard_gpus && !spec.sharding ? Sharding::Hybrid : spec.sharding,
                                         spec.stack.sharding, Sharding::None)),
        schedules_(resolve_stack_options(spec.schedule, spec.stack.schedule,
                                         PipelineScheduleKind::OneForwardOneBackward)) {}

  std::optional<ParallelismCandidate> find_best_candidate() {
    const Model& model = spec_.model;
    ParallelismConfig parallelism;
    parallelism.seq_len = resolve_sequence_length(spec_);
    parallelism.precision = spec_.precision;
    parallelism.routing = model.make_token_routing(spec_.expert_kernel.value_or(spec_.stack.expert_kernel));
    parallelism.routing.load_spread = model.experts > 0 ? spec_.expert_spread : 0;
    parallelism.lora_rank = spec_.lora_rank;
    for (const int tp : enumerate_candidate_values(spec_.tp, kMaxTrainingTp,
                                                   [&](int degree) { return model.heads % degree == 0; })) {
      parallelism.tp = tp;
      parallelism.sequence_parallel = tp > 1 && spec_.sequence_parallel.value_or(true);
      for (const int cp : get_cp_candidates(parallelism.seq_len)) {
        parallelism.cp = cp;
        if (gpu_count_ % (tp * cp) == 0) search_expert_degrees(parallelism);
      }
    }
    return best_candidate_;
  }

  /// Returns the best candidate of each parallelism key within kPruningCostRatio of the optimum, best first.
  /// Call after find_best_candidate().
  std::vector<ParallelismCandidate> get_ranked_candidates() const {
    std::multimap<Score, ParallelismCandidate> by_score;
    for (const auto& entry : best_by_key_) by_score.insert(entry.second);
    const Score limit{std::get<0>(best_score_), std::get<1>(best_score_),
                      std::get<2>(best_score_) * kPruningCostRatio};
    std::vector<ParallelismCandidate> ranked_candidates;
    for (const auto& [score, candidate] : by_score) {
      if (score <= limit) ranked_candidates.push_back(candidate);
    }
    return ranked_candidates;
  }

 private:
  /// Headroom order, whether the configuration is atypical, and cost; compared lexicographically, lower is
  /// better.
  using Score = std::tuple<int, bool, double>;

  std::vector<int> get_cp_candidates(int seq_len) const {
    // If tp and pp are both configured, cp defaults to 1 and the remaining GPUs are used for data
    // parallelism.
    return enumerate_candidate_values(spec_.cp, spec_.tp && spec_.pp ? 1 : kMaxTrainingCp, [&](int degree) {
      return degree == 1 ||
             (is_power_of_two(degree) && seq_len % degree == 0 && seq_len / degree >= kMinTokensPerCpRank);
    });
  }

  /// Returns pairs of recomputation mode and layer fraction, in ascending order of cost.
  std::vector<std::pair<Recompute, double>> get_recompute_candidates() const {
    if (spec_.recompute || spec_.recompute_fraction) {
      const Recompute configured = spec_.recompute.value_or(Recompute::Full);
      return {{configured, configured == Recompute::Full ? spec_.recompute_fraction.value_or(1) : 1}};
    }
    std::vector<std::pair<Recompute, double>> options{{Recompute::None, 1}};
    // Try Recompute::Selective only if it frees memory: with fused attention there are no stored scores to
    // discard.
    if (!spec_.stack.flash_attention || spec_.stack.selective_recompute_fraction > 0 ||
        spec_.model.kv_rank > 0)
      options.emplace_back(Recompute::Selective, 1);
    for (const double fraction : kRecomputeFractions) options.emplace_back(Recompute::Full, fraction);
    return options;
  }

  void search_expert_degrees(ParallelismConfig parallelism) {
    const int expert_count = spec_.model.experts;
    if (expert_count == 0) return search_micro_batches(parallelism);
    for (const int etp : enumerate_candidate_values(spec_.etp, parallelism.tp, [&](int degree) {
           return degree == 1 || degree == parallelism.tp;
         })) {
      parallelism.etp = etp;
      for (const int ep : enumerate_candidate_values(
               spec_.ep, expert_count, [&](int degree) { return expert_count % degree == 0; })) {
        parallelism.ep = ep;
        if ((etp == 1 || etp == parallelism.tp) && gpu_count_ % (etp * ep) == 0)
          search_micro_batches(parallelism);
      }
    }
  }

  void search_micro_batches(ParallelismConfig parallelism) {
    const int rank_group_count =
        gpu_count_ / std::lcm(parallelism.tp * parallelism.cp, parallelism.etp * parallelism.ep);
    std::vector<int> stage_counts = enumerate_candidate_values(
        spec_.pp, std::min(rank_group_count, spec_.model.layers), [](int) { return true; });
    std::erase_if(stage_counts, [&](int pp) { return rank_group_count % pp != 0; });
    if (stage_counts.empty()) return;
    for (const int micro_batch :
         enumerate_candidate_values(spec_.micro_batch, kMaxSearchedMicroBatch, is_power_of_two)) {
      parallelism.micro_batch = micro_batch;
      for (const auto& option : get_recompute_candidates()) {
        std::tie(parallelism.recompute, parallelism.recompute_share) = option;
        all_have_headroom_ = true;
        for (const PipelineScheduleKind schedule : schedules_)
          search_stage_counts(parallelism, schedule, stage_counts);
        if (all_have_headroom_ && parallelism.recompute != Recompute::Selective) break;
      }
    }
  }

  void search_stage_counts(ParallelismConfig& parallelism, PipelineScheduleKind schedule,
                           const std::vector<int>& stage_counts) {
    parallelism.schedule = schedule;
    set_stage_count(parallelism, 1);
    set_overlap(parallelism);
    const StepTimeEstimator estimator(spec_, cluster_, parallelism);
    for (const int pp : stage_counts) {
      parallelism.schedule = pp > 1 ? schedule : PipelineScheduleKind::OneForwardOneBackward;
      if (parallelism.schedule == PipelineScheduleKind::DualPipe && pp % 2 != 0) continue;
      set_stage_count(parallelism, pp);
      for (const Sharding sharding : shardings_) {
        parallelism.sharding = sharding;
        for (const int shard_gpus : get_shard_candidates(parallelism)) {
          parallelism.shard_gpus = shard_gpus;
          set_overlap(parallelism);
          search_chunk_counts(parallelism, estimator);
        }
      }
    }
  }

  void set_stage_count(ParallelismConfig& parallelism, int pp) const {
    parallelism.pp = pp;
    parallelism.dp = gpu_count_ / (parallelism.tp * parallelism.cp * pp);
  }

  void set_overlap(ParallelismConfig& parallelism) const {
    parallelism.overlap.clear();
    const auto enable_overlap = [&](Overlap dimension, bool has_effect) {
      if (has_effect && std::ranges::count(requested_overlap_, dimension) > 0)
        parallelism.overlap.push_back(dimension);
    };
    const bool has_expert_replicas =
        spec_.model.experts > 0 && parallelism.get_stage_gpu_count() > parallelism.etp * parallelism.ep;
    enable_overlap(Overlap::Dp, parallelism.get_replica_count() > 1 || has_expert_replicas);
    enable_overlap(Overlap::Tp, parallelism.sequence_parallel);
    enable_overlap(Overlap::Pp, parallelism.pp > 1);
    enable_overlap(Overlap::Ep, parallelism.ep > 1 && !parallelism.has_sharded_gradients());
  }

  /// Returns the shard_gpus values to try: lcm(tp, gcd(stage GPU count, scale-up domain size)) times powers
  /// of two, followed by the stage's GPU count, which is equivalent to zero3.
  std::vector<int> get_shard_candidates(const ParallelismConfig& parallelism) const {
    if (parallelism.sharding != Sharding::Hybrid) return {1};
    const int stage_gpu_count = parallelism.get_stage_gpu_count();
    const auto is_valid_size = [&](int gpu_count) {
      return stage_gpu_count % gpu_count == 0 && gpu_count % parallelism.tp == 0;
    };
    if (spec_.shard_gpus)
      return is_valid_size(*spec_.shard_gpus) ? std::vector{*spec_.shard_gpus} : std::vector<int>();
    std::vector<int> sizes;
    for (int gpu_count = std::lcm(parallelism.tp, std::gcd(stage_gpu_count, cluster_.server.scaleup_domain));
         is_valid_size(gpu_count); gpu_count *= 2) {
      if (gpu_count > parallelism.tp && gpu_count < stage_gpu_count) sizes.push_back(gpu_count);
    }
    sizes.push_back(stage_gpu_count);
    return sizes;
  }

  /// Returns the vpp values that give equal chunks, where the embedding and the head may each count as a
  /// layer and one chunk may have one layer fewer. Values above kMaxTypicalVpp are tried only if no value
  /// from 2 to kMaxTypicalVpp qualifies.
  std::vector<int> get_vpp_candidates(const ParallelismConfig& parallelism) const {
    if (parallelism.pp == 1 || parallelism.schedule == PipelineScheduleKind::DualPipe) return {1};
    const auto is_balanced = [&](int vpp) {
      return vpp == 1 || (spec_.model.layers + 3) % (parallelism.pp * vpp) <= 3;
    };
    const std::vector<int> typical_values =
        enumerate_candidate_values(spec_.vpp, kMaxTypicalVpp, is_balanced);
    return typical_values.size() > 1 ? typical_values
                                     : enumerate_candidate_values(spec_.vpp, kMaxSearchedVpp, is_balanced);
  }

  void search_chunk_counts(ParallelismConfig& parallelism, const StepTimeEstimator& estimator) {
    for (const int vpp : get_vpp_candidates(parallelism)) {
      parallelism.vpp = vpp;
      if (parallelism.pp * vpp <= spec_.model.layers + 2 && set_global_batch(parallelism))
        evaluate_candidate(parallelism, estimator);
    }
  }

  bool set_global_batch(ParallelismConfig& parallelism) const {
    const std::int64_t batch_granularity = std::int64_t{parallelism.dp} * parallelism.micro_batch;
    const bool is_dual_pipe = parallelism.schedule == PipelineScheduleKind::DualPipe;
    const int min_micro_batch_count = is_dual_pipe ? 2 * parallelism.pp : 1;
    if (requires_exact_batch_) {
      parallelism.global_batch = *spec_.global_batch;
      return parallelism.global_batch % (is_dual_pipe ? 2 * batch_granularity : batch_granularity) == 0 &&
             parallelism.global_batch / batch_granularity >= min_micro_batch_count;
    }
    const double micro_batch_count =
        std::max<double>(min_micro_batch_count, target_batch_size_ / static_cast<double>(batch_granularity));
    const int group_size =
        is_dual_pipe ? 2 : (parallelism.vpp > 1 && micro_batch_count >= parallelism.pp ? parallelism.pp : 1);
    const std::int64_t batch = std::max<std::int64_t>(1, std::llround(micro_batch_count / group_size)) *
                               group_size * batch_granularity;
    parallelism.global_batch = static_cast<int>(batch);
    return std::in_range<int>(batch);
  }

  /// Returns true if `tp` stays within a scale-up domain, divides the key-value head count, and is at most
  /// kMaxTypicalTp (kMaxTypicalPcieTp with PCIe).
  bool is_typical_tp(int tp) const {
    const Server& server = cluster_.server;
    const bool is_within_domain = server.scaleup_domain % tp == 0 || gpu_count_ <= server.scaleup_domain;
    return is_within_domain && spec_.model.get_kv_head_count() % tp == 0 &&
           tp <= (server.scaleup == ScaleUp::Pcie ? kMaxTypicalPcieTp : kMaxTypicalTp);
  }

  MemoryHeadroom classify_headroom(const MemoryUsage& usage) const {
    const Bytes memory = cluster_.gpu.memory_capacity;
    if (usage.total_bytes <= memory * kUsableMemoryFraction) return MemoryHeadroom::Sufficient;
    if (usage.total_bytes <= memory) return MemoryHeadroom::Marginal;
    return usage.model_state_bytes <= memory ? MemoryHeadroom::StateOnly : MemoryHeadroom::None;
  }

  bool ignores_configured_key(const ParallelismConfig& parallelism) const {
    const bool is_degenerate_hybrid = parallelism.sharding == Sharding::Hybrid &&
                                      parallelism.shard_gpus == parallelism.get_stage_gpu_count();
    return parallelism.vpp < spec_.vpp.value_or(1) ||
           parallelism.schedule != spec_.schedule.value_or(parallelism.schedule) ||
           (spec_.sharding >= Sharding::Zero2 && (parallelism.pp > 1 || is_degenerate_hybrid));
  }

  Score compute_score(const ParallelismConfig& parallelism, const MemoryUsage& usage,
                      Seconds step_time) const {
    const MemoryHeadroom headroom = classify_headroom(usage);
    const int headroom_order = static_cast<int>(headroom);
    if (headroom == MemoryHeadroom::None) return {headroom_order, false, usage.model_state_bytes.to_double()};
    const double complexity =
        parallelism.vpp +
        std::log2(1.0 * parallelism.pp * parallelism.cp * parallelism.ep * parallelism.micro_batch) +
        (parallelism.recompute == Recompute::Full ? kFullRecomputePenaltyMultiple : 0);
    const double useful_batch =
        std::min<double>(parallelism.global_batch, target_batch_size_ * kMaxUsefulBatchRatio);
    const double cost = step_time.count() / useful_batch * (1 + kComplexityPenalty * complexity);
    // If the activations do not fit, multiply `cost` by `usage.total_bytes`, so that relative memory and time
    // savings have equal weight.
    if (headroom == MemoryHeadroom::StateOnly)
      return {headroom_order, false, cost * usage.total_bytes.to_double()};
    return {headroom_order, !is_typical_tp(parallelism.tp) || ignores_configured_key(parallelism), cost};
  }

  void evaluate_candidate(const ParallelismConfig& parallelism, const StepTimeEstimator& estimator) {
    const MemoryUsage usage = estimate_memory_usage(spec_, parallelism);
    all_have_headroom_ = all_have_headroom_ && classify_headroom(usage) == MemoryHeadroom::Sufficient;
    if (best_candidate_ && classify_headroom(usage) > best_candidate_->headroom) return;
    const Seconds step_time = estimator.estimate_step_time(parallelism);
    const Score score = compute_score(parallelism, usage, step_time);
    const auto existing = best_by_key_.find(make_parallelism_key(parallelism));
    if (existing != best_by_key_.end() && score >= existing->second.first) return;
    const ParallelismCandidate candidate{parallelism, usage, classify_headroom(usage), step_time};
    best_by_key_[make_parallelism_key(parallelism)] = {score, candidate};
    if (best_candidate_ && score >= best_score_) return;
    best_candidate_ = candidate;
    best_score_ = score;
  }

  const TrainingSpec& spec_;
  const Cluster& cluster_;
  int gpu_count_;
  bool requires_exact_batch_;
  double target_batch_size_;
  std::vector<Overlap> requested_overlap_;
  std::vector<Sharding> shardings_;
  std::vector<PipelineScheduleKind> schedules_;
  std::optional<ParallelismCandidate> best_candidate_;
  Score best_score_;
  std::map<decltype(make_parallelism_key(ParallelismConfig())), std::pair<Score, ParallelismCandidate>>
      best_by_key_;
  /// True if every configuration tried with the current recomputation option has MemoryHeadroom::Sufficient,
  /// so that options with more recomputation can be skipped.
  bool all_have_headroom_ = true;
};

}  // namespace

int resolve_sequence_length(const TrainingSpec& spec) {
  return spec.seq_len.value_or(std::min(kDefaultSeqLen, spec.model.max_seq_len.value_or(kDefaultSeqLen)));
}

std::optional<ParallelismCandidate> search_parallelism(const TrainingSpec& spec, const Cluster& cluster,
                                                       int gpu_count, BatchSizePolicy batch_policy) {
  return ParallelismSearch(spec, cluster, gpu_count, batch_policy).find_best_candidate();
}

bool is_same_parallelism(const ParallelismConfig& a, const ParallelismConfig& b) {
  const auto make_detail_key = [](const ParallelismConfig& parallelism) {
    return std::tuple(parallelism.global_batch, parallelism.micro_batch, parallelism.vpp,
                      parallelism.schedule, parallelism.recompute, parallelism.recompute_share);
  };
  return make_parallelism_key(a) == make_parallelism_key(b) && make_detail_key(a) == make_detail_key(b);
}

std::vector<ParallelismCandidate> find_alternative_parallelisms(const TrainingSpec& spec,
                                                                const Cluster& cluster,
                                                                const ParallelismConfig& baseline,
                                                                int max_count) {
  // There are no alternatives if tp, pp, the sharding and, for a model with experts, ep are all configured.
  const bool is_sharding_unspecified = spec.sharding ? spec.sharding == Sharding::Hybrid && !spec.shard_gpus
                                                     : spec.stack.sharding.size() > 1 && !spec.shard_gpus;
  if (spec.tp && spec.pp && (spec.ep || spec.model.experts == 0) && !is_sharding_unspecified) return {};

  TrainingSpec fixed_batch_spec = spec;
  fixed_batch_spec.global_batch = baseline.global_batch;
  std::map<int, std::vector<ParallelismCandidate>> rankings_by_slowdown;
  // Pairs of (factor by which the fabric is assumed slower than its NICs, index in the resulting ranking).
  constexpr auto kSelectionOrder = std::to_array<std::pair<int, std::size_t>>(
      {{4, 0}, {1, 0}, {1, 1}, {16, 0}, {1, 2}, {2, 0}, {4, 1}, {1, 3}, {16, 1}, {4, 2}, {1, 4}});
  std::vector<ParallelismCandidate> alternatives;
  for (const auto& [slowdown, ranking_index] : kSelectionOrder) {
    if (std::ssize(alternatives) >= max_count) break;
    if (!rankings_by_slowdown.contains(slowdown)) {
      Cluster slowed_cluster = cluster;
      slowed_cluster.server.nic_rate = cluster.server.nic_rate / slowdown;
      ParallelismSearch search(fixed_batch_spec, slowed_cluster, baseline.get_gpu_count(),
                               BatchSizePolicy::Exact);
      search.find_best_candidate();
      rankings_by_slowdown[slowdown] = search.get_ranked_candidates();
    }
    if (ranking_index >= rankings_by_slowdown[slowdown].size()) continue;
    const ParallelismCandidate& candidate = rankings_by_slowdown[slowdown][ranking_index];
    const auto is_duplicate = [&](const ParallelismCandidate& other) {
      return is_same_parallelism(other.parallelism, candidate.parallelism);
    };
    if (candidate.headroom <= MemoryHeadroom::Marginal &&
        !is_same_parallelism(candidate.parallelism, baseline) &&
        std::ranges::none_of(alternatives, is_duplicate) &&
        count_step_passes(candidate.parallelism) <=
            std::max(kMaxAlternativePassCount, 4 * count_step_passes(baseline)))
      alternatives.push_back(candidate);
  }
  return alternatives;
}

}  // namespace fabricast::workload
