// Host software between the collective library and the NICs.
#pragma once

#include <algorithm>
#include <optional>

#include "scenario/param.hpp"

namespace fabricast::inline scenario {

/// NCCL's network plugin. The defaults describe the built-in verbs transport, whose overheads are in
/// CollectiveLibraryParams.
struct NetworkPlugin {
  Duration latency;
  std::optional<Bytes> eager_limit;
  Duration rendezvous_latency;
  std::optional<Rate> message_rate;
  Bytes stripe_size = kibibytes(128);
  double efficiency = 1;
  Duration reported_latency;
  std::optional<Bytes> buffer_size;
  std::optional<Bytes> p2p_chunk_size;
  std::optional<Bytes> nvls_chunk_size;

  Duration compute_latency(Bytes message_size) const {
    return latency + (eager_limit && message_size > *eager_limit ? rendezvous_latency : Duration()) +
           (message_rate ? std::min(message_size, stripe_size) / *message_rate : Duration());
  }
};

struct HostStack {
  bool kernel_bypass = true;
  Rate core_rate = gigabits_per_second(40);
  int network_core_count = 32;
  NetworkPlugin plugin;

  /// Returns `core_rate`, the payload rate limit of a queue pair that is a kernel socket served by one core,
  /// or nullopt if `kernel_bypass` is true.
  std::optional<Rate> get_socket_rate() const {
    return kernel_bypass ? std::nullopt : std::optional(core_rate);
  }
};
void declare_params(Params& params, HostStack& host);

}  // namespace fabricast::inline scenario
