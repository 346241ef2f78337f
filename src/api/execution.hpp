// Setup common to all requests: cancellation, warning collection, and formatting of option names in messages.
#pragma once

#include <fabricast/command.hpp>

#include <concepts>
#include <functional>
#include <optional>

namespace fabricast::api {

/// Resets `warnings` and calls `action` under `context.stop_token`. Applies `context.option_spelling` to the
/// option names in `warnings` and in any InputError that `action` throws.
void run_in_context(const RunContext& context, Warnings& warnings, const std::function<void()>& action);

/// Returns the result that `fill_result` computes under run_in_context().
template <std::derived_from<CommandResult> Result>
Result compute_result(const RunContext& context, const std::invocable<Result&> auto& fill_result) {
  Result result;
  result.option_spelling = context.option_spelling;
  run_in_context(context, result.warnings, [&] { fill_result(result); });
  return result;
}

/// Validates `options` and converts them to StudyOptions, with defaults for the unset values.
sim::StudyOptions make_study_options(const RunContext& context, const RunOptions& options,
                                     std::optional<sim::EngineKind> engine = {});

/// Returns `report` with each option placeholder replaced using `result.option_spelling`.
std::string substitute_report_placeholders(const CommandResult& result, std::string_view report);

}  // namespace fabricast::api
