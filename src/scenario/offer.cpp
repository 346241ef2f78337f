#include "scenario/offer.hpp"

#include "scenario/cluster.hpp"

namespace fabricast::inline scenario {
namespace {

void declare_network_overrides(Params& params, NetworkOverrides& network) {
  params.add("topology", network.topology, "Overrides network.topology");
  params.add("oversubscription", network.oversubscription, "Overrides network.oversubscription", {1, 64});
  params.add("storage", network.storage, "Overrides storage.network");
  params.add("planes", network.planes, "Overrides network.planes", {1, 16});
  params.add("nic", network.nic_name, "NIC part that replaces the fabric's NIC");
  params.add("switch", network.switch_name, "Switch part that replaces the fabric's switch");
  declare_params(params, network.quote);
}

}  // namespace

void declare_params(Params& params, PoolSpec& pool) {
  params.add_required("fabric", pool.network.fabric, "Fabric that connects this pool's GPUs");
  params.add_required("jobs", pool.job_names, "Jobs that run in this pool, by name or 1-based number");
  params.add("gpus", pool.gpus,
             "Number of GPUs in this pool; default: the total of its jobs, rounded up to complete servers",
             {1, kMaxGpus});
  declare_network_overrides(params, pool.network);
}

void declare_params(Params& params, OfferSpec& offer) {
  params.add("fabric", offer.network.fabric, "Fabric that connects the GPUs outside any pool");
  declare_network_overrides(params, offer.network);
  params.add("pools", offer.pool_names,
             "Names of [pool.NAME] entries: partitions of the cluster that have their own network");
  params.add(
      "delivery_days", offer.delivery_days,
      "Lead time from the purchase order until jobs can run, in days; it delays the training run in [goal]",
      {0, 3650});
  params.add("meets", offer.supported_capabilities,
             "Requirements that the vendor commits to, overriding the fabric's entry");
  params.add("lacks", offer.missing_capabilities,
             "Requirements that this offer fails, overriding the fabric's entry");
}

}  // namespace fabricast::inline scenario
