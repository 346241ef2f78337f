#include "config/server_names.hpp"

#include <algorithm>
#include <format>
#include <set>

#include "base/strings.hpp"
#include "formats/text/tokenizer.hpp"
#include "formats/topology/host_list.hpp"

namespace fabricast::config {
namespace {

constexpr std::string_view kDefaultHostPrefix = "node";
constexpr std::size_t kMaxHostListLength = 200;

/// Strips the domain, because Slurm identifies a host by its short name.
std::string to_short_host_name(std::string_view name) {
  return to_lower_case(name.substr(0, name.find('.')));
}

std::string get_host_prefix(const std::string& name) {
  return name.substr(0, name.find_last_not_of("0123456789") + 1);
}

std::optional<std::int64_t> parse_host_suffix(const std::string& name) {
  return formats::parse_bounded_count(name.substr(get_host_prefix(name).size()), 999'999'999'999);
}

std::string format_truncated_host_list(std::vector<std::string> names) {
  const std::string list = formats::format_host_list(std::move(names));
  return list.size() > kMaxHostListLength ? list.substr(0, kMaxHostListLength) + "..." : list;
}

std::vector<std::string> expand_required_host_list(std::string_view list, const Location& location) {
  std::vector<std::string> names = formats::expand_host_list(list, location);
  if (names.empty())
    throw InputError(location, "the list names no host", "write, for example, gpu[001-016,020]");
  return names;
}

InputError make_duplicate_host_error(const std::string& name, const Location& location) {
  return {location, std::format("{} is in the list twice", name), "name each host once"};
}

/// Returns the name of the server that contains `host`, or else the host's name.
std::string get_host_server_name(const TopologyDescription& description, int host) {
  if (host < std::ssize(description.host_server_names) && !description.host_server_names[host].empty())
    return description.host_server_names[host];
  return host < std::ssize(description.node_names) ? description.node_names[host]
                                                   : std::format("nic{}", host);
}

}  // namespace

ServerNameResolver::ServerNameResolver(const Scenario& scenario)
    : server_count_(scenario.cluster.get_node_count()) {
  if (std::ranges::all_of(scenario.jobs, &std::string::empty, &JobSpec::hosts)) return;
  const NetworkSettings& network = scenario.network;
  if (network.imported_topology && network.imported_topology->server_count > 0) {
    for (int server = 0; server < server_count_; ++server)
      server_names_.push_back(
          get_host_server_name(*network.imported_topology, server * scenario.cluster.server.nics_per_node));
  } else if (!network.imported_topology && !network.server_host_list.empty()) {
    server_names_ =
        expand_required_host_list(network.server_host_list, network.origins.get_location("servers"));
    if (std::ssize(server_names_) != server_count_) {
      throw InputError(
          network.origins.get_location("servers"),
          std::format("servers has {}, but the cluster has {}",
                      format_count(std::ssize(server_names_), "name"), format_count(server_count_, "server")),
          "list every server, in cabling order");
    }
  }
  for (int server = 0; server < std::ssize(server_names_); ++server) {
    if (!index_by_name_.emplace(to_lower_case(server_names_[server]), server).second &&
        !network.imported_topology)
      throw make_duplicate_host_error(server_names_[server], network.origins.get_location("servers"));
  }
  for (int server = 0; server < std::ssize(server_names_); ++server)
    index_by_name_.emplace(to_short_host_name(server_names_[server]), server);
  for (const JobSpec& job : scenario.jobs) {
    if (server_names_.empty()) infer_numbering(job);
  }
}

void ServerNameResolver::infer_numbering(const JobSpec& job) {
  for (const std::string& host : formats::expand_host_list(job.hosts, job.origins.get_location("hosts"))) {
    const std::string name = to_short_host_name(host);
    if (name_prefix_.empty()) name_prefix_ = get_host_prefix(name);
    if (name_prefix_ == kDefaultHostPrefix || parse_host_suffix(name) == 0) first_host_number_ = 0;
  }
}

int ServerNameResolver::get_server_index(const std::string& name, const Location& location) const {
  const std::string short_name = to_short_host_name(name);
  if (!server_names_.empty()) {
    auto found = index_by_name_.find(to_lower_case(name));
    if (found == index_by_name_.end()) found = index_by_name_.find(short_name);
    if (found != index_by_name_.end()) return found->second;
    throw InputError(location, std::format("{} is not a server of the cluster", name),
                     std::format("choose from {}", format_truncated_host_list(server_names_)));
  }
  const std::string naming_hint =
      std::format("name all {} in cabling order with a line such as servers = \"gpu[1-{}]\" in [network]",
                  format_count(server_count_, "server"), server_count_);
  const std::optional<std::int64_t> number = parse_host_suffix(short_name);
  if (!number || get_host_prefix(short_name) != name_prefix_) {
    throw InputError(location,
                     std::format("the position of {} in the cabling is unknown: it is inferred only for host "
                                 "names that differ in a numeric suffix alone",
                                 name),
                     naming_hint);
  }
  if (*number - first_host_number_ >= server_count_) {
    throw InputError(location,
                     std::format("there is no {}: the cluster has {}, counted from {}", name,
                                 format_count(server_count_, "server"), first_host_number_),
                     "raise gpus in [cluster], or " + naming_hint);
  }
  return static_cast<int>(*number - first_host_number_);
}

std::vector<NamedServer> ServerNameResolver::resolve_host_list(std::string_view list,
                                                               const Location& location) const {
  std::vector<NamedServer> servers;
  std::set<int> seen_indices;
  for (const std::string& name : expand_required_host_list(list, location)) {
    servers.push_back({name, get_server_index(name, location)});
    if (!seen_indices.insert(servers.back().index).second) throw make_duplicate_host_error(name, location);
  }
  return servers;
}

std::vector<std::vector<int>> find_unallocated_nics(const Scenario& scenario, std::string_view list,
                                                    const Location& location) {
  const TopologyDescription& description = *scenario.network.imported_topology;
  std::map<std::string, std::vector<int>> unallocated_nics;
  std::vector<std::string> known_names;
  for (int host = scenario.cluster.get_nic_count(); host < description.host_count; ++host)
    unallocated_nics[to_short_host_name(known_names.emplace_back(get_host_server_name(description, host)))]
        .push_back(host);
  std::vector<std::vector<int>> nics;
  for (const std::string& name : expand_required_host_list(list, location)) {
    const auto found = unallocated_nics.find(to_short_host_name(name));
    if (found == unallocated_nics.end()) {
      throw InputError(location, std::format("{} has no unallocated adapter in {}", name, description.path),
                       known_names.empty()
                           ? "exclude it from the cluster with servers in [network], or lower gpus"
                           : std::format("choose from {}", format_truncated_host_list(known_names)));
    }
    if (found->second.empty()) throw make_duplicate_host_error(name, location);
    nics.push_back(std::exchange(found->second, {}));
  }
  return nics;
}

}  // namespace fabricast::config
