#include "report/simulate/packet_text.hpp"

#include <algorithm>
#include <format>

#include "base/quantity_format.hpp"
#include "base/strings.hpp"
#include "report/common/text_table.hpp"

namespace fabricast::report {

std::string format_packet_totals(const engine::PacketTotals& packets) {
  std::vector<TextRow> rows{{"median latency", format_quantity(packets.latency_median)},
                            {"p99 latency", format_quantity(packets.latency_p99)},
                            {"p99.9 latency", format_quantity(packets.latency_p999)}};
  const auto add_row = [&](const char* label, std::int64_t count) {
    rows.push_back({label, format_integer(count)});
  };
  const auto add_row_if_nonzero = [&](const char* label, std::int64_t count) {
    if (count > 0) add_row(label, count);
  };
  add_row("drops", packets.drop_count);
  add_row_if_nonzero("  headroom exhausted", packets.headroom_drop_count);
  add_row_if_nonzero("  corrupted", packets.corrupted_packet_count - packets.link_retry_count);
  add_row_if_nonzero("link retries", packets.link_retry_count);
  add_row("trims", packets.trim_count);
  add_row("PFC pauses", packets.pause_count);
  add_row_if_nonzero("watchdog flushes", packets.watchdog_flush_count);
  add_row("credit stalls", packets.credit_stall_count);
  add_row("ECN marks", packets.ecn_mark_count);
  add_row_if_nonzero("CNPs or BECNs", packets.congestion_notification_count);
  add_row("retransmissions", packets.retransmit_count);
  add_row("timeouts", packets.timeout_count);
  return std::format("Packets  {} of data delivered\n", format_integer(packets.data_packet_count)) +
         format_table(rows, "ll", "  ");
}

std::string format_link_counters(const std::vector<design::NamedLink>& links) {
  std::vector<TextRow> rows{{"link", "load"}};
  for (const design::NamedLink& link : links)
    rows.push_back({sanitize_text(link.name), format_percent(link.utilization)});
  const auto add_column = [&]<class Value, class Owner>(const char* heading, Value Owner::* field) {
    if (std::ranges::all_of(links, [&](const design::NamedLink& link) { return link.*field == Value(); }))
      return;
    rows.front().emplace_back(heading);
    for (std::size_t i = 0; i < links.size(); ++i) {
      if constexpr (std::integral<Value>) {
        rows[i + 1].push_back(format_integer(links[i].*field));
      } else {
        rows[i + 1].push_back(links[i].*field == Value() ? "0" : format_quantity(links[i].*field));
      }
    }
  };
  add_column("max queue", &design::NamedLink::max_queue_depth);
  add_column("mean queue", &design::NamedLink::mean_queue_depth);
  add_column("blocked", &design::NamedLink::blocked_time);
  add_column("drops", &design::NamedLink::drop_count);
  add_column("retries", &design::NamedLink::link_retry_count);
  add_column("trims", &design::NamedLink::trim_count);
  add_column("pauses", &design::NamedLink::pause_count);
  add_column("flushes", &design::NamedLink::watchdog_flush_count);
  add_column("stalls", &design::NamedLink::credit_stall_count);
  add_column("marks", &design::NamedLink::ecn_mark_count);
  return format_table(rows, "l" + std::string(rows.front().size() - 1, 'r'), "  ");
}

}  // namespace fabricast::report
