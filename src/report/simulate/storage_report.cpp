#include "report/simulate/storage_report.hpp"

#include <format>

#include "base/quantity_format.hpp"
#include "base/strings.hpp"
#include "report/common/text_fragments.hpp"
#include "report/common/text_table.hpp"

namespace fabricast::report {
namespace {

std::vector<TextRow> make_storage_metric_rows(const StorageSettings& settings,
                                              const simulate::JobStorageEffects& job, Duration step_time) {
  std::vector<TextRow> rows;
  if (job.checkpoint_size > Bytes()) {
    rows.push_back({"checkpoint", std::format("{}, {}, every {}", format_quantity(job.checkpoint_size),
                                              get_enum_name(settings.checkpoint_mode),
                                              format_exact(settings.checkpoint_interval))});
    rows.push_back({"  written in", std::format("{}, at {}", format_quantity(job.checkpoint_time),
                                                format_quantity(job.checkpoint_size / job.checkpoint_time))});
    rows.push_back({"  the GPUs wait", format_quantity(job.checkpoint_stall_time)});
  }
  if (job.step_data_size > Bytes())
    rows.push_back({"data for each step", format_quantity(job.step_data_size)});
  rows.push_back({"added to the mean step", format_time_with_percent(job.get_total_overhead(), step_time)});
  for (const auto& [cause, time] : {std::pair("  waiting for checkpoints", job.stall_overhead),
                                    std::pair("  checkpoints' traffic", job.contention_overhead),
                                    std::pair("  loading data", job.loading_overhead)}) {
    if (time > Duration()) rows.push_back({cause, format_quantity(time)});
  }
  rows.push_back({"mean step with storage", format_precise_time(step_time + job.get_total_overhead())});
  return rows;
}

}  // namespace

std::string format_storage_design(const design::StorageDesign& storage) {
  const bool is_separate_network = storage.network_kind == StorageNetwork::Separate;
  std::string text = std::format(
      "{} with {} of {} and drives of {} in all, on {}", format_count(storage.server_count, "server"),
      format_count(std::ssize(storage.storage_ports), "port"), format_bit_rate(storage.network.link_rate),
      format_quantity(storage.aggregate_drive_rate),
      is_separate_network ? std::format("a separate network of {}: {}.", storage.fabric_name,
                                        describe_network_design(storage.network))
                          : "the compute fabric.");
  if (!storage.bill_of_materials.lines.empty()) {
    text +=
        std::format(" {} {} to buy and {} to own.", is_separate_network ? "It costs" : "Their ports add",
                    format_quantity(storage.tco.capital_cost), format_quantity(storage.tco.get_total_cost()));
  }
  if (storage.rebuild_cost) {
    text += std::format(
        " That is their share of a fabric sized with them in mind: this one has no ports to "
        "spare, and building it anew for every GPU and them would add {}.",
        format_quantity(*storage.rebuild_cost));
  }
  return format_paragraph(text, "Storage  ");
}

std::string format_storage_result(const Scenario& scenario, const simulate::SimulateAnalysis& result) {
  if (!result.storage_effects) return "";
  std::string text = "\n" + format_storage_design(result.storage_effects->design);
  for (std::size_t index = 0; index < result.jobs.size(); ++index) {
    const simulate::JobStorageEffects& job = result.storage_effects->jobs[index];
    if (scenario.jobs[index].copy_index > 0 ||
        (!result.jobs[index].has_steps() && job.get_total_overhead() == Duration()))
      continue;
    if (result.jobs.size() > 1) text += format_paragraph(format_job_label(result.jobs, index), "For ");
    text +=
        format_table(make_storage_metric_rows(scenario.storage, job, result.jobs[index].time), "ll", "  ");
  }
  return text;
}

Json make_storage_json(const design::StorageDesign& storage) {
  const auto make_part_json = [](const economics::BillLine& line) {
    return Json{{"name", line.part_name}, {"count", line.quantity}};
  };
  return {{"network", get_enum_name(storage.network_kind)},
          {"fabric", storage.fabric_name},
          {"servers", storage.server_count},
          {"ports", storage.storage_ports.size()},
          {"drives_bytes_per_s", storage.aggregate_drive_rate.count()},
          {"parts", to_json_array(storage.bill_of_materials.lines, make_part_json)},
          {"network_capex_usd", storage.tco.capital_cost.count()},
          {"network_tco_usd", storage.tco.get_total_cost().count()},
          {"rebuilding_capex_usd", storage.rebuild_cost ? Json(storage.rebuild_cost->count()) : Json()},
          {"network_power_w", storage.bill_of_materials.compute_power().count()}};
}

Json make_storage_json(const simulate::JobStorageEffects& job, Duration step_time) {
  return {{"checkpoint_bytes", job.checkpoint_size.count()},
          {"checkpoint_time_s", to_seconds(job.checkpoint_time)},
          {"checkpoint_stall_s", to_seconds(job.checkpoint_stall_time)},
          {"step_data_bytes", job.step_data_size.count()},
          {"added_s", to_seconds(job.get_total_overhead())},
          {"added_by_stalls_s", to_seconds(job.stall_overhead)},
          {"added_by_contention_s", to_seconds(job.contention_overhead)},
          {"added_by_loading_s", to_seconds(job.loading_overhead)},
          {"mean_step_s", to_seconds(step_time + job.get_total_overhead())}};
}

}  // namespace fabricast::report
