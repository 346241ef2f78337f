// Resolves the names in a Slurm host list to server indices.
//
// Names from a topology file take precedence over network.servers, which lists names in cabling order. If
// neither exists, the index is the numeric suffix of the name. Suffixes are 1-based, or 0-based if the prefix
// is "node" (as in generated names) or any job lists the suffix 0.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "scenario/scenario.hpp"

namespace fabricast::config {

struct NamedServer {
  std::string name;
  /// Server index in cabling order.
  int index = 0;
};

class ServerNameResolver {
 public:
  /// Reads the host lists of `scenario.jobs` during construction. The other members of `scenario` must
  /// outlive the resolver.
  explicit ServerNameResolver(const Scenario& scenario);

  /// Returns the servers in list order. An unknown or duplicate name throws InputError at `location`.
  std::vector<NamedServer> resolve_host_list(std::string_view list, const Location& location) const;

 private:
  void infer_numbering(const JobSpec& job);
  int get_server_index(const std::string& name, const Location& location) const;

  int server_count_;
  /// Server names in cabling order; empty if indices are derived from the trailing numbers of host names.
  std::vector<std::string> server_names_;
  std::map<std::string, int> index_by_name_;
  std::string name_prefix_;
  int first_host_number_ = 1;
};

/// Returns, for each name in `list`, its host indices in the topology file. Throws InputError if a name has
/// no host outside the cluster.
std::vector<std::vector<int>> find_unallocated_nics(const Scenario& scenario, std::string_view list,
                                                    const Location& location);

}  // namespace fabricast::config
