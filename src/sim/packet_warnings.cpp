#include "sim/packet_warnings.hpp"

#include <algorithm>
#include <format>

#include "base/quantity_format.hpp"
#include "base/strings.hpp"
#include "design/named_links.hpp"

namespace fabricast::sim {

void warn_packet_anomalies(const Fabric& fabric, const network::Topology& topology,
                           const engine::NetworkTotals& totals, Duration run_time,
                           Duration exposed_fabric_time, Warnings& warnings) {
  if (totals.recovery_time > Duration() && totals.recovery_time >= run_time / 2) {
    warnings.add(std::format(
        "on {} recovery dominates the result: senders wait {} for new routes and retries, in a run of {}. It "
        "depends on the fabric's reroute_time and timeout, which are mostly assumed",
        fabric.name, format_quantity(totals.recovery_time), format_quantity(run_time)));
  }
  if (!totals.packets || totals.packets->links.empty()) return;
  const engine::PacketTotals& packets = *totals.packets;
  const auto find_max_link = [&](auto field) { return *std::ranges::max_element(packets.links, {}, field); };
  if (packets.headroom_drop_count > 0) {
    warnings.add(std::format(
        "{} dropped {} of a lossless class, most of them bound for {}: the headroom is too small for the "
        "data "
        "in flight after a PFC pause. Raise the fabric's headroom, or omit it to have it sized for the cable",
        fabric.name, format_count(packets.headroom_drop_count, "packet"),
        network::format_link_name(topology, find_max_link(&engine::LinkTotals::headroom_drop_count).link)));
  }
  if (packets.watchdog_flush_count > 0) {
    warnings.add(std::format(
        "on {} the PFC watchdog flushed a paused queue {}, most often on {}, and its packets were lost: "
        "there is a pause storm or a deadlock, or pfc_watchdog is too short",
        fabric.name, format_count(packets.watchdog_flush_count, "time"),
        network::format_link_name(topology, find_max_link(&engine::LinkTotals::watchdog_flush_count).link)));
  }
  // Timeouts overlap each other and other work, so `timeout_cost` is capped at `exposed_fabric_time` and at
  // the idle time of the most utilized link.
  const Duration timeout_cost =
      std::min({packets.initial_timeout * static_cast<double>(packets.timeout_count), exposed_fabric_time,
                run_time * (1 - find_max_link(&engine::LinkTotals::utilization).utilization)});
  if (packets.timeout_count > 0 && timeout_cost >= run_time / 2) {
    warnings.add(std::format(
        "on {} timeouts dominate the result: {} of {} or more in a run of {}. It depends on the fabric's "
        "timeout, and on which packets this seed loses",
        fabric.name, format_count(packets.timeout_count, "timeout"), format_quantity(packets.initial_timeout),
        format_quantity(run_time)));
  }
}

}  // namespace fabricast::sim
