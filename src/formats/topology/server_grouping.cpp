#include "formats/topology/server_grouping.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <format>
#include <functional>
#include <numeric>
#include <set>
#include <utility>

#include "base/frequency_counter.hpp"
#include "base/strings.hpp"
#include "formats/text/tokenizer.hpp"
#include "formats/topology/host_list.hpp"
#include "formats/topology/port_connections.hpp"

namespace fabricast::formats {
namespace {

struct NamedHost {
  std::string name;
  /// Port indices in decreasing order of rate.
  std::vector<int> ports;
};

bool is_service_host_name(std::string_view host) {
  const std::set<std::string> services{"ufm", "mds", "oss", "nfs", "ddn",  "weka",  "vast",
                                       "nsd", "bcm", "sm",  "gw",  "head", "admin", "gateway"};
  return std::ranges::any_of(tokenize_name(host), [&](const std::string& token) {
    return services.contains(token) || token.starts_with("stor") ||
           contains_any(token, {"login", "mgmt", "headnode", "lustre"});
  });
}

class ServerGrouper {
 public:
  ServerGrouper(const std::vector<HostPort>& ports, const TopologyImportHints& hints, const std::string& path)
      : ports_(ports), hints_(hints), path_(path), is_port_assigned_(ports.size()) {}

  ServerGrouping group_ports() {
    const std::int64_t unnamed_count = std::ranges::count(ports_, "", &HostPort::host);
    if (2 * unnamed_count > std::ssize(ports_) && hints_.server_name_patterns.empty()) {
      group_by_cabling();
    } else {
      group_by_name();
      if (unnamed_count > 0)
        idle_descriptions_.push_back(std::format("{} with no host name", format_integer(unnamed_count)));
    }
    const std::int64_t idle_count = std::ssize(ports_) - std::ssize(result_.port_order);
    for (const int port : sort_ports_by_cabling()) {
      if (!is_port_assigned_[port]) result_.port_order.push_back(port);
    }
    if (!hints_.default_nic_count) {
      result_.server_count = hints_.server_name_patterns.empty()
                                 ? static_cast<int>(ports_.size())
                                 : result_.server_count * result_.nics_per_server;
      result_.nics_per_server = 1;
      result_.grouping_description = std::format("with no [cluster], each of {} is an endpoint",
                                                 format_count(result_.server_count, "adapter"));
    } else if (idle_count > 0) {
      result_.grouping_description +=
          std::format("; adapters that stay idle: {}", join_list(idle_descriptions_, "and"));
    }
    return std::move(result_);
  }

 private:
  std::vector<int> sort_ports_by_cabling() const {
    std::vector<int> order(ports_.size());
    std::ranges::iota(order, 0);
    std::ranges::stable_sort(order, {},
                             [&](int port) { return std::pair(ports_[port].pod_id, ports_[port].leaf_id); });
    return order;
  }

  void group_by_cabling() {
    const int nic_count = result_.nics_per_server =
        std::min(hints_.nics_per_server.value_or(hints_.default_nic_count.value_or(1)),
                 static_cast<int>(ports_.size()));
    result_.server_count = static_cast<int>(ports_.size()) / nic_count;
    const std::vector<int> order = sort_ports_by_cabling();
    for (int index = 0; index < result_.server_count * nic_count; ++index) assign_port(order[index]);
    result_.grouping_description = std::format(
        "most adapters have no host name, so {} are formed of {} each, in cabling order (nics_per_node sets "
        "another count, and rails cannot be seen)",
        format_count(result_.server_count, "server"), format_count(nic_count, "adapter"));
    idle_descriptions_.push_back(std::format("{} left over", ports_.size() % nic_count));
  }

  void group_by_name() {
    std::vector<NamedHost> hosts = collect_named_hosts();
    filter_hosts_by_name(hosts);
    const int nic_count = result_.nics_per_server = hints_.nics_per_server.value_or(infer_nic_count(hosts));
    const std::size_t max_port_count =
        std::ranges::max(hosts, {}, [](const auto& host) { return host.ports.size(); }).ports.size();
    if (std::cmp_less(max_port_count, nic_count)) {
      throw InputError({path_},
                       std::format("nics_per_node = {}, but no host has more than {}", nic_count,
                                   format_count(static_cast<std::int64_t>(max_port_count), "adapter")),
                       "omit nics_per_node, so that it is inferred from the file");
    }
    exclude_hosts(hosts, "with fewer adapters",
                  [&](const NamedHost& host) { return std::ssize(host.ports) < nic_count; });
    std::int64_t unused_port_count = 0;
    for (NamedHost& host : hosts) {
      unused_port_count += std::ssize(host.ports) - nic_count;
      host.ports.resize(nic_count);
      std::ranges::stable_sort(host.ports, is_natural_order_less,
                               [&](int port) -> std::string_view { return ports_[port].label; });
    }
    if (unused_port_count > 0)
      idle_descriptions_.push_back(
          std::format("{} in servers that have more", format_integer(unused_port_count)));
    sort_by_pod_and_leaf(hosts);
    for (const NamedHost& host : hosts) {
      for (const int port : host.ports) assign_port(port);
    }
    result_.server_count = static_cast<int>(hosts.size());
    result_.grouping_description =
        std::format("by the host names there {} {} with {}", hosts.size() == 1 ? "is" : "are",
                    format_count(result_.server_count, "server"), format_count(nic_count, "NIC"));
  }

  /// Returns the hosts in natural order of their names.
  std::vector<NamedHost> collect_named_hosts() const {
    std::map<std::string, std::vector<int>, decltype(&is_natural_order_less)> ports_by_host(
        is_natural_order_less);
    for (int port = 0; port < std::ssize(ports_); ++port) {
      if (!ports_[port].host.empty()) ports_by_host[ports_[port].host].push_back(port);
    }
    std::vector<NamedHost> hosts;
    for (auto& [name, host_ports] : ports_by_host) {
      std::ranges::stable_sort(host_ports, is_natural_order_less,
                               [&](int port) -> std::string_view { return ports_[port].label; });
      std::ranges::stable_sort(host_ports, std::greater(), [&](int port) { return ports_[port].rate; });
      hosts.push_back({name, std::move(host_ports)});
    }
    return hosts;
  }

  void filter_hosts_by_name(std::vector<NamedHost>& hosts) {
    if (hints_.server_name_patterns.empty()) {
      const auto is_service_host = [](const NamedHost& host) { return is_service_host_name(host.name); };
      if (!std::ranges::all_of(hosts, is_service_host))
        exclude_hosts(hosts, "named as for storage or management", is_service_host);
      return;
    }
    std::set<std::string> names;
    std::vector<std::string> patterns;
    for (const std::string& name : hints_.server_name_patterns) {
      if (contains_any(name, {"*", "?"})) patterns.push_back(name);
      names.insert(to_lower_case(name));
    }
    const std::string example = hosts.empty() ? "" : hosts.front().name;
    exclude_hosts(hosts, "not among the servers", [&](const NamedHost& host) {
      const std::string name = to_lower_case(host.name);
      return !names.contains(name) && !names.contains(name.substr(0, name.find('.'))) &&
             std::ranges::none_of(patterns, [&](const std::string& pattern) {
               return fnmatch(pattern.c_str(), name.c_str(), FNM_CASEFOLD) == 0;
             });
    });
    if (!hosts.empty()) return;
    throw InputError(hints_.servers_location, std::format("servers matches no host of {}", path_),
                     example.empty() ? "remove it: the file names no hosts"
                                     : std::format("spell them as the file does, such as '{}'", example));
  }

  /// Returns the per-host NIC count that accounts for the most adapters in `hosts`. Excludes adapters, such
  /// as storage NICs, that are slower than `dominant_rate`, the rate with the highest total bandwidth.
  int infer_nic_count(const std::vector<NamedHost>& hosts) const {
    FrequencyCounter<Rate> bandwidth;
    for (const NamedHost& host : hosts) {
      for (const int port : host.ports)
        bandwidth.add(ports_[port].rate, std::llround(ports_[port].rate.count() / 1e6));
    }
    const Rate dominant_rate = bandwidth.get_mode();
    FrequencyCounter<std::int64_t> counts;
    for (const NamedHost& host : hosts) {
      const std::int64_t fast_port_count =
          std::ranges::count_if(host.ports, [&](int port) { return ports_[port].rate >= dominant_rate; });
      counts.add(fast_port_count, fast_port_count);
    }
    return static_cast<int>(counts.get_mode());
  }

  template <class Predicate>
  void exclude_hosts(std::vector<NamedHost>& hosts, std::string_view reason, Predicate predicate) {
    const auto excluded = std::ranges::stable_partition(hosts, std::not_fn(predicate));
    if (excluded.empty()) return;
    std::int64_t adapter_count = 0;
    for (const NamedHost& host : excluded) adapter_count += std::ssize(host.ports);
    idle_descriptions_.push_back(std::format("{} in {} {} ({}{})", format_integer(adapter_count),
                                             format_count(std::ssize(excluded), "host"), reason,
                                             excluded.front().name, excluded.size() > 1 ? ", ..." : ""));
    hosts.erase(excluded.begin(), excluded.end());
  }

  /// Sorts `hosts` by pod, then by leaf. Pods and leaves are ordered by their first host name.
  void sort_by_pod_and_leaf(std::vector<NamedHost>& hosts) const {
    std::map<int, int> pods;
    std::map<int, int> leaves;
    std::map<std::string, std::pair<int, int>> sort_keys;
    for (int host_index = 0; host_index < std::ssize(hosts); ++host_index) {
      // Use the most frequent (pod, leaf) key among the host's ports, so that one miscabled port does not
      // change the server's position.
      FrequencyCounter<std::pair<int, int>> key_counts;
      for (const int port : hosts[host_index].ports) {
        key_counts.add({pods.try_emplace(ports_[port].pod_id, host_index).first->second,
                        leaves.try_emplace(ports_[port].leaf_id, host_index).first->second});
      }
      sort_keys[hosts[host_index].name] = key_counts.get_mode();
    }
    std::ranges::stable_sort(hosts, {}, [&](const NamedHost& host) { return sort_keys.at(host.name); });
  }

  void assign_port(int port) {
    result_.port_order.push_back(port);
    is_port_assigned_[port] = true;
  }

  const std::vector<HostPort>& ports_;
  const TopologyImportHints& hints_;
  const std::string& path_;
  std::vector<bool> is_port_assigned_;
  /// One description per category of idle adapter.
  std::vector<std::string> idle_descriptions_;
  ServerGrouping result_;
};

}  // namespace

ServerGrouping group_into_servers(const std::vector<HostPort>& ports, const TopologyImportHints& hints,
                                  const std::string& path) {
  return ServerGrouper(ports, hints, path).group_ports();
}

}  // namespace fabricast::formats
