// Parses counter output of ethtool, rdma, sysfs, SONiC, perfquery and ibqueryerrors, which may be mixed with
// shell prompts and other text.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"

namespace fabricast::formats {

/// Device type whose counters a tool reports. InfiniBand tools query both switches and adapters.
enum class CounterSource { Nic, Switch, InfiniBand };

/// Values by tool-specific counter name. Holds only counters known to find_counter_definition().
using CounterValues = std::map<std::string, std::uint64_t>;

/// Counters printed by one invocation of one command.
struct CounterSnapshot {
  std::string tool_name;
  CounterSource source = CounterSource::Nic;
  Location location;
  /// Host name from a shell prompt or a parallel-shell prefix; empty if there is neither.
  std::string host;
  /// Device name. Empty for a multi-port table, or if the text lacks the ethtool command line.
  std::string device;
  /// Counters by port name. A single-device snapshot has one entry, with an empty name.
  std::map<std::string, CounterValues> ports;
  /// True if SONiC reports deltas since its counters were last cleared.
  bool is_relative_to_clear = false;
  /// Number of ports that ibqueryerrors checked (it omits zero counts); 0 for other tools.
  int checked_port_count = 0;
};

/// Returns the counter snapshots in `text`, possibly none. Throws InputError for a malformed counter value.
std::vector<CounterSnapshot> parse_counter_snapshots(std::string_view text, const std::string& file);

}  // namespace fabricast::formats
