#include "sim/tasks.hpp"

#include <oneapi/tbb/info.h>
#include <oneapi/tbb/task_arena.h>
#include <oneapi/tbb/task_group.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <mutex>
#include <vector>

#include "base/interruption.hpp"

namespace fabricast::sim {

int get_thread_count(const StudyOptions& options) {
  const int core_count = tbb::info::default_concurrency();
  return options.thread_count > 0 ? std::min(options.thread_count, core_count) : core_count;
}

void run_tasks(int task_count, const StudyOptions& options,
               const std::function<void(int, const ProgressCallback&)>& task) {
  std::vector<std::exception_ptr> errors(task_count);
  std::vector<double> task_fractions(task_count);
  double completed_sum = 0;
  std::mutex progress_mutex;
  std::atomic<int> next_index = 0;

  // Tasks start in index order, so callers can schedule the longest first.
  const auto run_worker = [&, stop_token = InterruptScope::get_current_token()] {
    const InterruptScope interrupt_scope(stop_token);
    for (int index = next_index++; index < task_count; index = next_index++) {
      const ProgressCallback progress = [&](double fraction) {
        if (!options.progress) return;
        const std::scoped_lock lock(progress_mutex);
        completed_sum += fraction - std::exchange(task_fractions[index], fraction);
        options.progress(completed_sum / task_count);
      };
      try {
        InterruptScope::throw_if_stop_requested();
        task(index, progress);
        progress(1);
      } catch (...) {
        errors[index] = std::current_exception();
        next_index = task_count;
      }
    }
  };

  const int worker_count = std::min(get_thread_count(options), task_count);
  if (worker_count <= 1) {
    run_worker();
  } else {
    tbb::task_arena(worker_count).execute([&] {
      tbb::task_group group;
      for (int thread = 1; thread < worker_count; ++thread) group.run(run_worker);
      group.run_and_wait(run_worker);
    });
  }
  for (const std::exception_ptr& error : errors) {
    if (error) std::rethrow_exception(error);
  }
}

}  // namespace fabricast::sim
