#include "workload/serving/serving_validation.hpp"

#include <algorithm>
#include <cmath>
#include <format>

#include "base/quantity_format.hpp"
#include "base/strings.hpp"
#include "scenario/unused_key_checker.hpp"

namespace fabricast::workload {
namespace {

constexpr int kMaxConfiguredPrefillChunks = 256;
/// TTFT target at or below which a warning is issued. The TTFT overhead of a real server, which is not
/// modelled, is at least 20% of that value.
constexpr Duration kTtftWarningThreshold = seconds(0.5);

class ServingValidator {
 public:
  ServingValidator(const ServingSpec& spec, const Origins& origins, const Cluster& cluster, int gpu_count)
      : spec_(spec), model_(spec.model), origins_(origins), cluster_(cluster), gpu_count_(gpu_count) {}

  void validate_spec() const {
    require_condition(spec_.precision != Precision::Fp8 || cluster_.gpu.fp8_peak_flop_rate, "precision",
                      std::format("precision = fp8, but the GPU '{}' has no FP8", cluster_.gpu_name),
                      "use bf16, or a GPU with FP8");
    require_condition(get_prefill_gpu_count() < gpu_count_, "prefill_gpus",
                      std::format("prefill_gpus = {} leaves none of the job's {} to decode",
                                  get_prefill_gpu_count(), format_count(gpu_count_, "GPU")),
                      "lower prefill_gpus");
    const int min_batch_tokens = divide_round_up(spec_.input_tokens, kMaxConfiguredPrefillChunks);
    require_condition(spec_.batch_tokens.value_or(min_batch_tokens) >= min_batch_tokens, "batch_tokens",
                      std::format("batch_tokens splits a prompt into more than {} prefill chunks",
                                  kMaxConfiguredPrefillChunks),
                      std::format("raise batch_tokens to {} or more", min_batch_tokens));
    validate_parallelism(spec_.parallelism, "", gpu_count_ - get_prefill_gpu_count());
    if (spec_.prefill_gpus != 0)
      validate_parallelism(spec_.prefill_parallelism, "prefill_", spec_.prefill_gpus.value_or(gpu_count_));
  }

  [[noreturn]] void throw_infeasible_error() const {
    const double weight_bytes =
        static_cast<double>(model_.count_parameters()) * get_element_bytes(spec_.precision);
    const bool has_explicit_parallelism = spec_.parallelism.has_any_degree() ||
                                          spec_.prefill_parallelism.has_any_degree() ||
                                          get_prefill_gpu_count() > 0;
    std::vector<std::string> fixes{has_explicit_parallelism ? "raise tp, pp or ep in each pool, or omit them"
                                                            : "use more GPUs"};
    if (spec_.precision != Precision::Fp8 && cluster_.gpu.fp8_peak_flop_rate)
      fixes.emplace_back("set precision = \"fp8\"");
    fixes.emplace_back("shorten the requests");
    throw InputError(
        origins_.get_location(spec_.parallelism.tp ? "tp" : "model"),
        std::format(
            "{} on {} fits the {} of weights of {} and the KV cache of one request of {} tokens, with {} "
            "usable on each GPU",
            has_explicit_parallelism ? "no parallelism strategy with these keys" : "no parallelism strategy",
            format_count(gpu_count_, "GPU"), format_binary_size(Bytes::from_double(weight_bytes)),
            model_.name, format_integer(std::llround(compute_max_request_length(spec_))),
            format_binary_size(cluster_.gpu.memory_capacity * spec_.memory_fraction)),
        join_list(fixes, "or"));
  }

  void add_warnings(const Deployment& pools, Warnings& warnings) const {
    const UnusedKeyChecker unused_key_checker(origins_, warnings, " ");
    const auto uses_dispatch = [](const ServingPool& pool) { return pool.replica.uses_dispatch(); };
    unused_key_checker(std::ranges::none_of(pools, uses_dispatch), {"overlap", "expert_kernel"},
                       "unless ep is above tp");
    unused_key_checker(pools.front().replica.layout.ep == 1 && pools.back().replica.layout.ep == 1,
                       {"expert_spread", "spare_experts"}, "with ep = 1");
    unused_key_checker(pools.size() == 1, {"prefill_tp", "prefill_pp", "prefill_ep"},
                       "with prefill_gpus = 0");
    if (spec_.overlap && std::ranges::count(*spec_.overlap, Overlap::Ep) < std::ssize(*spec_.overlap))
      warnings.add(origins_.get_location("overlap"), "in a serving job's overlap only \"ep\" has an effect");

    if (const int idle_gpu_count = gpu_count_ - count_deployment_gpus(pools);
        idle_gpu_count > 0 && (spec_.parallelism.has_any_degree() || spec_.prefill_gpus)) {
      warnings.add(origins_.get_location("gpus"),
                   std::format("complete model replicas leave {} of the job's {} idle",
                               format_integer(idle_gpu_count), format_count(gpu_count_, "GPU")));
    }
    if (const int token_count = spec_.input_tokens + spec_.output_tokens;
        token_count > model_.max_seq_len.value_or(token_count)) {
      warnings.add(
          origins_.get_location("input_tokens"),
          std::format("a request has {} tokens, but {} supports at most {}", format_integer(token_count),
                      model_.name, format_integer(*model_.max_seq_len)));
    }
  }

  /// Adds a warning to `warnings` for the two cases in which the model deviates from published runs
  /// (docs/models/serving.md): a combined pool with token dispatch, and a `ttft_target` at or below
  /// kTtftWarningThreshold.
  void add_accuracy_warnings(const Deployment& pools, Warnings& warnings) const {
    if (pools.size() == 1 && pools.front().replica.uses_dispatch()) {
      warnings.add(origins_.get_location("ep"),
                   "when one pool with ep above tp runs both prefill and decode, published throughputs "
                   "differ from simulated ones by up to 50%. The error is common to all fabrics, but do not "
                   "size a cluster from this request rate");
    }
    if (spec_.ttft_target <= kTtftWarningThreshold) {
      warnings.add(origins_.get_location("ttft_target"),
                   "measured TTFT is 0.1 to 0.15 s longer than simulated, so a ttft_target this low is met "
                   "too easily; subtract that much from it");
    }
  }

 private:
  int get_prefill_gpu_count() const { return spec_.prefill_gpus.value_or(0); }

  void require_condition(bool condition, const std::string& key, const std::string& cause,
                         const std::string& fix) const {
    if (!condition) throw InputError(origins_.get_location(key), cause, fix);
  }

  void validate_parallelism(const ReplicaParallelism& parallelism, const std::string& prefix,
                            int gpu_count) const {
    const PoolLayout min_layout{
        .tp = parallelism.tp.value_or(1), .pp = parallelism.pp.value_or(1), .ep = parallelism.ep.value_or(1)};
    const std::string tp_key = prefix + "tp";
    const std::string pp_key = prefix + "pp";
    const std::string ep_key = prefix + "ep";
    require_condition(
        model_.heads % min_layout.tp == 0, tp_key,
        std::format("{} heads are not divisible by {} = {}", model_.heads, tp_key, min_layout.tp),
        std::format("make {} a divisor of {}", tp_key, model_.heads));
    require_condition(min_layout.pp <= model_.layers, pp_key,
                      std::format("{} = {} is more than the {} layers", pp_key, min_layout.pp, model_.layers),
                      "lower " + pp_key);
    require_condition(
        min_layout.ep <=
            std::max(1, model_.experts + (model_.experts > 0 ? spec_.redundant_expert_count : 0)),
        ep_key,
        std::format("{} = {}, but {} has {}", ep_key, min_layout.ep, model_.name,
                    format_count(model_.experts, "expert")),
        model_.experts > 0 ? "lower " + ep_key + ", or add spare_experts" : "remove " + ep_key);
    require_condition(
        min_layout.ep == 1 || min_layout.ep % min_layout.tp == 0, ep_key,
        std::format("{} = {} is not a multiple of {} = {}", ep_key, min_layout.ep, tp_key, min_layout.tp),
        std::format("set {} to the GPU count of one stage, or to 1 to split each expert by {}", ep_key,
                    tp_key));
    require_condition(
        min_layout.get_replica_gpu_count() <= gpu_count,
        parallelism.ep ? ep_key : (parallelism.tp ? tp_key : pp_key),
        std::format("one model replica needs {}, but only {} are available",
                    format_count(min_layout.get_replica_gpu_count(), "GPU"), format_integer(gpu_count)),
        std::format("lower {}, {} or {}, or use more GPUs", tp_key, pp_key, ep_key));
  }

  const ServingSpec& spec_;
  const Model& model_;
  const Origins& origins_;
  const Cluster& cluster_;
  int gpu_count_;
};

}  // namespace

DeploymentSelection select_valid_deployment(const ServingSpec& spec, const Origins& origins,
                                            const Cluster& cluster, int gpu_count, Warnings& warnings) {
  const ServingValidator validator(spec, origins, cluster, gpu_count);
  validator.validate_spec();
  DeploymentSelection selection = search_deployment(spec, cluster, gpu_count);
  if (selection.best_deployment.empty()) validator.throw_infeasible_error();
  validator.add_warnings(selection.best_deployment, warnings);
  validator.add_accuracy_warnings(selection.best_deployment, warnings);
  return selection;
}

}  // namespace fabricast::workload
