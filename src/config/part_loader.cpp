#include "config/part_loader.hpp"

#include <format>

#include "base/strings.hpp"

namespace fabricast::config {

Part load_part(const Value& name, Catalog& catalog) {
  auto part = catalog.get_entry<Part>(name);
  validate_price_range(part, "price", part.price, part.price_high);
  if (!part.is_service() && part.origins.find_origin("port_rate") == nullptr) {
    throw InputError(part.origins.get_location("port_rate"),
                     std::format("[part.{}] has no port_rate", part.name),
                     "add a line such as port_rate = \"400Gb/s\"");
  }
  if (part.ports % part.connector.ports_per_cage != 0) {
    throw InputError(
        part.origins.get_location(part.origins.is_user_specified("ports") ? "ports" : "ports_per_cage"),
        std::format("ports = {} is not a multiple of ports_per_cage = {}", part.ports,
                    part.connector.ports_per_cage),
        "change ports or ports_per_cage");
  }
  for (const std::string& required_name : part.pricing.required_services) {
    const Location location = part.origins.get_location("needs");
    if (!catalog.get_entry<Part>({required_name, location}).is_service()) {
      throw InputError(location, std::format("{} is neither a manager nor a licence", required_name),
                       "list modules and cables in the fabric's parts");
    }
  }
  return part;
}

std::shared_ptr<const std::vector<Part>> load_common_parts(Catalog& catalog) {
  std::vector<Part> common_parts;
  for (const std::string& name : catalog.list_names("part")) {
    const Section part = catalog.peek_entry("part", name);
    const auto is_kind = [&](PartKind kind) {
      return is_same_name(part.get_text("kind"), get_enum_name(kind));
    };
    const bool is_generic =
        !catalog.is_user_defined("part", name) && !is_kind(PartKind::Switch) && !is_kind(PartKind::Nic);
    if (is_generic || is_kind(PartKind::Manager) || is_kind(PartKind::Licence))
      common_parts.push_back(load_part({name, part.location}, catalog));
  }
  return std::make_shared<const std::vector<Part>>(std::move(common_parts));
}

std::vector<Part> load_parts(const Fabric& fabric, SupplierKind supply, Catalog& catalog,
                             Warnings& warnings) {
  std::vector<Part> parts;
  for (const std::string& name : fabric.part_names) {
    Part& part = parts.emplace_back(load_part({name, fabric.origins.get_location("parts")}, catalog));
    const char* key = supply == SupplierKind::Branded ? "branded" : "white_box";
    const std::string replacement_name =
        supply == SupplierKind::Branded ? part.pricing.branded_part_name : part.pricing.white_box_part_name;
    // Do not substitute a user-defined part if it only inherits `key` from its base.
    const bool is_inherited = catalog.is_user_defined("part", name) && !part.origins.is_user_specified(key);
    if (supply == SupplierKind::Any || replacement_name.empty() || is_inherited ||
        is_same_name(replacement_name, name))
      continue;
    if (part.origins.is_user_specified("price")) {
      warnings.add(part.origins.get_location("price"),
                   std::format("price has no effect: with {} supply, {} replaces {}", get_enum_name(supply),
                               replacement_name, part.name));
    }
    part = load_part({replacement_name, part.origins.get_location(key)}, catalog);
  }
  return parts;
}

}  // namespace fabricast::config
