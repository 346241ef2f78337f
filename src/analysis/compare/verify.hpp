// Verification of a decision: runs the dominant operations on both engines, corrects the job times and ranks
// again.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "analysis/compare/decision.hpp"
#include "analysis/compare/dominant_operations.hpp"

namespace fabricast::compare {

/// Flow and packet engine times of one operation on one candidate.
struct EngineCheck {
  std::string candidate_name;
  DominantOperation operation;
  /// GPU count, network and message size of the scaled scenario.
  int gpu_count = 0;
  design::NetworkDesign network;
  Bytes message_size;
  /// Name of the collective algorithm and protocol; empty for a traffic job.
  std::string algorithm;

  Duration flow_time;
  Duration packet_time;
  /// Packet counters summed over all launches, without per-link totals.
  engine::PacketTotals packet_totals;
  /// Index into the scenario's jobs. Checks of the same operation and parallelism have the same `group_id`.
  std::size_t job_index = 0;
  int group_id = 0;

  /// Returns packet_time / flow_time - 1, which is positive if the flow engine underestimates the time.
  double compute_relative_error() const { return flow_time > Duration() ? packet_time / flow_time - 1 : 0; }
};

struct CorrectedCandidate {
  std::string name;
  /// Mean relative error of the operations, weighted by each dimension's time on the fabric.
  double relative_error = 0;
  /// One time per job, with the exposed network time corrected by that job's relative error.
  std::vector<Duration> job_times;
};

struct Verification {
  std::vector<EngineCheck> checks;
  std::vector<CorrectedCandidate> corrected_candidates;
  /// The best candidate and its win probability with the corrected times.
  std::string corrected_choice;
  double corrected_confidence = 0;
  /// False if `corrected_choice` is equivalent to the choice of the flow engine.
  bool is_choice_changed = false;
  /// False if `is_choice_changed` is set or the correction lowered a confidence below kMinDecisiveConfidence.
  /// True if `checks` is empty.
  bool is_confirmed = true;
  /// Labels of the jobs that use the fabric and have no check.
  std::vector<std::string> unverified_jobs;
};

/// Default packet count for a verification, which takes about 12 seconds on two cores.
constexpr double kDefaultVerifyPacketBudget = 24e6;

/// Simulates the dominant operations of each candidate on both engines. `measurements` is indexed like
/// `candidates`. `packet_budget` is exceeded if meeting it would leave less than kMinScaledBytesPerNic per
/// sending NIC.
std::vector<EngineCheck> cross_check_engines(std::span<const CandidateMeasurement> measurements,
                                             std::span<const CandidateCost> candidates, double packet_budget,
                                             const sim::StudyOptions& options, Warnings& warnings);

/// Corrects the job times of `candidates` by the errors in `checks`, and ranks them again.
Verification verify_decision(const Decision& decision, std::span<const CandidateCost> candidates,
                             std::vector<EngineCheck> checks, std::uint64_t seed);

/// Returns `decision`, with blocker::EngineDisagreement added unless `verification` confirms it.
Decision apply_verification(Decision decision, const Verification& verification);

}  // namespace fabricast::compare
