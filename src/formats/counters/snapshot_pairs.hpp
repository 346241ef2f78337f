// Pairs counter snapshots of the same device. Matches by file name as well as by host name, because most
// tools do not print the server or switch name.
#pragma once

#include "formats/counters/counter_snapshots.hpp"

namespace fabricast::formats {

struct SnapshotPair {
  /// The baseline snapshot; null if `later` holds deltas since the counters were cleared.
  const CounterSnapshot* earlier = nullptr;
  const CounterSnapshot* later = nullptr;
  /// True if the order of `earlier` and `later` follows from the file names or from their positions in one
  /// file. Otherwise they are in argument order.
  bool is_order_known = false;
  /// Host name, or else the common part of the file names; may be empty.
  std::string node_name;
};

/// Returns the (earlier, later) pairs of `snapshots`. Assigns numbered names to unnamed devices, and appends
/// to `warnings` for each unpaired snapshot.
std::vector<SnapshotPair> pair_snapshots(std::vector<CounterSnapshot>& snapshots, Warnings& warnings);

}  // namespace fabricast::formats
