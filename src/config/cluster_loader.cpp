#include "config/cluster_loader.hpp"

#include <algorithm>
#include <format>
#include <initializer_list>

#include "base/quantity_format.hpp"
#include "base/strings.hpp"
#include "scenario/unused_key_checker.hpp"

namespace fabricast::config {
namespace {

/// Returns the location of the first of `keys` that the user set, so that the error points to an editable
/// value.
Location find_user_key_location(const Origins& origins, std::initializer_list<std::string_view> keys) {
  const auto* user_key = std::ranges::find_if(keys, [&](auto key) { return origins.is_user_specified(key); });
  return origins.get_location(user_key == keys.end() ? *keys.begin() : *user_key);
}

void validate_gpu(const Gpu& gpu) {
  validate_price_range(gpu, "hourly_cost", gpu.hourly_cost, gpu.hourly_cost_high);
  if (gpu.fp8_peak_flop_rate.has_value() != gpu.fp8_matmul_flop_rate.has_value()) {
    throw InputError(gpu.origins.get_location(gpu.fp8_peak_flop_rate ? "fp8_peak" : "fp8_matmul"),
                     "the GPU has only one of fp8_peak and fp8_matmul", "set both keys");
  }
  const auto validate_matmul = [&](const std::string& format, FlopRate matmul, FlopRate peak) {
    if (matmul <= peak) return;
    throw InputError(find_user_key_location(gpu.origins, {format + "_matmul", format + "_peak"}),
                     std::format("{0}_matmul = {1} is above {0}_peak = {2}", format, format_quantity(matmul),
                                 format_quantity(peak)),
                     "set both keys; the matmul rate is usually 70% to 85% of the peak");
  };
  validate_matmul("bf16", gpu.bf16_matmul_flop_rate, gpu.bf16_peak_flop_rate);
  if (gpu.fp8_peak_flop_rate) validate_matmul("fp8", *gpu.fp8_matmul_flop_rate, *gpu.fp8_peak_flop_rate);
}

int compute_scaled_domain_size(const Server& previous, int gpus_per_node) {
  const int server_count = std::max(1, previous.scaleup_domain / previous.gpus_per_node);
  // Clamp the servers per domain to `server_count`, so that lowering `gpus_per_node` does not add servers,
  // while raising it removes servers.
  return gpus_per_node * std::clamp(previous.scaleup_domain / gpus_per_node, 1, server_count);
}

int compute_scaled_nic_count(const Server& previous, int gpus_per_node) {
  constexpr int kMaxNicsPerNode = 128;
  return std::min(kMaxNicsPerNode,
                  divide_round_up(previous.nics_per_node * gpus_per_node, previous.gpus_per_node));
}

/// Recomputes `scaleup_domain` and `nics_per_node` of `server` if `gpus_per_node` differs from `previous`,
/// and `scaleup_domain` for a PCIe server. Skips keys that `layer` sets.
void update_dependent_keys(Server& server, const Server& previous, const Section& layer) {
  const auto update_key = [&](std::string_view key, int& field, int value, std::string_view source_key) {
    if (layer.find(key) != nullptr || field == value) return;
    field = value;
    server.origins.set_origin(key, {server.origins.get_location(source_key), Provenance::Assumed,
                                    std::format("follows from {}", source_key)});
  };
  if (server.gpus_per_node != previous.gpus_per_node) {
    update_key("scaleup_domain", server.scaleup_domain,
               compute_scaled_domain_size(previous, server.gpus_per_node), "gpus_per_node");
    update_key("nics_per_node", server.nics_per_node,
               compute_scaled_nic_count(previous, server.gpus_per_node), "gpus_per_node");
  }
  if (server.scaleup == ScaleUp::Pcie)
    update_key("scaleup_domain", server.scaleup_domain, server.gpus_per_node, "scaleup");
}

Server build_server(const Value& name, const Section& cluster, Catalog& catalog) {
  const auto entry = catalog.get_entry<Server>(name);
  Server server;
  server.name = entry.name;
  server.description = entry.description;
  Params params;
  declare_params(params, server);
  std::vector<Section> layers = catalog.resolve_layers("server", name);
  layers.push_back(cluster);
  for (const Section& layer : layers) {
    const Server previous = server;
    layer.assign_params(params, server.origins);
    update_dependent_keys(server, previous, layer);
  }
  return server;
}

void validate_server(const Cluster& cluster) {
  const Server& server = cluster.server;
  if (server.scaleup == ScaleUp::Pcie && server.scaleup_domain != server.gpus_per_node) {
    throw InputError(server.origins.get_location("scaleup_domain"),
                     std::format("scaleup_domain = {}, but a PCIe domain is exactly the {} of one server",
                                 server.scaleup_domain, format_count(server.gpus_per_node, "GPU")),
                     "remove scaleup_domain, or choose another scaleup");
  }
  if (server.scaleup_domain % server.gpus_per_node != 0) {
    throw InputError(
        find_user_key_location(server.origins, {"scaleup_domain", "gpus_per_node"}),
        std::format("scaleup_domain = {} is not a multiple of gpus_per_node = {}", server.scaleup_domain,
                    server.gpus_per_node),
        "make scaleup_domain a multiple of gpus_per_node; without NVLink, write scaleup = \"pcie\"");
  }
  if (constexpr int kMaxClusterNics = 4 * kMaxGpus; cluster.get_nic_count() > kMaxClusterNics) {
    throw InputError(server.origins.get_location("nics_per_node"),
                     std::format("the cluster has {} NICs; the limit is {}",
                                 format_integer(cluster.get_nic_count()), format_integer(kMaxClusterNics)),
                     "lower nics_per_node or gpus");
  }
  if (server.nics_per_node == 0 && cluster.get_domain_count() > 1) {
    throw InputError(server.origins.get_location("nics_per_node"),
                     std::format("nics_per_node = 0, but {} do not fit one scale-up domain of {}",
                                 format_count(cluster.gpus, "GPU"), server.scaleup_domain),
                     "set nics_per_node to at least 1");
  }
}

void warn_unused_server_keys(const Server& server, Warnings& warnings) {
  const Origins& origins = server.origins;
  const UnusedKeyChecker warn_unused_if(origins, warnings, " ");
  warn_unused_if(server.scaleup == ScaleUp::Pcie, "scaleup_rate",
                 "with scaleup = \"pcie\"; set pcie_rate instead");
  warn_unused_if(server.gpudirect, "host_rate", "while gpudirect is true");
  const Rate nic_rate_per_gpu = server.nic_rate * server.nics_per_node / server.gpus_per_node;
  if (nic_rate_per_gpu > server.pcie_rate) {
    warnings.add(find_user_key_location(origins, {"nic_rate", "nics_per_node", "pcie_rate", "gpus_per_node"}),
                 std::format("each GPU has {} of NICs, but its PCIe link carries only {} (pcie_rate)",
                             format_quantity(nic_rate_per_gpu), format_quantity(server.pcie_rate)));
  }
}

/// Sets a default for gpus in `section`. If `section` has no server keys, also sets defaults for a
/// single-GPU, single-NIC server and returns true.
bool set_host_defaults(Section& section, const TopologyDescription& description) {
  const auto set_default = [&](const char* key, const std::string& value) {
    section.set_default(key, {value, {description.path}}, "one for each host");
  };
  const bool has_no_server_keys = !has_server_keys(section);
  set_default("gpus", std::to_string(description.host_count));
  if (has_no_server_keys) {
    set_default("gpu", kDefaultGpuName);
    for (const char* key : {"gpus_per_node", "scaleup_domain", "nics_per_node"}) set_default(key, "1");
  }
  return has_no_server_keys;
}

void adapt_cluster_to_hosts(Cluster& cluster, const TopologyDescription& description, Warnings& warnings) {
  Server& server = cluster.server;
  if (server.origins.is_user_specified("nic_rate") && server.nic_rate != description.host_rate) {
    warnings.add(server.origins.get_location("nic_rate"),
                 std::format("nic_rate has no effect: the hosts of {} have links of {}", description.path,
                             format_bit_rate(description.host_rate)));
  }
  server.nic_rate = description.host_rate;
  server.origins.set_origin("nic_rate", {{description.path}, Provenance::Specified, "the topology file"});
  if (cluster.has_only_hosts) server.pcie_rate = std::max(server.pcie_rate, server.nic_rate);
  if (server.nics_per_node == 0 || server.nics_per_node > description.host_count) {
    throw InputError(find_user_key_location(server.origins, {"nics_per_node", "gpus_per_node"}),
                     std::format("a server has {}, but {} has {}", format_count(server.nics_per_node, "NIC"),
                                 description.path, format_count(description.host_count, "host")),
                     "set nics_per_node in [cluster]: each NIC is one host of the file");
  }
  const std::int64_t max_gpu_count =
      std::int64_t{description.count_server_hosts()} / server.nics_per_node * server.gpus_per_node;
  if (!cluster.origins.is_user_specified("gpus"))
    cluster.gpus = static_cast<int>(std::min<std::int64_t>(max_gpu_count, kMaxGpus));
  if (cluster.gpus > max_gpu_count) {
    throw InputError(
        cluster.origins.get_location("gpus"),
        std::format("{} need {}, but {} has only {}", format_count(cluster.gpus, "GPU"),
                    format_count(cluster.get_nic_count(), "NIC"), description.path,
                    format_count(description.count_server_hosts(),
                                 description.server_count > 0 ? "usable adapter" : "host")),
        std::format("lower gpus to {}, or omit it: each NIC needs one endpoint of the file", max_gpu_count));
  }
}

}  // namespace

bool has_server_keys(const Section& section) {
  return !std::ranges::all_of(section.settings, [](const Setting& setting) {
    return is_same_name(setting.key, "gpus") || is_same_name(setting.key, "nic_rate");
  });
}

Cluster build_cluster(Section section, const TopologyDescription* description, Catalog& catalog,
                      Warnings& warnings) {
  Cluster cluster;
  cluster.has_only_hosts = description != nullptr && set_host_defaults(section, *description);
  Params params;
  declare_params(params, cluster);
  std::vector<std::string> known_keys = params.get_names();
  for (std::string& key : get_schema(typeid(Server)).get_key_names()) {
    if (key != "base" && key != "description") known_keys.push_back(std::move(key));
  }
  reject_unknown_keys(section, "[cluster]", known_keys);
  section.assign_params(params, cluster.origins);
  reject_missing_keys(params, cluster.origins, section, "[cluster]");

  cluster.gpu = catalog.get_entry<Gpu>({cluster.gpu_name, cluster.origins.get_location("gpu")});
  validate_gpu(cluster.gpu);
  cluster.library = catalog.get_entry<CollectiveLibraryParams>(
      {cluster.gpu.library_name, cluster.gpu.origins.get_location("library")});
  const Value server =
      cluster.server_name.empty()
          ? Value{cluster.gpu.default_server_name, cluster.gpu.origins.get_location("server")}
          : Value{cluster.server_name, cluster.origins.get_location("server")};
  cluster.server = build_server(server, section, catalog);
  cluster.gpu_name = cluster.gpu.name;
  cluster.server_name = cluster.server.name;
  if (description != nullptr) adapt_cluster_to_hosts(cluster, *description, warnings);
  validate_server(cluster);
  warn_unused_server_keys(cluster.server, warnings);
  return cluster;
}

}  // namespace fabricast::config
