// Maps tool-specific NIC and switch counter names to counter kinds.
#pragma once

#include <cstdint>
#include <string_view>

namespace fabricast::formats {

enum class CounterKind {
  SentBytes,
  SentPackets,
  ReceivedPackets,
  /// Bytes sent by the kernel network stack. Only mlx5 counts them separately from RdmaBytes.
  KernelBytes,
  RdmaBytes,
  /// Bytes sent on one priority or queue.
  ClassBytes,
  PausesSent,
  PausesReceived,
  /// Ticks in which a port had data queued but sent none. The tick length depends on the hardware.
  CreditWaits,
  /// ECN marks and the resulting CNPs.
  EcnMarks,
  Discards,
  CorruptionErrors,
  LinkDowns,
  /// Sequence errors and retransmission timeouts.
  Retransmissions
};

struct CounterDefinition {
  /// Lower-case counter name; '#' matches a priority or queue number.
  std::string_view name_pattern;
  CounterKind kind;
  /// Bit width of a counter that saturates when all bits are set, as InfiniBand counters do; 0 for a counter
  /// that does not saturate.
  int bit_width = 0;
  int bytes_per_unit = 1;

  bool is_saturated(std::uint64_t value) const {
    return bit_width > 0 && value == (std::uint64_t{1} << bit_width) - 1;
  }
};

/// Returns the definition of the counter `name`, ignoring case, or null if diagnosis does not use that
/// counter.
const CounterDefinition* find_counter_definition(std::string_view name);

/// Returns the priority or queue number in a name such as "tx_prio3_bytes", or -1 if there is none.
int parse_counter_class(std::string_view name);

}  // namespace fabricast::formats
