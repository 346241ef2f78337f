#include "analysis/compare/candidate_spec.hpp"

#include <algorithm>
#include <format>
#include <numeric>

#include "base/option_reference.hpp"
#include "base/quantity_format.hpp"
#include "base/strings.hpp"
#include "design/network_design.hpp"
#include "design/storage_design.hpp"

namespace fabricast::compare {
namespace {

/// A warning is issued if a pool's fraction of the GPUs differs from its fraction of the GPU-hours by more
/// than this value.
constexpr double kPoolSizeTolerance = 0.03;

std::string format_pool_name(const OfferSpec& offer, const PoolSpec& pool) {
  return pool.name.empty() ? std::format("the default pool of offer '{}'", offer.name)
                           : std::format("pool '{}'", pool.name);
}

double compute_pool_gpu_hour_fraction(const PoolSpec& pool, const PoolScenario& full_cluster) {
  double pool_fraction = 0;
  double total_fraction = 0;
  for (const std::size_t job : pool.job_indices)
    pool_fraction += full_cluster.allocations[job].gpu_hour_fraction;
  for (const sim::JobAllocation& allocation : full_cluster.allocations)
    total_fraction += allocation.gpu_hour_fraction;
  return pool_fraction / total_fraction;
}

/// GPUs of the pool's dedicated jobs plus those of its largest time-shared job.
int count_required_gpus(const PoolSpec& pool, const PoolScenario& full_cluster) {
  int dedicated_gpu_count = 0;
  int max_time_shared_gpu_count = 0;
  for (const std::size_t job : pool.job_indices) {
    const sim::JobAllocation& allocation = full_cluster.allocations[job];
    dedicated_gpu_count += allocation.is_time_shared ? 0 : allocation.gpu_count;
    if (allocation.is_time_shared)
      max_time_shared_gpu_count = std::max(max_time_shared_gpu_count,
                                           allocation.gpu_count * full_cluster.scenario.jobs[job].copy_count);
  }
  return dedicated_gpu_count + max_time_shared_gpu_count;
}

void validate_multi_pool_offer(const OfferSpec& offer, const Scenario& scenario) {
  const auto reject_if = [&](bool condition, std::string_view reason) {
    if (!condition) return;
    throw InputError(
        offer.origins.get_location("pools"),
        std::format("offer '{}' has several networks, but {} a single network", offer.name, reason),
        std::format("compare the offer in a scenario without that setting, or omit it from {}",
                    refer_to_option("fabrics")));
  };
  reject_if(scenario.network.imported_topology != nullptr, "network.file describes");
  reject_if(!scenario.faults.empty(), "fault locations refer to");
  for (const JobSpec& job : scenario.jobs) {
    reject_if(job.find_flow_list() != nullptr, "a flow file names the hosts of");
    reject_if(!job.hosts.empty(), "job.hosts names the hosts of");
  }
}

/// Returns the GPU count of each pool. The last pool without a `gpus` key gets the remaining GPUs.
std::vector<int> compute_pool_sizes(const OfferSpec& offer, const PoolScenario& full_cluster) {
  const Cluster& cluster = full_cluster.scenario.cluster;
  const int gpu_granularity = std::max(cluster.server.scaleup_domain, cluster.server.gpus_per_node);
  std::vector<int> sizes;
  std::optional<std::size_t> remainder_pool_index;
  for (const PoolSpec& pool : offer.pools) {
    if (pool.gpus.value_or(0) % cluster.server.gpus_per_node != 0) {
      throw InputError(pool.origins.get_location("gpus"),
                       std::format("gpus = {} is not a multiple of the {} GPUs per server", *pool.gpus,
                                   cluster.server.gpus_per_node),
                       "a server is cabled to one pool, so round gpus to a multiple");
    }
    if (!pool.gpus) remainder_pool_index = sizes.size();
    const int proportional_unit_count = static_cast<int>(
        std::lround(compute_pool_gpu_hour_fraction(pool, full_cluster) * cluster.gpus / gpu_granularity));
    sizes.push_back(pool.gpus.value_or(
        std::max(proportional_unit_count,
                 divide_round_up(count_required_gpus(pool, full_cluster), gpu_granularity)) *
        gpu_granularity));
  }
  const int assigned_gpu_count = std::accumulate(sizes.begin(), sizes.end(), 0);
  if (remainder_pool_index) {
    sizes[*remainder_pool_index] += cluster.gpus - assigned_gpu_count;
  } else if (assigned_gpu_count != cluster.gpus) {
    throw InputError(offer.origins.get_location("pools"),
                     std::format("the pools of offer '{}' have {}, and the cluster has {}", offer.name,
                                 format_count(assigned_gpu_count, "GPU"), format_integer(cluster.gpus)),
                     "omit gpus from one pool, which then gets the remaining GPUs");
  }
  return sizes;
}

void validate_pool_size(const OfferSpec& offer, const PoolSpec& pool, int gpu_count,
                        const PoolScenario& full_cluster, Warnings& warnings) {
  if (const int required_gpu_count = count_required_gpus(pool, full_cluster);
      gpu_count < required_gpu_count) {
    throw InputError(
        pool.origins.get_location(pool.name.empty() ? "pools" : "gpus"),
        std::format("the jobs in {} need {}, and it has {}", format_pool_name(offer, pool),
                    format_count(required_gpu_count, "GPU"), format_integer(std::max(gpu_count, 0))),
        "change the pools' gpus, or set gpus for each job that has a share; the default is the entire "
        "cluster");
  }
  const double gpu_fraction = 1.0 * gpu_count / full_cluster.scenario.cluster.gpus;
  if (pool.name.empty() ||
      std::abs(gpu_fraction - compute_pool_gpu_hour_fraction(pool, full_cluster)) <= kPoolSizeTolerance)
    return;
  warnings.add(
      pool.origins.get_location("gpus"),
      std::format(
          "{} has {} of the GPUs for {} of the GPU-hours; the resulting idle time or queueing is not priced",
          format_pool_name(offer, pool), format_percent(gpu_fraction),
          format_percent(compute_pool_gpu_hour_fraction(pool, full_cluster))));
}

void apply_network_choice(const PoolSpec& pool, Scenario& scenario) {
  NetworkSettings& network = scenario.network;
  const NetworkOverrides& choice = pool.network;
  if (choice.topology) network.topology = choice.topology;
  network.oversubscription = choice.oversubscription.value_or(network.oversubscription);
  scenario.storage.network = choice.storage.value_or(scenario.storage.network);
  if (choice.planes) network.planes = choice.planes;
  for (const char* key : {"topology", "oversubscription", "planes"}) {
    const Origin* origin = pool.origins.find_origin(key);
    if (origin == nullptr) continue;
    if (network.imported_topology)
      throw InputError(origin->location, "network.file already gives the network's shape",
                       "remove one of the two");
    network.origins.set_origin(key, *origin);
  }
  if (const Origin* origin = pool.origins.find_origin("storage"))
    scenario.storage.origins.set_origin("network", *origin);
}

PoolScenario make_pool_scenario(const PoolSpec& pool, int gpu_count, const PoolScenario& full_cluster) {
  PoolScenario pool_scenario{full_cluster.scenario, pool.job_indices};
  Scenario& scenario = pool_scenario.scenario;
  apply_network_choice(pool, scenario);
  // Divide the storage servers in proportion to the GPU-hours of the jobs that use storage.
  double pool_usage = 0;
  double total_usage = 0;
  for (std::size_t job = 0; job < full_cluster.allocations.size(); ++job) {
    const double storage_usage = full_cluster.scenario.jobs[job].kind == JobKind::Serving
                                     ? 0
                                     : full_cluster.allocations[job].gpu_hour_fraction;
    total_usage += storage_usage;
    if (std::ranges::count(pool.job_indices, job) > 0) pool_usage += storage_usage;
  }
  if (gpu_count < scenario.cluster.gpus) {
    scenario.storage.servers =
        std::max(1, static_cast<int>(std::lround(design::count_storage_servers(full_cluster.scenario) *
                                                 (total_usage > 0 ? pool_usage / total_usage : 0))));
  }
  scenario.cluster.gpus = gpu_count;
  scenario.jobs.clear();
  for (const std::size_t job : pool.job_indices) {
    const sim::JobAllocation& allocation =
        pool_scenario.allocations.emplace_back(full_cluster.allocations[job]);
    JobSpec& spec = scenario.jobs.emplace_back(full_cluster.scenario.jobs[job]);
    if (allocation.gpu_count > 0) spec.gpus = allocation.gpu_count;
  }
  return pool_scenario;
}

CandidateSpec build_offer_spec(const OfferSpec& offer, const Scenario& scenario,
                               const PoolScenario& full_cluster, Warnings& warnings) {
  if (offer.pools.size() > 1) validate_multi_pool_offer(offer, scenario);
  const std::vector<int> sizes = compute_pool_sizes(offer, full_cluster);
  CandidateSpec spec{offer.name, {}, &offer};
  for (const PoolSpec& pool : offer.pools) {
    const int gpu_count = sizes[spec.pools.size()];
    if (offer.pools.size() > 1) validate_pool_size(offer, pool, gpu_count, full_cluster, warnings);
    spec.pools.push_back(
        {pool.name, std::make_shared<const PoolScenario>(make_pool_scenario(pool, gpu_count, full_cluster)),
         pool.fabric.get(), &pool.network.quote});
    if (spec.pools.back().fabric->is_instant) {
      throw InputError(pool.origins.get_location("fabric"),
                       std::format("{} cannot be bought", pool.network.fabric),
                       std::format("name a real fabric; to see the ideal bound, add it to {}",
                                   refer_to_option("fabrics")));
    }
  }
  return spec;
}

}  // namespace

std::vector<CandidateSpec> build_candidate_specs(const Scenario& scenario,
                                                 std::span<const Fabric* const> fabrics,
                                                 std::span<const OfferSpec* const> offers,
                                                 Warnings& warnings) {
  std::vector<std::size_t> job_indices(scenario.jobs.size());
  std::ranges::iota(job_indices, 0);
  const auto full_cluster = std::make_shared<const PoolScenario>(
      PoolScenario{scenario, job_indices, sim::compute_job_allocations(scenario, warnings)});
  std::vector<CandidateSpec> specs;
  specs.reserve(fabrics.size() + offers.size());
  for (const Fabric* fabric : fabrics) specs.push_back({fabric->name, {{"", full_cluster, fabric}}});
  for (const OfferSpec* offer : offers)
    specs.push_back(build_offer_spec(*offer, scenario, *full_cluster, warnings));
  return specs;
}

Scenario make_offer_scenario(const Scenario& scenario, const OfferSpec& offer, const Location& location) {
  if (offer.pools.size() > 1) {
    throw InputError(location, std::format("offer '{}' has several networks", offer.name),
                     "only `compare` accepts several pools; name the fabric of one pool");
  }
  Scenario offer_scenario = scenario;
  apply_network_choice(offer.pools.front(), offer_scenario);
  offer_scenario.fabrics.emplace_back(*offer.pools.front().fabric).name = offer.name;
  return offer_scenario;
}

}  // namespace fabricast::compare
