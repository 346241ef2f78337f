#include "report/calibrate/calibrate_messages.hpp"

#include <format>
#include <utility>

#include "base/quantity_format.hpp"
#include "base/strings.hpp"

namespace fabricast::report {
namespace {

std::string_view get_bandwidth_checklist(calibrate::LowBandwidthCause likely_cause) {
  using enum calibrate::LowBandwidthCause;
  switch (likely_cause) {
    case PointToPointLink:
      return "the link's rate, the MTU and the PCIe path between NIC and memory";
    case ScaleupLinks:
      return "that NVLink is up, and that peer-to-peer access is allowed";
    case SocketFallback:
      return "that NCCL loads its network plugin, and does not fall back to sockets";
    case NicsOrCollisions:
      return "that every NIC is up at its full rate and in use, that GPUDirect RDMA works both ways at once, "
             "and for ECMP hash collisions";
  }
  std::unreachable();
}

/// Visitor that converts each alternative of calibrate::RunAnomaly to a CodedMessage.
struct AnomalyDescriber {
  const Cluster& cluster;

  CodedMessage operator()(const calibrate::LowBandwidth& anomaly) const {
    const Server& server = cluster.server;
    const std::string links =
        cluster.get_domain_count() > 1
            ? std::format("{} of {} in each server", format_count(server.nics_per_node, "NIC"),
                          format_bit_rate(server.nic_rate))
            : std::format("scale-up links of {}", format_quantity(server.scaleup_rate));
    return {"low-bandwidth",
            std::format("it peaks at {} at {}, where {} should give {}. Check {}",
                        format_quantity(anomaly.measured_bandwidth), format_binary_size(anomaly.size), links,
                        format_quantity(anomaly.predicted_bandwidth),
                        get_bandwidth_checklist(anomaly.probable_cause))};
  }

  CodedMessage operator()(const calibrate::HighLatency& anomaly) const {
    return {"high-latency",
            std::format("small messages take {:.1f} times as long as they should. Check that RDMA is used "
                        "and not sockets, and the CPUs' affinity and power saving",
                        anomaly.median_slowdown)};
  }

  CodedMessage operator()(const calibrate::DataCorruption& anomaly) const {
    return {
        "data-corruption",
        std::format("the result at {}{} is wrong: data is being corrupted", format_binary_size(anomaly.size),
                    anomaly.line_number ? std::format(" (line {})", *anomaly.line_number) : "")};
  }
};

std::string_view describe_identifying_benchmark(calibrate::IdentifyingBenchmark benchmark) {
  using enum calibrate::IdentifyingBenchmark;
  switch (benchmark) {
    case None:
      return "";
    case SmallIntraNode:
      return "a collective on one node, from 8 B";
    case LargeIntraNodeAllGather:
      return "all_gather on one node, to 8 GiB";
    case LargeIntraNodeAllReduce:
      return "all_reduce on one node, to 8 GiB";
    case PointToPointLatency:
      return "ib_write_lat or osu_latency under one switch";
    case PointToPointBandwidth:
      return "ib_write_bw -a or osu_bw";
    case SmallInterNode:
      return "all_reduce on four nodes or more, from 8 B";
    case LargeInterNode:
      return "all_gather on two nodes or more, to 8 GiB";
  }
  std::unreachable();
}

}  // namespace

CodedMessage describe_anomaly(const calibrate::CalibratedRun& run) {
  return std::visit(AnomalyDescriber{run.cluster}, *run.anomaly);
}

CodedMessage describe_fit_note(const calibrate::CalibratedParameter& parameter) {
  using enum calibrate::FitNote;
  switch (parameter.status_reason) {
    case None:
      return {};
    case AtBound:
      return {"at-bound", "at its limit"};
    case NoBetterValue:
      return {"no-better-value", std::format("{} error, and no value is clearly better",
                                             format_percent(parameter.error_before))};
    case BenchmarkMissing:
      return {"benchmark-missing",
              std::format("run {}", describe_identifying_benchmark(parameter.identifying_benchmark))};
    case OtherBottleneck:
      return {"other-bottleneck", "these runs have another bottleneck"};
    case NoPlausibleValue:
      return {"no-plausible-value", "no plausible value explains these runs"};
  }
  std::unreachable();
}

}  // namespace fabricast::report
