// The reasons why the best candidate ranks first. Time fractions are relative to a candidate's GPU-hours.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "analysis/compare/ranking.hpp"

namespace fabricast::compare {

/// A fraction labelled with the `name` of a candidate, job, cause or parallelism dimension.
struct NamedFraction {
  std::string name;
  double fraction = 0;
};

/// Failure-free time of `candidate_name` relative to that of `baseline_name`.
struct TimeDifference {
  std::string candidate_name;
  std::string baseline_name;
  /// Relative time change; positive if `candidate_name` is slower.
  double relative_change = 0;
  /// True if |`relative_change`| is at least kMinReportedTimeFraction, or kServingTimeNoiseFraction with a
  /// serving job.
  bool is_significant = false;
};

namespace reason {

/// A serving job misses its latency target at every request rate on `candidate_names`.
struct LatencyTargetMissed {
  static constexpr std::string_view kCode = "latency-target-missed";
  std::vector<std::string> candidate_names;
};

/// All communication stays inside a scale-up domain.
struct ScaleUpOnly {
  static constexpr std::string_view kCode = "scale-up-only";
};

/// The exposed network time fraction of the chosen candidate, and the relative time of the reference
/// candidate.
struct ExposedTime {
  static constexpr std::string_view kCode = "exposed-time";
  double exposed_fraction = 0;
  std::optional<TimeDifference> reference_time_difference;
};

/// The components of a candidate's exposed network time, each list in descending order.
struct ExposedTimeComponents {
  static constexpr std::string_view kCode = "exposed-time-breakdown";
  struct Entry {
    std::string candidate_name;
    std::vector<NamedFraction> by_dimension;
    std::vector<NamedFraction> by_cause;
  };
  std::vector<Entry> entries;
};

/// The hourly cluster cost of `alternative_name`, the best candidate on other hardware, relative to the
/// chosen candidate.
struct NetworkCost {
  static constexpr std::string_view kCode = "network-cost";
  std::string alternative_name;
  double relative_hourly_cost = 0;
};

/// The contribution of each job to the margin over `alternative_name`, in descending order.
struct JobContributions {
  static constexpr std::string_view kCode = "job-contributions";
  enum class DecidingFactor { Price, FirstJob, SeveralJobs };
  std::string alternative_name;
  double margin = 0;
  DecidingFactor deciding_factor = DecidingFactor::SeveralJobs;
  std::vector<NamedFraction> job_fractions;
};

/// The jobs whose cost on another candidate is lower than on the chosen candidate; `entries` may be empty.
struct CheaperPerJob {
  static constexpr std::string_view kCode = "cheaper-per-job";
  struct Entry {
    std::string job_label;
    std::string candidate_name;
    double relative_saving = 0;
  };
  std::vector<Entry> entries;
};

/// The time lost per occurrence of the scenario's faults.
struct FaultRecovery {
  static constexpr std::string_view kCode = "fault-recovery";
  struct Entry {
    std::string candidate_name;
    Duration recovery_time;
  };
  std::vector<Entry> entries;
};

/// The time that per-packet load balancing would save.
struct PathCollisions {
  static constexpr std::string_view kCode = "path-collisions";
  struct Entry {
    std::string candidate_name;
    double fraction = 0;
    LoadBalancing load_balancing{};
    /// Queue pairs per connection; set if paths are selected by hash.
    std::optional<int> qp_count;
  };
  std::vector<Entry> entries;
};

/// The fraction of payload bytes that cross the spines, for Ranking::best and Ranking::best_other_hardware.
struct SpineTraffic {
  static constexpr std::string_view kCode = "spine-traffic";
  struct Entry {
    std::string candidate_name;
    double fraction = 0;
    int nics_per_leaf = 0;
  };
  std::vector<Entry> entries;
};

/// The jobs use PlacementKind::Packed and a rail has multiple leaves, so scattered placement would cross more
/// leaves.
struct PackedPlacement {
  static constexpr std::string_view kCode = "packed-placement";
};

/// The time of each configuration against that of the first candidate with the same hardware.
struct SameHardware {
  static constexpr std::string_view kCode = "same-hardware";
  std::vector<TimeDifference> time_differences;
};

/// The fraction of time lost to link, NIC and switch failures, for Ranking::best and
/// Ranking::best_other_hardware.
struct NetworkFailures {
  static constexpr std::string_view kCode = "network-failures";
  NamedFraction choice_loss_fraction;
  NamedFraction alternative_loss_fraction;
};

}  // namespace reason

using Reason =
    std::variant<reason::LatencyTargetMissed, reason::ScaleUpOnly, reason::ExposedTime,
                 reason::ExposedTimeComponents, reason::NetworkCost, reason::JobContributions,
                 reason::CheaperPerJob, reason::FaultRecovery, reason::PathCollisions, reason::SpineTraffic,
                 reason::PackedPlacement, reason::SameHardware, reason::NetworkFailures>;

std::vector<Reason> find_reasons(const Scenario& scenario, std::span<const CandidateCost> candidates,
                                 const Ranking& ranking);

/// Job indices in descending order of the saving of `best` over `other`.
std::vector<std::size_t> sort_jobs_by_saving(const CandidateCost& best, const CandidateCost& other);

}  // namespace fabricast::compare
