// Synthetic traffic patterns: raw flows between NICs that all start at time zero.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "scenario/job.hpp"
#include "workload/job/work_source.hpp"

namespace fabricast::workload {

/// Returns the flows of the pattern in `spec`. `seed` determines the permutation, or an incast's receiver and
/// senders. `origins` gives the source locations of the job's keys.
std::vector<Flow> generate_traffic_flows(const TrafficSpec& spec, const Origins& origins,
                                         std::span<const network::NicId> nics, std::uint64_t seed);

class FlowSource : public WorkSource {
 public:
  /// Returns the completion time of each flow, in flow order.
  virtual const std::vector<Duration>& get_flow_completion_times() const = 0;
};

class TrafficSource final : public FlowSource {
 public:
  explicit TrafficSource(std::vector<Flow> flows) : flows_(std::move(flows)), durations_(flows_.size()) {}

  void start(WorkSubmitter& submitter) override;
  void on_complete(RequestId request_id, WorkSubmitter& submitter) override;
  const std::vector<Duration>& get_flow_completion_times() const override { return durations_; }

 private:
  std::vector<Flow> flows_;
  std::vector<Duration> durations_;
};

}  // namespace fabricast::workload
