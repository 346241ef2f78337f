#include "config/network_file_loader.hpp"

#include <algorithm>
#include <format>

#include "base/strings.hpp"
#include "config/discovered_topology_loader.hpp"
#include "formats/topology/network_files.hpp"
#include "scenario/unused_key_checker.hpp"

namespace fabricast::config {
namespace {

/// Resolves the comma-separated `names` to paths. If the unsplit value of the `file` key in `section` is an
/// existing path, returns only that path.
formats::PathList resolve_file_list(const Section& section, const std::vector<std::string>& names) {
  const std::filesystem::path unsplit_path =
      section.find("file")->find_path(section.get_text("file")).value_or("");
  if (std::error_code ignored; std::filesystem::exists(unsplit_path, ignored)) return {unsplit_path};
  formats::PathList paths;
  for (const std::string& name : names) paths.push_back(section.find("file")->get_existing_path(name));
  return paths;
}

/// Converts the host numbers in `list` to NIC indices.
void map_flow_hosts_to_nics(FlowList& list, const Scenario& scenario) {
  const TopologyDescription* description = scenario.network.imported_topology.get();
  const bool needs_renumbering =
      list.uses_node_numbers && description != nullptr && !description->host_numbers.empty();
  const int nic_count = description != nullptr ? description->host_count : scenario.cluster.get_nic_count();
  const auto map_host = [&](int& host, int line) {
    if (needs_renumbering) {
      const auto found = std::ranges::lower_bound(description->host_numbers, host);
      if (found == description->host_numbers.end() || *found != host) {
        throw InputError({list.path, line},
                         std::format("node {} is not a host of {}", host, description->path),
                         "use the node numbers of hosts that have a link in that file");
      }
      host = static_cast<int>(found - description->host_numbers.begin());
    } else if (host >= nic_count) {
      throw InputError({list.path, line},
                       std::format("there is no host {}: {} has {}, counted from 0", host,
                                   description != nullptr ? description->path : "the cluster",
                                   format_count(nic_count, description != nullptr ? "host" : "NIC")),
                       description != nullptr ? "provide the topology that the flow file was generated for"
                                              : "raise gpus in [cluster]");
    }
  };
  for (FlowListEntry& flow : list.flows) {
    map_host(flow.source_host, flow.line_number);
    map_host(flow.destination_host, flow.line_number);
  }
  list.uses_node_numbers = false;
}

}  // namespace

void load_topology_description(NetworkSettings& network, RawConfig& merged_config, Catalog& catalog,
                               Warnings& warnings) {
  const UnusedKeyChecker warn_unused_if(network.origins, warnings);
  warn_unused_if(network.topology_files.empty(), "routing", "network.file is not set");
  if (network.topology_files.empty()) return;
  auto content = formats::read_topology(
      resolve_file_list(*merged_config.find_section("network"), network.topology_files), warnings);
  const auto* discovered = std::get_if<formats::DiscoveredTopology>(&content);
  network.imported_topology = std::make_shared<const TopologyDescription>(
      discovered != nullptr
          ? resolve_discovered_topology(*discovered, network, merged_config, catalog, warnings)
          : std::get<TopologyDescription>(std::move(content)));
  warn_unused_if(true, {"topology", "management_ports", "planes", "sides", "twisted"},
                 "network.file defines the topology");
  warn_unused_if(discovered == nullptr, "servers", "the file names no hosts");
  warn_unused_if(!network.imported_topology->tree_tiers.empty(), "routing",
                 "a regular tree is routed by formula");
  if (discovered != nullptr && discovered->is_slurm_tree) return;
  warn_unused_if(true, "oversubscription", "network.file defines the topology");
  network.oversubscription = {1};
}

void load_traffic(JobSpec& job, const Section& section, const Scenario& scenario, Warnings& warnings) {
  auto& traffic = std::get<TrafficSpec>(job.workload);
  if (section.get_text("file").empty()) {
    if (traffic.pattern && traffic.size) return;
    throw InputError(
        section.location,
        std::format(R"([[job]] with kind = "traffic" has no {})", traffic.pattern ? "size" : "pattern"),
        R"(add lines such as pattern = "permutation" and size = "2MB", or file = "flows.cm")");
  }
  FlowList list =
      formats::read_flow_list(section.find("file")->get_existing_path(section.get_text("file")), warnings);
  map_flow_hosts_to_nics(list, scenario);
  UnusedKeyChecker(job.origins, warnings)(true, {"pattern", "size", "senders", "gpus"},
                                          "the job's file defines the flows");
  traffic = {.file = traffic.file, .flow_list = std::make_shared<const FlowList>(std::move(list))};
  job.gpus.reset();
}

}  // namespace fabricast::config
