#include <fabricast/calibrate.hpp>

#include <algorithm>
#include <cctype>
#include <format>

#include "api/execution.hpp"
#include "api/options.hpp"
#include "api/output_files.hpp"
#include "api/overwrite_guard.hpp"
#include "api/scenario_input.hpp"
#include "config/referenced_files.hpp"
#include "report/calibrate/calibrate_report.hpp"

namespace fabricast::api {
namespace {

/// Throws InputError unless `name` contains only letters, digits, '-' and '_', which are valid in dotted keys
/// and comma-separated lists.
void validate_entry_name(const std::string& name) {
  const auto is_name_character = [](unsigned char character) {
    return std::isalnum(character) != 0 || character == '-' || character == '_';
  };
  if (!std::ranges::all_of(name, is_name_character))
    throw InputError(locate_option("name"), std::format("'{}' contains an invalid character", name),
                     "use letters, digits, '-' and '_'");
}

}  // namespace

CalibrateResult run_request(const CalibrateRequest& request, const RunContext& context) {
  return compute_result<CalibrateResult>(context, [&](CalibrateResult& result) {
    validate_entry_name(request.entry_name);
    const sim::StudyOptions options = make_study_options(context, request.run_options, request.engine);
    calibrate::CalibrateRequest fit_request{request.log_files, make_scenario_request(request.scenario),
                                            request.fabric, request.entry_name, request.collective};
    extract_scenario_file(fit_request.log_paths, fit_request.scenario);
    std::vector<std::filesystem::path> input_paths = config::list_scenario_inputs(fit_request.scenario);
    input_paths.append_range(fit_request.log_paths);
    OutputFiles outputs(input_paths);
    formats::OutputFile* file = outputs.open_file_if_requested("output", request.output_file);
    if (file != nullptr && !request.force) require_generated_file(*request.output_file);

    result.calibration = calibrate::calibrate_model(fit_request, options, result.warnings);
    result.has_faults = result.calibration.has_anomaly;
    if (file != nullptr && !result.has_faults)
      file->write(append_checksum(file->apply_filter(report::format_calibrated_entries(result.calibration))));
    outputs.commit_files();
  });
}

std::string format_text(const CalibrateResult& result) {
  return substitute_report_placeholders(result, report::format_text_report(result.calibration));
}

std::string format_json(const CalibrateResult& result) {
  return substitute_report_placeholders(result,
                                        report::format_json_report(result.calibration, result.warnings));
}

}  // namespace fabricast::api
