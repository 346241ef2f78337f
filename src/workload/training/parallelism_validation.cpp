#include "workload/training/parallelism_validation.hpp"

#include <algorithm>
#include <format>
#include <numeric>

#include "base/quantity_format.hpp"
#include "base/strings.hpp"
#include "scenario/unused_key_checker.hpp"

namespace fabricast::workload {
namespace {

// Maximum step time and pass count: far above those of any real job, and well within the range of the
// simulation's clock and counters.
constexpr Seconds kMaxTrainingStepTime(24 * 3600);
constexpr double kMaxPassesPerStep = 1e8;

/// Formats the divisors of `number` nearest below and above `value`, as in "4 or 8".
std::string format_nearest_divisors(int number, int value) {
  int below = std::min(value, number);
  while (number % below != 0) --below;
  int above = value;
  while (above < number && number % above != 0) ++above;
  return above > number ? std::to_string(below) : std::format("{} or {}", below, above);
}

/// Formats the positive multiples of `unit` nearest below and above `value`.
std::string format_nearest_multiples(std::int64_t unit, std::int64_t value) {
  const std::int64_t below = value / unit * unit;
  return below == 0 ? std::to_string(unit) : std::format("{} or {}", below, below + unit);
}

class ParallelismValidator {
 public:
  ParallelismValidator(const TrainingSpec& spec, const Origins& origins, const Cluster& cluster,
                       int gpu_count)
      : spec_(spec), origins_(origins), cluster_(cluster), gpu_count_(gpu_count) {}

  ParallelismCandidate select_parallelism() const {
    validate_precision();
    validate_parallelism_degrees();
    validate_pipeline_stages();
    validate_experts();
    validate_shard_gpus();
    validate_dual_pipe();
    const std::optional<ParallelismCandidate> candidate = search_parallelism(spec_, cluster_, gpu_count_);
    if (!candidate || candidate->headroom == MemoryHeadroom::None) throw_infeasible_error(candidate);
    validate_step_size(*candidate);
    return *candidate;
  }

  void add_warnings(const ParallelismCandidate& candidate, Warnings& warnings) const {
    const ParallelismConfig& parallelism = candidate.parallelism;
    const auto warn_if = [&](bool condition, std::string_view key, const std::string& message) {
      if (condition) warnings.add(origins_.get_location(key), message);
    };
    warn_if(
        candidate.headroom == MemoryHeadroom::StateOnly, "model",
        std::format("including activations, this parallelism strategy needs an estimated {} of memory "
                    "per GPU, which has {}; {}",
                    format_binary_size(candidate.memory_usage.total_bytes),
                    format_binary_size(cluster_.gpu.memory_capacity), get_activation_advice(parallelism)));
    warn_if(parallelism.pp == 1 && spec_.vpp.value_or(1) > 1, "vpp", "vpp has no effect with pp = 1");
    warn_if(parallelism.tp == 1 && spec_.sequence_parallel.value_or(false), "sequence_parallel",
            "sequence_parallel has no effect with tp = 1");
    const bool replicated =
        parallelism.get_replica_count() > 1 ||
        (parallelism.routing.expert_count > 0 && parallelism.etp * parallelism.ep < parallelism.tp);
    warn_if(!replicated && spec_.sharding >= Sharding::Zero1, "sharding",
            "sharding has no effect with dp = 1 and cp = 1");
    warn_if(replicated && parallelism.pp > 1 && spec_.sharding >= Sharding::Zero2, "sharding",
            "pipeline parallelism keeps weights and gradients unsharded during the step, so only the "
            "optimizer state is sharded");
    const UnusedKeyChecker unused_key_checker(origins_, warnings, " ");
    unused_key_checker(parallelism.schedule != spec_.schedule, "schedule", "with pp = 1");
    unused_key_checker(parallelism.sharding != Sharding::Hybrid, "shard_gpus",
                       "without sharding = \"hybrid\"");
    unused_key_checker(!parallelism.has_sharded_gradients() || !parallelism.has_overlap(Overlap::Dp),
                       "prefetch", "without zero2, zero3 or hybrid sharding, \"dp\" in overlap and pp = 1");
    unused_key_checker(parallelism.ep == 1, "expert_kernel", "with ep = 1");
    unused_key_checker(parallelism.ep == 1, "expert_spread", "with ep = 1");
    unused_key_checker(parallelism.recompute != Recompute::Full, "recompute_share",
                       "without recompute = \"full\"");
    unused_key_checker(spec_.lora_rank == 0, "lora_targets", "without lora_rank");
    for (const Overlap dimension : spec_.overlap.value_or(std::vector<Overlap>())) {
      warn_if(!parallelism.has_overlap(dimension), "overlap",
              std::format("\"{}\" in overlap has no effect {}", get_enum_name(dimension),
                          get_unused_overlap_reason(dimension, parallelism)));
    }
    const int domain_size = cluster_.server.scaleup_domain;
    warn_if(
        gpu_count_ > domain_size && domain_size % parallelism.tp != 0, "tp",
        std::format("tp = {} does not divide the scale-up domain of {}, so tensor parallelism crosses the "
                    "fabric",
                    parallelism.tp, format_count(domain_size, "GPU")));
  }

 private:
  void validate_precision() const {
    if (spec_.precision == Precision::Fp8 && !cluster_.gpu.fp8_peak_flop_rate) {
      throw InputError(origins_.get_location("precision"),
                       std::format("precision = fp8, but the GPU '{}' has no FP8", cluster_.gpu_name),
                       "use bf16, or a GPU with FP8");
    }
  }

  /// Returns the minimum tp that the configured keys allow. etp must be 1 or equal to tp, so an explicit etp
  /// is a lower bound on tp.
  int get_min_tp() const { return spec_.tp.value_or(spec_.model.experts > 0 ? spec_.etp.value_or(1) : 1); }

  void validate_parallelism_degrees() const {
    const int tp = get_min_tp();
    const int pp = spec_.pp.value_or(1);
    const int cp = spec_.cp.value_or(1);
    const std::int64_t model_parallel_size = std::int64_t{tp} * pp * cp;
    if (spec_.model.heads % tp != 0) {
      throw InputError(
          origins_.get_location("tp"),
          std::format("the model's {} heads are not divisible by tp = {}", spec_.model.heads, tp),
          std::format("use tp = {}", format_nearest_divisors(spec_.model.heads, tp)));
    }
    if (gpu_count_ % model_parallel_size != 0) {
      throw InputError(
          origins_.get_location(pp > 1 ? "pp" : (tp > 1 ? "tp" : "cp")),
          std::format("tp x pp x cp = {} x {} x {} = {} {} the job's {} GPUs", tp, pp, cp,
                      model_parallel_size,
                      model_parallel_size > gpu_count_ ? "is more than" : "does not divide", gpu_count_),
          std::format("make the product a divisor of {}, or use {} GPUs", gpu_count_,
                      format_nearest_multiples(model_parallel_size, gpu_count_)));
    }
    if (const int seq_len = resolve_sequence_length(spec_); seq_len % cp != 0) {
      throw InputError(origins_.get_location("cp"),
                       std::format("seq_len = {} is not divisible by cp = {}", seq_len, cp),
                       std::format("use cp = {}, or seq_len = {}", format_nearest_divisors(seq_len, cp),
                                   format_nearest_multiples(cp, seq_len)));
    }
  }

  void validate_pipeline_stages() const {
    const int layer_count = spec_.model.layers;
    const int pp = spec_.pp.value_or(1);
    const int vpp = spec_.vpp.value_or(1);
    if (pp > layer_count) {
      throw InputError(
          origins_.get_location("pp"),
          std::format("pp = {} is more stages than the model's {}", pp, format_count(layer_count, "layer")),
          std::format("use a pp of at most {}", layer_count));
    }
    // The embedding and the head may each occupy a chunk with no layers.
    if (pp > 1 && pp * vpp > layer_count + 2) {
      throw InputError(origins_.get_location("vpp"),
                       std::format("pp x vpp = {} x {} is more chunks than the model's {} can fill", pp, vpp,
                                   format_count(layer_count, "layer")),
                       std::format("use a vpp of at most {}", (layer_count + 2) / pp));
    }
  }

  void validate_experts() const {
    const int expert_count = spec_.model.experts;
    const int ep = spec_.ep.value_or(1);
    const int etp = spec_.etp.value_or(1);
    if (expert_count == 0 && ep * etp > 1) {
      const char* key = ep > 1 ? "ep" : "etp";
      throw InputError(origins_.get_location(key),
                       std::format("{} applies to experts, but the model has none", key),
                       std::format("omit {}", key));
    }
    if (expert_count % ep != 0) {
      throw InputError(origins_.get_location("ep"),
                       std::format("the model's {} experts are not divisible by ep = {}", expert_count, ep),
                       std::format("use ep = {}", format_nearest_divisors(expert_count, ep)));
    }
    if (etp != 1 && etp != get_min_tp()) {
      throw InputError(origins_.get_location("etp"), std::format("etp = {} is neither 1 nor tp", etp),
                       std::format("use etp = 1 or {}", get_min_tp()));
    }
    if (get_max_stage_gpu_count() % (ep * etp) != 0) {
      throw InputError(
          origins_.get_location("ep"),
          std::format("ep x etp = {} x {} does not divide the {} of a stage", ep, etp,
                      format_count(get_max_stage_gpu_count(), "GPU")),
          std::format("use ep = {}, or another pp",
                      format_nearest_divisors(std::gcd(expert_count, get_max_stage_gpu_count() / etp), ep)));
    }
  }

  void validate_shard_gpus() const {
    if (!spec_.shard_gpus || spec_.sharding.value_or(Sharding::Hybrid) != Sharding::Hybrid) return;
    const int gpu_count = *spec_.shard_gpus;
    if (get_max_stage_gpu_count() % gpu_count != 0 || gpu_count % get_min_tp() != 0) {
      throw InputError(
          origins_.get_location("shard_gpus"),
          std::format("shard_gpus = {} is not both a multiple of tp = {} and a divisor of the {} of a stage",
                      gpu_count, get_min_tp(), format_count(get_max_stage_gpu_count(), "GPU")),
          std::format("use shard_gpus = {}",
                      std::lcm(get_min_tp(), std::gcd(gpu_count, get_max_stage_gpu_count()))));
    }
  }

  void validate_dual_pipe() const {
    const std::vector<PipelineScheduleKind> schedules =
        spec_.schedule ? std::vector{*spec_.schedule} : spec_.stack.schedule;
    if (schedules != std::vector{PipelineScheduleKind::DualPipe}) return;
    if (const int pp = spec_.pp.value_or(1); pp > 1 && pp % 2 != 0) {
      throw InputError(origins_.get_location("pp"),
                       std::format("dualpipe pairs its stages, but pp = {} is odd", pp),
                       "use an even pp, or another schedule");
    }
    if (spec_.vpp.value_or(1) > 1)
      throw InputError(origins_.get_location("vpp"), "dualpipe does not interleave",
                       "omit vpp, or use another schedule");
  }

  /// Returns the GPU count of a pipeline stage, or its upper bound if pp is unspecified.
  int get_max_stage_gpu_count() const { return gpu_count_ / spec_.pp.value_or(1); }

  void validate_step_size(const ParallelismCandidate& candidate) const {
    const ParallelismConfig& parallelism = candidate.parallelism;
    const double pass_count =
        2.0 * parallelism.get_micro_batch_count() * parallelism.vpp * parallelism.pp * parallelism.dp;
    if (pass_count > kMaxPassesPerStep) {
      throw InputError(origins_.get_location("global_batch"),
                       std::format("a step has {} forward and backward passes; the limit is {}",
                                   format_integer(static_cast<std::int64_t>(pass_count)),
                                   format_integer(static_cast<std::int64_t>(kMaxPassesPerStep))),
                       "lower global_batch or vpp, or raise micro_batch");
    }
    if (candidate.estimated_step_time > kMaxTrainingStepTime) {
      throw InputError(origins_.get_location(spec_.global_batch ? "global_batch" : "seq_len"),
                       std::format("a step of {} would take more than a day",
                                   format_count(parallelism.get_tokens_per_step(), "token")),
                       "lower global_batch or seq_len, or use more GPUs");
    }
  }

  /// Throws a global_batch error if a rounded batch size is feasible, a micro_batch error if no batch size is
  /// valid, and otherwise a memory error.
  [[noreturn]] void throw_infeasible_error(const std::optional<ParallelismCandidate>& exact) const {
    const std::optional<ParallelismCandidate> rounded =
        search_parallelism(spec_, cluster_, gpu_count_, BatchSizePolicy::Nearest);
    if (!rounded) {
      throw InputError(origins_.get_location("micro_batch"),
                       std::format("micro_batch = {} on {} GPUs makes too large a batch",
                                   spec_.micro_batch.value_or(1), gpu_count_),
                       "lower micro_batch");
    }
    if (rounded->headroom == MemoryHeadroom::None) throw make_memory_error(exact.value_or(*rounded));
    const int dp = rounded->parallelism.dp;
    const int micro_batch = spec_.micro_batch.value_or(1);
    if (const ParallelismConfig& parallelism = rounded->parallelism;
        parallelism.schedule == PipelineScheduleKind::DualPipe) {
      throw InputError(origins_.get_location("global_batch"),
                       std::format("dualpipe needs an even number of micro-batches, at least 2 x pp = {}, "
                                   "but global_batch / (dp x micro_batch) is {} / ({} x {})",
                                   2 * parallelism.pp, *spec_.global_batch, dp, parallelism.micro_batch),
                       std::format("use global_batch = {}", parallelism.global_batch));
    }
    throw InputError(
        origins_.get_location("global_batch"),
        std::format("global_batch = {} is not divisible by dp x micro_batch = {} x {} (dp is {} GPUs / (tp "
                    "{} x pp {} x cp {}))",
                    *spec_.global_batch, dp, micro_batch, gpu_count_, rounded->parallelism.tp,
                    rounded->parallelism.pp, rounded->parallelism.cp),
        std::format("use global_batch = {}",
                    format_nearest_multiples(std::int64_t{dp} * micro_batch, *spec_.global_batch)));
  }

  InputError make_memory_error(const ParallelismCandidate& closest) const {
    const bool has_explicit_degrees = spec_.tp || spec_.pp || spec_.cp || spec_.ep;
    const char* degree_keys = spec_.model.experts > 0 ? "tp, pp, cp and ep" : "tp, pp and cp";
    const std::optional<int> sufficient_gpu_count = find_sufficient_gpu_count();
    std::string fix = "choose a smaller model, or a GPU with more memory";
    if (sufficient_gpu_count == gpu_count_) {
      fix = std::format("raise tp or pp, or omit {} to select a parallelism strategy that fits", degree_keys);
      if (closest.parallelism.sharding == Sharding::Hybrid) fix = "raise shard_gpus, or " + fix;
      if (closest.parallelism.sharding < Sharding::Zero3 && closest.parallelism.pp == 1)
        fix += "; or use sharding = \"zero3\"";
    } else if (sufficient_gpu_count) {
      fix = std::format("{} GPUs would be sufficient{}; or {}", *sufficient_gpu_count,
                        has_explicit_degrees ? std::format(", with {} omitted", degree_keys) : "", fix);
    }
    return InputError(
        origins_.get_location(spec_.pp ? "pp" : (spec_.tp ? "tp" : "model")),
        std::format("the model does not fit memory on {}: with tp = {} and pp = {}, its weights, gradients "
                    "and optimizer state take {} per GPU, which has {}",
                    format_count(gpu_count_, "GPU"), closest.parallelism.tp, closest.parallelism.pp,
                    format_binary_size(closest.memory_usage.model_state_bytes),
                    format_binary_size(cluster_.gpu.memory_capacity)),
        fix);
  }

  /// Returns the job's GPU count, or else the smallest larger power of two, at which an unconstrained search
  /// fits in memory.
  std::optional<int> find_sufficient_gpu_count() const {
    TrainingSpec unconstrained_spec = spec_;
    unconstrained_spec.tp = unconstrained_spec.pp = unconstrained_spec.vpp = unconstrained_spec.cp =
        unconstrained_spec.ep = unconstrained_spec.etp = unconstrained_spec.shard_gpus =
            unconstrained_spec.global_batch = std::nullopt;
    const auto fits_in_memory = [&](int gpu_count) {
      const auto candidate = search_parallelism(unconstrained_spec, cluster_, gpu_count);
      return candidate && candidate->headroom <= MemoryHeadroom::Marginal;
    };
    if (fits_in_memory(gpu_count_)) return gpu_count_;
    for (int gpu_count = 1; gpu_count <= kMaxGpus; gpu_count *= 2) {
      if (gpu_count > gpu_count_ && fits_in_memory(gpu_count)) return gpu_count;
    }
    return std::nullopt;
  }

  static std::string_view get_activation_advice(const ParallelismConfig& parallelism) {
    if (parallelism.micro_batch > 1) return "try a smaller micro_batch";
    if (parallelism.recompute_share < 1) return "try a larger recompute_share";
    return parallelism.recompute == Recompute::Full ? "try a larger tp or cp, or more GPUs"
                                                    : "try recompute = \"full\", or a larger tp or cp";
  }

  static std::string_view get_unused_overlap_reason(Overlap dimension, const ParallelismConfig& parallelism) {
    if (dimension == Overlap::Dp) return "with dp = 1 and cp = 1";
    if (dimension == Overlap::Tp) return parallelism.tp == 1 ? "with tp = 1" : "without sequence_parallel";
    if (dimension == Overlap::Pp) return "with pp = 1";
    if (parallelism.ep > 1) return "with sharded gradients, whose layers run one micro-batch at a time";
    return parallelism.routing.expert_count > 0 ? "with ep = 1" : "on a dense model";
  }

  const TrainingSpec& spec_;
  const Origins& origins_;
  const Cluster& cluster_;
  int gpu_count_;
};

}  // namespace

ParallelismCandidate select_valid_parallelism(const TrainingSpec& spec, const Origins& origins,
                                              const Cluster& cluster, int gpu_count, Warnings& warnings) {
  const ParallelismValidator validator(spec, origins, cluster, gpu_count);
  ParallelismCandidate candidate = validator.select_parallelism();
  validator.add_warnings(candidate, warnings);
  return candidate;
}

}  // namespace fabricast::workload
