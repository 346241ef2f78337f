#include "analysis/sweep/sweep_result.hpp"

#include <algorithm>
#include <cmath>
#include <format>
#include <map>

#include "base/strings.hpp"

namespace fabricast::sweep {
namespace {

/// Returns log(1 + margin) of candidate `other` at `point`; nullopt if `other` is absent or its margin is not
/// positive.
std::optional<double> find_log_margin(const SweepPoint& point, const std::string& other) {
  const auto other_metrics = std::ranges::find(point.candidates, other, &SweepPoint::CandidateMetrics::name);
  return other_metrics != point.candidates.end() && other_metrics->margin > 0
             ? std::optional(std::log1p(other_metrics->margin))
             : std::nullopt;
}

std::optional<double> estimate_crossover_value(const config::SweepGrid& grid,
                                               std::span<const SweepPoint> points,
                                               const Crossover& crossover) {
  const std::vector<double>& magnitudes = grid.get_primary_key(crossover.axis_index).numeric_values;
  const SweepPoint& before = points[crossover.before_index];
  const SweepPoint& after = points[crossover.after_index];
  const auto margin_before = find_log_margin(before, after.choice);
  const auto margin_after = find_log_margin(after, before.choice);
  if (magnitudes.empty() || !margin_before || !margin_after) return std::nullopt;
  return std::lerp(magnitudes[grid.get_step_index(crossover.before_index, crossover.axis_index)],
                   magnitudes[grid.get_step_index(crossover.after_index, crossover.axis_index)],
                   *margin_before / (*margin_before + *margin_after));
}

/// Returns the first decisive point in [`first`, `last`) before the best candidate changes, if any.
template <class Iterator>
std::optional<int> find_nearest_decisive_point(std::span<const SweepPoint> points, const Iterator& first,
                                               const Iterator& last) {
  for (Iterator it = first; it != last && points[*it].choice == points[*first].choice; ++it) {
    if (points[*it].is_decisive) return *it;
  }
  return std::nullopt;
}

}  // namespace

std::int64_t SweepResult::count_failed_points() const {
  return std::ranges::count_if(points, [](const SweepPoint& point) { return point.failure.has_value(); });
}

std::vector<Crossover> find_crossovers(const config::SweepGrid& grid, std::span<const SweepPoint> points) {
  std::vector<Crossover> crossovers;
  for (int axis = 0; axis < grid.count_axes(); ++axis) {
    const std::vector<int> steps = grid.get_ascending_steps(axis);
    for (int start = 0; start < grid.size(); ++start) {
      if (grid.get_step_index(start, axis) != 0) continue;
      std::vector<int> axis_points;
      for (const int step : steps) {
        if (const int point = start + step * grid.get_stride(axis); !points[point].failure)
          axis_points.push_back(point);
      }
      for (auto it = axis_points.begin(); it != axis_points.end(); ++it) {
        if (it == axis_points.begin() || points[*it].choice == points[it[-1]].choice) continue;
        Crossover& crossover = crossovers.emplace_back(
            Crossover{axis, it[-1], *it,
                      find_nearest_decisive_point(points, std::reverse_iterator(it), axis_points.rend()),
                      find_nearest_decisive_point(points, it, axis_points.end())});
        crossover.estimated_value = estimate_crossover_value(grid, points, crossover);
      }
    }
  }
  return crossovers;
}

std::string format_point_set(const config::SweepGrid& grid, int first_index, std::int64_t count) {
  return grid.format_point(first_index) + (count > 1 ? " and " + format_count(count - 1, "other point") : "");
}

void collect_sweep_warnings(const SweepResult& result, Warnings& warnings) {
  constexpr std::size_t kMaxReportedWarnings = 20;
  std::vector<std::pair<std::string_view, int>> first_occurrences;
  std::map<std::string_view, std::int64_t> counts;
  for (int point = 0; point < result.grid.size(); ++point) {
    for (const std::string& warning : result.points[point].warnings) {
      if (counts[warning]++ == 0) first_occurrences.emplace_back(warning, point);
    }
  }
  const std::int64_t completed_count = result.grid.size() - result.count_failed_points();
  for (const auto& [warning, point] :
       std::span(first_occurrences).first(std::min(first_occurrences.size(), kMaxReportedWarnings))) {
    const std::int64_t count = counts[warning];
    warnings.add({count == completed_count ? "" : "at " + format_point_set(result.grid, point, count)},
                 warning);
  }
  if (first_occurrences.size() > kMaxReportedWarnings)
    warnings.add(std::format("{} lists {} more warnings, each with its point", refer_to_option("json"),
                             first_occurrences.size() - kMaxReportedWarnings));
}

}  // namespace fabricast::sweep
