#include "analysis/audit/audit.hpp"

#include <algorithm>
#include <format>

#include "base/option_reference.hpp"
#include "base/strings.hpp"

namespace fabricast::audit {
namespace {

void apply_audit_overrides(const AuditOverrides& overrides, formats::QosPath& path) {
  if (overrides.dscp)
    path.host.forced_tos = formats::make_located(
        to_tos(*overrides.dscp),
        {{refer_to_option("dscp")}, std::format("{} {}", refer_to_option("dscp"), *overrides.dscp)});
  for (formats::QosDevice& device : path.devices) {
    if (device.format == formats::QosFormat::SonicTable) continue;
    const std::optional<Length>& cable_length =
        device.is_nic() ? overrides.host_cable_length : overrides.switch_cable_length;
    for (formats::QosPort& port : device.ports) {
      if (overrides.link_rate) port.rate = overrides.link_rate;
      if (cable_length) port.cable_length = formats::make_located(*cable_length, port.location);
    }
  }
}

/// Copies the link rate, cable length and QP count from `scenario` and `fabric` to `path` where `path` has no
/// value.
void apply_scenario_defaults(const Scenario& scenario, const Fabric& fabric, formats::QosPath& path) {
  const Rate nic_rate = scenario.cluster.server.nic_rate;
  const NetworkSettings& network = scenario.network;
  for (formats::QosDevice& device : path.devices) {
    for (formats::QosPort& port : device.ports) {
      if (!port.rate) port.rate = std::min(nic_rate, fabric.max_link_rate.value_or(nic_rate));
      if (!port.cable_length && !device.is_nic() && network.origins.is_user_specified("cable_length"))
        port.cable_length =
            formats::make_located(network.cable_length, {network.origins.get_location("cable_length")});
    }
  }
  if (const std::optional<int>& qp_count = scenario.nccl.ib_qps_per_connection;
      qp_count && !path.host.qp_count)
    path.host.qp_count =
        formats::make_located(*qp_count, {scenario.nccl.origins.get_location("ib_qps_per_connection")});
}

const Fabric& select_audit_fabric(const Scenario& scenario, const std::string& name) {
  if (name.empty()) {
    const auto first = std::ranges::find(scenario.fabrics, FlowControl::Pfc, &Fabric::flow_control);
    if (first != scenario.fabrics.end()) return *first;
  }
  const Fabric& fabric = design::find_fabric(scenario, name, {refer_to_option("fabric")});
  if (fabric.flow_control == FlowControl::Credit || fabric.is_instant || fabric.cube_side) {
    throw InputError({refer_to_option("fabric")},
                     std::format("{} is not Ethernet, so these settings do not apply to it", fabric.name),
                     "name a RoCE fabric, or omit the option");
  }
  return fabric;
}

}  // namespace

AuditResult audit_path(formats::QosPath path, const AuditOverrides& overrides) {
  apply_audit_overrides(overrides, path);
  AuditResult result{std::make_shared<const formats::QosPath>(std::move(path))};
  result.route = formats::trace_roce_route(*result.path);
  AuditLog log;
  for (const auto check : {audit_classes, audit_queues, audit_links, audit_host})
    check(*result.path, result.route, log);
  result.findings = log.get_sorted_findings();
  result.unchecked_items = log.get_unchecked_items();
  return result;
}

AuditResult run_audit(const AuditRequest& request, const sim::StudyOptions& options, Warnings& warnings) {
  formats::QosPath path = formats::read_qos_path(request.files);
  config::ScenarioRequest scenario_request = request.scenario;
  bool needs_simulation = scenario_request.file.has_value();
  for (const config::Override& key_override : request.scenario.overrides) {
    const bool is_nccl_variable = to_lower_case(key_override.key).starts_with("nccl_");
    if (is_nccl_variable)
      formats::set_nccl_variable(key_override.key, key_override.value, key_override.location, path.host);
    needs_simulation = needs_simulation || !is_nccl_variable;
  }
  if (path.devices.empty()) {
    throw InputError({request.files.front().string()},
                     "the files hold only host settings, with no switch or NIC to check them against",
                     "also give a switch's configuration or the output of mlnx_qos");
  }
  if (!needs_simulation) {
    if (!request.fabric.empty())
      warnings.add({refer_to_option("fabric")}, "it has no effect without " + refer_to_option("scenario"));
    return audit_path(std::move(path), request.overrides);
  }
  // Remove NCCL_IB_TC, NCCL_IB_FIFO_TC and NCCL_IB_SL: only the static checks use them, and load_scenario()
  // would warn that they have no effect.
  std::erase_if(scenario_request.overrides, [](const config::Override& key_override) {
    return std::ranges::any_of(std::array{"NCCL_IB_TC", "NCCL_IB_FIFO_TC", "NCCL_IB_SL"},
                               [&](const char* name) { return is_same_name(key_override.key, name); });
  });
  const Scenario scenario = config::load_scenario(scenario_request, warnings);
  const Fabric& fabric = select_audit_fabric(scenario, request.fabric);
  apply_scenario_defaults(scenario, fabric, path);
  AuditResult result = audit_path(std::move(path), request.overrides);
  result.costs =
      simulate_audit_costs(scenario, fabric, *result.path, result.route, result.findings, options, warnings);
  return result;
}

}  // namespace fabricast::audit
