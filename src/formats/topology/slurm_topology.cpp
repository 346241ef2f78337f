#include "formats/topology/slurm_topology.hpp"

#include <algorithm>
#include <format>

#include "base/strings.hpp"
#include "formats/text/tokenizer.hpp"
#include "formats/topology/host_list.hpp"

namespace fabricast::formats {
namespace {

struct SlurmEntry {
  Location location;
  /// Values by lower-case key.
  std::map<std::string, std::string> values;

  std::string get_value(const std::string& key) const { return values.contains(key) ? values.at(key) : ""; }
  std::string get_name() const {
    return get_value(values.contains("switchname") ? "switchname" : "blockname");
  }
};

SlurmEntry parse_slurm_entry(std::string_view line, Location location) {
  SlurmEntry entry{std::move(location)};
  for (line = trim_whitespace(line); !line.empty();) {
    const std::size_t equals = line.find('=');
    const std::string key = to_lower_case(trim_whitespace(line.substr(0, equals)));
    const std::vector<std::string> valid_keys{"switchname", "blockname", "nodes",
                                              "switches",   "linkspeed", "level",
                                              "blockindex", "blocksize", "blocksizes"};
    if (equals == std::string_view::npos || !std::ranges::contains(valid_keys, key)) {
      throw InputError(
          entry.location, std::format("{} is not a switch or block parameter", quote_token(key)),
          "write SwitchName=NAME with Nodes=LIST or Switches=LIST, without spaces inside a list");
    }
    LineScanner scanner(line.substr(equals + 1));
    const auto quoted = scanner.read_enclosed('"', '"');
    entry.values[key] = quoted ? *quoted : scanner.read_token();
    line = trim_whitespace(scanner.get_remainder());
  }
  return entry;
}

/// Parses one entry per logical line of `text`. A trailing backslash continues a line.
std::vector<SlurmEntry> parse_slurm_entries(std::string_view text, const std::string& file,
                                            Warnings& warnings) {
  std::vector<SlurmEntry> entries;
  std::string logical_line;
  for_each_line(text, [&](std::string_view line, int line_number) {
    logical_line += trim_whitespace(line.substr(0, line.find('#')));
    if (logical_line.ends_with('\\')) {
      logical_line.pop_back();
      if (!logical_line.ends_with(',') && !logical_line.ends_with('=')) logical_line += ' ';
      return;
    }
    if (is_slurm_line(logical_line)) {
      entries.push_back(parse_slurm_entry(logical_line, {file, line_number}));
    } else if (LineScanner(logical_line).try_consume("include ")) {
      warnings.add({file, line_number}, "Include is not supported; concatenate the files");
    } else if (contains_any(to_lower_case(logical_line), {"nodes=", "switches="})) {
      throw InputError({file, line_number}, "the list belongs to no switch",
                       "start the line with SwitchName=NAME");
    }
    logical_line.clear();
  });
  if (is_slurm_line(logical_line)) entries.push_back(parse_slurm_entry(logical_line, {file}));
  return entries;
}

}  // namespace

bool is_slurm_line(std::string_view line) {
  LineScanner scanner(line);
  return (scanner.try_consume("switchname") || scanner.try_consume("blockname")) && scanner.try_consume("=");
}

void read_slurm_topology(std::string_view text, const std::string& file, DiscoveredTopologyBuilder& builder,
                         Warnings& warnings) {
  const std::vector<SlurmEntry> entries = parse_slurm_entries(text, file, warnings);
  builder.get_topology().is_slurm_tree = true;
  std::map<std::string, int> switches;
  for (const SlurmEntry& entry : entries) {
    const int device =
        builder.find_or_add_device("switch " + entry.get_name(), {DeviceKind::Switch, entry.get_name()});
    if (!switches.emplace(entry.get_name(), device).second) {
      throw InputError(entry.location, std::format("{} is defined twice", quote_token(entry.get_name())),
                       "join its lists on one line");
    }
    if (entry.values.contains("blockname")) builder.get_topology().has_blocks = true;
  }
  for (const SlurmEntry& entry : entries) {
    const int parent = switches.at(entry.get_name());
    // Name each port by its peer's device index, so that add_cable() deduplicates two switches that list each
    // other.
    const auto add_link = [&](int child) {
      builder.add_cable(
          {{parent, std::to_string(child)}, {child, std::to_string(parent)}, {}, entry.location});
    };
    const std::vector<std::string> children = expand_host_list(entry.get_value("switches"), entry.location);
    for (const std::string& child : children) {
      if (!switches.contains(child)) {
        throw InputError(entry.location, std::format("there is no switch {}", quote_token(child)),
                         "add its SwitchName line, or remove it from the list");
      }
      add_link(switches.at(child));
    }
    // Skip the Nodes of a non-leaf switch in scontrol output (which has a Level key), because it lists all
    // descendants, not only direct children.
    if (!children.empty() && entry.values.contains("level")) continue;
    for (const std::string& node : expand_host_list(entry.get_value("nodes"), entry.location))
      add_link(builder.find_or_add_device("node " + node, {.host = node}));
  }
}

}  // namespace fabricast::formats
