#include "api/failure.hpp"

#include "analysis/sweep/sweep_point.hpp"

namespace fabricast::api {

CommandFailure to_command_failure(const std::exception_ptr& error, const OptionSpelling& spelling) {
  const sweep::PointFailure failure = sweep::make_point_failure(error);
  CommandFailure result{kInputErrorStatus, substitute_option_placeholders(failure.message, spelling)};
  if (failure.kind == sweep::FailureKind::Stall) result.exit_status = kStallErrorStatus;
  if (failure.kind == sweep::FailureKind::Internal) result.exit_status = kInternalErrorStatus;
  return result;
}

}  // namespace fabricast::api
