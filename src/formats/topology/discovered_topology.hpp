// The topology of a real cluster as its tools report it: devices, cables and forwarding tables, including any
// miscabling. topology_import.hpp converts it to a network that can be simulated.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/error.hpp"
#include "base/units.hpp"

namespace fabricast::formats {

/// Device type. An aggregation node is a switch's in-network reduction engine, which InfiniBand tools list as
/// an adapter.
enum class DeviceKind { Switch, Adapter, AggregationNode, Router };

struct DiscoveredDevice {
  DeviceKind kind = DeviceKind::Adapter;
  /// Switch name, or an adapter's device name on its host. May be empty or not unique.
  std::string name;
  /// Host name of an adapter; empty if unknown.
  std::string host;
  /// InfiniBand GUID and LID; 0 if unknown.
  std::uint64_t guid = 0;
  int lid = 0;
};

/// One end of a cable. Each adapter port has its own GUID and LID.
struct CableEndpoint {
  int device = 0;
  std::string port;
  std::uint64_t guid = 0;
  int lid = 0;
};

struct DiscoveredCable {
  CableEndpoint a;
  CableEndpoint b;
  /// Data rate after line coding.
  std::optional<Rate> rate;
  Location location;
  bool listed_from_both_ends = false;
};

/// The linear forwarding table of one switch.
struct DiscoveredForwardingTable {
  struct Entry {
    int lid = 0;
    int port = 0;
    std::uint64_t guid = 0;
  };

  std::uint64_t guid = 0;
  int lid = 0;
  Location location;
  std::vector<Entry> entries;
};

struct DiscoveredTopology {
  std::string path;
  /// Name of the source format, such as "ibnetdiscover dump".
  std::string format;
  std::vector<DiscoveredDevice> devices;
  /// Deduplicated cables.
  std::vector<DiscoveredCable> cables;
  std::vector<DiscoveredForwardingTable> forwarding_tables;
  std::vector<std::string> files;
  /// Index pairs of cables that use the same port.
  std::vector<std::pair<int, int>> port_conflicts;
  /// True if the format lists each switch-to-switch cable from both ends.
  bool lists_both_ends = false;
  /// True for a Slurm tree, in which a cable represents any number of links, an adapter represents a server,
  /// and DiscoveredCable::a is the parent of DiscoveredCable::b.
  bool is_slurm_tree = false;
  /// True if Slurm blocks are present, represented as unconnected switches.
  bool has_blocks = false;

  bool is_switch(int device) const { return devices[device].kind == DeviceKind::Switch; }
};

/// Builds a DiscoveredTopology from input that may list each device and cable repeatedly.
class DiscoveredTopologyBuilder {
 public:
  explicit DiscoveredTopologyBuilder(DiscoveredTopology& topology) : topology_(topology) {}

  DiscoveredTopology& get_topology() { return topology_; }
  /// Returns the index of the device identified by `key`, adding `device` if the key is new.
  int find_or_add_device(const std::string& key, DiscoveredDevice device);
  /// Adds `cable`. If it is a duplicate, merges its GUIDs, LIDs and rate into the existing cable instead.
  void add_cable(DiscoveredCable cable);

 private:
  DiscoveredTopology& topology_;
  std::unordered_map<std::string, int> device_indices_;
  /// Cable indices by (device, port).
  std::multimap<std::pair<int, std::string>, int> cables_by_port_;
};

}  // namespace fabricast::formats
