// Streams the packets of one link to a pcap file with nanosecond timestamps.
#pragma once

#include <array>
#include <cstdint>
#include <map>

#include "formats/capture/frame.hpp"
#include "formats/text/output_file.hpp"

struct pcap_dumper;

namespace fabricast::formats {

class PcapWriter final : public engine::Observer {
 public:
  /// Captures the first `snap_length` bytes of each frame, or the entire frame if `snap_length` is 0.
  PcapWriter(OutputFile& file, const Fabric& fabric, int snap_length);

  void on_start(const network::Topology& topology) override;
  void on_packet(const engine::PacketRecord& packet) override;
  std::int64_t get_frame_count() const { return frame_count_; }

 private:
  /// Cumulative flow control block counts of one link direction and virtual lane.
  struct BlockCounters {
    std::int64_t sent_block_count = 0;
    std::int64_t returned_block_count = 0;
  };

  bool is_infiniband() const { return fabric_.framing.format == FrameFormat::InfiniBand; }
  Frame build_erf_record(const engine::PacketRecord& packet);
  Frame truncate_frame(Frame frame) const;

  OutputFile& file_;
  const Fabric& fabric_;
  int snap_length_;
  const network::Topology* topology_ = nullptr;
  pcap_dumper* dumper_ = nullptr;
  std::map<network::LinkId, std::array<BlockCounters, kTrafficClassCount>> block_counters_;
  std::int64_t frame_count_ = 0;
};

}  // namespace fabricast::formats
