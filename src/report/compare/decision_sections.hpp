// Section writers of the decision report, declared in output order.
#pragma once

#include "report/common/document_writer.hpp"
#include "report/compare/decision_report.hpp"

namespace fabricast::report {

/// Formats the title of the decision report. Example: "Choose roce".
std::string format_decision_headline(const DecisionReportInput& decision);
/// Joins the names of the candidates in `group`. Example: "roce and roce-default".
std::string format_group_names(std::span<const compare::CandidateCost* const> group);

void write_recommendation_section(const DecisionReportInput& decision, DocumentWriter& out);
void write_ranking_section(const DecisionReportInput& decision, DocumentWriter& out);
void write_time_breakdown_section(const DecisionReportInput& decision, DocumentWriter& out);
void write_cost_performance_section(const DecisionReportInput& decision, DocumentWriter& out);
void write_itemized_cost_section(const DecisionReportInput& decision, DocumentWriter& out);
void write_network_designs_section(const DecisionReportInput& decision, DocumentWriter& out);
void write_sensitivity_section(const DecisionReportInput& decision, DocumentWriter& out);
void write_requirements_section(const DecisionReportInput& decision, DocumentWriter& out);
void write_assumptions_section(const DecisionReportInput& decision, DocumentWriter& out);
void write_acceptance_section(const DecisionReportInput& decision, DocumentWriter& out);

/// Renders the what-if sliders and the JSON data that assets/decision_report.js reads.
Html render_decision_sliders(const DecisionReportInput& decision);

}  // namespace fabricast::report
