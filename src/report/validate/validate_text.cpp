#include <algorithm>
#include <format>
#include <set>

#include "base/quantity_format.hpp"
#include "base/strings.hpp"
#include "report/common/text_table.hpp"
#include "report/validate/validate_report.hpp"

namespace fabricast::report {
namespace {

std::string format_error_percent(double fraction) { return std::format("{:.1f}%", 100 * fraction); }

std::string format_errors_table(const validate::ValidationResult& validation,
                                std::vector<validate::ErrorSummary> validate::ValidatedGroup::* summaries) {
  const bool refitted = std::ranges::any_of(validation.groups, [](const validate::ValidatedGroup& group) {
    return !group.refitted_parameters.empty();
  });
  std::vector<TextRow> rows{{"", "results", "in a fit", "mean", "median", "worst"}};
  if (refitted) rows.front().insert(rows.front().end(), {"left out: mean", "median"});
  for (const validate::ValidatedGroup& group : validation.groups) {
    if (!(group.*summaries).empty()) rows.push_back({sanitize_text(group.name)});
    for (const validate::ErrorSummary& summary : group.*summaries) {
      TextRow& row = rows.emplace_back(TextRow{
          "  " + sanitize_text(summary.label), std::to_string(summary.result_count),
          std::to_string(summary.fitted_result_count), format_error_percent(summary.error_stats.mean),
          format_error_percent(summary.error_stats.median), format_error_percent(summary.error_stats.max)});
      if (summary.holdout_error_stats)
        row.insert(row.end(), {format_error_percent(summary.holdout_error_stats->mean),
                               format_error_percent(summary.holdout_error_stats->median)});
    }
  }
  for (TextRow& row : rows) row.resize(rows.front().size());
  return format_table(rows, refitted ? "lrrrrrrr" : "lrrrrr");
}

std::string format_validated_value(const validate::ValidatedResult& result, double value) {
  if (!result.metric) return std::format("{:.3f}", value);
  return config::is_duration_metric(*result.metric) ? format_quantity(seconds(value))
                                                    : std::format("{:.0f}", value);
}

std::string format_validated_points(const validate::ValidatedGroup& group) {
  std::vector<TextRow> rows{
      {sanitize_text(group.name), "", "measured", "predicted", "error", "in a fit", "source"}};
  std::set<std::string> sources;
  for (const validate::ValidatedResult& result : group.results) {
    sources.insert(result.attribution.source);
    const std::string metric_name(result.metric ? get_enum_name(*result.metric) : "ratio");
    for (const validate::ValidatedPoint& point : result.points) {
      rows.push_back({"  " + sanitize_text(result.name),
                      point.message_size ? format_binary_size(*point.message_size) : metric_name,
                      format_validated_value(result, point.measured_value),
                      format_validated_value(result, point.predicted_value),
                      std::format("{:+.1f}%", 100 * point.compute_relative_error()),
                      result.attribution.is_fitted ? "yes" : "no", sanitize_text(result.attribution.source)});
    }
  }
  std::string text = format_table(rows, "llrrrll") + "\n";
  for (const std::string& source : sources)
    text += format_paragraph(sanitize_text(std::format("{}: {}", source, group.sources.at(source))), "  - ");
  return text + "\n";
}

std::string format_refitted_parameters(const validate::ValidationResult& validation) {
  std::vector<TextRow> rows{{"constant", "catalog", "refitted", "without a source: least", "most"}};
  for (const validate::ValidatedGroup& group : validation.groups) {
    for (const validate::RefittedParameter& parameter : group.refitted_parameters) {
      TextRow& row = rows.emplace_back(TextRow{sanitize_text(parameter.key)});
      for (const double value :
           {parameter.catalog_value, parameter.refitted_value, parameter.min_value, parameter.max_value})
        row.push_back(std::format("{:.{}g}{}", value, value < 1000 ? 3 : 6, parameter.unit));
    }
  }
  return rows.size() > 1 ? format_table(rows, "lrrrr") : "";
}

}  // namespace

std::string format_text_report(const validate::ValidationResult& validation, bool list_points) {
  std::string text;
  if (list_points) {
    for (const validate::ValidatedGroup& group : validation.groups) text += format_validated_points(group);
  }
  text += format_errors_table(validation, &validate::ValidatedGroup::set_summaries) + "\n" +
          format_paragraph(
              "Errors are of the predicted value against the measured one, without their sign. A sweep of "
              "sizes counts once, with its median.");
  if (const std::string constants = format_refitted_parameters(validation); !constants.empty()) {
    text +=
        format_paragraph("Left out: simulated with constants that were fitted without the result's source.") +
        "\n" + format_errors_table(validation, &validate::ValidatedGroup::source_summaries) + "\n" +
        constants;
  }
  return text;
}

}  // namespace fabricast::report
