// Builds jobs from [[job]] and its flags, resolving their models and stacks.
#pragma once

#include <vector>

#include "config/catalog.hpp"
#include "scenario/scenario.hpp"

namespace fabricast::config {

/// Builds the jobs; `flags` overrides `file`, which overrides `defaults`. If `file` has no job and `flags` or
/// `defaults` sets a job key, one job is created. The cluster and network of `scenario` must be loaded.
std::vector<JobSpec> build_jobs(const RawConfig& defaults, const RawConfig& file, const RawConfig& flags,
                                const Scenario& scenario, Catalog& catalog, Warnings& warnings);

/// True if the only job is a trace job, which can be built without a cluster and supplies defaults for
/// [cluster].
bool is_single_trace_job(const RawConfig& defaults, const RawConfig& file, const RawConfig& flags);

void validate_job_gpu_counts(const std::vector<JobSpec>& jobs, const Cluster& cluster);

}  // namespace fabricast::config
