// GPU, server and cluster specifications.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/enum_names.hpp"
#include "scenario/collective_library.hpp"
#include "scenario/param.hpp"

namespace fabricast::inline scenario {

constexpr int kMaxGpus = 1 << 20;

struct Gpu : CatalogEntry {
  FlopRate bf16_peak_flop_rate;
  std::optional<FlopRate> fp8_peak_flop_rate;
  FlopRate bf16_matmul_flop_rate;
  std::optional<FlopRate> fp8_matmul_flop_rate;
  Bytes memory_capacity;
  Rate memory_rate;
  std::string default_server_name;
  std::string library_name;
  Usd hourly_cost;
  std::optional<Usd> hourly_cost_high;
  std::vector<std::string> supported_fabric_names;
  std::optional<Usd> hourly_rent;
  std::optional<Usd> hourly_rent_high;
};
void declare_params(Params& params, Gpu& gpu);

enum class ScaleUp { Switched, Mesh, Pcie };
constexpr auto get_enum_names(ScaleUp /*unused*/) {
  using enum ScaleUp;
  return make_enum_names<ScaleUp>({{Switched, "switched"}, {Mesh, "mesh"}, {Pcie, "pcie"}});
}

struct Server : CatalogEntry {
  int gpus_per_node = 8;
  int scaleup_domain = 8;
  ScaleUp scaleup = ScaleUp::Switched;
  Rate scaleup_rate;
  int nics_per_node = 8;
  Rate nic_rate;
  Rate pcie_rate;
  Rate host_staging_rate;
  bool gpudirect = true;
  Watts power_per_gpu{1250};
  double rack_units_per_gpu = 1;
  int nics_per_cage = 1;
};
void declare_params(Params& params, Server& server);

/// The [cluster] section: cluster keys, server key overrides, and the resolved catalog entries.
struct Cluster {
  std::string gpu_name;
  int gpus = 0;
  std::string server_name;
  Origins origins;

  Gpu gpu;
  Server server;
  CollectiveLibraryParams library;
  /// True if the cluster is defined only by the hosts of a topology file. A placeholder GPU then supplies the
  /// library parameters.
  bool has_only_hosts = false;

  int get_node_count() const { return divide_round_up(gpus, server.gpus_per_node); }
  int get_nic_count() const { return get_node_count() * server.nics_per_node; }
  int get_domain_count() const { return divide_round_up(gpus, server.scaleup_domain); }
};
void declare_params(Params& params, Cluster& cluster);

}  // namespace fabricast::inline scenario
