#include "report/common/network_json.hpp"

namespace fabricast::report {

Json make_link_counters_json(const engine::LinkCounters& counters) {
  return {{"drops", counters.drop_count},
          {"corrupted", counters.corrupted_packet_count},
          {"headroom_drops", counters.headroom_drop_count},
          {"link_retries", counters.link_retry_count},
          {"trims", counters.trim_count},
          {"ecn_marks", counters.ecn_mark_count},
          {"pauses", counters.pause_count},
          {"credit_stalls", counters.credit_stall_count},
          {"watchdog_flushes", counters.watchdog_flush_count}};
}

Json make_packet_totals_json(const engine::PacketTotals& packets) {
  Json json{{"data_packets", packets.data_packet_count},
            {"retransmits", packets.retransmit_count},
            {"timeouts", packets.timeout_count},
            {"congestion_notices", packets.congestion_notification_count},
            {"latency_median_s", to_seconds(packets.latency_median)},
            {"latency_p99_s", to_seconds(packets.latency_p99)},
            {"latency_p999_s", to_seconds(packets.latency_p999)}};
  json.update(make_link_counters_json(packets));
  return json;
}

Json make_network_totals_json(const engine::NetworkTotals& network) {
  Json json{{"payload_bytes", Bytes::from_double(network.payload_bytes).count()},
            {"spine_bytes", Bytes::from_double(network.spine_bytes).count()}};
  if (network.packets) json.update(make_packet_totals_json(*network.packets));
  return json;
}

Json make_tiers_json(const std::vector<network::TierCount>& tiers, int plane_count) {
  return to_json_array(tiers, [&](const network::TierCount& tier) {
    return Json{{"switches", tier.switch_count * plane_count},
                {"ports_down", tier.max_down_ports},
                {"ports_up", tier.max_up_ports}};
  });
}

}  // namespace fabricast::report
