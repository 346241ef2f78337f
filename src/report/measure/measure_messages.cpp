#include "report/measure/measure_messages.hpp"

#include <format>
#include <utility>

#include "base/quantity_format.hpp"
#include "base/strings.hpp"

namespace fabricast::report {
namespace {

/// Visitor that converts each alternative of measure::MeasureFinding to a CodedMessage.
struct MeasureFindingDescriber {
  const measure::MeasureResult& result;

  CodedMessage operator()(measure::IsolatedGraphTimes /*unused*/) const {
    return {"isolated-graph-times",
            "The times are those of each rank's graph run alone, with its recorded durations."};
  }

  CodedMessage operator()(const measure::StragglerWait& finding) const {
    std::vector<std::string> stragglers;
    stragglers.reserve(finding.stragglers.size());
    for (const measure::Straggler& straggler : finding.stragglers)
      stragglers.push_back(std::format("rank {} (last {}, and {} of the waiting)", straggler.rank,
                                       format_count(straggler.last_arrival_count, "time"),
                                       format_percent(straggler.wait_fraction)));
    return {"straggler-wait",
            std::format("{}{} of the time in communication kernels is waiting for a slower rank, which no "
                        "fabric shortens. Rank {} spends {} in them, of which {}{} is transfer. {}.",
                        result.is_complete ? "" : "At least ", format_percent(finding.wait_fraction),
                        finding.max_wait_rank, format_quantity(finding.kernel_time),
                        result.is_complete ? "" : "at most ", format_quantity(finding.transfer_time),
                        stragglers.empty() ? "No rank stands out as the cause"
                                           : "The others wait for " + join_list(stragglers, "and"))};
  }

  CodedMessage operator()(const measure::FabricTransferFraction& finding) const {
    return {
        "fabric-transfer-fraction",
        std::format(
            "{} of a GPU's {} is in groups that cross the fabric{}.", format_percent(finding.fabric_fraction),
            result.is_complete ? "transfer time" : "time that may be transfer",
            finding.scaleup_time > Duration()
                ? std::format("; the other {} stays inside a scale-up domain, which no fabric changes",
                              format_quantity(finding.scaleup_time))
                : "")};
  }

  CodedMessage operator()(const measure::UnrecordedRankWait& finding) const {
    return {
        "unrecorded-rank-wait",
        std::format("Calls across the fabric take {}, but would take {} if each were as fast as the fastest "
                    "equivalent call. The rest is probably waiting for ranks that were not recorded.",
                    format_quantity(finding.measured_time), format_quantity(finding.estimated_time))};
  }

  CodedMessage operator()(const measure::HostBound& finding) const {
    return {"host-bound",
            std::format(
                "The GPUs are idle {} of the time, so this job is host-bound. The profiler adds to that, "
                "most of all with stacks or memory recorded; without it the network's share may be larger.",
                format_percent(finding.idle_fraction))};
  }

  CodedMessage operator()(const measure::ReplayAssessment& finding) const {
    const measure::ReplayValidation& replay = *result.replay_validation;
    const std::string comparison = std::format(
        "Replayed with its recorded transfer times, a step takes {} against the recorded {} ({:+.1f}%).",
        format_quantity(replay.replayed_time), format_quantity(replay.recorded_time),
        finding.relative_error * 100);
    const std::string lower_bound = result.fabric_transfer_time > Duration()
                                        ? std::format(" With a fabric that took no time it would take {}.",
                                                      format_quantity(replay.zero_cost_fabric_time))
                                        : "";
    switch (finding.fidelity) {
      case measure::ReplayFidelity::Accurate:
        return {"replay-accurate", comparison + lower_bound};
      case measure::ReplayFidelity::Inaccurate:
        return {"replay-inaccurate",
                comparison + " That error is too large to trust a replay of this trace." + lower_bound};
      case measure::ReplayFidelity::UnexplainedGaps:
        return {"replay-unexplained-gaps",
                std::format("{} But the trace shows no cause for {} of it, so a replay cannot tell what a "
                            "fabric would change.",
                            comparison, format_percent(replay.unexplained_fraction))};
    }
    std::unreachable();
  }

  CodedMessage operator()(const measure::MissingSizes& finding) const {
    std::string_view fix = "Give each communication node a comm_size.";
    if (result.format == TraceFormat::Kineto)
      fix =
          "Profile with record_shapes=True; kernels that PyTorch's collectives do not launch, such as "
          "DeepEP's, have none even then.";
    if (result.format == TraceFormat::Nsight)
      fix = "Profile with --trace cuda,nvtx, and export with --include-blobs true.";
    return {"missing-sizes", std::format("The size of {} of the {} is not in the trace, so it gives no "
                                         "bandwidth for them, and a replay must estimate it. {}",
                                         format_integer(finding.unsized_call_count),
                                         format_count(finding.call_count, "call"), fix)};
  }

  CodedMessage operator()(measure::AssumedGroupMembers /*unused*/) const {
    return {
        "assumed-group-members",
        std::format("The trace does not list the members of the groups marked ?, and most such groups are "
                    "assumed to span the whole job.{}",
                    result.format == TraceFormat::Kineto ? " Recent versions of PyTorch list them." : "")};
  }
};

std::string format_upper_bound_note(const measure::MeasureResult& result) {
  const bool is_kineto = result.format == TraceFormat::Kineto;
  const bool has_all_ranks = std::ssize(result.ranks) == result.world_size;
  return std::format(" That is only a bound: {}, waiting counts as transfer. To tighten it, {}{}{}.",
                     has_all_ranks ? "in kernels that could not be paired across ranks"
                                   : std::format("with {} of {}", result.ranks.size(),
                                                 format_count(result.world_size, "rank")),
                     is_kineto ? "run torch.profiler on every rank with the same schedule"
                               : "record every rank over the same steps",
                     is_kineto && !result.summary.has_all_sizes ? " and record_shapes=True" : "",
                     has_all_ranks ? ", in a version that names process groups" : ", and give the directory");
}

}  // namespace

std::vector<CodedMessage> describe_findings(const measure::MeasureResult& result) {
  std::vector<CodedMessage> messages;
  messages.reserve(result.findings.size());
  for (const measure::MeasureFinding& finding : result.findings)
    messages.push_back(std::visit(MeasureFindingDescriber{result}, finding));
  return messages;
}

CodedMessage describe_summary(const measure::MeasureResult& result) {
  const std::string percent = format_percent(result.summary.time_fraction);
  std::string notes = result.summary.is_exact ? "" : format_upper_bound_note(result);
  if (!result.is_world_size_known)
    notes += std::format(" The files do not say how many GPUs the job had; if more than {}, give --gpus.",
                         result.world_size);
  using enum measure::SavingKind;
  switch (result.summary.kind) {
    case NoCommunication:
      return {"no-communication",
              "The trace has no communication kernel, so no fabric could save this job anything. If it "
              "communicates in kernels of its own, name them with --comm-kernel."};
    case NoTransferTimes:
      return {"no-transfer-times",
              "The file holds no communication times, so it cannot show what a fabric would save. `compare "
              "--trace` simulates them."};
    case CrossesFabric:
      return {
          "crosses-fabric",
          std::format("The most that any fabric could save this job is {} of its time.{}", percent, notes)};
    case MayCrossFabric:
      return {"may-cross-fabric", std::format("The most that any fabric could save this job is {} of its "
                                              "time, if it spans several servers.{}",
                                              percent, notes)};
    case WithinScaleupDomain:
      return {"within-scaleup-domain",
              std::format("Transfers are exposed for {} of the time.{} If its GPUs were in scale-up domains "
                          "of {}, none of that crosses the fabric, so no fabric could save this job anything "
                          "at this size; `compare --trace` with --gpus shows it on a larger cluster.",
                          percent, notes, result.domain_size)};
  }
  std::unreachable();
}

}  // namespace fabricast::report
