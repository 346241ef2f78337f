// The [[job]] section: workload specifications.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/enum_names.hpp"
#include "scenario/flow_list.hpp"
#include "scenario/nccl.hpp"
#include "scenario/network.hpp"
#include "scenario/param.hpp"
#include "scenario/serving.hpp"
#include "scenario/trace_job.hpp"
#include "scenario/training.hpp"

namespace fabricast::inline scenario {

constexpr Bytes kMaxMessageSize = gibibytes(16384);

struct CollectiveSpec {
  Collective op = Collective::AllReduce;
  Bytes size;
  int iteration_count = 1;
  Duration iteration_gap;
  TokenRouting routing;
};
void declare_params(Params& params, CollectiveSpec& collective);

enum class TrafficPattern { Permutation, Incast, AllToAll };
constexpr auto get_enum_names(TrafficPattern /*unused*/) {
  using enum TrafficPattern;
  return make_enum_names<TrafficPattern>(
      {{Permutation, "permutation"}, {Incast, "incast"}, {AllToAll, "alltoall"}});
}

struct TrafficSpec {
  std::optional<TrafficPattern> pattern;
  std::optional<Bytes> size;
  std::optional<int> sender_count;
  std::string file;

  /// Parsed contents of `file`. If null, `pattern` and `size` are set.
  std::shared_ptr<const FlowList> flow_list;
};
void declare_params(Params& params, TrafficSpec& traffic);

/// Enumerators are in the order of the alternatives of JobSpec::workload.
enum class JobKind { Training, Collective, Traffic, Trace, CommFraction, Serving };
constexpr auto get_enum_names(JobKind /*unused*/) {
  using enum JobKind;
  return make_enum_names<JobKind>({{Training, "training"},
                                   {Collective, "collective"},
                                   {Traffic, "traffic"},
                                   {Trace, "trace"},
                                   {CommFraction, "comm-share"},
                                   {Serving, "serving"}});
}

struct JobSpec {
  std::string name;
  JobKind kind = JobKind::Training;
  std::optional<int> gpus;
  std::optional<int> traffic_class;
  std::variant<TrainingSpec, CollectiveSpec, TrafficSpec, TraceSpec, CommFractionSpec, ServingSpec> workload;
  /// Origins of the job's keys, including those of `workload`.
  Origins origins;
  /// Fraction of the cluster's GPU-hours.
  std::optional<double> gpu_hour_fraction;

  std::optional<PlacementKind> placement;
  std::string hosts;
  Duration arrival_time;
  std::optional<Duration> lifetime;
  std::optional<bool> repeat;
  int copy_count = 1;
  Duration copy_arrival_interval;
  /// Zero-based index among the job's `copy_count` copies. Scenario::jobs stores the copies consecutively.
  int copy_index = 0;
  /// Maps each rank to the index, in cabling order, of its GPU on `hosts`.
  std::vector<int> pinned_gpus;

  /// Returns the imported flow list, or null if the job has none. A flow list specifies its NICs, so the job
  /// is allocated no GPUs.
  const FlowList* find_flow_list() const {
    const auto* traffic = std::get_if<TrafficSpec>(&workload);
    return traffic != nullptr ? traffic->flow_list.get() : nullptr;
  }
};
/// Declares the keys common to all job kinds.
void declare_params(Params& params, JobSpec& job);

}  // namespace fabricast::inline scenario
