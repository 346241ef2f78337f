// Text output of the packet engine's totals and per-link counters.
#pragma once

#include <string>
#include <vector>

#include "design/named_links.hpp"

namespace fabricast::report {

/// Formats the latency percentiles and the drop, trim, pause, ECN and retransmission counters.
std::string format_packet_totals(const engine::PacketTotals& packets);
/// Formats one row per link. Columns that are zero for all `links` are omitted.
std::string format_link_counters(const std::vector<design::NamedLink>& links);

}  // namespace fabricast::report
