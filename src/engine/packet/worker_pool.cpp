#include "engine/packet/worker_pool.hpp"

#include <utility>

namespace fabricast::engine::packet {
namespace {

constexpr int kSpinCountBeforeSleep = 1 << 17;

/// Blocks until `value` differs from `old_value`, and returns the new value.
std::uint32_t wait_for_change(const std::atomic<std::uint32_t>& value, std::uint32_t old_value) {
  for (int spin = 0; spin < kSpinCountBeforeSleep && value.load(std::memory_order_relaxed) == old_value;
       ++spin) {
  }
  value.wait(old_value);
  return value.load();
}

}  // namespace

WorkerPool::WorkerPool(int worker_count, std::function<void(int)> task)
    : task_(std::move(task)), worker_exceptions_(worker_count) {
  for (int worker_index = 1; worker_index < worker_count; ++worker_index)
    threads_.emplace_back([this, worker_index] { run_worker_loop(worker_index); });
}

WorkerPool::~WorkerPool() {
  stop_requested_ = true;
  ++round_number_;
  round_number_.notify_all();
}

void WorkerPool::run_round() {
  active_worker_count_ = static_cast<std::uint32_t>(threads_.size());
  ++round_number_;
  round_number_.notify_all();
  run_task(0);
  for (std::uint32_t remaining_count = active_worker_count_; remaining_count > 0;)
    remaining_count = wait_for_change(active_worker_count_, remaining_count);
  for (std::exception_ptr& error : worker_exceptions_) {
    if (error) std::rethrow_exception(std::exchange(error, nullptr));
  }
}

void WorkerPool::run_worker_loop(int worker_index) {
  for (std::uint32_t round = wait_for_change(round_number_, 0); !stop_requested_;
       round = wait_for_change(round_number_, round)) {
    run_task(worker_index);
    --active_worker_count_;
    active_worker_count_.notify_one();
  }
}

void WorkerPool::run_task(int worker_index) {
  try {
    task_(worker_index);
  } catch (...) {
    worker_exceptions_[worker_index] = std::current_exception();
  }
}

}  // namespace fabricast::engine::packet
