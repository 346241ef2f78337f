// The [storage] section: checkpoint and training-data traffic, and the network that carries it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/enum_names.hpp"
#include "scenario/param.hpp"

namespace fabricast::inline scenario {

enum class StorageNetwork { Separate, Compute };
constexpr auto get_enum_names(StorageNetwork /*unused*/) {
  using enum StorageNetwork;
  return make_enum_names<StorageNetwork>({{Separate, "separate"}, {Compute, "compute"}});
}

enum class Checkpointing { Blocking, Asynchronous, None };
constexpr auto get_enum_names(Checkpointing /*unused*/) {
  using enum Checkpointing;
  return make_enum_names<Checkpointing>(
      {{Blocking, "blocking"}, {Asynchronous, "asynchronous"}, {None, "none"}});
}

struct StorageSettings {
  StorageNetwork network = StorageNetwork::Separate;
  std::optional<int> servers;
  int ports_per_server = 2;
  Rate server_rate = gigabytes_per_second(50);

  std::optional<int> traffic_class;
  std::string hosts;

  std::string fabric = "roce";
  int nics_per_node = 1;
  Rate nic_rate = gigabits_per_second(200);
  std::vector<double> oversubscription{1};

  Checkpointing checkpoint_mode = Checkpointing::Blocking;
  Duration checkpoint_interval = seconds(1800);
  std::optional<Bytes> checkpoint_size;
  Bytes bytes_per_parameter{14};
  Bytes bytes_per_token{4};
  Origins origins;

  /// False if the scenario has no [storage] section.
  bool enabled = false;
  /// NICs of each server in `hosts`, as host indices of the topology file.
  std::vector<std::vector<int>> host_nics;
};
void declare_params(Params& params, StorageSettings& storage);

}  // namespace fabricast::inline scenario
