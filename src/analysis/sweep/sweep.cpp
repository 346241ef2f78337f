#include "analysis/sweep/sweep.hpp"

#include <algorithm>
#include <format>
#include <thread>

#include "analysis/sweep/point_exchange.hpp"
#include "analysis/sweep/sweep_job.hpp"
#include "base/strings.hpp"

namespace fabricast::sweep {
namespace {

/// Divides the default thread count and `options.memory_limit` by the number of ranks on the host, regardless
/// of the launcher's core binding.
sim::StudyOptions divide_host_resources(sim::StudyOptions options, const MpiCommunicator* communicator) {
  if (communicator == nullptr) return options;
  if (options.thread_count == 0)
    options.thread_count =
        std::max(1, static_cast<int>(std::thread::hardware_concurrency()) / communicator->get_local_size());
  if (options.memory_limit)
    options.memory_limit = Bytes(options.memory_limit->count() / communicator->get_local_size());
  return options;
}

int compute_points_per_rank(int point_count, const MpiCommunicator* communicator) {
  const int rank_count = communicator == nullptr ? 1 : communicator->size();
  return (point_count + rank_count - 1) / rank_count;
}

void warn_about_overridden_settings(const config::ScenarioRequest& request, const config::SweepGrid& grid,
                                    Warnings& warnings) {
  for (const config::Override& setting : request.overrides) {
    if (std::ranges::any_of(grid.get_keys(),
                            [&](const config::SweptKey& key) { return is_same_name(key.key, setting.key); }))
      warnings.add(setting.location, std::format("it has no effect, as {} is varied", setting.key));
  }
}

void throw_if_all_points_failed(const SweepResult& result) {
  if (result.count_failed_points() < result.grid.size()) return;
  const auto& [kind, message] = *result.points.front().failure;
  const std::string prefix = std::format("every point failed; at {}: ", result.grid.format_point(0));
  if (kind == FailureKind::Stall) throw StallError(prefix + message);
  // The failure's `message` holds both the cause and the fix, so split it at kFixMarker.
  constexpr std::string_view kFixMarker = "\n  fix: ";
  const std::size_t fix_position = message.rfind(kFixMarker);
  if (fix_position == std::string::npos) throw std::runtime_error(prefix + message);
  throw InputError({}, prefix + message.substr(0, fix_position),
                   message.substr(fix_position + kFixMarker.size()));
}

/// Runs points on a rank other than 0. Errors are forwarded to rank 0, which reports them.
void run_worker(const SweepRequest& request, const SweepCallbacks& callbacks,
                const sim::StudyOptions& options, MpiCommunicator& communicator) {
  RemotePointQueue queue(communicator);
  try {
    SweepJob job(request, callbacks, options);
    queue.set_sweep_digest(job.compute_digest());
    job.run_points(queue, compute_points_per_rank(job.get_grid().size(), &communicator));
  } catch (const std::exception&) {
    queue.abort_sweep(std::current_exception());
  }
  queue.disconnect();
}

SweepResult run_coordinator(const SweepRequest& request, const SweepCallbacks& callbacks,
                            const sim::StudyOptions& options, MpiCommunicator* communicator,
                            Warnings& warnings) {
  std::optional<SweepJob> job;
  std::unique_ptr<PointJournal> journal;
  std::optional<SweepScheduler> scheduler;
  try {
    job.emplace(request, callbacks, options);
    if (callbacks.on_inputs_read) callbacks.on_inputs_read(job->get_input_paths());
    job->validate_sample_points();
    warn_about_overridden_settings(request.scenario, job->get_grid(), warnings);
    if (callbacks.open_journal) journal = callbacks.open_journal(job->get_identity(), job->get_input_paths());
    scheduler.emplace(job->get_grid(), callbacks.codec, journal.get(), options);
    if (communicator != nullptr && options.on_notice)
      options.on_notice(std::format("spreading {} over {} ranks",
                                    format_count(scheduler->get_pending_count(), "point"),
                                    communicator->size()));
  } catch (...) {
    // Answer the other ranks' point requests with empty replies before rethrowing, because they block until
    // they get a reply.
    if (communicator != nullptr) serve_points(*communicator, nullptr, callbacks.codec, {});
    throw;
  }
  {
    const int point_count = compute_points_per_rank(scheduler->get_pending_count(), communicator);
    std::jthread server;
    if (communicator != nullptr)
      server = std::jthread(serve_points, std::ref(*communicator), &*scheduler, std::cref(callbacks.codec),
                            job->compute_digest());
    job->run_points(*scheduler, point_count);
  }
  return {job->get_grid(), scheduler->collect_results()};
}

}  // namespace

std::optional<SweepResult> run_sweep(const SweepRequest& request, const SweepCallbacks& callbacks,
                                     const sim::StudyOptions& options, Warnings& warnings) {
  const MpiContext mpi = request.use_mpi ? initialize_mpi() : MpiContext();
  const sim::StudyOptions rank_options = divide_host_resources(options, mpi.communicator.get());
  if (!mpi.is_root) {
    if (mpi.communicator) run_worker(request, callbacks, rank_options, *mpi.communicator);
    return std::nullopt;
  }
  SweepResult result = run_coordinator(request, callbacks, rank_options, mpi.communicator.get(), warnings);
  throw_if_all_points_failed(result);
  result.crossovers = find_crossovers(result.grid, result.points);
  collect_sweep_warnings(result, warnings);
  return result;
}

}  // namespace fabricast::sweep
