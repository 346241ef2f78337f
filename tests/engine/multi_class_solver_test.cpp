// Tests traffic classes in the flow engine against closed forms, and against fairness conditions on random
// networks.
#include "engine/flow/multi_class_solver.hpp"

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <map>
#include <numeric>

#include "base/random.hpp"
#include "engine/flow/flow_scheduler.hpp"

namespace fabricast::engine {
namespace {

using testing::DoubleNear;
using testing::Pointwise;

ClassBandwidthAllocator make_class_allocator(TrafficClasses classes) {
  Fabric fabric;
  fabric.classes = std::move(classes);
  return ClassBandwidthAllocator(fabric);
}

TEST(ClassBandwidthAllocator, AllocatesByWeightAndRedistributesUnusedBandwidth) {
  const ClassBandwidthAllocator allocator = make_class_allocator({.weights = {30, 10, 60, 1, 1, 1, 1, 1}});
  EXPECT_THAT(allocator.allocate_bandwidth(100, {500, 500, 500}),
              Pointwise(DoubleNear(1e-9), PerClassValues{30, 10, 60}));
  EXPECT_THAT(allocator.allocate_bandwidth(100, {500, 500, 20}),
              Pointwise(DoubleNear(1e-9), PerClassValues{60, 20, 20}));
}

TEST(ClassBandwidthAllocator, PrioritizesStrictClassesUpToStrictLimit) {
  EXPECT_THAT(make_class_allocator({.strict_classes = {1}}).allocate_bandwidth(100, {500, 70}),
              Pointwise(DoubleNear(1e-9), PerClassValues{30, 70}));
  EXPECT_THAT(make_class_allocator({.strict_classes = {1}}).allocate_bandwidth(100, {500, 500}),
              Pointwise(DoubleNear(0.01), PerClassValues{0, 100}));
  EXPECT_THAT(make_class_allocator({.strict_classes = {1}, .strict_limit = kibibytes(12)})
                  .allocate_bandwidth(100, {500, 500}),
              Pointwise(DoubleNear(1e-9), PerClassValues{25, 75}));
}

TEST(ClassBandwidthAllocator, LaneTablesRoundQuantumUpToFullPackets) {
  const TrafficClasses classes{.weights = {1, 65, 1, 1, 1, 1, 1, 1}, .scheduler = SchedulerKind::LaneTables};
  EXPECT_THAT(make_class_allocator(classes).allocate_bandwidth(90, {500, 500}),
              Pointwise(DoubleNear(1e-9), PerClassValues{30, 60}));
}

TEST(MultiClassSolver, StarvedFlowResumesAfterStrictPriorityFlowEnds) {
  FlowResourceGraph graph(std::array{Rate(1e9)});
  FlowScheduler scheduler(graph, 0.005, nullptr, {.first_intra_server_index = 1});
  scheduler.set_class_allocator(make_class_allocator({.strict_classes = {1}}));
  const RouteId route = graph.add_route({{ResourceId(0), 1}});
  std::vector<TransferId> completed;
  scheduler.start_flow({.route = route, .work_bytes = 2e6}, TransferId(0));
  scheduler.advance_time(Time(seconds(1e-3)), completed);
  scheduler.start_flow({.route = route, .work_bytes = 3e6, .traffic_class = 1}, TransferId(1));
  EXPECT_NEAR(to_seconds(scheduler.advance_time(Time::infinity(), completed).get_elapsed()), 4e-3, 2e-5);
  EXPECT_NEAR(to_seconds(scheduler.advance_time(Time::infinity(), completed).get_elapsed()), 5e-3, 2e-5);
  EXPECT_THAT(completed, testing::ElementsAre(TransferId(1), TransferId(0)));
}

/// Adds and removes flows on random links, and checks the solved rates against the definition of fairness.
class RandomMultiClassNetwork {
 public:
  struct Params {
    int link_count = 8;
    /// Maximum number of links per flow.
    int max_hop_count = 3;
    double tolerance = 0;
    TrafficClasses classes{.strict_classes = {2}, .weights = {10, 30, 20, 5, 1, 1, 1, 1}};
  };

  RandomMultiClassNetwork(std::uint64_t seed, const Params& params)
      : params_(params),
        random_(seed, "classes"),
        allocator_(make_class_allocator(params.classes)),
        graph_(std::vector(params.link_count, Rate(kLinkCapacityBytesPerSecond))),
        solver_(graph_, allocator_, params.tolerance, params.link_count) {}

  void apply_random_change() {
    std::vector<ActiveFlowId> due_flows;
    if (!active_flows_.empty() && random_.sample_index(3) == 0) {
      const auto departing_flow =
          std::next(active_flows_.begin(), random_.sample_index(static_cast<int>(active_flows_.size())));
      solver_.collect_unblocked_flows(departing_flow->first, due_flows);
      graph_.remove_flow(departing_flow->first);
      active_flows_.erase(departing_flow);
    } else {
      TestFlow test_flow{random_.sample_index(4)};
      for (int hop = random_.sample_index(params_.max_hop_count); hop >= 0; --hop)
        test_flow.link_weights[random_.sample_index(params_.link_count)] += 1;
      std::vector<ResourceLoad> loads;
      loads.reserve(test_flow.link_weights.size());
      for (const auto& [link, weight] : test_flow.link_weights) loads.push_back({ResourceId(link), weight});
      const RouteId route = graph_.add_route(loads);
      const ActiveFlowId id =
          graph_.add_flow(route, graph_.get_uncontended_rate(route) / (1 + random_.sample_index(5)));
      active_flows_[id] = test_flow;
      if (!solver_.admit_flow(id, test_flow.traffic_class)) due_flows.push_back(id);
    }
    std::vector<ActiveFlowId> unblocked_flows;
    for (int iteration = 0; iteration < 5 && !due_flows.empty(); ++iteration) {
      solver_.solve_rates(due_flows, unblocked_flows);
      due_flows = std::exchange(unblocked_flows, {});
    }
  }

  bool has_overloaded_link() const {
    for (int link = 0; link < params_.link_count; ++link) {
      const PerClassValues loads = compute_class_loads(link);
      if (std::reduce(loads.begin(), loads.end()) > kLinkCapacityBytesPerSecond * (1 + 1e-6)) return true;
    }
    return false;
  }

  /// Returns the fraction of flows whose rate could be multiplied by `rate_factor` without violating
  /// fairness.
  double compute_underallocated_fraction(double rate_factor) const {
    const auto can_increase_rate = [&](const auto& flow) {
      const double increased_rate =
          graph_.get_rate(flow.first) * rate_factor + kLinkCapacityBytesPerSecond * 1e-6;
      return increased_rate < graph_.get_peak_rate(flow.first) &&
             std::ranges::all_of(
                 flow.second.link_weights,
                 [&](const auto& link) { return is_rate_feasible(link.first, flow.first, increased_rate); });
    };
    return static_cast<double>(std::ranges::count_if(active_flows_, can_increase_rate)) /
           std::max(1.0, static_cast<double>(active_flows_.size()));
  }

 private:
  struct TestFlow {
    int traffic_class = 0;
    std::map<int, float> link_weights;
  };
  static constexpr double kLinkCapacityBytesPerSecond = 1e9;

  PerClassValues compute_class_loads(int link) const {
    PerClassValues loads{};
    for (const auto& [id, test_flow] : active_flows_) {
      if (test_flow.link_weights.contains(link))
        loads[test_flow.traffic_class] += test_flow.link_weights.at(link) * graph_.get_rate(id);
    }
    return loads;
  }

  /// Returns whether the class's allocation on `link` admits flow `id` at `rate`, if faster flows of that
  /// class are reduced to `rate`.
  bool is_rate_feasible(int link, ActiveFlowId id, double rate) const {
    const int flow_class = active_flows_.at(id).traffic_class;
    double required_rate = 0;
    for (const auto& [other, test_flow] : active_flows_) {
      if (test_flow.traffic_class == flow_class && test_flow.link_weights.contains(link))
        required_rate +=
            test_flow.link_weights.at(link) * (other == id ? rate : std::min(rate, graph_.get_rate(other)));
    }
    PerClassValues saturated_demands = compute_class_loads(link);
    saturated_demands[flow_class] = kLinkCapacityBytesPerSecond;
    return required_rate <=
           allocator_.allocate_bandwidth(kLinkCapacityBytesPerSecond, saturated_demands)[flow_class];
  }

  Params params_;
  Random random_;
  ClassBandwidthAllocator allocator_;
  FlowResourceGraph graph_;
  MultiClassSolver solver_;
  std::map<ActiveFlowId, TestFlow> active_flows_;
};

RC_GTEST_PROP(MultiClassSolver, RespectsCapacityAndGivesEveryFlowAFairBottleneck, (std::uint64_t seed)) {
  RandomMultiClassNetwork network(seed, {});
  for (int step = 0; step < 60; ++step) {
    network.apply_random_change();
    RC_ASSERT(!network.has_overloaded_link());
    RC_ASSERT(network.compute_underallocated_fraction(1.01) == 0.0);
  }
}

// `max_hop_count` = 80 on 60 links models scattered jobs, whose transfers each cross most of the spines.
TEST(MultiClassSolver, ConvergesWhenFlowsShareManyLinks) {
  for (int seed = 0; seed < 3; ++seed) {
    RandomMultiClassNetwork network(
        seed, {.link_count = 60, .max_hop_count = 80, .tolerance = 0.005, .classes = {}});
    for (int step = 0; step < 80; ++step) network.apply_random_change();
    EXPECT_FALSE(network.has_overloaded_link());
    EXPECT_LT(network.compute_underallocated_fraction(1.05), 0.1);
  }
}

}  // namespace
}  // namespace fabricast::engine
