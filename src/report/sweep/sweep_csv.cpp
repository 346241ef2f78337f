#include "formats/text/value_list.hpp"
#include "report/common/csv_writer.hpp"
#include "report/sweep/sweep_report.hpp"

namespace fabricast::report {
namespace {

void write_sweep_job_cells(CsvWriter& csv, const sweep::SweepPoint& point,
                           const sweep::SweepPoint::CandidateMetrics& candidate, int job_number,
                           const sweep::SweepPoint::JobTimes& job) {
  csv.write_text(candidate.name)
      .write_number(job_number)
      .write_exact_number(job.time_s)
      .write_exact_number(job.exposed_comm_s);
  csv.write_number(candidate.capex_usd)
      .write_number(candidate.tco_usd)
      .write_number(candidate.power_w)
      .write_number(candidate.cost_per_year_usd);
  for (const auto& metric : {candidate.cost_per_million_tokens_usd, candidate.completion_s})
    metric ? csv.write_exact_number(*metric) : csv.write_empty_cell();
  csv.write_text(point.choice)
      .write_text(point.is_decisive ? "true" : "false")
      .write_exact_number(point.margin)
      .write_exact_number(point.confidence);
  csv.write_empty_cell().end_row();
}

}  // namespace

std::string format_sweep_csv(const sweep::SweepResult& result) {
  const config::SweepGrid& grid = result.grid;
  CsvWriter csv;
  const auto start_row = [&](int point) {
    for (const config::SweptKey& key : grid.get_keys()) {
      const std::string& value = grid.get_value(point, key);
      const auto parsed = formats::parse_number_with_unit(value);
      parsed && parsed->unit.empty() ? csv.write_exact_number(parsed->number) : csv.write_text(value);
    }
  };
  for (const config::SweptKey& key : grid.get_keys()) csv.write_text(key.key);
  csv.write_header(
      ",fabric,job,time_s,exposed_comm_s,network_capex_usd,network_tco_usd,network_power_w,"
      "cost_per_year_usd,cost_per_million_tokens_usd,completion_s,choice,decisive,margin,confidence,error");
  constexpr int kResultColumnCount = 14;
  for (int index = 0; index < grid.size(); ++index) {
    const sweep::SweepPoint& point = result.points[index];
    if (point.failure) {
      start_row(index);
      for (int cell = 0; cell < kResultColumnCount; ++cell) csv.write_empty_cell();
      csv.write_text(point.failure->format_single_line()).end_row();
    }
    for (const sweep::SweepPoint::CandidateMetrics& fabric : point.candidates) {
      for (int job_number = 1; const sweep::SweepPoint::JobTimes& job : fabric.jobs) {
        start_row(index);
        write_sweep_job_cells(csv, point, fabric, job_number++, job);
      }
    }
  }
  return std::move(csv).take_text();
}

}  // namespace fabricast::report
