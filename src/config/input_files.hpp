// Tracks the files that a scenario references and detects changes to them.
#pragma once

#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "config/raw_config.hpp"

namespace fabricast::config {

/// Returns the CRC-32 and size of `bytes`. Detects accidental changes; not cryptographically secure.
std::string compute_digest(std::string_view bytes);
/// Returns the digest of `file`. For a file over 64 MiB, the size and modification time replace the content
/// hash.
std::string compute_file_digest(const std::filesystem::path& file);

class InputFiles {
 public:
  /// Adds the files that `raw_config` references. Rejects a pipe, which can be read only once.
  void add_files(const RawConfig& raw_config);

  /// Returns the digests, keyed by the file name used in the scenario.
  const std::map<std::string, std::string>& get_digests() const { return digests_; }
  std::vector<std::filesystem::path> get_paths() const;
  /// Throws InputError if a file was modified after it was added.
  void verify_files_unchanged() const;

 private:
  void add_referenced_files(const Section& section, const Setting& setting, const std::string& name);

  std::set<std::filesystem::path> referenced_paths_;
  std::map<std::string, std::string> digests_;
  std::map<std::filesystem::path, std::filesystem::file_time_type> modification_times_;
};

}  // namespace fabricast::config
