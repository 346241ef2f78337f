#include "formats/topology/discovered_topology.hpp"

#include <algorithm>
#include <format>

#include "base/strings.hpp"
#include "formats/topology/cable_list.hpp"

namespace fabricast::formats {
namespace {

bool is_same_endpoint(const CableEndpoint& a, const CableEndpoint& b) {
  return a.device == b.device && a.port == b.port;
}

void merge_endpoint(CableEndpoint& existing, const CableEndpoint& duplicate) {
  if (existing.guid == 0) existing.guid = duplicate.guid;
  if (existing.lid == 0) existing.lid = duplicate.lid;
}

/// Merges `duplicate` into `existing`. Returns false if they are different cables.
bool try_merge_cable(DiscoveredCable& existing, const DiscoveredCable& duplicate) {
  const bool reversed =
      is_same_endpoint(existing.a, duplicate.b) && is_same_endpoint(existing.b, duplicate.a);
  if (!reversed && !(is_same_endpoint(existing.a, duplicate.a) && is_same_endpoint(existing.b, duplicate.b)))
    return false;
  merge_endpoint(existing.a, reversed ? duplicate.b : duplicate.a);
  merge_endpoint(existing.b, reversed ? duplicate.a : duplicate.b);
  if (duplicate.rate) existing.rate = std::min(*duplicate.rate, existing.rate.value_or(*duplicate.rate));
  existing.listed_from_both_ends = existing.listed_from_both_ends || reversed;
  return true;
}

}  // namespace

int DiscoveredTopologyBuilder::find_or_add_device(const std::string& key, DiscoveredDevice device) {
  const auto [entry, inserted] = device_indices_.try_emplace(key, static_cast<int>(topology_.devices.size()));
  if (inserted) topology_.devices.push_back(std::move(device));
  return entry->second;
}

void DiscoveredTopologyBuilder::add_cable(DiscoveredCable cable) {
  const int index = static_cast<int>(topology_.cables.size());
  std::optional<int> conflict;
  for (const CableEndpoint* endpoint : {&cable.a, &cable.b}) {
    // Maximum number of existing cables compared per port. Comparing all cables on a conflicting port would
    // take quadratic time.
    constexpr int kMaxComparedCablesPerPort = 8;
    auto [entry, end] = cables_by_port_.equal_range({endpoint->device, endpoint->port});
    for (int checked_count = 0; entry != end && checked_count < kMaxComparedCablesPerPort;
         ++entry, ++checked_count) {
      if (try_merge_cable(topology_.cables[entry->second], cable)) return;
      conflict = entry->second;
    }
  }
  if (index == kMaxGraphCables) {
    throw InputError(cable.location,
                     std::format("there are more than {} cables", format_integer(kMaxGraphCables)),
                     "provide a subset of the network");
  }
  if (conflict) topology_.port_conflicts.emplace_back(*conflict, index);
  for (const CableEndpoint* endpoint : {&cable.a, &cable.b})
    cables_by_port_.emplace(std::pair(endpoint->device, endpoint->port), index);
  topology_.cables.push_back(std::move(cable));
}

}  // namespace fabricast::formats
