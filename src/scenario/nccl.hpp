// The [nccl] section: the NCCL_* environment variables that affect traffic, under their NCCL names.
#pragma once

#include <optional>
#include <vector>

#include "base/enum_names.hpp"
#include "scenario/param.hpp"

namespace fabricast::inline scenario {

enum class Collective {
  AllReduce,
  AllGather,
  ReduceScatter,
  AllToAll,
  Broadcast,
  Reduce,
  SendRecv,
  Dispatch,
  Combine
};
constexpr auto get_enum_names(Collective /*unused*/) {
  using enum Collective;
  return make_enum_names<Collective>({{AllReduce, "all_reduce"},
                                      {AllGather, "all_gather"},
                                      {ReduceScatter, "reduce_scatter"},
                                      {AllToAll, "alltoall"},
                                      {Broadcast, "broadcast"},
                                      {Reduce, "reduce"},
                                      {SendRecv, "sendrecv"},
                                      {Dispatch, "dispatch"},
                                      {Combine, "combine"}});
}
/// True for MoE dispatch and combine, which are not NCCL collectives and require a TokenRouting.
constexpr bool is_token_routing(Collective collective) {
  return collective == Collective::Dispatch || collective == Collective::Combine;
}

enum class Algorithm { Ring, Tree, Nvls, NvlsTree, Pat, CollNetDirect, CollNetChain, P2p, ByAxis };
constexpr auto get_enum_names(Algorithm /*unused*/) {
  using enum Algorithm;
  return make_enum_names<Algorithm>({{Ring, "Ring"},
                                     {Tree, "Tree"},
                                     {Nvls, "NVLS"},
                                     {NvlsTree, "NVLSTree"},
                                     {Pat, "PAT"},
                                     {CollNetDirect, "CollNetDirect"},
                                     {CollNetChain, "CollNetChain"},
                                     {P2p, "P2P"},
                                     {ByAxis, "ByAxis"}});
}

enum class Protocol { LL, LL128, Simple };
constexpr auto get_enum_names(Protocol /*unused*/) {
  using enum Protocol;
  return make_enum_names<Protocol>({{LL, "LL"}, {LL128, "LL128"}, {Simple, "Simple"}});
}

constexpr int kMaxChannels = 64;

struct NcclSettings {
  std::vector<Algorithm> algo;
  std::vector<Protocol> proto;
  int min_nchannels = 1;
  int max_nchannels = kMaxChannels;
  std::optional<int> nchannels_per_net_peer;
  Bytes buffsize = mebibytes(4);
  std::optional<Bytes> p2p_net_chunksize;
  std::optional<int> ib_qps_per_connection;
  bool ib_split_data_on_qps = false;
  int cross_nic = 2;
  bool pxn_disable = false;
  bool nvls_enable = true;
  std::optional<bool> collnet_enable;
  std::optional<bool> pat_enable;
  Origins origins;
};
void declare_params(Params& params, NcclSettings& nccl);

}  // namespace fabricast::inline scenario
