// Overwrite protection for the user-editable files that `calibrate`, `configure` and `tune` generate. A
// checksum is recorded for each file; unless the `force` option is set, a file is replaced only if it matches
// its checksum.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <string_view>

namespace fabricast::api {

/// Returns `text` followed by a `#` comment line that contains its checksum.
std::string append_checksum(std::string_view text);
/// Throws InputError if `path` has contents that are not an unmodified result of append_checksum().
void require_generated_file(const std::filesystem::path& path);

/// Checksums of the generated files in a directory, stored in a separate file because JSON has no comment
/// syntax.
class ChecksumManifest {
 public:
  static constexpr std::string_view kFileName = ".fabricast-checksums";

  explicit ChecksumManifest(std::filesystem::path directory);

  /// Throws InputError if the file `name` is non-empty and does not match its recorded checksum.
  void require_generated_file(const std::string& name) const;
  void record_checksum(const std::string& name, std::string_view text);
  std::string format_text() const;

 private:
  std::filesystem::path directory_;
  std::map<std::string, std::string> checksums_;
};

}  // namespace fabricast::api
