#include "formats/counters/snapshot_pairs.hpp"

#include <algorithm>
#include <cctype>
#include <format>
#include <tuple>

#include "base/strings.hpp"

namespace fabricast::formats {
namespace {

enum class SnapshotPhase { Earlier, Unspecified, Later };

/// A parsed snapshot file name. For "run3/leaf1-before.txt", `phase` is Earlier and `base_name` is
/// "run3/leaf1-.txt".
struct SnapshotFileName {
  SnapshotPhase phase = SnapshotPhase::Unspecified;
  std::string base_name;
};

SnapshotPhase parse_snapshot_phase(std::string_view token) {
  for (const std::string_view earlier : {"before", "pre", "start", "begin", "old", "first"}) {
    if (is_same_name(token, earlier)) return SnapshotPhase::Earlier;
  }
  for (const std::string_view later : {"after", "post", "end", "stop", "new", "second", "last"}) {
    if (is_same_name(token, later)) return SnapshotPhase::Later;
  }
  return SnapshotPhase::Unspecified;
}

std::string strip_timestamps(std::string name) {
  constexpr const char* kDigits = "0123456789";
  for (auto start = name.find_first_of(kDigits); start != std::string::npos;
       start = name.find_first_of(kDigits, start)) {
    const std::size_t length = std::min(name.size(), name.find_first_not_of(kDigits, start)) - start;
    if (length >= 6) {
      name.erase(start, length);
    } else {
      start += length;
    }
  }
  return name;
}

/// Splits `file` into its phase and base name. Uses the last phase keyword in the path, because a parent
/// directory name may contain an unrelated one.
SnapshotFileName parse_snapshot_file_name(const std::string& file) {
  SnapshotFileName name;
  for (std::size_t start = 0, end = 0; start < file.size(); start = end + 1) {
    for (end = start; end < file.size() && std::isalpha(static_cast<unsigned char>(file[end])) != 0;) ++end;
    if (const SnapshotPhase phase = parse_snapshot_phase(file.substr(start, end - start));
        phase != SnapshotPhase::Unspecified)
      name = {phase, strip_timestamps(file.substr(0, start) + file.substr(end))};
  }
  return name;
}

std::string extract_snapshot_node_name(std::string base_name) {
  base_name.erase(0, base_name.rfind('/') + 1);
  base_name.erase(std::min(base_name.size(), base_name.rfind('.')));
  base_name.erase(base_name.find_last_not_of("-_. ") + 1);
  return base_name.erase(0, base_name.find_first_not_of("-_. "));
}

using SnapshotGroup = std::vector<const CounterSnapshot*>;

/// Names each unnamed NIC in `snapshots` "NIC i of n". A shell loop over ethtool -S prints one unnamed block
/// per NIC, and these names pair the blocks of two files with equal block counts.
void number_unnamed_devices(std::vector<CounterSnapshot>& snapshots) {
  std::map<std::tuple<std::string, std::string, std::string>, std::vector<CounterSnapshot*>> blocks;
  for (CounterSnapshot& snapshot : snapshots) {
    if (snapshot.source == CounterSource::Nic && snapshot.device.empty())
      blocks[{snapshot.tool_name, snapshot.host, snapshot.location.file}].push_back(&snapshot);
  }
  for (const auto& [key, file_snapshots] : blocks) {
    const bool has_phase = parse_snapshot_file_name(std::get<2>(key)).phase != SnapshotPhase::Unspecified;
    if (file_snapshots.size() < 2 || (file_snapshots.size() == 2 && !has_phase)) continue;
    for (std::size_t index = 0; index < file_snapshots.size(); ++index)
      file_snapshots[index]->device = std::format("NIC {} of {}", index + 1, file_snapshots.size());
  }
}

class SnapshotPairer {
 public:
  explicit SnapshotPairer(Warnings& warnings) : warnings_(warnings) {}

  /// Pairs the snapshots in `group`, which must all have the same tool, host and device.
  void pair_group(const SnapshotGroup& group) {
    std::map<std::string, SnapshotGroup> by_base_name;
    SnapshotGroup unphased;
    for (const CounterSnapshot* snapshot : group) {
      const SnapshotFileName name = parse_snapshot_file_name(snapshot->location.file);
      (name.phase == SnapshotPhase::Unspecified ? unphased : by_base_name[name.base_name])
          .push_back(snapshot);
    }
    for (auto& [base_name, phased] : by_base_name) {
      std::ranges::stable_sort(phased, {}, get_snapshot_phase);
      if (get_snapshot_phase(phased.front()) == get_snapshot_phase(phased.back())) {
        unphased.append_range(phased);
      } else {
        pair_by_phase(phased, base_name);
      }
    }
    pair_without_phase(unphased);
  }

  std::vector<SnapshotPair> release_pairs() { return std::move(pairs_); }

 private:
  static SnapshotPhase get_snapshot_phase(const CounterSnapshot* snapshot) {
    return parse_snapshot_file_name(snapshot->location.file).phase;
  }

  /// Pairs each Earlier snapshot in `group` with the Later one at the same index. Several snapshots per file
  /// are treated as different hosts whose names were not recognized.
  void pair_by_phase(const SnapshotGroup& group, const std::string& base_name) {
    const auto pair_count =
        static_cast<std::size_t>(std::ranges::count(group, SnapshotPhase::Earlier, get_snapshot_phase));
    if (group.size() != 2 * pair_count) {
      return warnings_.add(
          {group.back()->location.file},
          std::format("skipped {} of {}, because the earlier file has {}",
                      format_count(static_cast<std::int64_t>(group.size() - pair_count), "snapshot"),
                      group.back()->tool_name, pair_count));
    }
    for (std::size_t index = 0; index < pair_count; ++index) {
      add_pair(group[index], group[pair_count + index], true, base_name);
      if (pair_count > 1) pairs_.back().node_name += std::format(" ({} of {})", index + 1, pair_count);
    }
  }

  /// Returns true if `snapshot` has a host name other than "sonic", the default of every SONiC switch.
  static bool has_host_name(const CounterSnapshot& snapshot) {
    return !snapshot.host.empty() && snapshot.host != "sonic";
  }

  void pair_without_phase(const SnapshotGroup& group) {
    std::map<std::string, SnapshotGroup> by_file;
    for (const CounterSnapshot* snapshot : group) by_file[snapshot->location.file].push_back(snapshot);
    SnapshotGroup unpaired;
    for (const CounterSnapshot* snapshot : group) {
      const SnapshotGroup& file_snapshots = by_file[snapshot->location.file];
      if (file_snapshots.size() == 1) unpaired.push_back(snapshot);
      // Without a host name, two blocks in one file may come from different hosts, so their order is unknown.
      if (file_snapshots.size() > 1 && snapshot == file_snapshots.front())
        add_pair(snapshot, file_snapshots.back(), has_host_name(*snapshot), snapshot->location.file);
    }
    const bool is_same_phase = unpaired.size() == 2 &&
                               get_snapshot_phase(unpaired[0]) == get_snapshot_phase(unpaired[1]) &&
                               get_snapshot_phase(unpaired[0]) != SnapshotPhase::Unspecified;
    if (unpaired.size() == 2 && !is_same_phase) {
      std::ranges::stable_sort(unpaired, {}, get_snapshot_phase);
      return add_pair(unpaired[0], unpaired[1], false, "");
    }
    for (const CounterSnapshot* snapshot : unpaired) {
      if (snapshot->is_relative_to_clear) {
        add_pair(nullptr, snapshot, true, snapshot->location.file);
      } else {
        warnings_.add(
            {snapshot->location.file},
            std::format("skipped an unpaired snapshot of {}, because totals since boot do not describe one "
                        "run; name the two files as in leaf1-before.txt and leaf1-after.txt",
                        snapshot->tool_name));
      }
    }
  }

  void add_pair(const CounterSnapshot* earlier, const CounterSnapshot* later, bool is_order_known,
                const std::string& base_name) {
    pairs_.push_back({earlier, later, is_order_known,
                      has_host_name(*later) ? later->host : extract_snapshot_node_name(base_name)});
  }

  Warnings& warnings_;
  std::vector<SnapshotPair> pairs_;
};

}  // namespace

std::vector<SnapshotPair> pair_snapshots(std::vector<CounterSnapshot>& snapshots, Warnings& warnings) {
  number_unnamed_devices(snapshots);
  std::map<std::tuple<std::string, std::string, std::string>, SnapshotGroup> groups;
  for (const CounterSnapshot& snapshot : snapshots)
    groups[{snapshot.tool_name, snapshot.host, snapshot.device}].push_back(&snapshot);
  SnapshotPairer pairer(warnings);
  for (const auto& [key, group] : groups) pairer.pair_group(group);
  return pairer.release_pairs();
}

}  // namespace fabricast::formats
