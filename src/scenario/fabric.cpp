#include "scenario/fabric.hpp"

#include <algorithm>

namespace fabricast::inline scenario {

std::vector<const Part*> Fabric::get_all_parts() const {
  std::vector<const Part*> result;
  const auto append_parts = [&](const std::vector<Part>& source) {
    std::ranges::transform(source, std::back_inserter(result), [](const Part& part) { return &part; });
  };
  append_parts(parts);
  if (common_parts) append_parts(*common_parts);
  return result;
}

const Part* Fabric::find_part(PartKind kind, Rate rate) const {
  for (const Part* part : get_all_parts()) {
    if (part->kind == kind && part->count_links(rate) > 0) return part;
  }
  return nullptr;
}

void declare_base_keys(Params& params, Fabric& fabric) {
  constexpr Range kDelayRange(Duration(), seconds(1));
  params.add(
      "flow_control", fabric.flow_control,
      "Link-level flow control: credit-based (InfiniBand), PFC (priority flow control), or none (lossy)");
  params.add("load_balancing", fabric.load_balancing,
             "Selection among equal-cost paths: static by destination, ECMP hash per queue pair, per "
             "flowlet, adaptive per packet in the switch, or packet spraying by the sender");
  params.add("recovery", fabric.recovery, "Loss recovery: go-back-N or selective retransmission");
  params.add("qps", fabric.qps, "Queue pairs (QPs) per connection; ECMP hashes each one separately",
             {1, 128});
  params.add(
      "flowlet_gap", fabric.flowlet_gap,
      "Flowlet inactivity timeout: the idle time after which a switch may select a new path for a flow",
      kDelayRange);
  params.add("in_switch_reduction", fabric.in_switch_reduction,
             "The switches support in-network reduction (SHARP)");
  params.add("mtu", fabric.mtu, "Maximum payload per packet", {Bytes(64), kibibytes(32)});
  params.add("header", fabric.header_size, "Wire overhead per packet: all bytes other than the payload",
             {Bytes(0), kibibytes(1)});
  params.add("nic_latency", fabric.nic_latency,
             "One-way latency of the sending NIC, the receiving NIC and one cable together", kDelayRange);
  params.add("hop_latency", fabric.hop_latency,
             "Latency added by each switch hop, including one cable and its optics", kDelayRange);
  params.add("cable_in_latency", fabric.cable_length_in_latency,
             "Cable length included in nic_latency and hop_latency; a longer cable adds propagation delay "
             "(default assumed)",
             {Length(0), Length(1e6)});
  params.add("topology", fabric.topology, "Default topology of this fabric; network.topology overrides it");
  params.add("max_link_rate", fabric.max_link_rate,
             "Highest rate of one link. A faster NIC is split evenly over identical planes",
             {gigabits_per_second(25), gigabits_per_second(6400)});
  params.add("address_limit", fabric.address_limit,
             "Maximum number of NICs and switches in one subnet (InfiniBand's LID space)", {1, 1e9});
  params.add("reroute_time", fabric.reroute_time,
             "Routing convergence time after a link fails or recovers; default: routes never change",
             {Duration(), seconds(3600)});
  params.add("cube_side", fabric.cube_side,
             "Makes the fabric an OCS torus: GPUs are directly connected in cubes of this side length, which "
             "optical circuit switches join into one torus per job. nic_rate is the sum of a GPU's six "
             "links. Flow engine only",
             {2, 16});
  params.add("spare_cubes", fabric.spare_cubes, "Spare cubes; one replaces a failed cube after reroute_time",
             {0, 1024});
  params.add("instant", fabric.is_instant,
             "Transfers take zero time, which gives an upper bound on any fabric's performance");
  params.add("model_error", fabric.model_error,
             "Relative standard deviation of the predicted exposed network time; a larger value lowers the "
             "confidence of a recommendation",
             {0, 1});
  params.add("compared_by_default", fabric.compared_by_default,
             "`compare` includes this fabric when no fabrics are listed, if it is sold for the cluster; true "
             "for fabrics that a scenario defines");
  params.add("behaviour_assumed", fabric.is_behaviour_assumed,
             "No published benchmark validates this fabric's model, so a speed advantage does not count "
             "toward the confidence");
  params.add("sold_with", fabric.availability.supported_gpu_names,
             "GPUs that this fabric is sold with; default: all");
  params.add("sold_from", fabric.availability.min_nic_rate, "Lowest NIC rate at which this fabric is sold",
             {gigabits_per_second(1), gigabits_per_second(6400)});
  params.add("not_for_sale", fabric.availability.unavailable_reason,
             "Reason why this fabric cannot be purchased, which `compare` prints");
  params.add("parts", fabric.part_names,
             "Switches, NICs and other parts in order of preference; the first of each kind that supports "
             "the link rate is used");
  params.add("nic", fabric.nic_name, "NIC part that overrides the NICs in parts");
  params.add("needs_nics", fabric.fallback.required_nics,
             "NIC parts that support this fabric's mechanisms; default: all");
  params.add("fallback", fabric.fallback.fallback_fabric_name,
             "Fabric whose mechanisms apply when the NIC is not in needs_nics");
  declare_params(params, fabric.operational_profile);
  declare_params(params, fabric.framing);
  declare_params(params, fabric.switch_settings);
  declare_params(params, fabric.classes);
  declare_params(params, fabric.transport);
  declare_params(params, fabric.host_stack);
}

}  // namespace fabricast::inline scenario
