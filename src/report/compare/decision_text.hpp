// Text formatting of a Decision, shared by the text, JSON, HTML and Markdown reports.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/compare/compare.hpp"

namespace fabricast::report {

/// Message text and stable code of a Decision's blocker, caveat, reason or assumption.
struct CodedMessage {
  std::string_view code;
  std::string message;
};

std::vector<std::string> get_messages(std::span<const CodedMessage> items);

/// Formats `probability` as a percentage, rounded down (for example "87%"). Values above 0.99 give "over
/// 99%".
std::string format_win_probability(double probability);
/// format_years() formats `years` as, for example, "2.4 years" or "7 months"; format_days() formats `days`
/// as, for example, "12.5 days".
std::string format_years(double years);
std::string format_days(double days);

std::string format_decision_summary(const compare::CompareResult& result);
std::vector<CodedMessage> describe_blockers(const compare::CompareResult& result);
std::vector<CodedMessage> describe_caveats(const compare::CompareResult& result);
/// Summarizes whether the packet engine confirms the decision. Requires that `result.verification` is set.
std::string format_verification_summary(const compare::CompareResult& result);
std::string format_diff_summary(const compare::ReportDiff& diff);

std::vector<CodedMessage> describe_reasons(const compare::CompareResult& result);
std::vector<CodedMessage> describe_assumptions(const compare::CompareResult& result);

std::vector<std::string> format_cost_statements(const compare::CompareResult& result);
std::vector<std::string> format_sensitivity_statements(const compare::CompareResult& result);
std::vector<std::string> format_requirement_statements(const compare::CompareResult& result);
/// Describes the varied input of `sensitivity`, for example "the price of qm9700".
/// describe_sensitivity_range() describes its range, for example "$43k to $87.1k".
std::string describe_sensitivity_input(const compare::Sensitivity& sensitivity);
std::string describe_sensitivity_range(const compare::Sensitivity& sensitivity);

}  // namespace fabricast::report
