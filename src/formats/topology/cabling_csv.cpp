#include "formats/topology/cabling_csv.hpp"

#include <algorithm>
#include <array>
#include <format>

#include "base/quantity_format.hpp"
#include "base/strings.hpp"
#include "formats/text/csv_table.hpp"
#include "formats/text/tokenizer.hpp"
#include "formats/topology/infiniband_common.hpp"

namespace fabricast::formats {
namespace {

enum class CablingColumn { Other, Device, Port, Role, Rate, State };

CablingColumn classify_cabling_column(std::string_view heading) {
  std::vector<std::string> tokens = tokenize_name(heading);
  const auto remove_keywords = [&](std::initializer_list<std::string_view> keywords) {
    return std::erase_if(tokens, [&](const auto& token) { return std::ranges::contains(keywords, token); }) >
           0;
  };
  if (remove_keywords({"speed", "rate", "bandwidth", "band", "gbps", "mbps"})) return CablingColumn::Rate;
  const bool has_side_keyword = remove_keywords(
      {"a",    "b",           "z",         "1",    "2",      "side", "start", "end",   "source",
       "src",  "destination", "dest",      "dst",  "target", "from", "to",    "local", "remote",
       "peer", "neighbor",    "neighbour", "near", "far",    "left", "right"});
  const bool has_device_keyword =
      remove_keywords({"device", "dev", "host", "hostname", "node", "server", "switch", "system"});
  const bool has_port_keyword =
      remove_keywords({"port", "interface", "intf", "iface", "if", "ifname", "termination", "nic"});
  const bool has_role_keyword = remove_keywords({"role", "type", "kind"});
  const bool has_state_keyword = remove_keywords({"state", "status"});
  remove_keywords({"name", "fields", "number", "no", "link"});
  if (has_port_keyword) remove_keywords({"id"});
  if (!tokens.empty() || (has_role_keyword && has_port_keyword)) return CablingColumn::Other;
  if (has_state_keyword) return CablingColumn::State;
  if (has_role_keyword)
    return has_side_keyword || has_device_keyword ? CablingColumn::Role : CablingColumn::Other;
  if (has_port_keyword) return CablingColumn::Port;
  return has_side_keyword || has_device_keyword ? CablingColumn::Device : CablingColumn::Other;
}

/// Column indices by kind. Each kind has up to two columns: the first for one cable end, and the second for
/// the other.
using CablingColumns = CsvColumns<CablingColumn>;

std::size_t score_cabling_header(const CsvCells& headings) {
  const CablingColumns columns(headings, classify_cabling_column);
  return columns.count(CablingColumn::Device) == 2 && columns.count(CablingColumn::Port) == 2 ? 1 : 0;
}

/// Parses `cell`, such as "400G", "400GbE", "400 Gb/s", "4xNDR" or "NDR". A number without a unit uses the
/// unit in `heading`. If `heading` has none, the unit is Gb/s, or Mb/s for values >= 1,000 (as in SONiC's
/// files) other than 1,600 and 3,200.
Rate parse_cabling_rate(const std::string& cell, std::string_view heading, const Location& location) {
  if (to_lower_case(cell).contains("dr")) {
    for (const std::string& text : {cell, "4x" + cell}) {
      if (const auto rate = parse_infiniband_rate(text)) return *rate;
    }
  }
  std::string digits = cell.substr(0, cell.find_first_not_of("0123456789., "));
  const std::string unit = to_lower_case(cell.substr(digits.size()));
  std::erase(digits, ' ');
  if (const std::size_t comma = digits.find(','); comma != std::string::npos)
    digits.replace(comma, 1, digits.size() - comma == 4 ? "" : ".");
  const double number = parse_decimal_number(digits).value_or(ParsedNumber()).value;
  const std::string lower_heading = to_lower_case(heading);
  const bool is_megabits = lower_heading.contains("mb") || (!lower_heading.contains("gb") && number >= 1000 &&
                                                            number != 1600 && number != 3200);
  const char prefix = unit.empty() ? (is_megabits ? 'm' : 'g') : unit.front();
  const Rate rate = cell.contains("B/s") ? parse_quantity<Rate>(cell, "the speed", location)
                                         : gigabits_per_second(number * (prefix == 'm'   ? 1e-3
                                                                         : prefix == 'g' ? 1
                                                                         : prefix == 't' ? 1e3
                                                                                         : 0));
  if (rate >= gigabits_per_second(0.01) && rate <= gigabits_per_second(6400)) return rate;
  throw InputError(location, std::format("{} is not a link speed", quote_token(cell)),
                   "write it as 400G, or leave the cell empty");
}

PortConnection parse_cabling_row(const CsvCells& row, const CsvCells& headings, const CablingColumns& columns,
                                 const Location& location) {
  std::array<NamedPort, 2> ends;
  for (std::size_t end = 0; end < ends.size(); ++end) {
    ends[end] = {columns.get_cell(row, CablingColumn::Device, end),
                 columns.get_cell(row, CablingColumn::Port, end),
                 infer_role_from_name(columns.get_cell(row, CablingColumn::Role, end))};
    for (const CablingColumn kind : {CablingColumn::Device, CablingColumn::Port}) {
      if (!columns.get_cell(row, kind, end).empty()) continue;
      throw InputError(location,
                       std::format("the row has no {}", quote_token(columns.get_cell(headings, kind, end))),
                       "fill in the device and the port of both ends, in every row");
    }
    if (infer_role_from_name(columns.get_cell(headings, CablingColumn::Device, end)) == DeviceRole::Switch)
      ends[end].likely_role = DeviceRole::Switch;
  }
  PortConnection connection{ends[0], ends[1], {}, location};
  if (const std::string rate = columns.get_cell(row, CablingColumn::Rate); !rate.empty())
    connection.rate = parse_cabling_rate(rate, columns.get_cell(headings, CablingColumn::Rate), location);
  return connection;
}

}  // namespace

bool is_cabling_header(std::string_view line) {
  return find_csv_header(line, 1, score_cabling_header).has_value();
}

std::vector<PortConnection> read_cabling_csv(std::string_view text, const std::string& file,
                                             Warnings& warnings) {
  const auto header = find_csv_header(text, kMaxCablingPreambleLines, score_cabling_header);
  if (!header)
    throw InputError({file}, "the header row has an unbalanced quote", "close or remove the quote");
  const CablingColumns columns(header->headings, classify_cabling_column);
  std::vector<PortConnection> connections;
  std::vector<Location> skipped_rows;
  for_each_csv_row(*header, [&](const CsvCells& row, int line) {
    const auto is_blank = [&](std::size_t end) {
      return (columns.get_cell(row, CablingColumn::Device, end) +
              columns.get_cell(row, CablingColumn::Port, end))
                 .find_first_not_of("-: ") == std::string::npos;
    };
    if (row.front().starts_with('#') || row == header->headings || (is_blank(0) && is_blank(1))) return;
    const std::string state = to_lower_case(columns.get_cell(row, CablingColumn::State));
    if (is_blank(0) || is_blank(1) || contains_any(state, {"down", "disabled", "disconnected", "spare"})) {
      skipped_rows.push_back({file, line});
    } else {
      connections.push_back(parse_cabling_row(row, header->headings, columns, {file, line}));
    }
  });
  if (!skipped_rows.empty()) {
    warnings.add(skipped_rows.front(),
                 std::format("skipped {} with only one end or a link that is down, starting with this one",
                             format_count(std::ssize(skipped_rows), "row")));
  }
  return connections;
}

}  // namespace fabricast::formats
