#include "analysis/sweep/point_exchange.hpp"

#include <format>
#include <thread>

#include "base/error.hpp"

namespace fabricast::sweep {
namespace {

// The first character of a message is its type. Only kRequestPointMessage gets a reply: a point index, or an
// empty string.
constexpr char kRequestPointMessage = 'T';  // payload: the rank's sweep digest
constexpr char kPointResultMessage = 'F';   // payload: point index, a space, and the record
constexpr char kAbortMessage = 'A';         // payload: the error message
constexpr char kDisconnectMessage = 'L';

MpiCommunicator::Message wait_for_message(MpiCommunicator& communicator) {
  while (true) {
    if (auto message = communicator.poll_message()) return std::move(*message);
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

/// Applies `message` to `queue`. Returns the point assigned to the sender, if any.
std::optional<int> handle_worker_message(const MpiCommunicator::Message& message, PointQueue& queue,
                                         const PointCodec& codec, const std::string& sweep_digest) {
  const Location sender{std::format("rank {}", message.sender_rank)};
  const std::string body = message.payload.substr(1);
  if (message.payload.starts_with(kPointResultMessage)) {
    std::optional<SweepPoint> result = codec.parse_record(body.substr(body.find(' ') + 1));
    ensure(result.has_value(), "the record from a rank is complete");
    queue.complete_point(std::stoi(body), std::move(*result));
  }
  if (message.payload.starts_with(kAbortMessage))
    throw InputError(sender, body.substr(0, body.find('\n')), "check that every host sees the same files");
  if (!message.payload.starts_with(kRequestPointMessage)) return std::nullopt;
  if (body == sweep_digest) return queue.take_point();
  throw InputError(
      sender, "its flags, files or version differ from those of rank 0",
      std::format("give every rank the same inputs; or add {}, and each process runs a whole sweep",
                  refer_to_option("no_mpi")));
}

}  // namespace

std::optional<int> RemotePointQueue::take_point() {
  const std::scoped_lock lock(mutex_);
  communicator_.send_message(0, kRequestPointMessage + sweep_digest_);
  const std::string point = wait_for_message(communicator_).payload;
  return point.empty() ? std::nullopt : std::optional(std::stoi(point));
}

void RemotePointQueue::complete_point(int point, SweepPoint result) {
  const std::scoped_lock lock(mutex_);
  communicator_.send_message(0, std::format("{}{} {}", kPointResultMessage, point, result.record));
}

void RemotePointQueue::abort_sweep(std::exception_ptr error) {
  const std::scoped_lock lock(mutex_);
  communicator_.send_message(0, kAbortMessage + make_point_failure(error).message);
}

void RemotePointQueue::disconnect() { communicator_.send_message(0, {kDisconnectMessage}); }

void serve_points(MpiCommunicator& communicator, PointQueue* queue, const PointCodec& codec,
                  const std::string& sweep_digest) {
  for (int worker_count = communicator.size() - 1; worker_count > 0;) {
    const MpiCommunicator::Message message = wait_for_message(communicator);
    std::optional<int> point;
    try {
      if (queue != nullptr) point = handle_worker_message(message, *queue, codec, sweep_digest);
    } catch (...) {
      queue->abort_sweep(std::current_exception());
    }
    if (message.payload.starts_with(kRequestPointMessage))
      communicator.send_message(message.sender_rank, point ? std::to_string(*point) : "");
    if (message.payload.starts_with(kDisconnectMessage)) --worker_count;
  }
}

}  // namespace fabricast::sweep
