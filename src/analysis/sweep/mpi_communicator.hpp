// Communication between the processes launched by one mpirun or srun.
//
// The MPI calls are in a separate shared module, src/mpi/, which is loaded only under a launcher. The program
// therefore has no link dependency on the MPI libraries and no start-up cost for loading them.
#pragma once

#include <memory>
#include <optional>
#include <string>

namespace fabricast::sweep {

/// Message passing between MPI ranks. Not thread-safe. The destructor blocks until the other ranks finalize.
class MpiCommunicator {
 public:
  struct Message {
    int sender_rank = 0;
    std::string payload;
  };

  MpiCommunicator() = default;
  MpiCommunicator(const MpiCommunicator&) = delete;
  MpiCommunicator& operator=(const MpiCommunicator&) = delete;
  virtual ~MpiCommunicator() = default;

  virtual int get_rank() const = 0;
  virtual int size() const = 0;
  /// Returns the number of ranks on the local host, including the calling rank.
  virtual int get_local_size() const = 0;
  virtual void send_message(int receiver, const std::string& text) = 0;
  /// Returns a pending message, if any. Non-blocking, because a blocking MPI receive busy-waits on a core.
  virtual std::optional<Message> poll_message() = 0;
};

/// Type of the factory that the MPI module exports. The factory returns null if the MPI library lacks
/// MPI_THREAD_SERIALIZED support.
using CommunicatorFactory = MpiCommunicator* (*)();
constexpr const char* kCommunicatorFactorySymbol = "fabricast_create_communicator";

struct MpiContext {
  /// True for rank 0, and for a process that was not started by a launcher.
  bool is_root = true;
  /// The communicator; null for a single process, and for a non-root rank if MPI initialization failed.
  std::unique_ptr<MpiCommunicator> communicator;
};

/// Loads and initializes MPI if a launcher started more than one rank. On failure, only rank 0 throws
/// InputError.
MpiContext initialize_mpi();

}  // namespace fabricast::sweep
