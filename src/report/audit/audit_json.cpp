#include <algorithm>
#include <set>
#include <utility>

#include "report/audit/audit_messages.hpp"
#include "report/audit/audit_report.hpp"
#include "report/common/json_document.hpp"

namespace fabricast::report {
namespace {

/// Returns null if the configuration does not specify `setting`.
template <class T, class Convert>
Json make_setting_json(const formats::OptionalLocated<T>& setting, Convert convert) {
  return setting ? Json(convert(setting->value)) : Json();
}
Json make_setting_json(const formats::OptionalLocated<bool>& setting) {
  return make_setting_json(setting, std::identity());
}
template <class Tag, class Rep>
Json make_setting_json(const formats::OptionalLocated<Quantity<Tag, Rep>>& setting) {
  return make_setting_json(setting, [](auto quantity) { return quantity.count(); });
}

std::string_view get_depth_suffix(formats::QueueDepth::Unit unit) {
  using enum formats::QueueDepth::Unit;
  switch (unit) {
    case Byte:
      return "_bytes";
    case Second:
      return "_s";
    case Fraction:
      return "_share";
    case Cell:
      return "_cells";
  }
  std::unreachable();
}

Json make_marking_curve_json(const formats::EcnMarkingCurve& curve) {
  const auto make_key = [](std::string name, const formats::QueueDepth& depth) {
    return name.append(get_depth_suffix(depth.unit));
  };
  return {{make_key("min", curve.min_threshold), curve.min_threshold.amount},
          {make_key("max", curve.max_threshold), curve.max_threshold.amount},
          {"probability", curve.max_probability}};
}

Json make_buffer_settings_json(const formats::QosClass& qos_class) {
  const auto size_to_json = [](std::optional<Bytes> size) { return size ? Json(size->count()) : Json(); };
  const auto fraction_to_json = [](std::optional<double> fraction) {
    return fraction ? Json(*fraction) : Json();
  };
  const formats::IngressBufferParams& buffer = qos_class.ingress_buffer;
  return {{"size_bytes", size_to_json(buffer.reserved_size)},
          {"xon_bytes", size_to_json(buffer.xon_threshold)},
          {"xon_offset_bytes", size_to_json(buffer.xon_offset)},
          {"alpha", make_setting_json(qos_class.alpha, std::identity())},
          {"pool_bytes", size_to_json(buffer.pool_size)},
          {"pool_share", fraction_to_json(buffer.pool_fraction)},
          {"headroom_share", fraction_to_json(buffer.headroom_fraction)}};
}

Json make_qos_class_json(const formats::QosClass& qos_class) {
  return {{"class", qos_class.vendor_id},
          {"priority", qos_class.priority},
          {"queue", qos_class.queue_index},
          {"lossless", make_setting_json(qos_class.lossless)},
          {"ecn", make_setting_json(qos_class.ecn_enabled)},
          {"ecn_curve", make_setting_json(qos_class.ecn_curve, make_marking_curve_json)},
          {"strict", make_setting_json(qos_class.strict_priority)},
          {"pause_at_bytes", make_setting_json(qos_class.xoff_threshold,
                                               [](const formats::XoffThreshold& threshold) {
                                                 return threshold.compute_max_threshold().count();
                                               })},
          {"headroom_bytes", make_setting_json(qos_class.headroom)},
          {"headroom_for_m", make_setting_json(qos_class.headroom_cable_length)},
          {"buffer", make_buffer_settings_json(qos_class)}};
}

Json make_qos_port_json(const formats::QosPort& port, bool carries_roce) {
  std::set<int> priorities;
  std::set<const formats::QosClass*> reported_classes;
  for (const formats::QosClass& qos_class : port.classes) {
    if (formats::is_setting_enabled(qos_class.lossless)) priorities.insert(qos_class.priority);
    if (formats::is_setting_enabled(qos_class.lossless) ||
        formats::is_setting_enabled(qos_class.ecn_enabled) || qos_class.headroom ||
        qos_class.headroom_cable_length)
      reported_classes.insert(&qos_class);
  }
  const auto make_class_id_json = [&](const formats::OptionalLocated<int>& mapping) {
    return make_setting_json(mapping, [&](int index) { return port.classes[index].vendor_id; });
  };
  Json json{{"names", Json::array()},
            {"carries_roce", carries_roce},
            {"trust", make_setting_json(port.trust_mode,
                                        [](formats::TrustMode trust) { return get_enum_name(trust); })},
            {"pfc_priorities", priorities},
            {"rate_bytes_per_s", port.rate ? Json(port.rate->count()) : Json()},
            {"cable_m", make_setting_json(port.cable_length)},
            {"mtu_bytes", make_setting_json(port.mtu)},
            {"watchdog", make_setting_json(port.watchdog_enabled)},
            {"dcbx_decides", make_setting_json(port.dcbx_willing)},
            {"class_of_dscp", to_json_array(port.class_by_dscp, make_class_id_json)},
            {"class_of_pcp", to_json_array(port.class_by_pcp, make_class_id_json)}};
  for (const auto& mappings : {std::span<const formats::OptionalLocated<int>>(port.class_by_dscp),
                               std::span<const formats::OptionalLocated<int>>(port.class_by_pcp)}) {
    for (const formats::OptionalLocated<int>& mapping : mappings) {
      if (mapping) reported_classes.insert(&port.classes[mapping->value]);
    }
  }
  json["classes"] = to_json_array(
      reported_classes, [](const formats::QosClass* qos_class) { return make_qos_class_json(*qos_class); });
  return json;
}

/// Serializes `device`. Ports with identical settings are grouped into one entry.
Json make_qos_device_json(const formats::QosDevice& device, const formats::RoceRoute& route) {
  Json groups = Json::array();
  std::map<std::string, std::size_t> group_index_by_settings;
  for (const formats::QosPort& port : device.ports) {
    Json json = make_qos_port_json(port, std::ranges::count(route.hops, &port, &formats::RoceHop::port) > 0);
    const auto [entry, inserted] = group_index_by_settings.try_emplace(
        json.dump(-1, ' ', false, Json::error_handler_t::replace), groups.size());
    if (inserted) groups.push_back(std::move(json));
    groups[entry->second]["names"].push_back(port.name);
  }
  return {{"files", device.files},
          {"format", get_enum_name(device.format)},
          {"hostname", device.hostname.empty() ? Json() : Json(device.hostname)},
          {"load_balancing",
           make_setting_json(device.load_balancing, [](LoadBalancing mode) { return get_enum_name(mode); })},
          {"ports", std::move(groups)}};
}

Json make_audit_finding_json(const audit::AuditFinding& finding) {
  const FindingDescription description = describe_finding(finding);
  return {{"severity", get_enum_name(finding.severity)},
          {"check", get_enum_name(finding.check)},
          {"code", description.code},
          {"message", description.message},
          {"file", format_setting_source(finding.location.source.file)},
          {"line", finding.location.source.line > 0 ? Json(finding.location.source.line) : Json()},
          {"key", finding.location.key.empty() ? Json() : Json(format_setting_source(finding.location.key))},
          {"ports", finding.port_names},
          {"effect", description.effect},
          {"fix", description.fix}};
}

Json make_audit_run_json(const audit::AuditRun& run, const audit::AuditRun& fixed_run) {
  Json jobs = Json::array();
  for (std::size_t job = 0; job < run.job_times.size(); ++job) {
    jobs.push_back(
        {{"time_s", to_seconds(run.job_times[job])},
         {"slowdown", fixed_run.job_times.empty()
                          ? Json()
                          : Json(sim::compute_slowdown(run.job_times[job], fixed_run.job_times[job]))}});
  }
  const auto [code, label] = describe_simulated_faults(run.faults);
  Json json{{"code", code},
            {"label", label},
            {"findings", run.finding_indices},
            {"jobs", std::move(jobs)},
            {"stall", run.stall_reason ? Json(*run.stall_reason) : Json()}};
  if (const auto& counters = run.counters)
    json.update({{"drops", counters->drop_count},
                 {"pauses", counters->pause_count},
                 {"ecn_marks", counters->ecn_mark_count}});
  return json;
}

Json make_audit_costs_json(const audit::AuditCosts& costs) {
  Json settings = Json::object();
  for (const formats::FabricSetting& setting : costs.fabric_settings)
    settings[setting.key] = design::format_fabric_value(setting.value);
  const auto make_run_json = [&](const audit::AuditRun& run) {
    return make_audit_run_json(run, costs.all_fixed_run);
  };
  return {{"fabric", costs.fabric},
          {"engine", get_enum_name(costs.engine)},
          {"settings", std::move(settings)},
          {"mended", make_run_json(costs.all_fixed_run)},
          {"alone", to_json_array(costs.single_fault_runs, make_run_json)},
          {"configured", make_run_json(costs.configured_run)},
          {"not_simulated", costs.unsimulated_finding_indices}};
}

}  // namespace

std::string format_json_report(const audit::AuditResult& result, const Warnings& warnings) {
  const formats::RoceRoute& route = result.route;
  const auto make_unchecked_item_json = [](const audit::UncheckedItem& item) {
    const auto [code, message] = describe_unchecked_item(item);
    return Json{{"file", item.device_file.empty() ? Json() : Json(item.device_file)},
                {"code", code},
                {"what", message}};
  };
  return format_json_document({{"has_faults", result.has_faults()},
                               {"findings", to_json_array(result.findings, make_audit_finding_json)},
                               {"unchecked", to_json_array(result.unchecked_items, make_unchecked_item_json)},
                               {"roce",
                                {{"dscp", route.data_marks.dscp},
                                 {"dscp_stated", route.dscp_location.has_value()},
                                 {"pcp", route.data_marks.pcp},
                                 {"cnp_dscp", route.cnp_marks.dscp}}},
                               {"devices", to_json_array(result.path->devices,
                                                         [&](const formats::QosDevice& device) {
                                                           return make_qos_device_json(device, route);
                                                         })},
                               {"costs", result.costs ? make_audit_costs_json(*result.costs) : Json()}},
                              warnings);
}

}  // namespace fabricast::report
