#include "sim/gpu_allocation.hpp"

#include <algorithm>
#include <numeric>
#include <span>

#include "base/random.hpp"

namespace fabricast::sim {
namespace {

/// Allocates `count` GPUs from the units in `order`, up to `unit_size` at a time: from the first unit whose
/// `free_counts` entry covers the request, or else from the unit with the largest entry.
template <class Allocate>
void allocate_first_fit(int count, int unit_size, std::span<const int> order,
                        const std::vector<int>& free_counts, Allocate allocate_unit) {
  auto unit_iterator = order.begin();
  while (count > 0) {
    const int requested_count = std::min(count, unit_size);
    if (requested_count < unit_size) unit_iterator = order.begin();
    unit_iterator = std::find_if(unit_iterator, order.end(),
                                 [&](int unit) { return free_counts[unit] >= requested_count; });
    const int unit =
        unit_iterator != order.end()
            ? *unit_iterator
            : *std::ranges::max_element(order, {}, [&](int other) { return free_counts[other]; });
    const int allocated_count = std::min(requested_count, free_counts[unit]);
    ensure(allocated_count > 0, "the jobs fit the cluster");
    allocate_unit(unit, allocated_count);
    count -= allocated_count;
  }
}

class GpuAllocator {
 public:
  explicit GpuAllocator(const Cluster& cluster)
      : server_(cluster.server),
        is_allocated_(cluster.gpus),
        free_gpu_counts_by_server_(cluster.get_node_count()),
        free_gpu_counts_by_domain_(cluster.get_domain_count()) {
    for (int gpu = 0; gpu < cluster.gpus; ++gpu) update_free_counts(gpu, 1);
  }

  void allocate(int gpu, std::vector<network::GpuId>& allocation) {
    is_allocated_[gpu] = true;
    update_free_counts(gpu, -1);
    allocation.emplace_back(gpu);
  }

  void allocate(int gpu_count, std::span<const int> domains, std::vector<network::GpuId>& allocation) {
    allocate_first_fit(
        gpu_count, server_.scaleup_domain, domains, free_gpu_counts_by_domain_,
        [&](int domain, int batch_size) { allocate_in_domain(domain, batch_size, allocation); });
  }

  void allocate_remaining_gpus(std::vector<network::GpuId>& allocation) {
    for (int gpu = 0; gpu < std::ssize(is_allocated_); ++gpu) {
      if (!is_allocated_[gpu]) allocate(gpu, allocation);
    }
  }

 private:
  void update_free_counts(int gpu, int delta) {
    free_gpu_counts_by_server_[gpu / server_.gpus_per_node] += delta;
    free_gpu_counts_by_domain_[gpu / server_.scaleup_domain] += delta;
  }

  void allocate_in_domain(int domain, int gpu_count, std::vector<network::GpuId>& allocation) {
    const int servers_per_domain = server_.scaleup_domain / server_.gpus_per_node;
    std::vector<int> servers(
        std::min(servers_per_domain,
                 static_cast<int>(free_gpu_counts_by_server_.size()) - domain * servers_per_domain));
    std::ranges::iota(servers, domain * servers_per_domain);
    allocate_first_fit(gpu_count, server_.gpus_per_node, servers, free_gpu_counts_by_server_,
                       [&](int server, int batch_size) {
                         for (int gpu = server * server_.gpus_per_node; batch_size > 0; ++gpu) {
                           if (is_allocated_[gpu]) continue;
                           allocate(gpu, allocation);
                           --batch_size;
                         }
                       });
  }

  const Server& server_;
  std::vector<bool> is_allocated_;
  std::vector<int> free_gpu_counts_by_server_;
  std::vector<int> free_gpu_counts_by_domain_;
};

}  // namespace

std::vector<network::GpuId> allocate_gpus(const Cluster& cluster, const std::vector<AllocationRequest>& jobs,
                                          std::uint64_t seed) {
  GpuAllocator allocator(cluster);
  std::vector<std::vector<network::GpuId>> allocation(jobs.size());
  for (std::size_t job = 0; job < jobs.size(); ++job) {
    for (const int gpu : jobs[job].pinned_gpus) allocator.allocate(gpu, allocation[job]);
  }
  std::vector<int> domains(cluster.get_domain_count());
  std::ranges::iota(domains, 0);
  for (const PlacementKind placement : {PlacementKind::Packed, PlacementKind::Scattered}) {
    // Uses the same random stream as RankPlacement, so that a job's placement is the same with and without
    // other jobs.
    if (placement == PlacementKind::Scattered)
      Random(seed, "placement")
          .shuffle(std::span(domains).first(cluster.gpus / cluster.server.scaleup_domain));
    for (std::size_t job = 0; job < jobs.size(); ++job) {
      if (jobs[job].pinned_gpus.empty() && jobs[job].placement == placement)
        allocator.allocate(jobs[job].gpu_count, domains, allocation[job]);
    }
  }
  std::vector<network::GpuId> gpus_by_rank;
  for (const std::vector<network::GpuId>& job_gpus : allocation)
    gpus_by_rank.insert(gpus_by_rank.end(), job_gpus.begin(), job_gpus.end());
  allocator.allocate_remaining_gpus(gpus_by_rank);
  return gpus_by_rank;
}

}  // namespace fabricast::sim
