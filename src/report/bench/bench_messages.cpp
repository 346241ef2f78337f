#include "report/bench/bench_messages.hpp"

#include <algorithm>
#include <format>
#include <utility>

#include "base/quantity_format.hpp"
#include "base/strings.hpp"

namespace fabricast::report {
namespace {

std::string_view get_size_range_name(bench::SizeRange range) {
  switch (range) {
    case bench::SizeRange::Small:
      return "Small messages";
    case bench::SizeRange::Medium:
      return "Medium messages";
    case bench::SizeRange::Large:
      return "Large messages";
  }
  std::unreachable();
}

std::string_view get_likely_causes(const bench::SizeRangeFinding& finding) {
  if (finding.is_point_to_point) {
    return finding.size_range == bench::SizeRange::Small
               ? "The prediction is for one switch; the two hosts may be further apart."
               : "Check the link's rate, the MTU and the PCIe path between NIC and memory.";
  }
  switch (finding.size_range) {
    case bench::SizeRange::Small:
      return "Latency is lost in the hosts or on long paths: check CPU affinity and power saving, and that "
             "NCCL uses RDMA and not sockets.";
    case bench::SizeRange::Medium:
      return "These depend most on NCCL's version and tuning: try NCCL_ALGO and NCCL_PROTO.";
    case bench::SizeRange::Large:
      return "Bandwidth is lost: check that every NIC is up at its full rate and in use, that GPUDirect is "
             "on, and for ECMP hash collisions.";
  }
  std::unreachable();
}

CodedMessage describe_finding(const bench::SizeRangeFinding& finding) {
  const std::string subject =
      std::format("{} ({}{})", get_size_range_name(finding.size_range), format_binary_size(finding.min_size),
                  finding.min_size == finding.max_size ? "" : " to " + format_binary_size(finding.max_size));
  std::string slowdown_text =
      std::format("{} take {:.2f} times as long as predicted", subject, finding.median_slowdown);
  if (finding.size_range == bench::SizeRange::Large)
    slowdown_text += std::format(", and reach {} against {}", format_quantity(finding.measured_bandwidth),
                                 format_quantity(finding.predicted_bandwidth));
  using enum bench::SizeRangeAssessment;
  switch (finding.assessment) {
    case WithinModelError:
      return {"within-model-error",
              std::format("{} are within the model's error: {:.2f} times the predicted time.", subject,
                          finding.median_slowdown)};
    case FasterThanPredicted:
      return {"faster-than-predicted", std::format("{} take only {:.2f} of the predicted time: the cluster "
                                                   "is better, or better tuned, than described.",
                                                   subject, finding.median_slowdown)};
    case LatePeak:
      return {"late-peak",
              std::format(
                  "{} reach the predicted peak, but only late: they take {:.2f} times the predicted time.",
                  subject, finding.median_slowdown)};
    case ModelOptimistic:
      return {"model-optimistic", slowdown_text +
                                      ". The model is known to be too fast across several NVLink racks, so "
                                      "this alone shows no fault."};
    case Slow:
      return {"slow", std::format("{}, so they fall short. {}", slowdown_text, get_likely_causes(finding))};
    case SeverelySlow:
      return {"severely-slow",
              slowdown_text +
                  ", so they fall short. A gap this wide usually means sockets in place of RDMA, a missing "
                  "network plugin, GPUDirect off, or fewer NICs than described."};
  }
  std::unreachable();
}

std::string format_size_list(const std::vector<Bytes>& sizes) {
  std::vector<std::string> texts(sizes.size());
  std::ranges::transform(sizes, texts.begin(), format_binary_size);
  return join_list(texts, "and");
}

CodedMessage describe_finding(const bench::CorruptedResults& finding) {
  return {"corrupted-results", std::format("The results are wrong at {}: data is being corrupted.",
                                           format_size_list(finding.message_sizes))};
}

CodedMessage describe_finding(const bench::NoisySizes& finding) {
  return {"noisy-sizes", std::format("At {} the in-place run was much faster, so that is noise or warm-up.",
                                     format_size_list(finding.message_sizes))};
}

CodedMessage describe_finding(const bench::EstimatedRankCount& finding) {
  return {"estimated-rank-count",
          std::format(
              "The log lists no ranks; its bus bandwidth fits about {}. Give --gpus if that is not exact.",
              finding.rank_count)};
}

CodedMessage describe_finding(bench::RunCaveat caveat) {
  using enum bench::RunCaveat;
  switch (caveat) {
    case MessagesTooSmall:
      return {"messages-too-small", "Its messages are too small to test a link's rate."};
    case EndedEarly:
      return {"ended-early", "The run ended early."};
    case MultipleGpusPerProcess:
      return {"multiple-gpus-per-process",
              "One process drives several GPUs, which slows small sizes; the prediction is for a process per "
              "GPU."};
    case ConcurrentCommunicators:
      return {"concurrent-communicators",
              "Several communicators ran concurrently; the prediction is for one alone."};
    case FabricUnused:
      return {"fabric-unused",
              "All ranks share one scale-up domain, so this run sends nothing over the fabric."};
    case NvlinkBound:
      return {"nvlink-bound",
              "A two-node all-reduce is limited by NVLink and can hide a slow fabric. To test that, use more "
              "nodes or NCCL_ALGO=Ring."};
    case AssumedRoundTrip:
      return {"assumed-round-trip",
              "The log does not say what it timed; the round trip of a read is assumed."};
    case AssumedOneWay:
      return {"assumed-one-way", "The log does not say what it timed; one-way latency is assumed."};
  }
  std::unreachable();
}

}  // namespace

std::vector<CodedMessage> describe_findings(const bench::BenchComparison& comparison) {
  std::vector<CodedMessage> messages;
  messages.reserve(comparison.findings.size());
  for (const bench::BenchFinding& finding : comparison.findings)
    messages.push_back(std::visit([](const auto& item) { return describe_finding(item); }, finding));
  return messages;
}

}  // namespace fabricast::report
