// The observations in logs and counters that show a symptom to be present or absent.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/units.hpp"

namespace fabricast::diagnose {

struct NcclSetting {
  std::string name;
  std::string value;
};

/// A transport other than sockets.
struct RdmaTransport {
  std::string name;
};

struct SocketHosts {
  std::vector<std::string> hosts;
  /// The settings that force sockets, if any.
  std::vector<NcclSetting> settings;
};

struct GpuDirectUse {
  int nic_count = 0;
  /// NICs without GPUDirect RDMA, and their hosts.
  int staged_nic_count = 0;
  std::vector<std::string> staging_hosts;
};

/// The host on which NCCL finds the fewest NICs.
struct DetectedNics {
  std::string host_name;
  std::int64_t nic_count = 0;
  int expected_nic_count = 0;
  /// Value of NCCL_IB_HCA.
  std::optional<std::string> adapter_filter;
};

struct SlowestPort {
  std::string host_name;
  std::string port_name;
  Rate rate;
  Rate expected_rate;
};

struct LoggedLosses {
  std::string first_error;
  std::size_t error_count = 0;
};

struct StreamRate {
  Rate peak_rate;
  Rate link_rate;
};

/// The increase of one counter at the port where it is largest.
struct CounterReading {
  std::string counter_name;
  std::string port_name;
  double counter_delta = 0;
  /// Packets per counted event; unset if the packet count is unknown, or if there are no events or at least
  /// one per two packets.
  std::optional<double> packets_per_event;
};

enum class CounterEvent {
  Corruption,
  Discards,
  Retransmissions,
  CreditWaits,
  SwitchPauses,
  EcnMarks,
  NicPauses,
  LinkPartnerPauses
};

struct CountedEvents {
  CounterEvent event = CounterEvent::Corruption;
  int port_count = 0;
  int above_threshold_count = 0;
  /// Sum of the counter deltas over all ports.
  double total_event_count = 0;
  CounterReading worst_port_reading;
};

struct LinkDown {
  CounterReading reading;
};

/// Evidence for SymptomKind::PausesWithoutEcn: switches send PFC pauses. The symptom is present if no packet
/// is ECN-marked.
struct PauseMarking {
  CounterReading pause_reading;
};

struct BackpressureHotspot {
  std::string port_name;
  /// The port's fraction of all pauses or credit waits.
  double backpressure_fraction = 0;
};

struct TrafficSplit {
  Bytes rdma_bytes;
  Bytes kernel_bytes;
};

struct BusiestPriority {
  std::string port_name;
  int priority = 0;
  int lossless_priority = 0;
};

struct BusiestSwitchPort {
  std::string port_name;
  /// Packets sent, relative to the switch's median busy port.
  double load_ratio = 1;
};

struct IdleNic {
  std::string port_name;
  std::int64_t busy_nic_count = 0;
};

using SymptomEvidence =
    std::variant<NcclSetting, RdmaTransport, SocketHosts, GpuDirectUse, DetectedNics, SlowestPort,
                 LoggedLosses, StreamRate, CountedEvents, LinkDown, PauseMarking, BackpressureHotspot,
                 TrafficSplit, BusiestPriority, BusiestSwitchPort, IdleNic>;

}  // namespace fabricast::diagnose
