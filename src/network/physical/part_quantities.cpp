#include "network/physical/part_quantities.hpp"

#include <algorithm>
#include <format>

namespace fabricast::network {

void PartQuantities::add_part(const Part& part, std::int64_t count, std::optional<Length> length) {
  if (count == 0) return;
  auto usage = std::ranges::find(parts, &part, &PartUsage::part);
  if (usage == parts.end()) usage = parts.insert(usage, {&part});
  usage->unit_count += count;
  if (length) usage->count_by_length[*length] += count;
}

void PartQuantities::add_links(int tier, int other_tier, Medium medium, std::int64_t count, Length length) {
  const LinkClass new_class{
      std::min(tier, other_tier), std::max(tier, other_tier), medium, 0, length, length};
  const auto get_sort_key = [](const LinkClass& c) {
    return std::tuple(c.lower_tier, c.upper_tier, c.medium);
  };
  auto entry = std::ranges::lower_bound(link_classes, get_sort_key(new_class), {}, get_sort_key);
  if (entry == link_classes.end() || get_sort_key(*entry) != get_sort_key(new_class))
    entry = link_classes.insert(entry, new_class);
  entry->link_count += count;
  entry->min_length = std::min(entry->min_length, length);
  entry->max_length = std::max(entry->max_length, length);
}

void PartQuantities::add_violation(std::string violation) {
  if (std::ranges::count(violations, violation) == 0) violations.push_back(std::move(violation));
}

void PartQuantities::add_violation(const LinkPartSelection& selection, const LinkRequirement& requirement) {
  if (selection.waived_incompatibility)
    add_violation(std::format("no listed transceiver supports all {}: {}",
                              format_link_requirement(requirement),
                              selection.waived_incompatibility->to_string()));
}

PartQuantities make_device_quantities(const Fabric& fabric, std::int64_t switch_count, Rate link_rate,
                                      std::int64_t nic_count, Rate nic_rate) {
  PartQuantities quantities{.switch_count = switch_count, .nic_count = nic_count, .nic_rate = nic_rate};
  quantities.switch_part = &get_required_part(fabric, PartKind::Switch, link_rate);
  if (nic_count > 0) quantities.nic_part = &get_required_part(fabric, PartKind::Nic, nic_rate);
  quantities.max_switch_power = quantities.switch_part->power;
  return quantities;
}

PartQuantities estimate_part_quantities(const Fabric& fabric, PlantSettings plant,
                                        const NetworkCounts& counts) {
  const Rate rate = counts.rate / counts.plane_count;
  PartQuantities quantities =
      make_device_quantities(fabric, counts.switch_count, rate, counts.nic_count, counts.rate);
  plant.media = {Medium::Transceivers};
  std::vector<std::pair<Pluggable, std::int64_t>> ends;
  const auto add_ends = [&](const Pluggable& pluggable, std::int64_t count) {
    auto entry = std::ranges::find_if(ends, [&](const auto& end) { return end.first == pluggable; });
    (entry == ends.end() ? ends.emplace_back(pluggable, 0) : *entry).second += count;
  };
  const auto add_links = [&](const Part* far, int tier, std::int64_t logical_link_count) {
    if (logical_link_count == 0 || far == nullptr) return;
    const LinkRequirement requirement{quantities.switch_part, far, rate, counts.length,
                                      tier == 0 ? counts.plane_count : 0};
    const LinkPartSelection selection = select_link_parts(fabric, plant, requirement);
    const std::int64_t link_count = logical_link_count * counts.plane_count;
    add_ends(selection.modules->near_pluggable, link_count);
    add_ends(selection.modules->far_pluggable, link_count);
    quantities.add_part(*selection.modules->fibre, link_count * selection.modules->fibres_per_link,
                        counts.length);
    quantities.add_links(tier, 1, Medium::Transceivers, link_count, counts.length);
    quantities.add_violation(selection, requirement);
  };
  add_links(quantities.nic_part, 0, counts.host_link_count);
  add_links(quantities.switch_part, 1, counts.switch_link_count);
  for (const auto& [pluggable, count] : ends)
    quantities.add_part(*pluggable.part, divide_round_up<std::int64_t>(count, pluggable.link_count));
  return quantities;
}

}  // namespace fabricast::network
