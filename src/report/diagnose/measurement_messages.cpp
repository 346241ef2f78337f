#include <algorithm>
#include <format>
#include <utility>

#include "base/quantity_format.hpp"
#include "base/strings.hpp"
#include "report/diagnose/diagnose_messages.hpp"

namespace fabricast::report {
namespace {

CodedMessage describe_measurement_kind(diagnose::MeasurementKind kind) {
  constexpr const char* kReadFabricCountersMessage =
      "Read the fabric's counters before and after the slow run";
  using enum diagnose::MeasurementKind;
  switch (kind) {
    case NcclDebugLog:
      return {"nccl-debug-log", "Record NCCL's debug log of its network setup"};
    case InfiniBandCounters:
      return {"infiniband-counters", kReadFabricCountersMessage};
    case FabricManagerCounters:
      return {"fabric-manager-counters", kReadFabricCountersMessage};
    case ServerCounters:
      return {"server-counters", "Read each server's counters before and after the slow run"};
    case LeafCounters:
      return {"leaf-counters", "Read each leaf's counters before and after the slow run"};
    case Ring:
      return {"ring", "Run a ring, which needs every NIC's full rate"};
    case AllToAll:
      return {"all-to-all", "Run an all-to-all, which loads the spines"};
    case SmallMessages:
      return {"small-messages", "Time small messages"};
    case ServerPairRings:
      return {"server-pair-rings", "Run a ring on each pair of neighbouring servers"};
    case MoreQueuePairs:
      return {"more-queue-pairs", "Run again with more queue pairs"};
    case NoGpuDirect:
      return {"no-gpudirect", "Run again with GPUDirect turned off"};
  }
  std::unreachable();
}

std::string format_launch_command(const diagnose::BenchmarkCall& call, const Server& server,
                                  std::string_view environment) {
  const std::string size = call.message_size.count() % (1 << 20) == 0
                               ? std::format("{}M", call.message_size.count() >> 20)
                               : std::to_string(call.message_size.count());
  return std::format("mpirun -np {} -N {}{} {}_perf -b {} -e {} -g 1", call.rank_count,
                     std::min(call.rank_count, server.gpus_per_node), environment,
                     get_enum_name(call.collective), size, size);
}

/// Describes how `symptom` appears in the output of a measurement of type `kind`.
std::string_view describe_symptom_in_output(diagnose::MeasurementKind kind, diagnose::SymptomKind symptom) {
  const bool is_server = kind == diagnose::MeasurementKind::ServerCounters;
  const bool is_leaf = kind == diagnose::MeasurementKind::LeafCounters;
  using enum diagnose::SymptomKind;
  switch (symptom) {
    case Sockets:
      return "'Using network Socket'";
    case HostStaging:
      return "'via NET' without GDRDMA";
    case FewerNics:
      return "too few NICs after 'NET/IB : Using'";
    case SlowPort:
      return "a port with a low 'speed='";
    case Corruption:
      if (is_leaf) return "RX_ERR";
      return is_server ? "CRC errors" : "PortRcvErrors or SymbolErrorCounter rising";
    case Backpressure:
      return is_server ? "pauses received" : "PortXmitWait rising fast";
    case Retransmissions:
      return "sequence errors or timeouts";
    case Discards:
      return is_leaf ? "drops" : "discards";
    case NicPauses:
      return "pauses sent";
    case EcnMarks:
      return "CNPs";
    case UnevenLoad:
      return "uplinks with very unequal loads";
    default:
      return get_enum_name(symptom);
  }
}

}  // namespace

CodedMessage describe_measurement_purpose(const diagnose::NextMeasurement& measurement) {
  CodedMessage purpose = describe_measurement_kind(measurement.kind);
  if (measurement.is_loss_check) purpose.message += ", as times alone do not rule out loss";
  return purpose;
}

std::string format_measurement_command(const diagnose::NextMeasurement& measurement, const Server& server) {
  const auto format_benchmark_command = [&](std::string_view environment) {
    return format_launch_command(*measurement.call, server, environment);
  };
  using enum diagnose::MeasurementKind;
  switch (measurement.kind) {
    case NcclDebugLog:
      return format_benchmark_command(" -x NCCL_DEBUG=INFO -x NCCL_DEBUG_SUBSYS=INIT,ENV,NET") +
             " > debug.log";
    case InfiniBandCounters:
      return "ibqueryerrors --data > ib-before.txt  # then the run, then again to ib-after.txt";
    case FabricManagerCounters:
      return "# the fabric manager's counts of link errors and of blocked time";
    case ServerCounters:
      return "(for n in $NICS; do echo $n; ethtool -S $n; done; rdma statistic show) > "
             "$(hostname)-before.txt";
    case LeafCounters:
      return "(show queue counters; show pfc counters; show interfaces counters) > $(hostname)-before.txt";
    case MoreQueuePairs:
      return format_benchmark_command(
          std::format(" -x NCCL_IB_QPS_PER_CONNECTION={}", diagnose::kOverrideQpCount));
    case NoGpuDirect:
      return format_benchmark_command(" -x NCCL_NET_GDR_LEVEL=LOC");
    case Ring:
    case AllToAll:
    case SmallMessages:
    case ServerPairRings:
      return format_benchmark_command("");
  }
  std::unreachable();
}

std::string describe_expected_result(diagnose::MeasurementKind kind,
                                     const diagnose::NextMeasurement::Expectation& expectation) {
  if (expectation.expected_time) {
    return (expectation.expected_bandwidth
                ? "a busbw of about " + format_quantity(*expectation.expected_bandwidth)
                : "about " + format_quantity(*expectation.expected_time)) +
           (expectation.has_slower_pair ? ", but less on the pair with the slow NIC" : "");
  }
  std::vector<std::string> descriptions;
  descriptions.reserve(expectation.symptoms.size());
  for (const diagnose::SymptomKind symptom : expectation.symptoms)
    descriptions.emplace_back(describe_symptom_in_output(kind, symptom));
  return descriptions.empty() ? "nothing that stands out" : join_list(descriptions, "and");
}

}  // namespace fabricast::report
