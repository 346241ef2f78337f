// Restricts the files that a report may read when it is rerun. A report is untrusted input, and a new report
// embeds every file that the run read, so access to the user's other files must be denied.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "formats/record/decision_record.hpp"

namespace fabricast::config {

/// Allows access to the files embedded in the report and to non-hidden files under the report's directory.
class ReportFiles {
 public:
  /// Extracts the embedded files into a temporary directory, which the destructor removes.
  ReportFiles(const std::map<std::string, formats::FileSnapshot>& files, std::filesystem::path report);

  /// Resolves the file `name` to a path; returns nullopt if the report may not read it.
  std::optional<std::filesystem::path> find_path(const std::string& name) const;
  /// Resolves the file `name`, the value of the scenario key `key`, to a path. Throws InputError if the
  /// report may not read it.
  std::filesystem::path get_path(const std::string& name, std::string_view key) const;

 private:
  struct TemporaryDirectory {
    TemporaryDirectory() = default;
    TemporaryDirectory(const TemporaryDirectory&) = delete;
    TemporaryDirectory& operator=(const TemporaryDirectory&) = delete;
    ~TemporaryDirectory();

    std::filesystem::path path;
  };

  void extract_file(const std::string& name, const formats::FileSnapshot& file);
  std::filesystem::path locate_external_file(const std::string& name) const;
  /// Returns `path`, or a symbolic link under it, that is hidden or resolves outside the report's directory;
  /// nullopt if there is none.
  std::optional<std::filesystem::path> find_forbidden_path(const std::filesystem::path& path) const;
  bool is_path_allowed(const std::filesystem::path& path) const;

  std::filesystem::path report_path_;
  TemporaryDirectory temporary_directory_;
  std::map<std::string, std::filesystem::path> extracted_paths_;
  /// The paths that the report recorded for files that it does not embed.
  std::map<std::string, std::filesystem::path> recorded_paths_;
};

}  // namespace fabricast::config
