#include <algorithm>
#include <format>
#include <map>

#include "base/quantity_format.hpp"
#include "base/strings.hpp"
#include "formats/text/value_list.hpp"
#include "report/common/text_fragments.hpp"
#include "report/common/text_table.hpp"
#include "report/compare/decision_text.hpp"
#include "report/sweep/sweep_report.hpp"

namespace fabricast::report {
namespace {

/// Formats `estimate` in the unit of `high`, with the fewest significant digits (at least two) that keep it
/// strictly between `low` and `high`.
std::string format_crossover_estimate(double estimate, const std::string& low, const std::string& high) {
  const std::string unit = formats::parse_number_with_unit(high)->unit;
  const double unit_size = *formats::parse_magnitude("1" + unit);
  double rounded = 0;
  for (int digit_count = 2; digit_count < 8; ++digit_count) {
    rounded = std::stod(std::format("{:.{}g}", estimate / unit_size, digit_count));
    if (*formats::parse_magnitude(low) < rounded * unit_size &&
        rounded * unit_size < *formats::parse_magnitude(high))
      break;
  }
  return std::format("{}{}", format_shortest_decimal(rounded), unit);
}

/// Formats at most kMaxLines of `lines`, with `heading` as the label of the first.
std::string format_labeled_lines(std::string heading, const std::vector<std::string>& lines) {
  constexpr std::size_t kMaxLines = 40;
  std::string text = lines.empty() ? "" : "\n";
  heading.resize(12, ' ');
  for (std::size_t line = 0; line < std::min(lines.size(), kMaxLines); ++line) {
    text += format_paragraph(sanitize_text(lines[line]), heading);
    heading.assign(heading.size(), ' ');
  }
  if (lines.size() > kMaxLines)
    text += format_paragraph(std::format("--json has {} more.", lines.size() - kMaxLines), heading);
  return text;
}

TextRow make_point_result_cells(const sweep::SweepPoint& point) {
  if (point.failure) return {"", "", "", "", "", "failed"};
  TextRow cells{sanitize_text(point.choice), "", "", "", "", "only candidate"};
  if (const auto best =
          std::ranges::find(point.candidates, point.choice, &sweep::SweepPoint::CandidateMetrics::name);
      best != point.candidates.end()) {
    if (best->jobs.size() == 1) cells[1] = format_quantity(seconds(best->jobs.front().time_s));
    if (best->cost_per_million_tokens_usd)
      cells[2] = format_unit_cost(Usd(*best->cost_per_million_tokens_usd));
  }
  if (point.candidates.size() < 2) return cells;
  cells.resize(3);
  cells.insert(cells.end(), {format_percent(point.margin), format_win_probability(point.confidence),
                             point.is_decisive ? "decisive" : "too close to call"});
  return cells;
}

}  // namespace

std::vector<TextRow> make_sweep_rows(const sweep::SweepResult& result) {
  std::vector<TextRow> rows(1);
  for (const config::SweptKey& key : result.grid.get_keys()) rows[0].push_back(sanitize_text(key.key));
  rows[0].insert(rows[0].end(), {"best fabric", "time", "cost per 1M tokens", "margin", "confidence", ""});
  for (int index = 0; index < result.grid.size(); ++index) {
    TextRow& row = rows.emplace_back();
    for (const config::SweptKey& key : result.grid.get_keys())
      row.push_back(sanitize_text(result.grid.get_value(index, key)));
    std::ranges::move(make_point_result_cells(result.points[index]), std::back_inserter(row));
  }
  return rows;
}

std::string make_sweep_table_alignment(const sweep::SweepResult& result) {
  return std::string(result.grid.get_keys().size(), 'l') + "lrrrrl";
}

std::string describe_crossover(const sweep::SweepResult& result, const sweep::Crossover& crossover) {
  const config::SweepGrid& grid = result.grid;
  const config::SweptKey& key = grid.get_primary_key(crossover.axis_index);
  const auto get_value = [&](int point) { return grid.get_value(point, key); };
  const std::string& from = result.points[crossover.before_index].choice;
  const std::string& to = result.points[crossover.after_index].choice;
  const std::string other_axes = grid.format_point(crossover.before_index, {crossover.axis_index});
  std::string text = other_axes.empty() ? "" : std::format("With {}: ", other_axes);
  text += std::format("{} gives way to {} between {}={} and {}", from, to, key.key,
                      get_value(crossover.before_index), get_value(crossover.after_index));
  if (crossover.estimated_value && (crossover.decisive_before_index || crossover.decisive_after_index))
    text += ", at about " + format_crossover_estimate(*crossover.estimated_value,
                                                      get_value(crossover.before_index),
                                                      get_value(crossover.after_index));
  if (crossover.is_decisive()) {
    return std::format("{}. The first is decisive at {}, and the second at {}.", text,
                       get_value(*crossover.decisive_before_index),
                       get_value(*crossover.decisive_after_index));
  }
  if (!crossover.decisive_before_index && !crossover.decisive_after_index)
    return text + ". Both sides are too close to call.";
  return std::format("{}. The side of {} is too close to call.", text,
                     crossover.decisive_before_index ? to : from);
}

std::string format_sweep_summary(const sweep::SweepResult& result) {
  struct FabricPointCounts {
    std::string fabric;
    int point_count = 0;
    int decisive_count = 0;
  };
  std::vector<FabricPointCounts> counts_by_fabric;
  int failed_count = 0;
  for (const sweep::SweepPoint& point : result.points) {
    failed_count += static_cast<int>(point.failure.has_value());
    if (point.failure) continue;
    auto counts = std::ranges::find(counts_by_fabric, point.choice, &FabricPointCounts::fabric);
    if (counts == counts_by_fabric.end()) counts = counts_by_fabric.insert(counts, {point.choice});
    ++counts->point_count;
    counts->decisive_count += static_cast<int>(point.is_decisive);
  }
  std::ranges::stable_sort(counts_by_fabric, std::greater(), &FabricPointCounts::point_count);
  std::vector<std::string> parts;
  parts.reserve(counts_by_fabric.size() + 1);
  for (const FabricPointCounts& counts : counts_by_fabric) {
    parts.push_back(std::format("{} {}at {} ({} decisive)", counts.fabric, parts.empty() ? "leads " : "",
                                counts.point_count,
                                counts.decisive_count > 0 ? std::to_string(counts.decisive_count) : "none"));
  }
  if (failed_count > 0) parts.push_back(std::format("{} failed", failed_count));
  return std::format("Of {}, {}.", format_count(result.grid.size(), "point"), join_list(parts, "and"));
}

std::vector<std::string> describe_crossovers(const sweep::SweepResult& result) {
  std::vector<sweep::Crossover> crossovers = result.crossovers;
  std::ranges::stable_partition(crossovers, &sweep::Crossover::is_decisive);
  std::vector<std::string> descriptions(crossovers.size());
  std::ranges::transform(crossovers, descriptions.begin(), [&](const sweep::Crossover& crossover) {
    return describe_crossover(result, crossover);
  });
  if (descriptions.empty())
    descriptions.emplace_back("None: the best fabric is the same at all adjacent points.");
  return descriptions;
}

std::vector<std::string> describe_sweep_failures(const sweep::SweepResult& result) {
  std::map<std::string_view, std::int64_t> counts;
  std::vector<int> first_indices;
  for (int index = 0; index < result.grid.size(); ++index) {
    const auto& failure = result.points[index].failure;
    if (failure && counts[failure->message]++ == 0) first_indices.push_back(index);
  }
  std::vector<std::string> sentences(first_indices.size());
  std::ranges::transform(first_indices, sentences.begin(), [&](int first_index) {
    const sweep::PointFailure& failure = *result.points[first_index].failure;
    return std::format("At {}: {}",
                       sweep::format_point_set(result.grid, first_index, counts[failure.message]),
                       failure.format_single_line());
  });
  return sentences;
}

std::string format_text_report(const sweep::SweepResult& result) {
  return format_table(make_sweep_rows(result), make_sweep_table_alignment(result)) +
         format_labeled_lines("Summary", {format_sweep_summary(result)}) +
         format_labeled_lines("Crossovers", describe_crossovers(result)) +
         format_labeled_lines("Failed", describe_sweep_failures(result));
}

}  // namespace fabricast::report
