// Formats the fixes of audit findings in each vendor's command syntax.
#pragma once

#include <string>

#include "analysis/audit/audit_fixes.hpp"

namespace fabricast::report {

/// Formats the device commands and host settings of `fix`. Returns `fix.vendor_fix_text` if it is set, and an
/// empty string if `fix` is empty.
std::string format_audit_fix(const audit::AuditFix& fix);

}  // namespace fabricast::report
