#include "analysis/audit/audit_findings.hpp"

#include <algorithm>
#include <ranges>

namespace fabricast::audit {

void AuditLog::add_finding(const formats::RoceHop& hop, AuditFinding finding) {
  auto entry = std::ranges::find_if(findings_, [&](const auto& other) {
    return other.first == hop.device && other.second.severity == finding.severity &&
           other.second.check == finding.check && other.second.detail == finding.detail;
  });
  if (entry == findings_.end()) entry = findings_.emplace(entry, hop.device, std::move(finding));
  std::vector<std::string>& ports = entry->second.port_names;
  if (ports.empty() || ports.back() != hop.port->name) ports.push_back(hop.port->name);
}

void AuditLog::add_unchecked_item(const formats::QosDevice& device, UncheckedItem item) {
  item.device_file = device.files.front();
  add_unchecked_item(std::move(item));
}

void AuditLog::add_unchecked_item(UncheckedItem item) {
  if (std::ranges::find(unchecked_items_, item) == unchecked_items_.end())
    unchecked_items_.push_back(std::move(item));
}

std::vector<AuditFinding> AuditLog::get_sorted_findings() const {
  std::vector<AuditFinding> sorted(findings_.size());
  std::ranges::copy(std::views::values(findings_), sorted.begin());
  std::ranges::stable_sort(
      sorted, {}, [](const AuditFinding& finding) { return std::pair(finding.severity, finding.check); });
  return sorted;
}

}  // namespace fabricast::audit
