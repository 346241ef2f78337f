// Text and JSON output of a serving job.
#pragma once

#include <string>

#include "analysis/simulate/job_result.hpp"
#include "report/common/json_document.hpp"

namespace fabricast::report {

/// Describes the model and the mean request lengths of `job`. Example: "serving llama-3.1-70b (70.6B
/// parameters, fp8), ...".
std::string describe_serving_job(const simulate::JobResult& job);
/// Formats the latency target and the parallelism of each pool as labeled lines.
std::string format_serving_parallelism(const simulate::JobResult& job);
/// Formats the throughput and latency metrics of `job`, and whether they meet the latency target.
std::string format_serving_result(const simulate::JobResult& job);
/// Formats `result.tokens_per_second_within_target`. Returns "none" if `result.has_capacity()` is false.
std::string format_served_token_rate(const workload::ServingResult& result);
Json make_serving_json(const simulate::JobResult& job);

}  // namespace fabricast::report
