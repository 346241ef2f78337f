// HTML and SVG charts that need no JavaScript. Shapes scale with the page width, and text keeps its font
// size.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "report/common/html.hpp"

namespace fabricast::report {

/// Returns the CSS color of series `index`. The palette repeats after kSeriesColorCount colors.
std::string get_series_color(std::size_t index);
/// Renders a legend in which names[i] has the color get_series_color(i). Empty names are skipped.
Html render_chart_legend(const std::vector<std::string>& names);

struct ChartAxis {
  std::string title;
  /// Formats a tick value. If unset, the value is printed without a unit.
  std::function<std::string(double)> format_label;
  /// If true, the axis has a base-10 logarithmic scale, and points with a value <= 0 on the axis are omitted.
  bool is_logarithmic = false;
  bool includes_zero = false;
};

struct ChartPoint {
  double x = 0;
  double y = 0;
  /// Horizontal (`x_range`) and vertical (`y_range`) error bars as (minimum, maximum). Drawn only by
  /// Style::Dots.
  std::optional<std::pair<double, double>> x_range;
  std::optional<std::pair<double, double>> y_range;
};

struct ChartSeries {
  enum class Style { Line, Dashed, Steps, Dots };

  /// Legend text. A series with an empty name has no legend entry.
  std::string name;
  std::vector<ChartPoint> points;
  Style style = Style::Line;
  /// Index for get_series_color(). Defaults to the index of the series in the chart.
  std::optional<std::size_t> color_index;
  /// If true, `name` is drawn beside the first point instead of in the legend.
  bool has_inline_label = false;
};

Html render_xy_chart(const ChartAxis& x_axis, const ChartAxis& y_axis,
                     const std::vector<ChartSeries>& series);

struct BarRow {
  std::string name;
  /// One value per bar segment.
  std::vector<double> segment_values;
  /// Label printed to the right of the bar.
  std::string value_label;
};

/// Renders `rows` as stacked bars on a common scale. The legend omits the `segment_names` whose value is zero
/// in every row.
Html render_bar_chart(const std::vector<std::string>& segment_names, const std::vector<BarRow>& rows);

}  // namespace fabricast::report
