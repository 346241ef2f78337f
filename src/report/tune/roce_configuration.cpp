#include "report/tune/roce_configuration.hpp"

#include <cmath>
#include <format>

#include "analysis/audit/audit_findings.hpp"
#include "base/strings.hpp"
#include "formats/text/tokenizer.hpp"
#include "report/common/json_document.hpp"
#include "report/common/text_table.hpp"

namespace fabricast::report {
namespace {

/// Formats `number` as an integer string, because SONiC's configuration database stores every value as a
/// string.
template <class Number>
std::string format_sonic_number(Number number) {
  return std::to_string(static_cast<std::int64_t>(number));
}

template <class Mapper>
Json make_sonic_map(int key_count, Mapper map_key) {
  Json map = Json::object();
  for (int key = 0; key < key_count; ++key) map[std::to_string(key)] = std::to_string(map_key(key));
  return {{"ROCE", std::move(map)}};
}

void add_sonic_profiles(const tune::RocePlan& plan, Json& tables) {
  const int default_priority = plan.priority == 0 ? 1 : 0;
  tables["DSCP_TO_TC_MAP"] = make_sonic_map(formats::kDscpValueCount, [&](int dscp) {
    return dscp == plan.dscp ? plan.priority
                             : (dscp == plan.get_cnp_dscp() ? plan.cnp_priority : default_priority);
  });
  tables["TC_TO_QUEUE_MAP"] = tables["MAP_PFC_PRIORITY_TO_QUEUE"] =
      make_sonic_map(formats::kQosPriorityCount, std::identity());
  tables["TC_TO_PRIORITY_GROUP_MAP"] = make_sonic_map(formats::kQosPriorityCount, [&](int priority) {
    return priority == plan.priority ? priority : default_priority;
  });
  tables["SCHEDULER"] = {{"ROCE", {{"type", "DWRR"}, {"weight", "50"}}}, {"ROCE_CNP", {{"type", "STRICT"}}}};
  if (const auto& marking = plan.ecn_marking) {
    tables["WRED_PROFILE"]["ROCE"] = {
        {"ecn", "ecn_all"},
        {"wred_green_enable", "true"},
        {"green_min_threshold", format_sonic_number(marking->min_threshold.count())},
        {"green_max_threshold", format_sonic_number(marking->max_threshold.count())},
        {"green_drop_probability", format_sonic_number(marking->probability_percent)}};
  }
  if (const auto& buffers = plan.buffer_settings; buffers && plan.is_pfc_enabled) {
    Json& profile =
        tables["BUFFER_PROFILE"]["ROCE"] = {{"pool", "ingress_lossless_pool"},
                                            {"xon", "0"},
                                            {"xoff", format_sonic_number(buffers->headroom.count())},
                                            {"size", format_sonic_number(buffers->headroom.count())}};
    if (buffers->pause_above) profile["static_th"] = format_sonic_number(buffers->pause_above->count());
    if (!buffers->pause_above) profile["dynamic_th"] = format_sonic_number(buffers->alpha_exponent);
  }
  if (plan.load_balancing == LoadBalancing::Ecmp) return;
  tables["ARS_PROFILE"]["ROCE"] = {
      {"algorithm", "ewma"}, {"default_ars_object", "ROCE"}, {"ipv4_enable", "true"}};
  tables["ARS_OBJECT"]["ROCE"] =
      plan.load_balancing == LoadBalancing::Adaptive
          ? Json{{"assign_mode", "per_packet_quality"}}
          : Json{{"assign_mode", "per_flowlet_quality"},
                 {"flowlet_idle_time", format_sonic_number(to_microseconds(plan.flowlet_gap))}};
}

void add_sonic_port(const tune::RocePlan& plan, const std::string& port, Json& tables) {
  const std::string queue_key = std::format("{}|{}", port, plan.priority);
  tables["PORT"][port]["mtu"] = "9100";
  tables["PORT_QOS_MAP"][port] = {{"dscp_to_tc_map", "ROCE"},
                                  {"tc_to_queue_map", "ROCE"},
                                  {"tc_to_pg_map", "ROCE"},
                                  {"pfc_to_queue_map", "ROCE"}};
  tables["QUEUE"][queue_key]["scheduler"] = "ROCE";
  if (plan.ecn_marking) tables["QUEUE"][queue_key]["wred_profile"] = "ROCE";
  tables["QUEUE"][std::format("{}|{}", port, plan.cnp_priority)]["scheduler"] = "ROCE_CNP";
  if (plan.cable_length)
    tables["CABLE_LENGTH"]["AZURE"][port] = std::format("{:.0f}m", std::ceil(plan.cable_length->count()));
  if (plan.load_balancing != LoadBalancing::Ecmp) tables["ARS_INTERFACES"][port]["scaling_factor"] = "1";
  if (!plan.is_pfc_enabled) return;
  for (const char* key : {"pfc_enable", "pfcwd_sw_enable"})
    tables["PORT_QOS_MAP"][port][key] = format_sonic_number(plan.priority);
  const std::string milliseconds = format_sonic_number(std::round(to_seconds(plan.watchdog_timeout) * 1000));
  tables["PFC_WD"]["GLOBAL"]["POLL_INTERVAL"] = "100";
  tables["PFC_WD"][port] = {
      {"action", "drop"}, {"detection_time", milliseconds}, {"restoration_time", milliseconds}};
  if (plan.buffer_settings) tables["BUFFER_PG"][queue_key]["profile"] = "ROCE";
}

}  // namespace

std::string format_sonic_config(const tune::RocePlan& plan, SwitchPortLayout ports) {
  Json tables = Json::object();
  add_sonic_profiles(plan, tables);
  for (int port = 0; port < ports.port_count; ++port)
    add_sonic_port(plan, std::format("Ethernet{}", port * ports.serdes_lanes_per_port), tables);
  return tables.dump(2) + "\n";
}

std::string format_nvue_config(const tune::RocePlan& plan, SwitchPortLayout ports) {
  std::string text;
  const auto add_set_command = [&](const std::string& command) {
    text += std::format("nv set {}\n", command);
  };
  const std::string all_ports = std::format("interface swp1-{}", ports.port_count);
  add_set_command(plan.is_pfc_enabled ? "qos roce mode lossless" : "qos roce mode lossy");
  if (plan.needs_dscp_remap())
    add_set_command(
        std::format("qos mapping default-global dscp {} switch-priority {}", plan.dscp, plan.priority));
  // `qos roce` configures its buffer pools and scheduler for queues 3 and 6, so map the data and CNP
  // priorities to those queues.
  for (const auto& [priority, queue] : {std::pair(plan.priority, 3), std::pair(plan.cnp_priority, 6)}) {
    constexpr std::string_view kQueueMappingFormat =
        "qos egress-queue-mapping default-global switch-priority {} traffic-class {}";
    if (priority == queue) continue;
    add_set_command(std::format(kQueueMappingFormat, priority, queue));
    if (queue != plan.priority && queue != plan.cnp_priority)
      add_set_command(std::format(kQueueMappingFormat, queue, 0));
  }
  constexpr std::string_view kEcnCommandPrefix = "qos congestion-control default-global traffic-class 3";
  add_set_command(std::format("{} ecn {}", kEcnCommandPrefix, plan.ecn_marking ? "enable" : "disable"));
  if (const auto& marking = plan.ecn_marking) {
    add_set_command(std::format("{} min-threshold {}", kEcnCommandPrefix, marking->min_threshold.count()));
    add_set_command(std::format("{} max-threshold {}", kEcnCommandPrefix, marking->max_threshold.count()));
    add_set_command(std::format("{} probability {}", kEcnCommandPrefix, marking->probability_percent));
  }
  if (plan.is_pfc_enabled) {
    add_set_command(std::format("qos pfc default-global switch-priority {}", plan.priority));
    if (plan.cable_length)
      add_set_command(
          std::format("qos pfc default-global cable-length {:.0f}", std::ceil(plan.cable_length->count())));
    if (const auto& buffers = plan.buffer_settings; buffers && buffers->pause_above) {
      add_set_command(std::format("qos pfc default-global xoff-threshold {}", buffers->pause_above->count()));
      add_set_command(std::format("qos pfc default-global port-buffer {}",
                                  (*buffers->pause_above + buffers->headroom).count()));
    } else if (buffers) {
      add_set_command(std::format(
          "qos advance-buffer-config default-global ingress-lossless-buffer shared-alpha alpha_{}{}",
          buffers->alpha_exponent < 0 ? "1_" : "", 1 << std::abs(buffers->alpha_exponent)));
    }
    add_set_command("qos pfc-watchdog polling-interval 100");
    add_set_command(
        std::format("qos pfc-watchdog robustness {}", std::round(to_seconds(plan.watchdog_timeout) * 10)));
    add_set_command(all_ports + " qos pfc-watchdog state enable");
  }
  add_set_command(all_ports + " link mtu 9216");
  const bool adaptive = plan.load_balancing == LoadBalancing::Adaptive;
  add_set_command(adaptive ? "router adaptive-routing enable on" : "router adaptive-routing enable off");
  if (adaptive) add_set_command(all_ports + " router adaptive-routing enable on");
  return text + "nv config apply\n";
}

std::string format_nic_setup_script(const tune::RocePlan& plan) {
  std::string mask = "0,0,0,0,0,0,0,0";
  if (plan.is_pfc_enabled) mask[static_cast<std::size_t>(plan.priority) * 2] = '1';
  std::string text = std::format(R"(#!/bin/sh
# Sets one port of an NVIDIA NIC up for RoCE, until the next boot. Run it as root, with the port's name.
set -eu
mlnx_qos -i "$1" --dcbx os
mlnx_qos -i "$1" --trust dscp
mlnx_qos -i "$1" --pfc {}
ip link set "$1" mtu {}
)",
                                 mask, plan.mtu.count());
  if (plan.needs_dscp_remap())
    text += std::format("mlnx_qos -i \"$1\" --dscp2prio set,{},{}\n", plan.dscp, plan.priority);
  const auto add_sysfs_write = [&](int number, std::string_view directory, std::string_view file) {
    text += std::format("echo {} >\"/sys/class/net/$1/ecn/{}/{}\"\n", number, directory, file);
  };
  for (const char* directory : {"roce_np", "roce_rp"})
    add_sysfs_write(plan.ecn_marking ? 1 : 0, directory, std::format("enable/{}", plan.priority));
  add_sysfs_write(plan.get_cnp_dscp(), "roce_np", "cnp_dscp");
  for (const auto& [sysfs_file, sysfs_value] : plan.dcqcn_settings)
    add_sysfs_write(sysfs_value, sysfs_file.directory, sysfs_file.name);
  return text;
}

std::string format_nccl_environment(const tune::RocePlan& plan) {
  return std::format(
      "export NCCL_IB_TC={}\nexport NCCL_IB_QPS_PER_CONNECTION={}\n{}", audit::to_tos(plan.dscp), plan.qps,
      plan.load_balancing == LoadBalancing::Adaptive ? "export NCCL_IB_ADAPTIVE_ROUTING=1\n" : "");
}

std::string format_scenario_fragment(const tune::RocePlan& plan, std::string_view name) {
  // A JSON string literal is also a valid TOML string.
  const auto quote_string = [](std::string_view raw_text) {
    return Json(raw_text).dump(-1, ' ', false, Json::error_handler_t::replace);
  };
  std::string text = std::format("[fabric.{}]\nbase = {}\n", quote_string(name), quote_string(plan.fabric));
  for (const auto& [key, typed_value] : plan.fabric_edits) {
    const std::string value = design::format_fabric_value(typed_value);
    const std::string toml_value = formats::parse_decimal_number(value) ? value : quote_string(value);
    text += std::format(
        "{} = {}\n", key,
        std::holds_alternative<std::vector<int>>(typed_value) ? std::format("[{}]", toml_value) : toml_value);
  }
  return text;
}

std::string format_text_report(std::span<const formats::QosFileText> files, const std::string& directory) {
  std::string text;
  for (const auto& [name, contents] : files) {
    if (!directory.empty()) {
      text += std::format("Wrote {}\n", sanitize_text((std::filesystem::path(directory) / name).string()));
    } else if (!name.ends_with(".json")) {
      text += std::format("==> {} <==\n{}\n", name, contents);
    }
  }
  return directory.empty() ? text + "With -o FOLDER these are written, and sonic.json too.\n" : text;
}

std::string format_json_report(std::span<const formats::QosFileText> files, const Warnings& warnings) {
  return format_json_document({{"files", to_json_array(files,
                                                       [](const formats::QosFileText& file) {
                                                         return Json{{"name", file.file_name},
                                                                     {"text", file.text}};
                                                       })}},
                              warnings);
}

}  // namespace fabricast::report
