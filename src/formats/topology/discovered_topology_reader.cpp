#include "formats/topology/discovered_topology_reader.hpp"

#include <algorithm>
#include <array>
#include <format>
#include <set>
#include <tuple>

#include "formats/text/tokenizer.hpp"
#include "formats/topology/cabling_csv.hpp"
#include "formats/topology/forwarding_dump.hpp"
#include "formats/topology/iblinkinfo.hpp"
#include "formats/topology/ibnetdiscover.hpp"
#include "formats/topology/lldp_cables.hpp"
#include "formats/topology/slurm_topology.hpp"

namespace fabricast::formats {
namespace {

constexpr std::string_view kNodeRecordFormat = "ibnetdiscover dump";
constexpr std::string_view kPortListFormat = "ibnetdiscover port list";
constexpr std::string_view kLinkInfoFormat = "iblinkinfo dump";
constexpr std::string_view kSlurmFormat = "Slurm topology";
constexpr std::string_view kLldpFormat = "LLDP neighbours";
constexpr std::string_view kCablingPlanFormat = "cabling plan";

/// Returns the name of the format that `line` matches; empty if none does.
std::string_view detect_topology_line_format(std::string_view line, int line_number) {
  if (is_node_record_header(line)) return kNodeRecordFormat;
  if (is_port_line(line)) return kPortListFormat;
  if (is_link_info_line(line)) return kLinkInfoFormat;
  if (is_slurm_line(line)) return kSlurmFormat;
  if (is_neighbour_line(line)) return kLldpFormat;
  return line_number <= kMaxCablingPreambleLines && is_cabling_header(line) ? kCablingPlanFormat : "";
}

/// Clears `host` and `name` of all devices whose host name is shared by multiple servers. Servers installed
/// from one image may have the same name, which is detected as a duplicate (host, adapter, port) tuple.
void clear_duplicate_host_names(DiscoveredTopology& topology) {
  std::map<std::tuple<std::string, std::string, std::string>, int> adapters;
  std::set<std::string> duplicate_hosts;
  for (const DiscoveredCable& cable : topology.cables) {
    for (const CableEndpoint* endpoint : {&cable.a, &cable.b}) {
      const DiscoveredDevice& device = topology.devices[endpoint->device];
      if (device.host.empty() || device.name.empty()) continue;
      const auto entry =
          adapters.try_emplace({device.host, device.name, endpoint->port}, endpoint->device).first;
      if (entry->second != endpoint->device) duplicate_hosts.insert(device.host);
    }
  }
  for (DiscoveredDevice& device : topology.devices) {
    if (duplicate_hosts.contains(device.host)) device.host = device.name = "";
  }
}

}  // namespace

bool DiscoveredTopologyReader::read_file_text(std::string_view text, const std::string& file) {
  std::string_view format;
  bool has_tables = false;
  for_each_line(text, [&](std::string_view line, int line_number) {
    if (format.empty()) format = detect_topology_line_format(line, line_number);
    has_tables = has_tables || is_forwarding_table_header(line);
  });
  if (has_tables) topology_.forwarding_tables.append_range(read_forwarding_tables(text, file));
  if (!format.empty()) read_cables(text, file, format);
  if (!has_tables && format.empty()) return false;
  topology_.files.push_back(file);
  return true;
}

void DiscoveredTopologyReader::read_cables(std::string_view text, const std::string& file,
                                           std::string_view format) {
  if (!topology_.format.empty() && topology_.format != format) {
    throw InputError({file},
                     std::format("the cables are listed twice: here ({}) and in an earlier file ({})", format,
                                 topology_.format),
                     "provide the files of one tool, and forwarding tables if there are any");
  }
  topology_.format = format;
  topology_.lists_both_ends =
      format == kNodeRecordFormat || format == kPortListFormat || format == kLinkInfoFormat;
  if (format == kNodeRecordFormat) read_node_records(text, file, builder_);
  if (format == kPortListFormat) read_port_lines(text, file, builder_);
  if (format == kLinkInfoFormat) read_link_info(text, file, builder_);
  if (format == kSlurmFormat) read_slurm_topology(text, file, builder_, warnings_);
  if (format == kLldpFormat) neighbour_tables_.append_range(read_neighbour_tables(text, file));
  if (format == kCablingPlanFormat) connections_.append_range(read_cabling_csv(text, file, warnings_));
}

DiscoveredTopology DiscoveredTopologyReader::build_topology() {
  if (!neighbour_tables_.empty())
    connections_ = merge_neighbour_tables(std::move(neighbour_tables_), warnings_);
  add_port_connections(connections_, builder_, warnings_);
  if (topology_.cables.empty() && !topology_.format.empty()) {
    throw InputError(
        {topology_.path}, std::format("no link is listed in the {}", topology_.format),
        "provide the complete file; if it is complete, generate it again on a host whose port is up");
  }
  clear_duplicate_host_names(topology_);
  return std::move(topology_);
}

}  // namespace fabricast::formats
