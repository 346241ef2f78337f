// The configuration changes that correct an audit finding, independent of any vendor's syntax.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "formats/qos/roce_route.hpp"

namespace fabricast::audit {

enum class FixKind {
  Classify,
  TrustDscp,
  Pfc,
  Ecn,
  Thresholds,
  Headroom,
  CableLength,
  StrictPriority,
  Mtu,
  Watchdog
};

/// Parameters of a fix command other than the port and the QoS class.
struct FixParams {
  int dscp = 0;
  Bytes low_bytes;
  Bytes high_bytes;
  Length cable_length;
};

struct DeviceChange {
  FixKind kind = FixKind::Classify;
  /// Points into the audited QosPath.
  formats::RoceHop hop;
  formats::QosClass qos_class;
  FixParams params;
};

/// The correction for an AuditFinding. If all members are empty, the fix is derived from
/// AuditFinding::detail.
struct AuditFix {
  /// Device changes that must all be applied to correct the finding.
  std::vector<DeviceChange> changes;
  /// The fix in the vendor's syntax, if the configuration parser supplied one. Takes precedence over
  /// `changes`.
  std::string vendor_fix_text;
  /// Host-side alternatives to `changes`: mark packets with `host_dscp`, or with the priority of
  /// `host_class`.
  std::optional<int> host_dscp;
  const formats::QosClass* host_class = nullptr;
};

inline AuditFix make_fix(FixKind kind, const formats::RoceHop& hop, const formats::QosClass& qos_class = {},
                         const FixParams& params = {}) {
  return {{{kind, hop, qos_class, params}}};
}

/// Returns a fix that holds only `vendor_text` if that is non-empty, and otherwise `fix`.
inline AuditFix prefer_vendor_fix(const std::string& vendor_text, AuditFix fix = {}) {
  return vendor_text.empty() ? std::move(fix) : AuditFix{.vendor_fix_text = vendor_text};
}

}  // namespace fabricast::audit
