// Fork-join thread pool for thousands of rounds per second. Workers spin for up to kSpinCountBeforeSleep
// iterations between rounds, because waking a sleeping thread can take longer than a round.
#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <functional>
#include <thread>
#include <vector>

namespace fabricast::engine::packet {

class WorkerPool {
 public:
  /// Each worker calls `task(worker_index)` once per round; the calling thread is worker 0.
  WorkerPool(int worker_count, std::function<void(int)> task);
  WorkerPool(const WorkerPool&) = delete;
  WorkerPool& operator=(const WorkerPool&) = delete;
  ~WorkerPool();

  /// Blocks until all workers have finished, and rethrows any exception that one of them threw.
  void run_round();

 private:
  void run_worker_loop(int worker_index);
  void run_task(int worker_index);

  std::function<void(int)> task_;
  std::vector<std::exception_ptr> worker_exceptions_;
  std::atomic<bool> stop_requested_ = false;
  alignas(64) std::atomic<std::uint32_t> round_number_ = 0;
  alignas(64) std::atomic<std::uint32_t> active_worker_count_ = 0;
  std::vector<std::jthread> threads_;
};

}  // namespace fabricast::engine::packet
