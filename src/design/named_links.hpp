// Selects and names the links to report after a packet-level run.
#pragma once

#include <string>
#include <vector>

#include "engine/core/totals.hpp"
#include "network/topology/link_names.hpp"

namespace fabricast::design {

struct NamedLink : engine::LinkTotals {
  std::string name;
  std::string sender_name;
  std::string receiver_name;
};

std::vector<NamedLink> get_all_named_links(const network::Topology& topology,
                                           const engine::PacketTotals& totals);
/// Returns up to two distinct links for each metric, in this order: the sum of drops, trims and link retries;
/// `blocked_time`; `ecn_mark_count`; and `utilization`.
std::vector<NamedLink> select_top_links(const network::Topology& topology,
                                        const engine::PacketTotals& totals);

}  // namespace fabricast::design
