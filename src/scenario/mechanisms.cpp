#include "scenario/mechanisms.hpp"

namespace fabricast::inline scenario {
namespace {

constexpr Range kBufferSizeRange(Bytes(0), gibibytes(1));
constexpr Range kTrafficClassRange(0, kTrafficClassCount - 1);

}  // namespace

void declare_params(Params& params, FramingSettings& framing) {
  constexpr Range kExtraHeaderRange(Bytes(0), kibibytes(1));
  constexpr Range kFrameSizeRange(Bytes(16), kibibytes(1));
  params.add("frame_format", framing.format,
             "Wire format of packets in a pcap capture; none disables capture");
  params.add("first_header", framing.first_header_size,
             "Additional header bytes in the first packet of a message, such as the RETH", kExtraHeaderRange);
  params.add("last_header", framing.last_header_size,
             "Additional header bytes in the last packet of a message, such as immediate data",
             kExtraHeaderRange);
  params.add("padding", framing.padding, "Payloads are padded to a multiple of this size",
             {Bytes(1), Bytes(64)});
  params.add("ack_size", framing.ack_size, "Wire size of an ACK, NAK or receiver credit packet",
             kFrameSizeRange);
  params.add("notice_size", framing.notification_size,
             "Wire size of a congestion notification packet (CNP or BECN)", kFrameSizeRange);
  params.add("trimmed_size", framing.trimmed_size, "Wire size of a trimmed packet", kFrameSizeRange);
}

void declare_params(Params& params, SwitchSettings& switching) {
  params.add("cut_through", switching.cut_through,
             "Switches use cut-through forwarding; false is store-and-forward");
  params.add("switch_buffer", switching.buffer_size, "Size of a switch's shared packet buffer",
             {kibibytes(64), gibibytes(64)});
  params.add("buffer_alpha", switching.buffer_alpha,
             "Dynamic threshold alpha: a queue may occupy up to alpha times the free shared buffer",
             {1.0 / 1024, 64});
  params.add("buffer_reserve", switching.reserved_buffer_size,
             "Reserved buffer per port and traffic class, outside the shared buffer", kBufferSizeRange);
  params.add("buffer_cell", switching.cell_size,
             "Buffer cell size; each packet occupies an integer number of cells", {Bytes(1), kibibytes(1)});
  params.add("queue_limit", switching.queue_limit,
             "Static size limit of a lossy queue; default: the dynamic threshold, or without switch_buffer 5 "
             "bandwidth-delay products (1 with trimming)",
             kBufferSizeRange);
  params.add("trimming", switching.trimming,
             "Packet trimming: a full queue forwards a packet's header instead of dropping the packet");
  params.add("pause_above", switching.xoff_threshold,
             "PFC XOFF threshold: the ingress buffer occupancy at which a port sends a pause frame; default: "
             "the dynamic threshold",
             kBufferSizeRange);
  params.add(
      "resume_offset", switching.xon_offset,
      "PFC XON offset: the port resumes its peer when occupancy falls this far below the XOFF threshold",
      kBufferSizeRange);
  params.add("headroom", switching.headroom,
             "PFC headroom: buffer for packets that arrive after a pause frame is sent; default: computed "
             "from the link's round-trip time",
             kBufferSizeRange);
  params.add("pfc_watchdog", switching.pfc_watchdog_timeout,
             "PFC watchdog timeout. A queue that is paused this long is flushed, then ignores pause frames "
             "for the same time, or until they stop if a NIC sends them. With credit flow control it applies "
             "only to a stalled NIC",
             {microseconds(1), seconds(60)});
  params.add("lane_buffer", switching.virtual_lane_buffer,
             "Receive buffer per link and virtual lane, which is advertised as credits; default: two credit "
             "round trips, and at least 128 KiB",
             kBufferSizeRange);
  params.add("credit_unit", switching.credit_unit, "Buffer size that one flow-control credit represents",
             {Bytes(1), kibibytes(4)});
  params.add("link_retry", switching.link_retry,
             "Link-level retry (LLR): each link retransmits corrupted packets");
  params.add("ecn_min", switching.ecn_min,
             "ECN Kmin: the queue depth at which marking starts; default: 0.2 bandwidth-delay products",
             kBufferSizeRange);
  params.add("ecn_max", switching.ecn_max,
             "ECN Kmax: the queue depth above which every packet is marked; default: 4 x ecn_min",
             kBufferSizeRange);
  params.add("ecn_probability", switching.ecn_probability,
             "ECN Pmax: the marking probability just below ecn_max", {0, 1});
  params.add("ecn_last_hop", switching.ecn_last_hop, "NIC-facing (last-hop) switch ports also mark ECN");
  params.add("adaptive_step", switching.adaptive_queue_granularity,
             "Granularity with which adaptive routing compares queue depths (default assumed)",
             {Bytes(1), gibibytes(1)});
  params.add("reduction_trees", switching.max_reduction_trees,
             "Maximum number of concurrent streaming reduction (SHARP) trees", {1, 1e6});
  params.add("reductions_per_port", switching.reductions_per_port,
             "Maximum number of concurrent in-switch reductions on one port", {1, 1e6});
}

void declare_params(Params& params, TrafficClasses& classes) {
  params.add("data_class", classes.data_class,
             "Traffic class (Ethernet priority or InfiniBand virtual lane) of data packets",
             kTrafficClassRange);
  params.add("data_dscp", classes.data_dscp,
             "DSCP of RoCE data packets in the output of `configure` and `tune`; default: 8 x data_class + 2",
             {0, 63});
  params.add("ack_class", classes.ack_class,
             "Traffic class of ACKs, NAKs, credits and trimmed packets; default: the class of their data",
             kTrafficClassRange);
  params.add("notice_class", classes.notification_class,
             "Traffic class of congestion notifications (CNP or BECN); default: the class of ACKs",
             kTrafficClassRange);
  params.add("strict_classes", classes.strict_classes, "Traffic classes with strict-priority scheduling",
             kTrafficClassRange);
  params.add("lossy_classes", classes.lossy_classes,
             "Traffic classes that are exempt from flow_control and may drop packets", kTrafficClassRange);
  params.add("class_weights", classes.weights,
             "Weighted round-robin quantum of each traffic class, in units of 64 B", {1, 4096});
  params.add("scheduler", classes.scheduler,
             "Egress scheduler: deficit weighted round robin (DWRR), or InfiniBand VL arbitration tables, "
             "which carry no deficit");
  params.add("strict_limit", classes.strict_limit,
             "Bytes that strict-priority classes may send before another class may send one packet; default: "
             "no limit",
             kBufferSizeRange);
}

void declare_params(Params& params, TransportSettings& transport) {
  constexpr Range kTimeoutRange(microseconds(1), seconds(600));
  params.add("ack_interval", transport.ack_interval,
             "ACK coalescing: the maximum number of bytes that one ACK acknowledges",
             {Bytes(1), mebibytes(1)});
  params.add("reorder_limit", transport.reorder_limit,
             "Reordering tolerance: packets that may overtake a missing packet before it is declared lost; "
             "default: 0, or 2,048 for selective recovery with per-packet load balancing",
             {0, 1 << 20});
  params.add("timeout", transport.timeout,
             "Initial retransmission timeout (RTO); default: 15 us plus 6 times the delay of a full queue",
             kTimeoutRange);
  params.add("timeout_limit", transport.timeout_limit, "Maximum RTO under exponential backoff",
             kTimeoutRange);
  params.add("steady_retries", transport.retries_before_backoff,
             "Consecutive timeouts before exponential backoff starts", {0, 100});
  params.add("retries", transport.max_retries,
             "Retry count: timeouts at timeout_limit before the connection fails", {0, 100});
  params.add("messages_per_second", transport.messages_per_second, "Maximum message rate of one NIC",
             {1, 1e12});
  params.add("spraying", transport.spraying,
             "Algorithm by which a spraying sender selects each packet's entropy value, and thus its path");
  params.add("entropies", transport.entropy_count,
             "Number of entropy values (path hashes) that a sender sprays over", {1, 256});
  params.add("slow_path", transport.slow_path_factor,
             "A sender avoids an entropy value whose RTT exceeds this multiple of the mean RTT", {1, 100});
  params.add(
      "retire_time", transport.retire_time,
      "Time for which a sender avoids an entropy value after a packet loss on it; trimming does not count",
      {Duration(), seconds(600)});
  params.add("receiver_credits", transport.receiver_credits,
             "Enables receiver-credit congestion control (Ultra Ethernet RCCC), in which receivers pace "
             "their senders");
}

}  // namespace fabricast::inline scenario
