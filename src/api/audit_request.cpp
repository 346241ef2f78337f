#include <fabricast/audit.hpp>

#include "api/execution.hpp"
#include "api/options.hpp"
#include "api/scenario_input.hpp"
#include "report/audit/audit_report.hpp"

namespace fabricast::api {
namespace {

void validate_audit_overrides(const audit::AuditOverrides& overrides) {
  validate_range("dscp", overrides.dscp, 0, 63);
  validate_range("link_rate", overrides.link_rate, gigabits_per_second(1), gigabits_per_second(6400));
  validate_range("cable_length", overrides.switch_cable_length, Length(0), Length(1e6));
  validate_range("host_cable_length", overrides.host_cable_length, Length(0), Length(1e6));
}

}  // namespace

AuditResult run_request(const AuditRequest& request, const RunContext& context) {
  return compute_result<AuditResult>(context, [&](AuditResult& result) {
    validate_audit_overrides(request.overrides);
    audit::AuditRequest audit_request{request.config_files, request.overrides,
                                      make_scenario_request(request.scenario, context.option_spelling),
                                      request.fabric};
    if (audit_request.files.size() > 1) extract_scenario_file(audit_request.files, audit_request.scenario);
    if (audit_request.files.empty())
      throw InputError({"audit"}, "no configuration file is named",
                       "give the files of the switches and NICs");
    result.audit = audit::run_audit(
        audit_request, make_study_options(context, request.run_options, request.engine), result.warnings);
    result.has_faults = result.audit.has_faults();
  });
}

std::string format_text(const AuditResult& result) {
  return substitute_report_placeholders(result, report::format_text_report(result.audit));
}

std::string format_json(const AuditResult& result) {
  return substitute_report_placeholders(result, report::format_json_report(result.audit, result.warnings));
}

}  // namespace fabricast::api
