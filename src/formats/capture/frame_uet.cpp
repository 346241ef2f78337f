// Ultra Ethernet packet delivery (PDS) and semantic (SES) headers, laid out as in the consortium's reference
// provider (uet_pkt_hdr.h). Fields that the packet record does not supply are zero.
#include <algorithm>

#include "formats/capture/frame.hpp"

namespace fabricast::formats {
namespace {

enum PdsPacketType : std::uint8_t {
  UnorderedRequest = 0x02,
  OrderedRequest = 0x03,
  BasicAck = 0x07,
  AckWithCongestionState = 0x08,
  NegativeAck = 0x0a,
  ControlPacket = 0x0b,
};
constexpr int kNextHeaderStandardRequest = 3;
constexpr int kCreditControlType = 7;
constexpr int kAckRequestedFlag = 0x08;
constexpr int kEcnEchoFlag = 0x20;
constexpr int kTrimmedNackCode = 0x01;
constexpr int kOutOfOrderNackCode = 0x0d;
constexpr int kAckWithCongestionStateBytes = 32;

/// Appends the 12 bytes common to all PDS packet types. The source and destination context IDs are both set
/// to the QP number.
void append_pds_header(Frame& frame, const engine::PacketRecord& packet, int type, int next_header, int flags,
                       std::int64_t type_specific_field, std::int64_t psn) {
  frame.append_field(2, type << 11 | next_header << 7 | flags);
  frame.append_field(2, type_specific_field);
  frame.append_field(4, psn);
  frame.append_field(2, packet.queue_pair_number);
  frame.append_field(2, packet.queue_pair_number);
}

void append_ses_write_request(Frame& frame, const engine::PacketRecord& packet) {
  frame.append_field(1, 0x01);
  frame.append_field(1, (packet.is_last_in_message ? 2 : 0) | (packet.is_first_in_message ? 1 : 0));
  frame.append_field(30, 0);  // identifiers, buffer offset and key
  frame.append_field(4, packet.is_first_in_message ? 0 : packet.payload_size.count() & 0x3fff);
  frame.append_field(4, 0);
  frame.append_field(4, std::min<std::int64_t>(packet.message_size.count(), 0xffff'ffff));
}

}  // namespace

void append_uet_headers(Frame& frame, const engine::PacketRecord& packet, const Fabric& fabric,
                        int available_bytes) {
  const bool is_ordered = fabric.recovery == Recovery::GoBackN;
  const int ecn_echo = packet.is_ecn_marked ? kEcnEchoFlag : 0;
  if (packet.kind == engine::PacketKind::Nack) {
    append_pds_header(frame, packet, NegativeAck, 0, ecn_echo, kTrimmedNackCode << 8, packet.psn);
  } else if (packet.kind == engine::PacketKind::Ack && packet.reports_gap && is_ordered) {
    append_pds_header(frame, packet, NegativeAck, 0, ecn_echo, kOutOfOrderNackCode << 8, packet.expected_psn);
  } else if (packet.kind == engine::PacketKind::Ack) {
    const std::int64_t cumulative_psn = packet.expected_psn - 1;
    append_pds_header(frame, packet,
                      available_bytes >= kAckWithCongestionStateBytes ? AckWithCongestionState : BasicAck, 0,
                      ecn_echo, packet.psn - cumulative_psn, cumulative_psn);
  } else if (packet.kind == engine::PacketKind::Grant ||
             packet.kind == engine::PacketKind::CongestionNotification) {
    append_pds_header(frame, packet, ControlPacket,
                      packet.kind == engine::PacketKind::Grant ? kCreditControlType : 0, 0, 0, 0);
  } else {
    append_pds_header(frame, packet, is_ordered ? OrderedRequest : UnorderedRequest,
                      kNextHeaderStandardRequest, packet.ack_requested ? kAckRequestedFlag : 0, 0,
                      packet.psn);
    append_ses_write_request(frame, packet);
  }
}

}  // namespace fabricast::formats
