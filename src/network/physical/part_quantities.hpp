// Unpriced part counts of a network.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "network/physical/link_parts.hpp"

namespace fabricast::network {

/// Links of one medium between two tiers, summed over all planes. NICs are tier 0.
struct LinkClass {
  int lower_tier = 0;
  int upper_tier = 0;
  Medium medium = Medium::Transceivers;
  std::int64_t link_count = 0;
  Length min_length;
  Length max_length;
};

struct PartUsage {
  const Part* part = nullptr;
  std::int64_t unit_count = 0;
  /// `unit_count` broken down by length; empty except for cables and fibre.
  std::map<Length, std::int64_t> count_by_length;
};

/// Part counts and link classes of a network. The Part pointers refer into the Fabric, which must outlive the
/// PartQuantities.
struct PartQuantities {
  const Part* switch_part = nullptr;
  /// Null if `nic_count` is 0.
  const Part* nic_part = nullptr;
  std::int64_t switch_count = 0;
  std::int64_t nic_count = 0;
  Rate nic_rate;
  /// Modules, cables and fibre.
  std::vector<PartUsage> parts;
  std::vector<LinkClass> link_classes;
  /// Maximum power of one switch, including its modules and cable ends.
  Watts max_switch_power;
  /// Distinct reasons why the network cannot be built from the selected parts.
  std::vector<std::string> violations;

  void add_part(const Part& part, std::int64_t count, std::optional<Length> length = {});
  void add_links(int tier, int other_tier, Medium medium, std::int64_t count, Length length);
  void add_violation(std::string violation);
  /// Appends a message to `violations` if `selection.waived_incompatibility` is set.
  void add_violation(const LinkPartSelection& selection, const LinkRequirement& requirement);
};

/// A network described only by device and link counts.
struct NetworkCounts {
  std::int64_t nic_count = 0;
  std::int64_t switch_count = 0;
  /// Links from leaves to NICs and management appliances.
  std::int64_t host_link_count = 0;
  std::int64_t switch_link_count = 0;
  Rate rate;
  /// Number of planes that each link is split over; `switch_count` is the total over all planes.
  int plane_count = 1;
  /// Assumed length of every link.
  Length length{30};
};

/// Returns quantities with only the switches and NICs. Throws InputError if the fabric has no such part for
/// the rate.
PartQuantities make_device_quantities(const Fabric& fabric, std::int64_t switch_count, Rate link_rate,
                                      std::int64_t nic_count, Rate nic_rate);

/// Estimates quantities without a rack layout: every link uses modules, and modules are fully used.
PartQuantities estimate_part_quantities(const Fabric& fabric, PlantSettings plant,
                                        const NetworkCounts& counts);

}  // namespace fabricast::network
