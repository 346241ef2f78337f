#include "report/compare/decision_report.hpp"

#include <algorithm>

#include "analysis/compare/eligibility.hpp"
#include "base/strings.hpp"
#include "report/compare/assets.hpp"
#include "report/compare/decision_sections.hpp"

namespace fabricast::report {
namespace {

std::string write_decision_document(const DecisionReportInput& decision, DocumentWriter& out) {
  for (const auto write_section :
       {write_recommendation_section, write_ranking_section, write_time_breakdown_section,
        write_cost_performance_section, write_itemized_cost_section, write_network_designs_section,
        write_sensitivity_section, write_requirements_section, write_assumptions_section,
        write_acceptance_section})
    write_section(decision, out);
  return out.finish_document();
}

}  // namespace

std::vector<const compare::CandidateCost*> DecisionReportInput::rank_candidates() const {
  std::vector<const compare::CandidateCost*> order;
  for (const compare::CandidateCost& candidate : result.candidates) {
    if (!candidate.is_ideal()) order.push_back(&candidate);
  }
  std::ranges::stable_sort(order, {}, [&](const compare::CandidateCost* candidate) {
    return std::tuple(candidate != &result.get_choice(), !result.get_relative_result(*candidate).is_eligible,
                      candidate->compute_objective());
  });
  return order;
}

std::vector<std::vector<const compare::CandidateCost*>> DecisionReportInput::group_by_hardware() const {
  std::vector<std::vector<const compare::CandidateCost*>> groups;
  for (const compare::CandidateCost* candidate : rank_candidates()) {
    const auto group = std::ranges::find_if(groups, [&](const auto& members) {
      return compare::has_same_hardware(*members.front(), *candidate);
    });
    (group == groups.end() ? groups.emplace_back() : *group).push_back(candidate);
  }
  return groups;
}

std::string format_group_names(std::span<const compare::CandidateCost* const> group) {
  std::vector<std::string> names(group.size());
  std::ranges::transform(group, names.begin(), &compare::CandidateCost::name);
  return join_list(names, "and");
}

std::string render_decision_page(const DecisionReportInput& decision) {
  const Html body =
      Html::from_trusted_markup(write_decision_document(decision, *make_html_writer())) +
      render_json_script(formats::kRecordElementId, formats::format_record_json(decision.record));
  return render_html_page(format_decision_headline(decision), body, {.script = get_decision_script()});
}

std::string format_decision_markdown(const DecisionReportInput& decision) {
  return write_decision_document(decision, *make_markdown_writer());
}

}  // namespace fabricast::report
