#include "report/common/chart.hpp"

#include <algorithm>
#include <cmath>
#include <format>
#include <numeric>

namespace fabricast::report {
namespace {

constexpr std::size_t kSeriesColorCount = 10;
/// Maximum number of tick intervals per axis, chosen so that the tick labels fit the width of a phone screen.
constexpr int kMaxTickSteps = 5;

/// Maps axis values to a percentage of the plot area.
class ChartScale {
 public:
  ChartScale(const ChartAxis& axis, const std::vector<double>& values) : axis_(axis) {
    for (const double value : values) {
      if (!is_plottable(value)) continue;
      min_value_ = std::min(min_value_, to_axis_space(value));
      max_value_ = std::max(max_value_, to_axis_space(value));
    }
    if (min_value_ > max_value_) min_value_ = max_value_ = 0;
    if (axis.includes_zero && !axis.is_logarithmic) min_value_ = std::min(min_value_, 0.0);
    if (max_value_ - min_value_ <= 1e-9 * std::abs(max_value_))
      max_value_ = min_value_ + (min_value_ == 0 ? 1 : std::abs(min_value_) / 10);
    const double raw_step = (max_value_ - min_value_) / (kMaxTickSteps - 1);
    const double power = std::pow(10, std::floor(std::log10(raw_step)));
    tick_step_ =
        power * (raw_step > 5 * power ? 10 : (raw_step > 2 * power ? 5 : (raw_step > power ? 2 : 1)));
    if (axis.is_logarithmic) tick_step_ = std::max(1.0, tick_step_);
    min_value_ = std::floor(min_value_ / tick_step_ + 1e-9) * tick_step_;
    max_value_ = std::ceil(max_value_ / tick_step_ - 1e-9) * tick_step_;
  }

  bool is_plottable(double value) const {
    return std::isfinite(value) && (!axis_.is_logarithmic || value > 0);
  }
  double to_percent(double value) const {
    return 100 * (to_axis_space(value) - min_value_) / (max_value_ - min_value_);
  }

  std::vector<double> compute_ticks() const {
    std::vector<double> ticks(std::lround((max_value_ - min_value_) / tick_step_) + 1);
    for (std::size_t tick = 0; tick < ticks.size(); ++tick) {
      const double position = (std::round(min_value_ / tick_step_) + static_cast<double>(tick)) * tick_step_;
      ticks[tick] = axis_.is_logarithmic ? std::pow(10, position) : position;
    }
    return ticks;
  }
  std::string format_tick(double tick) const {
    return axis_.format_label ? axis_.format_label(tick) : std::format("{:g}", tick);
  }

 private:
  double to_axis_space(double value) const { return axis_.is_logarithmic ? std::log10(value) : value; }

  const ChartAxis& axis_;
  double min_value_ = std::numeric_limits<double>::infinity();
  double max_value_ = -std::numeric_limits<double>::infinity();
  double tick_step_ = 1;
};

std::vector<double> collect_axis_values(const std::vector<ChartSeries>& all_series,
                                        double ChartPoint::* value,
                                        std::optional<std::pair<double, double>> ChartPoint::* range) {
  std::vector<double> values;
  for (const ChartSeries& series : all_series) {
    for (const ChartPoint& point : series.points) {
      values.push_back(point.*value);
      if (point.*range) values.insert(values.end(), {(point.*range)->first, (point.*range)->second});
    }
  }
  return values;
}

Html render_legend_entry(std::size_t color_index, std::string_view name) {
  return format_html(R"(<span><i style="background:{}"></i>{}</span>)", get_series_color(color_index), name);
}

class Plotter {
 public:
  Plotter(const ChartAxis& x_axis, const ChartAxis& y_axis, const std::vector<ChartSeries>& series)
      : x_scale_(x_axis, collect_axis_values(series, &ChartPoint::x, &ChartPoint::x_range)),
        y_scale_(y_axis, collect_axis_values(series, &ChartPoint::y, &ChartPoint::y_range)) {
    std::string grid;
    for (const double tick : x_scale_.compute_ticks())
      html_overlay_ += format_html(R"(<span class=x style="left:{:.2f}%">{}</span>)", to_left_percent(tick),
                                   x_scale_.format_tick(tick));
    for (const double tick : y_scale_.compute_ticks()) {
      html_overlay_ += format_html(R"(<span class=y style="top:{:.2f}%">{}</span>)", to_top_percent(tick),
                                   y_scale_.format_tick(tick));
      grid += std::format("M0 {:.2f}H100", to_top_percent(tick));
    }
    svg_shapes_ = format_html(R"svg(<path d="{}" stroke="var(--line)"/>)svg", grid);
  }

  void draw_series(const ChartSeries& series, const std::string& color) {
    using enum ChartSeries::Style;
    std::string path;
    for (const ChartPoint& point : series.points) {
      if (!x_scale_.is_plottable(point.x) || !y_scale_.is_plottable(point.y)) continue;
      if (series.has_inline_label && &point == &series.points.front())
        labels_.push_back({to_left_percent(point.x), to_top_percent(point.y), series.name, color});
      if (series.style == Dots) {
        path += make_error_bar_path(point);
        html_overlay_ += format_html(
            R"(<span class=dot title="{}" style="left:{:.2f}%;top:{:.2f}%;background:{}"></span>)",
            series.name, to_left_percent(point.x), to_top_percent(point.y), color);
      } else if (series.style == Steps && !path.empty()) {
        path += std::format("H{:.2f}V{:.2f}", to_left_percent(point.x), to_top_percent(point.y));
      } else {
        path += std::format("{}{:.2f} {:.2f}", path.empty() ? 'M' : 'L', to_left_percent(point.x),
                            to_top_percent(point.y));
      }
    }
    svg_shapes_ += format_html(
        "<path d=\"{}\" stroke=\"{}\" stroke-width=\"2\" opacity=\"{}\" stroke-dasharray=\"{}\"/>\n", path,
        color, series.style == Dots ? 0.4 : 1, series.style == Dashed ? "5 4" : "none");
  }

  Html render_plot() {
    layout_labels();
    return format_html(
        R"(<div class=plot><svg viewBox="0 0 100 100" preserveAspectRatio="none">{}</svg>{}</div>)",
        svg_shapes_, html_overlay_);
  }

 private:
  struct InlineLabel {
    double left_percent;
    double top_percent;
    std::string text;
    std::string color;
  };

  double to_left_percent(double x) const { return x_scale_.to_percent(x); }
  double to_top_percent(double y) const { return 100 - y_scale_.to_percent(y); }

  std::string make_error_bar_path(const ChartPoint& point) const {
    std::string path;
    if (const auto& range = point.x_range)
      path += std::format("M{:.2f} {:.2f}H{:.2f}", to_left_percent(range->first), to_top_percent(point.y),
                          to_left_percent(range->second));
    if (const auto& range = point.y_range)
      path += std::format("M{:.2f} {:.2f}V{:.2f}", to_left_percent(point.x), to_top_percent(range->first),
                          to_top_percent(range->second));
    return path;
  }

  /// Positions `labels_` from bottom to top, offset by kLabelOffset from adjacent points and at least
  /// kLabelHeight apart vertically, and draws a line from each label to its point.
  void layout_labels() {
    constexpr double kLabelHeight = 7;
    constexpr double kLabelWidth = 30;
    constexpr double kLabelOffset = 5;
    constexpr double kCharacterWidth = 3;  // in percent of the plot's width on a phone
    std::ranges::stable_sort(labels_, std::greater(), &InlineLabel::top_percent);
    std::vector<std::pair<double, double>> positions;
    positions.reserve(labels_.size());
    for (const InlineLabel& label : labels_) {
      const double width =
          std::clamp(kCharacterWidth * static_cast<double>(label.text.size()), kLabelWidth, 50.0);
      const double direction = label.left_percent > 100 - width ? -1 : 1;
      double left = label.left_percent;
      double top = label.top_percent - kLabelHeight;
      for (const InlineLabel& other : labels_) {
        if (std::abs(other.left_percent - label.left_percent) < kLabelWidth &&
            std::abs(other.top_percent - top) < 3 * kLabelHeight)
          left = direction * std::max(direction * left, direction * other.left_percent);
      }
      left += direction * kLabelOffset;
      for (const auto& [other_left, other_top] : positions) {
        if (std::abs(other_left - left) < kLabelWidth) top = std::min(top, other_top - kLabelHeight);
      }
      positions.emplace_back(left, top);
      svg_shapes_ += format_html(R"(<path d="M{:.2f} {:.2f}L{:.2f} {:.2f}" stroke="{}" stroke-width="0.7"/>)",
                                 label.left_percent, label.top_percent, left, top, label.color);
      html_overlay_ += format_html(
          R"css(<span class=tag style="left:{:.2f}%;top:{:.2f}%;color:{};transform:translate({}%,-50%)">{}</span>)css",
          left, top, label.color, direction < 0 ? -100 : 0, label.text);
    }
  }

  ChartScale x_scale_;
  ChartScale y_scale_;
  Html svg_shapes_;
  Html html_overlay_;
  std::vector<InlineLabel> labels_;
};

}  // namespace

std::string get_series_color(std::size_t index) {
  return std::format("var(--c{})", index % kSeriesColorCount);
}

Html render_chart_legend(const std::vector<std::string>& names) {
  Html legend;
  for (std::size_t index = 0; index < names.size(); ++index) {
    if (!names[index].empty()) legend += render_legend_entry(index, names[index]);
  }
  return format_html("<div class=legend>{}</div>\n", legend);
}

Html render_xy_chart(const ChartAxis& x_axis, const ChartAxis& y_axis,
                     const std::vector<ChartSeries>& series) {
  Plotter plotter(x_axis, y_axis, series);
  Html legend;
  for (std::size_t index = 0; index < series.size(); ++index) {
    const ChartSeries& current_series = series[index];
    const std::size_t color = current_series.color_index.value_or(index);
    plotter.draw_series(current_series, get_series_color(color));
    if (!current_series.name.empty() && !current_series.has_inline_label)
      legend += render_legend_entry(color, current_series.name);
  }
  return format_html(
      "<div class=chart role=img aria-label=\"{0} against {1}\"><div>{0}</div>{2}"
      "<div style=\"text-align:right\">{1}</div><div class=legend>{3}</div></div>\n",
      y_axis.title, x_axis.title, plotter.render_plot(), legend);
}

Html render_bar_chart(const std::vector<std::string>& segment_names, const std::vector<BarRow>& rows) {
  double max_total = 0;
  for (const BarRow& row : rows)
    max_total =
        std::max(max_total, std::accumulate(row.segment_values.begin(), row.segment_values.end(), 0.0));
  std::vector<std::string> legend_names(segment_names.size());
  Html lines;
  for (const BarRow& row : rows) {
    Html bar;
    for (std::size_t segment = 0; segment < row.segment_values.size(); ++segment) {
      if (row.segment_values[segment] <= 0) continue;
      legend_names[segment] = segment_names[segment];
      bar += format_html(R"(<i title="{}" style="width:{:.2f}%;background:{}"></i>)", segment_names[segment],
                         100 * row.segment_values[segment] / max_total, get_series_color(segment));
    }
    lines += format_html("<span>{}</span><div class=bar>{}</div><span class=r>{}</span>\n", row.name, bar,
                         row.value_label);
  }
  return render_chart_legend(legend_names) + format_html("<div class=bars>\n{}</div>\n", lines);
}

}  // namespace fabricast::report
