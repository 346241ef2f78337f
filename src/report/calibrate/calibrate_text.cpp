#include <algorithm>
#include <format>

#include "base/quantity_format.hpp"
#include "base/strings.hpp"
#include "report/calibrate/calibrate_messages.hpp"
#include "report/calibrate/calibrate_report.hpp"
#include "report/common/text_fragments.hpp"
#include "report/common/text_table.hpp"

namespace fabricast::report {
namespace {

std::string describe_calibrated_run(const calibrate::CalibratedRun& run) {
  if (!run.is_point_to_point) return std::format("{} on {}", run.test_name, describe_cluster(run.cluster));
  return std::format("{} between two NICs of {} on one switch", run.test_name,
                     format_bit_rate(run.cluster.server.nic_rate));
}

std::string format_faulty_cluster_report(const calibrate::CalibrationResult& result) {
  std::string text = "The cluster looks broken, so nothing is fitted.\n\n";
  for (const calibrate::CalibratedRun& run : result.runs) {
    if (run.anomaly)
      text += format_paragraph(std::format("{}, {}: {}.", run.location.to_string(),
                                           describe_calibrated_run(run), describe_anomaly(run).message),
                               "  - ");
  }
  return text + "\n" +
         format_paragraph(std::format(
             "If it is not the cluster described above, on {}, say so with --fabric, --gpu, --set "
             "cluster.nic_rate=RATE or --set cluster.nics_per_node=N. Otherwise fix it and measure again; "
             "`fabricast bench --against LOG` shows every size beside its prediction.",
             result.base_fabric));
}

std::string format_calibrated_parameter_table(const calibrate::CalibrationResult& result) {
  std::vector<TextRow> rows{{"constant", "of the", "before", "after", "points", ""}};
  for (const calibrate::ParameterOwner owner :
       {calibrate::ParameterOwner::Fabric, calibrate::ParameterOwner::Library}) {
    for (const calibrate::CalibratedParameter& parameter : result.parameters) {
      if (parameter.owner != owner) continue;
      const auto get_first_value = [](const std::string& list) {
        return list == "0ps" ? "0" : list.substr(0, list.find(','));
      };
      rows.push_back({parameter.key, std::string(get_enum_name(owner)),
                      get_first_value(parameter.formatted_value_before),
                      parameter.status == calibrate::FitStatus::Fitted
                          ? get_first_value(parameter.formatted_value_after)
                          : "-",
                      std::to_string(parameter.point_count),
                      std::format("{}{}{}", get_enum_name(parameter.status),
                                  parameter.status_reason == calibrate::FitNote::None ? "" : ": ",
                                  describe_fit_note(parameter).message)});
    }
  }
  return format_table(rows, "llrrrl", "  ");
}

std::string format_holdout_table(const calibrate::CalibrationResult& result) {
  if (!result.holdout_error) return "No point was left out of the fit.\n";
  std::vector<TextRow> rows{{"run", "points", "median before", "after", "mean before", "after"}};
  const auto add_row = [&](std::string run, const calibrate::HoldoutError& error) {
    rows.push_back({std::move(run), std::to_string(error.point_count), format_percent(error.median_before),
                    format_percent(error.median_after), format_percent(error.mean_before),
                    format_percent(error.mean_after)});
  };
  for (std::size_t i = 0; i < result.runs.size(); ++i) {
    if (const auto& error = result.runs[i].holdout_error) add_row(std::to_string(i + 1), *error);
  }
  if (rows.size() > 2) add_row("all", *result.holdout_error);
  return "Error on the points left out of the fit:\n\n" + format_table(rows, "lrrrrr", "  ");
}

}  // namespace

std::string format_text_report(const calibrate::CalibrationResult& result) {
  if (result.has_anomaly) return format_faulty_cluster_report(result);
  std::string text = format_paragraph(std::format("Calibration of {} to {}:", result.base_fabric,
                                                  format_count(std::ssize(result.runs), "run"))) +
                     "\n";
  for (std::size_t i = 0; i < result.runs.size(); ++i) {
    const calibrate::CalibratedRun& run = result.runs[i];
    text += format_paragraph(std::format("{}: {}", run.location.to_string(), describe_calibrated_run(run)),
                             std::format("  {}. ", i + 1));
  }
  const auto has_status = [&](calibrate::FitStatus status) {
    return std::ranges::count(result.parameters, status, &calibrate::CalibratedParameter::status) > 0;
  };
  text += "\n" + format_calibrated_parameter_table(result) + "\n" + format_holdout_table(result) + "\n";
  if (!has_status(calibrate::FitStatus::Fitted) && !has_status(calibrate::FitStatus::Unchanged)) {
    return text + format_paragraph(
                      "These logs identify no constant, so they neither confirm nor correct the model. The "
                      "table says which runs would.");
  }
  text += format_paragraph(std::format(
      "{}Add this to a scenario, and name it with --fabric {}:",
      has_status(calibrate::FitStatus::Fitted) ? "" : "These logs give no reason to change a constant. ",
      result.fabric_entry.name));
  return text + "\n" + format_calibrated_entries(result);
}

}  // namespace fabricast::report
