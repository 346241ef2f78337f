// Converts the configurations along a path to fabric keys. A fabric has the same settings on every port, so
// each key takes the worst-case value over the ports. A setting that the files do not specify produces no
// key.
#pragma once

#include "design/fabric_edit.hpp"
#include "formats/qos/roce_route.hpp"

namespace fabricast::formats {

/// PFC watchdog timeout if the configuration specifies none; equal to SONiC's default.
constexpr Duration kDefaultPfcWatchdogTimeout = microseconds(200'000);

struct FabricSetting : design::FabricEdit {
  Location location;
};

std::vector<FabricSetting> derive_fabric_settings(const QosPath& path, const RoceRoute& route);

/// Returns true if `qos_class.headroom` is less than the `sufficient_headroom` that
/// compute_required_headroom() returns for `port`. An unknown link rate or cable length is treated as zero.
bool has_insufficient_headroom(const QosPort& port, const QosClass& qos_class);

}  // namespace fabricast::formats
