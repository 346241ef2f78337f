// InfiniBand link and transport headers, following Linux's include/rdma/ib_pack.h. RoCEv2 uses the same
// transport headers. Messages are encoded as RDMA writes. SHARP's wire format is not public, so its packets
// are encoded as writes too.
#include <algorithm>
#include <array>

#include "formats/capture/frame.hpp"

namespace fabricast::formats {
namespace {

enum Opcode : std::uint8_t {
  WriteFirst = 0x06,
  WriteMiddle = 0x07,
  WriteLast = 0x08,
  WriteOnly = 0x0a,
  Acknowledge = 0x11,
  InfiniBandCnp = 0x80,
  RoceCnp = 0x81,
  /// First manufacturer-specific opcode. The standard defines no opcode for a receiver credit grant.
  ReceiverGrant = 0xc0,
};
/// AETH syndrome of an ACK. Its credit count field indicates that end-to-end credits are not used.
constexpr int kAckSyndrome = 0x1f;
constexpr int kSequenceErrorSyndrome = 0x60;
/// Offset added to each QP number, because QP 0 and QP 1 are reserved for management.
constexpr std::uint32_t kQueuePairNumberOffset = 0x100;
constexpr int kLrhBytes = 8;
constexpr int kIcrcBytes = 4;
constexpr int kVcrcBytes = 2;
constexpr int kLastUnicastLid = 0xbfff;

void append_bth(Frame& frame, const engine::PacketRecord& packet, int opcode, std::int64_t psn, bool fecn,
                bool becn) {
  frame.append_field(1, opcode);
  frame.append_field(1, (-packet.payload_size.count() & 3) << 4);
  frame.append_field(2, 0xffff);  // default partition key
  frame.append_field(1, (fecn ? 0x80 : 0) | (becn ? 0x40 : 0));
  frame.append_field(3, packet.queue_pair_number + kQueuePairNumberOffset);
  frame.append_field(1, packet.ack_requested && opcode < Acknowledge ? 0x80 : 0);
  frame.append_field(3, psn);
}

void append_rdma_write_headers(Frame& frame, const engine::PacketRecord& packet, const Fabric& fabric) {
  const bool has_immediate = packet.is_last_in_message && fabric.framing.last_header_size >= Bytes(4);
  const int opcode = packet.is_first_in_message ? (packet.is_last_in_message ? WriteOnly : WriteFirst)
                                                : (packet.is_last_in_message ? WriteLast : WriteMiddle);
  append_bth(frame, packet, opcode + (has_immediate ? 1 : 0), packet.psn,
             packet.is_ecn_marked && fabric.framing.format == FrameFormat::InfiniBand, false);
  const std::int64_t message_bytes = std::min<std::int64_t>(packet.message_size.count(), 0xffff'ffff);
  if (packet.is_first_in_message) {
    frame.append_field(12, 0);  // RETH virtual address and R_Key
    frame.append_field(4, message_bytes);
  }
  if (has_immediate) frame.append_field(4, message_bytes);
}

std::uint32_t compute_crc32(const std::vector<std::uint8_t>& bytes) {
  static constexpr auto kCrc32Table = [] {
    std::array<std::uint32_t, 256> table{};
    for (std::uint32_t byte = 0; byte < table.size(); ++byte) {
      table[byte] = byte;
      for (int bit = 0; bit < 8; ++bit)
        table[byte] = table[byte] >> 1U ^ ((table[byte] & 1U) != 0 ? 0xedb88320 : 0);
    }
    return table;
  }();
  std::uint32_t crc = ~0U;
  for (const std::uint8_t byte : bytes) crc = kCrc32Table[(crc ^ byte) & 0xffU] ^ crc >> 8U;
  return ~crc;
}

/// Returns the LID of `nic`. An invalid `nic` denotes a switch that performs in-network reduction, and maps
/// to kLastUnicastLid.
int compute_nic_lid(network::NicId nic) {
  return nic.is_valid() ? nic.get_index() % (kLastUnicastLid - 1) + 1 : kLastUnicastLid;
}

}  // namespace

void append_rdma_headers(Frame& frame, const engine::PacketRecord& packet, const Fabric& fabric) {
  if (packet.kind == engine::PacketKind::Ack || packet.kind == engine::PacketKind::Nack) {
    // An ACK carries the PSN of the last in-order packet, and a NAK carries the first missing PSN.
    const bool is_trimmed = packet.kind == engine::PacketKind::Nack;
    const std::int64_t psn = is_trimmed ? packet.psn : packet.expected_psn - (packet.reports_gap ? 0 : 1);
    append_bth(frame, packet, Acknowledge, psn, false, packet.is_ecn_marked);
    frame.append_field(1, is_trimmed || packet.reports_gap ? kSequenceErrorSyndrome : kAckSyndrome);
    frame.append_field(3, 0);
  } else if (packet.kind == engine::PacketKind::CongestionNotification) {
    append_bth(frame, packet, fabric.framing.format == FrameFormat::InfiniBand ? InfiniBandCnp : RoceCnp, 0,
               false, true);
    frame.append_field(16, 0);
  } else if (packet.kind == engine::PacketKind::Grant) {
    append_bth(frame, packet, ReceiverGrant, 0, false, false);
  } else {
    append_rdma_write_headers(frame, packet, fabric);
  }
}

void append_icrc(Frame& frame, std::vector<std::uint8_t> invariant_bytes, int icrc_offset) {
  invariant_bytes.resize(invariant_bytes.size() + icrc_offset - frame.size());
  frame.bytes.resize(icrc_offset);
  const std::uint32_t crc = compute_crc32(invariant_bytes);
  for (int byte = 0; byte < kIcrcBytes; ++byte) frame.append_field(1, crc >> (8 * byte));
}

Frame build_infiniband_frame(const engine::PacketRecord& packet, const FrameContext& context) {
  Frame transport;
  append_rdma_headers(transport, packet, context.fabric);
  const int word_count = divide_round_up(std::max(static_cast<int>(packet.wire_size.count()) - kVcrcBytes,
                                                  kLrhBytes + transport.size() + kIcrcBytes),
                                         4);

  Frame frame{.length = word_count * 4 + kVcrcBytes};
  frame.append_field(1, packet.traffic_class << 4);      // virtual lane
  frame.append_field(1, packet.traffic_class << 4 | 2);  // service level; next header is a BTH
  frame.append_field(2, compute_nic_lid(packet.to));
  frame.append_field(2, word_count & 0x7ff);
  frame.append_field(2, compute_nic_lid(packet.from));
  frame.bytes.append_range(transport.bytes);
  if (const int icrc_offset = word_count * 4 - kIcrcBytes; icrc_offset < context.capture_length) {
    std::vector<std::uint8_t> invariant_bytes = frame.bytes;
    invariant_bytes[0] |= 0xf0U;
    invariant_bytes[kLrhBytes + 4] = 0xff;
    append_icrc(frame, std::move(invariant_bytes), icrc_offset);
  }
  return frame;
}

Frame build_flow_control_frame(int virtual_lane, std::int64_t blocks_sent, std::int64_t credit_limit) {
  // Pad the 6-byte flow control packet to 64 bytes, because Wireshark 4.0 first dissects it as a data packet
  // and reports a short packet as malformed.
  Frame frame{.length = 64};
  frame.append_field(2, blocks_sent & 0xfff);
  frame.append_field(2, virtual_lane << 12 | (credit_limit & 0xfff));
  return frame;
}

}  // namespace fabricast::formats
