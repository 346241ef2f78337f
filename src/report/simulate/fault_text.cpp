#include "report/simulate/fault_text.hpp"

#include <cmath>
#include <format>

#include "base/quantity_format.hpp"
#include "base/strings.hpp"
#include "report/common/serving_report.hpp"
#include "report/common/text_table.hpp"

namespace fabricast::report {
namespace {

std::string format_slowdown_factor(double slowdown) {
  if (std::abs(slowdown - 1) < 0.001) return "as long";
  if (slowdown < 1.1) return format_percent(std::abs(slowdown - 1)) + (slowdown < 1 ? " less" : " longer");
  return (slowdown < 100 ? std::format("{:.3g}", slowdown) : format_integer(std::llround(slowdown))) +
         " times as long";
}

std::string describe_fault_effect(const simulate::SimulateAnalysis& result, std::size_t job) {
  const simulate::FaultEffects& effects = *result.fault_effects;
  const std::string subject = result.jobs.size() > 1 ? std::format("Job {}", job + 1) : "The job";
  const char* fault_label = effects.fault_impacts.size() > 1 ? "these faults" : "this fault";
  if (const auto* healthy = std::get_if<sim::ServingMetrics>(&effects.healthy_details[job])) {
    const workload::ServingResult& faulty = *result.jobs[job].find_serving();
    const auto format_throughput = [&](const workload::ServingResult& serving_result) {
      return healthy->has_capacity() ? format_served_token_rate(serving_result)
                                     : format_integer(std::llround(serving_result.peak_tokens_per_second));
    };
    return std::format("{} serves {} tokens per second {} when healthy, and with {} {}. ", subject,
                       format_throughput(*healthy),
                       healthy->has_capacity() ? "within its target" : "at any latency", fault_label,
                       format_throughput(faulty));
  }
  return std::format(
      "{} takes {} when healthy, and with {} {}. ", subject, format_quantity(effects.healthy_times[job]),
      fault_label,
      format_slowdown_factor(sim::compute_slowdown(result.jobs[job].time, effects.healthy_times[job])));
}

}  // namespace

std::string format_fault_effects(const simulate::SimulateAnalysis& result) {
  if (!result.fault_effects) return "";
  const simulate::FaultEffects& effects = *result.fault_effects;
  std::string text = "\n";
  for (const simulate::FaultEffects::FaultImpact& fault : effects.fault_impacts) {
    const bool show_slowdown = effects.fault_impacts.size() > 1 && fault.slowdown;
    text += format_paragraph(
        fault.description + (show_slowdown ? ": alone, " + format_slowdown_factor(*fault.slowdown) : ""),
        "Fault    ");
  }
  std::string summary;
  for (std::size_t job = 0; job < result.jobs.size(); ++job) summary += describe_fault_effect(result, job);
  if (effects.dominant_fault_index)
    summary += std::format("The {}cause is the {}.", effects.fault_impacts.size() > 1 ? "main " : "",
                           effects.fault_impacts[*effects.dominant_fault_index].description);
  return text + format_paragraph(summary, "Effect   ");
}

}  // namespace fabricast::report
