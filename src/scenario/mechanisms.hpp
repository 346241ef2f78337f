// Packet-level settings of a fabric. They affect the flow engine through its congestion probes.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "base/enum_names.hpp"
#include "scenario/param.hpp"

namespace fabricast::inline scenario {

constexpr int kTrafficClassCount = 8;

enum class FrameFormat { InfiniBand, RoceV2, UltraEthernet, None };
constexpr auto get_enum_names(FrameFormat /*unused*/) {
  using enum FrameFormat;
  return make_enum_names<FrameFormat>(
      {{InfiniBand, "infiniband"}, {RoceV2, "rocev2"}, {UltraEthernet, "uet"}, {None, "none"}});
}

/// Frame format and packet sizes. Sizes are wire sizes, including preamble and inter-packet gap.
struct FramingSettings {
  FrameFormat format = FrameFormat::RoceV2;
  Bytes first_header_size;
  Bytes last_header_size;
  Bytes padding = Bytes(1);
  Bytes ack_size = Bytes(64);
  Bytes notification_size = Bytes(64);
  Bytes trimmed_size = Bytes(64);

  bool operator==(const FramingSettings&) const = default;
};
void declare_params(Params& params, FramingSettings& framing);

struct SwitchSettings {
  bool cut_through = true;
  std::optional<Bytes> buffer_size;
  double buffer_alpha = 0.125;
  Bytes reserved_buffer_size = kibibytes(4);
  Bytes cell_size = Bytes(1);
  std::optional<Bytes> queue_limit;
  bool trimming = false;

  std::optional<Bytes> xoff_threshold;
  Bytes xon_offset = kibibytes(3);
  std::optional<Bytes> headroom;
  std::optional<Duration> pfc_watchdog_timeout;

  std::optional<Bytes> virtual_lane_buffer;
  Bytes credit_unit = Bytes(64);
  bool link_retry = false;

  std::optional<Bytes> ecn_min;
  std::optional<Bytes> ecn_max;
  double ecn_probability = 1;
  bool ecn_last_hop = true;

  Bytes adaptive_queue_granularity = kibibytes(16);
  int max_reduction_trees = 511;
  int reductions_per_port = 1;

  bool operator==(const SwitchSettings&) const = default;
};
void declare_params(Params& params, SwitchSettings& switching);

enum class SchedulerKind { Deficit, LaneTables };
constexpr auto get_enum_names(SchedulerKind /*unused*/) {
  using enum SchedulerKind;
  return make_enum_names<SchedulerKind>({{Deficit, "deficit"}, {LaneTables, "lane-tables"}});
}

/// QoS settings for Ethernet priorities or InfiniBand virtual lanes.
struct TrafficClasses {
  int data_class = 0;
  std::optional<int> data_dscp;
  std::optional<int> ack_class;
  std::optional<int> notification_class;
  std::vector<int> strict_classes;
  std::vector<int> lossy_classes;
  std::array<int, kTrafficClassCount> weights{64, 64, 64, 64, 64, 64, 64, 64};
  SchedulerKind scheduler = SchedulerKind::Deficit;
  std::optional<Bytes> strict_limit;

  bool operator==(const TrafficClasses&) const = default;
};
void declare_params(Params& params, TrafficClasses& classes);

enum class SprayingPolicy { Oblivious, Bitmap, Reps, Mixed };
constexpr auto get_enum_names(SprayingPolicy /*unused*/) {
  using enum SprayingPolicy;
  return make_enum_names<SprayingPolicy>(
      {{Oblivious, "oblivious"}, {Bitmap, "bitmap"}, {Reps, "reps"}, {Mixed, "mixed"}});
}

struct TransportSettings {
  Bytes ack_interval = kibibytes(16);
  std::optional<int> reorder_limit;
  std::optional<Duration> timeout;
  Duration timeout_limit = microseconds(4.096) * (1 << 20);
  int retries_before_backoff = 0;
  int max_retries = 7;
  std::optional<double> messages_per_second;
  SprayingPolicy spraying = SprayingPolicy::Mixed;
  int entropy_count = 64;
  std::optional<double> slow_path_factor;
  std::optional<Duration> retire_time;
  bool receiver_credits = false;

  bool operator==(const TransportSettings&) const = default;
};
void declare_params(Params& params, TransportSettings& transport);

}  // namespace fabricast::inline scenario
