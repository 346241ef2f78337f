#include "config/configured_fabrics.hpp"

#include "formats/qos/fabric_settings.hpp"

namespace fabricast::config {

void expand_fabric_configs(RawConfig& raw_config) {
  for (Section& section : raw_config.sections) {
    const Setting* configs = section.kind == "fabric" ? section.find("configs") : nullptr;
    if (configs == nullptr) continue;
    std::vector<std::filesystem::path> files;
    for (const Value& name : detail::to_list_items(configs->value))
      files.push_back(configs->get_existing_path(name.to_string()));
    const formats::QosPath path = formats::read_qos_path(files);
    for (const formats::FabricSetting& setting :
         formats::derive_fabric_settings(path, formats::trace_roce_route(path))) {
      if (section.find(setting.key) != nullptr) continue;
      // Use Provenance::Specified instead of UserSpecified, so that the key causes no unused-key warning.
      section.set({setting.key,
                   {design::format_fabric_value(setting.value), setting.location},
                   Provenance::Specified,
                   setting.location.to_string()});
    }
  }
}

}  // namespace fabricast::config
