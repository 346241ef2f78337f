// Fabric specification: the selected mechanisms with their sizes, delays and parts.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/enum_names.hpp"
#include "scenario/goal.hpp"
#include "scenario/host_stack.hpp"
#include "scenario/mechanisms.hpp"
#include "scenario/network.hpp"
#include "scenario/param.hpp"
#include "scenario/part.hpp"
#include "scenario/scheme_settings.hpp"

namespace fabricast::inline scenario {

enum class FlowControl { Credit, Pfc, None };
constexpr auto get_enum_names(FlowControl /*unused*/) {
  using enum FlowControl;
  return make_enum_names<FlowControl>({{Credit, "credit"}, {Pfc, "pfc"}, {None, "none"}});
}

enum class LoadBalancing { Static, Ecmp, Flowlet, Adaptive, Spray };
constexpr auto get_enum_names(LoadBalancing /*unused*/) {
  using enum LoadBalancing;
  return make_enum_names<LoadBalancing>(
      {{Static, "static"}, {Ecmp, "ecmp"}, {Flowlet, "flowlet"}, {Adaptive, "adaptive"}, {Spray, "spray"}});
}

constexpr std::string_view kNoCongestionControl = "none";

enum class Recovery { GoBackN, Selective };
constexpr auto get_enum_names(Recovery /*unused*/) {
  using enum Recovery;
  return make_enum_names<Recovery>({{GoBackN, "go-back-n"}, {Selective, "selective"}});
}

/// The GPUs and NIC rates that a fabric is sold with.
struct Availability {
  std::vector<std::string> supported_gpu_names;
  std::optional<Rate> min_nic_rate;
  std::string unavailable_reason;
};

/// Selects the mechanisms of `fallback_fabric_name` if the fabric's NIC is not in `required_nics`.
struct NicFallback {
  std::vector<std::string> required_nics;
  std::string fallback_fabric_name;
  /// The NIC that triggered the fallback; empty if the fallback is not active.
  std::string triggering_nic;
};

struct Fabric : CatalogEntry {
  FlowControl flow_control = FlowControl::Pfc;
  LoadBalancing load_balancing = LoadBalancing::Ecmp;
  /// Name of an algorithm in the congestion control registry.
  std::string congestion_control{kNoCongestionControl};
  Recovery recovery = Recovery::GoBackN;
  int qps = 1;
  Duration flowlet_gap = microseconds(256);
  bool in_switch_reduction = false;
  Bytes mtu = Bytes(4096);
  Bytes header_size;
  Duration nic_latency;
  Duration hop_latency;
  /// Cable length whose propagation delay is included in `nic_latency` and `hop_latency`. The default of 30 m
  /// is from NVIDIA's SuperPOD.
  Length cable_length_in_latency{30};
  TopologyKind topology = TopologyKind::Rail;
  std::optional<Rate> max_link_rate;
  std::optional<int> address_limit;
  std::optional<Duration> reroute_time;
  std::optional<int> cube_side;
  int spare_cubes = 0;
  bool is_instant = false;
  double model_error = 0.2;
  bool compared_by_default = false;
  std::vector<std::string> part_names;
  std::string nic_name;
  bool is_behaviour_assumed = false;
  Availability availability;
  NicFallback fallback;
  OperationalProfile operational_profile;

  FramingSettings framing;
  SwitchSettings switch_settings;
  TrafficClasses classes;
  TransportSettings transport;
  HostStack host_stack;
  /// Settings by congestion control algorithm name, each in that algorithm's Settings type.
  std::map<std::string, SchemeSettings> congestion_settings;

  /// The catalog entries for `part_names`, in order of preference.
  std::vector<Part> parts;
  /// Modules, cables, managers and licences available to every fabric, searched after `parts`. May be null.
  std::shared_ptr<const std::vector<Part>> common_parts;

  bool is_per_packet_balanced() const {
    return load_balancing == LoadBalancing::Adaptive || load_balancing == LoadBalancing::Spray;
  }
  /// Returns the number of later packets that may arrive before a missing packet is declared lost:
  /// `transport.reorder_limit` if set, otherwise 2048 for selective recovery with per-packet load balancing
  /// and 0 for other fabrics.
  int get_reorder_limit() const {
    return transport.reorder_limit.value_or(recovery == Recovery::Selective && is_per_packet_balanced() ? 2048
                                                                                                        : 0);
  }
  /// Returns `transport.timeout` if set, otherwise 100 us, which approximates the network-dependent default
  /// retransmission timeout.
  Duration estimate_initial_timeout() const { return transport.timeout.value_or(microseconds(100)); }
  /// Returns true if `load_balancing` is Ecmp or Flowlet, which hash each queue pair to a path independently.
  bool uses_path_hashing() const {
    return load_balancing == LoadBalancing::Ecmp || load_balancing == LoadBalancing::Flowlet;
  }

  /// Returns `parts` followed by `common_parts`.
  std::vector<const Part*> get_all_parts() const;
  /// Returns the first part of `kind` that supports `rate`, or null.
  const Part* find_part(PartKind kind, Rate rate) const;
};
/// Declares all fabric keys except those of congestion control, which congestion_registry.hpp adds.
void declare_base_keys(Params& params, Fabric& fabric);

}  // namespace fabricast::inline scenario
