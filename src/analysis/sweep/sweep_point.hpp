// The result of one point of a sweep.
#pragma once

#include <exception>
#include <optional>
#include <string>
#include <vector>

#include "base/enum_names.hpp"

namespace fabricast::compare {
struct CompareResult;
}  // namespace fabricast::compare

namespace fabricast::sweep {

enum class FailureKind { Input, Stall, OutOfMemory, Internal };
constexpr auto get_enum_names(FailureKind /*unused*/) {
  using enum FailureKind;
  return make_enum_names<FailureKind>(
      {{Input, "input"}, {Stall, "stall"}, {OutOfMemory, "memory"}, {Internal, "fault"}});
}

struct PointFailure {
  FailureKind kind = FailureKind::Input;
  std::string message;

  std::string format_single_line() const;
};

/// Summary of one comparison, computed locally, on another MPI rank or before a restart. A metric that is not
/// finite is NaN in all three cases.
struct SweepPoint {
  struct JobTimes {
    double time_s = 0;
    double exposed_comm_s = 0;
  };
  struct CandidateMetrics {
    std::string name;
    std::vector<JobTimes> jobs;
    double capex_usd = 0;
    double tco_usd = 0;
    double power_w = 0;
    double cost_per_year_usd = 0;
    /// Relative excess over the best candidate in the ranking objective.
    double margin = 0;
    std::optional<double> cost_per_million_tokens_usd;
    std::optional<double> completion_s;
  };

  std::vector<CandidateMetrics> candidates;
  std::string choice;
  bool is_decisive = false;
  double margin = 0;
  double confidence = 0;
  std::vector<std::string> warnings;
  std::optional<PointFailure> failure;
  /// The complete result in serialized form, for the journal, for MPI messages and for the JSON report.
  std::string record;
};

/// Extracts the metrics of `result` into a SweepPoint, leaving `warnings` and `record` empty.
SweepPoint summarize_comparison(const compare::CompareResult& result);

/// Converts `error` to a PointFailure. Rethrows `error` if it does not derive from std::exception, such as
/// Interrupted.
PointFailure make_point_failure(const std::exception_ptr& error);

}  // namespace fabricast::sweep
