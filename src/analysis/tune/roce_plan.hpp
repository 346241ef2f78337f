// A fabric's settings as switch and NIC parameters, from which device configurations are generated.
#pragma once

#include "design/fabric_edit.hpp"
#include "formats/qos/host_settings.hpp"
#include "scenario/scenario.hpp"

namespace fabricast::tune {

struct RocePlan {
  struct EcnMarking {
    Bytes min_threshold;
    Bytes max_threshold;
    int probability_percent = 100;
  };
  /// Explicit switch buffer parameters. The switch's default buffer profiles apply unless the scenario sets
  /// pause_above, buffer_alpha or headroom.
  struct BufferSettings {
    std::optional<Bytes> pause_above;
    /// alpha = 2^alpha_exponent.
    int alpha_exponent = 0;
    Bytes headroom;
  };
  struct DcqcnSetting {
    formats::DcqcnFile sysfs_file;
    int sysfs_value = 0;
  };

  std::string fabric;
  bool is_pfc_enabled = true;
  int priority = 3;
  int dscp = 26;
  int cnp_priority = 6;
  std::optional<EcnMarking> ecn_marking;
  std::optional<BufferSettings> buffer_settings;
  std::optional<Length> cable_length;
  Duration watchdog_timeout;
  /// Host MTU. Switches use their conventional maximum MTU.
  Bytes mtu;
  int qps = 1;
  LoadBalancing load_balancing = LoadBalancing::Ecmp;
  Duration flowlet_gap;
  std::vector<DcqcnSetting> dcqcn_settings;
  /// The plan as fabric keys and values.
  std::vector<design::FabricEdit> fabric_edits;

  /// True if `dscp` does not map to `priority` by default, where a device uses the three most significant
  /// DSCP bits.
  bool needs_dscp_remap() const { return dscp / formats::kQosPriorityCount != priority; }
  int get_cnp_dscp() const { return cnp_priority * formats::kQosPriorityCount; }
};

/// True if build_roce_plan() accepts `fabric`.
bool supports_roce_plan(const Fabric& fabric);

/// Returns the minimum PFC headroom that `audit` accepts for the link rate and cable length of `scenario` and
/// `fabric`.
Bytes compute_min_pfc_headroom(const Scenario& scenario, const Fabric& fabric);

/// Converts `fabric` to device parameters. Throws InputError unless `fabric` is RoCE with DCQCN or no
/// congestion control. Appends a warning to `warnings` for each value that it changes. CNPs always get a
/// strict-priority class, and PFC a watchdog.
RocePlan build_roce_plan(const Scenario& scenario, Fabric fabric, Warnings& warnings);

}  // namespace fabricast::tune
