#include <gmock/gmock.h>

#include "engine/flow_test_cluster.hpp"

namespace fabricast::engine {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr workload::CommunicatorIndex kPairCommunicator(0);
constexpr workload::Semaphore kReadySemaphore(0);
constexpr Bytes kOneSecondTransferSize(50'000'000'000);

/// Returns a job with two rank groups of eight ranks, one per server, and a communicator set that pairs their
/// GPUs by rail.
workload::Job make_two_group_job(std::vector<workload::Stream> first_streams,
                                 std::vector<workload::Stream> second_streams) {
  workload::Job job;
  job.ranks_per_group = 8;
  workload::RankGroup rank_group;
  rank_group.communicator_sets.add(
      job.communicator_sets.add({workload::Communicator::make_strided(0, 8, 2), 8, 1, "pair"}));
  rank_group.role = job.programs.add({"first", std::move(first_streams)});
  job.rank_groups.push_back(rank_group);
  rank_group.role = job.programs.add({"second", std::move(second_streams)});
  job.rank_groups.push_back(rank_group);
  return job;
}

workload::op::Compute make_compute_operation(double duration_seconds) { return {seconds(duration_seconds)}; }

TEST(Driver, TransferStartsWhenBothEndpointsArrive) {
  const workload::Job job = make_two_group_job(
      {{make_compute_operation(1), workload::op::Send{kPairCommunicator, kOneSecondTransferSize}}},
      {{make_compute_operation(3), workload::op::Receive{kPairCommunicator, kOneSecondTransferSize},
        make_compute_operation(2)}});
  EXPECT_NEAR(FlowTestCluster().measure_seconds(job), 6, 1e-4);
}

TEST(Driver, StreamsOverlapAndRepeatsNest) {
  const workload::Stream compute{workload::op::Repeat{2, 3}, workload::op::Repeat{3, 2},
                                 make_compute_operation(2), workload::op::Signal{kReadySemaphore}};
  const workload::Stream send{workload::op::Repeat{6, 2}, workload::op::Wait{kReadySemaphore},
                              workload::op::Send{kPairCommunicator, kOneSecondTransferSize}};
  const workload::Job job = make_two_group_job(
      {compute, send},
      {{workload::op::Repeat{6, 1}, workload::op::Receive{kPairCommunicator, kOneSecondTransferSize}}});
  FlowTestCluster cluster;
  EXPECT_NEAR(cluster.measure_seconds(job), 6 * 2 + 1, 1e-4);
  EXPECT_DOUBLE_EQ(cluster.network_totals.payload_bytes, 6 * 8 * kOneSecondTransferSize.to_double());
  cluster.driver_options.free_communication = FreeCommunication::AcrossFabric;
  EXPECT_DOUBLE_EQ(cluster.measure_seconds(job), 12);
}

TEST(Driver, TransferSlowsComputeOnlyDuringOverlap) {
  constexpr workload::CommunicatorIndex kLocalCommunicator(1);
  const auto measure_seconds = [&](workload::CommunicatorIndex communicator, double start, double compute,
                                   bool same_stream) {
    const workload::op::Communicate communicate{
        communicator,
        Collective::SendRecv,
        kOneSecondTransferSize * (communicator == kLocalCommunicator ? 9 : 1),
        1,
        seconds(same_stream ? compute : 0),
        0.25};
    std::vector<workload::Stream> streams{{communicate}};
    if (!same_stream)
      streams.push_back({workload::op::Communicate{workload::CommunicatorIndex(2),
                                                   Collective::SendRecv,
                                                   kOneSecondTransferSize * (9 * start),
                                                   1,
                                                   {},
                                                   1e-9},
                         make_compute_operation(compute)});
    workload::Job job = make_two_group_job(streams, streams);
    for (int rank_group = 0; rank_group < 2; ++rank_group) {
      for (int local_set_index = 0; local_set_index < 2; ++local_set_index)
        job.rank_groups[rank_group].communicator_sets.add(
            job.communicator_sets.add({workload::Communicator::make_strided(8 * rank_group, 1, 8)}));
    }
    return FlowTestCluster().measure_seconds(job);
  };
  for (const workload::CommunicatorIndex communicator : {kPairCommunicator, kLocalCommunicator}) {
    for (const bool same_stream : {false, true}) {
      EXPECT_NEAR(measure_seconds(communicator, 0, 3, same_stream), 3.25, 1e-3);
      EXPECT_NEAR(measure_seconds(communicator, 0, 0.9, same_stream), 0.9 * 1.25, 1e-3);
      EXPECT_NEAR(measure_seconds(communicator, 0, 0.5, same_stream), 1, 1e-3);
    }
    EXPECT_NEAR(measure_seconds(communicator, 0.6, 3, false), 3.6 + 0.4 * 0.25, 1e-3);
  }
}

TEST(Driver, OverlappedComputeHidesCommunicationUpToItsDuration) {
  const auto measure_seconds = [](double overlapped_seconds) {
    const workload::Stream stream{workload::op::Communicate{
        kPairCommunicator, Collective::SendRecv, kOneSecondTransferSize, 2, seconds(overlapped_seconds)}};
    return FlowTestCluster().measure_seconds(make_two_group_job({stream}, {stream}));
  };
  EXPECT_NEAR(measure_seconds(0.5), 2, 1e-4);
  EXPECT_NEAR(measure_seconds(5), 5, 1e-4);
}

TEST(Driver, FoldingLocalCollectivePreservesDuration) {
  for (const Collective collective : {Collective::AllReduce, Collective::AllToAll, Collective::Reduce}) {
    workload::Job unfolded_job = workload::build_collective_job({collective, gibibytes(1)}, 8);
    unfolded_job.ranks_per_group = 4;  // two rank groups must rendezvous, so the collective is not folded
    unfolded_job.rank_groups.push_back(unfolded_job.rank_groups.front());
    FlowTestCluster cluster{.gpu_count = 8};
    EXPECT_NEAR(cluster.measure_seconds(unfolded_job) / cluster.measure_seconds(collective, gibibytes(1)), 1,
                1e-6);
  }
}

TEST(Driver, ListedCommunicatorsAreGroupedByNode) {
  FlowTestCluster cluster{.gpu_count = 16};
  workload::Job listed_job = workload::build_collective_job({Collective::AllGather, gibibytes(1)}, 16);
  listed_job.communicator_sets[workload::CommunicatorSetId(0)].communicator =
      workload::Communicator::make_from_ranks({0, 8, 1, 9, 2, 10, 3, 11, 4, 12, 5, 13, 6, 14, 7, 15});
  EXPECT_DOUBLE_EQ(cluster.measure_seconds(listed_job),
                   cluster.measure_seconds(Collective::AllGather, gibibytes(1)));
}

TEST(Driver, DeadlockErrorListsBlockedStreams) {
  const workload::Job job = make_two_group_job({{workload::op::Send{kPairCommunicator, Bytes(1000)}}},
                                               {{workload::op::Wait{kReadySemaphore}}});
  EXPECT_THAT([&] { FlowTestCluster().measure_seconds(job); },
              ThrowsMessage<StallError>(
                  AllOf(HasSubstr("rank 0 (first) waits for a send of 1 kB"), HasSubstr("1 of 2"),
                        HasSubstr("rank 8 (second) waits for another of its streams"))));
}

TEST(Driver, ReportsMismatchedCallsAndHorizonOverrun) {
  const workload::Job mismatched_job =
      make_two_group_job({{workload::op::Send{kPairCommunicator, Bytes(1)}}},
                         {{workload::op::Receive{kPairCommunicator, Bytes(2)}}});
  EXPECT_THAT([&] { FlowTestCluster().measure_seconds(mismatched_job); },
              ThrowsMessage<StallError>(HasSubstr("the rest of its pair communicator")));
  const workload::Job overlong_job =
      make_two_group_job({{workload::op::Repeat{1'000'000, 1}, make_compute_operation(1e6)}}, {});
  EXPECT_THAT([&] { FlowTestCluster().measure_seconds(overlong_job); },
              ThrowsMessage<StallError>(HasSubstr("would last more than")));
}

/// Waits one second, then launches its job twice in sequence.
class DelayedLaunchSource final : public workload::WorkSource {
 public:
  explicit DelayedLaunchSource(const workload::Job& job) : job_(job) {}
  void start(workload::WorkSubmitter& submitter) override {
    submitter.set_timer(seconds(1), workload::RequestId(0));
  }
  void on_complete(workload::RequestId request_id, workload::WorkSubmitter& submitter) override {
    if (request_id.get_index() < 2)
      submitter.launch_job(job_, 0, workload::RequestId(request_id.get_index() + 1));
  }

 private:
  const workload::Job& job_;
};

TEST(Driver, SourcesReactToTimersAndShareTheFabric) {
  const workload::Job job =
      make_two_group_job({{workload::op::Send{kPairCommunicator, kOneSecondTransferSize}}},
                         {{workload::op::Receive{kPairCommunicator, kOneSecondTransferSize}}});
  DelayedLaunchSource job_source(job);
  workload::TrafficSource competing_source(
      {{network::NicId(63), network::NicId(8), kOneSecondTransferSize * 4}});
  const auto results = FlowTestCluster().run_workload_sources(
      std::array<workload::WorkSource*, 2>{&job_source, &competing_source});
  // The four channels of `job` share the receiving NIC with the flow of `competing_source`, and get 4/5 of
  // its bandwidth.
  EXPECT_NEAR(to_seconds(results[0].finish_time.get_elapsed()), 1 + 2 * 1.25, 1e-4);
  EXPECT_NEAR(to_seconds(results[1].finish_time.get_elapsed()), 4 + 2, 1e-4);
}

}  // namespace
}  // namespace fabricast::engine
