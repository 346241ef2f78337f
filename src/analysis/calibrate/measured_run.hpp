// One result table of a benchmark log, prepared for repeated prediction with different parameters.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "analysis/bench/scenario_inference.hpp"
#include "analysis/calibrate/calibrate.hpp"
#include "design/network_design.hpp"

namespace fabricast::calibrate {

/// The catalog entries that calibration changes.
struct CalibrationModel {
  Fabric fabric;
  CollectiveLibraryParams library;
};

/// The message sizes of a run that a fit may use.
enum class UsableSizes { All, Small, Large, None };

struct MeasuredRun {
  CalibratedRun report;
  Scenario scenario;
  std::unique_ptr<design::Network> network;
  /// The benchmarked collective; nullopt for a point-to-point run.
  std::optional<Collective> collective;
  bench::PointToPointTiming timing = bench::PointToPointTiming::Streaming;
  /// The algorithm selected at the largest size.
  Algorithm algorithm = Algorithm::Ring;
  UsableSizes usable_sizes = UsableSizes::All;

  bool crosses_fabric() const { return scenario.cluster.get_domain_count() > 1; }
  /// True if `size` is latency-bound.
  bool is_small_size(Bytes size) const { return size <= (collective ? kibibytes(16) : Bytes(256)); }
  /// True if `size` is bandwidth-bound: at least max(256 MiB, 4 MiB per GPU) for a collective, or 1 MiB for a
  /// point-to-point run.
  bool is_large_size(Bytes size) const {
    return size >=
           (collective ? std::max(mebibytes(256), mebibytes(4) * scenario.cluster.gpus) : mebibytes(1));
  }
  /// True for an all-reduce on two nodes and more than two GPUs, whose tree algorithm sends each byte over
  /// the fabric once and over NVLink repeatedly. False if nccl.algo forces Algorithm::Ring; a log does not
  /// show whether NCCL selected it.
  bool is_nvlink_bound() const {
    const bool is_ring_forced =
        algorithm == Algorithm::Ring && scenario.nccl.origins.is_user_specified("algo");
    return collective == Collective::AllReduce && scenario.cluster.get_domain_count() == 2 &&
           scenario.cluster.gpus > 2 && !is_ring_forced;
  }
};

struct RunPointRef {
  const MeasuredRun* run = nullptr;
  const CalibrationPoint* point = nullptr;
};

/// Builds a run whose points are in ascending size order, with every third point held out. The predicted
/// times are unset.
MeasuredRun make_measured_run(const formats::CollectiveRun& run, Collective collective, Scenario scenario);
MeasuredRun make_measured_run(const formats::PointToPointRun& run, Scenario scenario);

/// Sets `field` of every point. Builds the run's network for the fabric of `model`.
void predict_run(MeasuredRun& run, const CalibrationModel& model, Duration CalibrationPoint::* field,
                 const sim::StudyOptions& options, Warnings& warnings);

/// Returns the predicted time of each of `points`. predict_run() must have been called on the run of each
/// point.
std::vector<Duration> predict_points(std::span<const RunPointRef> points, const CalibrationModel& model,
                                     const sim::StudyOptions& options);

}  // namespace fabricast::calibrate
