#include "network/physical/link_parts.hpp"

#include <algorithm>
#include <format>
#include <tuple>

#include "base/quantity_format.hpp"
#include "base/strings.hpp"

namespace fabricast::network {
namespace {

constexpr std::array kCableKinds{PartKind::Dac, PartKind::Acc, PartKind::Aec, PartKind::Aoc};

struct ModuleOption {
  Pluggable pluggable;
  /// Modules needed per NIC.
  int module_count = 1;
  bool has_optics_mismatch = false;
  std::optional<LinkIncompatibility> breakout_error;
};

class LinkPartSelector {
 public:
  LinkPartSelector(const Fabric& fabric, const PlantSettings& plant, const LinkRequirement& requirement)
      : fabric_(fabric), plant_(plant), requirement_(requirement), parts_(fabric.get_all_parts()) {}

  LinkPartSelection select_parts() {
    if (const auto incompatibility = check_devices(requirement_)) {
      throw InputError(
          fabric_.origins.get_location(fabric_.nic_name.empty() ? "parts" : "nic"),
          std::format("fabric '{}' cannot be built: {}", fabric_.name, incompatibility->to_string()),
          "choose a NIC and a switch that are compatible");
    }
    LinkPartSelection selection;
    for (const Medium medium : plant_.media) {
      if (medium == Medium::Transceivers) {
        select_modules(selection);
        if (selection.modules) break;
      } else if (!selection.cable && plant_.optics != OpticsKind::CoPackaged) {
        selection.cable = find_cable(medium);
      }
    }
    if (!selection.cable && !selection.modules) throw make_no_parts_error();
    return selection;
  }

 private:
  /// Returns true if `incompatibility` is empty. Otherwise stores it in `closest_incompatibility_`, unless
  /// the stored check is later in LinkCheck order, and returns false.
  bool record_check_result(std::optional<LinkIncompatibility> incompatibility) {
    if (!incompatibility) return true;
    if (!closest_incompatibility_ || incompatibility->failed_check >= closest_incompatibility_->failed_check)
      closest_incompatibility_ = std::move(incompatibility);
    return false;
  }

  std::optional<LinkParts> find_cable(Medium medium) {
    for (const Part* part : parts_) {
      if (part->kind != kCableKinds.at(static_cast<std::size_t>(medium)) ||
          !record_check_result(check_cable(*part, requirement_)))
        continue;
      const int link_count = count_links_per_cage(*requirement_.near_device, requirement_.rate)
                                 .value_or(count_supported_links(*part, requirement_.rate));
      return LinkParts{medium, {part, link_count}, {part, link_count / part->connector.leg_count}};
    }
    return std::nullopt;
  }

  bool is_fabric_part(const Part* part) const {
    return std::ranges::any_of(fabric_.parts, [&](const Part& listed_part) { return &listed_part == part; });
  }

  ModuleOption make_module_option(const Part& module, bool in_nic) const {
    const Part& device = in_nic ? *requirement_.far_device : *requirement_.near_device;
    const int link_count = count_supported_links(module, requirement_.rate);
    const int required_link_count =
        in_nic ? requirement_.nic_link_count
               : count_links_per_cage(device, requirement_.rate).value_or(link_count);
    ModuleOption option{{&module, std::min(link_count, required_link_count)},
                        divide_round_up(required_link_count, link_count)};
    if (option.module_count > (in_nic ? device.connector.max_cage_count : 1)) {
      option.breakout_error = LinkIncompatibility{
          LinkCheck::Breakout, std::format("{} carries {} of the {} links in a cage of {}", module.name,
                                           link_count, required_link_count, device.name)};
    }
    return option;
  }

  std::vector<ModuleOption> find_module_options(bool in_nic) {
    const OpticsKind requested_optics =
        in_nic && plant_.optics == OpticsKind::CoPackaged ? OpticsKind::Retimed : plant_.optics;
    std::vector<ModuleOption> options;
    for (const Part* part : parts_) {
      if (part->kind != (in_nic ? PartKind::NicOptic : PartKind::SwitchOptic)) continue;
      const bool has_optics_mismatch = part->connector.optics != requested_optics && !is_fabric_part(part);
      if (has_optics_mismatch && part->connector.optics != OpticsKind::Retimed) continue;
      if (!record_check_result(check_module(
              *part, in_nic ? *requirement_.far_device : *requirement_.near_device, requirement_)))
        continue;
      options.push_back(make_module_option(*part, in_nic));
      options.back().has_optics_mismatch = has_optics_mismatch;
    }
    return options;
  }

  const Part* find_fibre(const Part& near, const Part& far) {
    const std::string& type = (near.connector.fibre.empty() ? far : near).connector.fibre;
    for (const Part* part : parts_) {
      if (part->kind == PartKind::Fibre &&
          (type.empty() || part->connector.fibre.empty() || is_same_name(type, part->connector.fibre)))
        return part;
    }
    record_check_result(
        LinkIncompatibility{LinkCheck::Fibre, std::format("there is no {} fibre for {}", type, near.name)});
    return nullptr;
  }

  void select_modules(LinkPartSelection& selection) {
    const std::vector<ModuleOption> switch_options = find_module_options(false);
    const std::vector<ModuleOption> nic_options =
        requirement_.nic_link_count > 0 ? find_module_options(true) : std::vector<ModuleOption>();
    for (std::size_t option_index = 0; option_index < switch_options.size(); ++option_index) {
      if (requirement_.nic_link_count == 0)
        evaluate_module_pair(switch_options[option_index], switch_options[option_index], option_index,
                             selection);
      for (const ModuleOption& far : nic_options)
        evaluate_module_pair(switch_options[option_index], far, option_index, selection);
    }
  }

  /// Stores `near` and `far` in `selection.modules` if they are compatible and either no pair is stored or
  /// their Penalty is below `min_penalty_`.
  void evaluate_module_pair(const ModuleOption& near, const ModuleOption& far, std::size_t option_index,
                            LinkPartSelection& selection) {
    const Part& a = *near.pluggable.part;
    const Part& b = *far.pluggable.part;
    if (!record_check_result(check_optics(a, b))) return;
    const Part* fibre = find_fibre(a, b);
    if (fibre == nullptr) return;
    const auto get_reach = [&](const Part* part) {
      return part->connector.reach.value_or(requirement_.length);
    };
    const Part* min_reach_part = std::ranges::min({&a, &b, fibre}, {}, get_reach);
    const std::optional<LinkIncompatibility>& breakout_error =
        near.breakout_error ? near.breakout_error : far.breakout_error;
    const Penalty penalty{near.breakout_error ? near.module_count : 0,
                          far.breakout_error ? far.module_count : 0,
                          std::max(Length(), requirement_.length - get_reach(min_reach_part)),
                          int{near.has_optics_mismatch} + int{far.has_optics_mismatch},
                          option_index,
                          far.module_count};
    if (selection.modules && penalty >= min_penalty_) return;
    min_penalty_ = penalty;
    const auto fibre_count =
        static_cast<int>(std::ceil(requirement_.rate / std::min(a.port_rate, b.port_rate)));
    selection.modules = LinkParts{Medium::Transceivers, near.pluggable, far.pluggable, fibre, fibre_count};
    selection.waived_incompatibility =
        breakout_error ? breakout_error : check_reach(*min_reach_part, requirement_.length);
  }

  InputError make_no_parts_error() const {
    const bool is_limited_by_media = std::ranges::count(plant_.media, Medium::Transceivers) == 0;
    return {
        is_limited_by_media ? plant_.origins.get_location("media") : fabric_.origins.get_location("parts"),
        std::format("fabric '{}' has no parts for {} over {:g} m{}", fabric_.name,
                    format_link_requirement(requirement_), requirement_.length.count(),
                    closest_incompatibility_ ? ": " + closest_incompatibility_->to_string() : ""),
        is_limited_by_media
            ? "add transceivers to plant.media"
            : std::format("define a [part.NAME] that fits, and add it to parts in [fabric.{}]",
                          fabric_.name)};
  }

  /// Module pair cost, compared lexicographically: the module count at the near and far end if it exceeds the
  /// cage count, the reach shortfall, the number of ends with an optics mismatch, `option_index`, and the
  /// far-end module count.
  using Penalty = std::tuple<int, int, Length, int, std::size_t, int>;

  const Fabric& fabric_;
  const PlantSettings& plant_;
  const LinkRequirement& requirement_;
  std::vector<const Part*> parts_;
  std::optional<LinkIncompatibility> closest_incompatibility_;
  Penalty min_penalty_;
};

}  // namespace

LinkPartSelection select_link_parts(const Fabric& fabric, const PlantSettings& plant,
                                    const LinkRequirement& requirement) {
  return LinkPartSelector(fabric, plant, requirement).select_parts();
}

const Part& get_required_part(const Fabric& fabric, PartKind kind, Rate rate) {
  if (const Part* part = fabric.find_part(kind, rate)) return *part;
  throw InputError(
      fabric.origins.get_location("parts"),
      std::format("fabric '{}' lists no {} for {}", fabric.name, get_enum_name(kind), format_bit_rate(rate)),
      std::format("define a [part.NAME] with kind = \"{}\" and at least that port_rate, and add it "
                  "to parts in [fabric.{}]; or lower nic_rate",
                  get_enum_name(kind), fabric.name));
}

std::string format_link_requirement(const LinkRequirement& requirement) {
  return std::format("links of {} from {} to {}", format_bit_rate(requirement.rate),
                     requirement.near_device->name, requirement.far_device->name);
}

}  // namespace fabricast::network
