// Storage traffic between GPU servers and storage servers, striped evenly over both.
//
// In parallel file systems and NVMe over Fabrics the storage server initiates each transfer, so a port has at
// most kStreamsPerStoragePort concurrent transfers. The drive rate is modelled by pacing: no chunk starts
// before its scheduled time.
#pragma once

#include <cstdint>
#include <vector>

#include "workload/job/work_source.hpp"

namespace fabricast::workload {

struct StorageTransfer {
  std::vector<network::NicId> client_nics;
  std::vector<network::NicId> storage_nics;
  Bytes size;
  bool is_write = true;
  /// Minimum duration of the transfer, enforced by pacing.
  Duration min_duration;
  /// Number of isolated rails; greater than 1 if only NICs with the same index in their server can reach each
  /// other.
  int rail_count = 1;
  /// Seeds the port selection, so that small transfers do not all use the first ports.
  std::uint64_t transfer_id = 0;
};

class StorageSource final : public WorkSource {
 public:
  explicit StorageSource(StorageTransfer transfer);

  void start(WorkSubmitter& submitter) override;
  void on_complete(RequestId request_id, WorkSubmitter& submitter) override;

 private:
  Flow make_chunk_flow(int stream_index, int chunk_index) const;

  StorageTransfer transfer_;
  /// Number of chunks that each stream transfers sequentially through one storage port.
  int chunks_per_stream_ = 1;
  std::vector<int> next_chunk_indices_;
  Time start_time_;
};

}  // namespace fabricast::workload
