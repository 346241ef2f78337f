// Text, JSON, CSV and HTML reports of a sweep.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "analysis/sweep/sweep_result.hpp"

namespace fabricast::report {

std::string format_json_report(const sweep::SweepResult& result, const Warnings& warnings);
std::string format_text_report(const sweep::SweepResult& result);
/// Formats `result` as CSV, with one row per (point, fabric, job) combination and one row per failed point.
std::string format_sweep_csv(const sweep::SweepResult& result);
/// Renders `result` as an HTML page. `command` is the command line shown at the top of the page.
std::string render_sweep_page(const sweep::SweepResult& result, std::string_view command,
                              const Warnings& warnings);

// Helpers shared by the text report and the HTML page.
/// Returns a header row and one row per point.
std::vector<std::vector<std::string>> make_sweep_rows(const sweep::SweepResult& result);
std::string make_sweep_table_alignment(const sweep::SweepResult& result);
/// Returns one description per crossover, with decisive crossovers first.
std::vector<std::string> describe_crossovers(const sweep::SweepResult& result);
std::vector<std::string> describe_sweep_failures(const sweep::SweepResult& result);
/// Describes the change of best fabric at `crossover`: the two fabrics, the swept values that bracket the
/// change, its estimated value, and whether each side is decisive.
std::string describe_crossover(const sweep::SweepResult& result, const sweep::Crossover& crossover);
/// Summarizes the number of points at which each fabric ranks first.
std::string format_sweep_summary(const sweep::SweepResult& result);

}  // namespace fabricast::report
