// A validated scenario with every name resolved: the complete input of an analysis.
#pragma once

#include <cstdint>
#include <vector>

#include "scenario/cluster.hpp"
#include "scenario/cost.hpp"
#include "scenario/fabric.hpp"
#include "scenario/fault.hpp"
#include "scenario/job.hpp"
#include "scenario/nccl.hpp"
#include "scenario/network.hpp"
#include "scenario/offer.hpp"
#include "scenario/plant.hpp"
#include "scenario/storage.hpp"

namespace fabricast::inline scenario {

struct Scenario {
  Cluster cluster;
  NetworkSettings network;
  NcclSettings nccl;
  FlowSettings flow;
  CostSettings cost;
  PlantSettings plant;
  PriceSettings prices;
  std::vector<JobSpec> jobs;
  std::vector<FaultSpec> faults;
  /// Catalog fabrics in catalog order, followed by those that the scenario defines.
  std::vector<Fabric> fabrics;
  std::vector<OfferSpec> offers;
  /// Source of the scenario: its file, or the command line.
  Location location;
  StorageSettings storage;
  ReliabilitySettings reliability;
  GoalSettings goal;
  RequirementSettings requirements;
};

/// Returns each job's GPU count. The count is zero for a flow-file job, because the file specifies the hosts.
std::vector<int> compute_job_gpu_counts(const Scenario& scenario);

}  // namespace fabricast::inline scenario
