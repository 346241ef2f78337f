#include "report/sweep/point_record.hpp"

#include "report/compare/compare_json.hpp"
#include "report/sweep/point_json.hpp"

namespace fabricast::report {
namespace {

std::string format_point_identity(const config::SweepGrid& grid, int index) {
  return format_json_line(make_point_values_json(grid, index));
}

std::string format_point_record(const config::SweepGrid& grid, int index, const sweep::SweepPoint& point,
                                const compare::CompareResult* comparison) {
  Json record{{"values", make_point_values_json(grid, index)}};
  record.update(comparison != nullptr ? make_compare_json(*comparison)
                                      : Json{{"fabrics", Json::array()}, {"verdict", nullptr}});
  record["warnings"] = point.warnings;
  record["error"] =
      point.failure ? Json{{"kind", get_enum_name(point.failure->kind)}, {"message", point.failure->message}}
                    : Json();
  return format_json_line(record);
}

std::optional<sweep::SweepPoint> parse_point_record(std::string record) try {
  sweep::SweepPoint point = read_point_json(Json::parse(record));
  point.record = std::move(record);
  return point;
} catch (const Json::exception&) {
  return std::nullopt;
}

}  // namespace

sweep::PointCodec make_point_codec() {
  return {format_point_identity, format_point_record, parse_point_record};
}

}  // namespace fabricast::report
