#include "workload/serving/deployment_search.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "workload/serving/fluid_batching.hpp"

namespace fabricast::workload {
namespace {

constexpr std::size_t kMinShortlistSize = 4;
/// The shortlist grows while a candidate's fluid estimate exceeds the best simulated score by this factor.
constexpr double kShortlistExtensionRatio = 1.5;
constexpr std::size_t kMaxShortlistSize = 12;
constexpr double kSearchTolerance = 0.03;
/// Minimum ratio of disaggregated to combined throughput at which a disaggregated deployment is selected. It
/// exceeds 1 to account for the operational cost of two pools.
constexpr double kMinDisaggregationGain = 1.05;
constexpr int kMaxSearchedTp = 16;
constexpr int kMaxSearchedEp = 256;
constexpr int kMaxSearchedPrefillChunks = 64;

struct ReplicaCandidate {
  Replica replica;
  /// Requests per second of one replica.
  double request_rate = 0;
  /// Simulated rate divided by the fluid estimate; set once the queue has been simulated and both meet the
  /// target.
  double queueing_efficiency = 0;

  int get_gpu_count() const { return replica.layout.get_replica_gpu_count(); }
  double compute_pool_rate(int pool_gpu_count) const {
    const int replica_count = pool_gpu_count / get_gpu_count();
    return request_rate * replica_count;
  }
};

struct DeploymentCandidate {
  std::vector<Replica> replicas;
  double request_rate = 0;
  PoolSplit split;
};

Deployment make_deployment(const DeploymentCandidate& candidate) {
  return Deployment(candidate.replicas.begin(), candidate.replicas.end());
}

class DeploymentSearch {
 public:
  DeploymentSearch(const ServingSpec& spec, const Cluster& cluster, int gpu_count)
      : spec_(spec), cluster_(cluster), domain_size_(cluster.server.scaleup_domain), gpu_count_(gpu_count) {}

  DeploymentSelection select_deployment() const {
    const bool allows_disaggregated = spec_.prefill_gpus ? spec_.prefill_gpus > 0
                                                         : !spec_.parallelism.has_any_degree() ||
                                                               spec_.prefill_parallelism.has_any_degree();
    const bool allows_colocated =
        spec_.prefill_gpus ? spec_.prefill_gpus == 0 : !spec_.prefill_parallelism.has_any_degree();
    DeploymentCandidate best;
    DeploymentCandidate domain_local;
    for (const ReplicaCandidate& candidate : allows_colocated
                                                 ? build_shortlist(PoolRole::Combined, gpu_count_)
                                                 : std::vector<ReplicaCandidate>()) {
      const DeploymentCandidate colocated{{fill_with_replicas(candidate.replica, gpu_count_)},
                                          candidate.compute_pool_rate(gpu_count_)};
      if (colocated.request_rate > best.request_rate) best = colocated;
      if (colocated.request_rate > domain_local.request_rate && is_domain_local(candidate))
        domain_local = colocated;
    }
    if (allows_disaggregated) {
      const auto [disaggregated, disaggregated_local] = find_best_disaggregated();
      if (disaggregated.request_rate > best.request_rate * kMinDisaggregationGain) best = disaggregated;
      if (disaggregated_local.request_rate > domain_local.request_rate * kMinDisaggregationGain &&
          disaggregated_local.request_rate < best.request_rate)
        domain_local = disaggregated_local;
    }
    return {make_deployment(best),
            domain_local.request_rate < best.request_rate && gpu_count_ > domain_size_
                ? make_deployment(domain_local)
                : Deployment(),
            best.split, domain_local.split};
  }

 private:
  bool is_domain_local(const ReplicaCandidate& candidate) const {
    return domain_size_ % candidate.get_gpu_count() == 0;
  }
  const ReplicaParallelism& get_parallelism(PoolRole role) const {
    return role == PoolRole::Prefill ? spec_.prefill_parallelism : spec_.parallelism;
  }

  std::vector<int> get_tp_candidates(PoolRole role) const {
    if (get_parallelism(role).tp) return {*get_parallelism(role).tp};
    std::vector<int> values;
    for (int tp = 1; tp <= kMaxSearchedTp; tp *= 2) {
      if (spec_.model.heads % tp == 0) values.push_back(tp);
    }
    return values;
  }

  std::set<int> get_ep_candidates(PoolRole role, int gpu_count) const {
    if (spec_.model.experts == 0) return {1};
    if (get_parallelism(role).ep) return {*get_parallelism(role).ep};
    std::set<int> values{1, gpu_count, domain_size_, std::max(1, domain_size_ / 2)};
    for (int ep = 2; ep <= kMaxSearchedEp; ep *= 2) values.insert(ep);
    std::erase_if(values, [&](int ep) { return ep > std::min(spec_.model.experts, kMaxSearchedEp); });
    return values;
  }

  /// Returns the pp values to try for `layout`. Following common practice, an unconfigured pp exceeds 1 only
  /// if tp cannot be doubled within the server's scale-up links.
  std::vector<int> get_pp_candidates(const PoolLayout& layout) const {
    const ReplicaParallelism& parallelism = get_parallelism(layout.role);
    if (parallelism.pp) return {*parallelism.pp};
    const bool can_increase_tp =
        !parallelism.tp && cluster_.server.scaleup != ScaleUp::Pcie &&
        layout.get_stage_gpu_count() < std::min(domain_size_, cluster_.server.gpus_per_node) &&
        spec_.model.heads % (2 * layout.tp) == 0;
    return can_increase_tp ? std::vector{1} : std::vector{1, 2, 3, 4, 6, 8, 12, 16, 24, 32};
  }

  std::vector<int> get_batch_token_candidates(const Replica& replica) const {
    if (replica.layout.role == PoolRole::Decode) return {replica.get_max_request_count()};
    if (spec_.batch_tokens) return {*spec_.batch_tokens};
    std::vector<int> values{256, 512, 1024, 2048, 4096, 8192, 16384};
    for (int& tokens : values) tokens = std::max(tokens, spec_.input_tokens / kMaxSearchedPrefillChunks);
    return values;
  }

  /// Adds the replicas with the two smallest pp values that fit the model and the longest request in memory.
  void add_feasible_replicas(PoolLayout layout, int gpu_count,
                             std::vector<ReplicaCandidate>& candidates) const {
    int feasible_pp_count = 0;
    for (const int pp : get_pp_candidates(layout)) {
      layout.pp = pp;
      if (pp > spec_.model.layers || pp > gpu_count / layout.get_stage_gpu_count() || feasible_pp_count == 2)
        return;
      Replica replica(spec_, cluster_.gpu, layout);
      if (replica.kv_token_capacity < compute_max_request_length(spec_)) continue;
      ++feasible_pp_count;
      for (const int tokens : get_batch_token_candidates(replica)) {
        replica.layout.batch_tokens = tokens;
        const double rate_per_gpu = estimate_fluid_capacity(replica, estimate_replica_times(replica));
        candidates.push_back({replica, rate_per_gpu * layout.get_replica_gpu_count()});
      }
    }
  }

  /// Returns the shortlist of replica candidates for `role`, selected by fluid estimate. `pool_gpu_count` is
  /// the pool's size, or its maximum if the size is not fixed.
  std::vector<ReplicaCandidate> build_shortlist(PoolRole role, int pool_gpu_count) const {
    std::vector<ReplicaCandidate> candidates;
    for (const int tp : get_tp_candidates(role)) {
      for (const int ep : get_ep_candidates(role, pool_gpu_count)) {
        if (ep == 1 || ep % tp == 0) add_feasible_replicas({role, 1, tp, 1, ep}, pool_gpu_count, candidates);
      }
    }
    const bool has_fixed_size = role == PoolRole::Combined || spec_.prefill_gpus;
    const auto compute_score = [&](const ReplicaCandidate& candidate) {
      return has_fixed_size ? candidate.compute_pool_rate(pool_gpu_count)
                            : candidate.request_rate / candidate.get_gpu_count();
    };
    std::ranges::stable_sort(candidates, std::greater(), compute_score);

    // Limit the shortlist to two candidates per replica size (one unless `has_fixed_size`), so that it
    // includes smaller replicas, which leave fewer GPUs idle. Always include the highest-scoring domain-local
    // candidate.
    std::vector<ReplicaCandidate> shortlist;
    std::map<int, int> count_by_size;
    double best_simulated_score = 0;
    bool has_local = false;
    for (ReplicaCandidate& candidate : candidates) {
      const bool should_add = shortlist.size() < kMinShortlistSize ||
                              (shortlist.size() < kMaxShortlistSize &&
                               compute_score(candidate) > best_simulated_score * kShortlistExtensionRatio);
      if ((has_local || !is_domain_local(candidate)) &&
          (!should_add || count_by_size[candidate.get_gpu_count()] >= (has_fixed_size ? 2 : 1)))
        continue;
      // The queue simulation is skipped if there is only one candidate.
      if (candidates.size() > 1 || !has_fixed_size ||
          (role == PoolRole::Combined && !spec_.parallelism.has_any_degree()))
        simulate_replica_rate(candidate, has_fixed_size
                                             ? pool_gpu_count
                                             : std::max(candidate.get_gpu_count(), pool_gpu_count / 2));
      best_simulated_score = std::max(best_simulated_score, compute_score(candidate));
      has_local = has_local || is_domain_local(candidate);
      ++count_by_size[candidate.get_gpu_count()];
      shortlist.push_back(candidate);
    }
    return shortlist;
  }

  TransferTimes estimate_replica_times(const Replica& replica) const {
    TransferTimes times = estimate_transfer_times(replica, cluster_.server, gpu_count_ <= domain_size_);
    if (replica.layout.role != PoolRole::Combined)
      times[ServingTransfer::Kv] = estimate_kv_transfer_times(replica, cluster_.server);
    return times;
  }

  void simulate_replica_rate(ReplicaCandidate& candidate, int pool_gpu_count) const {
    const Deployment pool{ServingPool(fill_with_replicas(candidate.replica, pool_gpu_count))};
    const ServingCapacity capacity =
        find_serving_capacity(pool, std::array{estimate_replica_times(candidate.replica)}, kSearchTolerance);
    const double rate = capacity.max_rate_within_target / pool.front().replica.layout.replica_count;
    if (candidate.request_rate > kInfeasibleCapacity * candidate.get_gpu_count())
      candidate.queueing_efficiency = rate / candidate.request_rate;
    candidate.request_rate =
        rate > 0 ? rate
                 : kInfeasibleCapacity * candidate.get_gpu_count() / capacity.load_result.get_latency_ratio();
  }

  /// Updates `best` if a GPU split between `prefill` and `decode` has a higher rate. The decode pool starts
  /// at a rank from which its replicas align with the scale-up domains.
  void evaluate_splits(const ReplicaCandidate& prefill, const ReplicaCandidate& decode,
                       DeploymentCandidate& best) const {
    const PoolSplit split{gpu_count_,
                          spec_.prefill_gpus.value_or(std::lcm(
                              prefill.get_gpu_count(), std::gcd(decode.get_gpu_count(), domain_size_))),
                          spec_.prefill_gpus.value_or(gpu_count_),
                          {prefill.queueing_efficiency, decode.queueing_efficiency}};
    const auto [prefill_gpu_count, request_rate] =
        find_best_split(split, {prefill.get_gpu_count(), decode.get_gpu_count()},
                        {prefill.request_rate, decode.request_rate});
    if (request_rate > best.request_rate)
      best = {{fill_with_replicas(prefill.replica, prefill_gpu_count),
               fill_with_replicas(decode.replica, gpu_count_ - prefill_gpu_count)},
              request_rate,
              split};
  }

  /// Returns the disaggregated deployment with the highest request rate, and the one with the highest rate
  /// among those that send only KV caches over the fabric.
  std::pair<DeploymentCandidate, DeploymentCandidate> find_best_disaggregated() const {
    DeploymentCandidate best;
    DeploymentCandidate domain_local;
    const std::vector<ReplicaCandidate> decode_candidates =
        build_shortlist(PoolRole::Decode, gpu_count_ - spec_.prefill_gpus.value_or(1));
    if (decode_candidates.empty()) return {};
    for (const ReplicaCandidate& prefill :
         build_shortlist(PoolRole::Prefill, spec_.prefill_gpus.value_or(gpu_count_ - 1))) {
      for (const ReplicaCandidate& decode : decode_candidates) {
        evaluate_splits(prefill, decode, best);
        if (is_domain_local(prefill) && is_domain_local(decode))
          evaluate_splits(prefill, decode, domain_local);
      }
    }
    return {best, domain_local};
  }

  const ServingSpec& spec_;
  const Cluster& cluster_;
  int domain_size_;
  int gpu_count_;
};

}  // namespace

DeploymentSelection search_deployment(const ServingSpec& spec, const Cluster& cluster, int gpu_count) {
  return DeploymentSearch(spec, cluster, gpu_count).select_deployment();
}

std::vector<TransferTimes> estimate_transfer_times(const Deployment& pools, const Server& server) {
  const int gpu_count = count_deployment_gpus(pools);
  std::vector<TransferTimes> times;
  times.reserve(pools.size());
  for (const ServingPool& pool : pools)
    times.push_back(estimate_transfer_times(pool.replica, server, gpu_count <= server.scaleup_domain));
  if (pools.size() > 1)
    times.front()[ServingTransfer::Kv] = estimate_kv_transfer_times(pools.back().replica, server);
  return times;
}

}  // namespace fabricast::workload
