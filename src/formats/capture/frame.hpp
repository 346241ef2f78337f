// Serializes a simulated packet in the wire format of its fabric. Payload bytes are zero.
#pragma once

#include <cstdint>
#include <vector>

#include "engine/core/observer.hpp"
#include "scenario/fabric.hpp"

namespace fabricast::formats {

/// Byte buffer of one frame. Fields are appended in network byte order.
struct Frame {
  std::vector<std::uint8_t> bytes;
  /// Total frame length in bytes. `bytes` may be shorter, but always contains the headers.
  int length = 0;

  int size() const { return static_cast<int>(bytes.size()); }
  /// Appends the low `byte_count` bytes of `value`, zero-extended if `byte_count` exceeds eight.
  template <std::integral Integer>
  void append_field(int byte_count, Integer value) {
    for (int byte = byte_count - 1; byte >= 0; --byte)
      bytes.push_back(
          static_cast<std::uint8_t>(byte < 8 ? static_cast<std::uint64_t>(value) >> (8 * byte) : 0));
  }
};

struct FrameContext {
  const Fabric& fabric;
  const network::Topology& topology;
  /// Number of bytes that are captured per frame. Later bytes need not be generated.
  int capture_length = 0;
};

/// Builds a RoCEv2, Ultra Ethernet or PFC frame as a NIC captures it, without preamble and FCS.
Frame build_ethernet_frame(const engine::PacketRecord& packet, const FrameContext& context);
/// Builds an InfiniBand packet, from the LRH through the VCRC.
Frame build_infiniband_frame(const engine::PacketRecord& packet, const FrameContext& context);
/// Builds an InfiniBand flow control packet. `blocks_sent` is the cumulative block count sent in the packet's
/// direction, and `credit_limit` is the cumulative block count allowed in the reverse direction.
Frame build_flow_control_frame(int virtual_lane, std::int64_t blocks_sent, std::int64_t credit_limit);

// Header helpers of build_ethernet_frame() and build_infiniband_frame().

/// Appends the base transport header (BTH) and its extension headers, up to the payload.
void append_rdma_headers(Frame& frame, const engine::PacketRecord& packet, const Fabric& fabric);
/// Appends the payload and the ICRC. `invariant_bytes` holds the header bytes that the ICRC covers, with the
/// variant fields set to all ones.
void append_icrc(Frame& frame, std::vector<std::uint8_t> invariant_bytes, int icrc_offset);
/// Appends the packet delivery (PDS) header and, for a data packet, the semantic (SES) header.
void append_uet_headers(Frame& frame, const engine::PacketRecord& packet, const Fabric& fabric,
                        int available_bytes);

}  // namespace fabricast::formats
