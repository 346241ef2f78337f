// Interfaces through which a sweep serializes and stores its points. report/sweep implements them.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "analysis/sweep/sweep_point.hpp"
#include "config/sweep_grid.hpp"

namespace fabricast::sweep {

struct PointCodec {
  /// Returns the canonical form of the swept values of a point. Points with equal identities run only once.
  std::function<std::string(const config::SweepGrid&, int index)> format_identity;
  /// Returns the serialized point to store in SweepPoint::record. `comparison` is null for a failed point.
  std::function<std::string(const config::SweepGrid&, int index, const SweepPoint&,
                            const compare::CompareResult* comparison)>
      format_record;
  /// Parses a serialized point. Returns nullopt if `record` is incomplete.
  std::function<std::optional<SweepPoint>(std::string record)> parse_record;
};

/// All inputs that determine a point's result, other than the swept values and the model.
struct SweepIdentity {
  /// Setting values, keyed by the name used in error messages, such as refer_to_option("seed").
  std::map<std::string, std::string> settings;
  /// File digests, keyed by file name. Adding swept values can add files.
  std::map<std::string, std::string> file_digests;
};

/// Persistent store of completed points, from which a sweep resumes.
class PointJournal {
 public:
  PointJournal() = default;
  PointJournal(const PointJournal&) = delete;
  PointJournal& operator=(const PointJournal&) = delete;
  virtual ~PointJournal() = default;

  /// Returns the points that were stored when the journal was opened, keyed by PointCodec::format_identity.
  virtual std::map<std::string, SweepPoint> take_points() = 0;
  /// Stores `record` durably before returning.
  virtual void append_record(std::string_view record) = 0;
};

}  // namespace fabricast::sweep
