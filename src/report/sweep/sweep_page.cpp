#include <algorithm>
#include <format>
#include <map>

#include "base/quantity_format.hpp"
#include "base/strings.hpp"
#include "formats/text/value_list.hpp"
#include "report/common/chart.hpp"
#include "report/compare/decision_text.hpp"
#include "report/sweep/assets.hpp"
#include "report/sweep/sweep_report.hpp"

namespace fabricast::report {
namespace {

/// Renders the best fabric per point as a grid, with axis 0 as columns and axis 1 as rows. Each combination
/// of the remaining axes gets a separate grid.
class SweepPage {
 public:
  explicit SweepPage(const sweep::SweepResult& result)
      : result_(result),
        grid_(result.grid),
        column_steps_(grid_.get_ascending_steps(0)),
        row_steps_(grid_.count_axes() > 1 ? grid_.get_ascending_steps(1) : std::vector{0}),
        row_stride_(grid_.get_stride(std::min(1, grid_.count_axes() - 1))) {
    // Assign the lowest color indices, which are the most distinct, to the fabrics in `point.choice`.
    for (const sweep::SweepPoint& point : result.points) {
      if (!point.failure) get_color_index(point.choice);
    }
    best_fabric_names_ = fabric_names_by_color_;
    for (const sweep::Crossover& crossover : result.crossovers)
      crossover_edges_[{crossover.after_index, crossover.axis_index}] = crossover.is_decisive();
  }

  Html render_maps() {
    Html markup = render_chart_legend(best_fabric_names_);
    for (int base_index = 0; base_index < row_stride_; ++base_index) {
      if (grid_.count_axes() > 2)
        markup += format_html("<h3>{}</h3>\n", grid_.format_point(base_index, {0, 1}));
      markup += render_map(base_index);
    }
    return markup + Html::from_trusted_markup(std::string(get_sweep_map_legend()));
  }

  /// Renders one chart of the margins along axis 0 per combination of the other axes. Returns empty markup
  /// unless axis 0 is numeric and there are at most kMaxCharts combinations.
  Html render_charts() {
    constexpr int kMaxCharts = 8;
    if (grid_.get_primary_key(0).numeric_values.empty() || grid_.get_axis_length(0) < 2 ||
        grid_.get_stride(0) > kMaxCharts)
      return {};
    Html markup;
    for (int base_index = 0; base_index < grid_.get_stride(0); ++base_index)
      markup += render_chart(base_index);
    return markup.empty() || grid_.get_stride(0) == 1 ? markup
                                                      : format_html("<div class=columns>{}</div>\n", markup);
  }

 private:
  std::size_t get_color_index(const std::string& name) {
    if (std::ranges::count(fabric_names_by_color_, name) == 0) fabric_names_by_color_.push_back(name);
    return std::ranges::find(fabric_names_by_color_, name) - fabric_names_by_color_.begin();
  }

  /// Joins the results of `format_key` for all keys of `axis` with " / ".
  template <class Formatter>
  std::string join_axis_keys(int axis, Formatter format_key) const {
    std::string text;
    for (const config::SweptKey& key : grid_.get_keys()) {
      if (key.axis_index == axis) text += (text.empty() ? "" : " / ") + format_key(key);
    }
    return text;
  }
  std::string format_axis_title(int axis) const {
    return join_axis_keys(axis, [](const config::SweptKey& key) { return key.key; });
  }
  std::string format_step_label(int axis, int step) const {
    return join_axis_keys(axis, [&](const config::SweptKey& key) { return key.values[step]; });
  }

  bool is_dense() const { return column_steps_.size() > 10; }

  Html render_cell(int index) {
    const sweep::SweepPoint& point = result_.points[index];
    if (point.failure) {
      return format_html("<td class=failed title=\"{}: {}\">{}</td>", grid_.format_point(index),
                         point.failure->format_single_line(), is_dense() ? "×" : "failed");
    }
    Html content;
    if (!is_dense())
      content = format_html("{}{}<small>{}</small>", point.choice, point.is_decisive ? "" : "?",
                            format_percent(point.margin));
    for (const int axis : {0, 1}) {
      if (const auto edge = crossover_edges_.find({index, axis}); edge != crossover_edges_.end())
        content +=
            format_html("<i class=\"{}{}\"></i>", axis == 0 ? "left" : "top", edge->second ? " solid" : "");
    }
    return format_html(
        R"(<td class={} style="--fabric-color:{}" title="{}: {} leads by {}, with {} probability of ranking first; {}">{}</td>)",
        point.is_decisive ? "decisive" : "indecisive", get_series_color(get_color_index(point.choice)),
        grid_.format_point(index), point.choice, format_percent(point.margin),
        format_win_probability(point.confidence), point.is_decisive ? "decisive" : "too close to call",
        content);
  }

  Html render_map(int base_index) {
    Html head = Html::from_trusted_markup("<th></th>");
    for (const int column : column_steps_) head += format_html("<th>{}</th>", format_step_label(0, column));
    Html body;
    for (const int row : row_steps_) {
      Html cells = format_html("<th>{}</th>",
                               is_dense() && grid_.count_axes() == 1 ? "best" : format_step_label(1, row));
      for (const int column : column_steps_)
        cells += render_cell(base_index + row * row_stride_ + column * grid_.get_stride(0));
      body += format_html("<tr>{}</tr>\n", cells);
    }
    return format_html(
        "<p class=note>Across: <b>{}</b>{}</p><div class=scroll><table class=\"map{}\" "
        "style=\"--column-count:{}\"><thead><tr>{}</tr>"
        "</thead><tbody>\n{}</tbody></table></div>\n",
        format_axis_title(0),
        grid_.count_axes() > 1 ? format_html(". Down: <b>{}</b>", format_axis_title(1)) : Html(),
        is_dense() ? " dense" : "", column_steps_.size(), head, body);
  }

  /// Returns the cost per million tokens if `by_cost`, and the job time otherwise. Returns zero for a
  /// multi-job workload, which has neither.
  static double get_metric(const sweep::SweepPoint::CandidateMetrics& fabric, bool by_cost) {
    if (by_cost) return fabric.cost_per_million_tokens_usd.value_or(0);
    return fabric.jobs.size() == 1 ? fabric.jobs.front().time_s : 0;
  }

  Html render_chart(int base_index) {
    const config::SweptKey& key = grid_.get_primary_key(0);
    const std::string unit =
        formats::parse_number_with_unit(key.values[column_steps_[column_steps_.size() / 2]])->unit;
    const double unit_size = *formats::parse_magnitude("1" + unit);
    const bool by_cost = std::ranges::any_of(result_.points, [](const sweep::SweepPoint& point) {
      return !point.candidates.empty() && point.candidates.front().cost_per_million_tokens_usd;
    });
    std::vector<ChartSeries> lines;
    for (const int column : column_steps_) {
      const sweep::SweepPoint& point = result_.points[base_index + column * grid_.get_stride(0)];
      const auto best =
          std::ranges::find(point.candidates, point.choice, &sweep::SweepPoint::CandidateMetrics::name);
      if (best == point.candidates.end() || get_metric(*best, by_cost) <= 0) continue;
      for (const sweep::SweepPoint::CandidateMetrics& fabric : point.candidates) {
        if (get_metric(fabric, by_cost) <= 0) continue;
        auto line = std::ranges::find(lines, fabric.name, &ChartSeries::name);
        if (line == lines.end())
          line = lines.insert(line, {.name = fabric.name, .color_index = get_color_index(fabric.name)});
        line->points.push_back({key.numeric_values[column] / unit_size,
                                100 * (get_metric(fabric, by_cost) / get_metric(*best, by_cost) - 1)});
      }
    }
    if (lines.empty()) return {};
    const double min_magnitude = key.numeric_values[column_steps_.front()];
    const ChartAxis x_axis{.title = unit.empty() ? key.key : std::format("{}, in {}", key.key, unit),
                           .is_logarithmic = min_magnitude > 0 &&
                                             key.numeric_values[column_steps_.back()] >= 30 * min_magnitude};
    const ChartAxis y_axis{
        .title = by_cost ? "Cost per token above the best fabric" : "Time above the best fabric",
        .format_label = [](double percent) { return std::format("{:g}%", percent); }};
    return render_html_figure(render_xy_chart(x_axis, y_axis, lines), grid_.format_point(base_index, {0}));
  }

  const sweep::SweepResult& result_;
  const config::SweepGrid& grid_;
  std::vector<int> column_steps_;
  std::vector<int> row_steps_;
  /// Point index stride between rows, which equals the number of maps. It is 1 for a single-axis sweep.
  int row_stride_;
  std::vector<std::string> fabric_names_by_color_;
  std::vector<std::string> best_fabric_names_;
  /// Maps (point, axis) to whether the crossover that ends at that point is decisive.
  std::map<std::pair<int, int>, bool> crossover_edges_;
};

Html render_sweep_points_table(const sweep::SweepResult& result) {
  std::vector<HtmlRow> rows;
  for (const std::vector<std::string>& row : make_sweep_rows(result))
    rows.emplace_back(row.begin(), row.end());
  return format_html("<details><summary>{}</summary>{}</details>\n",
                     format_count(result.grid.size(), "point"),
                     render_html_table(rows, make_sweep_table_alignment(result)));
}

}  // namespace

std::string render_sweep_page(const sweep::SweepResult& result, std::string_view command,
                              const Warnings& warnings) {
  constexpr std::string_view kTitle = "Which fabric wins where";
  SweepPage page(result);
  Html body = format_html("<p class=eyebrow>{}</p>\n<h1>{}</h1>\n<p class=lede>{}</p>\n", command, kTitle,
                          format_sweep_summary(result));
  body += page.render_maps();
  body += render_html_section("Crossovers", render_html_list(describe_crossovers(result)));
  if (const Html charts = page.render_charts(); !charts.empty())
    body += render_html_section("Margin over the best fabric", charts);
  if (const auto failures = describe_sweep_failures(result); !failures.empty())
    body += render_html_section("Failed points", render_html_list(failures));
  if (!warnings.get_messages().empty())
    body += render_html_section("Warnings", render_html_list(warnings.get_messages()));
  body += render_html_section("Every point", render_sweep_points_table(result));
  return render_html_page(kTitle, body, {.stylesheet = get_sweep_stylesheet()});
}

}  // namespace fabricast::report
