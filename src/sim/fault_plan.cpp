#include "sim/fault_plan.hpp"

#include <algorithm>
#include <charconv>
#include <format>
#include <numeric>
#include <set>

#include "base/quantity_format.hpp"
#include "base/strings.hpp"
#include "network/topology/link_names.hpp"
#include "sim/host_limits.hpp"

namespace fabricast::sim {
namespace {

constexpr std::size_t kMaxListedFaultLocations = 4;

/// The cables (one link direction each) or GPUs that one fault affects.
struct FaultTarget {
  std::string name;
  std::vector<network::LinkId> cables;
  network::GpuId first_gpu;
  int gpu_count = 0;
};

class FaultTargetSelector {
 public:
  FaultTargetSelector(const FaultSpec& fault, const Cluster& cluster, const network::Topology& topology)
      : fault_(fault),
        cluster_(cluster),
        topology_(topology),
        location_(fault.origins.get_location("where")) {}

  std::vector<FaultTarget> select_targets(Random& random) {
    if (fault_.is_compute_fault()) {
      set_gpu_candidates();
    } else if (fault_.kind == FaultKind::SwitchDown) {
      set_switch_candidates();
    } else if (fault_.kind == FaultKind::PauseStorm) {
      set_nic_candidates();
    } else {
      set_cable_candidates();
    }
    const auto count = static_cast<std::size_t>(
        fault_.target_count.value_or(is_location_unspecified_ ? 1 : static_cast<int>(candidate_count_)));
    if (count > candidate_count_ || count == 0) {
      throw InputError(
          fault_.origins.get_location(fault_.target_count ? "count" : "kind"),
          std::format("this {} fault needs {}, and the network has {} for it", get_enum_name(fault_.kind),
                      format_count(std::max<std::int64_t>(1, static_cast<std::int64_t>(count)), "place"),
                      format_integer(static_cast<std::int64_t>(candidate_count_))),
          "lower count, or use a larger cluster");
    }
    std::vector<int> order(candidate_count_);
    std::ranges::iota(order, 0);
    if (count < candidate_count_) random.shuffle(std::span(order));
    std::vector<FaultTarget> targets;
    for (const int candidate : std::span(order).first(count)) targets.push_back(make_target_(candidate));
    return targets;
  }

  /// Returns one name for all targets if they are all links of one node, otherwise an empty string.
  std::string get_group_name() const { return fault_.target_count ? "" : group_name_; }

 private:
  void set_candidates(std::size_t candidate_count, std::function<FaultTarget(int)> make_target) {
    candidate_count_ = candidate_count;
    make_target_ = std::move(make_target);
  }

  void set_gpu_candidates() {
    const bool is_server_fault = fault_.kind == FaultKind::SlowNode;
    const std::string prefix = is_server_fault ? "node" : "gpu";
    const int count = is_server_fault ? cluster_.get_node_count() : cluster_.gpus;
    const int gpus_per_target = is_server_fault ? cluster_.server.gpus_per_node : 1;
    int first = 0;
    if (!is_location_unspecified_) {
      const std::string name = to_lower_case(trim_whitespace(fault_.target_name));
      const char* const end = name.data() + name.size();
      const auto parsed =
          std::from_chars(name.data() + (name.starts_with(prefix) ? prefix.size() : 0), end, first);
      if (parsed.ec != std::errc() || parsed.ptr != end || first < 0 || first >= count) {
        throw InputError(
            location_,
            std::format("there is no {} '{}'", is_server_fault ? "server" : "GPU", fault_.target_name),
            std::format("use {0}0 to {0}{1}", prefix, count - 1));
      }
    }
    set_candidates(is_location_unspecified_ ? count : 1, [=](int index) {
      return FaultTarget{prefix + std::to_string(first + index),
                         {},
                         network::GpuId((first + index) * gpus_per_target),
                         gpus_per_target};
    });
  }

  network::NodeId resolve_named_node(bool expects_nic) const {
    const network::NodeId node =
        network::resolve_node_name(topology_, std::string(trim_whitespace(fault_.target_name)), location_);
    if (topology_.is_nic(node) == expects_nic) return node;
    throw InputError(
        location_, std::format("{} is not a {}", fault_.target_name, expects_nic ? "NIC" : "switch"),
        expects_nic ? "a pause storm comes from a NIC, such as nic0" : "for a NIC, use kind = \"link-down\"");
  }

  network::LinkRange get_node_cables(network::NodeId node) const {
    return topology_.is_nic(node) ? topology_.get_port_links(network::NicId(node.get_index()))
                                  : topology_.get_node(node).links;
  }

  FaultTarget make_node_target(network::NodeId node) const {
    FaultTarget target{topology_.get_node_name(node)};
    const network::LinkRange ports = get_node_cables(node);
    for (int port = 0; port < ports.count; ++port) target.cables.push_back(ports[port]);
    return target;
  }

  /// Without a named target, the candidates are the switches of tier 2 or above if there are any, because the
  /// failure of a NIC's only switch ends the job.
  void set_switch_candidates() {
    std::vector<network::NodeId> switches;
    for (int min_tier = 2; is_location_unspecified_ && switches.empty() && min_tier > 0; --min_tier) {
      for (int node = 0; node < topology_.get_nodes().size(); ++node) {
        if (topology_.get_node(network::NodeId(node)).tier >= min_tier) switches.emplace_back(node);
      }
    }
    if (!is_location_unspecified_) switches.push_back(resolve_named_node(false));
    set_candidates(switches.size(),
                   [this, switches](int index) { return make_node_target(switches[index]); });
  }

  void set_nic_candidates() {
    const int first = is_location_unspecified_ ? 0 : resolve_named_node(true).get_index();
    set_candidates(is_location_unspecified_ ? topology_.get_nic_count() : 1,
                   [this, first](int index) { return make_node_target(network::NodeId(first + index)); });
  }

  void set_cable_candidates() {
    std::vector<network::LinkId> cables;
    const bool selects_nics = is_same_name(trim_whitespace(fault_.target_name), "nics");
    if (is_location_unspecified_ || selects_nics) {
      const bool has_switch_links =
          std::ranges::any_of(topology_.get_links(), [&](const network::Link& link) {
            return std::min(link.from, link.to) >= topology_.get_first_switch();
          });
      const bool targets_nic_links = selects_nics || !has_switch_links;
      for (int index = 0; index < topology_.get_links().size(); ++index) {
        const network::Link& link = topology_.get_link(network::LinkId(index));
        if (link.from < link.to && link.to >= topology_.get_first_switch() &&
            (link.from < topology_.get_first_switch()) == targets_nic_links)
          cables.emplace_back(index);
      }
      is_location_unspecified_ = true;
    } else if (fault_.target_name.contains(':')) {
      cables.push_back(network::resolve_link_name(topology_, fault_.target_name, location_));
    } else {
      const FaultTarget node = make_node_target(
          network::resolve_node_name(topology_, std::string(trim_whitespace(fault_.target_name)), location_));
      cables = node.cables;
      if (cables.size() > 1) group_name_ = "all links of " + node.name;
    }
    set_candidates(cables.size(), [this, cables](int index) {
      return FaultTarget{network::format_link_name(topology_, cables[index]), {cables[index]}};
    });
  }

  const FaultSpec& fault_;
  const Cluster& cluster_;
  const network::Topology& topology_;
  Location location_;
  bool is_location_unspecified_ = trim_whitespace(fault_.target_name).empty();
  std::size_t candidate_count_ = 0;
  std::function<FaultTarget(int)> make_target_;
  std::string group_name_;
};

std::string format_fault_description(const FaultSpec& fault, const std::vector<FaultTarget>& targets,
                                     std::string locations, Time first_start) {
  if (locations.empty()) {
    std::vector<std::string> names;
    for (const FaultTarget& target :
         std::span(targets).first(std::min(targets.size(), kMaxListedFaultLocations)))
      names.push_back(target.name);
    if (targets.size() > kMaxListedFaultLocations)
      names.push_back(std::format("{} more", targets.size() - kMaxListedFaultLocations));
    locations = join_list(names, "and");
  }
  std::string text = std::format("{} at {}", get_enum_name(fault.kind), locations);
  if (fault.kind == FaultKind::SlowLink && fault.degraded_rate)
    text += ", " + format_bit_rate(*fault.degraded_rate);
  if (fault.slowdown) text += std::format(", {:g} times as slow", *fault.slowdown);
  if (fault.kind == FaultKind::BitErrors) text += std::format(", {:g} of bits", *fault.bit_error_rate);
  if (fault.start_time || fault.start_window) text += ", from " + format_quantity(first_start.get_elapsed());
  if (fault.duration) text += ", for " + format_quantity(*fault.duration);
  if (fault.kind == FaultKind::Flapping)
    text += std::format(" every {}, {}", format_quantity(*fault.flap_period),
                        format_count(fault.flap_count, "time"));
  return text;
}

/// Returns `fault` with its timing adjusted by `filter`, or nullopt for a transient fault that `filter`
/// omits.
std::optional<FaultSpec> apply_fault_filter(FaultSpec fault, const FaultFilter& filter) {
  if (!filter.steady_state) return fault;
  if (fault.recurrence_interval == filter.active_recurrence_interval) {
    const bool is_permanent =
        filter.permanence_threshold && fault.kind != FaultKind::Flapping &&
        (!fault.duration || fault.compute_latest_end_time() > filter.permanence_threshold);
    if (!is_permanent) return fault;
  } else if (fault.duration) {
    return std::nullopt;
  }
  fault.start_time = fault.start_window = fault.duration = std::nullopt;
  return fault;
}

class FaultPlanner {
 public:
  FaultPlanner(const Server& server, const Fabric& fabric, const design::Network& network,
               std::optional<Duration> reroute_time, FaultPlan& plan)
      : fabric_(fabric),
        network_(network),
        nic_rate_fraction_(apply_host_limits(fabric, server).nic_rate / server.nic_rate),
        reroute_time_(reroute_time),
        plan_(plan) {}

  void add_fault(const FaultSpec& fault, const FaultTarget& target, Time start) {
    using enum engine::LinkEvent::Kind;
    const Time end = fault.duration ? start + *fault.duration : Time::infinity();
    if (fault.is_compute_fault())
      return plan_.stragglers.push_back({target.first_gpu, target.gpu_count, start, end, *fault.slowdown});
    const bool is_preexisting = !fault.start_time && !fault.start_window && fault.kind != FaultKind::Flapping;
    const bool is_outage = fault.kind == FaultKind::LinkDown || fault.kind == FaultKind::SwitchDown;
    if (is_outage && !fault.duration && try_swap_spare_cube(target)) {
      for (const network::LinkId cable : is_preexisting ? std::span<const network::LinkId>() : target.cables)
        add_cable_events(cable, Down, start, start + *reroute_time_);
      return;
    }
    for (const network::LinkId cable : target.cables) {
      const network::Link& link = network_.topology.get_link(cable);
      if (is_outage) {
        add_outage(cable, start, end, is_preexisting);
      } else if (fault.kind == FaultKind::Flapping) {
        for (int flap = 0; flap < fault.flap_count; ++flap)
          add_outage(cable, start + *fault.flap_period * flap, end + *fault.flap_period * flap, false);
      } else if (fault.kind == FaultKind::SlowLink) {
        // If the host CPU already limits a NIC below the cable's rate, only the reduction below that limit
        // takes effect.
        const double usable_fraction =
            network_.topology.is_nic(std::min(link.from, link.to)) ? nic_rate_fraction_ : 1;
        const double slowdown = fault.degraded_rate ? link.rate / *fault.degraded_rate : *fault.slowdown;
        add_cable_events(cable, Slow, start, end, std::max(1.0, slowdown * usable_fraction));
      } else if (fault.kind == FaultKind::BitErrors) {
        add_cable_events(cable, BitErrors, start, end, *fault.bit_error_rate);
      } else {
        add_link_events(link.reverse, PauseStorm, start, end, 0);
      }
    }
  }

 private:
  void add_link_events(network::LinkId link, engine::LinkEvent::Kind kind, Time start, Time end,
                       double value) {
    plan_.link_events.push_back({start, link, kind, true, value});
    if (end != Time::infinity()) plan_.link_events.push_back({end, link, kind, false, value});
  }

  void add_cable_events(network::LinkId cable, engine::LinkEvent::Kind kind, Time start, Time end,
                        double value = 0) {
    for (const network::LinkId link : {cable, network_.topology.get_link(cable).reverse})
      add_link_events(link, kind, start, end, value);
  }

  /// Adds Down events for `cable` from `start` to `end`, and Withdrawn events delayed by `reroute_time_`. An
  /// outage shorter than `reroute_time_` causes no reroute; if `is_preexisting`, routes are withdrawn from
  /// `start`.
  void add_outage(network::LinkId cable, Time start, Time end, bool is_preexisting) {
    add_cable_events(cable, engine::LinkEvent::Kind::Down, start, end);
    if (!is_preexisting && !reroute_time_) return;
    const Time reroute_start = is_preexisting ? start : start + *reroute_time_;
    if (reroute_start < end)
      add_cable_events(cable, engine::LinkEvent::Kind::Withdrawn, reroute_start,
                       end == Time::infinity() ? end : end + reroute_time_.value_or(Duration()));
  }

  /// Returns true if a spare cube replaces the cube of `target`: the cube that contains the lower switch of
  /// its cable.
  bool try_swap_spare_cube(const FaultTarget& target) {
    if (!network_.design.is_circuit_switched() || !reroute_time_) return false;
    const network::Link& link = network_.topology.get_link(target.cables.front());
    const int index = (network_.topology.is_nic(link.from) ? link.to : link.from).get_index() -
                      network_.topology.get_nic_count();
    const int cube = network_.design.get_cube_origin(index);
    if (std::ssize(swapped_cubes_) < fabric_.spare_cubes) swapped_cubes_.insert(cube);
    return swapped_cubes_.contains(cube);
  }

  const Fabric& fabric_;
  const design::Network& network_;
  double nic_rate_fraction_;
  std::optional<Duration> reroute_time_;
  FaultPlan& plan_;
  std::set<int> swapped_cubes_;
};

}  // namespace

std::optional<Duration> get_effective_reroute_time(const Fabric& fabric, EngineKind engine) {
  if (engine == EngineKind::Packet || fabric.load_balancing != LoadBalancing::Spray ||
      fabric.recovery != Recovery::Selective)
    return fabric.reroute_time;
  return std::min(fabric.estimate_initial_timeout(),
                  fabric.reroute_time.value_or(fabric.estimate_initial_timeout()));
}

FaultPlan plan_faults(const Scenario& scenario, const Fabric& fabric, const design::Network& network,
                      std::uint64_t seed, std::optional<Duration> reroute_time, FaultFilter filter) {
  FaultPlan plan;
  FaultPlanner planner(scenario.cluster.server, fabric, network, reroute_time, plan);
  for (std::size_t index = filter.begin_index; index < std::min(filter.end_index, scenario.faults.size());
       ++index) {
    const FaultSpec& fault = scenario.faults[index];
    if (fabric.is_instant && !fault.is_compute_fault()) {
      plan.fault_descriptions.emplace_back(get_enum_name(fault.kind));
      continue;
    }
    Random random(seed, "fault places", index);
    Random timing_random(seed, "fault times", index);
    FaultTargetSelector selector(fault, scenario.cluster, network.topology);
    std::vector<FaultTarget> targets;
    try {
      targets = selector.select_targets(random);
    } catch (const InputError& error) {
      if (fault.is_compute_fault()) throw;
      throw InputError(error.get_location(), std::format("on {}, {}", fabric.name, error.get_cause()),
                       error.get_fix());
    }
    const std::optional<FaultSpec> effective_fault = apply_fault_filter(fault, filter);
    Time first_start = Time::infinity();
    for (const FaultTarget& target : targets) {
      const Time start(fault.start_time.value_or(Duration()) +
                       fault.start_window.value_or(Duration()) * timing_random.sample_uniform());
      if (effective_fault)
        planner.add_fault(*effective_fault, target, effective_fault->is_dynamic() ? start : Time());
      first_start = std::min(first_start, start);
    }
    plan.fault_descriptions.push_back(
        format_fault_description(fault, targets, selector.get_group_name(), first_start));
  }
  return plan;
}

bool has_random_faults(const Scenario& scenario) {
  return std::ranges::any_of(scenario.faults, [](const FaultSpec& fault) {
    return fault.target_name.empty() || is_same_name(fault.target_name, "nics") || fault.target_count ||
           fault.start_window || fault.kind == FaultKind::BitErrors;
  });
}

}  // namespace fabricast::sim
