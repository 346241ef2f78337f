// Sources: Linux's mlx5/counters.rst, bnxt_ethtool.c and bnxt_re/hw_counters.c; rdma-core's
// libibmad/fields.c; sonic-utilities' pfcstat, queuestat, wredstat and portstat.
#include "formats/counters/counter_definitions.hpp"

#include <algorithm>
#include <array>

#include "base/strings.hpp"
#include "formats/text/tokenizer.hpp"

namespace fabricast::formats {
namespace {

constexpr auto make_counter_definitions() {
  using enum CounterKind;
  return std::to_array<CounterDefinition>({
      // ethtool counters of the mlx5 driver.
      {"tx_bytes_phy", SentBytes},
      {"tx_packets_phy", SentPackets},
      {"rx_packets_phy", ReceivedPackets},
      {"tx_bytes", KernelBytes},
      {"tx_vport_rdma_unicast_bytes", RdmaBytes},
      {"tx_vport_rdma_unicast_packets", SentPackets},
      {"rx_vport_rdma_unicast_packets", ReceivedPackets},
      {"tx_prio#_bytes", ClassBytes},
      {"tx_prio#_packets", SentPackets},
      {"rx_prio#_packets", ReceivedPackets},
      {"tx_prio#_pause", PausesSent},
      {"rx_prio#_pause", PausesReceived},
      {"tx_global_pause", PausesSent},
      {"rx_global_pause", PausesReceived},
      {"tx_pause_ctrl_phy", PausesSent},
      {"rx_pause_ctrl_phy", PausesReceived},
      {"rx_discards_phy", Discards},
      {"tx_discards_phy", Discards},
      {"rx_prio#_discards", Discards},
      {"rx_prio#_buf_discard", Discards},
      {"rx_prio#_cong_discard", Discards},
      {"rx_crc_errors_phy", CorruptionErrors},
      {"rx_symbol_err_phy", CorruptionErrors},
      {"link_down_events_phy", LinkDowns},
      // ethtool counters of the bnxt driver.
      {"tx_total_frames", SentPackets},
      {"rx_total_frames", ReceivedPackets},
      {"tx_bytes_pri#", ClassBytes},
      {"tx_pfc_frames", PausesSent},
      {"rx_pfc_frames", PausesReceived},
      {"tx_pause_frames", PausesSent},
      {"rx_pause_frames", PausesReceived},
      {"tx_pfc_ena_frames_pri#", PausesSent},
      {"rx_pfc_ena_frames_pri#", PausesReceived},
      {"rx_stat_discard", Discards},
      {"rx_total_discard_pkts", Discards},
      {"rx_fcs_err_frames", CorruptionErrors},
      {"link_down_events", LinkDowns},
      // hw_counters of mlx5. out_of_sequence is omitted: adaptive routing reorders packets without loss.
      {"np_ecn_marked_roce_packets", EcnMarks},
      {"np_cnp_sent", EcnMarks},
      {"rp_cnp_handled", EcnMarks},
      {"packet_seq_err", Retransmissions},
      {"implied_nak_seq_err", Retransmissions},
      {"local_ack_timeout_err", Retransmissions},
      {"roce_adp_retrans", Retransmissions},
      {"rx_icrc_encapsulated", CorruptionErrors},
      // hw_counters of bnxt_re.
      {"tx_pkts", SentPackets},
      {"rx_pkts", ReceivedPackets},
      {"rx_ecn_marked_pkts", EcnMarks},
      {"tx_cnp_pkts", EcnMarks},
      {"rx_cnp_pkts", EcnMarks},
      {"seq_err_naks_rcvd", Retransmissions},
      {"to_retransmits", Retransmissions},
      {"rx_roce_discards", Discards},
      // InfiniBand counters: perfquery names, then sysfs names. Data counters are in units of four bytes.
      {"portxmitdata", SentBytes, 32, 4},
      {"portxmitpkts", SentPackets, 32},
      {"portrcvpkts", ReceivedPackets, 32},
      {"portxmitwait", CreditWaits, 32},
      {"portxmitdiscards", Discards, 16},
      {"excessivebufferoverrunerrors", Discards, 4},
      {"portrcverrors", CorruptionErrors, 16},
      {"symbolerrorcounter", CorruptionErrors, 16},
      {"locallinkintegrityerrors", CorruptionErrors, 4},
      {"linkerrorrecoverycounter", LinkDowns, 8},
      {"linkdownedcounter", LinkDowns, 8},
      {"port_xmit_data", SentBytes, 32, 4},
      {"port_xmit_packets", SentPackets, 32},
      {"port_rcv_packets", ReceivedPackets, 32},
      {"port_xmit_wait", CreditWaits, 32},
      {"port_xmit_discards", Discards, 16},
      {"excessive_buffer_overrun_errors", Discards, 4},
      {"port_rcv_errors", CorruptionErrors, 16},
      {"symbol_error", CorruptionErrors, 16},
      {"local_link_integrity_errors", CorruptionErrors, 4},
      {"link_error_recovery", LinkDowns, 8},
      {"link_downed", LinkDowns, 8},
      // SONiC counters: the row's direction or queue, followed by the column heading.
      {"tx pfc#", PausesSent},
      {"rx pfc#", PausesReceived},
      {"queue # counter/pkts", SentPackets},
      {"queue # counter/bytes", ClassBytes},
      {"queue # drop/pkts", Discards},
      {"queue # ecnmarked/pkts", EcnMarks},
      {"tx_ok", SentPackets},
      {"rx_ok", ReceivedPackets},
      {"tx_drp", Discards},
      {"rx_drp", Discards},
      {"rx_err", CorruptionErrors},
      {"fec_uncorr", CorruptionErrors},
  });
}

constexpr std::string_view kCounterDigits = "0123456789";

std::string_view find_class_digits(std::string_view name) {
  name.remove_prefix(std::min(name.size(), name.find_first_of(kCounterDigits)));
  return name.substr(0, name.find_first_not_of(kCounterDigits));
}

}  // namespace

const CounterDefinition* find_counter_definition(std::string_view name) {
  static constexpr auto kDefinitions = make_counter_definitions();
  if (name.contains('#')) return nullptr;
  std::string pattern = to_lower_case(name);
  if (const std::string_view digits = find_class_digits(name); !digits.empty())
    pattern.replace(name.find(digits), digits.size(), "#");
  const auto* matching_definition =
      std::ranges::find(kDefinitions, pattern, &CounterDefinition::name_pattern);
  return matching_definition == kDefinitions.end() ? nullptr : matching_definition;
}

int parse_counter_class(std::string_view name) {
  return static_cast<int>(parse_bounded_count(find_class_digits(name), 999).value_or(-1));
}

}  // namespace fabricast::formats
