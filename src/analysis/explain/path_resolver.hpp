// Reconstructs the links of a connection from the hashes and tables that both engines use and the routes at
// the end of the run. Adaptive routing and spraying are assumed to use all equal-cost paths evenly.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "analysis/explain/observed_run.hpp"
#include "base/abseil.hpp"

namespace fabricast::explain {

struct PathLink {
  network::LinkId link;
  /// Number of switches traversed before `link`.
  int hop_index = 0;
  /// Fraction of the connection's bytes on `link`.
  double traffic_fraction = 0;
};

class PathResolver {
 public:
  explicit PathResolver(const ObservedRun& run);

  /// Returns the path without NIC-internal links. The reference is valid until the next call.
  const std::vector<PathLink>& resolve_path(const ObservedConnection& connection);

  /// ORs `bits` into the link's mask. All calls must precede the first compute_path_mask().
  void add_link_mask(network::LinkId link, std::uint64_t bits) { link_masks_[link] |= bits; }
  /// Returns the bitwise OR of the masks of all links on the connection's path.
  std::uint64_t compute_path_mask(const ObservedConnection& connection);
  /// Returns true once the cache holds more than kMaxCachedMultipathSteps links. Multipath traffic between
  /// further switch pairs is then not resolved.
  bool is_cache_limit_exceeded() const;

 private:
  struct MultipathEntry {
    std::vector<PathLink> path_links;
    std::optional<std::uint64_t> path_mask;
  };
  struct AccessLinks {
    network::LinkId source_link;
    network::LinkId destination_link;
  };

  AccessLinks get_access_links(const ObservedConnection& connection) const;
  bool is_multipath(const ObservedConnection& connection) const {
    return uses_multipath_ && !connection.is_reduction;
  }
  MultipathEntry& get_multipath_entry(AccessLinks access_links, network::NicId to);
  template <class Visit>
  void walk_path(AccessLinks access_links, const ObservedConnection& connection, Visit visit) const;

  const ObservedRun& run_;
  bool uses_multipath_;
  IdVector<network::LinkId, std::uint64_t> link_masks_;
  absl::flat_hash_map<std::pair<int, int>, MultipathEntry> multipath_cache_;
  std::size_t cached_step_count_ = 0;
  std::vector<PathLink> path_;
};

}  // namespace fabricast::explain
