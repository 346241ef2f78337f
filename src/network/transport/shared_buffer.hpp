// Shared packet buffer of a switch. A queue may hold its reserve plus alpha times the free pool (Choudhury
// and Hahne's dynamic thresholds, as specified in SAI's saibuffer.h). Lossless classes are accounted per
// ingress port and trigger PFC pauses; lossy classes are accounted per egress queue. Not modelled: a shared
// headroom pool, and multiple pools.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>

#include "base/units.hpp"

namespace fabricast::network {

struct BufferConfig {
  Bytes pool_size;
  double alpha = 1;
  Bytes reserved_size;
  int cell_size = 1;
  /// Static thresholds that replace the dynamic threshold. They include the reserve.
  std::optional<Bytes> queue_limit;
  std::optional<Bytes> xoff_threshold;
  Bytes xon_offset;

  int round_up_to_cells(int bytes) const {
    return cell_size == 1 ? bytes : divide_round_up(bytes, cell_size) * cell_size;
  }
};

/// Buffer usage of one lossless class on one ingress port.
struct IngressState {
  std::int64_t buffered_bytes = 0;
  std::int32_t headroom_bytes = 0;
  bool is_pausing = false;
};

class SharedBuffer {
 public:
  enum class Admission { Stored, StoredAndPause, Dropped };

  Admission admit_packet(IngressState& ingress, int bytes, Bytes headroom, const BufferConfig& config) {
    if (ingress.buffered_bytes + bytes <= compute_xoff_threshold(config)) {
      used_bytes_ += compute_pool_bytes(ingress.buffered_bytes, bytes, config);
      ingress.buffered_bytes += bytes;
      return Admission::Stored;
    }
    // Drops only if `ingress.is_pausing` is already set, so the packet that crosses the XOFF threshold
    // triggers a pause even if `headroom` is 0.
    if (ingress.is_pausing && ingress.headroom_bytes + bytes > headroom.count()) return Admission::Dropped;
    ingress.headroom_bytes += bytes;
    return std::exchange(ingress.is_pausing, true) ? Admission::Stored : Admission::StoredAndPause;
  }

  /// Releases `bytes` from `ingress`. Returns true if the upstream port may resume (XON).
  bool release_packet(IngressState& ingress, int bytes, const BufferConfig& config) {
    const int from_headroom = std::min(bytes, ingress.headroom_bytes);
    ingress.headroom_bytes -= from_headroom;
    ingress.buffered_bytes -= bytes - from_headroom;
    used_bytes_ -= compute_pool_bytes(ingress.buffered_bytes, bytes - from_headroom, config);
    if (!ingress.is_pausing || ingress.headroom_bytes > 0) return false;
    ingress.is_pausing = ingress.buffered_bytes > 0 &&
                         ingress.buffered_bytes + config.xon_offset.count() > compute_xoff_threshold(config);
    return !ingress.is_pausing;
  }

  /// Returns the current maximum size of a lossy queue in bytes.
  std::int64_t get_queue_limit(const BufferConfig& config) const {
    return config.queue_limit ? config.queue_limit->count() : compute_dynamic_threshold(config);
  }
  /// Accounts for a change of `bytes` in the size of a lossy queue.
  void adjust_lossy_usage(int bytes) { used_bytes_ += bytes; }

 private:
  static std::int64_t compute_pool_bytes(std::int64_t buffered_bytes, int added_bytes,
                                         const BufferConfig& config) {
    return std::clamp<std::int64_t>(buffered_bytes + added_bytes - config.reserved_size.count(), 0,
                                    added_bytes);
  }
  std::int64_t compute_dynamic_threshold(const BufferConfig& config) const {
    const auto free_bytes =
        static_cast<double>(std::max<std::int64_t>(config.pool_size.count() - used_bytes_, 0));
    return config.reserved_size.count() + static_cast<std::int64_t>(config.alpha * free_bytes);
  }
  std::int64_t compute_xoff_threshold(const BufferConfig& config) const {
    return config.xoff_threshold ? config.xoff_threshold->count() : compute_dynamic_threshold(config);
  }

  std::int64_t used_bytes_ = 0;
};

}  // namespace fabricast::network
