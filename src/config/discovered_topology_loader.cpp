#include "config/discovered_topology_loader.hpp"

#include <algorithm>
#include <format>

#include "base/quantity_format.hpp"
#include "base/strings.hpp"
#include "config/cluster_loader.hpp"
#include "formats/topology/host_list.hpp"
#include "formats/topology/slurm_inference.hpp"

namespace fabricast::config {
namespace {

/// True if every job is a traffic job, which requires no GPU model.
bool has_only_traffic_jobs(const RawConfig& merged_config) {
  bool has_traffic_job = false;
  for (const Section& job : merged_config.sections) {
    if (job.kind != "job") continue;
    const std::string kind = job.get_text("kind");
    if (job.find("model") != nullptr || (!kind.empty() && !is_same_name(kind, "traffic"))) return false;
    has_traffic_job = has_traffic_job || !kind.empty();
  }
  return has_traffic_job;
}

Server build_configured_server(Section cluster, const Location& file, Catalog& catalog) {
  cluster.set({"gpus", {std::string("1"), file}});
  if (cluster.find("gpu") == nullptr) cluster.set({"gpu", {std::string(kDefaultGpuName), file}});
  Warnings ignored_warnings;
  return build_cluster(std::move(cluster), nullptr, catalog, ignored_warnings).server;
}

std::string format_slurm_assumption(const formats::DiscoveredTopology& slurm_topology,
                                    const TopologyDescription& description) {
  return std::format(
      "a Slurm topology has no link rates or cable counts, so all links are {} (nic_rate), each of {} has {} "
      "(nics_per_node), and uplinks equal downlinks divided by oversubscription{}",
      format_bit_rate(description.host_rate), format_count(description.server_count, "node"),
      format_count(description.nics_per_server, "NIC"),
      slurm_topology.has_blocks ? "; one switch joins the blocks" : "");
}

}  // namespace

TopologyDescription resolve_discovered_topology(const formats::DiscoveredTopology& discovered,
                                                const NetworkSettings& network, RawConfig& merged_config,
                                                Catalog& catalog, Warnings& warnings) {
  const Location file{discovered.path};
  Section& cluster = merged_config.get_or_add_section("cluster", "", file);
  const Server server = build_configured_server(cluster, file, catalog);
  const bool has_servers = has_server_keys(cluster) || !has_only_traffic_jobs(merged_config);
  formats::TopologyImportHints hints{.default_link_rate = server.nic_rate,
                                     .oversubscription = network.oversubscription,
                                     .server_name_patterns = formats::expand_host_list(
                                         network.server_host_list, network.origins.get_location("servers")),
                                     .servers_location = network.origins.get_location("servers")};
  if (has_servers) hints.default_nic_count = std::max(1, server.nics_per_node);
  if (server.origins.is_user_specified("nics_per_node")) hints.nics_per_server = hints.default_nic_count;

  formats::TopologyImportResult imported =
      discovered.is_slurm_tree
          ? formats::import_discovered_topology(formats::infer_slurm_cabling(discovered, hints), hints)
          : formats::import_discovered_topology(discovered, hints);
  if (imported.ambiguity_error) throw InputError(*imported.ambiguity_error);
  if (discovered.is_slurm_tree)
    imported.assumptions.push_back(format_slurm_assumption(discovered, imported.description));
  const auto set_default = [&](const char* key, const std::string& value, const char* reason) {
    return has_servers && cluster.set_default(key, {value, file}, reason);
  };
  set_default("nics_per_node", std::to_string(imported.description.nics_per_server),
              "counted in the topology file");
  if (set_default("gpu", kDefaultGpuName, "the topology file names no GPU")) {
    imported.assumptions.push_back(
        std::format("no GPU is named, so each server has {} x {}; set gpu and gpus_per_node in [cluster]",
                    server.gpus_per_node, kDefaultGpuName));
  }
  for (const std::string& omission : imported.omissions) warnings.add(file, omission);
  for (const std::string& assumption : imported.assumptions) warnings.add(file, assumption);
  return std::move(imported.description);
}

}  // namespace fabricast::config
