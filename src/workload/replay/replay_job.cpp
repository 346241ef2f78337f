#include "workload/replay/replay_job.hpp"

#include <algorithm>
#include <cmath>
#include <format>
#include <map>
#include <set>

#include "base/quantity_format.hpp"
#include "base/strings.hpp"
#include "scenario/job.hpp"
#include "workload/replay/data_parallel_scaling.hpp"
#include "workload/replay/validity_checks.hpp"
#include "workload/traffic/collective_job.hpp"

namespace fabricast::workload {
namespace {

// kFixedKernelTime and the call latency limits are assumed values, not measurements.
/// The part of each kernel's duration that a faster GPU does not reduce.
constexpr Duration kFixedKernelTime = microseconds(2);
/// Maximum latency attributed to a call of unknown size, inside a scale-up domain and across the fabric.
constexpr Duration kMaxLocalCallLatency = microseconds(30);
constexpr Duration kMaxFabricCallLatency = microseconds(100);

constexpr Bytes kMinCallSize{4};

/// Rounds `size` to one of kSizesPerDoubling values per power of two (error at most 1.1%). This limits the
/// number of plans and routes, since all-to-all sizes differ in every call.
Bytes quantize_size(Bytes size) {
  constexpr double kSizesPerDoubling = 32;
  return Bytes::from_double(
      std::exp2(std::round(std::log2(size.to_double()) * kSizesPerDoubling) / kSizesPerDoubling));
}

class SimulatedTransferPolicy final : public ReplayPolicy {
 public:
  SimulatedTransferPolicy(const TraceSpec& spec, const Origins& origins, const CallMatching& matching,
                          const Cluster& cluster, int gpu_count)
      : spec_(spec),
        trace_(*spec.trace),
        cluster_(cluster),
        recorded_hardware_(spec.recorded_hardware.value_or(RecordedHardware{cluster.gpu, cluster.server})),
        gpu_count_(gpu_count),
        gpus_location_(origins.is_user_specified("gpus") ? origins.get_location("gpus")
                                                         : cluster.origins.get_location("gpus")),
        is_data_parallel_(origins.is_user_specified("data_parallel")
                              ? resolve_named_groups(origins.get_location("data_parallel"))
                              : classify_data_parallel_groups(trace_)),
        has_explicit_groups_(origins.is_user_specified("data_parallel")),
        min_transfer_times_(trace_.groups.size(), Time::infinity().get_elapsed()) {
    for (const MatchedCall& call : matching.calls)
      min_transfer_times_[call.group_index] =
          std::min(min_transfer_times_[call.group_index], call.estimated_transfer_time);
  }

  int get_rank_count() const override { return gpu_count_; }

  Duration get_delay(const TraceTask& task) const override {
    return task.activity == nullptr ? task.delay / spec_.host_speedup : ReplayPolicy::get_delay(task);
  }

  Duration compute_duration(const TraceTask& task, const MatchedCall* call) override {
    if (call != nullptr) {
      const TracedGroup& group = trace_.groups[call->group_index];
      if (group.is_intra_domain) {
        has_scale_up_kernels_ = true;
      } else if (trace_.get_group_size(group) > 1) {
        unsimulated_transfer_seconds_ += to_seconds(call->estimated_transfer_time);
      }
      return task.duration;
    }
    if (task.activity->kind == ActivityKind::Host && trace_.format != TraceFormat::Aicb)
      return task.duration / spec_.host_speedup;
    if (task.activity->kind == ActivityKind::Copy || task.duration <= kFixedKernelTime) return task.duration;
    const double speedup = task.activity->kind == ActivityKind::MemoryBound ? compute_memory_speedup()
                                                                            : compute_matmul_speedup();
    return kFixedKernelTime + (task.duration - kFixedKernelTime) / speedup;
  }

  std::optional<CommunicatorSet> make_communicator_set(int group) override {
    if (trace_.groups[group].is_intra_domain) return std::nullopt;
    CommunicatorSet communicator_set = make_scaled_communicator_set(
        trace_, trace_.groups[group], is_data_parallel_[group], gpu_count_, gpus_location_);
    if (communicator_set.communicator.size() < 2) return std::nullopt;
    const TracedGroup& traced_group = trace_.groups[group];
    (is_data_parallel_[group] ? scaled_group_labels_ : replicated_group_labels_)
        .insert(is_message_group(traced_group) ? "the messages of " + communicator_set.purpose
                                               : communicator_set.purpose);
    if (is_data_parallel_[group] && !has_explicit_groups_ &&
        may_be_tensor_parallel(trace_, traced_group, recorded_hardware_.server.scaleup_domain))
      inferred_scaled_group_labels_.insert(communicator_set.purpose);
    return communicator_set;
  }

  void append_call(const MatchedCall& call, CommunicatorIndex communicator_index, Stream& stream) override {
    const TracedGroup& group = trace_.groups[call.group_index];
    // Time in `min_duration` beyond `estimated_transfer_time` is waiting for unrecorded ranks, and is
    // replayed as a compute delay.
    if (call.min_duration > call.estimated_transfer_time)
      stream.emplace_back(op::Compute{call.min_duration - call.estimated_transfer_time});
    if (call.size == Bytes() && call.kind != CallKind::Barrier)
      return void(stream.emplace_back(op::Compute{call.estimated_transfer_time}));
    Bytes size = std::max(kMinCallSize, call.size ? *call.size : estimate_call_size(call));
    if (!call.size || (call.kind == CallKind::AllToAll && !trace_.is_graph())) size = quantize_size(size);
    ++call_count_;
    simulated_transfer_seconds_ += to_seconds(call.estimated_transfer_time);
    if (!call.size) unknown_size_transfer_seconds_ += to_seconds(call.estimated_transfer_time);
    if (group.is_inferred) assumed_membership_group_labels_.insert(group.get_label());
    stream.push_back(
        group.is_unidirectional
            ? Operation(op::Send{communicator_index, size})
            : Operation(op::Communicate{communicator_index, to_equivalent_collective(call.kind), size}));
  }

  /// Adds the assumptions and the validity warning to `metadata`. Call after the job has been built.
  void fill_metadata(ReplayMetadata& metadata) const {
    if (call_count_ == 0 && gpu_count_ == 1)
      throw InputError(gpus_location_, "a job on one GPU has no communication",
                       "give the job two GPUs or more");
    if (call_count_ == 0) {
      throw InputError({trace_.path}, "the trace has no communication that a fabric could carry",
                       "record a job on two or more GPUs. If it has custom communication kernels, list them "
                       "in comm_kernels; `fabricast measure` lists the unrecognized kernels");
    }
    std::vector<std::string>& assumptions = metadata.assumptions;
    if (gpu_count_ != trace_.world_size) assumptions.push_back(format_size_assumption());
    if (std::string text = format_gpu_assumption(); !text.empty()) assumptions.push_back(std::move(text));
    if (!trace_.has_every_rank()) {
      assumptions.push_back(std::format(
          "The trace has {} of {}; the others are assumed to behave identically.{}", trace_.ranks.size(),
          format_count(trace_.world_size, "rank"),
          trace_.is_graph()
              ? ""
              : " A call's time in excess of the fastest equivalent call is replayed as waiting for them."));
    }
    if (!assumed_membership_group_labels_.empty()) {
      assumptions.push_back(
          std::format("The trace does not list the members of {}; a group without a recorded size is assumed "
                      "to span the entire job.",
                      format_name_list(assumed_membership_group_labels_)));
    }
    if (has_scale_up_kernels_)
      assumptions.emplace_back("Kernels that communicate only over NVLink keep their recorded times.");
    const auto add_estimate_assumption = [&](double seconds, std::string_view description) {
      if (seconds <= 0) return;
      const double fraction = seconds / (simulated_transfer_seconds_ + unsimulated_transfer_seconds_);
      assumptions.push_back(
          std::format("Calls with {} of the transfer time {}", format_percent(fraction), description));
      if (fraction >= kMaxUncertainFraction) metadata.validity_warning = assumptions.back();
    };
    add_estimate_assumption(
        unsimulated_transfer_seconds_,
        "could not be paired across ranks, so they keep their recorded times on every fabric.");
    add_estimate_assumption(
        unknown_size_transfer_seconds_,
        "have no size in the trace, so it is estimated from their duration and the recorded GPU's default "
        "link rates. That overestimates calls that waited; record the message sizes.");
    if (gpu_count_ > trace_.world_size && !inferred_scaled_group_labels_.empty()) {
      metadata.validity_warning = std::format(
          "The trace does not identify {} as data-parallel; if it is tensor-parallel, its replicas do not "
          "communicate. If it is data-parallel, list it in job.data_parallel.",
          format_name_list(inferred_scaled_group_labels_));
    }
    if (gpu_count_ > trace_.world_size && scaled_group_labels_.empty())
      metadata.validity_warning =
          "No group of the trace appears to be data-parallel, so the replicas do not communicate; list one "
          "in job.data_parallel.";
  }

 private:
  double compute_matmul_speedup() const {
    return cluster_.gpu.bf16_matmul_flop_rate / recorded_hardware_.gpu.bf16_matmul_flop_rate;
  }
  double compute_memory_speedup() const {
    return cluster_.gpu.memory_rate / recorded_hardware_.gpu.memory_rate;
  }

  std::vector<bool> resolve_named_groups(const Location& location) const {
    std::vector<bool> is_named(trace_.groups.size());
    for (const std::string& name : spec_.data_parallel_groups) {
      std::set<std::string> known_labels;
      bool found = false;
      for (std::size_t i = 0; i < is_named.size(); ++i) {
        const TracedGroup& group = trace_.groups[i];
        if (is_message_group(group)) continue;
        known_labels.insert(group.get_label());
        if (is_same_name(name, group.name) || is_same_name(name, group.get_label()))
          is_named[i] = found = true;
      }
      if (!found) {
        throw InputError(location, std::format("the trace has no group '{}'", name),
                         format_suggestion(name, std::vector(known_labels.begin(), known_labels.end())));
      }
    }
    return is_named;
  }

  static bool is_message_group(const TracedGroup& group) {
    return group.is_unidirectional || (group.is_inferred && group.is_data_parallel == false);
  }

  /// Returns the bytes that the recorded links would have transferred in the call's estimated transfer time.
  Bytes estimate_call_size(const MatchedCall& call) const {
    if (trace_.is_graph() && call.estimated_transfer_time == Duration()) {
      throw InputError(
          {trace_.ranks[call.last_arrival_rank_index].file},
          std::format("a node calls {} with no comm_size and no duration", get_enum_name(call.kind)),
          "give each communication node a comm_size");
    }
    const TracedGroup& group = trace_.groups[call.group_index];
    const Server& server = recorded_hardware_.server;
    const Collective collective = to_equivalent_collective(call.kind);
    const bool crosses_fabric = trace_.is_inter_domain(group, server.scaleup_domain);
    Rate rate = server.scaleup_rate * cluster_.library.scaleup_efficiency;
    if (!crosses_fabric && server.scaleup == ScaleUp::Mesh && server.scaleup_domain > 1)
      rate = rate * (trace_.get_group_size(group) - 1) / (server.scaleup_domain - 1);
    if (crosses_fabric) {
      // A ring over complete servers uses all of their NICs; any other call uses one GPU's fraction of them.
      const bool uses_all_nics =
          group.ranks.empty() && collective != Collective::AllToAll && collective != Collective::SendRecv;
      rate = std::min(rate, server.nic_rate * std::max(1, server.nics_per_node) /
                                (uses_all_nics ? 1 : server.gpus_per_node));
    }
    const Duration latency = std::min(min_transfer_times_[call.group_index],
                                      crosses_fabric ? kMaxFabricCallLatency : kMaxLocalCallLatency);
    return std::min(kMaxMessageSize,
                    rate * (call.estimated_transfer_time - latency) /
                        compute_bus_bandwidth_factor(collective, std::max(2, trace_.get_group_size(group))));
  }

  static std::string format_name_list(const std::set<std::string>& names) {
    constexpr std::size_t kMaxListedNames = 4;
    std::vector<std::string> listed_names(names.begin(), names.end());
    if (listed_names.size() > kMaxListedNames) {
      listed_names.resize(kMaxListedNames - 1);
      listed_names.push_back(std::format("{} more", names.size() - listed_names.size()));
    }
    return join_list(listed_names, "and");
  }

  std::string format_size_assumption() const {
    std::string text = std::format(
        "The job is scaled from {} to {} by data parallelism. The work per GPU is constant (weak scaling), "
        "so the global batch scales with the GPU count.",
        format_integer(trace_.world_size), format_count(gpu_count_, "GPU"));
    if (!scaled_group_labels_.empty())
      text += std::format(" Groups that scale, with the same buffer sizes: {}.",
                          format_name_list(scaled_group_labels_));
    if (!replicated_group_labels_.empty())
      text += std::format(" Groups that keep their size: {}.", format_name_list(replicated_group_labels_));
    return text;
  }

  std::string format_gpu_assumption() const {
    if (!spec_.recorded_hardware) {
      return std::format(
          "{}, so the recorded compute times are used unchanged on the {}. To rescale them, set "
          "job.recorded_gpu.",
          trace_.device_name.empty() ? "The trace does not name its GPU"
                                     : std::format("The catalog has no {}", trace_.device_name),
          cluster_.gpu.name);
    }
    if (compute_matmul_speedup() == 1 && compute_memory_speedup() == 1) return "";
    return std::format(
        "From the {} to the {}, kernels run {:.2f} times as fast, or {:.2f} times if their name identifies "
        "them as memory-bound. Copies and host time are unchanged.",
        recorded_hardware_.gpu.name, cluster_.gpu.name, compute_matmul_speedup(), compute_memory_speedup());
  }

  const TraceSpec& spec_;
  const Trace& trace_;
  const Cluster& cluster_;
  RecordedHardware recorded_hardware_;
  int gpu_count_;
  Location gpus_location_;
  std::vector<bool> is_data_parallel_;
  bool has_explicit_groups_;
  /// Minimum estimated transfer time of each group's calls.
  std::vector<Duration> min_transfer_times_;

  std::set<std::string> scaled_group_labels_;
  std::set<std::string> inferred_scaled_group_labels_;
  std::set<std::string> replicated_group_labels_;
  std::set<std::string> assumed_membership_group_labels_;
  bool has_scale_up_kernels_ = false;
  std::int64_t call_count_ = 0;
  /// Recorded transfer time of, respectively, the simulated calls, the simulated calls whose size is
  /// estimated, and the calls that are not simulated.
  double simulated_transfer_seconds_ = 0;
  double unknown_size_transfer_seconds_ = 0;
  double unsimulated_transfer_seconds_ = 0;
};

std::string format_replay_description(const Trace& trace, const TracePrograms& programs) {
  const auto& range = programs.get_step_range();
  const std::string range_text = !range ? "all"
                                 : range->first_step == range->last_step
                                     ? std::format("step {}", range->first_step)
                                     : std::format("steps {} to {}", range->first_step, range->last_step);
  const std::string step_time_text =
      trace.has_transfer_times()
          ? std::format(", {} per step", format_quantity(programs.get_recorded_step_time()))
          : "";
  return std::format("{} of {} ({}{}), replayed", range_text, trace.path, get_enum_name(trace.format),
                     step_time_text);
}

}  // namespace

ReplayJob build_replay(const TraceSpec& spec, const Origins& origins, const Cluster& cluster, int gpu_count,
                       Warnings& warnings, const RecordedStepSimulator& simulate_recorded_step) {
  const Trace& trace = *spec.trace;
  if (trace.ranks.front().rank >= gpu_count) {
    throw InputError(
        cluster.origins.get_location("gpus"),
        std::format("the trace starts at rank {}, and the job has {}", trace.ranks.front().rank,
                    format_count(gpu_count, "GPU")),
        std::format("use the recorded job's {}, or a multiple", format_count(trace.world_size, "GPU")));
  }
  const CallMatching matching = match_calls(trace, warnings);
  const TracePrograms programs(trace, matching, spec.max_step_count);
  SimulatedTransferPolicy policy(spec, origins, matching, cluster, gpu_count);
  ReplayJob replay{programs.build_job(policy),
                   {format_replay_description(trace, programs), programs.get_step_count()}};
  ReplayMetadata& metadata = replay.metadata;
  policy.fill_metadata(metadata);
  if (trace.has_transfer_times()) metadata.recorded_step_time = programs.get_recorded_step_time();
  metadata.matches_recorded_hardware =
      metadata.recorded_step_time && gpu_count == trace.world_size && spec.host_speedup == 1 &&
      (!spec.recorded_hardware || spec.recorded_hardware->gpu.name == cluster.gpu.name);
  if (spec.tokens_per_step) metadata.tokens_per_step = *spec.tokens_per_step * gpu_count / trace.world_size;
  if (trace.format == TraceFormat::Aicb) {
    metadata.assumptions.emplace_back(
        "The workload's rows run as in SimAI, with times in nanoseconds. The pipeline bubble is added to the "
        "compute time.");
  } else if (!trace.is_graph()) {
    metadata.assumptions.push_back(
        spec.host_speedup == 1
            ? "Host time is as recorded, including profiler overhead."
            : std::format("The host runs {:g} times as fast as recorded.", spec.host_speedup));
  }
  if (metadata.validity_warning.empty())
    metadata.validity_warning =
        check_fabric_sensitivity(trace, programs, origins.is_user_specified("host_speed"));
  if (metadata.validity_warning.empty() && simulate_recorded_step && !trace.is_graph())
    metadata.validity_warning =
        check_replayed_step_time(programs.get_recorded_step_time(), simulate_recorded_step(programs));
  if (!metadata.validity_warning.empty()) warnings.add({trace.path}, metadata.validity_warning);
  return replay;
}

}  // namespace fabricast::workload
