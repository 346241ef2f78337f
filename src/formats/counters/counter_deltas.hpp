// Computes per-port counter deltas between two snapshots.
#pragma once

#include <optional>

#include "formats/counters/counter_definitions.hpp"
#include "formats/counters/counter_snapshots.hpp"

namespace fabricast::formats {

struct CounterDelta {
  double increase = 0;
  /// Tool-specific name of the counter with the largest increase.
  std::string counter_name;
};

struct PortCounterDeltas {
  CounterSource counter_source = CounterSource::Nic;
  /// Location of the later snapshot.
  Location location;
  /// Server or switch name, from the text or the file name. `node_name` and `port` may be empty.
  std::string node_name;
  std::string port;
  std::string tool_name;
  /// Number of ports represented. Greater than 1 only for the aggregate entry of the ports for which
  /// ibqueryerrors reported no errors.
  int port_count = 1;
  /// Deltas by counter kind. A kind is absent if the tool did not print it or its delta cannot be determined.
  std::map<CounterKind, CounterDelta> deltas;
  /// Priority or queue that sent the most bytes.
  std::optional<int> busiest_class;

  std::optional<double> find_delta(CounterKind kind) const;
  /// Returns the node and port names, such as "node1 eth2".
  std::string format_label() const;
};

/// Pairs `snapshots` and returns the per-port differences between later and earlier values. Omits deltas that
/// cannot be determined, and appends to `warnings` for them.
std::vector<PortCounterDeltas> compute_counter_deltas(std::vector<CounterSnapshot> snapshots,
                                                      Warnings& warnings);

}  // namespace fabricast::formats
