// Message text and stable codes for the findings of the `audit` command.
#pragma once

#include <string>
#include <string_view>

#include "analysis/audit/audit_costs.hpp"
#include "analysis/audit/audit_findings.hpp"
#include "report/common/coded_message.hpp"

namespace fabricast::report {

struct FindingDescription {
  std::string_view code;
  std::string message;
  std::string effect;
  std::string fix;
};

FindingDescription describe_finding(const audit::AuditFinding& finding);
CodedMessage describe_unchecked_item(const audit::UncheckedItem& item);
CodedMessage describe_simulated_faults(audit::SimulatedFaults faults);

/// Returns `text`, a setting's location or key, with each option reference formatted as a command-line flag
/// (`--name`).
std::string format_setting_source(std::string_view text);

}  // namespace fabricast::report
