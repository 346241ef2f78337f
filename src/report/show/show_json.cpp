#include "report/common/network_json.hpp"
#include "report/show/cabling_messages.hpp"
#include "report/show/show_report.hpp"

namespace fabricast::report {

std::string format_json_report(const show::CatalogEntryDetails& result, const Warnings& warnings) {
  const config::EntryView& entry = result.entry;
  Json json{{"kind", entry.kind}, {"name", entry.name}, {"description", entry.description}};
  if (result.model) {
    json["parameters"] = result.model->count_parameters();
    json["active_parameters"] = result.model->count_active_parameters();
  }
  json["values"] = to_json_array(entry.rows, [](const config::EntryView::Row& row) {
    return Json{{"key", row.key},
                {"value", row.value},
                {"basis", row.provenance ? get_enum_name(*row.provenance) : "default"},
                {"source", row.source}};
  });
  return format_json_document(json, warnings);
}

std::string format_json_report(const show::TopologySummary& summary, const Warnings& warnings) {
  const TopologyDescription& description = *summary.topology_description;
  const auto make_cable_group_json = [&](const show::TopologySummary::CableGroup& kind) {
    Json json{{"to_hosts", kind.is_host_link},
              {"count", kind.cable_count},
              {"rate_bytes_per_s", kind.rate.count()}};
    if (description.has_delays) {
      json["delay_min_s"] = to_seconds(kind.min_delay);
      json["delay_max_s"] = to_seconds(kind.max_delay);
    }
    return json;
  };
  const auto make_oversubscription_json = [](const show::TierOversubscription& ratio) {
    return Json{{"tier", ratio.tier},
                {"overall", ratio.overall_ratio},
                {"least", ratio.min_ratio},
                {"most", ratio.max_ratio}};
  };
  const auto make_finding_json = [](const show::CablingFinding& finding) {
    const auto [code, message] = describe_cabling_finding(finding);
    return Json{{"kind", get_enum_name(finding.get_kind())},
                {"code", code},
                {"message", message},
                {"places", describe_cabling_locations(finding)}};
  };
  Json json{{"kind", "topology"},
            {"format", summary.format},
            {"switches", summary.switch_count},
            {"adapters", summary.adapter_count},
            {"links", summary.link_count},
            {"tiers", make_tiers_json(summary.tiers, 1)},
            {"link_kinds", to_json_array(summary.cable_groups, make_cable_group_json)},
            {"oversubscription", to_json_array(summary.oversubscription, make_oversubscription_json)},
            {"findings", to_json_array(summary.findings, make_finding_json)}};
  if (description.server_count > 0) {
    json.update({{"aggregation_nodes", summary.aggregation_node_count},
                 {"servers", description.server_count},
                 {"nics_per_server", description.nics_per_server},
                 {"assumptions", summary.assumptions}});
  }
  return format_json_document(json, warnings);
}

std::string format_json_report(const show::ForwardingTableSummary& summary, const Warnings& warnings) {
  return format_json_document(
      {{"kind", "tables"}, {"switches", summary.switch_count}, {"entries", summary.entry_count}}, warnings);
}

std::string format_json_report(const show::FlowFileSummary& summary, const Warnings& warnings) {
  return format_json_document({{"kind", "flows"},
                               {"format", summary.format},
                               {"flows", summary.flow_count},
                               {"hosts", summary.host_count},
                               {"payload_bytes", Bytes::from_double(summary.payload_bytes).count()},
                               {"triggers", summary.trigger_count},
                               {"triggered_flows", summary.triggered_flow_count},
                               {"first_start_s", to_seconds(summary.first_start_time)},
                               {"last_start_s", to_seconds(summary.last_start_time)}},
                              warnings);
}

std::string format_json_report(const std::vector<config::CatalogItem>& catalog, const Warnings& warnings) {
  const auto make_item_json = [](const config::CatalogItem& item) {
    return Json{{"kind", item.kind}, {"name", item.name}, {"description", item.description}};
  };
  return format_json_document({{"entries", to_json_array(catalog, make_item_json)}}, warnings);
}

}  // namespace fabricast::report
