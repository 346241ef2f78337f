// Seeded random test cases for the packet engine: any combination of mechanisms on a small network, with
// concurrent flows and collectives.
#pragma once

#include <gmock/gmock.h>

#include "engine/packet_test_cluster.hpp"

namespace fabricast::engine {

class RandomPacketCase {
 public:
  struct Result {
    std::vector<Time> finish_times;
    std::vector<Duration> flow_durations;
    NetworkTotals totals;

    bool operator==(const Result&) const = default;
  };

  /// Generates case `case_index`. Pass --gtest_random_seed=N to generate different cases.
  explicit RandomPacketCase(int case_index) : random_(GTEST_FLAG_GET(random_seed), "case", case_index) {
    cluster.seed = random_.generate_uint64();
    randomize_fabric();
    randomize_network();
    if (sample_bernoulli_one_in(2)) randomize_collective();
    if (!job_ || sample_bernoulli_one_in(3)) randomize_flows();
    description += " (case " + std::to_string(case_index) + ")";
  }

  Result run_simulation(const PacketTestCluster::EngineFactory& engine_factory = {}) {
    workload::FlowListSource flow_source(flow_list);
    std::optional<workload::SingleJobSource> launch;
    std::vector<workload::WorkSource*> sources{&flow_source};
    if (job_) sources.push_back(&launch.emplace(*job_, 0));
    Result case_result;
    for (const SourceResult& result : cluster.run_workload_sources(sources, engine_factory))
      case_result.finish_times.push_back(result.finish_time);
    case_result.flow_durations = flow_source.get_flow_completion_times();
    case_result.totals = cluster.network_totals;
    return case_result;
  }

  bool has_collective() const { return job_.has_value(); }
  bool can_drop_packets() const {
    const Fabric& fabric = cluster.fabric;
    return fabric.flow_control == FlowControl::None || !fabric.classes.lossy_classes.empty() ||
           fabric.switch_settings.pfc_watchdog_timeout ||
           (cluster.loss_rate > 0 && !fabric.switch_settings.link_retry);
  }

  PacketTestCluster cluster;
  FlowList flow_list;
  std::string description;

 private:
  bool sample_bernoulli_one_in(int count) { return random_.sample_index(count) == 0; }
  template <class Item>
  Item sample_item(std::initializer_list<Item> items) {
    return items.begin()[random_.sample_index(static_cast<int>(items.size()))];
  }
  void set_random_keys(std::initializer_list<const char*> alternatives) {
    const std::string_view keys = sample_item(alternatives);
    cluster.apply_fabric_keys(keys);
    if (!keys.empty()) (description += keys) += ' ';
  }
  /// Samples a size of at most `max_size` from a log-uniform distribution.
  Bytes sample_size(Bytes max_size) {
    return Bytes::from_double(std::pow(max_size.to_double(), 1 - 0.9 * random_.sample_uniform()));
  }

  void randomize_fabric() {
    set_random_keys({"flow_control=credit", "flow_control=credit lane_buffer=20kB", "flow_control=pfc",
                     "flow_control=pfc pause_above=10kB",
                     "flow_control=pfc switch_buffer=500kB buffer_cell=192B",
                     "flow_control=pfc pause_above=10kB pfc_watchdog=5us",
                     "flow_control=none queue_limit=30kB", "flow_control=none trimming=true queue_limit=20kB",
                     "flow_control=none trimming=true switch_buffer=300kB"});
    set_random_keys({"load_balancing=static", "load_balancing=ecmp", "load_balancing=ecmp qps=3",
                     "load_balancing=flowlet flowlet_gap=1us qps=2", "load_balancing=adaptive",
                     "load_balancing=adaptive reorder_limit=4096", "load_balancing=spray reorder_limit=8",
                     "load_balancing=spray spraying=reps",
                     "load_balancing=spray spraying=oblivious entropies=256",
                     "load_balancing=spray spraying=bitmap entropies=3"});
    set_random_keys({"", "", "congestion_control=nscc", "congestion_control=nscc nscc_window=0.1",
                     "congestion_control=becn", "congestion_control=dcqcn dcqcn_least_rate=1Gb/s",
                     "congestion_control=dcqcn dcqcn_variant=paper dcqcn_window=40kB ecn_min=5kB"});
    set_random_keys({"recovery=go-back-n", "recovery=selective"});
    set_random_keys({"timeout=100ms", "timeout=200us", "timeout=30us"});
    set_random_keys(
        {"", "header=82B first_header=16B last_header=4B padding=4B ack_size=86B", "mtu=1024B header=26B"});
    set_random_keys({"", "cut_through=false", "nic_latency=2.35us hop_latency=0.45us"});
    set_random_keys(
        {"", "ack_class=6 strict_classes=6", "notice_class=7 ack_class=5 lossy_classes=5,7",
         "scheduler=lane-tables strict_classes=1 strict_limit=8kB class_weights=4,64,200,1,1,1,1,1"});
    set_random_keys({"", "", "", "receiver_credits=true"});
    set_random_keys({"", "", "link_retry=true"});
    set_random_keys({"", "", "ack_interval=1B", "ack_interval=100kB"});
    set_random_keys({"", "", "messages_per_second=2e6"});
    cluster.loss_rate = sample_item({0.0, 0.0, 0.002, 0.03});
    description += "loss " + std::to_string(cluster.loss_rate);
  }

  void randomize_network() {
    cluster.cable_delay = nanoseconds(sample_item({0, 0, 137, 5000}));
    if (sample_bernoulli_one_in(5)) {
      cluster.topology_description =
          make_switch_graph({0, 0, 0, 1, 1, 2, 2, 2}, {{0, 3}, {0, 4}, {1, 3}, {1, 4}, {2, 3}, {2, 4}});
      for (Cable& cable : cluster.topology_description->cables) {
        cable.rate = gigabits_per_second(sample_item({100, 400, 800}));
        cable.delay = nanoseconds(300 + random_.sample_index(1500));
      }
      cluster.gpu_count = cluster.topology_description->host_count;
      return;
    }
    Server& server = cluster.server;
    server.gpus_per_node = sample_item({1, 1, 2, 4});
    server.scaleup_domain = server.gpus_per_node * sample_item({1, 1, 1, 2});
    server.nics_per_node = std::max(1, server.gpus_per_node * sample_item({1, 2, 2, 2, 4}) / 2);
    cluster.gpu_count =
        server.scaleup_domain * (2 + random_.sample_index(std::max(2, 10 / server.scaleup_domain)));
    cluster.radix = sample_item({4, 8, 16});
    cluster.topology_kind = sample_item({TopologyKind::FatTree, TopologyKind::Rail});
    cluster.oversubscription = sample_item({1, 1, 3});
    cluster.placement_kind = sample_item({PlacementKind::Packed, PlacementKind::Scattered});
  }

  void randomize_flows() {
    const int nic_count = cluster.gpu_count / cluster.server.gpus_per_node * cluster.server.nics_per_node;
    const bool is_incast = sample_bernoulli_one_in(2);
    for (int remaining_count = 2 + random_.sample_index(16); remaining_count > 0; --remaining_count) {
      FlowListEntry flow{.destination_host = is_incast ? 0 : random_.sample_index(nic_count),
                         .priority = sample_item({-1, -1, 1, 2})};
      flow.source_host = (flow.destination_host + 1 + random_.sample_index(nic_count - 1)) % nic_count;
      flow.size =
          sample_bernoulli_one_in(2) ? sample_size(Bytes(100'000)) : Bytes(1 + random_.sample_index(600'000));
      if (sample_bernoulli_one_in(3)) flow.start_time = Duration(random_.sample_index(20'000'000));
      if (!flow_list.flows.empty() && sample_bernoulli_one_in(4))
        flow.start_trigger = flow_list.flows.back().end_trigger = flow_list.triggers.add({});
      flow_list.flows.push_back(flow);
    }
  }

  void randomize_collective() {
    using enum Collective;
    NcclSettings& nccl = cluster.nccl;
    const Algorithm algorithm =
        sample_item({Algorithm::Ring, Algorithm::Tree, Algorithm::NvlsTree, Algorithm::Pat, Algorithm::Nvls,
                     Algorithm::CollNetDirect, Algorithm::CollNetChain, Algorithm::P2p, Algorithm::P2p});
    Collective collective = AllReduce;
    if (algorithm == Algorithm::Ring) collective = sample_item({AllReduce, AllGather, Broadcast, Reduce});
    if (algorithm == Algorithm::Pat) collective = sample_item({AllGather, ReduceScatter});
    if (algorithm == Algorithm::P2p) collective = sample_item({AllToAll, SendRecv});
    if (algorithm == Algorithm::Nvls || algorithm == Algorithm::CollNetDirect)
      collective = sample_item({AllReduce, AllGather, ReduceScatter});
    cluster.fabric.in_switch_reduction = true;
    nccl.algo = {algorithm};
    nccl.buffsize = sample_item({kibibytes(64), mebibytes(4)});
    nccl.p2p_net_chunksize = sample_item({kibibytes(4), kibibytes(128)});
    nccl.max_nchannels = sample_item({2, 4});
    nccl.ib_split_data_on_qps = sample_bernoulli_one_in(3);
    if (sample_bernoulli_one_in(2)) {
      cluster.library.launch_latency = microseconds(3);
      cluster.library.local_hop_latency =
          cluster.library.network_hop_latency = {microseconds(0.3), microseconds(0.5), microseconds(1)};
      cluster.library.channel_rate = gigabytes_per_second(30);
      cluster.library.nic_efficiency = 0.9;
    }
    const Bytes size = sample_bernoulli_one_in(2)
                           ? sample_size(Bytes(100'000))
                           : Bytes(1 + random_.sample_index(4'000'000 / cluster.gpu_count));
    if (!can_plan_collective(collective, size)) nccl.algo = {Algorithm::Ring};
    job_ = workload::build_collective_job({collective, size}, cluster.gpu_count);
    workload::Stream& stream = job_->programs[job_->rank_groups.front().role].streams.front();
    std::get<workload::op::Communicate>(stream.front()).repeat_count = sample_item({1, 1, 2});
    cluster.source_traffic_classes = {-1, sample_item({-1, 2})};
    description +=
        " " + std::string(get_enum_name(nccl.algo.front())) + " " + std::string(get_enum_name(collective));
  }

  bool can_plan_collective(Collective collective, Bytes size) const {
    const network::RankPlacement placement(cluster.server, cluster.gpu_count, PlacementKind::Packed, 1);
    try {
      workload::CollectivePlanner({cluster.server, cluster.library, cluster.nccl, true})
          .plan_collective(collective, size,
                           workload::GpuGroup(placement, make_strided_gpus(cluster.gpu_count)).get_shape());
      return true;
    } catch (const InputError&) {
      return false;
    }
  }

  Random random_;
  std::optional<workload::Job> job_;
};

}  // namespace fabricast::engine
