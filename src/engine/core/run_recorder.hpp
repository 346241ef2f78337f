// Collects a run's telemetry from the driver and the engine, without affecting the simulation.
#pragma once

#include <string_view>

#include "engine/core/placed_job.hpp"
#include "engine/core/telemetry.hpp"

namespace fabricast::engine {

class RunRecorder {
 public:
  RunRecorder(const network::Topology& topology, std::optional<TelemetryFocus> focus,
              TelemetryLimits limits = {});

  Telemetry& get_telemetry() { return telemetry_; }
  const TelemetryLimits& get_limits() const { return limits_; }

  struct OperationLabel {
    int source_index = 0;
    std::string_view purpose;
    CollectiveCall call;
    bool crosses_fabric = false;
  };
  void register_operation(CollectiveOperationId id, CollectiveOperation operation,
                          const OperationLabel& label);
  void on_transfer_start(TransferId transfer, CollectiveOperationId operation, Time now);
  void on_transfer_start(TransferId transfer, const workload::Flow& flow, int source_index, Time now);
  void record_stall(TransferId transfer, const StallRecord& stall);
  void on_transfer_end(TransferId transfer, Time now);
  /// Returns the segment of the most recently completed collective operation. Its `rank` is not set.
  const CriticalPathSegment& get_last_segment() const { return last_segment_; }

  /// Finalizes the telemetry. Call after the driver has stopped, while the operations' plans and groups still
  /// exist.
  void finish_run(Time now);

 private:
  struct ActiveTransfer {
    Time start_time;
    CollectiveOperationId operation;
    int kind_index = 0;
    workload::Flow flow;
  };

  ActiveTransfer& get_active_transfer(TransferId transfer);
  int add_transfer_kind(int source_index, std::string name, std::string_view purpose);
  void record_duration(int kind_index, Duration duration, bool crosses_fabric);
  void retain_slowest_flows();
  void copy_plans_and_groups();

  TelemetryLimits limits_;
  Telemetry telemetry_;
  IdVector<TransferId, ActiveTransfer> active_transfers_;
  IdVector<TransferId, StallRecords> stalls_;
  std::map<std::tuple<int, std::string, Collective, bool, int, Bytes>, int> kind_index_by_call_;
  std::map<int, int> flow_kind_by_source_;
  std::map<int, TransferRecord> last_flow_by_source_;
  std::vector<TransferRecord> flow_records_;
  CriticalPathSegment last_segment_;
};

}  // namespace fabricast::engine
