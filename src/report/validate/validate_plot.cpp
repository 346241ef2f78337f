#include <algorithm>
#include <cmath>
#include <format>

#include "base/quantity_format.hpp"
#include "report/common/html.hpp"
#include "report/validate/validate_report.hpp"

namespace fabricast::report {
namespace {

constexpr int kPlotSizePixels = 300;
constexpr int kPlotLeftMarginPixels = 76;
constexpr int kPlotTopMarginPixels = 34;
constexpr int kPanelWidthPixels = kPlotLeftMarginPixels + kPlotSizePixels + 30;
constexpr int kPanelHeightPixels = kPlotTopMarginPixels + kPlotSizePixels + 50;
constexpr int kPanelsPerRow = 3;
constexpr int kLegendHeightPixels = 30;
constexpr double kErrorBandFactor = 1.2;
/// Point colors for fitted (blue) and unfitted (orange) results, chosen to be distinguishable by colorblind
/// readers.
constexpr std::string_view kFittedColor = "#0072b2";
constexpr std::string_view kUnfittedColor = "#d55e00";

/// One plot panel: the results of one group that have the same unit.
struct AccuracyPanel {
  std::string title;
  bool has_time_unit = true;
  std::vector<const validate::ValidatedResult*> results;
};

std::vector<AccuracyPanel> make_accuracy_panels(const validate::ValidationResult& validation) {
  std::vector<AccuracyPanel> panels;
  AccuracyPanel ratios{"differences: one run over another", false};
  for (const validate::ValidatedGroup& group : validation.groups) {
    for (const validate::ValidatedResult& result : group.results) {
      if (!result.metric) {
        ratios.results.push_back(&result);
        continue;
      }
      const bool has_time_unit = config::is_duration_metric(*result.metric);
      const std::string title =
          std::format("{}: {}", group.name, has_time_unit ? "time" : get_enum_name(*result.metric));
      auto panel = std::ranges::find(panels, title, &AccuracyPanel::title);
      if (panel == panels.end()) panel = panels.insert(panel, {title, has_time_unit});
      panel->results.push_back(&result);
    }
  }
  if (!ratios.results.empty()) panels.push_back(std::move(ratios));
  return panels;
}

/// Logarithmic scale that is used for both the x and the y axis.
class PlotScale {
 public:
  explicit PlotScale(const AccuracyPanel& panel) {
    for (const validate::ValidatedResult* result : panel.results) {
      for (const validate::ValidatedPoint& point : result->points) {
        min_ = std::min({min_, point.measured_value, point.predicted_value});
        max_ = std::max({max_, point.measured_value, point.predicted_value});
      }
    }
    const double margin = std::max(1.05, std::pow(max_ / min_, 0.04));
    min_ /= margin;
    max_ *= margin;
  }

  double to_pixel_length(double factor) const {
    return kPlotSizePixels * std::log(factor) / std::log(max_ / min_);
  }
  double to_x(double value) const { return to_pixel_length(value / min_); }
  double to_y(double value) const { return kPlotSizePixels - to_x(value); }

  /// Returns the ticks in [`min_`, `max_`] from the first of three mantissa sets, coarsest first, that yields
  /// at least three ticks.
  std::vector<double> compute_ticks() const {
    std::vector<double> ticks;
    for (const std::vector<double>& mantissas :
         {std::vector<double>{1}, {1, 2, 5}, {1, 1.2, 1.5, 2, 3, 4, 5, 6, 8}}) {
      ticks.clear();
      for (auto power = static_cast<int>(std::floor(std::log10(min_))); power <= std::log10(max_); ++power) {
        for (const double mantissa : mantissas) {
          const double tick = mantissa * std::pow(10, power);
          if (tick >= min_ && tick <= max_) ticks.push_back(tick);
        }
      }
      if (ticks.size() >= 3) break;
    }
    return ticks;
  }

 private:
  double min_ = std::numeric_limits<double>::infinity();
  double max_ = 0;
};

std::string render_panel_axes(const AccuracyPanel& panel, const PlotScale& scale) {
  const double band = std::min<double>(kPlotSizePixels, scale.to_pixel_length(kErrorBandFactor));
  std::string svg =
      std::format("<path d=\"M0 {0}V{1:.1f}L{1:.1f} 0H{0}V{2:.1f}L{2:.1f} {0}Z\" fill=\"#e6e6e6\"/>\n",
                  kPlotSizePixels, kPlotSizePixels - band, band);
  for (const double tick : scale.compute_ticks()) {
    const std::string label =
        panel.has_time_unit ? format_quantity(seconds(tick)) : std::format("{:g}", tick);
    svg += std::format(
        "<path d=\"M{0:.1f} 0V{2}M0 {1:.1f}H{2}\" stroke=\"#ddd\"/><text x=\"{0:.1f}\" y=\"{3}\">{4}</text>"
        "<text x=\"-6\" y=\"{1:.1f}\" dy=\"4\" text-anchor=\"end\">{4}</text>\n",
        scale.to_x(tick), scale.to_y(tick), kPlotSizePixels, kPlotSizePixels + 16, label);
  }
  return svg + std::format(
                   "<path d=\"M0 0H{0}V{0}H0ZM0 {0}L{0} 0\" fill=\"none\" stroke=\"#777\"/>\n"
                   "<text x=\"{1}\" y=\"-10\" font-size=\"13\" font-weight=\"bold\">{2}</text>"
                   "<text x=\"{1}\" y=\"{3}\">measured</text>"
                   "<text transform=\"rotate(-90)\" x=\"-{1}\" y=\"-58\">predicted</text>\n",
                   kPlotSizePixels, kPlotSizePixels / 2, Html(panel.title).get_markup(),
                   kPlotSizePixels + 34);
}

std::string render_panel_points(const AccuracyPanel& panel, const PlotScale& scale) {
  std::string svg;
  for (const validate::ValidatedResult* result : panel.results) {
    svg += std::format(R"(<g fill="{}" fill-opacity="0.65"><title>{}</title>)",
                       result->attribution.is_fitted ? kFittedColor : kUnfittedColor,
                       Html(result->name).get_markup());
    for (const validate::ValidatedPoint& point : result->points) {
      svg += std::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="{}"/>)", scale.to_x(point.measured_value),
                         scale.to_y(point.predicted_value), point.message_size ? 1.8 : 3);
    }
    svg += "</g>\n";
  }
  return svg;
}

}  // namespace

std::string render_accuracy_plot(const validate::ValidationResult& validation) {
  const std::vector<AccuracyPanel> panels = make_accuracy_panels(validation);
  const auto panel_count = static_cast<int>(panels.size());
  std::string svg = std::format(
      "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{0}\" height=\"{1}\" viewBox=\"0 0 {0} {1}\" "
      "font-family=\"sans-serif\" font-size=\"11\">\n<rect width=\"{0}\" height=\"{1}\" fill=\"white\"/>\n"
      "<circle cx=\"80\" cy=\"18\" r=\"4\" fill=\"{2}\"/><text x=\"89\" y=\"22\">in a fit</text>"
      "<circle cx=\"160\" cy=\"18\" r=\"4\" fill=\"{3}\"/><text x=\"169\" y=\"22\">in no fit</text>"
      "<rect x=\"240\" y=\"13\" width=\"10\" height=\"10\" fill=\"#e6e6e6\"/><text x=\"255\" y=\"22\">within "
      "a factor of {4}</text>\n",
      std::min(panel_count, kPanelsPerRow) * kPanelWidthPixels,
      kLegendHeightPixels + divide_round_up(panel_count, kPanelsPerRow) * kPanelHeightPixels, kFittedColor,
      kUnfittedColor, kErrorBandFactor);
  for (int i = 0; i < panel_count; ++i) {
    const PlotScale scale(panels[i]);
    svg += std::format("<g transform=\"translate({} {})\" text-anchor=\"middle\">\n{}{}</g>\n",
                       i % kPanelsPerRow * kPanelWidthPixels + kPlotLeftMarginPixels,
                       kLegendHeightPixels + i / kPanelsPerRow * kPanelHeightPixels + kPlotTopMarginPixels,
                       render_panel_axes(panels[i], scale), render_panel_points(panels[i], scale));
  }
  return svg + "</svg>\n";
}

}  // namespace fabricast::report
