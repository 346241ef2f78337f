#include "network/congestion/congestion_registry.hpp"

#include <algorithm>
#include <deque>
#include <format>
#include <mutex>
#include <span>

#include "base/strings.hpp"

namespace fabricast::network {

// Factories of the built-in registry entries, each defined in its algorithm's source file.
CongestionRegistryEntry make_dcqcn_entry();
CongestionRegistryEntry make_nscc_entry();
CongestionRegistryEntry make_becn_entry();
CongestionRegistryEntry make_hpcc_entry();
CongestionRegistryEntry make_rtt_based_entry();
CongestionRegistryEntry make_last_hop_entry();
CongestionRegistryEntry make_cubic_entry();

namespace {

struct CongestionRegistry {
  std::mutex mutex;
  std::vector<CongestionRegistryEntry> entries{
      make_dcqcn_entry(),     make_nscc_entry(),     make_becn_entry(), make_hpcc_entry(),
      make_rtt_based_entry(), make_last_hop_entry(), make_cubic_entry()};
  /// Owns the names of the entries that were registered at run time, at stable addresses.
  std::deque<std::string> owned_names;
};

CongestionRegistry& get_congestion_registry() {
  static CongestionRegistry registry;
  return registry;
}

std::vector<CongestionRegistryEntry> get_congestion_entries() {
  CongestionRegistry& registry = get_congestion_registry();
  const std::scoped_lock lock(registry.mutex);
  return registry.entries;
}

std::vector<std::string> list_algorithm_keys(const CongestionRegistryEntry& entry) {
  SchemeSettings settings;
  Params params;
  entry.declare_params(params, settings);
  return params.get_names();
}

void declare_fabric_keys(Params& params, Fabric& fabric, std::span<const CongestionRegistryEntry> entries) {
  declare_base_keys(params, fabric);
  std::vector<std::string_view> names{kNoCongestionControl};
  for (const CongestionRegistryEntry& entry : entries) names.push_back(entry.name);
  params.add_choice("congestion_control", fabric.congestion_control, names,
                    "Congestion control algorithm of the senders");
  for (const CongestionRegistryEntry& entry : entries)
    entry.declare_params(params, fabric.congestion_settings[std::string(entry.name)]);
}

void validate_new_entry(const CongestionRegistryEntry& entry,
                        std::span<const CongestionRegistryEntry> entries) {
  const Location location{std::format("congestion control '{}'", entry.name)};
  if (entry.name.empty() ||
      entry.name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_") != std::string::npos)
    throw InputError(location, "the name is invalid", "use lower-case letters, digits, '-' and '_'");
  const auto has_same_name = [&](const CongestionRegistryEntry& other) {
    return is_same_name(other.name, entry.name);
  };
  if (entry.name == kNoCongestionControl || std::ranges::any_of(entries, has_same_name))
    throw InputError(location, "the name is already registered", "choose another name");

  Fabric fabric;
  Params existing_keys;
  declare_fabric_keys(existing_keys, fabric, entries);
  const std::string prefix = std::format("{}_", entry.name);
  for (const std::string& key : list_algorithm_keys(entry)) {
    if (!is_same_name(key.substr(0, prefix.size()), prefix))
      throw InputError(location, std::format("key '{}' does not start with '{}'", key, prefix),
                       "rename the key");
    if (existing_keys.find(key) != nullptr)
      throw InputError(location, std::format("a fabric already has the key '{}'", key), "rename the key");
  }
}

}  // namespace

void register_congestion_algorithm(CongestionRegistryEntry entry) {
  CongestionRegistry& registry = get_congestion_registry();
  const std::scoped_lock lock(registry.mutex);
  validate_new_entry(entry, registry.entries);
  entry.name = registry.owned_names.emplace_back(entry.name);
  registry.entries.push_back(entry);
}

std::size_t count_congestion_algorithms() {
  CongestionRegistry& registry = get_congestion_registry();
  const std::scoped_lock lock(registry.mutex);
  return registry.entries.size();
}

void declare_params(Params& params, Fabric& fabric) {
  declare_fabric_keys(params, fabric, get_congestion_entries());
}

std::unique_ptr<CongestionControlAlgorithm> make_congestion_algorithm(const Fabric& fabric,
                                                                      const PathParameters& path) {
  for (const CongestionRegistryEntry& entry : get_congestion_entries()) {
    if (entry.name != fabric.congestion_control) continue;
    const auto settings = fabric.congestion_settings.find(fabric.congestion_control);
    return entry.create_algorithm(
        settings != fabric.congestion_settings.end() ? settings->second : SchemeSettings(), path);
  }
  ensure(fabric.congestion_control == kNoCongestionControl, "the algorithm is registered");
  return nullptr;
}

bool uses_ecn_marking(const Fabric& fabric) {
  const auto algorithm =
      make_congestion_algorithm(fabric, {gigabits_per_second(100), microseconds(1), fabric.mtu, fabric.mtu});
  return algorithm && algorithm->get_requirements().needs_ecn_marking;
}

std::vector<std::string> get_unused_congestion_keys(const Fabric& fabric) {
  std::vector<std::string> keys;
  for (const CongestionRegistryEntry& entry : get_congestion_entries()) {
    if (entry.name != fabric.congestion_control) keys.append_range(list_algorithm_keys(entry));
  }
  return keys;
}

}  // namespace fabricast::network
