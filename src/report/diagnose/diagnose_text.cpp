#include <algorithm>
#include <format>
#include <map>

#include "base/quantity_format.hpp"
#include "base/strings.hpp"
#include "report/common/text_fragments.hpp"
#include "report/common/text_table.hpp"
#include "report/diagnose/diagnose_messages.hpp"
#include "report/diagnose/diagnose_report.hpp"

namespace fabricast::report {
namespace {

template <class Causes>
std::string format_cause_list(const Causes& causes, std::string_view conjunction) {
  std::vector<std::string> descriptions(causes.size());
  std::ranges::transform(causes, descriptions.begin(), get_cause_label);
  // Separate the items with punctuation in addition to `conjunction`, because labels such as "bad ECN or PFC"
  // contain "or".
  if (descriptions.size() > 1) descriptions.back().insert(0, std::string(conjunction) + " ");
  return join(descriptions, descriptions.size() > 2 ? "; " : ", ");
}

std::string format_top_cause_headline(const diagnose::ClusterDiagnosis& result) {
  const diagnose::RankedCause& top_cause = result.ranking.causes.front();
  std::string text = std::format("Found: {}", get_cause_label(top_cause.cause));
  if (result.runs.empty()) return text + ". No run was timed, so what it costs is not known.";
  if (!top_cause.fits_curves)
    return text + ". It does not account for the measured times, so there may be more.";
  if (!top_cause.congestion_flags.has_effect)
    return text + ", though in the model it costs these runs little.";
  return std::format("{} ({}).", text, describe_fault_severity(top_cause, result.cluster.server));
}

std::string format_inconclusive_headline(const diagnose::ClusterDiagnosis& result) {
  if (result.caveat && result.likely_causes.size() == 1)
    return std::format("Inconclusive: {}.", describe_caveat(*result.caveat).message);
  const bool has_symptom = std::ranges::any_of(result.symptoms, &diagnose::Symptom::is_present);
  if (!has_symptom && std::ranges::none_of(result.ranking.causes, &diagnose::RankedCause::is_detectable))
    return "Inconclusive: nothing points to a fault, but no run that tests the fabric could be judged.";
  if (result.likely_causes.size() > 1)
    return std::format("Inconclusive: the evidence fits {}.", format_cause_list(result.likely_causes, "or"));
  if (result.likely_causes.front() == diagnose::RootCause::Healthy)
    return "Inconclusive: none of these causes shows, but the evidence is not enough to call the cluster "
           "healthy.";
  return std::format("Inconclusive: {} fits best, but is not confirmed.",
                     get_cause_label(result.likely_causes.front()));
}

std::string format_unexplained_headline(const diagnose::ClusterDiagnosis& result) {
  constexpr double kMinHealthyBandwidthFraction = 0.75;
  std::vector<std::string> slow_runs;
  for (const diagnose::DiagnosedRun& run : result.runs) {
    if (const double fraction = run.measured_bandwidth / run.healthy_bandwidth;
        fraction < kMinHealthyBandwidthFraction)
      slow_runs.push_back(std::format("{:.0f}% for {}", 100 * fraction, get_enum_name(run.call.collective)));
  }
  return std::format(
      "None of these causes fits.{} There may be several at once, one that is not simulated, such as a slow "
      "GPU "
      "or another job's traffic, or a cluster that is not as described.",
      slow_runs.empty() ? ""
                        : std::format(" Of the bandwidth that it should have, the cluster reaches {}.",
                                      join_list(slow_runs, "and")));
}

/// Formats the first of the top-ranked cause's `supporting_symptoms`, which identifies the fault's location,
/// followed by get_remediation() of that cause.
std::string format_diagnosis_finding(const diagnose::ClusterDiagnosis& result) {
  const diagnose::RankedCause& top_cause = result.ranking.causes.front();
  const diagnose::Symptom& symptom =
      *std::ranges::find(result.symptoms, top_cause.supporting_symptoms.front(), &diagnose::Symptom::kind);
  return format_paragraph(sanitize_text(describe_symptom(symptom).message) + ".") +
         format_paragraph(get_remediation(top_cause.cause));
}

std::string format_diagnosis_headline(const diagnose::ClusterDiagnosis& result) {
  if (result.verdict == diagnose::DiagnosisVerdict::Identified) return format_top_cause_headline(result);
  if (result.verdict == diagnose::DiagnosisVerdict::Inconclusive) return format_inconclusive_headline(result);
  if (result.verdict == diagnose::DiagnosisVerdict::Unexplained) return format_unexplained_headline(result);
  std::vector<diagnose::RootCause> untested;
  for (const diagnose::RankedCause& ranked : result.ranking.causes) {
    if (!ranked.is_detectable && ranked.cause != diagnose::RootCause::Healthy)
      untested.push_back(ranked.cause);
  }
  std::ranges::sort(untested);
  return "No fault shows: the runs reach what they should, within the model's error." +
         (untested.empty()
              ? ""
              : std::format(" They would not have shown {}.", format_cause_list(untested, "or"))) +
         (std::ranges::any_of(result.symptoms, &diagnose::Symptom::is_present)
              ? " The symptoms marked ! are still worth a look."
              : "");
}

std::string format_diagnosed_runs(const diagnose::ClusterDiagnosis& result) {
  if (result.runs.empty()) return "";
  std::vector<TextRow> rows{{"Run", "Ranks", "Size", "Busbw", "Healthy", "Log"}};
  for (const diagnose::DiagnosedRun& run : result.runs) {
    rows.push_back({std::string(get_enum_name(run.call.collective)), format_integer(run.call.rank_count),
                    format_binary_size(run.call.message_size), format_quantity(run.measured_bandwidth),
                    format_quantity(run.healthy_bandwidth), sanitize_text(run.location.to_string())});
  }
  return "\n" + format_table(rows, "lrrrrl");
}

std::string format_cause_probability(double probability) {
  if (probability < 0.005) return "<1%";
  return probability > 0.995 ? ">99%" : std::format("{:.0f}%", probability * 100);
}

std::string format_counterevidence(const diagnose::RankedCause& ranked) {
  std::vector<std::string> counterevidence;
  if (!ranked.fits_curves) counterevidence.emplace_back("times");
  for (const diagnose::SymptomKind symptom_kind : ranked.unexplained_symptoms)
    counterevidence.emplace_back(get_enum_name(symptom_kind));
  for (const diagnose::SymptomKind symptom_kind : ranked.missing_symptoms)
    counterevidence.push_back(std::format("lack of {}", get_enum_name(symptom_kind)));
  if (counterevidence.size() > 2) counterevidence.resize(2);
  return join_list(counterevidence, "and");
}

std::string format_ranked_causes(const diagnose::ClusterDiagnosis& result) {
  const bool has_timed_runs = !result.runs.empty();
  std::vector<TextRow> rows{
      {"Cause", "Weight", has_timed_runs ? "Best fit" : "", has_timed_runs ? "Error" : "", "Against it"}};
  for (const diagnose::RankedCause& ranked : result.ranking.causes) {
    const bool has_no_effect = !ranked.is_detectable && ranked.cause != diagnose::RootCause::Healthy &&
                               ranked.supporting_symptoms.empty();
    const std::string fit =
        has_no_effect ? "would not slow these runs" : describe_fault_severity(ranked, result.cluster.server);
    rows.push_back({std::string(get_cause_label(ranked.cause)), format_cause_probability(ranked.probability),
                    has_timed_runs ? fit : "",
                    has_timed_runs ? std::format("{:.0f}%", *ranked.curve_error * 100) : "",
                    format_counterevidence(ranked)});
  }
  rows.push_back(
      {"something else", format_cause_probability(result.ranking.unmodelled_cause_probability), "", "", ""});
  std::string text = "\n" + format_table(rows, "lrlrl");
  std::map<diagnose::ExclusionReason, std::vector<diagnose::RootCause>> by_reason;
  for (const auto& [cause, reason] : result.excluded_causes) by_reason[reason].push_back(cause);
  for (const auto& [reason, causes] : by_reason)
    text += format_paragraph(std::format("Excluded, as {}: {}.", describe_exclusion(reason).message,
                                         format_cause_list(causes, "and")));
  return text;
}

std::string format_symptoms(const diagnose::ClusterDiagnosis& result) {
  std::string text = result.symptoms.empty() ? "" : "\nLogs and counters\n";
  for (const diagnose::Symptom& symptom : result.symptoms) {
    text += symptom.is_present
                ? format_paragraph(
                      sanitize_text(std::format("{} [{}; {}].", describe_symptom(symptom).message,
                                                get_enum_name(symptom.kind), symptom.location.to_string())),
                      "  ! ")
                : format_paragraph(sanitize_text(describe_symptom(symptom).message) + ".", "  - ");
  }
  return text;
}

std::string format_next_measurements(const diagnose::ClusterDiagnosis& result) {
  std::string text;
  for (const diagnose::NextMeasurement& measurement : result.next_measurements) {
    const std::string_view first_heading =
        result.verdict == diagnose::DiagnosisVerdict::Identified ? "To confirm" : "Measure next";
    text += std::format("\n{}. {}:\n  {}\n", text.empty() ? first_heading : "Then",
                        describe_measurement_purpose(measurement).message,
                        format_measurement_command(measurement, result.cluster.server));
    std::vector<TextRow> rows;
    rows.reserve(measurement.expectations.size());
    for (const diagnose::NextMeasurement::Expectation& expected : measurement.expectations)
      rows.push_back({std::format("with {}:", get_cause_label(expected.cause)),
                      describe_expected_result(measurement.kind, expected)});
    text += format_table(rows, "ll", "    ");
  }
  return text;
}

}  // namespace

std::string format_text_report(const diagnose::ClusterDiagnosis& result) {
  std::string text = format_paragraph(format_diagnosis_headline(result));
  if (result.verdict == diagnose::DiagnosisVerdict::Identified) text += format_diagnosis_finding(result);
  text += "\n" + format_paragraph(
                     sanitize_text(std::format("{}, on {}", describe_cluster(result.cluster), result.fabric)),
                     "Cluster  ");
  text += format_diagnosed_runs(result) + format_ranked_causes(result) + format_symptoms(result) +
          format_next_measurements(result);
  if (!result.notes.empty()) text += "\nNotes\n";
  for (const diagnose::DiagnosisNote& note : result.notes)
    text += format_paragraph(sanitize_text(describe_diagnosis_note(note).message), "  - ");
  return text;
}

}  // namespace fabricast::report
