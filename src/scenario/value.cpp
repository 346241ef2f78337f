#include "scenario/value.hpp"

#include <format>
#include <utility>

#include "base/strings.hpp"

namespace fabricast::inline scenario {

std::string Value::to_string() const {
  return std::visit(
      []<class Alternative>(const Alternative& alternative) {
        if constexpr (std::is_same_v<Alternative, List>) {
          std::string items;
          for (const Value& item : alternative) items += (items.empty() ? "" : ", ") + item.to_string();
          return "[" + items + "]";
        } else if constexpr (std::is_floating_point_v<Alternative>) {
          return format_shortest_decimal(alternative);
        } else {
          return std::format("{}", alternative);
        }
      },
      data);
}

void Origins::set_origin(std::string_view key, Origin origin) {
  origin_by_key_.insert_or_assign(std::string(key), std::move(origin));
}

const Origin* Origins::find_origin(std::string_view key) const {
  const auto found = origin_by_key_.find(key);
  return found == origin_by_key_.end() ? nullptr : &found->second;
}

Location Origins::get_location(std::string_view key) const {
  const Origin* origin = find_origin(key);
  return origin != nullptr ? origin->location : section_location_;
}

bool Origins::has_provenance(std::string_view key, Provenance provenance) const {
  const Origin* origin = find_origin(key);
  return origin != nullptr && origin->provenance == provenance;
}

}  // namespace fabricast::inline scenario
