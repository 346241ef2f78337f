#include "sim/parallelism_search.hpp"

#include <algorithm>
#include <ranges>

namespace fabricast::sim {
namespace {

constexpr int kMaxGpusForFullSearch = 2048;
constexpr int kMaxGpusForReducedSearch = 16384;

}  // namespace

int get_default_seed_count(const Cluster& cluster) { return cluster.gpus > kMaxGpusForFullSearch ? 2 : 4; }

int get_shortlist_length(const Cluster& cluster) {
  if (cluster.gpus <= kMaxGpusForFullSearch) return 6;
  return cluster.gpus <= kMaxGpusForReducedSearch ? 3 : 2;
}

/// Prunes the options with one seed, then runs the remaining seeds for those within seed noise of the
/// fastest.
class ParallelismSearch::ShortlistEvaluator {
 public:
  ShortlistEvaluator(const ParallelismSearch& search, const Fabric& fabric, const design::Network& network,
                     std::optional<std::uint64_t> recorded_seed)
      : search_(search),
        fabric_(fabric),
        network_(network),
        recorded_seed_(recorded_seed),
        seed_count_(is_seed_dependent(search.scenario_, fabric, network) &&
                            search.scenario_.cluster.gpus <= kMaxGpusForFullSearch
                        ? get_default_seed_count(search.scenario_.cluster)
                        : 1),
        results_by_option_(search.get_max_option_count()) {}

  ParallelismSelection evaluate_shortlist() {
    const int option_count = search_.get_max_option_count();
    for (int option = 0; option < option_count; ++option) {
      if (option == 0 || can_be_fastest(option)) run_seeds(option, 1);
    }
    std::vector<bool> is_retained(option_count);
    for (int option = 0; option < option_count; ++option)
      is_retained[option] = !results_by_option_[option].empty() && can_be_fastest(option);
    const bool has_multiple_retained_options = std::ranges::count(is_retained, true) > 1;
    for (int option = 0; option < option_count; ++option) {
      if (!is_retained[option]) results_by_option_[option].clear();
      if (is_retained[option] && has_multiple_retained_options) run_seeds(option, seed_count_);
    }

    ParallelismSelection selection{std::vector<int>(search_.jobs_.size())};
    for (std::size_t training_index = 0; training_index < search_.training_job_indices_.size();
         ++training_index) {
      const std::size_t job = search_.training_job_indices_[training_index];
      selection.option_indices[job] = search_.jobs_[job].spec->copy_index > 0
                                          ? selection.option_indices[job - 1]
                                          : find_fastest_option(training_index);
    }
    const int first_option = selection.option_indices.front();
    if (search_.training_job_indices_.size() == selection.option_indices.size() &&
        std::ranges::count(selection.option_indices, first_option) == std::ssize(selection.option_indices))
      selection.seed_results = std::move(results_by_option_[first_option]);
    return selection;
  }

 private:
  void run_seeds(int option, int seed_count) {
    const std::vector<PreparedJob> jobs = search_.make_option_jobs(option);
    for (std::vector<SimulationResult>& runs = results_by_option_[option]; std::ssize(runs) < seed_count;) {
      runs.push_back(Simulation(search_.scenario_, fabric_, network_,
                                {.seed = runs.size() + 1,
                                 .fault_filter = FaultFilter::exclude_all_faults(),
                                 .records_telemetry = recorded_seed_ == runs.size() + 1})
                         .run(jobs));
    }
  }

  bool has_option(std::size_t training_index, int option) const {
    return option <= std::ssize(search_.alternatives_[search_.training_job_indices_[training_index]]);
  }

  double get_lower_bound(std::size_t training_index, int option) const {
    return search_.lower_bound_results_[option].jobs[training_index].time.to_double();
  }

  /// Returns the mean step time of `option` over its simulated seeds, or its lower bound if it has not been
  /// simulated.
  double compute_mean_time(std::size_t training_index, int option) const {
    const std::vector<SimulationResult>& runs = results_by_option_[option];
    double sum = 0;
    for (const SimulationResult& run : runs) sum += run.jobs[training_index].time.to_double();
    return runs.empty() ? get_lower_bound(training_index, option) : sum / static_cast<double>(runs.size());
  }

  double estimate_seed_noise(std::size_t training_index, int option) const {
    return seed_count_ > 1 ? search_.scenario_.flow.seed_noise_fraction *
                                 std::max(0.0, compute_mean_time(training_index, option) -
                                                   get_lower_bound(training_index, option))
                           : 0;
  }

  /// Returns the simulated option with the lowest mean step time; ties resolve to the lower index.
  int find_fastest_option(std::size_t training_index) const {
    int best_option = -1;
    for (int option = 0; option < std::ssize(results_by_option_) && has_option(training_index, option);
         ++option) {
      if (!results_by_option_[option].empty() &&
          (best_option < 0 ||
           compute_mean_time(training_index, option) < compute_mean_time(training_index, best_option)))
        best_option = option;
    }
    return std::max(best_option, 0);
  }

  bool can_be_fastest(int option) const {
    for (std::size_t training_index = 0; training_index < search_.training_job_indices_.size();
         ++training_index) {
      const std::size_t job = search_.training_job_indices_[training_index];
      if (search_.jobs_[job].spec->copy_index > 0 || search_.alternatives_[job].empty() ||
          !has_option(training_index, option))
        continue;
      const int best_option = find_fastest_option(training_index);
      if (compute_mean_time(training_index, option) - estimate_seed_noise(training_index, option) <=
          compute_mean_time(training_index, best_option) + estimate_seed_noise(training_index, best_option))
        return true;
    }
    return false;
  }

  const ParallelismSearch& search_;
  const Fabric& fabric_;
  const design::Network& network_;
  std::optional<std::uint64_t> recorded_seed_;
  int seed_count_;
  /// Results per option, in seed order from seed 1.
  std::vector<std::vector<SimulationResult>> results_by_option_;
};

ParallelismSearch::ParallelismSearch(const Scenario& scenario, const design::Network& any_network,
                                     int max_option_count, const StudyOptions& options, Warnings& warnings)
    : scenario_(scenario), jobs_(prepare_jobs(scenario, warnings)), alternatives_(jobs_.size()) {
  for (std::size_t job = 0; job < jobs_.size(); ++job) {
    if (jobs_[job].model->find_parallelism() != nullptr) training_job_indices_.push_back(job);
  }
  const StudyOptions silent_options{.thread_count = options.thread_count};
  run_tasks(static_cast<int>(training_job_indices_.size()), silent_options,
            [&](int training_index, const ProgressCallback& /*unused*/) {
              const PreparedJob& job = jobs_[training_job_indices_[training_index]];
              if (job.spec->copy_index > 0 || job.gpu_count <= scenario.cluster.server.scaleup_domain) return;
              alternatives_[training_job_indices_[training_index]] =
                  job.model->make_alternatives(scenario.cluster, max_option_count - 1);
            });
  for (const std::size_t job : training_job_indices_) {
    if (jobs_[job].spec->copy_index > 0) alternatives_[job] = alternatives_[job - 1];
  }
  if (!has_alternatives()) return;

  lower_bound_results_.resize(get_max_option_count());
  // Option 0 is always simulated, so its lower bound is needed only by estimate_seed_noise(), which returns 0
  // above kMaxGpusForFullSearch GPUs.
  const int first_option = scenario.cluster.gpus > kMaxGpusForFullSearch ? 1 : 0;
  run_tasks(get_max_option_count() - first_option, silent_options,
            [&](int task, const ProgressCallback& /*unused*/) {
              Fabric instant_fabric;
              instant_fabric.is_instant = true;
              lower_bound_results_[first_option + task] =
                  Simulation(scenario, instant_fabric, any_network,
                             {.fault_filter = FaultFilter::exclude_all_faults()})
                      .run(make_option_jobs(first_option + task));
            });
}

int ParallelismSearch::get_max_option_count() const {
  return 1 + static_cast<int>(std::ranges::max(alternatives_ | std::views::transform(std::ranges::size)));
}

ParallelismSelection ParallelismSearch::select_parallelism(const Fabric& fabric,
                                                           const design::Network& network,
                                                           std::optional<std::uint64_t> recorded_seed) const {
  return has_alternatives() ? ShortlistEvaluator(*this, fabric, network, recorded_seed).evaluate_shortlist()
                            : ParallelismSelection{std::vector<int>(jobs_.size())};
}

std::vector<PreparedJob> ParallelismSearch::make_jobs(std::span<const int> option_indices) const {
  std::vector<PreparedJob> jobs = jobs_;
  for (std::size_t job = 0; job < jobs.size(); ++job) {
    if (option_indices[job] > 0) jobs[job].model = alternatives_[job][option_indices[job] - 1];
  }
  return jobs;
}

std::vector<PreparedJob> ParallelismSearch::make_option_jobs(int option) const {
  std::vector<PreparedJob> jobs;
  jobs.reserve(training_job_indices_.size());
  for (const std::size_t job : training_job_indices_) {
    jobs.push_back(jobs_[job]);
    if (option > 0 && option <= std::ssize(alternatives_[job]))
      jobs.back().model = alternatives_[job][option - 1];
  }
  return jobs;
}

}  // namespace fabricast::sim
