#include <format>

#include "base/quantity_format.hpp"
#include "base/strings.hpp"
#include "report/common/serving_report.hpp"
#include "report/common/text_fragments.hpp"
#include "report/common/text_table.hpp"
#include "report/explain/explanation_report.hpp"
#include "report/simulate/fault_text.hpp"
#include "report/simulate/packet_text.hpp"
#include "report/simulate/simulate_report.hpp"
#include "report/simulate/storage_report.hpp"
#include "report/simulate/tenant_report.hpp"
#include "workload/traffic/collective_job.hpp"

namespace fabricast::report {
namespace {

std::vector<TextRow> make_job_metric_rows(const simulate::JobResult& job) {
  std::vector<TextRow> rows{{job.has_steps() ? "step time" : "time", format_precise_time(job.time)}};
  if (job.find_training()) {
    rows.push_back(
        {"tokens per second", format_integer(std::llround(job.find_training()->tokens_per_second))});
    rows.push_back({"MFU", format_percent(job.find_training()->mfu)});
  }
  if (job.find_replay() && job.find_replay()->matches_recorded_hardware &&
      *job.find_replay()->recorded_step_time > Duration()) {
    rows.push_back({"  versus the recorded step",
                    std::format("{:+.1f}%", (job.time / *job.find_replay()->recorded_step_time - 1) * 100)});
  }
  if (job.has_steps()) {
    rows.push_back({"exposed communication", format_time_with_percent(job.exposed_comm_time, job.time)});
    rows.push_back({"  exposed network time", format_time_with_percent(job.exposed_fabric_time, job.time)});
    for (const engine::CommunicatorSetTotals& communicator_set : job.communicator_sets) {
      if (communicator_set.crosses_fabric)
        rows.push_back({communicator_set.purpose + " transfers, incl. overlapped",
                        format_quantity(communicator_set.busy_time)});
    }
  }
  if (job.find_collective() && job.time > Duration()) {
    rows.push_back(
        {"bus bandwidth",
         format_quantity(job.find_collective()->size * 1.0 /
                         ((job.time - job.find_collective()->iteration_gap *
                                          (job.find_collective()->iteration_count - 1)) /
                          job.find_collective()->iteration_count) *
                         workload::compute_bus_bandwidth_factor(job.find_collective()->op, job.gpu_count))});
  }
  if (job.find_traffic() && job.find_traffic()->spec.flow_list) {
    if (const Duration first_start_time = job.find_traffic()->spec.flow_list->find_earliest_start();
        first_start_time > Duration())
      rows.push_back({"  before the first flow", format_quantity(first_start_time)});
  }
  if (job.find_traffic()) {
    rows.push_back({"median FCT", format_quantity(job.find_traffic()->fct_summary.median)});
    rows.push_back({"p99 FCT", format_quantity(job.find_traffic()->fct_summary.p99)});
    rows.push_back({"p99.9 FCT", format_quantity(job.find_traffic()->fct_summary.p999)});
  }
  return rows;
}

}  // namespace

std::string format_text_report(const Scenario& scenario, const simulate::SimulateAnalysis& result) {
  std::string text = format_cluster_line(scenario);
  text += format_paragraph(std::format("{}: {}", result.fabric, describe_network_design(result.design)),
                           "Fabric   ");
  text += format_engine_line(result.engine);
  for (std::size_t index = 0; index < result.jobs.size(); ++index) {
    // Skip jobs with `copy_index` > 0; format_tenant_table() lists them.
    if (scenario.jobs[index].copy_index > 0) continue;
    const simulate::JobResult& job = result.jobs[index];
    text += "\n" + format_job_lines(job) +
            (job.find_serving() ? format_serving_result(job)
                                : format_table(make_job_metric_rows(job), "ll", "  "));
    if (!job.uses_fabric) text += "  This job sends nothing over the fabric.\n";
    if (!job.find_replay()) continue;
    text += "\nAssumptions\n";
    for (const std::string& assumption : job.find_replay()->assumptions)
      text += format_paragraph(assumption, "  - ");
  }
  text +=
      format_tenant_table(result) + format_storage_result(scenario, result) + format_fault_effects(result);
  if (!result.links.empty()) {
    const engine::PacketTotals& packets = *result.network_totals.packets;
    text += "\n" + format_packet_totals(packets);
    text += std::format("\nLinks    {} {} that carried traffic, each from sender to receiver\n",
                        result.links.size() < packets.links.size() ? "the most congested of" : "all",
                        format_integer(std::ssize(packets.links)));
    text += format_link_counters(result.links);
  }
  if (result.network_totals.payload_bytes > 0) {
    const bool is_single_iteration = result.jobs.size() == 1 &&
                                     result.jobs.front().iteration_stats.simulated_iteration_count == 1 &&
                                     !result.jobs.front().find_serving();
    text += std::format(
        "\nThe fabric delivered {}{}, {} of it through more than one switch.\n",
        format_quantity(Bytes::from_double(result.network_totals.payload_bytes)),
        is_single_iteration ? ""
                            : std::format(" in the {} simulated", format_quantity(result.simulated_time)),
        format_percent(result.network_totals.spine_bytes / result.network_totals.payload_bytes));
    const simulate::HostCpuUsage& cpu = result.host_cpu;
    text += std::format(
        "It kept {:.1f} CPU cores of each server busy: {:.1f} polling, and {:.1f} in the kernel.\n",
        cpu.get_total_cores(), cpu.polling_cores, cpu.kernel_cores);
  }
  if (!result.observed_link.empty())
    text += std::format("The traced link is {}.\n", sanitize_text(result.observed_link));
  return text + format_explanation(result);
}

}  // namespace fabricast::report
