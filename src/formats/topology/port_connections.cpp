#include "formats/topology/port_connections.hpp"

#include <algorithm>
#include <cctype>
#include <format>
#include <map>

#include "base/strings.hpp"
#include "formats/text/tokenizer.hpp"

namespace fabricast::formats {
namespace {

bool is_any_of_keywords(std::string_view token, std::initializer_list<std::string_view> keywords) {
  return std::ranges::contains(keywords, token);
}

bool is_switch_name(std::string_view name) {
  return std::ranges::any_of(tokenize_name(name), [](const std::string& token) {
    return contains_any(token, {"leaf", "spine", "switch"}) ||
           is_any_of_keywords(token, {"sw", "tor", "core", "agg", "router", "lf", "ssw", "rsw", "fsw"});
  });
}

/// Infers the role from the name of `port`: switch operating systems and Linux hosts use different naming
/// schemes.
DeviceRole infer_role_from_port(std::string_view port) {
  const std::string name = to_lower_case(port);
  const std::string prefix = name.substr(0, name.find_first_of("0123456789-_ "));
  if (is_any_of_keywords(prefix, {"ethernet", "swp", "etp", "et", "xe"}) || prefix.ends_with("gige") ||
      (prefix == "eth" && name.contains('/')))
    return DeviceRole::Switch;
  const bool is_linux_interface =
      is_any_of_keywords(prefix, {"ens", "enp", "eno", "enx", "mlx", "ib", "ibp", "ibs", "hca", "nic", "rdma",
                                  "roce", "rocep", "bond", "rail", "gpu"});
  return is_linux_interface ? DeviceRole::Host : DeviceRole::Unknown;
}

bool is_management_port(std::string_view port) {
  return std::ranges::any_of(tokenize_name(port), [](const std::string& token) {
    return is_any_of_keywords(token,
                              {"mgmt", "management", "bmc", "ipmi", "idrac", "ilo", "oob", "console", "fxp"});
  });
}

/// Indicators of one device's role, in decreasing priority.
struct DeviceRoleHints {
  std::string name;
  Location location;
  DeviceRole declared_role = DeviceRole::Unknown;
  bool has_switch_port = false;
  bool has_host_port = false;
  DeviceRole likely_role = DeviceRole::Unknown;
  /// Peer device name by local port name.
  std::map<std::string, std::string> peers_by_port;

  DeviceRole infer_role() const {
    if (declared_role != DeviceRole::Unknown) return declared_role;
    if (is_switch_name(name) || has_switch_port) return DeviceRole::Switch;
    return has_host_port ? DeviceRole::Host : infer_role_from_name(name);
  }
};

class DeviceRoleResolver {
 public:
  explicit DeviceRoleResolver(const std::vector<PortConnection>& connections) {
    for (const PortConnection& connection : connections) {
      record_port(connection.a, connection.b, connection.location);
      record_port(connection.b, connection.a, connection.location);
    }
    for (const auto& [key, device] : role_hints_by_device_) roles_[key] = device.infer_role();
    // For devices whose role is still Unknown, infer Host from a single cable (unless `likely_role` is
    // Switch), then infer Switch from a peer that is a host.
    for (const auto& [key, device] : role_hints_by_device_) {
      if (roles_[key] == DeviceRole::Unknown && device.peers_by_port.size() == 1 &&
          device.likely_role != DeviceRole::Switch)
        roles_[key] = DeviceRole::Host;
    }
    for (const auto& [key, device] : role_hints_by_device_) {
      if (roles_[key] != DeviceRole::Host) continue;
      for (const auto& [port, peer] : device.peers_by_port) {
        if (roles_[peer] == DeviceRole::Unknown) roles_[peer] = DeviceRole::Switch;
      }
    }
    for (const auto& [key, device] : role_hints_by_device_) {
      if (roles_[key] == DeviceRole::Unknown) roles_[key] = device.likely_role;
      if (roles_[key] != DeviceRole::Unknown) continue;
      throw InputError(
          device.location,
          std::format("cannot determine whether {} is a switch or a server", quote_token(device.name)),
          "add a column for the role of each end, such as 'Source Role' and 'Destination Role', "
          "that holds 'switch' or 'server'");
    }
  }

  bool is_switch(const NamedPort& end) const {
    return roles_.at(to_lower_case(end.device)) == DeviceRole::Switch;
  }
  /// Returns the device name with the capitalization of its first occurrence.
  const std::string& get_device_name(const NamedPort& end) const {
    return role_hints_by_device_.at(to_lower_case(end.device)).name;
  }

 private:
  void record_port(const NamedPort& end, const NamedPort& peer, const Location& location) {
    DeviceRoleHints& device =
        role_hints_by_device_.try_emplace(to_lower_case(end.device), DeviceRoleHints{end.device, location})
            .first->second;
    if (device.declared_role == DeviceRole::Unknown) device.declared_role = end.role;
    if (device.likely_role == DeviceRole::Unknown) device.likely_role = end.likely_role;
    const DeviceRole port_role = infer_role_from_port(end.port);
    device.has_switch_port = device.has_switch_port || port_role == DeviceRole::Switch;
    device.has_host_port = device.has_host_port || port_role == DeviceRole::Host;
    device.peers_by_port[to_lower_case(end.port)] = to_lower_case(peer.device);
  }

  std::map<std::string, DeviceRoleHints> role_hints_by_device_;
  std::map<std::string, DeviceRole> roles_;
};

}  // namespace

std::vector<std::string> tokenize_name(std::string_view name) {
  std::vector<std::string> tokens;
  unsigned char previous = ' ';
  for (const unsigned char character : name) {
    const bool continues_token =
        std::isdigit(character) != 0
            ? std::isdigit(previous) != 0
            : std::isupper(previous) != 0 || (std::islower(previous) != 0 && std::islower(character) != 0);
    if (std::isalnum(character) != 0)
      (continues_token ? tokens.back() : tokens.emplace_back()) += static_cast<char>(std::tolower(character));
    previous = character;
  }
  return tokens;
}

DeviceRole infer_role_from_name(std::string_view name) {
  if (is_switch_name(name)) return DeviceRole::Switch;
  const bool is_host_name = std::ranges::any_of(tokenize_name(name), [](const std::string& token) {
    return contains_any(token,
                        {"node", "host", "server", "gpu", "dgx", "hgx", "compute", "worker", "storage"}) ||
           is_any_of_keywords(token, {"srv", "nic", "hca", "cn", "login", "ufm"});
  });
  return is_host_name ? DeviceRole::Host : DeviceRole::Unknown;
}

void add_port_connections(const std::vector<PortConnection>& connections, DiscoveredTopologyBuilder& builder,
                          Warnings& warnings) {
  std::vector<PortConnection> in_band_connections = connections;
  std::erase_if(in_band_connections, [](const PortConnection& connection) {
    return is_management_port(connection.a.port) || is_management_port(connection.b.port);
  });
  const DeviceRoleResolver roles(in_band_connections);
  std::map<std::string, std::string> canonical_port_names;
  const auto make_endpoint = [&](const NamedPort& end) {
    const std::string& name = roles.get_device_name(end);
    const std::string& port =
        canonical_port_names.try_emplace(to_lower_case(end.port), end.port).first->second;
    const int device = roles.is_switch(end) ? builder.find_or_add_device(name, {DeviceKind::Switch, name})
                                            : builder.find_or_add_device(
                                                  name + '\n' + port, {DeviceKind::Adapter, end.port, name});
    return CableEndpoint{device, port};
  };
  // SONiC and Cumulus call the management port eth0.
  std::erase_if(in_band_connections, [&](const PortConnection& connection) {
    return (connection.a.port == "eth0" && roles.is_switch(connection.a)) ||
           (connection.b.port == "eth0" && roles.is_switch(connection.b));
  });
  for (const PortConnection& connection : in_band_connections)
    builder.add_cable(
        {make_endpoint(connection.a), make_endpoint(connection.b), connection.rate, connection.location});
  if (const std::int64_t omitted_count = std::ssize(connections) - std::ssize(in_band_connections);
      omitted_count > 0)
    warnings.add({builder.get_topology().path},
                 std::format("skipped {} of management ports", format_count(omitted_count, "cable")));
}

}  // namespace fabricast::formats
