#pragma once

#include <string>
#include <string_view>

#include "base/strings.hpp"
#include "network/congestion/congestion_registry.hpp"

namespace fabricast {

/// Applies space-separated key=value `settings` to `fabric`, such as "flow_control=pfc headroom=20kB".
inline void set_fabric_keys(Fabric& fabric, std::string_view settings) {
  Params params;
  network::declare_params(params, fabric);
  for (const std::string& setting : split_trimmed(settings, ' ')) {
    if (setting.empty()) continue;
    const std::size_t separator_index = setting.find('=');
    const Param* param = params.find(setting.substr(0, separator_index));
    ensure(param != nullptr, "a test names keys that exist");
    param->assign_value({setting.substr(separator_index + 1), {setting}});
  }
}

}  // namespace fabricast
