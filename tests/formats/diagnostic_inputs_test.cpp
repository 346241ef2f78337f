#include "formats/counters/diagnostic_inputs.hpp"

#include <gmock/gmock.h>

#include <format>

#include "formats/text/text_file.hpp"
#include "support/error_matchers.hpp"

namespace fabricast::formats {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

struct ParsedDiagnostics : DiagnosticInputs {
  std::vector<std::string> warnings;
};

ParsedDiagnostics parse_diagnostic_texts(std::vector<DiagnosticFile> texts) {
  for (DiagnosticFile& text : texts) text.text = normalize_text(text.text, "evidence", {text.file_name});
  Warnings warnings;
  DiagnosticInputs inputs = parse_diagnostic_inputs(texts, warnings);
  return {std::move(inputs), warnings.get_messages()};
}

/// Parses two snapshots generated from `text_template`. Between them, placeholder {0} increases by 7 and {1}
/// by 3,000.
ParsedDiagnostics parse_counter_deltas(const std::string& text_template) {
  const auto fill_counts = [&](int first, int second) {
    return std::vformat(text_template, std::make_format_args(first, second));
  };
  return parse_diagnostic_texts({{"after.txt", fill_counts(12, 4000)}, {"before.txt", fill_counts(5, 1000)}});
}

std::string format_mlx5_statistics(int packet_count, int pause_count, int link_down_count = 2) {
  return std::format(
      "NIC statistics:\n     rx0_packets: 9\n     tx_packets_phy: {}\n     rx_prio3_pause: {}\n"
      "     link_down_events_phy: {}\n",
      packet_count, pause_count, link_down_count);
}

TEST(Counters, ParsesMlx5EthtoolAfterAnsiPrompt) {
  const ParsedDiagnostics parsed = parse_counter_deltas(
      "\x1b[01;32mroot@gpu7\x1b[00m:~# ethtool -S ens1np0\r\nNIC statistics:\r\n  rx_prio3_pause: {0}\r\n  "
      "rx_prio4_pause: {0}\r\n"
      "  rx_pause_ctrl_phy: {0}\r\n  rx_prio3_pause_duration: {1}\r\n  tx_prio0_bytes: {0}\r\n  "
      "tx_prio3_bytes: {1}\r\n");
  ASSERT_EQ(parsed.port_deltas.size(), 1);
  EXPECT_EQ(parsed.port_deltas[0].format_label(), "gpu7 ens1np0");
  EXPECT_EQ(parsed.port_deltas[0].find_delta(CounterKind::PausesReceived), 14);
  EXPECT_EQ(parsed.port_deltas[0].busiest_class, 3);
  EXPECT_EQ(parsed.port_deltas[0].find_delta(CounterKind::Discards), std::nullopt);
  EXPECT_THAT(parsed.warnings, IsEmpty());
}

TEST(Counters, ParsesBnxtEthtoolIgnoringPerRingCounters) {
  const ParsedDiagnostics parsed = parse_counter_deltas(
      "=== eth2 ===\nNIC statistics:\n [0]: tx_ucast_packets: {1}\n [0]: tx_bytes: {1}\n rx_fcs_err_frames: "
      "{0}\n tx_total_frames: {1}\n"
      "=== eth3 ===\nNIC statistics:\n tx_pfc_ena_frames_pri3: {0}\n");
  ASSERT_EQ(parsed.port_deltas.size(), 2);
  EXPECT_EQ(parsed.port_deltas[0].find_delta(CounterKind::CorruptionErrors), 7);
  EXPECT_EQ(parsed.port_deltas[0].find_delta(CounterKind::KernelBytes), std::nullopt);
  EXPECT_EQ(parsed.port_deltas[1].format_label(), "eth3");
  EXPECT_EQ(parsed.port_deltas[1].find_delta(CounterKind::PausesSent), 7);
}

TEST(Counters, SeparatesHostsInParallelShellOutput) {
  const ParsedDiagnostics parsed = parse_counter_deltas(
      "n1: NIC statistics:\nn2: NIC statistics:\nn2:   rx_discards_phy: {1}\nn1:   rx_discards_phy: {0}\n");
  ASSERT_EQ(parsed.port_deltas.size(), 2);
  EXPECT_EQ(parsed.port_deltas[0].format_label(), "n1");
  EXPECT_EQ(parsed.port_deltas[0].find_delta(CounterKind::Discards), 7);
  EXPECT_EQ(parsed.port_deltas[1].find_delta(CounterKind::Discards), 3000);
}

TEST(Counters, ParsesBothRdmaStatisticFormatsAndSysfs) {
  for (const char* text_template :
       {"link mlx5_0/1 rx_write_requests 3 packet_seq_err {0} np_cnp_sent {1}\n",
        "link mlx5_0/1 \n    to_retransmits {0} \n    rx_cnp_pkts {1} \n",
        "/sys/class/infiniband/mlx5_0/ports/1/hw_counters/packet_seq_err:{0}\n"
        "/sys/class/infiniband/mlx5_0/ports/1/counters/symbol_error:N/A (no PMA)\n"
        "/sys/class/infiniband/mlx5_0/ports/1/hw_counters/rp_cnp_handled:{1}\n"}) {
    const ParsedDiagnostics parsed = parse_counter_deltas(text_template);
    ASSERT_EQ(parsed.port_deltas.size(), 1) << text_template;
    EXPECT_EQ(parsed.port_deltas[0].port, "mlx5_0/1");
    EXPECT_EQ(parsed.port_deltas[0].find_delta(CounterKind::Retransmissions), 7);
    EXPECT_EQ(parsed.port_deltas[0].find_delta(CounterKind::EcnMarks), 3000);
  }
}

TEST(Counters, ReadsSonicTables) {
  const ParsedDiagnostics parsed = parse_counter_deltas(
      "admin@leaf1:~$ show pfc counters\n  Port Rx    PFC0    PFC3\n---------  ------  ------\nEthernet0  "
      "N/A  {0}\n\n"
      "  Port Tx    PFC0    PFC3\n---------  ------  ------\nEthernet0  0  {0},000\n"
      "admin@leaf1:~$ show queue counters\n Port TxQ Counter/pkts Counter/bytes Drop/pkts Drop/bytes\n"
      "Ethernet0 UC0 {0} {0} {1} 0\nEthernet0 UC3 {1} {0},000,000 {0} 0\nEthernet0 MC8 N/A N/A N/A N/A\n"
      "admin@leaf1:~$ show interfaces counters\n IFACE STATE RX_OK RX_BPS RX_UTIL RX_ERR TX_OK\n"
      "Ethernet0 U {1} 2000.00 MB/s 4.00% {0} 1,234\nEthernet8 X N/A N/A N/A N/A N/A\n");
  ASSERT_EQ(parsed.port_deltas.size(), 3);
  EXPECT_EQ(parsed.port_deltas[0].format_label(), "leaf1 Ethernet0");
  EXPECT_EQ(parsed.port_deltas[0].find_delta(CounterKind::PausesReceived), 7);
  EXPECT_EQ(parsed.port_deltas[0].find_delta(CounterKind::PausesSent), 7000);
  EXPECT_EQ(parsed.port_deltas[1].find_delta(CounterKind::CorruptionErrors), 7);
  // Only UC3, the queue with the most bytes, is counted.
  EXPECT_EQ(parsed.port_deltas[2].find_delta(CounterKind::Discards), 7);
}

TEST(Counters, UnrelatedTableTerminatesSonicCounters) {
  const ParsedDiagnostics parsed = parse_counter_deltas(
      "Port Tx PFC0 PFC3\n------- ---- ----\nEthernet0 0 {0}\n"
      "Interface Lanes Speed MTU\n--------- ----- ----- ---\nEthernet0 0,1,2,3 400G 9100\n");
  ASSERT_EQ(parsed.port_deltas.size(), 1);
  EXPECT_EQ(parsed.port_deltas[0].find_delta(CounterKind::PausesSent), 7);
}

TEST(Counters, AcceptsSingleSonicSnapshotAfterClear) {
  const std::string table = "Port Tx PFC0 PFC3\nEthernet0 0 12\n";
  EXPECT_EQ(parse_diagnostic_texts({{"a", "Last cached time was 2026-01-05T10:00:00\n" + table}})
                .port_deltas.at(0)
                .find_delta(CounterKind::PausesSent),
            12);
  EXPECT_THAT(get_error_message([&] { parse_diagnostic_texts({{"a", table}}); }),
              HasSubstrings("no pair of counter snapshots"));
}

TEST(Counters, PerfqueryScalesDataAndDetectsSaturation) {
  const ParsedDiagnostics parsed = parse_counter_deltas(
      "# Port counters: Lid 2 port 1 (CapMask: 0x1200)\nCounterSelect:....0x0000\nPortRcvErrors:....{0}\n"
      "PortXmitDiscards:....65535\nPortXmitWait:....4294967295\nPortXmitData:....{1}\n");
  ASSERT_EQ(parsed.port_deltas.size(), 1);
  EXPECT_EQ(parsed.port_deltas[0].format_label(), "Lid 2 port 1");
  EXPECT_EQ(parsed.port_deltas[0].find_delta(CounterKind::SentBytes), 12'000);
  EXPECT_EQ(parsed.port_deltas[0].find_delta(CounterKind::CorruptionErrors), 7);
  EXPECT_EQ(parsed.port_deltas[0].find_delta(CounterKind::Discards), std::nullopt);
  EXPECT_THAT(parsed.warnings, Contains(HasSubstrings("PortXmitWait", "saturated")));
}

TEST(Counters, OmittedIbqueryerrorsCountersAreZero) {
  const std::string summary =
      "## Summary: 17 nodes checked, 0 bad nodes found\n##   32 ports checked, 0 ports have errors\n";
  const std::string errors =
      "Errors for 0x2c9 \"leaf 1\"\n   GUID 0x2c9 port ALL: [PortRcvErrors == 3000 (2.930K)]\n"
      "   GUID 0x2c9 port 7: [PortRcvErrors == 3000 (2.930K)] [PortXmitDiscards == 65535]\n";
  const ParsedDiagnostics parsed = parse_diagnostic_texts({{"before", summary}, {"after", errors + summary}});
  ASSERT_EQ(parsed.port_deltas.size(), 2);
  EXPECT_EQ(parsed.port_deltas[0].format_label(), "leaf 1 (0x2c9) port 7");
  EXPECT_EQ(parsed.port_deltas[0].find_delta(CounterKind::CorruptionErrors), 3000);
  EXPECT_EQ(parsed.port_deltas[1].port_count, 31);
  EXPECT_EQ(parsed.port_deltas[1].find_delta(CounterKind::CorruptionErrors), 0);
  EXPECT_EQ(parse_diagnostic_texts({{"before", summary}, {"after", errors + summary}})
                .port_deltas[0]
                .find_delta(CounterKind::Discards),
            65535);
  const std::string full = errors + summary;
  EXPECT_EQ(parse_diagnostic_texts({{"before", full}, {"after", full}})
                .port_deltas[0]
                .find_delta(CounterKind::Discards),
            std::nullopt);
  EXPECT_THAT(get_error_message([&] { parse_diagnostic_texts({{"before", errors}, {"after", full}}); }),
              HasSubstrings("before:3", "no summary"));
}

TEST(Counters, PairsSnapshotsByFileName) {
  const ParsedDiagnostics parsed = parse_diagnostic_texts({{"post/n1.txt", format_mlx5_statistics(50, 4)},
                                                           {"post/n2.txt", format_mlx5_statistics(900, 70)},
                                                           {"pre/n1.txt", format_mlx5_statistics(10, 1)},
                                                           {"pre/n2.txt", format_mlx5_statistics(100, 10)}});
  ASSERT_EQ(parsed.port_deltas.size(), 2);
  EXPECT_EQ(parsed.port_deltas[0].format_label(), "n1");
  EXPECT_EQ(parsed.port_deltas[0].find_delta(CounterKind::PausesReceived), 3);
  EXPECT_EQ(parsed.port_deltas[1].find_delta(CounterKind::PausesReceived), 60);
}

TEST(Counters, InfersSnapshotOrderFromValues) {
  const std::string early = format_mlx5_statistics(10, 1);
  const std::string late = format_mlx5_statistics(50, 4);
  for (const auto& texts : {std::vector<DiagnosticFile>{{"a", early}, {"b", late}},
                            {{"a", late}, {"b", early}},
                            {{"both", early + late}},
                            {{"before", late}, {"after", early}}})
    EXPECT_EQ(parse_diagnostic_texts(texts).port_deltas.at(0).find_delta(CounterKind::PausesReceived), 3);
}

TEST(Counters, HandlesResetOnlyIfSnapshotOrderIsKnown) {
  const std::string before_reset = format_mlx5_statistics(900, 70);
  const std::string after_reset = format_mlx5_statistics(50, 4, 0);
  const ParsedDiagnostics parsed = parse_diagnostic_texts({{"before", before_reset}, {"after", after_reset}});
  EXPECT_EQ(parsed.port_deltas.at(0).find_delta(CounterKind::PausesReceived), 4);
  EXPECT_THAT(parsed.warnings, ElementsAre(HasSubstr("cleared")));
  EXPECT_THAT(get_error_message([&] { parse_diagnostic_texts({{"a", before_reset}, {"b", after_reset}}); }),
              HasSubstrings("no pair"));
}

TEST(Counters, RejectsSnapshotsOfDifferentDevices) {
  for (const auto& texts : {std::vector<DiagnosticFile>{{"n1-before", format_mlx5_statistics(10, 1)},
                                                        {"n2-before", format_mlx5_statistics(50, 4)}},
                            {{"n1", format_mlx5_statistics(10, 9)}, {"n2", format_mlx5_statistics(50, 4)}},
                            {{"n1", format_mlx5_statistics(1, 1)},
                             {"n2", format_mlx5_statistics(2, 2)},
                             {"n3", format_mlx5_statistics(3, 3)}}})
    EXPECT_THAT(get_error_message([&] { parse_diagnostic_texts(texts); }), HasSubstrings("no pair"));
}

TEST(Counters, NumbersUnnamedNicBlocks) {
  const ParsedDiagnostics parsed =
      parse_diagnostic_texts({{"n1.before", format_mlx5_statistics(10, 1) + format_mlx5_statistics(100, 10)},
                              {"n1.after", format_mlx5_statistics(50, 4) + format_mlx5_statistics(900, 70)}});
  ASSERT_EQ(parsed.port_deltas.size(), 2);
  EXPECT_EQ(parsed.port_deltas[1].format_label(), "n1 NIC 2 of 2");
  EXPECT_EQ(parsed.port_deltas[1].find_delta(CounterKind::PausesReceived), 60);
}

TEST(Counters, PairsUnnamedHostsByPosition) {
  const auto format_two_hosts = [](int first, int second) {
    return "eth0\n" + format_mlx5_statistics(first, first) + "link mlx5_0/1 np_cnp_sent 1\neth0\n" +
           format_mlx5_statistics(second, second);
  };
  const ParsedDiagnostics parsed =
      parse_diagnostic_texts({{"before-20260105-101500", format_two_hosts(10, 500)},
                              {"after-20260105-102000", format_two_hosts(13, 560)}});
  ASSERT_EQ(parsed.port_deltas.size(), 3);
  EXPECT_EQ(parsed.port_deltas[0].find_delta(CounterKind::PausesReceived), 3);
  EXPECT_EQ(parsed.port_deltas[1].find_delta(CounterKind::PausesReceived), 60);
  EXPECT_EQ(parsed.port_deltas[1].format_label(), "(2 of 2) eth0");
}

TEST(DiagnosticInputs, RejectsMalformedInputAndListsFormats) {
  for (const auto& [text, cause] :
       {std::pair{"Dear all,\nthe cluster is slow.\n", "no result table"},
        {"{\"Ethernet0\": {}}", "JSON"},
        {"NIC statistics:\n rx_discards_phy: 1.234\n", "x:2"},
        {"NIC statistics:\n rx_discards_phy: 12,34\n", "not a counter value"},
        {"NIC statistics:\n rx_discards_phy: 99999999999999999999\n", "not a counter value"},
        {"Port Rx PFC0 PFC3\nEthernet0 1\n", "2 cells"}}) {
    const std::vector<DiagnosticFile> texts{{"x", text}};
    EXPECT_THAT(get_error_message([&] { parse_diagnostic_texts(texts); }),
                HasSubstrings(cause, "ethtool -S", "perfquery"));
  }
}

TEST(NcclDebugLog, ParsesPerHostNetworkSettings) {
  const NcclDebugLog log =
      parse_diagnostic_texts(
          {{"log",
            "[1,0]<stdout>:a:1:2 [0] NCCL INFO NET/IB : Using [0]mlx5_0:1/IB [1]mlx5_1:1/RoCE [RO]; "
            "OOB eth0:10.0.0.1<0>\n"
            "a:1:2 [0] NCCL INFO NET/IB: [1] mlx5_1:uverbs1:1/RoCE provider=Mlx5 speed=200000 "
            "context=0x5 ar=0\n"
            "a:1:2 [0] NCCL INFO Channel 00/0 : 8[0] -> 0[0] [receive] via NET/IB/1(3)/GDRDMA\n"
            "a:1:2 [0] NCCL INFO Channel 01/0 : 8[0] -> 0[0] [receive] via NET/IB/0b:3:4 [1] NCCL "
            "INFO Using network Socket\n"
            "a:1:2 [0] NCCL INFO NCCL_IB_HCA set by environment to =mlx5_0,mlx5_1.\n"
            "a:1:2 [0] net_ib.cc:9 NCCL WARN NET/IB : Got completion from peer 10.0.0.2<4> with "
            "error 12, opcode 0, len 0\n"
            "a:1:2 [0] p2p.cc:9 NCCL WARN NET/IB: Got completion from peer 10.0.0.2<4> with "
            "status=IBV_WC_WR_FLUSH_ERR(5) opcode=x\n"
            "a:1:2 [0] p2p.cc:9 NCCL WARN NET/IB: Got completion from peer 10.0.0.3<4> with status=4 "
            "opcode=0 hca mlx5_1\n"}})
          .nccl_debug_log;
  const NcclHostLog& host = log.hosts.at("a");
  EXPECT_THAT(host.adapters, ElementsAre("mlx5_0:1/IB", "mlx5_1:1/RoCE"));
  EXPECT_EQ(host.port_rates.at("mlx5_1:1/RoCE"), gigabits_per_second(200));
  // The interleaved line is ignored, because its GDRDMA suffix may be truncated.
  EXPECT_EQ(host.devices.size(), 1);
  EXPECT_TRUE(host.devices.at(1).uses_gdr);
  EXPECT_EQ(log.environment_variables.at("NCCL_IB_HCA").text, "=mlx5_0,mlx5_1");
  ASSERT_EQ(log.connectivity_errors.size(), 1);
  EXPECT_EQ(log.connectivity_errors[0].text, "a ran out of retries towards 10.0.0.2");
  ASSERT_EQ(log.completion_errors.size(), 1);
  EXPECT_THAT(log.completion_errors[0].text, HasSubstrings("mlx5_1", "status 4"));
}

}  // namespace
}  // namespace fabricast::formats
