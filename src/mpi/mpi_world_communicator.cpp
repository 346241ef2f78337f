// Implements sweep::MpiCommunicator on MPI_COMM_WORLD; no other file calls MPI. Return codes are not checked,
// because MPI's default error handler aborts all ranks.
#include <mpi.h>

#include "analysis/sweep/mpi_communicator.hpp"

namespace fabricast::mpi {
namespace {

class MpiWorldCommunicator final : public sweep::MpiCommunicator {
 public:
  MpiWorldCommunicator() {
    MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
    MPI_Comm_size(MPI_COMM_WORLD, &size_);
    MPI_Comm host_communicator = MPI_COMM_NULL;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host_communicator);
    MPI_Comm_size(host_communicator, &local_size_);
    MPI_Comm_free(&host_communicator);
  }
  ~MpiWorldCommunicator() override { MPI_Finalize(); }

  int get_rank() const override { return rank_; }
  int size() const override { return size_; }
  int get_local_size() const override { return local_size_; }

  void send_message(int receiver, const std::string& text) override {
    MPI_Send(text.data(), static_cast<int>(text.size()), MPI_CHAR, receiver, 0, MPI_COMM_WORLD);
  }

  std::optional<Message> poll_message() override {
    int has_message = 0;
    MPI_Status status{};
    // Calls MPI_Iprobe up to twice, because an unsuccessful call advances the MPI progress engine and the
    // second call may then find a message.
    for (int attempt = 0; attempt < 2 && has_message == 0; ++attempt)
      MPI_Iprobe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &has_message, &status);
    if (has_message == 0) return std::nullopt;
    int length = 0;
    MPI_Get_count(&status, MPI_CHAR, &length);
    Message message{status.MPI_SOURCE, std::string(length, '\0')};
    MPI_Recv(message.payload.data(), length, MPI_CHAR, message.sender_rank, 0, MPI_COMM_WORLD,
             MPI_STATUS_IGNORE);
    return message;
  }

 private:
  int rank_ = 0;
  int size_ = 1;
  int local_size_ = 1;
};

}  // namespace

extern "C" sweep::MpiCommunicator* fabricast_create_communicator() {
  int provided_thread_level = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &provided_thread_level);
  auto communicator = std::make_unique<MpiWorldCommunicator>();
  return provided_thread_level >= MPI_THREAD_SERIALIZED ? communicator.release() : nullptr;
}

}  // namespace fabricast::mpi
