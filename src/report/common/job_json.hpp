// JSON fragments that describe a simulated job.
#pragma once

#include "analysis/simulate/host_cpu.hpp"
#include "analysis/simulate/job_result.hpp"
#include "report/common/json_document.hpp"

namespace fabricast::report {

Json make_job_json(const simulate::JobResult& job);
Json make_host_cpu_json(const simulate::HostCpuUsage& cpu);
/// Serializes a job's fault-free time, `healthy_time`, and the slowdown of `time` relative to it.
Json make_slowdown_json(Duration time, Duration healthy_time);

}  // namespace fabricast::report
