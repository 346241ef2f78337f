// Ethernet, IPv4 and UDP encapsulation of RoCEv2 and Ultra Ethernet packets, and IEEE 802.1Qbb PFC frames.
#include <algorithm>

#include "formats/capture/frame.hpp"

namespace fabricast::formats {
namespace {

/// Total bytes of the preamble, FCS and inter-frame gap, which a packet capture omits.
constexpr int kUncapturedBytes = 24;
constexpr int kMinEthernetFrameBytes = 60;
constexpr int kIpHeaderOffset = 14;
constexpr int kUdpHeaderOffset = kIpHeaderOffset + 20;
constexpr int kTransportHeaderOffset = kUdpHeaderOffset + 8;
constexpr int kMinPdsHeaderBytes = 12;
constexpr int kRoceUdpPort = 4791;
constexpr int kUetUdpPort = 4793;

/// Returns a locally administered MAC address.
std::int64_t compute_mac_address(network::NodeId node) { return 0x02'00'00'00'00'00 + node.get_index(); }
/// Returns the IPv4 address of `nic`, counted from 10.0.0.1. An invalid `nic` denotes a switch that performs
/// in-network reduction, and maps to 10.255.255.254.
std::uint32_t compute_ip_address(network::NicId nic) {
  return nic.is_valid() ? 0x0a'00'00'01U + nic.get_index() : 0x0a'ff'ff'feU;
}

Frame build_pause_frame(const engine::PacketRecord& packet, network::NodeId sender) {
  Frame frame{.length = kMinEthernetFrameBytes};
  frame.append_field(6, 0x01'80'c2'00'00'01);
  frame.append_field(6, compute_mac_address(sender));
  frame.append_field(2, 0x8808);
  frame.append_field(2, 0x0101);
  frame.append_field(2, 1 << packet.traffic_class);
  for (int priority = 0; priority < kTrafficClassCount; ++priority)
    frame.append_field(
        2, priority == packet.traffic_class && packet.kind == engine::PacketKind::Pause ? 0xffff : 0);
  return frame;
}

/// Returns the IPv4 type-of-service byte (DSCP and ECN). The top three DSCP bits are the priority. As on
/// NVIDIA NICs, data in priority 3 has DSCP 26, and a CNP in priority 6 has DSCP 48.
int compute_type_of_service(const engine::PacketRecord& packet) {
  const bool is_data = packet.payload_size > Bytes() || packet.kind == engine::PacketKind::Data;
  const bool is_trimmed = packet.kind == engine::PacketKind::Trimmed;
  const int dscp = packet.traffic_class * 8 + (is_data ? 2 : (is_trimmed ? 4 : 0));
  return dscp << 2 | (is_data || is_trimmed ? (packet.is_ecn_marked ? 3 : 2) : 0);
}

void append_ip_header(Frame& frame, const engine::PacketRecord& packet) {
  frame.append_field(1, 0x45);
  frame.append_field(1, compute_type_of_service(packet));
  frame.append_field(2, frame.length - kIpHeaderOffset);
  frame.append_field(4, 0x4000);  // identification 0 and the Don't Fragment flag
  frame.append_field(1, std::max(1, 64 - packet.hop_count));
  frame.append_field(1, 17);
  frame.append_field(2, 0);
  frame.append_field(4, compute_ip_address(packet.from));
  frame.append_field(4, compute_ip_address(packet.to));
  int checksum = 0;
  for (int offset = kIpHeaderOffset; offset < kUdpHeaderOffset; offset += 2)
    checksum += frame.bytes[offset] << 8 | frame.bytes[offset + 1];
  while (checksum > 0xffff) checksum = (checksum & 0xffff) + (checksum >> 16);
  frame.bytes[kIpHeaderOffset + 10] = static_cast<std::uint8_t>(~checksum >> 8);
  frame.bytes[kIpHeaderOffset + 11] = static_cast<std::uint8_t>(~checksum);
}

/// Returns the headers that the ICRC covers. The dummy LRH and the fields that switches modify (type of
/// service, TTL, checksums, FECN, BECN) are set to all ones.
std::vector<std::uint8_t> build_roce_icrc_input(const Frame& frame) {
  constexpr int kLrhOffset = kIpHeaderOffset - 8;
  std::vector<std::uint8_t> invariant_bytes(frame.bytes.begin() + kLrhOffset, frame.bytes.end());
  std::fill_n(invariant_bytes.begin(), 8, 0xff);
  for (const int offset :
       {kIpHeaderOffset + 1, kIpHeaderOffset + 8, kIpHeaderOffset + 10, kIpHeaderOffset + 11,
        kUdpHeaderOffset + 6, kUdpHeaderOffset + 7, kTransportHeaderOffset + 4})
    invariant_bytes[offset - kLrhOffset] = 0xff;
  return invariant_bytes;
}

}  // namespace

Frame build_ethernet_frame(const engine::PacketRecord& packet, const FrameContext& context) {
  const Fabric& fabric = context.fabric;
  const network::Link& link = context.topology.get_link(packet.link);
  if (packet.kind == engine::PacketKind::Pause || packet.kind == engine::PacketKind::Resume)
    return build_pause_frame(packet, link.from);

  // If `ack_size` is less than Ethernet's minimum wire size, as in htsim, `packet.wire_size` already excludes
  // kUncapturedBytes.
  const bool excludes_preamble = fabric.framing.ack_size < Bytes(kMinEthernetFrameBytes + kUncapturedBytes);
  const int available_bytes = static_cast<int>(packet.wire_size.count()) -
                              (excludes_preamble ? 0 : kUncapturedBytes) - kTransportHeaderOffset;
  const bool is_roce = fabric.framing.format == FrameFormat::RoceV2;
  Frame transport;
  is_roce ? append_rdma_headers(transport, packet, fabric)
          : append_uet_headers(transport, packet, fabric, available_bytes);

  Frame frame{.length = kTransportHeaderOffset +
                        std::max(available_bytes, is_roce ? transport.size() + 4 : kMinPdsHeaderBytes)};
  frame.append_field(6, compute_mac_address(link.to));
  frame.append_field(6, compute_mac_address(link.from));
  frame.append_field(2, 0x0800);
  append_ip_header(frame, packet);
  frame.append_field(2, 0xc000U | (packet.flow_label & 0x3fffU));
  frame.append_field(2, is_roce ? kRoceUdpPort : kUetUdpPort);
  frame.append_field(2, frame.length - kUdpHeaderOffset);
  frame.append_field(2, 0);
  frame.bytes.append_range(transport.bytes);
  if (const int icrc_offset = frame.length - 4; is_roce && icrc_offset < context.capture_length)
    append_icrc(frame, build_roce_icrc_input(frame), icrc_offset);
  return frame;
}

}  // namespace fabricast::formats
