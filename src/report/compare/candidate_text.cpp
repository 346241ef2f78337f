#include "report/compare/candidate_text.hpp"

#include <algorithm>
#include <format>
#include <variant>

#include "analysis/compare/eligibility.hpp"
#include "base/quantity_format.hpp"
#include "base/strings.hpp"
#include "report/common/text_fragments.hpp"

namespace fabricast::report {
namespace {

std::pair<std::string, std::string> format_changed_metric(const std::string& key, double value) {
  if (key == "time_s") return {"time", format_precise_time(seconds(value))};
  if (key == "network_power_w") return {"network power", format_quantity(Watts(value))};
  if (key == "work_gpu_hours") return {"workload GPU-hours", std::format("{:.1f}", value)};
  return {key == "cost_per_year_usd" ? "annual cost" : "network capex", format_quantity(Usd(value))};
}

struct ExclusionFormatter {
  std::string operator()(const compare::exclusion::Unavailable& item) const { return item.description; }
  std::string operator()(const compare::exclusion::UnsupportedNicRate& item) const {
    return std::format("no parts for {}", format_bit_rate(item.nic_rate));
  }
  std::string operator()(const compare::exclusion::FaultLocationMissing& /*unused*/) const {
    return "its topology lacks the location of a fault";
  }
  std::string operator()(const compare::exclusion::DesignRejected& item) const { return item.error_cause; }
};

}  // namespace

std::string describe_exclusion(const compare::Exclusion& exclusion) {
  return std::visit(ExclusionFormatter{}, exclusion);
}

std::string format_candidate_status(const compare::CandidateCost& candidate,
                                    const compare::Decision& decision) {
  if (candidate.is_disqualified()) return "ruled out";
  if (compare::misses_latency_target(candidate)) return "misses the latency target";
  if (candidate.name != decision.choice) return "";
  return decision.is_decisive() ? "choice" : "leads";
}

std::vector<TextRow> make_requirement_rows(std::span<const compare::CandidateCost> candidates) {
  std::vector<TextRow> rows{{""}};
  for (const compare::CandidateCost& candidate : candidates) {
    if (candidate.requirement_statuses.empty()) continue;
    rows.push_back({candidate.name});
    for (const compare::RequirementStatus& status : candidate.requirement_statuses) {
      if (rows.size() == 2)
        rows.front().push_back(std::format("{} ({})", get_enum_name(status.capability),
                                           status.is_mandatory ? "must" : "should"));
      rows.back().emplace_back(get_enum_name(status.compliance_level));
    }
  }
  return rows;
}

std::vector<TextRow> make_changed_metric_rows(const compare::ReportDiff& changes) {
  std::vector<TextRow> rows{{"", "", "before", "now", "change"}};
  for (const compare::ChangedMetric& metric : changes.changed_metrics) {
    const auto [label, before] = format_changed_metric(metric.json_key, metric.value_before);
    rows.push_back({metric.candidate_name, label, before,
                    format_changed_metric(metric.json_key, metric.value_after).second,
                    metric.value_before > 0
                        ? std::format("{:+.2f}%", 100 * (metric.value_after / metric.value_before - 1))
                        : ""});
  }
  return rows;
}

}  // namespace fabricast::report
