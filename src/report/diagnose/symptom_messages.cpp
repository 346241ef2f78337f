#include <algorithm>
#include <cmath>
#include <format>
#include <utility>

#include "base/quantity_format.hpp"
#include "base/strings.hpp"
#include "report/diagnose/diagnose_messages.hpp"

namespace fabricast::report {
namespace {

std::string format_host_list(std::vector<std::string> names) {
  if (const std::size_t count = names.size(); count > 3) {
    names.resize(2);
    names.push_back(std::format("{} more", count - 2));
  }
  return join_list(names, "and");
}

std::string format_counter_value(double count) { return format_integer(std::llround(std::min(count, 1e18))); }

std::string format_counter_increase(const diagnose::CounterReading& reading) {
  return std::format("{} rose by {} at {}", reading.counter_name, format_counter_value(reading.counter_delta),
                     reading.port_name);
}

std::string format_counter_reading(const diagnose::CounterReading& reading) {
  return format_counter_increase(reading) +
         (reading.packets_per_event
              ? std::format(", once in {} packets", format_counter_value(*reading.packets_per_event))
              : "");
}

std::string_view get_counter_event_name(diagnose::CounterEvent event) {
  using enum diagnose::CounterEvent;
  switch (event) {
    case Corruption:
      return "corrupted packets";
    case Discards:
      return "discards";
    case Retransmissions:
      return "retransmissions";
    case CreditWaits:
      return "credit stalls";
    case SwitchPauses:
      return "PFC pauses from switches";
    case EcnMarks:
      return "ECN marks or CNPs";
    case NicPauses:
      return "PFC pauses sent by NICs";
    case LinkPartnerPauses:
      return "PFC pauses from the link partner";
  }
  std::unreachable();
}

/// Visitor that converts each alternative of `symptom.evidence` to a CodedMessage.
struct SymptomEvidenceDescriber {
  const diagnose::Symptom& symptom;

  CodedMessage operator()(const diagnose::NcclSetting& setting) const {
    return {"nccl-setting",
            std::format("{}={} {}", setting.name, setting.value,
                        symptom.kind == diagnose::SymptomKind::Sockets ? "restricts NCCL to TCP"
                                                                       : "turns GPUDirect off")};
  }

  CodedMessage operator()(const diagnose::RdmaTransport& transport) const {
    return {"rdma-transport", std::format("NCCL uses NET/{}, not sockets", transport.name)};
  }

  CodedMessage operator()(const diagnose::SocketHosts& sockets) const {
    std::string text = "NCCL uses TCP sockets on " + format_host_list(sockets.hosts);
    for (const auto& [name, value] : sockets.settings) text += std::format(", with {}={}", name, value);
    return {"socket-hosts", std::move(text)};
  }

  CodedMessage operator()(const diagnose::GpuDirectUse& use) const {
    const std::string nics = format_count(use.nic_count, "NIC");
    return {"gpudirect-use",
            symptom.is_present ? std::format("Connections lack GDRDMA on {} of {}, in {}",
                                             use.staged_nic_count, nics, format_host_list(use.staging_hosts))
                               : std::format("Connections have GDRDMA on all {} that they use", nics)};
  }

  CodedMessage operator()(const diagnose::DetectedNics& detected) const {
    const std::string nics = format_count(detected.nic_count, "NIC");
    return {"detected-nics",
            symptom.is_present
                ? std::format("NCCL finds {} on {}, where {} are described{}", nics, detected.host_name,
                              detected.expected_nic_count,
                              detected.adapter_filter ? ", with NCCL_IB_HCA=" + *detected.adapter_filter : "")
                : std::format("NCCL finds at least {} on each server", nics)};
  }

  CodedMessage operator()(const diagnose::SlowestPort& port) const {
    return {"port-speed",
            symptom.is_present
                ? std::format("{} of {} runs at {}, where {} is described", port.port_name, port.host_name,
                              format_bit_rate(port.rate), format_bit_rate(port.expected_rate))
                : "The ports' speeds add up to what is described"};
  }

  CodedMessage operator()(const diagnose::LoggedLosses& losses) const {
    return {"logged-losses", std::format("NCCL reports that {}{}", losses.first_error,
                                         losses.error_count > 1 ? std::format(", and {} more such errors",
                                                                              losses.error_count - 1)
                                                                : "")};
  }

  CodedMessage operator()(const diagnose::StreamRate& stream) const {
    return {"stream-rate", std::format("A stream between two NICs reaches {} of {}",
                                       format_bit_rate(stream.peak_rate), format_bit_rate(stream.link_rate))};
  }

  CodedMessage operator()(const diagnose::CountedEvents& events) const {
    const std::string_view name = get_counter_event_name(events.event);
    const std::string ports = format_count(events.port_count, "port");
    if (symptom.is_present)
      return {"counted-events", std::format("{} of {} {} {}: {}", events.above_threshold_count, ports,
                                            events.above_threshold_count == 1 ? "shows" : "show", name,
                                            format_counter_reading(events.worst_port_reading))};
    if (events.total_event_count > 0)
      return {"negligible-events", std::format("Too few {} to matter: at worst, {}", name,
                                               format_counter_reading(events.worst_port_reading))};
    return {"no-events", std::format("No {} at {}", name, ports)};
  }

  CodedMessage operator()(const diagnose::LinkDown& link_down) const {
    return {"link-down", "A link went down or retrained: " + format_counter_increase(link_down.reading)};
  }

  CodedMessage operator()(const diagnose::PauseMarking& marking) const {
    return {"pause-marking", symptom.is_present ? "Switches send PFC pauses, yet nothing is ECN-marked: " +
                                                      format_counter_reading(marking.pause_reading)
                                                : "ECN marks accompany the PFC pauses"};
  }

  CodedMessage operator()(const diagnose::BackpressureHotspot& hotspot) const {
    return {"backpressure-hotspot",
            std::format("{} of all that backpressure is at {}", format_percent(hotspot.backpressure_fraction),
                        hotspot.port_name)};
  }

  CodedMessage operator()(const diagnose::TrafficSplit& split) const {
    return {"traffic-split",
            std::format("The NICs sent {} by RDMA and {} through the kernel",
                        format_quantity(split.rdma_bytes), format_quantity(split.kernel_bytes))};
  }

  CodedMessage operator()(const diagnose::BusiestPriority& busiest) const {
    return {"busiest-priority",
            symptom.is_present
                ? std::format("{} sends most in priority {}, where {} is described as lossless",
                              busiest.port_name, busiest.priority, busiest.lossless_priority)
                : std::format("Traffic is in priority {}", busiest.priority)};
  }

  CodedMessage operator()(const diagnose::BusiestSwitchPort& busiest) const {
    return {"switch-load",
            symptom.is_present
                ? std::format("Load is uneven: {} sent {:.1f} times as much as its switch's median busy port",
                              busiest.port_name, busiest.load_ratio)
                : "The switches' busy ports carry even loads"};
  }

  CodedMessage operator()(const diagnose::IdleNic& nic) const {
    return {"idle-nic", std::format("{} is idle: {} of its server's NICs carried the traffic", nic.port_name,
                                    nic.busy_nic_count)};
  }
};

}  // namespace

CodedMessage describe_symptom(const diagnose::Symptom& symptom) {
  return std::visit(SymptomEvidenceDescriber{symptom}, symptom.evidence);
}

}  // namespace fabricast::report
