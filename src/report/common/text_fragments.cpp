#include "report/common/text_fragments.hpp"

#include <format>

#include "base/quantity_format.hpp"
#include "base/strings.hpp"
#include "report/common/serving_report.hpp"
#include "report/common/text_table.hpp"

namespace fabricast::report {
namespace {

std::string describe_torus_shape(const network::TorusShape& shape) {
  std::vector<std::string> descriptions;
  descriptions.reserve(shape.tori.size());
  for (const network::Torus& torus : shape.tori) {
    descriptions.push_back(std::format("a {}{}x{}x{} {}", torus.is_twisted ? "twisted " : "", torus.sides[0],
                                       torus.sides[1], torus.sides[2],
                                       torus.has_wraparound ? "torus" : "mesh"));
  }
  return join_list(descriptions, "and");
}

/// Fallback overload: describes a Clos network, or any shape without a dedicated overload, by its tiers.
std::string describe_network_shape(const design::Shape auto& /*shape*/,
                                   const design::NetworkDesign& network) {
  // Describe a MultiPlane network as Rail, because each of its planes is rail-optimized.
  const TopologyKind kind = network.kind == TopologyKind::MultiPlane ? TopologyKind::Rail : network.kind;
  std::string text = network.has_multiple_switches()
                         ? std::format("{}, {} of {}-port switches", get_enum_name(kind),
                                       format_count(std::ssize(network.tiers), "tier"), network.radix)
                         : std::format("one {}-port switch", network.radix);
  const std::vector<double> ratios = network.compute_oversubscription();
  for (std::size_t tier = 0; tier < ratios.size(); ++tier) {
    if (ratios[tier] > 1) text += std::format(", {:.3g}:1 above tier {}", ratios[tier], tier + 1);
  }
  return text;
}

std::string describe_network_shape(const design::DragonflyNetwork& shape,
                                   const design::NetworkDesign& network) {
  const double ratio = shape.dragonfly_shape.get_oversubscription();
  return std::format("{}, {} of {} {}-port switches{}", get_enum_name(network.kind),
                     format_count(shape.dragonfly_shape.group_count, "group"),
                     shape.dragonfly_shape.get_switches_per_group(), network.radix,
                     ratio > 1.005 ? std::format(", {:.3g}:1 between groups", ratio) : "");
}

std::string describe_network_shape(const design::TorusNetwork& shape, const design::NetworkDesign& network) {
  return std::format("{} of {}-port switches, with {} to each neighbour",
                     describe_torus_shape(shape.torus_shape), network.radix,
                     format_count(shape.torus_shape.parallel_link_count, "link"));
}

std::string describe_network_shape(const design::OcsTorusNetwork& shape,
                                   const design::NetworkDesign& /*network*/) {
  return std::format("{}, in {} that circuit switches join", describe_torus_shape(shape.torus_shape),
                     format_count(shape.cube_count, "cube"));
}

std::string describe_network_shape(const design::ImportedNetwork& shape,
                                   const design::NetworkDesign& network) {
  return std::format("the {} and {} of {}",
                     format_count(network.count_switches() / network.plane_count, "switch"),
                     format_count(network.count_host_links() + network.count_switch_links(), "link"),
                     sanitize_text(shape.description->path));
}

}  // namespace

std::string format_switch_tier_name(std::size_t tier) {
  constexpr std::array<std::string_view, 3> kNames{"leaf", "spine", "core"};
  return tier < kNames.size() ? std::string(kNames[tier]) : std::format("core {}", tier - 1);
}

std::string describe_cluster(const Cluster& cluster) {
  const Server& server = cluster.server;
  if (cluster.has_only_hosts)
    return std::format("{} with a NIC of {}", format_count(cluster.gpus, "host"),
                       format_bit_rate(server.nic_rate));
  std::string text = std::format("{} x {} in {}", format_integer(cluster.gpus), cluster.gpu.name,
                                 format_count(cluster.get_node_count(), "server"));
  if (server.nics_per_node > 0)
    text += std::format(" with {} of {}", format_count(server.nics_per_node, "NIC"),
                        format_bit_rate(server.nic_rate));
  if (server.scaleup_domain > server.gpus_per_node)
    text += std::format(", in scale-up domains of {}", server.scaleup_domain);
  return text;
}

std::string describe_scenario_setup(const Scenario& scenario) {
  const auto has_custom_placement = [&](const JobSpec& job) {
    return !job.pinned_gpus.empty() ||
           job.placement.value_or(scenario.network.placement) != scenario.network.placement;
  };
  std::string text = std::format("{}; {} placement", describe_cluster(scenario.cluster),
                                 std::ranges::any_of(scenario.jobs, has_custom_placement)
                                     ? "each job's own"
                                     : get_enum_name(scenario.network.placement));
  const std::vector<double>& ratios = scenario.network.oversubscription;
  for (std::size_t tier = 0; tier < ratios.size(); ++tier) {
    if (ratios[tier] > 1) text += std::format("; {:g}:1 above tier {}", ratios[tier], tier + 1);
  }
  return text;
}

std::string format_cluster_line(const Scenario& scenario) {
  return format_paragraph(describe_scenario_setup(scenario), "Cluster  ");
}

std::string format_engine_line(sim::EngineKind engine) {
  return format_paragraph(get_enum_name(engine), "Engine   ");
}

std::string format_precise_time(Duration time) {
  const double time_s = to_seconds(time);
  return time_s >= 1 && time_s < 999 ? std::format("{:#.4g} s", time_s) : format_quantity(time);
}

std::string format_node_tier_name(int tier) { return tier == 0 ? "NIC" : format_switch_tier_name(tier - 1); }

std::string format_tiers_table(const std::vector<network::TierCount>& tiers, int plane_count) {
  std::vector<TextRow> rows{{"tier", "switches", "ports down", "ports up", "cables below"}};
  network::TierCount totals;
  for (const network::TierCount& tier : tiers) {
    rows.push_back({format_switch_tier_name(rows.size() - 1), format_integer(tier.switch_count * plane_count),
                    format_integer(tier.max_down_ports), format_integer(tier.max_up_ports),
                    format_integer(tier.downlink_count)});
    totals.switch_count += tier.switch_count * plane_count;
    totals.downlink_count += tier.downlink_count;
    totals.intra_tier_link_count += tier.intra_tier_link_count;
  }
  if (totals.intra_tier_link_count > 0)
    rows.push_back({"within a tier", "", "", "", format_integer(totals.intra_tier_link_count)});
  rows.push_back({"all", format_integer(totals.switch_count), "", "",
                  format_integer(totals.downlink_count + totals.intra_tier_link_count)});
  return format_table(rows, "lrrrr");
}

std::string describe_network_design(const design::NetworkDesign& network) {
  if (network.tiers.empty()) return "no switches";
  const std::string planes = network.plane_count > 1
                                 ? std::format("{} planes of {} links, each ", network.plane_count,
                                               format_bit_rate(network.link_rate / network.plane_count))
                                 : "";
  return planes +
         std::visit([&](const auto& shape) { return describe_network_shape(shape, network); }, network.shape);
}

std::string describe_training_parallelism(const sim::TrainingMetrics& training) {
  const workload::ParallelismConfig& parallelism = training.parallelism;
  std::vector<std::string> overlap;
  overlap.reserve(parallelism.overlap.size());
  for (const Overlap dimension : parallelism.overlap) overlap.emplace_back(get_enum_name(dimension));
  std::string optional_settings;
  if (parallelism.routing.expert_count > 0) optional_settings += std::format(", ep {}", parallelism.ep);
  if (parallelism.ep > 1)
    optional_settings += std::format(" ({})", get_enum_name(parallelism.routing.kernel));
  if (parallelism.etp > 1) optional_settings += std::format(", etp {}", parallelism.etp);
  if (parallelism.schedule != PipelineScheduleKind::OneForwardOneBackward)
    optional_settings += std::format("; {}", get_enum_name(parallelism.schedule));
  if (parallelism.lora_rank > 0) optional_settings += std::format("; LoRA of rank {}", parallelism.lora_rank);
  const std::string shard_scope = parallelism.sharding == Sharding::Hybrid
                                      ? " within " + format_count(parallelism.shard_gpus, "GPU")
                                      : "";
  return std::format(
      "tp {}{}, cp {}, pp {}, vpp {}, dp {}{}; micro_batch {}; sharding {}{}; recompute {}{}; {}; {} on the "
      "fullest GPU",
      parallelism.tp, parallelism.sequence_parallel ? " (sequence parallel)" : "", parallelism.cp,
      parallelism.pp, parallelism.vpp, parallelism.dp, optional_settings, parallelism.micro_batch,
      get_enum_name(parallelism.sharding), shard_scope, get_enum_name(parallelism.recompute),
      parallelism.recompute_share < 1
          ? std::format(" in {:g}% of the layers", 100 * parallelism.recompute_share)
          : "",
      overlap.empty() ? "no overlap" : "overlap " + join_list(overlap, "and"),
      format_binary_size(training.memory_per_gpu));
}

std::string describe_job_result(const simulate::JobResult& job) {
  const std::string name = job.name.empty() ? "" : job.name + ": ";
  const auto format_description = [&](const std::string& description) {
    return std::format("{}{} on {}", name, description, format_count(job.gpu_count, "GPU"));
  };
  if (job.find_replay()) return format_description(job.find_replay()->description);
  if (job.find_serving()) return format_description(describe_serving_job(job));
  if (job.find_collective())
    return format_description(std::format("{} of {}", get_enum_name(job.find_collective()->op),
                                          format_exact(job.find_collective()->size)));
  if (job.find_traffic() && job.find_traffic()->spec.flow_list)
    return std::format("{}the {} of {}", name,
                       format_count(job.find_traffic()->fct_summary.flow_count, "flow"),
                       job.find_traffic()->spec.flow_list->path);
  if (job.find_traffic()) {
    return format_description(std::format("{} of {}, each {},",
                                          get_enum_name(*job.find_traffic()->spec.pattern),
                                          format_count(job.find_traffic()->fct_summary.flow_count, "flow"),
                                          format_exact(*job.find_traffic()->spec.size)));
  }
  const sim::TrainingMetrics& training = *job.find_training();
  const workload::ParallelismConfig& parallelism = training.parallelism;
  return format_description(std::format(
      "training {} ({:.3g}B parameters, {}), {} sequences of {} tokens a step,", training.model_name,
      static_cast<double>(training.parameter_count) / 1e9, get_enum_name(parallelism.precision),
      format_integer(parallelism.global_batch), format_integer(parallelism.seq_len)));
}

std::string format_job_lines(const simulate::JobResult& job, bool include_parallelism) {
  const std::string line = format_paragraph(describe_job_result(job), "Job      ");
  if (job.find_serving()) return line + format_serving_parallelism(job);
  return line + (job.find_training() && include_parallelism
                     ? format_paragraph(describe_training_parallelism(*job.find_training()), "Layout   ")
                     : "");
}

std::string format_job_label(std::span<const simulate::JobResult> jobs, std::size_t index) {
  return jobs[index].name.empty() ? std::format("job {}", index + 1) : jobs[index].name;
}

std::string format_time_with_percent(Duration part, Duration total) {
  return std::format("{} ({})", format_quantity(part), format_percent(total > Duration() ? part / total : 0));
}

std::string format_unit_cost(const std::optional<Usd>& cost) {
  return cost ? std::format("${:#.4g}", cost->count()) : "";
}

}  // namespace fabricast::report
