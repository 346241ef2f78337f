#include "formats/topology/network_files.hpp"

#include <algorithm>
#include <format>

#include "base/strings.hpp"
#include "formats/text/text_file.hpp"
#include "formats/topology/discovered_topology_reader.hpp"
#include "formats/topology/host_list.hpp"
#include "formats/topology/htsim_matrix.hpp"
#include "formats/topology/htsim_topology.hpp"
#include "formats/topology/ns3_flows.hpp"
#include "formats/topology/ns3_topology.hpp"

namespace fabricast::formats {
namespace {

constexpr Bytes kMaxNetworkFileSize = mebibytes(512);

enum class NetworkFormat { Unknown, HtsimTopology, HtsimMatrix, Ns3Topology, Ns3Flows };

/// Detects the htsim and ns-3 formats from their headers. `reader` must be positioned on the first line.
NetworkFormat detect_network_format(TokenReader reader) {
  if (const TokenList& first = reader.get_tokens(); parse_bounded_count(first.front(), kMaxLoggedBytes)) {
    if (first.size() == 1) return NetworkFormat::Ns3Flows;
    const bool has_counts = first.size() >= 3 && parse_bounded_count(first[2], kMaxLoggedBytes);
    const bool has_gpu_name = first.size() >= 6 && !parse_decimal_number(first[5]);
    return has_counts && (first.size() == 3 || has_gpu_name) ? NetworkFormat::Ns3Topology
                                                             : NetworkFormat::Unknown;
  }
  // Skip the Nodes line, with which both htsim formats start.
  while (is_keyword(reader.get_tokens().front(), "nodes")) {
    if (!reader.read_next_line()) return NetworkFormat::Unknown;
  }
  const std::string_view token = reader.get_tokens().front();
  if (is_keyword(token, "tiers") || is_keyword(token, "podsize") || is_keyword(token, "tier"))
    return NetworkFormat::HtsimTopology;
  const bool is_matrix = is_keyword(token, "connections") || is_keyword(token, "triggers") ||
                         is_keyword(token, "failures") || token.contains("->");
  return is_matrix ? NetworkFormat::HtsimMatrix : NetworkFormat::Unknown;
}

FlowList validate_flow_list(FlowList list) {
  if (list.flows.empty()) throw InputError({list.path}, "the file lists no flows", "add a flow");
  for (const FlowListEntry& flow : list.flows) {
    if (flow.source_host != flow.destination_host) continue;
    throw InputError({list.path, flow.line_number}, std::format("host {} sends to itself", flow.source_host),
                     "remove the flow, which would not cross the fabric");
  }
  return list;
}

TopologyDescription record_source_file(TopologyDescription description) {
  description.files = {description.path};
  return description;
}

NetworkFile read_network_file(const std::filesystem::path& path, std::string_view expected_content,
                              Warnings& warnings) {
  const std::string text = read_text_file(path, expected_content, kMaxNetworkFileSize);
  TokenReader reader(text, path.string());
  switch (reader.read_next_line() ? detect_network_format(reader) : NetworkFormat::Unknown) {
    case NetworkFormat::HtsimTopology:
      return record_source_file(read_htsim_topology(reader, warnings));
    case NetworkFormat::HtsimMatrix:
      return validate_flow_list(read_htsim_matrix(reader, warnings));
    case NetworkFormat::Ns3Topology:
      return record_source_file(read_ns3_topology(reader, warnings));
    case NetworkFormat::Ns3Flows:
      return validate_flow_list(read_ns3_flows(reader, warnings));
    case NetworkFormat::Unknown:
      break;
  }
  if (DiscoveredTopologyReader topology_reader(path.string(), warnings);
      topology_reader.read_file_text(text, path.string()))
    return topology_reader.build_topology();
  return UnrecognizedText{text.contains('{')};
}

/// Reads each non-hidden file in `directory`, and warns about unreadable or unrecognized files. Returns false
/// if no file is recognized.
bool read_topology_directory(const std::filesystem::path& directory,
                             DiscoveredTopologyReader& topology_reader, Warnings& warnings) {
  std::vector<std::string> files;
  std::error_code directory_error;
  for (const auto& entry : std::filesystem::directory_iterator(directory, directory_error)) {
    if (entry.is_regular_file(directory_error) && !entry.path().filename().string().starts_with('.'))
      files.push_back(entry.path().string());
  }
  std::ranges::sort(files, is_natural_order_less);
  bool has_recognized_file = false;
  for (const std::string& file : files) {
    std::string text;
    std::string cause = "the format is not recognized";
    try {
      text = read_text_file(file, "a topology dump", kMaxNetworkFileSize);
    } catch (const InputError& error) {
      cause = error.get_cause();
    }
    const bool is_recognized = topology_reader.read_file_text(text, file);
    if (!is_recognized) warnings.add({file}, std::format("skipped: {}", cause));
    has_recognized_file = has_recognized_file || is_recognized;
  }
  return has_recognized_file;
}

}  // namespace

NetworkFile read_network_files(const PathList& paths, std::string_view expected_content, Warnings& warnings) {
  std::error_code ignored_error;
  if (paths.size() == 1 && !is_directory(paths.front(), ignored_error))
    return read_network_file(paths.front(), expected_content, warnings);
  std::string name = paths.front().string();
  if (paths.size() > 1) name += std::format(" and {}", format_count(std::ssize(paths) - 1, "other file"));
  DiscoveredTopologyReader topology_reader(name, warnings);
  for (const std::filesystem::path& path : paths) {
    if (is_directory(path, ignored_error)) {
      if (read_topology_directory(path, topology_reader, warnings)) continue;
      throw InputError({path.string()}, "the directory has no recognized topology file",
                       std::string(kTopologyFormatsHint));
    }
    if (topology_reader.read_file_text(read_text_file(path, expected_content, kMaxNetworkFileSize),
                                       path.string()))
      continue;
    throw InputError({path.string()},
                     "the file is not a dump of a real cluster, and only such dumps can be combined",
                     "provide this file alone");
  }
  return topology_reader.build_topology();
}

std::variant<TopologyDescription, DiscoveredTopology> read_topology(const PathList& paths,
                                                                    Warnings& warnings) {
  auto content = read_network_files(paths, "a topology file", warnings);
  if (auto* description = std::get_if<TopologyDescription>(&content)) return std::move(*description);
  if (auto* discovered = std::get_if<DiscoveredTopology>(&content)) return std::move(*discovered);
  const Location location{paths.front().string()};
  if (std::holds_alternative<FlowList>(content)) {
    throw InputError(location, "this is a list of flows, not a topology",
                     R"(give it as the file of a [[job]] with kind = "traffic")");
  }
  throw InputError(location, "the topology format is not recognized", std::string(kTopologyFormatsHint));
}

FlowList read_flow_list(const std::filesystem::path& path, Warnings& warnings) {
  auto content = read_network_file(path, "a file of flows", warnings);
  if (auto* list = std::get_if<FlowList>(&content)) return std::move(*list);
  if (!std::holds_alternative<UnrecognizedText>(content))
    throw InputError({path.string()}, "this is a topology, not a list of flows",
                     "use it as file in [network]");
  throw InputError({path.string()}, "the flow file format is not recognized",
                   "provide an htsim connection matrix, which starts with Nodes and Connections, or an ns-3 "
                   "flow file, which starts with the flow count");
}

}  // namespace fabricast::formats
