#include "workload/serving/transfer_times.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "workload/training/analytic_comm_model.hpp"

namespace fabricast::workload {
namespace {

/// Maximum measured transfer size per GPU. Larger transfers achieve about the same rate and would only slow
/// the packet engine.
constexpr Bytes kMaxMeasuredTransferSize = mebibytes(16);
constexpr double kMaxMeasuredForwardedTokens = 1024;
constexpr double kMaxMeasuredDirectTokens = 256;

double compute_max_measured_tokens(const Replica& replica, ServingTransfer transfer) {
  const PoolLayout& layout = replica.layout;
  if (transfer == ServingTransfer::Kv)
    return kMaxMeasuredTransferSize.to_double() / replica.compute_kv_bytes(1) * layout.tp * layout.pp;
  const double max_token_count = layout.batch_tokens;
  if (transfer != ServingTransfer::Ep)
    return std::min(max_token_count, kMaxMeasuredTransferSize / replica.compute_residual_bytes(1));
  const bool is_forwarding = replica.get_routing(max_token_count).kernel == ExpertKernel::Forwarding;
  return std::min(max_token_count,
                  layout.tp * (is_forwarding ? kMaxMeasuredForwardedTokens : kMaxMeasuredDirectTokens));
}

Seconds estimate_replica_transfer_time(const Replica& replica, const Server& server, ServingTransfer transfer,
                                       double token_count) {
  const PoolLayout& layout = replica.layout;
  const double residual_bytes = replica.compute_residual_bytes(token_count).to_double();
  if (transfer == ServingTransfer::Tp)
    return estimate_collective_time(server, Collective::AllReduce, residual_bytes, layout.tp, 1);
  if (transfer == ServingTransfer::Pp)
    return estimate_collective_time(server, Collective::SendRecv, residual_bytes / layout.tp, layout.pp,
                                    layout.get_stage_gpu_count());
  const auto estimate_one_way_time = [&](Bytes size) {
    return estimate_token_exchange_time(server, replica.get_routing(token_count),
                                        size.to_double() * replica.max_expert_load, layout.ep, 1);
  };
  return estimate_one_way_time(replica.compute_dispatch_bytes(token_count)) +
         estimate_one_way_time(replica.compute_combine_bytes(token_count));
}

}  // namespace

void TimeCurve::add_point(double token_count, Seconds time) {
  for (Point& point : points_) point.time = std::min(point.time, time);
  points_.push_back({token_count, time});
}

void TimeCurve::scale_times(double factor) {
  for (Point& point : points_) point.time = point.time * factor;
}

Seconds TimeCurve::interpolate(double token_count) const {
  if (points_.empty()) return {};
  if (points_.size() == 1 || token_count <= points_.front().token_count) return points_.front().time;
  std::size_t next = 1;
  while (next + 1 < points_.size() && points_[next].token_count < token_count) ++next;
  const Point& low = points_[next - 1];
  const Point& high = points_[next];
  return low.time +
         (high.time - low.time) * ((token_count - low.token_count) / (high.token_count - low.token_count));
}

std::vector<ServingTransfer> get_replica_transfers(const Replica& replica) {
  std::vector<ServingTransfer> transfers;
  if (replica.layout.tp > 1) transfers.push_back(ServingTransfer::Tp);
  if (replica.uses_dispatch()) transfers.push_back(ServingTransfer::Ep);
  if (replica.layout.pp > 1) transfers.push_back(ServingTransfer::Pp);
  return transfers;
}

std::vector<double> select_sample_token_counts(const Replica& replica, ServingTransfer transfer) {
  const double max_token_count = std::max(2.0, std::floor(compute_max_measured_tokens(replica, transfer)));
  const double min_token_count =
      transfer == ServingTransfer::Ep && replica.layout.tp < max_token_count ? replica.layout.tp : 1;
  std::vector<double> token_counts{max_token_count};
  // The two largest samples differ by a factor of only 2, so that a single kernel or protocol determines the
  // extrapolated slope.
  for (const double divisor : {2, 8, 32, 128}) {
    if (const double count = std::floor(max_token_count / divisor); count > min_token_count)
      token_counts.push_back(count);
  }
  token_counts.push_back(min_token_count);
  std::ranges::reverse(token_counts);
  return token_counts;
}

TransferTimes estimate_transfer_times(const Replica& replica, const Server& server, bool is_single_domain) {
  // A replica whose GPU count does not divide `scaleup_domain` may span two domains, so use the gcd of the
  // two as the domain size.
  Server effective_server = server;
  if (const int gpu_count = replica.layout.get_replica_gpu_count();
      !is_single_domain && gpu_count < server.scaleup_domain && server.scaleup_domain % gpu_count != 0)
    effective_server.scaleup_domain = std::gcd(server.scaleup_domain, gpu_count);
  TransferTimes times;
  for (const ServingTransfer transfer : get_replica_transfers(replica)) {
    for (const double token_count : select_sample_token_counts(replica, transfer))
      times[transfer].add_point(
          token_count, estimate_replica_transfer_time(replica, effective_server, transfer, token_count));
  }
  return times;
}

TimeCurve estimate_kv_transfer_times(const Replica& receiver, const Server& server) {
  TimeCurve curve;
  for (const double token_count : select_sample_token_counts(receiver, ServingTransfer::Kv)) {
    const double bytes = receiver.compute_kv_bytes(token_count) / (receiver.layout.tp * receiver.layout.pp);
    curve.add_point(token_count,
                    estimate_collective_time(server, Collective::SendRecv, bytes, 2, server.scaleup_domain));
  }
  return curve;
}

}  // namespace fabricast::workload
