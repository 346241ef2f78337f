#include "workload/traffic/traffic.hpp"

#include <format>

#include "base/random.hpp"
#include "base/strings.hpp"

namespace fabricast::workload {

std::vector<Flow> generate_traffic_flows(const TrafficSpec& spec, const Origins& origins,
                                         std::span<const network::NicId> nics, std::uint64_t seed) {
  const auto nic_count = static_cast<int>(nics.size());
  if (nic_count < 2) {
    throw InputError(origins.get_location("pattern"),
                     std::format("traffic needs two NICs, but the job has {}", nic_count),
                     "raise gpus or nics_per_node");
  }
  std::vector<network::NicId> shuffled(nics.begin(), nics.end());
  Random(seed, "traffic", nics.front().get_index()).shuffle(std::span(shuffled));

  std::vector<Flow> flows;
  switch (*spec.pattern) {
    case TrafficPattern::Permutation:
      // The permutation is a single random cycle, so that no NIC sends to itself.
      for (int i = 0; i < nic_count; ++i)
        flows.push_back({shuffled[i], shuffled[(i + 1) % nic_count], *spec.size});
      break;
    case TrafficPattern::Incast:
      if (spec.sender_count >= nic_count) {
        throw InputError(origins.get_location("senders"),
                         std::format("senders = {}, but the job has {} NICs and one must receive",
                                     *spec.sender_count, nic_count),
                         std::format("lower senders to {} or less", nic_count - 1));
      }
      for (int i = 1; i <= spec.sender_count.value_or(nic_count - 1); ++i)
        flows.push_back({shuffled[i], shuffled[0], *spec.size});
      break;
    case TrafficPattern::AllToAll:
      if (const std::int64_t pair_count = std::int64_t{nic_count} * (nic_count - 1); pair_count > kMaxFlows) {
        throw InputError(
            origins.get_location("pattern"),
            std::format("all-to-all among {} NICs is {} flows at once; the limit is {}",
                        format_integer(nic_count), format_integer(pair_count), format_integer(kMaxFlows)),
            R"(use kind = "collective" with op = "alltoall", which is paced as NCCL paces it)");
      }
      for (int from = 0; from < nic_count; ++from) {
        for (int offset = 1; offset < nic_count; ++offset)
          flows.push_back({nics[from], nics[(from + offset) % nic_count], *spec.size});
      }
      break;
  }
  return flows;
}

void TrafficSource::start(WorkSubmitter& submitter) {
  for (std::size_t i = 0; i < flows_.size(); ++i) submitter.send_flow(flows_[i], RequestId(i));
}

void TrafficSource::on_complete(RequestId request_id, WorkSubmitter& submitter) {
  durations_[request_id.get_index()] = submitter.get_time().get_elapsed();
}

}  // namespace fabricast::workload
