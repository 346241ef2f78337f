// Results of a parameter sweep, and the crossover points at which the best candidate changes.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "analysis/sweep/sweep_point.hpp"
#include "config/sweep_grid.hpp"

namespace fabricast::sweep {

/// Two adjacent points along an axis with different best candidates. Failed points between them are skipped.
struct Crossover {
  int axis_index = 0;
  int before_index = 0;
  int after_index = 0;
  /// Indices of the nearest decisive points at or before `before_index` and at or after `after_index`;
  /// nullopt if the best candidate changes before one is found.
  std::optional<int> decisive_before_index;
  std::optional<int> decisive_after_index;
  /// Key value at the crossover, by linear interpolation of the two margins, in the key's base unit.
  std::optional<double> estimated_value;

  bool is_decisive() const { return decisive_before_index && decisive_after_index; }
};

struct SweepResult {
  config::SweepGrid grid;
  std::vector<SweepPoint> points;
  std::vector<Crossover> crossovers;

  std::int64_t count_failed_points() const;
};

/// Finds the crossovers along each axis, for every combination of values of the other axes.
std::vector<Crossover> find_crossovers(const config::SweepGrid& grid, std::span<const SweepPoint> points);

/// Formats `count` points, of which the first is `first_index`, for example "job.tp=2 and 3 other points".
std::string format_point_set(const config::SweepGrid& grid, int first_index, std::int64_t count);

/// Adds up to kMaxReportedWarnings distinct warnings of `result` to `warnings`, each labelled with the first
/// point that raised it unless all completed points did.
void collect_sweep_warnings(const SweepResult& result, Warnings& warnings);

}  // namespace fabricast::sweep
