#include <fabricast/diagnose.hpp>

#include <utility>

#include "api/execution.hpp"
#include "api/scenario_input.hpp"
#include "report/diagnose/diagnose_report.hpp"

namespace fabricast::api {

DiagnoseResult run_request(const DiagnoseRequest& request, const RunContext& context) {
  return compute_result<DiagnoseResult>(context, [&](DiagnoseResult& result) {
    const sim::StudyOptions options = make_study_options(context, request.run_options);
    diagnose::CurveRequest curve_request{make_scenario_request(request.scenario), request.fabric,
                                         request.collective};
    std::vector<std::filesystem::path> paths = request.evidence_paths;
    extract_scenario_file(paths, curve_request.scenario);
    if (paths.empty()) {
      throw InputError(
          {"diagnose"}, "there is no evidence",
          "add the output of nccl-tests, a log with NCCL_DEBUG=INFO, or two snapshots of counters");
    }
    result.diagnosis = diagnose::diagnose_cluster(
        formats::parse_diagnostic_inputs(formats::read_diagnostic_files(paths), result.warnings),
        std::move(curve_request), options, result.warnings);
  });
}

std::string format_text(const DiagnoseResult& result) {
  return substitute_report_placeholders(result, report::format_text_report(result.diagnosis));
}

std::string format_json(const DiagnoseResult& result) {
  return substitute_report_placeholders(result,
                                        report::format_json_report(result.diagnosis, result.warnings));
}

}  // namespace fabricast::api
