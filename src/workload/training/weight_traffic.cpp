#include "workload/training/weight_traffic.hpp"

#include <algorithm>
#include <cmath>

#include "workload/training/pass_work.hpp"
#include "workload/training/training_communicators.hpp"

namespace fabricast::workload {
namespace {

constexpr std::array kWeightKinds{WeightKind::Common, WeightKind::Experts};

WeightCollective make_shard_group_collective(const ParallelismConfig& parallelism, WeightKind weight_kind,
                                             Collective collective) {
  const Replication replication = parallelism.get_replication(weight_kind);
  return {{weight_kind == WeightKind::Common ? training_slot::kDp : training_slot::kExpertDp, collective},
          replication.group_size,
          replication.rank_stride};
}

}  // namespace

void WeightTraffic::add_collective(WeightCollectives& calls, WeightCollective call, double parameter_count,
                                   double element_bytes, double bucket_size) const {
  if (call.member_count == 1 || parameter_count < 1) return;
  op::Communicate& operation = call.operation;
  operation.repeat_count = static_cast<int>(std::max(1.0, std::round(parameter_count / bucket_size)));
  operation.size = Bytes::from_double(element_bytes * parameter_count / operation.repeat_count);
  operation.compute_slowdown = parallelism_.has_overlap(Overlap::Dp) ? spec_.stack.overlap_slowdown : 0;
  calls.push_back(call);
}

WeightCollectives WeightTraffic::make_gathers(const ParameterBuckets& buckets, double element_bytes) const {
  WeightCollectives calls;
  if (parallelism_.sharding == Sharding::None) return calls;
  for (const WeightKind weight_kind : kWeightKinds)
    add_collective(calls, make_shard_group_collective(parallelism_, weight_kind, Collective::AllGather),
                   buckets.parameters.get_count(weight_kind), element_bytes, buckets.bucket_size);
  return calls;
}

WeightCollectives WeightTraffic::make_reductions(const ParameterBuckets& buckets) const {
  const Collective collective =
      parallelism_.sharding == Sharding::None ? Collective::AllReduce : Collective::ReduceScatter;
  WeightCollectives calls;
  for (const WeightKind weight_kind : kWeightKinds) {
    add_collective(calls, make_shard_group_collective(parallelism_, weight_kind, collective),
                   buckets.parameters.get_count(weight_kind), spec_.stack.gradient_element_size.to_double(),
                   buckets.bucket_size);
  }
  return calls;
}

WeightCollectives WeightTraffic::make_inter_group_reductions(const ParameterBuckets& buckets) const {
  WeightCollectives calls;
  for (const WeightKind weight_kind : kWeightKinds) {
    const Replication replication = parallelism_.get_replication(weight_kind);
    const CommunicatorIndex communicator_index =
        weight_kind == WeightKind::Common ? training_slot::kInterGroup : training_slot::kExpertInterGroup;
    add_collective(calls,
                   {{communicator_index, Collective::AllReduce},
                    replication.group_count,
                    replication.rank_stride * replication.group_size},
                   buckets.parameters.get_count(weight_kind) / replication.group_size,
                   spec_.stack.gradient_element_size.to_double(),
                   buckets.bucket_size / replication.group_size);
  }
  return calls;
}

double WeightTraffic::get_gathered_bytes_per_weight() const {
  return parallelism_.has_sharded_weights() && spec_.stack.fp8_transfers &&
                 parallelism_.precision == Precision::Fp8
             ? 1
             : kHalfPrecisionBytes;
}

Seconds compute_overlap_penalty(const WeightCollectives& calls, const Roofline& roofline) {
  double sent_bytes = 0;
  for (const auto& [operation, member_count, rank_stride] : calls)
    sent_bytes += operation.size.to_double() * operation.repeat_count *
                  compute_ring_send_fraction(operation.collective, member_count);
  return roofline.compute_overlap_penalty(sent_bytes);
}

}  // namespace fabricast::workload
