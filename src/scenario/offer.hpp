// The [offer.NAME] and [pool.NAME] sections: named designs that `compare` ranks alongside catalog fabrics.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "scenario/fabric.hpp"
#include "scenario/quote.hpp"
#include "scenario/storage.hpp"

namespace fabricast::inline scenario {

/// Network settings of an offer or pool. Unset fields inherit the scenario's values.
struct NetworkOverrides {
  std::string fabric;
  std::optional<TopologyKind> topology;
  std::optional<std::vector<double>> oversubscription;
  std::optional<StorageNetwork> storage;
  std::optional<int> planes;
  std::string nic_name;
  std::string switch_name;
  Quote quote;
};

/// A partition of the cluster's GPUs that has a separate network and runs only the jobs in `job_names`.
struct PoolSpec : CatalogEntry {
  NetworkOverrides network;
  std::vector<std::string> job_names;
  std::optional<int> gpus;

  /// Indices into Scenario::jobs for `job_names`, ascending.
  std::vector<std::size_t> job_indices;
  /// The fabric that `network` names, with its NIC and switch overrides applied.
  std::shared_ptr<const Fabric> fabric;
};
void declare_params(Params& params, PoolSpec& pool);

struct OfferSpec : CatalogEntry {
  NetworkOverrides network;
  std::vector<std::string> pool_names;
  double delivery_days = 0;
  std::vector<Capability> supported_capabilities;
  std::vector<Capability> missing_capabilities;

  /// The entries for `pool_names`, followed by an unnamed pool on `network` if any job remains unassigned.
  std::vector<PoolSpec> pools;
};
void declare_params(Params& params, OfferSpec& offer);

}  // namespace fabricast::inline scenario
