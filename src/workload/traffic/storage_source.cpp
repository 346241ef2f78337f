#include "workload/traffic/storage_source.hpp"

#include <algorithm>
#include <utility>

#include "base/random.hpp"

namespace fabricast::workload {
namespace {

constexpr std::int64_t kStreamsPerStoragePort = 4;  // Assumed value.
/// Minimum chunk count per stream, so that pacing can spread the load over a step.
constexpr std::int64_t kMinChunksPerStream = 16;
constexpr Bytes kMinStorageChunkSize = mebibytes(1);

}  // namespace

StorageSource::StorageSource(StorageTransfer transfer) : transfer_(std::move(transfer)) {
  const std::int64_t chunk_count =
      std::max<std::int64_t>(1, transfer_.size.count() / kMinStorageChunkSize.count());
  const std::int64_t port_count = std::ssize(transfer_.storage_nics);
  const std::int64_t stream_count =
      chunk_count < port_count ? chunk_count
                               : port_count * std::min(kStreamsPerStoragePort, chunk_count / port_count);
  const std::int64_t min_chunks_per_stream = std::max(
      kMinChunksPerStream, divide_round_up<std::int64_t>(std::ssize(transfer_.client_nics), stream_count));
  chunks_per_stream_ = static_cast<int>(std::min(min_chunks_per_stream, chunk_count / stream_count));
  next_chunk_indices_.resize(stream_count);
}

void StorageSource::start(WorkSubmitter& submitter) {
  start_time_ = submitter.get_time();
  for (std::size_t stream_index = 0; stream_index < next_chunk_indices_.size(); ++stream_index)
    on_complete(RequestId(stream_index), submitter);
}

void StorageSource::on_complete(RequestId request_id, WorkSubmitter& submitter) {
  int& chunk_index = next_chunk_indices_[request_id.get_index()];
  const Time due_time = start_time_ + transfer_.min_duration * (1.0 * chunk_index / chunks_per_stream_);
  if (due_time > submitter.get_time())
    return submitter.set_timer(due_time - submitter.get_time(), request_id);
  if (chunk_index < chunks_per_stream_)
    submitter.send_flow(make_chunk_flow(request_id.get_index(), chunk_index++), request_id);
}

Flow StorageSource::make_chunk_flow(int stream_index, int chunk_index) const {
  const std::int64_t chunk_count = std::ssize(next_chunk_indices_) * chunks_per_stream_;
  const std::int64_t index = std::int64_t{stream_index} * chunks_per_stream_ + chunk_index;
  const auto port_count = static_cast<int>(transfer_.storage_nics.size());
  const network::NicId port =
      transfer_.storage_nics[(stream_index + reduce_hash(hash_integers(transfer_.transfer_id), port_count)) %
                             port_count];
  const int client_index =
      transfer_.client_nics[index * std::ssize(transfer_.client_nics) / chunk_count].get_index();
  const network::NicId client(client_index - client_index % transfer_.rail_count +
                              port.get_index() % transfer_.rail_count);
  const Bytes size =
      transfer_.size / chunk_count + Bytes(index < transfer_.size.count() % chunk_count ? 1 : 0);
  return {transfer_.is_write ? client : port, transfer_.is_write ? port : client, size, -1,
          static_cast<std::uint64_t>(stream_index)};
}

}  // namespace fabricast::workload
