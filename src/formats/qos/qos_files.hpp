// Reads the configurations along one path from NIC to switch, detecting each format from the file contents.
#pragma once

#include <filesystem>
#include <span>

#include "formats/qos/host_settings.hpp"

namespace fabricast::formats {

struct QosPath {
  /// NICs, then switches, each in file order.
  std::vector<QosDevice> devices;
  HostSettings host;
};

struct QosFileText {
  std::string file_name;
  /// File contents after text normalization.
  std::string text;
};

/// Parses `files` into one QosPath. Consecutive SONiC files with no table in common form one switch. A
/// headroom table applies to the preceding SONiC switch, or else to the next one. Appends the list of
/// supported formats to every InputError.
QosPath parse_qos_path(std::span<const QosFileText> files);
QosPath read_qos_path(std::span<const std::filesystem::path> files);

}  // namespace fabricast::formats
