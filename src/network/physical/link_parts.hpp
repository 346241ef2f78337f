// Selects the parts of one link. Selection ignores prices, so a quote never changes quantities.
#pragma once

#include <optional>

#include "network/physical/link_check.hpp"
#include "scenario/fabric.hpp"
#include "scenario/plant.hpp"

namespace fabricast::network {

/// A module or cable end in a cage, and the number of links that it carries there.
struct Pluggable {
  const Part* part = nullptr;
  int link_count = 1;

  bool operator==(const Pluggable&) const = default;
};

/// One cable, or two modules and fibre. The Part pointers refer into the Fabric.
struct LinkParts {
  Medium medium = Medium::Transceivers;
  Pluggable near_pluggable;
  /// For a cable, the same part as `near_pluggable` with the link count of one leg.
  Pluggable far_pluggable;
  const Part* fibre = nullptr;
  int fibres_per_link = 0;

  bool is_cable() const { return medium != Medium::Transceivers; }
  bool operator==(const LinkParts&) const = default;
};

/// At least one of `cable` and `modules` is set. If both are, links that do not fill a cable use `modules`.
struct LinkPartSelection {
  std::optional<LinkParts> cable;
  std::optional<LinkParts> modules;
  /// Set if no modules satisfy the breakout or reach check and the closest match is used instead.
  std::optional<LinkIncompatibility> waived_incompatibility;
};

/// Selects the first compatible medium in `plant.media` and its first compatible part. Throws InputError if
/// there is none.
LinkPartSelection select_link_parts(const Fabric& fabric, const PlantSettings& plant,
                                    const LinkRequirement& requirement);

/// Returns the first part of `kind` that supports `rate`. Throws InputError if there is none.
const Part& get_required_part(const Fabric& fabric, PartKind kind, Rate rate);

/// Returns text such as "links of 400 Gb/s from qm9700 to connectx-7".
std::string format_link_requirement(const LinkRequirement& requirement);

}  // namespace fabricast::network
