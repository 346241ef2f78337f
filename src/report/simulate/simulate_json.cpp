#include "report/common/job_json.hpp"
#include "report/common/network_json.hpp"
#include "report/explain/explanation_report.hpp"
#include "report/simulate/simulate_report.hpp"
#include "report/simulate/storage_report.hpp"
#include "report/simulate/tenant_report.hpp"

namespace fabricast::report {
namespace {

Json make_named_link_json(const design::NamedLink& link) {
  Json json{{"name", link.name},
            {"from", link.sender_name},
            {"to", link.receiver_name},
            {"sent_bytes", link.sent_bytes.count()},
            {"load", link.utilization},
            {"queue_max_bytes", link.max_queue_depth.count()},
            {"queue_mean_bytes", link.mean_queue_depth.count()},
            {"blocked_s", to_seconds(link.blocked_time)}};
  json.update(make_link_counters_json(link));
  return json;
}

}  // namespace

std::string format_json_report(const simulate::SimulateAnalysis& result, const Warnings& warnings) {
  Json json{{"engine", get_enum_name(result.engine)},
            {"fabric", result.fabric},
            {"jobs", to_json_array(result.jobs, make_job_json)},
            {"network", make_network_totals_json(result.network_totals)},
            {"host_cpu", make_host_cpu_json(result.host_cpu)}};
  if (result.network_totals.packets)
    json["network"]["links"] = to_json_array(result.links, make_named_link_json);
  if (const auto& effects = result.fault_effects) {
    for (std::size_t job = 0; job < result.jobs.size(); ++job)
      json["jobs"][job].update(make_slowdown_json(result.jobs[job].time, effects->healthy_times[job]));
    json["faults"] =
        to_json_array(effects->fault_impacts, [](const simulate::FaultEffects::FaultImpact& fault) {
          return Json{{"description", fault.description},
                      {"slowdown", fault.slowdown ? Json(*fault.slowdown) : Json()}};
        });
    json["cause"] = effects->dominant_fault_index
                        ? Json(effects->fault_impacts[*effects->dominant_fault_index].description)
                        : Json();
  }
  for (std::size_t job = 0; job < result.tenant_effects.size(); ++job)
    json["jobs"][job].update(make_tenant_json(result.tenant_effects[job]));
  if (const auto& storage = result.storage_effects) {
    json["storage"] = make_storage_json(storage->design);
    for (std::size_t job = 0; job < result.jobs.size(); ++job)
      json["jobs"][job]["storage"] = make_storage_json(storage->jobs[job], result.jobs[job].time);
  }
  json["simulated_s"] = to_seconds(result.simulated_time);
  if (!result.observed_link.empty()) json["recorded_link"] = result.observed_link;
  if (!result.explanations.empty()) json["explanation"] = make_explanation_json(result);
  return format_json_document(json, warnings);
}

}  // namespace fabricast::report
