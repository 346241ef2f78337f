#include "analysis/measure/measure.hpp"

#include <algorithm>
#include <format>
#include <map>

#include "base/option_reference.hpp"
#include "base/strings.hpp"
#include "config/trace_loader.hpp"
#include "formats/trace/trace_reader.hpp"
#include "sim/recorded_replay.hpp"
#include "workload/traffic/collective_job.hpp"

namespace fabricast::measure {
namespace {

constexpr double kMinUnknownKernelFraction = 0.01;
constexpr std::size_t kMaxUnknownKernelCount = 10;
/// Maximum number of events in a replay, which needs about 600 bytes per event.
constexpr std::ptrdiff_t kMaxReplayedEventCount = 500'000;

class TraceAnalyzer {
 public:
  TraceAnalyzer(const Trace& trace, int domain_size, Warnings& warnings)
      : trace_(trace),
        call_matching_(workload::match_calls(trace, warnings)),
        warnings_(warnings),
        result_{trace.format,      trace.path,       trace.version,
                trace.device_name, trace.world_size, trace.is_world_size_known,
                domain_size} {
    for (const TracedGroup& group : trace.groups)
      group_crosses_fabric_.push_back(trace.is_inter_domain(group, domain_size));
  }

  MeasureResult analyze_trace() {
    result_.has_transfer_times = !trace_.is_graph() || trace_.has_transfer_times();
    result_.is_complete = trace_.has_every_rank() &&
                          std::ranges::all_of(call_matching_.calls, &workload::MatchedCall::is_complete);
    result_.ranks.resize(trace_.ranks.size());
    for (std::size_t rank = 0; rank < trace_.ranks.size(); ++rank) measure_rank(rank);
    aggregate_calls();
    warn_zero_duration_calls();
    find_stragglers();
    find_unknown_kernels();
    if (result_.has_transfer_times) {
      validate_replay();
      compute_max_saving();
    }
    return std::move(result_);
  }

 private:
  void measure_rank(std::size_t index) {
    const RankTrace& rank = trace_.ranks[index];
    MeasuredRank& measured = result_.ranks[index];
    std::tie(measured.rank, measured.trace_file, measured.record_counts) =
        std::tie(rank.rank, rank.file, rank.record_counts);
    GpuTimeBreakdownBuilder rank_breakdown;
    std::vector<GpuTimeBreakdownBuilder> steps(rank.steps.size());
    for (const Activity& activity : rank.activities) {
      const workload::MatchedCall* call =
          activity.call_index >= 0 ? &call_matching_.get_call(index, activity) : nullptr;
      const Duration transfer_time = call != nullptr ? call->min_duration : Duration();
      const bool crosses_fabric = call != nullptr && group_crosses_fabric_[call->group_index];
      rank_breakdown.add_activity(activity, transfer_time, crosses_fabric);
      if (activity.step_index >= 0)
        steps[activity.step_index].add_activity(activity, transfer_time, crosses_fabric);
      if (call == nullptr) continue;
      measured.transfer_time += transfer_time;
      if (crosses_fabric) measured.fabric_transfer_time += transfer_time;
      measured.wait_time += activity.get_duration() - transfer_time;
      result_.ranks[call->last_arrival_rank_index].caused_wait_time +=
          activity.get_duration() - transfer_time;
      if (call->member_count > 1 && std::cmp_equal(call->last_arrival_rank_index, index))
        ++measured.last_arrival_count;
      MeasuredCallStats& row = call_stats_[{call->group_index, call->kind}];
      row.kernel_time += activity.get_duration() / call->member_count;
      row.input_bytes +=
          rank.calls[activity.call_index].input_size.value_or(Bytes()).to_double() / call->member_count;
    }
    measured.breakdown = rank_breakdown.build();
    for (std::size_t step = 0; step < steps.size(); ++step) {
      const TracedStep& traced = rank.steps[step];
      if (const GpuTimeBreakdown breakdown = steps[step].build(); breakdown.event_count > 0)
        measured.steps.push_back({traced.step_number, traced.end - traced.start, breakdown});
    }
  }

  void aggregate_calls() {
    std::map<const MeasuredCallStats*, Duration> sized_transfer_times;
    for (const workload::MatchedCall& call : call_matching_.calls) {
      MeasuredCallStats& row = call_stats_[{call.group_index, call.kind}];
      ++row.call_count;
      row.transfer_time += call.min_duration;
      row.is_complete = row.is_complete && call.is_complete;
      result_.transfer_time += call.min_duration;
      if (group_crosses_fabric_[call.group_index]) {
        result_.fabric_transfer_time += call.min_duration;
        result_.estimated_fabric_transfer_time += call.estimated_transfer_time;
      }
      if (!call.size) continue;
      row.min_size = row.sized_call_count++ == 0 ? *call.size : std::min(row.min_size, *call.size);
      row.max_size = std::max(row.max_size, *call.size);
      row.buffer_bytes += call.size->to_double();
      sized_transfer_times[&row] += call.min_duration;
    }
    for (auto& [key, row] : call_stats_) {
      const TracedGroup& group = trace_.groups[key.first];
      row.group_label = group.is_unidirectional
                            ? std::format("{}, {} to {}", group.get_label(), group.ranks[0], group.ranks[1])
                            : group.get_label();
      row.group_name = group.name;
      row.group_size = trace_.get_group_size(group);
      row.has_assumed_members = group.is_inferred;
      row.is_intra_domain = group.is_intra_domain;
      row.crosses_fabric = group_crosses_fabric_[key.first];
      row.kind = key.second;
      if (const Duration time = sized_transfer_times[&row];
          time > Duration() && row.buffer_bytes > 0 && row.kind != CallKind::Unknown)
        row.bus_bandwidth =
            Rate(row.buffer_bytes / to_seconds(time) *
                 workload::compute_bus_bandwidth_factor(to_equivalent_collective(row.kind), row.group_size));
      result_.call_stats.push_back(row);
    }
    std::ranges::stable_sort(result_.call_stats, std::greater(), [](const MeasuredCallStats& row) {
      return std::pair(row.kernel_time, row.buffer_bytes);
    });
  }

  void warn_zero_duration_calls() {
    const auto zero_duration_count =
        std::ranges::count(call_matching_.calls, Duration(), &workload::MatchedCall::min_duration);
    if (trace_.is_graph() || zero_duration_count == 0) return;
    warnings_.add({trace_.path},
                  std::format("{} took no time on some rank, and so all of their time on the others "
                              "counts as waiting; the profiler may have lost their ends",
                              format_count(zero_duration_count, "collective")));
  }

  /// Sets `straggler_ranks` to the ranks whose fraction of the total wait time exceeds both kMinWaitFraction
  /// and kMinExcessWaitRatio / rank count. Selects none if the total wait time is below kMinWaitFraction of
  /// the transfer time.
  void find_stragglers() {
    constexpr double kMinExcessWaitRatio = 1.5;
    constexpr double kMinWaitFraction = 0.05;
    Duration total_wait_time;
    Duration transfer_time;
    std::vector<const MeasuredRank*> ranks;
    for (const MeasuredRank& rank : result_.ranks) {
      total_wait_time += rank.caused_wait_time;
      transfer_time += rank.transfer_time;
      ranks.push_back(&rank);
    }
    if (total_wait_time < transfer_time * kMinWaitFraction) return;
    std::ranges::stable_sort(ranks, std::greater(), &MeasuredRank::caused_wait_time);
    const double min_fraction =
        std::max(kMinWaitFraction, kMinExcessWaitRatio / static_cast<double>(ranks.size()));
    for (const MeasuredRank* rank : ranks) {
      if (rank->caused_wait_time > total_wait_time * min_fraction)
        result_.straggler_ranks.push_back(rank->rank);
    }
  }

  void find_unknown_kernels() {
    std::map<std::string_view, UnknownKernel> by_name;
    double total_span = 0;
    for (const MeasuredRank& rank : result_.ranks) total_span += rank.breakdown.time_span.to_double();
    for (const RankTrace& rank : trace_.ranks) {
      std::vector<UnknownKernel*> entries(rank.activity_names.size());
      for (const Activity& activity : rank.activities) {
        if (activity.kind != ActivityKind::Unclassified || activity.name_index < 0 || total_span == 0)
          continue;
        UnknownKernel*& entry = entries[activity.name_index];
        if (entry == nullptr) entry = &by_name[rank.activity_names[activity.name_index]];
        ++entry->call_count;
        entry->time_fraction += activity.get_duration().to_double() / total_span;
      }
    }
    std::vector<UnknownKernel>& significant_kernels = result_.unknown_kernels;
    for (const auto& [name, kernel] : by_name) {
      if (kernel.time_fraction >= kMinUnknownKernelFraction)
        significant_kernels.push_back({std::string(name), kernel.call_count, kernel.time_fraction});
    }
    std::ranges::stable_sort(significant_kernels, std::greater(), &UnknownKernel::time_fraction);
    significant_kernels.resize(std::min(significant_kernels.size(), kMaxUnknownKernelCount));
  }

  void validate_replay() {
    std::ptrdiff_t event_count = 0;
    for (const RankTrace& rank : trace_.ranks) event_count += std::ssize(rank.activities);
    const std::ptrdiff_t events_per_step =
        1 + event_count / std::max<std::ptrdiff_t>(1, std::ssize(workload::find_common_steps(trace_)));
    if (events_per_step > kMaxReplayedEventCount) return;
    const auto step_count =
        std::min<std::ptrdiff_t>(TraceSpec().max_step_count, kMaxReplayedEventCount / events_per_step);
    const workload::TracePrograms programs(trace_, call_matching_, static_cast<int>(step_count));
    if (programs.get_recorded_step_time() <= Duration()) return;
    try {
      const Duration replayed_time = sim::replay_recorded_step(trace_, programs, {});
      result_.replay_validation = {
          programs.get_step_count(),
          programs.get_recorded_step_time(),
          replayed_time,
          sim::replay_recorded_step(trace_, programs, {.keeps_unexplained_gaps = false}),
          result_.fabric_transfer_time > Duration()
              ? sim::replay_recorded_step(trace_, programs, {.zero_cost_domain_size = result_.domain_size})
              : replayed_time,
          programs.compute_unexplained_fraction()};
    } catch (const StallError& stall) {
      const std::string_view text = stall.what();
      std::string first_wait(text.substr(0, text.find('\n', text.find('\n') + 1)));
      std::erase(first_wait, '\n');
      warnings_.add({trace_.path}, "it cannot be replayed, as " + first_wait);
    }
  }

  /// Sets `max_saving_fraction` to the maximum of the per-rank and replay estimates. Either can be too low:
  /// the per-rank estimate omits the delay that an overlapped transfer causes on other ranks, and the replay
  /// may lack a dependency.
  void compute_max_saving() {
    double max_fraction = 0;
    for (const MeasuredRank& rank : result_.ranks) {
      if (rank.breakdown.time_span > Duration())
        max_fraction = std::max(max_fraction, rank.breakdown.exposed_fabric_time / rank.breakdown.time_span);
    }
    if (const auto& replay = result_.replay_validation; replay && replay->replayed_time > Duration())
      max_fraction = std::max(max_fraction, 1 - replay->zero_cost_fabric_time / replay->replayed_time);
    result_.max_saving_fraction = max_fraction;
  }

  const Trace& trace_;
  workload::CallMatching call_matching_;
  Warnings& warnings_;
  MeasureResult result_;
  std::vector<bool> group_crosses_fabric_;
  std::map<std::pair<int, CallKind>, MeasuredCallStats> call_stats_;
};

struct InferredDomain {
  int size = 0;
  DomainSizeSource source = DomainSizeSource::Assumed;
  std::string gpu;
};

InferredDomain infer_domain(const Trace& trace, const MeasureRequest& request) {
  config::Catalog catalog;
  const auto hardware =
      config::find_recorded_hardware(trace, {request.gpu, {refer_to_option("gpu")}}, catalog);
  const std::string gpu = hardware ? hardware->gpu.name : "";
  if (request.domain_size) return {*request.domain_size, DomainSizeSource::Request, gpu};
  const Server server = hardware ? hardware->server : Server();
  const bool is_single_server_domain = server.scaleup_domain == server.gpus_per_node;
  if (is_single_server_domain && trace.gpus_per_host > 0 && trace.gpus_per_host < server.scaleup_domain)
    return {trace.gpus_per_host, DomainSizeSource::TraceHost, gpu};
  return {server.scaleup_domain, hardware ? DomainSizeSource::DefaultServer : DomainSizeSource::Assumed, gpu};
}

}  // namespace

MeasureResult measure_trace(const Trace& trace, int domain_size, Warnings& warnings) {
  MeasureResult result = TraceAnalyzer(trace, domain_size, warnings).analyze_trace();
  result.findings = collect_findings(result);
  result.summary = summarize_saving(result);
  return result;
}

MeasureResult measure_trace(const MeasureRequest& request, Warnings& warnings) {
  const Trace trace = formats::read_trace(request.paths, request.trace_options, warnings);
  InferredDomain domain = infer_domain(trace, request);
  for (const std::string& pattern : request.trace_options.comm_kernel_patterns) {
    const auto has_matching_kernel = [&](const RankTrace& rank) {
      return std::ranges::any_of(rank.activity_names, [&](const std::string& name) {
        return to_lower_case(name).contains(to_lower_case(pattern));
      });
    };
    if (std::ranges::none_of(trace.ranks, has_matching_kernel))
      warnings.add({refer_to_option("comm_kernel") + " " + pattern},
                   "it has no effect: no kernel name contains it");
  }
  MeasureResult result = measure_trace(trace, domain.size, warnings);
  result.domain_size_source = domain.source;
  result.gpu = std::move(domain.gpu);
  return result;
}

}  // namespace fabricast::measure
