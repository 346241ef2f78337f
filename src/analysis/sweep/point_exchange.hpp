// Distributes sweep points over MPI ranks. Rank 0 runs the SweepScheduler, and the other ranks request one
// point at a time, which balances the load across slow points and slow hosts.
#pragma once

#include <mutex>
#include <string>

#include "analysis/sweep/mpi_communicator.hpp"
#include "analysis/sweep/sweep_scheduler.hpp"

namespace fabricast::sweep {

/// PointQueue client used by every rank except rank 0.
class RemotePointQueue final : public PointQueue {
 public:
  explicit RemotePointQueue(MpiCommunicator& communicator) : communicator_(communicator) {}

  /// `sweep_digest` identifies the local rank's inputs. Rank 0 assigns no point to a rank with a different
  /// digest.
  void set_sweep_digest(std::string sweep_digest) { sweep_digest_ = std::move(sweep_digest); }
  std::optional<int> take_point() override;
  void complete_point(int point, SweepPoint result) override;
  void abort_sweep(std::exception_ptr error) override;
  /// Notifies rank 0 that the local rank has finished. No other method may be called afterwards.
  void disconnect();

 private:
  MpiCommunicator& communicator_;
  std::string sweep_digest_;
  std::mutex mutex_;
};

/// Runs on rank 0 and handles messages until all other ranks have disconnected. If `queue` is null, every
/// request gets an empty reply.
void serve_points(MpiCommunicator& communicator, PointQueue* queue, const PointCodec& codec,
                  const std::string& sweep_digest);

}  // namespace fabricast::sweep
