// Source: "Environment Variables" in the NCCL user guide, version 2.30.
#include "config/nccl_environment.hpp"

#include <algorithm>
#include <format>
#include <utility>

#include "base/strings.hpp"
#include "config/schema.hpp"

namespace fabricast::config {
namespace {

constexpr std::string_view kNcclVariablePrefix = "nccl_";

std::string normalize_nccl_key(std::string_view raw_key) {
  std::string key = to_lower_case(raw_key);
  std::ranges::replace(key, '-', '_');
  if (key.starts_with(kNcclVariablePrefix)) key.erase(0, kNcclVariablePrefix.size());
  if (key == "min_ctas" || key == "min_nrings") return "min_nchannels";
  if (key == "max_ctas" || key == "max_nrings") return "max_nchannels";
  return key;
}

/// Expands an exclusion such as "^LL128" to the list of all other values.
template <NamedEnum E>
void expand_exclusion(Value& value, std::string_view key) {
  Value::List items = detail::to_list_items(value);
  if (items.empty() || !items.front().to_string().starts_with('^')) return;
  items.front().data = items.front().to_string().substr(1);
  const auto excluded = detail::Codec<std::vector<E>>::read({items, value.location}, key, {});
  Value::List remaining;
  for (const std::string_view name : get_enum_names(E{})) {
    if (std::ranges::none_of(excluded, [&](E option) { return get_enum_name(option) == name; })) {
      remaining.push_back({std::string(name), value.location});
    }
  }
  if (remaining.empty()) {
    throw InputError(value.location, std::format("{} = {} excludes every value", key, value.to_string()),
                     "exclude fewer values");
  }
  value.data = std::move(remaining);
}

void normalize_nccl_value(std::string_view key, Value& value) {
  const std::string text(trim_whitespace(value.to_string()));
  if ((key == "algo" || key == "proto") && text.contains(':')) {
    throw InputError(value.location,
                     std::format("{} = {} is a per-collective selection, which is not supported", key, text),
                     "write one list for all collectives, such as Ring,Tree or ^LL128");
  }
  if (key == "algo") expand_exclusion<Algorithm>(value, key);
  if (key == "proto") expand_exclusion<Protocol>(value, key);
  const bool is_unitless = !text.empty() && text.find_first_not_of("0123456789") == std::string::npos;
  if ((key == "buffsize" || key == "p2p_net_chunksize") && is_unitless) value.data = text + "B";
  // Map NCCL's value 2 ("enable if supported") to true, which has the same meaning in a scenario.
  if ((key == "nvls_enable" || key == "pat_enable") && text == "2") value.data = true;
}

void read_gdr_level(RawConfig& raw_config, Setting setting, Warnings& warnings) {
  const Location location = setting.value.location;
  const std::string level = to_lower_case(trim_whitespace(setting.value.to_string()));
  const std::vector<std::string> levels = {"loc", "pix", "pxb", "phb", "sys", "0", "1", "2", "3", "4", "5"};
  if (!std::ranges::contains(levels, level)) {
    throw InputError(location,
                     std::format("{} = {} is not a GPUDirect level", setting.key, setting.value.to_string()),
                     "write LOC or 0 to turn GPUDirect off, or else PIX, PXB, PHB or SYS");
  }
  if (level != "loc" && level != "0") {
    warnings.add(location,
                 std::format("{} = {} has no effect: only LOC and 0, which disable GPUDirect, are modelled",
                             setting.key, setting.value.to_string()));
    return;
  }
  setting.key = "gpudirect";
  setting.value.data = false;
  raw_config.get_or_add_section("cluster", "", location).set(std::move(setting));
}

}  // namespace

void normalize_nccl_settings(RawConfig& raw_config, Warnings& warnings) {
  if (raw_config.find_section("nccl") == nullptr) return;
  const Schema& schema = get_schema(typeid(NcclSettings));
  Section normalized;
  for (Setting setting : std::exchange(raw_config.get_or_add_section("nccl", "", {}).settings, {})) {
    const std::string key = normalize_nccl_key(setting.key);
    const Location location = setting.value.location;
    if (key == "net_gdr_level") {
      read_gdr_level(raw_config, std::move(setting), warnings);
    } else if (schema.has_key(key)) {
      normalize_nccl_value(key, setting.value);
      if (const Setting* duplicate = normalized.find(key);
          duplicate != nullptr && duplicate->value.to_string() != setting.value.to_string()) {
        warnings.add(duplicate->value.location, std::format("{} = {} has no effect: {} sets it too", key,
                                                            duplicate->value.to_string(), setting.key));
      }
      setting.key = key;
      normalized.set(std::move(setting));
    } else if (is_same_name(setting.key.substr(0, kNcclVariablePrefix.size()), kNcclVariablePrefix)) {
      warnings.add(location, std::format("{} has no effect: this variable is not modelled", setting.key));
    } else {
      throw make_unknown_key_error(setting.key, location, schema.format_heading(), schema.get_key_names());
    }
  }
  raw_config.get_or_add_section("nccl", "", {}).settings = std::move(normalized.settings);
}

}  // namespace fabricast::config
