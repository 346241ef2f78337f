#include <algorithm>
#include <format>

#include "base/quantity_format.hpp"
#include "base/strings.hpp"
#include "formats/qos/config_lines.hpp"
#include "formats/qos/sonic_config.hpp"
#include "formats/text/tokenizer.hpp"

namespace fabricast::formats {
namespace {

std::optional<Length> parse_headroom_row_cable_length(const TokenList& tokens) {
  if (tokens.size() < 2 || !parse_bounded_count(tokens[0], 10'000'000) ||
      !to_lower_case(tokens[1]).ends_with('m'))
    return std::nullopt;
  const auto length_meters = parse_bounded_count(tokens[1].substr(0, tokens[1].size() - 1), 1'000'000);
  return length_meters ? std::optional(Length(static_cast<double>(*length_meters))) : std::nullopt;
}

}  // namespace

bool is_headroom_table_text(std::string_view text) {
  bool has_table_line = false;
  for_each_line(text, [&](std::string_view line, int /*number*/) {
    const TokenList tokens = split_tokens(line);
    const bool is_header =
        tokens.size() > 2 && tokens[0] == "#" && tokens[1] == "speed" && tokens[2] == "cable";
    has_table_line =
        has_table_line || is_header || (tokens.size() >= 6 && parse_headroom_row_cable_length(tokens));
  });
  return has_table_line;
}

std::vector<HeadroomRow> parse_headroom_table(std::string_view text, const std::string& file) {
  constexpr std::int64_t kMaxValue = std::int64_t{1} << 40;
  std::vector<HeadroomRow> rows;
  for (TokenReader reader(text, file); reader.read_next_line();) {
    if (rows.empty() && !parse_decimal_number(reader.get_tokens().front())) continue;
    const auto cable = parse_headroom_row_cable_length(reader.get_tokens());
    if (!cable) {
      throw InputError(
          reader.get_location(), "this is not a row of a headroom table",
          "write speed, cable, size, xon, xoff and threshold, as in 400000 5m 19456 19456 86016 0");
    }
    rows.push_back(
        {gigabits_per_second(reader.read_int(0, "speed", 1, 10'000'000) / 1000.0),
         *cable,
         Bytes(reader.read_int64(3, "xon", 0, kMaxValue)),
         Bytes(reader.read_int64(4, "xoff", 0, kMaxValue)),
         reader.read_int64(5, "threshold", -kMaxAlphaExponent, kMaxValue),
         {reader.get_location(), std::format("{} {}", reader.get_tokens()[0], reader.get_tokens()[1])}});
  }
  if (rows.empty()) throw InputError({file}, "the headroom table has no row", "export it again");
  return rows;
}

QosDevice make_headroom_table_device(std::span<const HeadroomRow> rows) {
  QosDevice device{QosFormat::SonicTable};
  for (const HeadroomRow& row : rows) {
    QosPort& port =
        add_qos_port(device, std::format("{} over {} m", format_bit_rate(row.rate), row.cable_length.count()),
                     row.location);
    port.is_roce_port = true;
    port.rate = row.rate;
    port.cable_length = make_located(row.cable_length, row.location);
    port.classes.push_back(
        {.name = "the lossless profile", .headroom = make_located(row.xoff, row.location)});
  }
  return device;
}

}  // namespace fabricast::formats
