// JSON fragments that describe a network and its counters.
#pragma once

#include <vector>

#include "engine/core/totals.hpp"
#include "network/topology/tier_counts.hpp"
#include "report/common/json_document.hpp"

namespace fabricast::report {

Json make_link_counters_json(const engine::LinkCounters& counters);
Json make_packet_totals_json(const engine::PacketTotals& packets);
Json make_network_totals_json(const engine::NetworkTotals& network);
Json make_tiers_json(const std::vector<network::TierCount>& tiers, int plane_count);

}  // namespace fabricast::report
