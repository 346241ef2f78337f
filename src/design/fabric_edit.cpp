#include "design/fabric_edit.hpp"

#include <algorithm>
#include <any>
#include <format>
#include <optional>

#include "network/congestion/congestion_registry.hpp"

namespace fabricast::design {
namespace {

/// Returns the value of the field bound to `param`, trying the FabricValue alternatives starting at `Index`.
/// Returns nullopt if no alternative matches the field's type.
template <std::size_t Index = 1>
std::optional<FabricValue> read_bound_field(const Param& param) {
  if constexpr (Index == std::variant_size_v<FabricValue>) {
    return std::nullopt;
  } else {
    using T = std::variant_alternative_t<Index, FabricValue>;
    if (const auto* field = std::any_cast<T*>(&param.bound_field)) return FabricValue(**field);
    if (const auto* field = std::any_cast<std::optional<T>*>(&param.bound_field)) {
      const std::optional<T>& value = **field;
      return value ? FabricValue(*value) : FabricValue();
    }
    return read_bound_field<Index + 1>(param);
  }
}

template <class T>
bool is_within_range(const T& value, Range range) {
  if constexpr (requires { value.to_double(); }) {
    return is_within_range(value.to_double(), range);
  } else if constexpr (std::same_as<T, int> || std::same_as<T, double>) {
    return !range.is_bounded() || (value >= range.low && value <= range.high);
  } else {
    return true;
  }
}

template <class T>
void write_bound_field(const Param& param, const T& value, const Location& location) {
  if (!is_within_range(value, param.range)) {
    throw InputError(location, std::format("{} = {} is out of range", param.name, format_fabric_value(value)),
                     "give a value from " + param.format_range());
  }
  if (const auto* field = std::any_cast<T*>(&param.bound_field)) {
    **field = value;
  } else {
    const auto* optional_field = std::any_cast<std::optional<T>*>(&param.bound_field);
    ensure(optional_field != nullptr, "an edit has the type of its key");
    **optional_field = value;
  }
}

}  // namespace

std::vector<FabricEdit> list_fabric_values(Fabric fabric) {
  Params params;
  network::declare_params(params, fabric);
  std::vector<FabricEdit> values;
  for (const Param& param : params.get_all_params()) {
    if (auto value = read_bound_field(param)) values.push_back({param.name, std::move(*value)});
  }
  return values;
}

const FabricValue& get_fabric_value(std::span<const FabricEdit> values, std::string_view key) {
  const auto found = std::ranges::find(values, key, &FabricEdit::key);
  ensure(found != values.end(), "the key is a typed key of a fabric");
  return found->value;
}

void apply_fabric_edits(Fabric& fabric, std::span<const FabricEdit> edits) {
  Params params;
  network::declare_params(params, fabric);
  for (const FabricEdit& edit : edits) {
    const Param* param = params.find(edit.key);
    ensure(param != nullptr, "an edit names a key of a fabric");
    const Location location = fabric.origins.get_location(edit.key);
    std::visit([&](const auto& value) { write_bound_field(*param, value, location); }, edit.value);
    fabric.origins.set_origin(edit.key, {location});
  }
}

void apply_fabric_edit(Fabric& fabric, const FabricEdit& edit) { apply_fabric_edits(fabric, {&edit, 1}); }

std::string format_fabric_value(const FabricValue& value) {
  return std::visit(
      []<class T>(const T& typed_value) -> std::string {
        if constexpr (std::same_as<T, std::monostate>) {
          return {};
        } else {
          return detail::Codec<T>::write(typed_value);
        }
      },
      value);
}

}  // namespace fabricast::design
