#include "config/fabric_loader.hpp"

#include <algorithm>
#include <format>

#include "base/quantity_format.hpp"
#include "base/strings.hpp"
#include "config/part_loader.hpp"

namespace fabricast::config {
namespace {

/// Replaces each element of `names` with its spelling in `catalog`. Throws InputError at `location` if it is
/// not an entry of `kind`.
void normalize_entry_names(std::span<std::string> names, std::string_view kind, const Location& location,
                           const Catalog& catalog) {
  if (names.empty()) return;
  const std::vector<std::string> known_names = catalog.list_names(kind);
  for (std::string& name : names) name = known_names[get_name_index(name, known_names, kind, location)];
}

void replace_parts(Fabric& fabric, PartKind kind, const Value& name, Rate rate, Catalog& catalog) {
  Part part = load_part(name, catalog);
  if (part.kind != kind || part.count_links(rate) == 0) {
    throw InputError(name.location,
                     std::format("'{}' is not a {} that can run at {}", part.name,
                                 kind == PartKind::Nic ? "NIC" : "switch", format_bit_rate(rate)),
                     "name another part; `fabricast show` lists them");
  }
  std::erase_if(fabric.parts, [&](const Part& other) { return other.kind == kind; });
  fabric.parts.push_back(std::move(part));
}

/// Moves the parts of `fabric` that support `nic_rate` to the front. Uses the full `nic_rate`, even if planes
/// split it into slower links that parts of an older generation support.
void sort_parts_by_generation(Fabric& fabric, Rate nic_rate) {
  const Rate link_rate = std::min(nic_rate, fabric.max_link_rate.value_or(nic_rate));
  std::ranges::stable_partition(fabric.parts, [&](const Part& part) {
    return nic_rate <= part.max_nic_rate.value_or(nic_rate) &&
           (part.kind != PartKind::Switch || part.count_links(link_rate) > 0);
  });
}

void apply_nic_latencies(const Part& nic, Fabric& fabric) {
  const auto apply_latency = [&](std::string_view key, Duration& field, std::optional<Duration> value) {
    if (value && !fabric.origins.is_user_specified(key)) field = *value;
  };
  apply_latency("nic_latency", fabric.nic_latency, nic.nic_latency);
  apply_latency("plugin_reported_latency", fabric.host_stack.plugin.reported_latency,
                nic.plugin_reported_latency);
}

const Fabric& get_fallback_fabric(const Fabric& fabric, std::span<const Fabric> fabrics) {
  const Fabric& other = *std::ranges::find(fabrics, fabric.fallback.fallback_fabric_name, &Fabric::name);
  if (other.is_instant || !other.fallback.required_nics.empty()) {
    throw InputError(fabric.origins.get_location("fallback"),
                     std::format("{} cannot serve as a fallback", other.name),
                     "set fallback to a non-ideal fabric without needs_nics, such as roce");
  }
  return other;
}

/// Returns a copy of `other` with the name, parts and topology of `fabric`, and records `nic` as the cause of
/// the fallback.
Fabric make_fallback_fabric(Fabric other, const Fabric& fabric, const Part& nic) {
  other.name = fabric.name;
  other.description = fabric.description;
  other.part_names = fabric.part_names;
  other.parts = fabric.parts;
  other.topology = fabric.topology;
  other.max_link_rate = fabric.max_link_rate;
  other.compared_by_default = fabric.compared_by_default;
  other.availability = fabric.availability;
  other.operational_profile = fabric.operational_profile;
  other.fallback = fabric.fallback;
  other.fallback.triggering_nic = nic.name;
  for (const char* key : {"parts", "nic", "compared_by_default"}) {
    if (const Origin* origin = fabric.origins.find_origin(key)) other.origins.set_origin(key, *origin);
  }
  return other;
}

void apply_nic_fallback(Fabric& fabric, const Scenario& scenario) {
  const Part* nic = fabric.find_part(PartKind::Nic, scenario.cluster.server.nic_rate);
  const std::vector<std::string>& required_nics = fabric.fallback.required_nics;
  if (nic == nullptr || required_nics.empty() || std::ranges::contains(required_nics, nic->name)) return;
  fabric = make_fallback_fabric(get_fallback_fabric(fabric, scenario.fabrics), fabric, *nic);
}

}  // namespace

void adapt_fabrics_to_cluster(Scenario& scenario, Catalog& catalog) {
  Gpu& gpu = scenario.cluster.gpu;
  const Rate rate = scenario.cluster.server.nic_rate;
  normalize_entry_names(gpu.supported_fabric_names, "fabric", gpu.origins.get_location("fabrics"), catalog);
  for (Fabric& fabric : scenario.fabrics) {
    normalize_entry_names(fabric.availability.supported_gpu_names, "gpu",
                          fabric.origins.get_location("sold_with"), catalog);
    normalize_entry_names(fabric.fallback.required_nics, "part", fabric.origins.get_location("needs_nics"),
                          catalog);
    if (!fabric.fallback.fallback_fabric_name.empty()) {
      normalize_entry_names({&fabric.fallback.fallback_fabric_name, 1}, "fabric",
                            fabric.origins.get_location("fallback"), catalog);
    } else if (!fabric.fallback.required_nics.empty()) {
      throw InputError(fabric.origins.get_location("needs_nics"),
                       "the fabric has needs_nics but no fallback for other NICs",
                       "add a line such as fallback = \"roce\"");
    }
    sort_parts_by_generation(fabric, rate);
    if (!fabric.nic_name.empty())
      replace_parts(fabric, PartKind::Nic, {fabric.nic_name, fabric.origins.get_location("nic")}, rate,
                    catalog);
    if (const Part* nic = fabric.find_part(PartKind::Nic, rate)) apply_nic_latencies(*nic, fabric);
  }
  for (Fabric& fabric : scenario.fabrics) apply_nic_fallback(fabric, scenario);
}

Fabric build_pool_fabric(const PoolSpec& pool, const Scenario& scenario, Catalog& catalog) {
  const NetworkOverrides& network = pool.network;
  const Rate rate = scenario.cluster.server.nic_rate;
  Fabric fabric = *std::ranges::find(scenario.fabrics, network.fabric, &Fabric::name);
  if (!network.switch_name.empty()) {
    const Rate link_rate = std::min(rate / network.planes.value_or(scenario.network.planes.value_or(1)),
                                    fabric.max_link_rate.value_or(rate));
    replace_parts(fabric, PartKind::Switch, {network.switch_name, pool.origins.get_location("switch")},
                  link_rate, catalog);
  }
  if (network.nic_name.empty()) return fabric;
  replace_parts(fabric, PartKind::Nic, {network.nic_name, pool.origins.get_location("nic")}, rate, catalog);
  fabric.nic_name = fabric.parts.back().name;
  fabric.origins.set_origin("nic", {pool.origins.get_location("nic")});
  apply_nic_latencies(fabric.parts.back(), fabric);
  apply_nic_fallback(fabric, scenario);
  return fabric;
}

}  // namespace fabricast::config
