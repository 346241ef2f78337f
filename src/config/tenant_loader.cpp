#include "config/tenant_loader.hpp"

#include <algorithm>
#include <format>
#include <ranges>
#include <utility>

#include "base/quantity_format.hpp"
#include "base/strings.hpp"
#include "config/schema.hpp"
#include "config/server_names.hpp"
#include "formats/topology/host_list.hpp"
#include "scenario/unused_key_checker.hpp"

namespace fabricast::config {
namespace {

constexpr std::size_t kMaxTenantCount = 4096;
constexpr Duration kMaxJobStartTime = seconds(7 * 86400);

void warn_unused_tenant_keys(const JobSpec& job, Warnings& warnings) {
  const UnusedKeyChecker warn_unused_if(job.origins, warnings);
  warn_unused_if(job.find_flow_list() != nullptr, {"hosts", "placement"}, "a flow file specifies the hosts");
  warn_unused_if(!job.hosts.empty(), "placement", "hosts determines the placement");
  warn_unused_if(job.copy_count == 1, "stagger", "there is one copy");
  warn_unused_if(job.repeat == false, "stay", "repeat is false, so the job runs once");
}

/// Allocates the GPUs of named servers to jobs. Jobs may share a server if their total GPU count does not
/// exceed its installed count.
class HostGpuAllocator {
 public:
  explicit HostGpuAllocator(const Cluster& cluster)
      : cluster_(cluster), server_usage_(cluster.get_node_count()) {}

  void pin_job_to_servers(JobSpec& job, std::span<const NamedServer> servers, std::size_t job_number) {
    const int gpus_per_host = job.gpus ? compute_gpus_per_host(job, std::ssize(servers)) : 0;
    for (const NamedServer& server : servers) {
      const int first_gpu = server.index * cluster_.server.gpus_per_node;
      const int installed_count = std::min(cluster_.server.gpus_per_node, cluster_.gpus - first_gpu);
      ServerUsage& usage = server_usage_[server.index];
      const int requested_count = job.gpus ? gpus_per_host : installed_count;
      if (usage.allocated_gpu_count + requested_count > installed_count)
        reject_full_server(job, server, requested_count, installed_count);
      for (int gpu = 0; gpu < requested_count; ++gpu)
        job.pinned_gpus.push_back(first_gpu + usage.allocated_gpu_count++);
      usage.last_job_label =
          job.name.empty() ? std::format("job {}", job_number) : std::format("job '{}'", job.name);
    }
    job.gpus = static_cast<int>(job.pinned_gpus.size());
    if (job.copy_count == 1) return;
    job.hosts = formats::format_host_list(servers | std::views::transform(&NamedServer::name) |
                                          std::ranges::to<std::vector>());
  }

 private:
  struct ServerUsage {
    int allocated_gpu_count = 0;
    std::string last_job_label;
  };

  int compute_gpus_per_host(const JobSpec& job, std::int64_t server_count) const {
    const int max_gpu_count = cluster_.server.gpus_per_node;
    if (*job.gpus % server_count == 0 && *job.gpus / server_count <= max_gpu_count)
      return static_cast<int>(*job.gpus / server_count);
    throw InputError(job.origins.get_location("gpus"),
                     std::format("{} cannot be divided evenly among {} of {}", format_count(*job.gpus, "GPU"),
                                 format_count(server_count, "host"), format_count(max_gpu_count, "GPU")),
                     "remove gpus, so that the job uses every GPU of its hosts, or change hosts");
  }

  [[noreturn]] void reject_full_server(const JobSpec& job, const NamedServer& server, int requested_count,
                                       int installed_count) {
    const ServerUsage& usage = server_usage_[server.index];
    if (usage.allocated_gpu_count == 0) {
      throw InputError(job.origins.get_location("hosts"),
                       std::format("{} has {}, but the job requests {} per host", server.name,
                                   format_count(installed_count, "GPU"), requested_count),
                       "remove that host, or make gpus in [cluster] a multiple of gpus_per_node");
    }
    throw InputError(job.origins.get_location("hosts"),
                     std::format("{} is also in the hosts of {}, which leaves {} of its {}", server.name,
                                 usage.last_job_label, installed_count - usage.allocated_gpu_count,
                                 format_count(installed_count, "GPU")),
                     "assign distinct hosts to each job; to share a server, set gpus in both jobs");
  }

  const Cluster& cluster_;
  std::vector<ServerUsage> server_usage_;
};

void validate_job_copies(const JobSpec& job, std::size_t previous_job_count, std::size_t host_count) {
  if (previous_job_count + job.copy_count > kMaxTenantCount) {
    throw InputError(job.origins.get_location("copies"),
                     std::format("there are more than {} jobs", format_integer(kMaxTenantCount)),
                     "lower copies");
  }
  if (job.arrival_time + job.copy_arrival_interval * (job.copy_count - 1.0) > kMaxJobStartTime) {
    throw InputError(
        job.origins.get_location("stagger"),
        std::format("the last copy would start after more than {}", format_quantity(kMaxJobStartTime)),
        "lower stagger");
  }
  if (host_count % job.copy_count != 0) {
    throw InputError(job.origins.get_location("hosts"),
                     std::format("{} cannot be divided evenly among {} copies",
                                 format_count(static_cast<std::int64_t>(host_count), "host"), job.copy_count),
                     "list the same number of hosts for each copy; they are assigned in order");
  }
}

/// Returns copy `copy_index` of `job`. Copies of an unnamed job are numbered across all jobs, so that their
/// names are unique.
JobSpec make_job_copy(const JobSpec& job, int copy_index, std::size_t previous_job_count) {
  JobSpec job_copy = job;
  job_copy.copy_index = copy_index;
  job_copy.arrival_time += job.copy_arrival_interval * copy_index;
  if (job.copy_count > 1)
    job_copy.name = job.name.empty() ? std::format("tenant {}", previous_job_count + 1)
                                     : std::format("{} {}", job.name, copy_index + 1);
  return job_copy;
}

}  // namespace

void resolve_tenants(Scenario& scenario, Warnings& warnings) {
  const ServerNameResolver names(scenario);
  HostGpuAllocator allocator(scenario.cluster);
  for (const JobSpec& job : std::exchange(scenario.jobs, {})) {
    warn_unused_tenant_keys(job, warnings);
    const std::vector<NamedServer> servers =
        job.origins.is_user_specified("hosts") && job.find_flow_list() == nullptr
            ? names.resolve_host_list(job.hosts, job.origins.get_location("hosts"))
            : std::vector<NamedServer>();
    validate_job_copies(job, scenario.jobs.size(), servers.size());
    const std::size_t hosts_per_copy = servers.size() / job.copy_count;
    for (int copy_index = 0; copy_index < job.copy_count; ++copy_index) {
      JobSpec& job_copy = scenario.jobs.emplace_back(make_job_copy(job, copy_index, scenario.jobs.size()));
      if (hosts_per_copy > 0)
        allocator.pin_job_to_servers(job_copy,
                                     std::span(servers).subspan(copy_index * hosts_per_copy, hosts_per_copy),
                                     scenario.jobs.size());
    }
  }

  const std::vector<JobSpec>& jobs = scenario.jobs;
  const auto has_first_job_placement = [&](const JobSpec& job) {
    return job.placement && job.placement == jobs.front().placement && job.pinned_gpus.empty();
  };
  if (!jobs.empty() && std::ranges::all_of(jobs, has_first_job_placement))
    scenario.network.placement = *jobs.front().placement;
  if (!scenario.network.imported_topology && scenario.network.origins.is_user_specified("servers") &&
      std::ranges::all_of(jobs, &std::string::empty, &JobSpec::hosts)) {
    warnings.add(scenario.network.origins.get_location("servers"),
                 "servers has no effect: network.file is not set, and no job has hosts");
  }
}

void resolve_storage(Scenario& scenario, Warnings& warnings) {
  StorageSettings& storage = scenario.storage;
  if (!storage.enabled) return;
  const Origins& origins = storage.origins;
  const auto known_names =
      scenario.fabrics | std::views::transform(&Fabric::name) | std::ranges::to<std::vector>();
  const Fabric& fabric =
      scenario.fabrics[get_name_index(storage.fabric, known_names, "fabric", origins.get_location("fabric"))];
  if (fabric.cube_side) {
    throw InputError(
        origins.get_location("fabric"),
        std::format("{} connects only its own accelerators, so it cannot carry storage traffic", fabric.name),
        "name a switched fabric, such as roce");
  }
  storage.fabric = fabric.name;

  const UnusedKeyChecker warn_unused_if(origins, warnings);
  warn_unused_if(storage.checkpoint_mode == Checkpointing::None,
                 {"checkpoint_interval", "checkpoint_size", "parameter_size"}, "checkpoint is none");
  warn_unused_if(storage.checkpoint_size.has_value(), "parameter_size", "checkpoint_size replaces it");
  warn_unused_if(!scenario.network.imported_topology, "hosts",
                 "network.file is not set; use servers to set the number of storage servers");
  if (scenario.network.imported_topology && origins.is_user_specified("hosts")) {
    storage.host_nics = find_unallocated_nics(scenario, storage.hosts, origins.get_location("hosts"));
    warn_unused_if(true, "servers", "hosts lists the storage servers");
    storage.servers = static_cast<int>(storage.host_nics.size());
  }
}

}  // namespace fabricast::config
