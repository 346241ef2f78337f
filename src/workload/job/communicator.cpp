#include "workload/job/communicator.hpp"

#include <utility>

namespace fabricast::workload {

Communicator Communicator::make_strided(int first_rank, int stride, int size) {
  Communicator communicator;
  communicator.first_rank_ = first_rank;
  communicator.stride_ = stride;
  communicator.size_ = size;
  return communicator;
}

Communicator Communicator::make_from_ranks(std::vector<int> ranks) {
  Communicator communicator;
  communicator.size_ = static_cast<int>(ranks.size());
  communicator.explicit_ranks_ = std::make_shared<const std::vector<int>>(std::move(ranks));
  return communicator;
}

Communicator Communicator::make_shifted_copy(int rank_offset) const {
  Communicator communicator = *this;
  communicator.first_rank_ += rank_offset;
  return communicator;
}

}  // namespace fabricast::workload
