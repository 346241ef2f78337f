// The JSON record embedded in an HTML report, from which `compare` reruns the scenario and reports
// differences.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/error.hpp"

namespace fabricast::formats {

constexpr std::string_view kRecordElementId = "fabricast-record";

/// A file referenced by the scenario. `text` is unset for a directory, a trace, a binary file, or a file
/// larger than kMaxEmbeddedFileSize.
struct FileSnapshot {
  std::filesystem::path path;
  std::optional<std::string> text;
};

struct ScenarioSnapshot {
  std::string text;
  /// Key-value overrides, in the format of config::Override.
  std::vector<std::pair<std::string, std::string>> overrides;
  /// Referenced files, keyed by the path as written in `text` or `overrides`.
  std::map<std::string, FileSnapshot> referenced_files;
};

struct DecisionRecord {
  std::string program_version;
  std::string date;
  ScenarioSnapshot scenario;

  std::vector<std::string> fabrics;
  std::optional<int> seed_count;
  std::uint64_t seed = 1;
  std::string engine;
  bool is_verification_enabled = false;

  std::string recommended_candidate;
  bool is_decisive = false;
  double confidence = 0;
  /// Metric values by candidate name, then by a metric key that includes its unit.
  std::map<std::string, std::map<std::string, double>> metrics;
};

std::string format_record_json(const DecisionRecord& record);

/// Reads the record embedded in the report at `path`. Returns nullopt unless `path` is an HTML file. Throws
/// InputError if the record is missing or has a newer format version.
std::optional<DecisionRecord> read_decision_record(const std::filesystem::path& path);

}  // namespace fabricast::formats
