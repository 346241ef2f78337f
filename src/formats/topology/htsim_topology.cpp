#include "formats/topology/htsim_topology.hpp"

#include <array>
#include <cmath>
#include <format>
#include <map>

#include "base/strings.hpp"
#include "scenario/cluster.hpp"

namespace fabricast::formats {
namespace {

struct HtsimKeySpec {
  std::string_view name;
  bool is_tier_key = true;
  bool is_integer = true;
  double min_value = 1;
  double max_value = kMaxGpus;
};

constexpr auto kHtsimKeySpecs = std::to_array<HtsimKeySpec>({{"Nodes", false},
                                                             {"Tiers", false, true, 2, 3},
                                                             {"Podsize", false},
                                                             {"Downlink_speed_Gbps", true, false, 0.001, 1e5},
                                                             {"Downlink_Latency_ns", true, false, 0, 1e9},
                                                             {"Switch_Latency_ns", true, false, 0, 1e9},
                                                             {"Radix_Down"},
                                                             {"Radix_Up", true, true, 0},
                                                             {"Bundle"},
                                                             {"Oversubscribed", true, false},
                                                             {"Queue_Up", true, false, 0, 1e15},
                                                             {"Queue_Down", true, false, 0, 1e15}});

constexpr std::int64_t kMaxTreeCables = std::int64_t{1} << 23;

/// Key-value pairs of the file header or of one tier.
class HtsimKeyBlock {
 public:
  HtsimKeyBlock(std::string title, Location location)
      : title_(std::move(title)), location_(std::move(location)) {}

  void read_key_value(const HtsimKeySpec& key, const TokenReader& reader) {
    const double value = key.is_integer ? reader.read_int(1, key.name, static_cast<int>(key.min_value),
                                                          static_cast<int>(key.max_value))
                                        : reader.read_double(1, key.name, key.min_value, key.max_value);
    if (const auto [existing, inserted] = values_.try_emplace(key.name, value, reader.get_line_number());
        !inserted) {
      throw InputError(reader.get_location(), std::format("{} has {} twice", title_, key.name),
                       std::format("remove this line or line {}", existing->second.second));
    }
  }

  bool has_key(std::string_view key) const { return values_.contains(key); }
  Location get_location(std::string_view key) const {
    return has_key(key) ? Location{location_.file, values_.at(key).second} : location_;
  }
  double get_number_or(std::string_view key, double default_value) const {
    return has_key(key) ? get_number(key) : default_value;
  }
  int get_count(std::string_view key) const { return static_cast<int>(get_number(key)); }
  double get_number(std::string_view key) const {
    if (has_key(key)) return values_.at(key).first;
    throw InputError(location_, std::format("{} has no {}", title_, key),
                     std::format("add a line '{} NUMBER'", key));
  }

 private:
  std::string title_;
  Location location_;
  /// Maps each key to its value and line number.
  std::map<std::string_view, std::pair<double, int>> values_;
};

const HtsimKeySpec& get_htsim_key_spec(const TokenReader& reader) {
  const std::string_view token = reader.get_tokens().front();
  std::vector<std::string> key_names{"Tier"};
  for (const HtsimKeySpec& key : kHtsimKeySpecs) {
    if (is_same_name(key.name, token)) return key;
    key_names.emplace_back(key.name);
  }
  throw InputError(reader.get_location(), std::format("unknown keyword {}", quote_token(token)),
                   format_suggestion(token, key_names));
}

std::map<int, HtsimKeyBlock> read_htsim_key_blocks(TokenReader& reader, HtsimKeyBlock& header) {
  std::map<int, HtsimKeyBlock> tiers;
  HtsimKeyBlock* tier = nullptr;
  do {
    if (is_keyword(reader.get_tokens().front(), "tier")) {
      const int tier_index = reader.read_int(1, "Tier", 0, 2);
      tier = &tiers.try_emplace(tier_index, std::format("Tier {}", tier_index), reader.get_location())
                  .first->second;
    } else if (const HtsimKeySpec& key = get_htsim_key_spec(reader); key.is_tier_key && tier == nullptr) {
      throw InputError(reader.get_location(), std::format("{} belongs to no tier", key.name),
                       "put a line 'Tier 0' before it");
    } else {
      (key.is_tier_key ? *tier : header).read_key_value(key, reader);
    }
    if (reader.get_tokens().size() > 2) {
      throw InputError(reader.get_location(),
                       std::format("{} follows the value", quote_token(reader.get_tokens()[2])),
                       "write one keyword and one plain number on each line");
    }
  } while (reader.read_next_line());
  return tiers;
}

TierDescription make_imported_tier(const HtsimKeyBlock& block, bool is_top_tier, Warnings& warnings) {
  for (const char* key : {"Queue_Up", "Queue_Down"}) {
    if (block.has_key(key))
      warnings.add(block.get_location(key),
                   std::format("{} has no effect: buffer sizes come from the fabric", key));
  }
  if (is_top_tier && block.get_number_or("Radix_Up", 0) > 0)
    warnings.add(block.get_location("Radix_Up"), "Radix_Up has no effect: the top tier has no uplinks");
  return {block.get_count("Radix_Down"),
          is_top_tier ? 0 : block.get_count("Radix_Up"),
          static_cast<int>(block.get_number_or("Bundle", 1)),
          gigabits_per_second(block.get_number("Downlink_speed_Gbps")),
          nanoseconds(block.get_number("Downlink_Latency_ns")),
          nanoseconds(block.get_number_or("Switch_Latency_ns", 0))};
}

/// Throws InputError unless each switch of tier `tier_index` connects to all `child_count` leaves or pods of
/// the next lower tier.
void validate_htsim_tier(const TopologyDescription& description, int tier_index, int child_count,
                         const std::map<int, HtsimKeyBlock>& blocks, Warnings& warnings) {
  const TierDescription& tier = description.tree_tiers[tier_index];
  const TierDescription& lower_tier = description.tree_tiers[tier_index - 1];
  const HtsimKeyBlock& lower_block = blocks.at(tier_index - 1);
  if (lower_tier.up_port_count == 0 || lower_tier.up_port_count % tier.parallel_link_count != 0) {
    throw InputError(lower_block.get_location("Radix_Up"),
                     std::format("Radix_Up {} does not make bundles of {} for tier {}",
                                 lower_tier.up_port_count, tier.parallel_link_count, tier_index),
                     "make it a multiple of that tier's Bundle");
  }
  if (const std::int64_t required_radix = std::int64_t{child_count} * tier.parallel_link_count;
      tier.down_port_count != required_radix) {
    throw InputError(
        blocks.at(tier_index).get_location("Radix_Down"),
        std::format("Radix_Down is {}, but each switch of tier {} has {} to each of {} {}",
                    tier.down_port_count, tier_index, format_count(tier.parallel_link_count, "link"),
                    child_count, tier_index == 1 ? "leaves" : "pods"),
        std::format("write Radix_Down {}, or change Bundle, Podsize or Nodes", required_radix));
  }
  const double port_ratio = static_cast<double>(lower_tier.down_port_count) / lower_tier.up_port_count;
  const double bandwidth_ratio = port_ratio * (lower_tier.rate / tier.rate);
  if (const double declared_ratio = lower_block.get_number_or("Oversubscribed", bandwidth_ratio);
      std::abs(declared_ratio - bandwidth_ratio) > 0.01 && std::abs(declared_ratio - port_ratio) > 0.01) {
    warnings.add(lower_block.get_location("Oversubscribed"),
                 std::format("Oversubscribed {:g} has no effect: the radixes and speeds make it {:.3g}",
                             declared_ratio, bandwidth_ratio));
  }
}

void validate_htsim_tree(const TopologyDescription& description, const HtsimKeyBlock& header,
                         const std::map<int, HtsimKeyBlock>& blocks, Warnings& warnings) {
  const TierDescription& leaf = description.tree_tiers.front();
  const bool has_core = description.tree_tiers.size() == 3;
  const int pod_size =
      has_core || header.has_key("Podsize") ? header.get_count("Podsize") : description.host_count;
  if (leaf.parallel_link_count != 1) {
    throw InputError(blocks.at(0).get_location("Bundle"), "Tier 0 has a Bundle, but a host has one link",
                     "remove the line");
  }
  if (has_core ? description.host_count % pod_size != 0 : description.host_count != pod_size) {
    throw InputError(
        header.get_location("Podsize"),
        std::format("Podsize {} {} Nodes {}", pod_size, has_core ? "does not divide" : "is not",
                    description.host_count),
        has_core ? "make Nodes a multiple of Podsize" : "make them equal: two tiers are one pod");
  }
  if (pod_size % leaf.down_port_count != 0) {
    throw InputError(blocks.at(0).get_location("Radix_Down"),
                     std::format("leaves of {} do not fill a pod of {}",
                                 format_count(leaf.down_port_count, "host"), pod_size),
                     "make Podsize a multiple of this Radix_Down");
  }
  std::int64_t cable_count = description.host_count;
  for (int tier_index = 1; tier_index < std::ssize(description.tree_tiers); ++tier_index) {
    validate_htsim_tier(description, tier_index,
                        tier_index == 1 ? pod_size / leaf.down_port_count : description.host_count / pod_size,
                        blocks, warnings);
    cable_count = cable_count / description.tree_tiers[tier_index - 1].down_port_count *
                  description.tree_tiers[tier_index - 1].up_port_count;
    if (cable_count <= kMaxTreeCables) continue;
    throw InputError(blocks.at(tier_index - 1).get_location("Radix_Up"),
                     std::format("tier {} would have {} uplinks; the limit is {}", tier_index - 1,
                                 format_integer(cable_count), format_integer(kMaxTreeCables)),
                     "lower Radix_Up");
  }
}

}  // namespace

TopologyDescription read_htsim_topology(TokenReader& reader, Warnings& warnings) {
  HtsimKeyBlock header("the header", reader.get_location());
  const std::map<int, HtsimKeyBlock> blocks = read_htsim_key_blocks(reader, header);
  TopologyDescription description{reader.get_file_name(), "htsim topology", header.get_count("Nodes")};
  const int tier_count = header.get_count("Tiers");
  for (int tier_index = 0; tier_index < tier_count; ++tier_index) {
    if (!blocks.contains(tier_index)) {
      throw InputError(header.get_location("Tiers"),
                       std::format("Tiers is {}, but there is no Tier {}", tier_count, tier_index),
                       "describe every tier, from Tier 0 for the leaves");
    }
    description.tree_tiers.push_back(
        make_imported_tier(blocks.at(tier_index), tier_index + 1 == tier_count, warnings));
  }
  if (blocks.contains(tier_count))
    warnings.add(blocks.at(tier_count).get_location("Tier"),
                 std::format("Tier {0} has no effect: Tiers is {0}", tier_count));
  validate_htsim_tree(description, header, blocks, warnings);
  description.host_rate = description.tree_tiers.front().rate;
  return description;
}

}  // namespace fabricast::formats
