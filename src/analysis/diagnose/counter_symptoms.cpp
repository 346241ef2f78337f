// Extracts symptoms from port counters. All thresholds are assumed (docs/guides/diagnose.md).
#include <algorithm>
#include <functional>

#include "analysis/diagnose/symptoms.hpp"
#include "base/statistics.hpp"
#include "network/congestion/congestion_registry.hpp"

namespace fabricast::diagnose {
namespace {

// Symptom thresholds, in events per packet.
constexpr double kLossRateThreshold = 1e-6;
constexpr double kPauseRateThreshold = 1e-4;
constexpr double kMarkRateThreshold = 1e-3;
/// Symptom threshold for credit waits, in ticks per packet. A tick lasts a small multiple of one byte time,
/// so the threshold corresponds to a stall for a single-digit percentage of the time.
constexpr double kCreditWaitTicksPerPacketThreshold = 50;
/// Minimum packet count at which a port is considered to have carried benchmark traffic.
constexpr double kMinBusyPortPacketCount = 1e5;
/// Packet count per port assumed if no snapshot has one: ten seconds at 400 Gb/s.
constexpr double kDefaultPortPacketCount = 1e8;

std::optional<double> estimate_port_packets(const formats::PortCounterDeltas& port) {
  const auto packet_count = std::max(port.find_delta(formats::CounterKind::SentPackets),
                                     port.find_delta(formats::CounterKind::ReceivedPackets));
  return packet_count ? packet_count
         : port.find_delta(formats::CounterKind::SentBytes)
             ? std::optional(*port.find_delta(formats::CounterKind::SentBytes) / 4096)
             : std::nullopt;
}

/// Summary of one counter kind over the ports that report it.
struct CounterSummary {
  const formats::PortCounterDeltas* worst_port = nullptr;
  const formats::CounterDelta* delta = nullptr;
  /// Events per packet at `worst_port`.
  double per_packet_rate = 0;
  double total_event_count = 0;
  int port_count = 0;
  int above_threshold_count = 0;
};

class CounterAnalyzer {
 public:
  CounterAnalyzer(std::span<const formats::PortCounterDeltas> ports, const ExpectedCluster& cluster,
                  SymptomSet& symptoms)
      : ports_(ports), cluster_(cluster), symptoms_(symptoms) {
    std::vector<double> counts;
    for (const formats::PortCounterDeltas& port : ports) {
      if (const auto packet_count = estimate_port_packets(port)) counts.push_back(*packet_count);
    }
    if (counts.empty()) return;
    const double max_count = std::ranges::max(counts);
    std::erase_if(counts, [&](double count) { return count < max_count / 100; });
    median_packet_count_ = compute_median(counts);
  }

  bool has_traffic() const {
    return !median_packet_count_ || *median_packet_count_ >= kMinBusyPortPacketCount;
  }

  void analyze_counters() {
    check_losses();
    check_congestion();
    check_kernel_traffic();
    check_traffic_class();
    check_loads();
  }

 private:
  using CounterSources = std::initializer_list<formats::CounterSource>;
  static constexpr CounterSources kAllCounterSources{
      formats::CounterSource::Nic, formats::CounterSource::Switch, formats::CounterSource::InfiniBand};

  /// Summarizes counter `kind` over the ports of `counter_sources`. Each delta is divided by at least
  /// `median_packet_count_`, so that noise on an idle port stays below `threshold`.
  CounterSummary summarize_counter(formats::CounterKind kind, double threshold,
                                   CounterSources counter_sources = kAllCounterSources) const {
    CounterSummary summary;
    for (const formats::PortCounterDeltas& port : ports_) {
      const auto delta = port.deltas.find(kind);
      if (delta == port.deltas.end() || std::ranges::count(counter_sources, port.counter_source) == 0)
        continue;
      const double packet_count = std::max(estimate_port_packets(port).value_or(0),
                                           median_packet_count_.value_or(kDefaultPortPacketCount));
      const double per_packet_rate = delta->second.increase / packet_count;
      summary.port_count += std::min(port.port_count, kMaxGpus - summary.port_count);
      summary.above_threshold_count += per_packet_rate >= threshold ? 1 : 0;
      summary.total_event_count += delta->second.increase;
      if (summary.worst_port != nullptr && per_packet_rate <= summary.per_packet_rate) continue;
      std::tie(summary.worst_port, summary.delta, summary.per_packet_rate) =
          std::tuple(&port, &delta->second, per_packet_rate);
    }
    return summary;
  }

  static CounterSummary select_more_affected(const CounterSummary& a, const CounterSummary& b) {
    return std::pair(a.above_threshold_count, a.port_count) >=
                   std::pair(b.above_threshold_count, b.port_count)
               ? a
               : b;
  }

  CounterReading make_reading(const CounterSummary& summary) const {
    CounterReading reading{summary.delta->counter_name, summary.worst_port->format_label(),
                           summary.delta->increase};
    if (median_packet_count_ && summary.per_packet_rate < 0.5 && summary.per_packet_rate >= 1e-15)
      reading.packets_per_event = 1 / summary.per_packet_rate;
    return reading;
  }

  void report_symptom(SymptomKind kind, const CounterSummary& summary, CounterEvent event) {
    if (summary.worst_port == nullptr) return;
    CountedEvents evidence{event, summary.port_count, summary.above_threshold_count,
                           summary.total_event_count, make_reading(summary)};
    const double job_port_count =
        cluster_.server_count * static_cast<double>(std::max(1, cluster_.server.nics_per_node));
    symptoms_.add_symptom({kind, summary.above_threshold_count > 0, std::move(evidence),
                           summary.worst_port->location, summary.port_count / job_port_count,
                           median_packet_count_ ? summary.per_packet_rate : 0});
  }

  void check_losses() {
    report_symptom(SymptomKind::Corruption,
                   summarize_counter(formats::CounterKind::CorruptionErrors, kLossRateThreshold),
                   CounterEvent::Corruption);
    if (const CounterSummary link_downs = summarize_counter(formats::CounterKind::LinkDowns, 1e-30);
        link_downs.above_threshold_count > 0) {
      symptoms_.add_symptom({SymptomKind::Corruption, true, LinkDown{make_reading(link_downs)},
                             link_downs.worst_port->location});
    }
    // Skip discards and retransmissions with FlowControl::None, where both are normal.
    if (cluster_.fabric.flow_control == FlowControl::None) return;
    report_symptom(SymptomKind::Discards,
                   summarize_counter(formats::CounterKind::Discards, kLossRateThreshold),
                   CounterEvent::Discards);
    report_symptom(SymptomKind::Retransmissions,
                   summarize_counter(formats::CounterKind::Retransmissions, kLossRateThreshold),
                   CounterEvent::Retransmissions);
  }

  void check_congestion() {
    const CounterSummary nic_received_pauses = summarize_counter(
        formats::CounterKind::PausesReceived, kPauseRateThreshold, {formats::CounterSource::Nic});
    const CounterSummary pauses = select_more_affected(
        nic_received_pauses, summarize_counter(formats::CounterKind::PausesSent, kPauseRateThreshold,
                                               {formats::CounterSource::Switch}));
    const CounterSummary marks = summarize_counter(formats::CounterKind::EcnMarks, kMarkRateThreshold);
    const CounterSummary credit_waits =
        summarize_counter(formats::CounterKind::CreditWaits, kCreditWaitTicksPerPacketThreshold);
    const bool uses_ecn = network::uses_ecn_marking(cluster_.fabric);
    if (uses_ecn && pauses.above_threshold_count > 0 && pauses.worst_port != nullptr &&
        marks.worst_port != nullptr && marks.total_event_count == 0) {
      symptoms_.add_symptom({SymptomKind::PausesWithoutEcn, true, PauseMarking{make_reading(pauses)},
                             pauses.worst_port->location});
    } else {
      const bool uses_credits = cluster_.fabric.flow_control == FlowControl::Credit;
      report_symptom(SymptomKind::Backpressure, uses_credits ? credit_waits : pauses,
                     uses_credits ? CounterEvent::CreditWaits : CounterEvent::SwitchPauses);
      if (uses_ecn) report_symptom(SymptomKind::EcnMarks, marks, CounterEvent::EcnMarks);
      if (uses_ecn && pauses.above_threshold_count > 0 && marks.worst_port != nullptr &&
          marks.total_event_count > 0)
        symptoms_.add_symptom({SymptomKind::PausesWithoutEcn, false, PauseMarking{make_reading(pauses)},
                               marks.worst_port->location});
    }
    const CounterSummary nic_sent_pauses = summarize_counter(
        formats::CounterKind::PausesSent, kPauseRateThreshold, {formats::CounterSource::Nic});
    report_symptom(SymptomKind::NicPauses, nic_sent_pauses, CounterEvent::NicPauses);
    if (const CounterSummary switch_received_pauses = summarize_counter(
            formats::CounterKind::PausesReceived, kPauseRateThreshold, {formats::CounterSource::Switch});
        switch_received_pauses.above_threshold_count > 0 && nic_sent_pauses.worst_port == nullptr)
      report_symptom(SymptomKind::NicPauses, switch_received_pauses, CounterEvent::LinkPartnerPauses);

    const CounterSummary backpressure = select_more_affected(pauses, credit_waits);
    if (backpressure.above_threshold_count > 0 && backpressure.port_count >= 8 &&
        backpressure.delta->increase > backpressure.total_event_count / 2) {
      symptoms_.add_symptom(
          {SymptomKind::LocalizedBackpressure, true,
           BackpressureHotspot{backpressure.worst_port->format_label(),
                               backpressure.delta->increase / backpressure.total_event_count},
           backpressure.worst_port->location});
    }
  }

  void check_kernel_traffic() {
    double kernel_bytes = 0;
    double rdma_bytes = 0;
    const formats::PortCounterDeltas* first_port = nullptr;
    for (const formats::PortCounterDeltas& port : ports_) {
      if (!port.find_delta(formats::CounterKind::RdmaBytes) ||
          !port.find_delta(formats::CounterKind::KernelBytes))
        continue;
      kernel_bytes += *port.find_delta(formats::CounterKind::KernelBytes);
      rdma_bytes += *port.find_delta(formats::CounterKind::RdmaBytes);
      if (first_port == nullptr) first_port = &port;
    }
    if (first_port == nullptr || kernel_bytes + rdma_bytes < kMinBusyPortPacketCount * 4096 ||
        !cluster_.fabric.host_stack.kernel_bypass)
      return;
    symptoms_.add_symptom({SymptomKind::KernelTraffic, kernel_bytes > 10 * rdma_bytes,
                           TrafficSplit{Bytes::from_double(rdma_bytes), Bytes::from_double(kernel_bytes)},
                           first_port->location});
  }

  bool is_busy(const formats::PortCounterDeltas& port) const {
    return median_packet_count_ && estimate_port_packets(port) > *median_packet_count_ / 10;
  }

  void check_traffic_class() {
    const int lossless_class = cluster_.fabric.classes.data_class;
    if (cluster_.fabric.flow_control != FlowControl::Pfc || lossless_class == 0) return;
    for (const formats::PortCounterDeltas& port : ports_) {
      if (!port.busiest_class || !is_busy(port)) continue;
      symptoms_.add_symptom({SymptomKind::DefaultClass, port.busiest_class == 0,
                             BusiestPriority{port.format_label(), *port.busiest_class, lossless_class},
                             port.location});
    }
  }

  void check_loads() {
    std::map<std::tuple<std::string, std::string, std::string>,
             std::vector<const formats::PortCounterDeltas*>>
        ports_by_device;
    for (const formats::PortCounterDeltas& port : ports_) {
      if (port.find_delta(formats::CounterKind::SentPackets))
        ports_by_device[{port.node_name, port.location.file, port.tool_name}].push_back(&port);
    }
    for (auto& [device, ports] : ports_by_device) {
      std::ranges::stable_sort(ports, std::greater(), get_sent_packets);
      if (ports.front()->counter_source == formats::CounterSource::Switch) check_switch_load(ports);
      if (ports.front()->counter_source == formats::CounterSource::Nic) check_server_load(ports);
    }
  }

  static double get_sent_packets(const formats::PortCounterDeltas* port) {
    return *port->find_delta(formats::CounterKind::SentPackets);
  }

  /// Detects uneven load on one switch's `ports`. Balanced traffic has at most two load levels: one on
  /// downlinks and one on uplinks.
  void check_switch_load(std::vector<const formats::PortCounterDeltas*> ports) {
    std::erase_if(ports, [&](const formats::PortCounterDeltas* port) {
      return !is_busy(*port) || port->port.starts_with("PortChannel");
    });
    if (ports.size() < 8) return;
    int level_count = 1;
    for (double level = get_sent_packets(ports.front()); const formats::PortCounterDeltas* port : ports) {
      if (get_sent_packets(port) * 1.2 >= level) continue;
      level = get_sent_packets(port);
      ++level_count;
    }
    const double max_to_median_ratio =
        get_sent_packets(ports.front()) / std::max(1.0, get_sent_packets(ports[ports.size() / 2]));
    const bool is_uneven = level_count > 2 && max_to_median_ratio >= 1.5;
    symptoms_.add_symptom({SymptomKind::UnevenLoad, is_uneven,
                           BusiestSwitchPort{ports.front()->format_label(), max_to_median_ratio},
                           ports.front()->location});
  }

  void check_server_load(const std::vector<const formats::PortCounterDeltas*>& ports) {
    const int required_nic_count = cluster_.count_required_nics();
    if (required_nic_count < 2 || std::ssize(ports) < required_nic_count ||
        get_sent_packets(ports.front()) < kMinBusyPortPacketCount)
      return;
    const auto busy_nic_count = std::ranges::count_if(
        ports, [&](auto* port) { return get_sent_packets(port) > get_sent_packets(ports.front()) / 50; });
    if (busy_nic_count >= required_nic_count || symptoms_.is_present(SymptomKind::Sockets) ||
        symptoms_.is_present(SymptomKind::KernelTraffic))
      return;
    symptoms_.add_symptom({SymptomKind::FewerNics, true,
                           IdleNic{ports[busy_nic_count]->format_label(), busy_nic_count},
                           ports[busy_nic_count]->location, 1, static_cast<double>(busy_nic_count)});
  }

  std::span<const formats::PortCounterDeltas> ports_;
  const ExpectedCluster& cluster_;
  SymptomSet& symptoms_;
  std::optional<double> median_packet_count_;
};

}  // namespace

void add_counter_symptoms(std::span<const formats::PortCounterDeltas> ports, const ExpectedCluster& cluster,
                          SymptomSet& symptoms, std::vector<DiagnosisNote>& notes) {
  CounterAnalyzer analyzer(ports, cluster, symptoms);
  if (analyzer.has_traffic()) return analyzer.analyze_counters();
  notes.push_back({std::nullopt, InputLimitation::IdleCounters});
}

}  // namespace fabricast::diagnose
