// An unvalidated setting value, independent of the file format, and its origin.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/enum_names.hpp"
#include "base/error.hpp"

namespace fabricast::inline scenario {

struct Value {
  using List = std::vector<Value>;

  /// A string may also encode a number or boolean, because command-line flags supply only strings.
  std::variant<bool, std::int64_t, double, std::string, List> data;
  Location location;

  /// Formats the value in input syntax, for messages.
  std::string to_string() const;
};

/// The source category of a value, which indicates its reliability.
enum class Provenance { Specified, Measured, Fitted, Assumed, UserSpecified };
constexpr auto get_enum_names(Provenance /*unused*/) {
  using enum Provenance;
  return make_enum_names<Provenance>({{Specified, "specified"},
                                      {Measured, "measured"},
                                      {Fitted, "fitted"},
                                      {Assumed, "assumed"},
                                      {UserSpecified, "given"}});
}

struct Origin {
  Location location;
  Provenance provenance = Provenance::UserSpecified;
  std::string source;
};

/// Records where each key of one section or catalog entry was set, for error messages and `show`.
class Origins {
 public:
  void set_section_location(Location location) { section_location_ = std::move(location); }
  void set_origin(std::string_view key, Origin origin);

  /// Returns the origin of `key`, or null if `key` has its default value.
  const Origin* find_origin(std::string_view key) const;
  /// Returns the location of `key`, or that of the section if `key` was never set.
  Location get_location(std::string_view key) const;
  const auto& get_all_origins() const { return origin_by_key_; }
  bool has_provenance(std::string_view key, Provenance provenance) const;
  bool is_user_specified(std::string_view key) const {
    return has_provenance(key, Provenance::UserSpecified);
  }

 private:
  Location section_location_;
  std::map<std::string, Origin, std::less<>> origin_by_key_;
};

}  // namespace fabricast::inline scenario
