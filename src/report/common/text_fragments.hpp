// Text formatting functions for clusters, networks, jobs, times and costs, shared between reports.
#pragma once

#include <string>

#include "analysis/simulate/job_result.hpp"
#include "scenario/scenario.hpp"

namespace fabricast::report {

/// Describes the GPUs, servers and NICs of `cluster`. Example: "1,024 x h100 in 128 servers with 8 NICs of
/// 400 Gb/s".
std::string describe_cluster(const Cluster& cluster);
/// Describes the cluster, placement policy and oversubscription of `scenario`. format_cluster_line() prefixes
/// the same text with the "Cluster" label.
std::string describe_scenario_setup(const Scenario& scenario);
std::string format_cluster_line(const Scenario& scenario);
/// Formats the labeled line that names `engine`. Example: "Engine   flow".
std::string format_engine_line(sim::EngineKind engine);
/// Formats `time` with four significant digits if it is in [1 s, 999 s), to show differences below 1% between
/// fabrics. Otherwise uses format_quantity().
std::string format_precise_time(Duration time);
/// Returns the name of switch tier `tier`, where 0 is the leaf tier.
std::string format_switch_tier_name(std::size_t tier);
/// Returns the name of node tier `tier`, where 0 is the NIC tier and 1 is the leaf tier.
std::string format_node_tier_name(int tier);
std::string format_tiers_table(const std::vector<network::TierCount>& tiers, int plane_count);
/// Describes the topology and switch radix of `network`. Example: "rail, 2 tiers of 64-port switches".
std::string describe_network_design(const design::NetworkDesign& network);
/// Describes `job` in one phrase. format_job_lines() formats that description and the parallelism as labeled
/// lines.
std::string describe_job_result(const simulate::JobResult& job);
std::string format_job_lines(const simulate::JobResult& job, bool include_parallelism = true);
/// Returns the name of jobs[index], or a label such as "job 2" if it has none.
std::string format_job_label(std::span<const simulate::JobResult> jobs, std::size_t index);
/// Describes the parallelism configuration of `training`. Example: "tp 4, cp 1, pp 8, ...".
std::string describe_training_parallelism(const sim::TrainingMetrics& training);
/// Formats `part` and its percentage of `total`. Example: "120 ms (2.4%)".
std::string format_time_with_percent(Duration part, Duration total);

/// Formats a per-token or per-step cost with four significant digits. Returns an empty string if `cost` is
/// unset.
std::string format_unit_cost(const std::optional<Usd>& cost);

}  // namespace fabricast::report
