#include "scenario/network.hpp"

namespace fabricast::inline scenario {

void declare_params(Params& params, NetworkSettings& network) {
  params.add("topology", network.topology, "Network topology; default: the fabric's topology");
  params.add("file", network.topology_files,
             "Topology to import instead of generating one: one or more files or a directory, from a real "
             "cluster, htsim or ns-3. [cluster] is then optional");
  params.add(
      "servers", network.server_host_list,
      "With file: the hosts that run jobs, such as gpu[001-064] or dgx*; default: those with the most common "
      "set of adapters. Without file: the names of all servers in cabling order, for use in a job's hosts");
  params.add("routing", network.routing,
             "Routing algorithm for an imported graph; default: the imported forwarding tables, otherwise "
             "fat-tree or up-down for a lossless fabric and shortest for a lossy one");
  params.add("oversubscription", network.oversubscription,
             "Oversubscription ratio (downlinks per uplink) of each tier, from the leaves upward; omitted "
             "tiers are 1, non-blocking",
             {1, 64});
  params.add("planes", network.planes,
             "Number of planes: independent networks that each connect to one port of every NIC; default: 4 "
             "or 2 for multi-plane, and at least what the fabric's max_link_rate requires",
             {1, 16});
  params.add("sides", network.torus_sides,
             "Torus dimensions, in switches per axis; default: as close to a cube as possible", {1, 4096});
  params.add("twisted", network.twisted, "Builds a twisted torus, which requires sides of k and 2k");
  params.add("placement", network.placement,
             "Job placement: packed fills servers in cabling order; scattered assigns entire scale-up "
             "domains at random");
  params.add("loss", network.packet_loss_fraction,
             "Fraction of packets that are corrupted on each end-to-end path", {0, 0.5});
  params.add("cable_length", network.cable_length,
             "Length of every inter-switch cable, overriding the rack layout. The entire length adds "
             "propagation delay, and so increases the default PFC headroom and credits",
             {Length(0), Length(1e6)});
  params.add("management_ports", network.management_ports,
             "Number of spare leaf ports that connect to management appliances such as UFM", {0, 1024});
}

void declare_params(Params& params, FlowSettings& flow) {
  params.add("tolerance", flow.tolerance,
             "Relative tolerance of the max-min solver: smaller rate changes are not propagated, and a rate "
             "update may lag by this fraction of a transfer's duration; 0 is exact",
             {0, 0.5});
  params.add("probes", flow.probes_enabled,
             "Estimate the throughput lost to congestion control and drops from small packet-level "
             "simulations (probes); false gives ideal max-min sharing");
  params.add("min_overload_ratio", flow.min_overload_ratio,
             "Ratio of a flow's offered rate to its max-min fair rate below which no queue builds and no "
             "congestion penalty applies (default assumed)",
             {1, 1e6});
  params.add("min_pacing_ratio", flow.min_pacing_ratio,
             "Ratio of a flow's paced rate to its max-min fair rate below which its idle time hides any "
             "congestion penalty (default assumed)",
             {0, 1e6});
  params.add("line_rate_threshold", flow.line_rate_threshold,
             "Fraction of line rate above which a congested flow's sender is probed as sending at full line "
             "rate (default assumed)",
             {0, 1});
  params.add("seed_noise", flow.seed_noise_fraction,
             "Maximum error of a single-seed run, as a fraction of exposed network time. The parallelism "
             "search runs more seeds for strategies within this margin of the fastest (default assumed)",
             {0, 1000});
  params.add("packet_time_ratio", flow.packet_time_ratio,
             "Packet-engine time over flow-engine time for an uncontended transfer. It affects only the "
             "explanation of a packet run (default fitted between the two engines)",
             {1, 100});
}

}  // namespace fabricast::inline scenario
