// Enum-to-string conversion. An enum opts in by defining `get_enum_names(E)`, which returns its names in
// enumerator order.
#pragma once

#include <array>
#include <cstddef>
#include <string_view>
#include <type_traits>
#include <utility>

namespace fabricast::inline base {

/// Returns the names in `pairs` as an array indexed by enum value. Compilation fails if `pairs` is not in
/// enumerator order.
template <class E, std::size_t Count>
// NOLINTNEXTLINE(modernize-avoid-c-arrays): only a C array deduces Count from a braced list
consteval auto make_enum_names(const std::pair<E, std::string_view> (&pairs)[Count]) {
  std::array<std::string_view, Count> names;
  for (std::size_t index = 0; index < Count; ++index) {
    if (static_cast<std::size_t>(pairs[index].first) != index) std::unreachable();
    names[index] = pairs[index].second;
  }
  return names;
}

template <class E>
concept NamedEnum = std::is_enum_v<E> && requires(E value) { get_enum_names(value).size(); };

template <NamedEnum E>
constexpr std::string_view get_enum_name(E value) {
  return get_enum_names(value).at(static_cast<std::size_t>(value));
}

}  // namespace fabricast::inline base
