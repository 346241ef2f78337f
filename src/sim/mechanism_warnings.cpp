#include "sim/mechanism_warnings.hpp"

#include <algorithm>
#include <format>
#include <set>

#include "base/option_reference.hpp"
#include "base/strings.hpp"
#include "design/availability.hpp"
#include "network/congestion/congestion_registry.hpp"
#include "scenario/unused_key_checker.hpp"

namespace fabricast::sim {
namespace {

/// Fraction of the payload bytes crossing the spines above which jobs are assumed to share queues. Jobs
/// rarely share a link below the spines.
constexpr double kMinSignificantSpineFraction = 0.1;

bool has_shared_traffic_class(const Scenario& scenario, const Fabric& fabric) {
  std::set<int> classes;
  for (const JobSpec& job : scenario.jobs)
    classes.insert(job.traffic_class.value_or(fabric.classes.data_class));
  return classes.size() < scenario.jobs.size();
}

}  // namespace

void warn_unused_mechanism_keys(const Scenario& scenario, const Fabric& fabric, Warnings& warnings) {
  const UnusedKeyChecker warn_key_if(fabric.origins, warnings);
  if (const NicFallback& fallback = fabric.fallback; !fallback.triggering_nic.empty()) {
    warnings.add(std::format(
        "{} needs {} as its NIC. With {} it runs as {}, with that fabric's settings, on its own switches",
        fabric.name, join_list(fallback.required_nics, "or"), fallback.triggering_nic,
        fallback.fallback_fabric_name));
  }
  if (const std::string reason = design::get_unavailability_reason(scenario.cluster, fabric); !reason.empty())
    warnings.add(std::format("{} is {}, so this result describes no available product", fabric.name, reason));
  const auto warn_reserved_class = [&](std::optional<int> traffic_class, const Origins& origins) {
    if (!traffic_class || traffic_class == fabric.classes.data_class ||
        (traffic_class != fabric.classes.ack_class && traffic_class != fabric.classes.notification_class))
      return;
    warnings.add(origins.get_location("traffic_class"),
                 std::format("on {}, class {} is reserved for ACKs or CNPs, which this traffic will delay",
                             fabric.name, *traffic_class));
  };
  for (const JobSpec& job : scenario.jobs) warn_reserved_class(job.traffic_class, job.origins);
  if (scenario.storage.network == StorageNetwork::Compute)
    warn_reserved_class(scenario.storage.traffic_class, scenario.storage.origins);
  const SwitchSettings& switching = fabric.switch_settings;
  const bool all_lossless = fabric.flow_control != FlowControl::None && fabric.classes.lossy_classes.empty();
  for (const std::string& key : network::get_unused_congestion_keys(fabric))
    warn_key_if(true, key, std::format("congestion_control is {}", fabric.congestion_control));
  warn_key_if(!network::uses_ecn_marking(fabric),
              {"ecn_min", "ecn_max", "ecn_probability", "ecn_last_hop", "notice_class", "notice_size"},
              std::format("congestion_control is {}", fabric.congestion_control));
  warn_key_if(fabric.host_stack.kernel_bypass, {"core_rate", "network_cores"}, "kernel_bypass is on");
  warn_key_if(!fabric.host_stack.plugin.message_rate, "plugin_stripe", "there is no plugin_rate");
  warn_key_if(!fabric.host_stack.plugin.eager_limit, "plugin_rendezvous", "there is no plugin_eager_limit");
  warn_key_if(fabric.transport.spraying == SprayingPolicy::Oblivious, "slow_path", "spraying is oblivious");
  warn_key_if(fabric.flow_control != FlowControl::Pfc, {"pause_above", "resume_offset", "headroom"},
              "flow_control is not pfc");
  warn_key_if(fabric.flow_control != FlowControl::Pfc && scenario.faults.empty(), "pfc_watchdog",
              "flow_control is not pfc");
  warn_key_if(scenario.faults.empty(), "reroute_time", "there is no [[fault]]");
  warn_key_if(fabric.flow_control != FlowControl::Credit, {"lane_buffer", "credit_unit"},
              "flow_control is not credit");
  warn_key_if(fabric.flow_control == FlowControl::None, "lossy_classes",
              "flow_control is none, so every class is lossy");
  warn_key_if(all_lossless, {"queue_limit", "trimming"}, "flow_control covers every class");
  warn_key_if(all_lossless && fabric.flow_control == FlowControl::Credit,
              {"switch_buffer", "buffer_alpha", "buffer_reserve"},
              "credits give each lane its own lane_buffer");
  warn_key_if(!switching.buffer_size, {"buffer_alpha", "buffer_reserve"}, "there is no switch_buffer");
  warn_key_if(!switching.trimming, "trimmed_size", "trimming is off");
  warn_key_if(scenario.network.packet_loss_fraction == 0 && scenario.faults.empty(), "link_retry",
              "network.loss is 0");
  warn_key_if(fabric.load_balancing != LoadBalancing::Spray,
              {"spraying", "entropies", "slow_path", "retire_time"}, "load_balancing is not spray");
  warn_key_if(fabric.load_balancing != LoadBalancing::Adaptive, "adaptive_step",
              "load_balancing is not adaptive");
  warn_key_if(fabric.load_balancing != LoadBalancing::Flowlet, "flowlet_gap",
              "load_balancing is not flowlet");
  warn_key_if(!fabric.in_switch_reduction, {"reduction_trees", "reductions_per_port"},
              "in_switch_reduction is off");
}

void warn_shared_queues(const Fabric& fabric, Warnings& warnings) {
  if (fabric.flow_control == FlowControl::None || fabric.congestion_control != kNoCongestionControl) return;
  warnings.add(
      std::format("on {}, jobs of one traffic class also suffer head-of-line blocking from each other. The "
                  "flow engine does not model it, and has been up to 28% optimistic for such a job; check "
                  "with {} packet, or give each job its own traffic_class",
                  fabric.name, refer_to_option("engine")));
}

void warn_flow_engine_limitations(const Scenario& scenario, const Fabric& fabric,
                                  const engine::NetworkTotals& totals, Warnings& warnings) {
  if (totals.packets || totals.payload_bytes == 0) return;
  const std::string verification_advice =
      std::format("check with {} packet or compare {}", refer_to_option("engine"), refer_to_option("verify"));
  if (has_shared_traffic_class(scenario, fabric) &&
      totals.spine_bytes > totals.payload_bytes * kMinSignificantSpineFraction)
    warn_shared_queues(fabric, warnings);
  if (totals.victim_flows_likely) {
    warnings.add(
        std::format("on {}, pauses spread from a congested port. The flow engine does not model the victim "
                    "flows, so it may be optimistic; {}",
                    fabric.name, verification_advice));
  }
  if (fabric.is_per_packet_balanced() && fabric.get_reorder_limit() == 0 && totals.spine_bytes > 0) {
    warnings.add(
        fabric.origins.get_location("load_balancing"),
        std::format(
            "{} reorders packets, and its NICs treat any reordering as loss. The flow engine omits those "
            "retransmissions; raise reorder_limit, or {}",
            fabric.name, verification_advice));
  }
  if (scenario.network.packet_loss_fraction > 0) {
    warnings.add(
        scenario.network.origins.get_location("loss"),
        scenario.flow.probes_enabled
            ? "under loss, time goes mostly to rare timeouts. The flow engine samples them and can be "
              "wrong by a factor of "
              "two, and the fabrics' timeout and reorder_limit are largely assumed"
            : "without flow.probes nothing times out, so real loss costs at least this much");
  }
}

}  // namespace fabricast::sim
