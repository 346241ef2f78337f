#include "report/simulate/tenant_report.hpp"

#include <algorithm>
#include <format>

#include "base/quantity_format.hpp"
#include "base/strings.hpp"
#include "report/common/serving_report.hpp"
#include "report/common/text_fragments.hpp"
#include "report/common/text_table.hpp"

namespace fabricast::report {
namespace {

constexpr std::size_t kMaxPlacementWidth = 22;

std::string format_interference_summary(const simulate::SimulateAnalysis& result) {
  double total_gpu_count = 0;
  double lost_gpu_equivalents = 0;
  for (std::size_t job = 0; job < result.jobs.size(); ++job) {
    total_gpu_count += result.jobs[job].gpu_count;
    lost_gpu_equivalents +=
        result.jobs[job].gpu_count * std::max(0.0, 1 - 1 / result.tenant_effects[job].slowdown);
  }
  const auto max_slowdown_tenant =
      std::ranges::max_element(result.tenant_effects, {}, &simulate::TenantEffect::slowdown);
  if (max_slowdown_tenant->slowdown < 1.0005) return "No job is slower than it would be alone.";
  return std::format(
      "Sharing the fabric costs {} of the jobs' GPU time. It costs {} most: {:.3f} times as long "
      "as alone.",
      format_percent(lost_gpu_equivalents / total_gpu_count),
      format_job_label(result.jobs, max_slowdown_tenant - result.tenant_effects.begin()),
      max_slowdown_tenant->slowdown);
}

/// Returns a note that defines the table's metric for serving jobs and lists those that meet their latency
/// target only in isolation. Returns an empty string if `result` has no serving job.
std::string format_serving_tenant_note(const simulate::SimulateAnalysis& result) {
  if (std::ranges::none_of(result.jobs,
                           [](const simulate::JobResult& job) { return job.find_serving() != nullptr; }))
    return "";
  std::vector<std::string> jobs_missing_target;
  for (std::size_t job = 0; job < result.jobs.size(); ++job) {
    const auto* isolated_result =
        std::get_if<sim::ServingMetrics>(&result.tenant_effects[job].isolated_details);
    if (isolated_result && isolated_result->has_capacity() &&
        !result.jobs[job].find_serving()->has_capacity())
      jobs_missing_target.push_back(format_job_label(result.jobs, job));
  }
  std::string note = "A serving job's figures are its tokens per second within its latency target. ";
  if (!jobs_missing_target.empty()) {
    note += std::format(
        "With the other jobs running, no rate meets the target of {}; its slowdown is that of peak "
        "throughput. ",
        join_list(jobs_missing_target, "or"));
  }
  return note;
}

std::string format_performance_cell(Duration time, const sim::JobDetails& details) {
  const auto* serving = std::get_if<sim::ServingMetrics>(&details);
  if (serving == nullptr) return format_precise_time(time);
  return format_served_token_rate(*serving) + (serving->has_capacity() ? "/s" : "");
}

}  // namespace

std::string format_tenant_table(const simulate::SimulateAnalysis& result) {
  if (result.tenant_effects.empty()) return "";
  std::vector<TextRow> rows{
      {"job", "GPUs", "placement", "class", "start", "runs", "alone", "shared", "slowest", "slowdown"}};
  for (std::size_t job = 0; job < result.jobs.size(); ++job) {
    const simulate::TenantEffect& tenant = result.tenant_effects[job];
    rows.push_back(
        {format_job_label(result.jobs, job), format_integer(result.jobs[job].gpu_count),
         tenant.placement_label.size() > kMaxPlacementWidth ? "listed hosts" : tenant.placement_label,
         std::to_string(tenant.traffic_class),
         tenant.start_time > Duration() ? format_quantity(tenant.start_time) : "0",
         tenant.iteration_count ? format_integer(std::llround(*tenant.iteration_count)) : "",
         format_performance_cell(tenant.isolated_time, tenant.isolated_details),
         format_performance_cell(result.jobs[job].time, result.jobs[job].details),
         tenant.max_iteration_time ? format_precise_time(*tenant.max_iteration_time) : "",
         std::format("{:.3f}", tenant.slowdown)});
  }
  return "\n" + format_table(rows, "lrlrrrrrrr") + "\n" +
         format_paragraph(format_serving_tenant_note(result) + format_interference_summary(result));
}

Json make_tenant_json(const simulate::TenantEffect& tenant) {
  return {
      {"placement", tenant.placement_label},
      {"traffic_class", tenant.traffic_class},
      {"start_s", to_seconds(tenant.start_time)},
      {"runs", tenant.iteration_count ? Json(*tenant.iteration_count) : Json()},
      {"slowest_time_s", tenant.max_iteration_time ? Json(to_seconds(*tenant.max_iteration_time)) : Json()},
      {"alone_time_s", to_seconds(tenant.isolated_time)},
      {"sharing_slowdown", tenant.slowdown}};
}

}  // namespace fabricast::report
