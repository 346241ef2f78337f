#include "report/design/design_csv.hpp"

#include <format>

#include "design/cabling_plan.hpp"
#include "report/common/csv_writer.hpp"

namespace fabricast::report {
namespace {

void write_part_row(CsvWriter& csv, const economics::BillLine& line, std::optional<Length> length,
                    std::int64_t count, std::int64_t spare_count) {
  const Usd unit_price = line.get_unit_price(economics::PriceSample::make_midpoint());
  csv.write_text(line.part_name)
      .write_text(line.description)
      .write_text(get_enum_name(line.get_category()))
      .write_text(line.form_factor)
      .write_text(line.protocol_coding);
  length ? csv.write_number(length->count()) : csv.write_empty_cell();
  csv.write_number(static_cast<double>(count + spare_count)).write_number(static_cast<double>(spare_count));
  csv.write_number(unit_price.count())
      .write_number((unit_price * (count + spare_count)).count())
      .write_text(line.is_yearly ? "yearly" : "once");
  csv.write_number(line.unit_price.low.count()).write_number(line.unit_price.high.count());
  csv.write_text(get_enum_name(line.price_provenance))
      .write_text(line.price_date)
      .write_text(line.price_source);
  csv.write_number(line.unit_power.count()).end_row();
}

}  // namespace

std::string format_parts_csv(const design::DesignResult& design) {
  CsvWriter csv;
  csv.write_header(
      "part,description,category,form factor,coding,length m,quantity,of which spare,unit price USD,total "
      "USD,"
      "billing,low price USD,high price USD,price basis,price date,price source,watts");
  for (const economics::BillLine& line : design.bill_of_materials.lines) {
    if (line.quantity_by_length.empty())
      write_part_row(csv, line, std::nullopt, line.quantity, line.count_spares());
    // Distribute `line.count_spares()` over the rows of `line.quantity_by_length` in proportion to `count`.
    std::int64_t cumulative_count = 0;
    for (const auto& [length, count] : line.quantity_by_length) {
      const std::int64_t previous_spare_count = cumulative_count * line.count_spares() / line.quantity;
      cumulative_count += count;
      write_part_row(csv, line, length, count,
                     cumulative_count * line.count_spares() / line.quantity - previous_spare_count);
    }
  }
  return std::move(csv).take_text();
}

std::string format_cables_csv(const Scenario& scenario, const Fabric& fabric,
                              const design::DesignResult& design, const Location& location) {
  CsvWriter csv;
  csv.write_header(
      "source device,source port,source rack,source module,destination device,destination port,"
      "destination rack,destination module,speed Gbps,medium,cable,length m");
  design::visit_planned_links(scenario, fabric, design, location, [&](const design::PlannedLink& link) {
    for (const design::PlannedCableEnd* end : {&link.lower_end, &link.upper_end})
      csv.write_text(end->device_name)
          .write_text(end->port_name)
          .write_text(std::format("row{}-rack{}", end->row_number, end->rack_number))
          .write_text(end->module_name);
    csv.write_number(link.rate / gigabits_per_second(1))
        .write_text(get_enum_name(link.medium))
        .write_text(link.part_name);
    csv.write_number(link.length.count()).end_row();
  });
  return std::move(csv).take_text();
}

}  // namespace fabricast::report
