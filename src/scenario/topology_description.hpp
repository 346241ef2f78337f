// Format-independent description of an imported topology.
#pragma once

#include <string>
#include <vector>

#include "base/units.hpp"

namespace fabricast::inline scenario {

/// One tier of a regular tree, including its downlinks.
struct TierDescription {
  /// Downlink and uplink port counts of each switch in the tier.
  int down_port_count = 0;
  int up_port_count = 0;
  /// Parallel links to each child switch.
  int parallel_link_count = 1;
  Rate rate;
  Duration link_latency;
  Duration switch_latency;
};

/// A cable between node indices `node_a` and `node_b`. Hosts are numbered before switches.
struct Cable {
  int node_a = 0;
  int node_b = 0;
  Rate rate;
  Duration delay;
};

/// A regular tree or an arbitrary graph. Each host has one link, to a switch, and can reach every other host.
struct TopologyDescription {
  std::string path;
  /// Name of the file format, such as "htsim topology".
  std::string format_name;
  int host_count = 0;
  /// The most frequent host link rate.
  Rate host_rate;

  /// Tiers from the leaves upward; empty for a graph.
  std::vector<TierDescription> tree_tiers;

  std::vector<Cable> cables;
  /// Node names of a graph: hosts, then switches.
  std::vector<std::string> node_names;
  /// Each host's number in the file, ascending; empty if the file numbers hosts from 0.
  std::vector<int> host_numbers;
  /// False if the file specifies no delays; the fabric's delays then apply.
  bool has_delays = true;

  /// Number of servers in an imported cluster, whose NICs are the first `server_count` x `nics_per_server`
  /// hosts; 0 if the file defines no servers.
  int server_count = 0;
  int nics_per_server = 0;
  /// Server name of each host, possibly empty. The vector is empty if `server_count` is 0.
  std::vector<std::string> host_server_names;
  /// `forwarding_tables[switch][host]` is the index in `cables` of the egress cable, or -1. The outer vector
  /// is empty if no tables were imported; an inner vector is empty if its switch has no imported table.
  std::vector<std::vector<int>> forwarding_tables;
  /// All input files; `path` is their abbreviated name.
  std::vector<std::string> files;

  /// Returns the number of hosts that are server NICs, or `host_count` if `server_count` is 0. Other hosts
  /// are idle unless a flow list references them.
  int count_server_hosts() const { return server_count > 0 ? server_count * nics_per_server : host_count; }
};

}  // namespace fabricast::inline scenario
