// Formats the title, evidence and recommendation of an explain::SlowdownCause.
#pragma once

#include <string>
#include <string_view>

#include "analysis/explain/explanation.hpp"

namespace fabricast::report {

struct SlowdownDescription {
  /// Stable identifier for JSON. It distinguishes more cases than explain::CauseKind.
  std::string_view code;
  std::string_view title;
  std::string evidence;
  std::string recommendation;
};

SlowdownDescription describe_slowdown_cause(const explain::SlowdownCause& cause);

/// Formats the title and locations of `cause`. Example: "ECMP hash collision at leaf0:spine1 and 2 more
/// locations".
std::string format_cause_heading(const explain::SlowdownCause& cause);
/// Formats the evidence for `cause` and, if it is set, `cause.attributed_time`, the time added to the
/// critical path.
std::string format_cause_evidence(const explain::SlowdownCause& cause);

}  // namespace fabricast::report
