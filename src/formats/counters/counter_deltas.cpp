#include "formats/counters/counter_deltas.hpp"

#include <algorithm>
#include <format>

#include "base/strings.hpp"
#include "formats/counters/snapshot_pairs.hpp"

namespace fabricast::formats {
namespace {

/// Counts how many of the counters common to two snapshots increased, decreased or stayed equal.
struct CounterTrend {
  int increased_count = 0;
  int decreased_count = 0;
  /// Number of unsaturated counters that are unchanged and nonzero. A positive count excludes a counter
  /// reset.
  int unchanged_count = 0;

  void add_changes(const CounterValues& earlier, const CounterValues& later) {
    for (const auto& [name, value] : later) {
      const auto previous = earlier.find(name);
      if (previous == earlier.end()) continue;
      increased_count += value > previous->second ? 1 : 0;
      decreased_count += value < previous->second ? 1 : 0;
      unchanged_count +=
          value == previous->second && value > 0 && !find_counter_definition(name)->is_saturated(value) ? 1
                                                                                                        : 0;
    }
  }
};

bool is_traffic_counter(CounterKind kind) { return kind <= CounterKind::ClassBytes; }

/// Sums `deltas` over priorities into `port.deltas`, keeping the largest sum if multiple counters have the
/// same CounterKind. Among switch queues, counts only `port.busiest_class`, which is assumed to carry the
/// job's traffic.
void aggregate_deltas(const std::map<std::string, double>& deltas, PortCounterDeltas& port) {
  double max_delta = 0;
  for (const auto& [name, delta] : deltas) {
    if (find_counter_definition(name)->kind != CounterKind::ClassBytes || delta <= max_delta) continue;
    max_delta = delta;
    port.busiest_class = parse_counter_class(name);
  }
  std::map<const CounterDefinition*, CounterDelta> sums;
  std::map<const CounterDefinition*, double> max_deltas;
  for (const auto& [name, delta] : deltas) {
    const CounterDefinition* definition = find_counter_definition(name);
    if (definition->name_pattern.starts_with("queue") && port.busiest_class &&
        port.busiest_class != parse_counter_class(name))
      continue;
    sums[definition].increase += delta * definition->bytes_per_unit;
    if (delta >= max_deltas[definition])
      std::tie(max_deltas[definition], sums[definition].counter_name) = std::pair(delta, name);
  }
  for (const auto& [definition, sum] : sums) {
    CounterDelta& stored = port.deltas.try_emplace(definition->kind, sum).first->second;
    if (sum.increase > stored.increase) stored = sum;
  }
}

class SnapshotSubtractor {
 public:
  SnapshotSubtractor(SnapshotPair pair, Warnings& warnings) : pair_(std::move(pair)), warnings_(warnings) {}

  void append_port_deltas(std::vector<PortCounterDeltas>& port_deltas) {
    if (pair_.earlier != nullptr && !resolve_snapshot_order()) return;
    const CounterSnapshot& later = *pair_.later;
    for (const auto& [name, values] : later.ports) {
      PortCounterDeltas port = make_empty_deltas(name.empty() ? later.device : name);
      if (const auto earlier = find_baseline_values(name, values))
        aggregate_deltas(compute_deltas(*earlier, values), port);
      if (!port.deltas.empty()) port_deltas.push_back(add_zero_deltas(std::move(port), values));
    }
    if (later.checked_port_count > std::ssize(later.ports)) {
      port_deltas.push_back(add_zero_deltas(make_empty_deltas("other ports")));
      port_deltas.back().port_count = later.checked_port_count - static_cast<int>(later.ports.size());
    }
  }

 private:
  void add_warning(std::string_view message) const { warnings_.add({pair_.later->location.file}, message); }

  PortCounterDeltas make_empty_deltas(std::string port) const {
    // Omit the node name for InfiniBand tools, which report ports of the whole fabric instead of the local
    // host.
    const bool is_remote = pair_.later->source == CounterSource::InfiniBand;
    return {pair_.later->source, pair_.later->location, is_remote ? "" : pair_.node_name, std::move(port),
            pair_.later->tool_name};
  }

  PortCounterDeltas add_zero_deltas(PortCounterDeltas port, const CounterValues& reported = {}) const {
    if (pair_.later->checked_port_count == 0) return port;
    for (const CounterKind kind :
         {CounterKind::CorruptionErrors, CounterKind::Discards, CounterKind::LinkDowns}) {
      const auto is_of_kind = [&](const auto& counter) {
        return find_counter_definition(counter.first)->kind == kind;
      };
      if (std::ranges::none_of(reported, is_of_kind)) port.deltas.try_emplace(kind);
    }
    return port;
  }

  /// Swaps `pair_.earlier` and `pair_.later` if their counter values indicate the reverse order. Returns
  /// false if the snapshots are not comparable.
  bool resolve_snapshot_order() {
    CounterTrend trend;
    for (const auto& [name, values] : pair_.later->ports) {
      if (const auto earlier = pair_.earlier->ports.find(name); earlier != pair_.earlier->ports.end())
        trend.add_changes(earlier->second, values);
    }
    if (trend.decreased_count > 0 && trend.increased_count == 0 && trend.unchanged_count > 0) {
      std::swap(pair_.earlier, pair_.later);
      if (pair_.is_order_known)
        add_warning("the counter values indicate that this is the later snapshot, so it is used as such");
      return true;
    }
    if (pair_.is_order_known || trend.decreased_count * 10 <= trend.increased_count) return true;
    add_warning(std::format(
        "skipped counters that are lower here than in {}: they were cleared, belong to another device, or "
        "were read first; name the two files as in leaf1-before.txt and leaf1-after.txt",
        pair_.earlier->location.file));
    return false;
  }

  /// Returns the values to subtract from `later`, or nullopt if the port's snapshots are not comparable.
  std::optional<CounterValues> find_baseline_values(const std::string& port,
                                                    const CounterValues& later) const {
    CounterValues zeros = later;
    for (auto& [name, value] : zeros) value = 0;
    if (pair_.earlier == nullptr) return zeros;
    const auto port_entry = pair_.earlier->ports.find(port);
    CounterValues earlier = port_entry == pair_.earlier->ports.end() ? CounterValues() : port_entry->second;
    CounterTrend trend;
    trend.add_changes(earlier, later);
    if (trend.decreased_count > 0 && trend.increased_count + trend.unchanged_count == 0) {
      add_warning("counters were cleared after the earlier snapshot, so the deltas start at that reset");
      return zeros;
    }
    if (trend.decreased_count > 1) {
      add_warning(
          "skipped ports on which some counters increased and others decreased: they were cleared, or are "
          "different ports");
      return std::nullopt;
    }
    for (const auto& [name, zero] : zeros) {
      if (pair_.earlier->checked_port_count > 0 && !is_traffic_counter(find_counter_definition(name)->kind))
        earlier.emplace(name, zero);
    }
    return earlier;
  }

  std::map<std::string, double> compute_deltas(const CounterValues& earlier,
                                               const CounterValues& later) const {
    std::map<std::string, double> deltas;
    for (const auto& [name, value] : later) {
      const auto previous = earlier.find(name);
      if (previous == earlier.end()) continue;
      const CounterDefinition& definition = *find_counter_definition(name);
      // Skip a saturated counter if it is unchanged or counts traffic. A saturated error counter is a valid
      // lower bound, but a saturated traffic counter would overstate the error rate.
      if (definition.is_saturated(value) &&
          (value == previous->second || is_traffic_counter(definition.kind))) {
        add_warning(
            std::format("skipped {} where it is saturated; use perfquery -x, or reset it with -R", name));
      } else if (value < previous->second) {
        add_warning(
            std::format("skipped {} where it decreased: it wrapped around, or its line is truncated", name));
      } else {
        deltas[name] = static_cast<double>(value - previous->second);
      }
    }
    return deltas;
  }

  SnapshotPair pair_;
  Warnings& warnings_;
};

}  // namespace

std::optional<double> PortCounterDeltas::find_delta(CounterKind kind) const {
  const auto delta_entry = deltas.find(kind);
  return delta_entry == deltas.end() ? std::nullopt : std::optional(delta_entry->second.increase);
}

std::string PortCounterDeltas::format_label() const {
  const std::string name(trim_whitespace(node_name + " " + port));
  return name.empty() ? "the port" : name;
}

std::vector<PortCounterDeltas> compute_counter_deltas(std::vector<CounterSnapshot> snapshots,
                                                      Warnings& warnings) {
  std::vector<PortCounterDeltas> port_deltas;
  for (SnapshotPair& pair : pair_snapshots(snapshots, warnings))
    SnapshotSubtractor(std::move(pair), warnings).append_port_deltas(port_deltas);
  return port_deltas;
}

}  // namespace fabricast::formats
