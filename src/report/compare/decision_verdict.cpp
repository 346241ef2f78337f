// Writes the recommendation, ranking, sensitivity and requirements sections of the decision report.
#include <algorithm>
#include <format>

#include "analysis/compare/eligibility.hpp"
#include "base/quantity_format.hpp"
#include "base/strings.hpp"
#include "report/common/chart.hpp"
#include "report/common/text_fragments.hpp"
#include "report/compare/candidate_text.hpp"
#include "report/compare/decision_sections.hpp"
#include "report/compare/decision_text.hpp"
#include "report/design/quote_text.hpp"

namespace fabricast::report {
namespace {

constexpr std::size_t kMaxJobsListed = 6;

std::string format_signed_percent(double fraction) {
  return std::abs(fraction) < 5e-5 ? "0%" : (fraction > 0 ? "+" : "") + format_percent(fraction);
}

Highlight make_payback_highlight(const compare::BreakEvenAnalysis& analysis, const compare::Decision& verdict,
                                 double years) {
  const std::string label =
      analysis.costlier_name == verdict.choice ? "Payback" : "Payback of " + analysis.costlier_name;
  if (analysis.extra_upfront_cost <= Usd())
    return {label, "Immediate", "it costs no more up front than " + analysis.baseline_name};
  const std::string note = std::format("on {} more up front than {}",
                                       format_quantity(analysis.extra_upfront_cost), analysis.baseline_name);
  return {label,
          analysis.payback_years && *analysis.payback_years <= 10 * years
              ? format_years(*analysis.payback_years)
              : "Never",
          note};
}

std::vector<Highlight> make_recommendation_highlights(const DecisionReportInput& decision) {
  const compare::Decision& verdict = decision.result.decision;
  const compare::CandidateCost& best = decision.result.get_choice();
  if (best.is_disqualified() || compare::misses_latency_target(best)) return {};
  std::vector<Highlight> highlights;
  if (const auto& saving = verdict.annual_saving) {
    const compare::AnnualSaving absolute_saving = saving->to_nonnegative();
    highlights.push_back({saving->amount < Usd() ? "Annual extra cost" : "Annual saving",
                          format_quantity(absolute_saving.amount),
                          std::format("against {}; 90% interval: {} to {}", absolute_saving.other_name,
                                      format_signed_usd(absolute_saving.amount_p5),
                                      format_signed_usd(absolute_saving.amount_p95))});
  }
  if (verdict.break_even)
    highlights.push_back(make_payback_highlight(*verdict.break_even, verdict, decision.scenario.cost.years));
  if (best.goal_run)
    highlights.push_back(
        {"Completion time", format_days(best.compute_completion_days()), "with failures and restarts"});
  if (!verdict.runner_up.empty()) {
    const bool use_hardware_confidence = !verdict.is_decisive() && !verdict.best_other_hardware.empty();
    highlights.push_back(
        {"Confidence",
         format_win_probability(use_hardware_confidence ? verdict.hardware_confidence : verdict.confidence),
         std::format("that {} is best; {} is decisive", use_hardware_confidence ? "this hardware" : best.name,
                     format_win_probability(compare::kMinDecisiveConfidence))});
  }
  highlights.push_back({"Network capex", format_quantity(best.compute_capex()),
                        std::format("{} TCO over {:g} years", format_quantity(best.compute_network_tco()),
                                    decision.scenario.cost.years)});
  return highlights;
}

Html render_break_even_chart(const compare::BreakEvenAnalysis& analysis,
                             std::span<const compare::BreakEvenCurvePoint> curve, const ChartAxis& x_axis,
                             double current_value, std::optional<double> break_even_value,
                             Usd current_extra_cost) {
  using enum ChartSeries::Style;
  ChartSeries line{.color_index = 0};
  for (const compare::BreakEvenCurvePoint& point : curve)
    line.points.push_back({point.input_value, point.extra_annual_cost.count()});
  std::vector<ChartSeries> series{
      {"", {{curve.front().input_value, 0}, {curve.back().input_value, 0}}, Dashed, 9},
      line,
      {"current: " + x_axis.format_label(current_value),
       {{current_value, current_extra_cost.count()}},
       Dots,
       0,
       true}};
  if (break_even_value)
    series.push_back(
        {"break-even: " + x_axis.format_label(*break_even_value), {{*break_even_value, 0}}, Dots, 5, true});
  return render_xy_chart(
      x_axis,
      {std::format("Annual cost on {} minus {}", analysis.costlier_name, analysis.baseline_name),
       [](double sum) { return format_signed_usd(Usd(sum)); }},
      series);
}

Html render_break_even_charts(const DecisionReportInput& decision,
                              const compare::BreakEvenAnalysis& analysis) {
  const compare::CandidateCost& costlier = decision.result.get_candidate(analysis.costlier_name);
  const Usd extra_cost = costlier.compute_annual_cost() -
                         decision.result.get_candidate(analysis.baseline_name).compute_annual_cost();
  Html charts;
  if (!analysis.price_curve.empty()) {
    const ChartAxis x_axis{"Network capex of " + analysis.costlier_name,
                           [](double sum) { return format_quantity(Usd(sum)); }};
    std::optional<double> break_even_value;
    if (analysis.break_even_price) break_even_value = analysis.break_even_price->count();
    charts += render_html_figure(
        render_break_even_chart(analysis, analysis.price_curve, x_axis, costlier.compute_capex().count(),
                                break_even_value, extra_cost),
        std::format("Below the dashed line, {} has the lower annual cost.", analysis.costlier_name));
  }
  if (!analysis.exposed_fraction_curve.empty()) {
    const ChartAxis x_axis{"Exposed network time fraction on " + analysis.baseline_name,
                           [](double fraction) { return std::format("{:.3g}%", 100 * fraction); }};
    charts += render_html_figure(
        render_break_even_chart(analysis, analysis.exposed_fraction_curve, x_axis, analysis.exposed_fraction,
                                analysis.break_even_fraction, extra_cost),
        "Both exposed times are scaled by the same factor. A job with another communication pattern needs "
        "its own run.");
  }
  return format_html("<div class=columns>{}</div>\n", charts);
}

}  // namespace

std::string format_decision_headline(const DecisionReportInput& decision) {
  const compare::Decision& verdict = decision.result.decision;
  const compare::CandidateCost& best = decision.result.get_choice();
  if (verdict.is_decisive()) return "Choose " + verdict.choice;
  if (best.is_disqualified()) return "Nothing meets every requirement";
  if (compare::misses_latency_target(best)) return "Nothing meets the latency target";
  if (!best.uses_fabric()) return "This workload does not use the fabric";
  if (verdict.runner_up.empty()) return std::format("Only {} is eligible", verdict.choice);
  if (verdict.is_hardware_decisive()) return std::format("Buy the network that {} runs on", verdict.choice);
  return std::format("Too close to call: {} leads", verdict.choice);
}

void write_recommendation_section(const DecisionReportInput& decision, DocumentWriter& out) {
  const compare::CompareResult& result = decision.result;
  out.write_title(std::format("Network decision · {} · fabricast {}, {} engine", decision.record.date,
                              decision.record.program_version, get_enum_name(result.engine)),
                  format_decision_headline(decision));
  std::string subject = describe_scenario_setup(decision.scenario) + ".";
  const std::vector<compare::JobCost>& jobs = decision.result.get_choice().jobs;
  for (const compare::JobCost& job : std::span(jobs).first(std::min(jobs.size(), kMaxJobsListed)))
    subject += std::format(" Job: {}.", describe_job_result(job));
  if (jobs.size() > kMaxJobsListed) subject += std::format(" And {} more.", jobs.size() - kMaxJobsListed);
  out.write_note(subject);
  out.write_highlights(make_recommendation_highlights(decision));
  out.write_paragraph(format_decision_summary(result));
  if (result.verification) out.write_paragraph(format_verification_summary(result));
  out.write_list(format_cost_statements(result));
  out.write_note(
      "Confidence and intervals come from 2,000 Monte Carlo samples of prices, ECMP hash seeds, placement "
      "and model "
      "error.");
  if (!decision.warnings.get_messages().empty()) {
    out.write_subheading("Warnings");
    out.write_list(decision.warnings.get_messages());
  }
  if (!result.report_diff) return;
  out.write_subheading("Since the earlier report");
  out.write_paragraph(format_diff_summary(*result.report_diff));
  if (!result.report_diff->changed_metrics.empty())
    out.write_table(make_changed_metric_rows(*result.report_diff), "llrrr");
}

void write_ranking_section(const DecisionReportInput& decision, DocumentWriter& out) {
  const compare::CandidateCost& best = decision.result.get_choice();
  const bool by_cost = best.get_goal().rank_by == RankBy::Cost;
  out.write_section(by_cost ? "Ranking by the cost of the same workload" : "Ranking by time");
  std::vector<TextRow> rows{{"", "", "Annual cost", "Against " + best.name, "90% interval",
                             best.goal_run ? "Completion time" : "GPU time", "Network capex",
                             "Break-even capex"}};
  for (const compare::CandidateCost* entry : decision.rank_candidates()) {
    const compare::RelativeResult& relative_result = decision.result.get_relative_result(*entry);
    const bool meets_targets = !compare::misses_latency_target(*entry);
    const bool show_margin = meets_targets && entry != &best;
    const auto [low, high] = relative_result.margin_range;
    rows.push_back(
        {entry->name + (compare::has_published_data(*entry) ? "" : " *"),
         format_candidate_status(*entry, decision.result.decision),
         meets_targets ? format_quantity(entry->compute_annual_cost()) : "",
         show_margin ? format_signed_percent(relative_result.margin) : "",
         show_margin && low < high ? format_signed_percent(low) + " to " + format_signed_percent(high) : "",
         entry->goal_run ? format_days(entry->compute_completion_days())
                         : (show_margin ? format_signed_percent(relative_result.slowdown) : ""),
         format_quantity(entry->compute_capex()),
         relative_result.break_even_price ? format_quantity(*relative_result.break_even_price) : ""});
  }
  out.write_table(rows, "llrrrrrr");
  std::string note =
      "The workload is what the fastest candidate completes in a year; its cost includes the GPUs and the "
      "network.";
  if (by_cost)
    note +=
        " At its break-even capex a candidate has the annual cost of the leader, and the leader that of the "
        "best candidate on other hardware.";
  if (!std::ranges::all_of(decision.rank_candidates(), [](const compare::CandidateCost* entry) {
        return compare::has_published_data(*entry);
      }))
    note += " * Its behaviour, or the entire price range of its switch or NIC, is assumed.";
  for (const compare::ExcludedCandidate& entry : decision.result.excluded_candidates)
    note += std::format(" Not compared: {} ({}).", entry.fabric_name, describe_exclusion(entry.reason));
  out.write_note(note);
  out.write_graphic(render_decision_sliders(decision));
}

void write_sensitivity_section(const DecisionReportInput& decision, DocumentWriter& out) {
  const compare::Decision& verdict = decision.result.decision;
  const std::vector<std::string> statements = format_sensitivity_statements(decision.result);
  if (statements.empty()) return;
  out.write_section("Sensitivity");
  out.write_list(statements);
  if (verdict.break_even) out.write_graphic(render_break_even_charts(decision, *verdict.break_even));
  if (verdict.sensitivities.empty()) return;
  std::vector<TextRow> rows{{"Input", "Range", "", "Margin at the low end", "At the high end", "New leader"}};
  for (const compare::Sensitivity& sensitivity : verdict.sensitivities) {
    rows.push_back({describe_sensitivity_input(sensitivity), describe_sensitivity_range(sensitivity),
                    sensitivity.is_assumed ? "assumed" : "", format_signed_percent(sensitivity.margin_at_low),
                    format_signed_percent(sensitivity.margin_at_high), sensitivity.new_best_candidate});
  }
  if (std::ranges::all_of(verdict.sensitivities, &std::string::empty,
                          &compare::Sensitivity::new_best_candidate)) {
    for (TextRow& row : rows) row.pop_back();
  }
  out.write_table(rows, "wllrrl");
  out.write_note(
      std::format("The margin of {} over the best on other hardware, which is {} at midpoint values.",
                  verdict.choice, format_percent(verdict.other_hardware_margin)));
}

void write_requirements_section(const DecisionReportInput& decision, DocumentWriter& out) {
  out.write_section("Requirements");
  if (decision.result.get_choice().requirement_statuses.empty()) {
    out.write_paragraph(
        "No requirements were stated, so supply from several vendors, skills, tenant isolation, encryption, "
        "IP "
        "integration, telemetry, upgrades, reference designs and maturity played no part. List yours in "
        "[requirements].");
    return;
  }
  out.write_list(format_requirement_statements(decision.result));
  const std::vector<TextRow> rows = make_requirement_rows(decision.result.candidates);
  out.write_table(rows, std::string(rows.front().size(), 'l'));
  out.write_note(
      "These are general knowledge of each kind of fabric, unless an offer states otherwise. They carry no "
      "weight "
      "in the ranking; only a \"no\" under \"must\" rules a candidate out.");
}

}  // namespace fabricast::report
