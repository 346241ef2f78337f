// Tests MaxMinSolver and FlowScheduler against a reference max-min implementation on random networks.
#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <map>

#include "base/random.hpp"
#include "engine/flow/flow_scheduler.hpp"

namespace fabricast::engine {
namespace {

struct FlowDemand {
  std::vector<ResourceLoad> loads;
  double work_bytes = 0;
  double peak_rate = 0;
  double start_seconds = 0;
};

struct SharingProblem {
  std::vector<Rate> capacities;
  std::vector<FlowDemand> demands;
};

SharingProblem make_random_problem(std::uint64_t seed) {
  Random random(seed, "puzzle");
  SharingProblem problem;
  problem.capacities.resize(1 + random.sample_index(30));
  for (Rate& capacity : problem.capacities) capacity = Rate(1e9 * (1 + random.sample_index(4)));
  problem.demands.resize(1 + random.sample_index(40));
  for (FlowDemand& demand : problem.demands) {
    std::map<int, float> weights;
    for (int hop = random.sample_index(4); hop >= 0; --hop) {
      weights[random.sample_index(static_cast<int>(problem.capacities.size()))] +=
          static_cast<float>(1 + random.sample_index(2));
    }
    for (const auto& [resource, weight] : weights) demand.loads.push_back({ResourceId(resource), weight});
    demand.work_bytes = 1e6 * (1 + random.sample_index(8));
    demand.peak_rate = random.sample_index(3) == 0 ? 1e8 * (1 + random.sample_index(10)) : 1e12;
    demand.start_seconds = 1e-3 * random.sample_index(12);
  }
  std::ranges::stable_sort(problem.demands, {}, &FlowDemand::start_seconds);
  return problem;
}

/// Returns the max-min rates of `unfrozen_flows`, computed by non-incremental progressive filling.
std::map<int, double> compute_reference_rates(const SharingProblem& problem,
                                              std::vector<int> unfrozen_flows) {
  std::map<int, double> rates;
  std::vector<Rate> spare_capacities = problem.capacities;
  while (!unfrozen_flows.empty()) {
    std::vector<double> weights(spare_capacities.size());
    for (const int id : unfrozen_flows) {
      for (const ResourceLoad& load : problem.demands[id].loads)
        weights[load.resource.get_index()] += load.weight;
    }
    const auto compute_rate_limit = [&](int id) {
      double rate = problem.demands[id].peak_rate;
      for (const ResourceLoad& load : problem.demands[id].loads) {
        rate = std::min(
            rate, spare_capacities[load.resource.get_index()].count() / weights[load.resource.get_index()]);
      }
      return rate;
    };
    const int slowest_flow = *std::ranges::min_element(unfrozen_flows, {}, compute_rate_limit);
    rates[slowest_flow] = compute_rate_limit(slowest_flow);
    for (const ResourceLoad& load : problem.demands[slowest_flow].loads)
      spare_capacities[load.resource.get_index()] -= Rate(load.weight * rates[slowest_flow]);
    std::erase(unfrozen_flows, slowest_flow);
  }
  return rates;
}

std::vector<double> compute_reference_end_times(const SharingProblem& problem) {
  std::vector<double> end_times(problem.demands.size());
  std::map<int, double> remaining_bytes;
  std::size_t next_flow = 0;
  for (double now = 0; next_flow < end_times.size() || !remaining_bytes.empty();) {
    std::vector<int> active;
    active.reserve(remaining_bytes.size());
    for (const auto& entry : remaining_bytes) active.push_back(entry.first);
    const auto rates = compute_reference_rates(problem, active);
    double end_seconds = next_flow < end_times.size() ? problem.demands[next_flow].start_seconds : 1e9;
    for (const int id : active) end_seconds = std::min(end_seconds, now + remaining_bytes[id] / rates.at(id));
    for (const int id : active) {
      remaining_bytes[id] -= rates.at(id) * (end_seconds - now);
      end_times[id] = end_seconds;
      if (remaining_bytes[id] < 1e-3) remaining_bytes.erase(id);
    }
    for (now = end_seconds; next_flow < end_times.size() && problem.demands[next_flow].start_seconds <= now;
         ++next_flow) {
      remaining_bytes[static_cast<int>(next_flow)] = problem.demands[next_flow].work_bytes;
    }
  }
  return end_times;
}

std::vector<double> simulate_end_times(const SharingProblem& problem, double tolerance) {
  FlowResourceGraph graph(problem.capacities);
  FlowScheduler scheduler(graph, tolerance);
  std::vector<double> end_times(problem.demands.size(), -1);
  const auto run_until = [&](Time time_limit) {
    for (Time now = scheduler.get_time(); now < time_limit;) {
      std::vector<TransferId> completed;
      const Time previous_time = std::exchange(now, scheduler.advance_time(time_limit, completed));
      RC_ASSERT(now >= previous_time);
      for (const TransferId id : completed) end_times[id.get_index()] = to_seconds(now.get_elapsed());
    }
  };
  for (std::size_t id = 0; id < end_times.size(); ++id) {
    const FlowDemand& demand = problem.demands[id];
    run_until(Time(seconds(demand.start_seconds)));
    scheduler.start_flow(
        {graph.add_route(demand.loads), demand.work_bytes, seconds(demand.work_bytes / demand.peak_rate)},
        TransferId(id));
  }
  run_until(Time::infinity());
  return end_times;
}

RC_GTEST_PROP(FlowScheduler, MatchesReferenceMaxMinAtZeroTolerance, (std::uint64_t seed)) {
  const SharingProblem problem = make_random_problem(seed);
  const std::vector<double> expected = compute_reference_end_times(problem);
  const std::vector<double> end_times = simulate_end_times(problem, 0);
  for (std::size_t id = 0; id < end_times.size(); ++id)
    RC_ASSERT(std::abs(end_times[id] / expected[id] - 1) < 1e-6);
}

RC_GTEST_PROP(FlowScheduler, MakespanErrorIsWithinTwiceTheTolerance, (std::uint64_t seed)) {
  const SharingProblem problem = make_random_problem(seed);
  const double last_end_time = std::ranges::max(simulate_end_times(problem, 0.02));
  RC_ASSERT(std::abs(last_end_time / std::ranges::max(compute_reference_end_times(problem)) - 1) < 0.04);
}

RC_GTEST_PROP(FlowScheduler, NoLinkExceedsItsCapacity, (std::uint64_t seed)) {
  const SharingProblem problem = make_random_problem(seed);
  const double tolerance = *rc::gen::element(0.0, 0.02);
  const std::vector<double> end_times = simulate_end_times(problem, tolerance);
  for (const double end_seconds : end_times) {
    std::vector<double> delivered(problem.capacities.size());
    for (std::size_t id = 0; id < end_times.size(); ++id) {
      if (end_times[id] > end_seconds) continue;
      for (const ResourceLoad& load : problem.demands[id].loads)
        delivered[load.resource.get_index()] += load.weight * problem.demands[id].work_bytes;
    }
    for (std::size_t i = 0; i < delivered.size(); ++i) {
      RC_ASSERT(delivered[i] <= problem.capacities[i].count() * end_seconds * (1 + tolerance + 1e-6));
    }
  }
}

TEST(FlowScheduler, TerminatesOnDenseNetworkWithLargeTolerance) {
  for (int seed = 0; seed < 10; ++seed) {
    Random random(seed, "dense");
    SharingProblem problem{std::vector(60, Rate(1e9)), std::vector<FlowDemand>(80)};
    for (FlowDemand& demand : problem.demands) {
      for (int resource = random.sample_index(8); resource < 60; resource += 1 + random.sample_index(8)) {
        demand.loads.push_back({ResourceId(resource), static_cast<float>(1 + random.sample_index(16))});
      }
      demand = {demand.loads, 1e5 * (1 + random.sample_uniform()), 1e12, 0};
    }
    EXPECT_NEAR(
        std::ranges::max(simulate_end_times(problem, 0.1)) / std::ranges::max(simulate_end_times(problem, 0)),
        1, 0.1);
  }
}

RC_GTEST_PROP(MaxMinSolver, NeverOverloadsResourceOrStarvesFlow, (std::uint64_t seed)) {
  const SharingProblem problem = make_random_problem(seed);
  Random random(seed, "churn");
  FlowResourceGraph graph(problem.capacities);
  MaxMinSolver solver(graph, *rc::gen::element(0.0, 0.02, 0.3));
  std::map<ActiveFlowId, const FlowDemand*> active;
  for (const FlowDemand& demand : problem.demands) {
    std::vector<ActiveFlowId> due_flows;
    if (!active.empty() && random.sample_index(3) == 0) {
      const ActiveFlowId departing_flow =
          std::next(active.begin(), random.sample_index(static_cast<int>(active.size())))->first;
      solver.collect_unblocked_flows(departing_flow, due_flows);
      graph.remove_flow(departing_flow);
      active.erase(departing_flow);
    }
    const RouteId route = graph.add_route(demand.loads);
    const ActiveFlowId id =
        graph.add_flow(route, std::min(Rate(demand.peak_rate), graph.get_uncontended_rate(route)));
    active[id] = &demand;
    if (!solver.admit_flow(id)) due_flows.push_back(id);
    std::vector<ActiveFlowId> unblocked_flows;
    solver.solve_rates(due_flows, unblocked_flows);

    std::vector<double> used_capacities(problem.capacities.size());
    for (const auto& [flow, flow_demand] : active) {
      RC_ASSERT(graph.get_rate(flow) > 0.0);
      for (const ResourceLoad& load : flow_demand->loads)
        used_capacities[load.resource.get_index()] += load.weight * graph.get_rate(flow);
    }
    for (std::size_t i = 0; i < used_capacities.size(); ++i)
      RC_ASSERT(used_capacities[i] <= problem.capacities[i].count() * (1 + 1e-6));
  }
}

RC_GTEST_PROP(EventQueue, PopsByTimeThenId, (const std::vector<std::uint8_t>& times)) {
  EventQueue<TransferId> queue;
  std::vector<std::pair<Time, TransferId>> expected;
  for (auto id = static_cast<int>(times.size()) - 1; id >= 0; --id) {
    expected.emplace_back(Time(Duration(times[id] % 16)), TransferId(id));
    queue.push(expected.back().first, expected.back().second);
  }
  std::ranges::sort(expected);
  for (const auto& [time, id] : expected) {
    RC_ASSERT(queue.get_next_time() == time);
    RC_ASSERT(queue.pop() == id);
  }
}

}  // namespace
}  // namespace fabricast::engine
