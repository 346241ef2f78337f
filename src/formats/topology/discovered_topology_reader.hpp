// Reads the files that describe one real cluster, detecting each file's format by content.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "formats/topology/discovered_topology.hpp"
#include "formats/topology/lldp_tables.hpp"

namespace fabricast::formats {

class DiscoveredTopologyReader {
 public:
  /// `path` identifies the set of input files in error and warning messages.
  DiscoveredTopologyReader(std::string path, Warnings& warnings)
      : topology_{std::move(path)}, warnings_(warnings) {}

  /// Parses `text`, the contents of `file`. Returns false if it has no supported format. Throws InputError if
  /// its cable format differs from that of earlier files.
  bool read_file_text(std::string_view text, const std::string& file);
  /// Returns the topology, which has at least one cable or forwarding table.
  DiscoveredTopology build_topology();

 private:
  void read_cables(std::string_view text, const std::string& file, std::string_view format);

  DiscoveredTopology topology_;
  DiscoveredTopologyBuilder builder_{topology_};
  Warnings& warnings_;
  std::vector<NeighbourTable> neighbour_tables_;
  std::vector<PortConnection> connections_;
};

}  // namespace fabricast::formats
