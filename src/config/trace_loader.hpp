// Loads a trace job: its workload, the GPU it was recorded on, and defaults for [cluster].
#pragma once

#include "config/catalog.hpp"
#include "scenario/job.hpp"
#include "scenario/trace.hpp"

namespace fabricast::config {

/// Returns the catalog GPU `name` and its default server. If `name` is empty, matches `trace.device_name`
/// against `catalog`, and returns nullopt if no GPU matches.
std::optional<RecordedHardware> find_recorded_hardware(const Trace& trace, const Value& name,
                                                       Catalog& catalog);

void load_trace(JobSpec& job, const Section& section, Catalog& catalog, Warnings& warnings);

/// Sets defaults for the keys gpu, gpus and gpus_per_node in `cluster` from the trace of `spec`.
void apply_recorded_cluster_defaults(Section& cluster, const TraceSpec& spec);

}  // namespace fabricast::config
