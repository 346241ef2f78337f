// Parsing shared by NX-OS and EOS: command blocks, class maps and ports that inherit from a port channel.
#pragma once

#include "formats/qos/config_lines.hpp"

namespace fabricast::formats {

/// Parses `text` into statements, each a command prefixed by its normalized block header, such as "interface
/// PORT", "class-map TYPE NAME", "policy-map TYPE NAME class CLASS", "qos profile NAME tx-queue N" or
/// "access-list NAME". Indentation is optional, so `text` may be a CLI session log. A `no` command removes
/// the earlier commands that it negates.
ConfigLines parse_block_config(std::string_view text, const std::string& file);

struct BlockPort {
  std::string name;
  ConfigLocation location;
  /// Commands of the port profile, the port and its port channel, in that order.
  ConfigLines lines;
};
/// Returns Ethernet ports that are not shut down, and port channels whose members are not in the file.
std::vector<BlockPort> collect_block_ports(const ConfigLines& config);

/// Returns the MTU, keyed by VLAN ID, of each VLAN interface in `config` that has an IP address. If
/// `is_full_config` is true, an unspecified MTU defaults to 1,500 bytes.
std::map<int, Located<Bytes>> read_block_vlan_mtus(const ConfigLines& config, bool is_full_config);
std::optional<int> find_block_access_vlan(const ConfigLines& port);

/// Returns the port's role signature: the sorted commands in `lines`, excluding QoS commands and per-port
/// values such as addresses.
std::string format_block_port_role(const ConfigLines& lines);

/// Ingress classification defined by a policy map of type qos.
struct PolicyClassification {
  std::array<OptionalLocated<int>, kDscpValueCount> class_by_dscp;
  std::array<OptionalLocated<int>, kQosPriorityCount> class_by_pcp;
  /// Class assigned by class-default.
  OptionalLocated<int> default_class;
  OptionalLocated<bool> matches_dscp;
  OptionalLocated<bool> matches_pcp;
  /// False if a referenced class map or access list is not in the file.
  bool is_complete = true;
};

class PolicyReader {
 public:
  /// `set_command` is the policy-map command that assigns a traffic class, such as "set qos-group".
  PolicyReader(const ConfigLines& config, std::string_view set_command, QosDevice& device);

  PolicyClassification read_policy(const ConfigLines& policy);

 private:
  void apply_match_rule(const ConfigLine& rule, int target_class, PolicyClassification& classes);
  void apply_access_list(const ConfigLine& name, int target_class, PolicyClassification& classes);

  ConfigLines class_maps_;
  ConfigLines access_lists_;
  std::string_view set_class_command_;
  QosDevice& device_;
};

/// Parses a `random-detect` command; returns nullopt if it has no thresholds.
OptionalLocated<EcnMarkingCurve> parse_random_detect_curve(const ConfigLine& command);

QosDevice read_nxos_config(const ConfigLines& config, const std::string& file);
QosDevice read_eos_config(const ConfigLines& config, const std::string& file);

}  // namespace fabricast::formats
