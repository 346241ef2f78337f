// Cables between named device ports, as listed by LLDP neighbour tables and cabling plans. Neither format
// reliably marks switches, so add_port_connections() infers the device roles.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "formats/topology/discovered_topology.hpp"

namespace fabricast::formats {

enum class DeviceRole { Unknown, Switch, Host };

struct NamedPort {
  std::string device;
  std::string port;
  /// Role declared in the file.
  DeviceRole role = DeviceRole::Unknown;
  /// Fallback role if inference is inconclusive.
  DeviceRole likely_role = DeviceRole::Unknown;
};

struct PortConnection {
  NamedPort a;
  NamedPort b;
  std::optional<Rate> rate;
  Location location;
};

/// Infers the role from keywords in `name`, such as "leaf" and "gpu".
DeviceRole infer_role_from_name(std::string_view name);

/// Adds `connections` to `builder`. Each host port becomes an adapter. Cables on management ports are
/// omitted.
void add_port_connections(const std::vector<PortConnection>& connections, DiscoveredTopologyBuilder& builder,
                          Warnings& warnings);

/// Splits `name` into lower-case runs of letters or digits, also at camelCase boundaries.
std::vector<std::string> tokenize_name(std::string_view name);

}  // namespace fabricast::formats
