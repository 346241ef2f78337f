// Host settings that mlnx_qos does not report: NCCL environment variables, the MTU and the NIC's sysfs files.
#pragma once

#include <map>
#include <set>
#include <span>

#include "design/fabric_edit.hpp"
#include "formats/qos/qos_device.hpp"

namespace fabricast::formats {

/// Maps a DCQCN parameter of NVIDIA NICs, a file under /sys/class/net/PORT/ecn, to a fabric key.
struct DcqcnFile {
  enum class Unit { Count, Fraction, Byte, Microsecond, MegabitPerSecond };

  std::string_view directory;
  std::string_view name;
  std::string_view fabric_key;
  /// Unit of the fabric key's value. That value is `offset` + `scale_factor` * (sysfs value).
  Unit unit = Unit::Count;
  double scale_factor = 1;
  double offset = 0;

  /// Converts the sysfs value `number` to the key's value.
  design::FabricValue to_fabric_value(int number) const;
  /// Converts the key's `value` to the nearest sysfs value.
  int to_sysfs_value(const design::FabricValue& value) const;
};
constexpr auto kDcqcnFiles = std::to_array<DcqcnFile>({
    {"roce_rp", "rpg_ai_rate", "dcqcn_additive", DcqcnFile::Unit::MegabitPerSecond},
    {"roce_rp", "rpg_hai_rate", "dcqcn_hyper", DcqcnFile::Unit::MegabitPerSecond},
    {"roce_rp", "rpg_min_rate", "dcqcn_least_rate", DcqcnFile::Unit::MegabitPerSecond},
    {"roce_rp", "rpg_time_reset", "dcqcn_timer", DcqcnFile::Unit::Microsecond},
    {"roce_rp", "rpg_byte_reset", "dcqcn_byte_counter", DcqcnFile::Unit::Byte, 64},
    {"roce_rp", "rpg_threshold", "dcqcn_fast_steps"},
    {"roce_rp", "rate_reduce_monitor_period", "dcqcn_cut_period", DcqcnFile::Unit::Microsecond},
    {"roce_rp", "dce_tcp_rtt", "dcqcn_alpha_period", DcqcnFile::Unit::Microsecond},
    {"roce_rp", "dce_tcp_g", "dcqcn_gain", DcqcnFile::Unit::Fraction, -1.0 / 1024, 1},
    {"roce_np", "min_time_between_cnps", "dcqcn_notice_gap", DcqcnFile::Unit::Microsecond},
});

/// The last value assigned to each NIC, interface or host, keyed by (input file, NIC, interface or host
/// name).
using PerSourceValues = std::map<std::pair<std::string, std::string>, Located<int>>;

struct HostSettings {
  /// Location of a file that contains NCCL's environment. If set, variables absent from that file are
  /// considered unset.
  std::optional<Location> nccl_file;
  /// Type-of-service bytes: DSCP x 4 + ECN bits. `forced_tos` comes from sysfs and overrides the
  /// application's value.
  OptionalLocated<int> forced_tos;
  OptionalLocated<int> nccl_tos;
  OptionalLocated<int> nccl_control_tos;
  /// Type-of-service byte of connections made through the RDMA connection manager, which NCCL does not use.
  OptionalLocated<int> rdma_cm_tos;
  /// NCCL_IB_SL; on RoCE, the priority in the VLAN tag.
  OptionalLocated<int> nccl_service_level;
  OptionalLocated<int> qp_count;
  OptionalLocated<bool> nccl_rdma_disabled;
  OptionalLocated<int> cnp_dscp;
  OptionalLocated<int> cnp_priority;
  OptionalLocated<Bytes> mtu;
  /// The RoCE MTU, as printed by ibv_devinfo.
  OptionalLocated<Bytes> active_mtu;
  /// Per-priority state: `np_enabled` is true if the NIC sends CNPs for ECN marks (notification point), and
  /// `rp_enabled` is true if it reduces its rate on CNPs (reaction point).
  std::array<OptionalLocated<bool>, kQosPriorityCount> np_enabled;
  std::array<OptionalLocated<bool>, kQosPriorityCount> rp_enabled;
  /// DCQCN values keyed by sysfs file name.
  std::map<std::string_view, Located<int>> dcqcn_parameters;
  /// NCCL variables whose values require shell expansion.
  std::set<std::string, std::less<>> shell_expanded_variables;
  /// Names of the variables NCCL_IB_DISABLE and NCCL_NET, which can disable RDMA, if they are assigned inside
  /// a shell `if`.
  std::set<std::string, std::less<>> conditional_variables;

  // Values per NIC, host or interface, used to identify a host whose setting differs from the cluster-wide
  // value.
  PerSourceValues forced_tos_by_nic;
  PerSourceValues nccl_tos_by_host;
  PerSourceValues mtu_by_interface;
  PerSourceValues active_mtu_by_adapter;
  PerSourceValues ecn_enable_by_path;

  /// Returns true if `nccl_file` is set and `variable` is not in `shell_expanded_variables`. Call only for a
  /// `variable` that has no parsed value.
  bool is_variable_unset(std::string_view variable) const {
    return nccl_file && !shell_expanded_variables.contains(variable);
  }
};

/// Reads the recognized settings in `text`, a script, log or program output, into `host`. Returns false if
/// there are none.
bool read_host_settings(std::string_view text, const std::string& file, HostSettings& host);

/// Sets `host.mtu` and `host.active_mtu` to the minimum over the RoCE interfaces in `devices`. If no
/// interface matches, uses the maximum, assuming that the other interfaces are for management. Call after all
/// files are read.
void select_host_mtus(std::span<const QosDevice> devices, HostSettings& host);

/// Stores `value` of the NCCL variable `name` in `host`. Ignores variables that do not affect RoCE
/// classification or paths.
void set_nccl_variable(std::string_view name, std::string_view value, const Location& source_location,
                       HostSettings& host);

}  // namespace fabricast::formats
