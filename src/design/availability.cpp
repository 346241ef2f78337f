#include "design/availability.hpp"

#include <algorithm>
#include <format>

#include "base/quantity_format.hpp"

namespace fabricast::design {

std::string get_unavailability_reason(const Cluster& cluster, const Fabric& fabric) {
  const auto is_excluded = [](const std::vector<std::string>& allowed_names, const std::string& name) {
    return !allowed_names.empty() && std::ranges::count(allowed_names, name) == 0;
  };
  if (fabric.is_instant) return "";
  if (is_excluded(cluster.gpu.supported_fabric_names, fabric.name) ||
      is_excluded(fabric.availability.supported_gpu_names, cluster.gpu.name))
    return std::format("not sold with the {}", cluster.gpu.name);
  if (const auto min_rate = fabric.availability.min_nic_rate; min_rate && cluster.server.nic_rate < *min_rate)
    return std::format("not sold below {}", format_bit_rate(*min_rate));
  return "";
}

}  // namespace fabricast::design
