#include "analysis/tune/configuration_evaluator.hpp"

#include <algorithm>
#include <cmath>
#include <format>
#include <limits>

#include "sim/packet_tasks.hpp"
#include "sim/repeated_launch.hpp"

namespace fabricast::tune {
namespace {

/// Cost of one tick in packet equivalents. A tick is one progress report of the packet engine, issued after a
/// fixed number of busy windows.
constexpr double kCostPerTick = 8;
constexpr std::int64_t kTimeoutRunMultiple = 8;
constexpr std::int64_t kMinTimeoutTicks = 1000;
constexpr int kMaxSearchedQpCount = 32;

struct CaseResult {
  std::vector<Duration> times;
  std::optional<std::string> stall_reason;
  std::optional<engine::PacketTotals> packet_totals;
  std::int64_t tick_count = 0;
};

CaseResult run_evaluation_case(const EvaluationCase& evaluation_case, Fabric fabric,
                               sim::RunSettings settings, std::optional<std::int64_t> timeout_ticks) {
  CaseResult case_result;
  fabric.classes.data_class = evaluation_case.data_class.value_or(fabric.classes.data_class);
  if (evaluation_case.launch_count > 0) settings.connection_state = engine::InitialConnectionState::Idle;
  if (settings.engine == sim::EngineKind::Packet) {
    settings.expected_packet_count = 1;
    settings.progress = [&](double /*share*/) {
      ++case_result.tick_count;
      if (timeout_ticks && case_result.tick_count > *timeout_ticks)
        throw StallError("the run exceeded its timeout");
    };
  }
  try {
    sim::Simulation simulation(*evaluation_case.scenario, fabric, *evaluation_case.network,
                               std::move(settings));
    if (evaluation_case.launch_count > 0) {
      sim::RepeatedLaunch launches(*evaluation_case.jobs.front().find_program(),
                                   evaluation_case.launch_count);
      case_result.packet_totals = simulation.run(launches).packets;
      case_result.times = {launches.get_total_time() / evaluation_case.launch_count};
    } else {
      sim::SimulationResult result = simulation.run(evaluation_case.jobs);
      std::ranges::transform(result.jobs, std::back_inserter(case_result.times),
                             &sim::JobSimulationResult::time);
      case_result.packet_totals = std::move(result.network.packets);
    }
    if (case_result.packet_totals) case_result.packet_totals->links = std::vector<engine::LinkTotals>();
  } catch (const StallError& error) {
    case_result.stall_reason = error.what();
  }
  return case_result;
}

double compute_case_cost(const EvaluationCase& evaluation_case, const CaseResult& case_result) {
  const double tick_cost = kCostPerTick * static_cast<double>(case_result.tick_count);
  if (!case_result.packet_totals) return evaluation_case.estimated_cost + tick_cost;
  const engine::PacketTotals& totals = *case_result.packet_totals;
  return evaluation_case.fixed_cost + tick_cost +
         static_cast<double>(totals.data_packet_count + totals.retransmit_count +
                             totals.congestion_notification_count + totals.pause_count);
}

void accumulate_case_result(const EvaluationCase& evaluation_case, const CaseResult& case_result,
                            SuiteResult& suite_result) {
  if (case_result.stall_reason) {
    suite_result.stall_reason = case_result.stall_reason;
    suite_result.score = std::numeric_limits<double>::infinity();
    return;
  }
  for (std::size_t measurement_index = 0; measurement_index < evaluation_case.measurements.size();
       ++measurement_index) {
    if (evaluation_case.measurements[measurement_index].weight == 0) continue;
    suite_result.times.push_back(std::max(case_result.times[measurement_index], Duration(1)));
    suite_result.score += evaluation_case.measurements[measurement_index].weight *
                          std::log(suite_result.times.back().to_double());
  }
  if (!case_result.packet_totals) return;
  suite_result.counters += *case_result.packet_totals;
  suite_result.latency_p99 = std::max(suite_result.latency_p99, case_result.packet_totals->latency_p99);
}

}  // namespace

ConfigurationEvaluator::ConfigurationEvaluator(const SearchSpace& space, double budget,
                                               sim::StudyOptions options)
    : search_space_(space), packet_budget_(budget), options_(std::move(options)) {
  fabrics_.emplace(Configuration(), space.get_original_fabric());
}

const Fabric& ConfigurationEvaluator::get_fabric(const Configuration& configuration) {
  if (const auto cached = fabrics_.find(configuration); cached != fabrics_.end()) return cached->second;
  return fabrics_.emplace(configuration, *search_space_.make_fabric(configuration)).first->second;
}

int ConfigurationEvaluator::compute_thread_count(const EvaluationSuite& suite) const {
  int thread_limit = sim::get_thread_count(options_);
  if (!options_.memory_limit || suite.engine != sim::EngineKind::Packet) return thread_limit;
  for (const EvaluationCase& evaluation_case : suite.cases) {
    sim::PacketTask task{*evaluation_case.scenario, search_space_.get_original_fabric(),
                         *evaluation_case.network, evaluation_case.packet_estimate};
    task.estimate.queue_pair_count =
        std::min(task.estimate.queue_pair_count *
                     divide_round_up(kMaxSearchedQpCount, search_space_.get_original_fabric().qps),
                 static_cast<std::int64_t>(task.estimate.packet_count));
    thread_limit = std::min(thread_limit, sim::compute_max_concurrent_runs(task, *options_.memory_limit));
  }
  return thread_limit;
}

void ConfigurationEvaluator::evaluate_configurations(const EvaluationSuite& suite,
                                                     std::span<const Configuration> configurations,
                                                     SeedRange seeds, bool enforce_timeout) {
  struct CaseTask {
    const EvaluationCase* evaluation_case;
    const Fabric* fabric;
    std::uint64_t seed;
    SuiteResult* suite_result;
    CaseResult case_result;
  };
  std::vector<CaseTask> tasks;
  SuiteStats& stats = suite_stats_[&suite];
  const double cost_per_case = estimate_run_cost(suite) / static_cast<double>(suite.cases.size());
  int run_count = 0;
  for (const Configuration& configuration : configurations) {
    for (int seed = 0; seed < seeds.seed_count; ++seed) {
      const auto [result, is_new] = results_.try_emplace({&suite, configuration, seeds[seed]});
      if (!is_new) continue;
      ++run_count;
      for (const EvaluationCase& evaluation_case : suite.cases)
        tasks.push_back({&evaluation_case, &get_fabric(configuration), seeds[seed], &result->second});
    }
  }

  const auto timeout_ticks =
      enforce_timeout ? std::optional((stats.max_tick_count * kTimeoutRunMultiple) + kMinTimeoutTicks)
                      : std::nullopt;
  const auto report_progress = [&](double fraction) {
    reported_progress_ = std::clamp(
        (spent_budget_ + (fraction * cost_per_case * static_cast<double>(tasks.size()))) / packet_budget_,
        reported_progress_, 1.0);
    if (options_.progress) options_.progress(reported_progress_);
  };
  sim::run_tasks(static_cast<int>(tasks.size()),
                 {.thread_count = compute_thread_count(suite), .progress = report_progress},
                 [&](int index, const sim::ProgressCallback& /*unused*/) {
                   CaseTask& task = tasks[index];
                   task.case_result =
                       run_evaluation_case(*task.evaluation_case, *task.fabric,
                                           {.seed = task.seed, .engine = suite.engine}, timeout_ticks);
                 });

  stats.run_count += run_count;
  for (const CaseTask& task : tasks) {
    accumulate_case_result(*task.evaluation_case, task.case_result, *task.suite_result);
    const double cost = compute_case_cost(*task.evaluation_case, task.case_result);
    stats.total_cost += cost;
    spent_budget_ += cost;
    ++simulation_count_;
    if (!enforce_timeout) stats.max_tick_count = std::max(stats.max_tick_count, task.case_result.tick_count);
  }
}

const SuiteResult& ConfigurationEvaluator::get_result(const EvaluationSuite& suite,
                                                      const Configuration& configuration,
                                                      std::uint64_t seed) const {
  return results_.at({&suite, configuration, seed});
}

bool ConfigurationEvaluator::has_result(const EvaluationSuite& suite, const Configuration& configuration,
                                        std::uint64_t seed) const {
  return results_.contains({&suite, configuration, seed});
}

bool ConfigurationEvaluator::has_evaluated_mode(LoadBalancing mode) const {
  return std::ranges::any_of(fabrics_,
                             [&](const auto& entry) { return entry.second.load_balancing == mode; });
}

double ConfigurationEvaluator::compute_mean_score(const EvaluationSuite& suite,
                                                  const Configuration& configuration, SeedRange seeds) const {
  double sum = 0;
  for (int seed = 0; seed < seeds.seed_count; ++seed)
    sum += get_result(suite, configuration, seeds[seed]).score;
  return sum / seeds.seed_count;
}

double ConfigurationEvaluator::estimate_run_cost(const EvaluationSuite& suite) const {
  const auto stats = suite_stats_.find(&suite);
  return stats != suite_stats_.end() && stats->second.run_count > 0
             ? stats->second.total_cost / stats->second.run_count
             : suite.estimate_cost();
}

}  // namespace fabricast::tune
