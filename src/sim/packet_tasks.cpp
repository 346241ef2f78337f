#include "sim/packet_tasks.hpp"

#include <algorithm>
#include <chrono>
#include <format>
#include <mutex>
#include <numeric>

#include "base/option_reference.hpp"
#include "base/quantity_format.hpp"
#include "base/strings.hpp"
#include "sim/eta_estimator.hpp"
#include "workload/traffic/traffic.hpp"

namespace fabricast::sim {
namespace {

// Memory per object, measured from the peak memory of runs dominated by each kind of object.
constexpr double kBytesPerQueuePair = 700;
constexpr double kBytesPerStream = 400;
constexpr double kBytesPerLink = 600;

/// Minimum total packet count for which the host's simulation speed is sampled.
constexpr double kMinPacketsForSpeedSample = 4e6;
constexpr int kSpeedSamplePacketCount = 200'000;
/// Maximum NIC count of the speed sample, and the minimum at which the engine's threads give a significant
/// speedup.
constexpr int kSpeedSampleNicCount = 1024;

Bytes estimate_task_memory(const PacketTask& task) {
  return Bytes::from_double(static_cast<double>(task.estimate.queue_pair_count) * kBytesPerQueuePair +
                            static_cast<double>(task.estimate.stream_count) * kBytesPerStream +
                            task.network.topology.get_links().size() * kBytesPerLink);
}

/// Returns the host's single-thread simulation speed, measured with a shift permutation of
/// kSpeedSamplePacketCount packets on up to kSpeedSampleNicCount NICs of `task`. No simulation result depends
/// on the measurement.
double measure_packets_per_second(const PacketTask& task) {
  const int nic_count = std::max(2, std::min(task.estimate.sending_nic_count, kSpeedSampleNicCount));
  const int stride = task.network.topology.get_nic_count() / nic_count;
  const auto measure_seconds = [&](int packets_per_flow) {
    std::vector<workload::Flow> flows(nic_count);
    for (int i = 0; i < nic_count; ++i)
      flows[i] = {network::NicId(i * stride), network::NicId((i + nic_count / 2) % nic_count * stride),
                  task.fabric.mtu * packets_per_flow};
    workload::TrafficSource source(std::move(flows));
    const auto start = std::chrono::steady_clock::now();
    try {
      Simulation(task.scenario, task.fabric, task.network,
                 {.engine = EngineKind::Packet, .fault_filter = FaultFilter::exclude_all_faults()})
          .run(source);
    } catch (const StallError&) {  // NOLINT(bugprone-empty-catch): only the real run may say that it stalls
    }
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  };
  const double total_seconds = measure_seconds(kSpeedSamplePacketCount / nic_count);
  // Subtract the setup time, measured with one packet per flow. On a large network setup dominates and the
  // difference is mostly noise, so it is clamped to at least `total_seconds` / 4.
  return kSpeedSamplePacketCount / std::max(total_seconds - measure_seconds(1), total_seconds / 4);
}

std::string format_approximate_count(double count) {
  if (count >= 1e12) return std::format("{:.1f} trillion", count / 1e12);
  return count >= 1e9 ? std::format("{:.1f} billion", count / 1e9)
                      : std::format("{:.0f} million", count / 1e6);
}

std::string format_approximate_duration(double duration_s) {
  if (duration_s < 100) return format_count(std::llround(duration_s / 5) * 5, "second");
  if (duration_s < 100 * 60) return format_count(std::llround(duration_s / 60), "minute");
  return duration_s < 48 * 3600 ? format_count(std::llround(duration_s / 3600), "hour")
                                : format_count(std::llround(duration_s / 86400), "day");
}

}  // namespace

void validate_task_memory(const PacketTask& task, Bytes memory_limit) {
  if (estimate_task_memory(task) <= memory_limit) return;
  throw MemoryLimitError(
      {refer_to_option("engine") + " packet"},
      std::format("on {} this needs about {} of memory, for {}, {} and {}, and there is {}", task.fabric.name,
                  format_quantity(estimate_task_memory(task)),
                  format_count(task.estimate.queue_pair_count, "queue pair"),
                  format_count(task.estimate.stream_count, "message stream"),
                  format_count(task.network.topology.get_links().size(), "link"),
                  format_quantity(memory_limit)),
      std::format("use the flow engine, fewer GPUs, or `compare {}`, which simulates a scaled-down job",
                  refer_to_option("verify")));
}

int compute_max_concurrent_runs(const PacketTask& task, Bytes memory_limit) {
  validate_task_memory(task, memory_limit);
  return static_cast<int>(std::min(memory_limit / std::max(Bytes(1), estimate_task_memory(task)), 1e6));
}

void run_packet_tasks(std::span<const PacketTask> tasks, const StudyOptions& options,
                      std::string_view advice) {
  if (tasks.empty()) return;
  std::vector<const PacketTask*> order;
  double total_packets = 0;
  Bytes max_task_memory(1);
  for (const PacketTask& task : tasks) {
    if (options.memory_limit) validate_task_memory(task, *options.memory_limit);
    order.push_back(&task);
    total_packets += task.estimate.packet_count;
    max_task_memory = std::max(max_task_memory, estimate_task_memory(task));
  }
  std::ranges::stable_sort(order, std::greater(),
                           [](const PacketTask* task) { return task->estimate.packet_count; });
  const PacketTask& largest_task = *order.front();

  // Independent runs scale better than threads within a run, so maximize `concurrent_run_count` within
  // `memory_bound` and `balance_bound`, then divide the threads among the runs.
  const int total_thread_count = get_thread_count(options);
  const double memory_bound =
      options.memory_limit ? std::floor(*options.memory_limit / max_task_memory) : total_thread_count;
  const double balance_bound = std::round(total_packets / std::max(1.0, largest_task.estimate.packet_count));
  const auto concurrent_run_count =
      static_cast<int>(std::clamp<double>(std::min(balance_bound, memory_bound), 1, total_thread_count));
  const int threads_per_run = total_thread_count / concurrent_run_count;

  std::optional<double> reported_estimate_seconds;
  if (options.on_notice && total_packets >= kMinPacketsForSpeedSample) {
    const double speedup =
        largest_task.estimate.sending_nic_count >= kSpeedSampleNicCount ? std::sqrt(threads_per_run) : 1;
    const double estimated_seconds =
        std::max(largest_task.estimate.packet_count, total_packets / concurrent_run_count) / speedup /
        measure_packets_per_second(largest_task);
    if (estimated_seconds >= EtaEstimator::kMinReportedSeconds) {
      reported_estimate_seconds = estimated_seconds;
      options.on_notice(
          std::format("simulating {} packets will take about {} on {}. {}",
                      format_approximate_count(total_packets), format_approximate_duration(estimated_seconds),
                      format_count(std::int64_t{concurrent_run_count} * threads_per_run, "thread"), advice));
    }
  }

  // `eta_estimator` corrects the initial estimate from the measured progress, because the speed sample has
  // only one flow per NIC and overestimates the speed of collectives with more connections.
  EtaEstimator eta_estimator(reported_estimate_seconds);
  const auto start = std::chrono::steady_clock::now();
  const auto report_progress = [&](double completed_fraction) {
    if (options.progress) options.progress(completed_fraction);
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    if (const std::optional<double> remaining_seconds =
            eta_estimator.update_estimate(elapsed.count(), completed_fraction);
        remaining_seconds && options.on_notice)
      options.on_notice(std::format("at its current speed, this run needs about {} more",
                                    format_approximate_duration(*remaining_seconds)));
  };

  std::mutex progress_mutex;
  double delivered_packets = 0;
  run_tasks(static_cast<int>(order.size()), {.thread_count = concurrent_run_count},
            [&](int index, const ProgressCallback& /*unused*/) {
              const PacketTask& task = *order[index];
              double reported_fraction = 0;
              const auto report_task_progress = [&](double fraction) {
                if (total_packets == 0) return;
                const std::scoped_lock lock(progress_mutex);
                delivered_packets +=
                    (fraction - std::exchange(reported_fraction, fraction)) * task.estimate.packet_count;
                report_progress(delivered_packets / total_packets);
              };
              try {
                task.run_simulation({.seed = options.seed,
                                     .progress = report_task_progress,
                                     .engine = EngineKind::Packet,
                                     .thread_count = threads_per_run,
                                     .expected_packet_count = task.estimate.packet_count});
              } catch (const StallError& stall) {
                if (tasks.size() == 1 || !task.scenario.faults.empty()) throw;
                throw StallError(std::format("on {}, {}", task.fabric.name, stall.what()));
              }
              report_task_progress(1);
            });
}

}  // namespace fabricast::sim
