#include "formats/capture/pcap_writer.hpp"

#include <pcap/pcap.h>

#include <algorithm>
#include <memory>

namespace fabricast::formats {
namespace {

constexpr int kMaxPcapRecordBytes = 65535;
constexpr std::int64_t kNanosecondsPerSecond = 1'000'000'000;
// InfiniBand packets are wrapped in Endace ERF records, the format that ibdump writes and Wireshark reads.
constexpr int kErfHeaderBytes = 16;
constexpr int kErfTypeInfiniBand = 21;
constexpr int kErfTypeInfiniBandLink = 25;
constexpr int kErfVariableLengthFlag = 0x04;

std::int64_t to_integer_nanoseconds(Time time) { return time.get_elapsed().count() / 1000; }

}  // namespace

PcapWriter::PcapWriter(OutputFile& file, const Fabric& fabric, int snap_length)
    : file_(file),
      fabric_(fabric),
      snap_length_(std::min(kMaxPcapRecordBytes - kErfHeaderBytes,
                            snap_length > 0 ? snap_length : kMaxPcapRecordBytes)) {}

void PcapWriter::on_start(const network::Topology& topology) {
  topology_ = &topology;
  const std::unique_ptr<pcap_t, decltype(&pcap_close)> handle(
      pcap_open_dead_with_tstamp_precision(is_infiniband() ? DLT_ERF : DLT_EN10MB,
                                           snap_length_ + (is_infiniband() ? kErfHeaderBytes : 0),
                                           PCAP_TSTAMP_PRECISION_NANO),
      pcap_close);
  if (handle == nullptr) throw std::bad_alloc();
  // A pcap_dumper is only a cast of the FILE stream. `file_` owns and closes that stream, so the dumper is
  // never closed.
  dumper_ = pcap_dump_fopen(handle.get(), file_.get_stream());
  ensure(dumper_ != nullptr, "a pcap header fits a stream's buffer");
}

void PcapWriter::on_packet(const engine::PacketRecord& packet) {
  // Skip PFC frames on InfiniBand and credit packets on Ethernet, because those link layers have no wire
  // format for them.
  const bool is_pfc_frame =
      packet.kind == engine::PacketKind::Pause || packet.kind == engine::PacketKind::Resume;
  if (is_infiniband() ? is_pfc_frame : packet.kind == engine::PacketKind::Credit) return;
  Frame frame = is_infiniband()
                    ? build_erf_record(packet)
                    : truncate_frame(build_ethernet_frame(packet, {fabric_, *topology_, snap_length_}));
  const std::int64_t time_ns = to_integer_nanoseconds(packet.time);
  const pcap_pkthdr header{{time_ns / kNanosecondsPerSecond, time_ns % kNanosecondsPerSecond},
                           static_cast<bpf_u_int32>(frame.size()),
                           static_cast<bpf_u_int32>(frame.length)};
  pcap_dump(reinterpret_cast<u_char*>(dumper_), &header, frame.bytes.data());
  file_.check_write_error();
  ++frame_count_;
}

Frame PcapWriter::build_erf_record(const engine::PacketRecord& packet) {
  BlockCounters& counters = block_counters_[packet.link][packet.traffic_class];
  const bool is_credit = packet.kind == engine::PacketKind::Credit;
  counters.sent_block_count +=
      divide_round_up(packet.wire_size.count(), fabric_.switch_settings.credit_unit.count());
  counters.returned_block_count += packet.returned_credits;
  const Frame frame = truncate_frame(
      is_credit ? build_flow_control_frame(packet.traffic_class, counters.sent_block_count,
                                           counters.returned_block_count + packet.buffer_credits)
                : build_infiniband_frame(packet, {fabric_, *topology_, snap_length_}));

  // An ERF timestamp is in seconds, as a little-endian 32.32 fixed-point number.
  const std::int64_t time_ns = to_integer_nanoseconds(packet.time);
  const std::int64_t timestamp =
      (time_ns / kNanosecondsPerSecond << 32) +
      divide_round_up(time_ns % kNanosecondsPerSecond << 32, kNanosecondsPerSecond);
  Frame record{.length = kErfHeaderBytes + frame.length};
  for (int byte = 0; byte < 8; ++byte) record.append_field(1, timestamp >> (8 * byte));
  record.append_field(1, is_credit ? kErfTypeInfiniBandLink : kErfTypeInfiniBand);
  record.append_field(
      // the ERF interface number encodes the link direction
      1, kErfVariableLengthFlag | (packet.link < topology_->get_link(packet.link).reverse ? 0 : 1));
  record.append_field(2, kErfHeaderBytes + frame.size());
  record.append_field(2, 0);
  record.append_field(2, frame.length);
  record.bytes.append_range(frame.bytes);
  return record;
}

Frame PcapWriter::truncate_frame(Frame frame) const {
  frame.bytes.resize(std::min(frame.length, snap_length_));
  return frame;
}

}  // namespace fabricast::formats
