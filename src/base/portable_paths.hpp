// Replaces absolute input paths with relative paths in output files, so that shared files do not expose local
// directories.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace fabricast::inline base {

/// Returns `path` as an absolute path, with the symbolic links of its existing prefix resolved. Returns an
/// empty path on an I/O error.
std::filesystem::path resolve_path(const std::filesystem::path& path);

/// Returns `path` relative to `directory`, after resolving symbolic links; nullopt if `path` is outside
/// `directory`.
std::optional<std::filesystem::path> find_path_within(const std::filesystem::path& path,
                                                      const std::filesystem::path& directory);

/// A reversible mapping from a command's absolute input paths to relative paths. An input under the output
/// directory maps to `./sub/name`. Any other input maps to `.../name`, with the minimum number of parent
/// directories that makes the path unique.
class PortablePaths {
 public:
  /// Escapes a path for the file format of the text being converted.
  using EscapeFunction = std::function<std::string(std::string_view)>;

  PortablePaths() = default;
  /// Maps each absolute path in `inputs`; relative paths are not mapped. If `output_file` is unset, every
  /// absolute path maps to `.../name`, so the mapping is independent of the output location.
  PortablePaths(std::span<const std::filesystem::path> inputs,
                const std::optional<std::filesystem::path>& output_file);

  std::string to_relative(std::string_view text, const EscapeFunction& escape = nullptr) const;
  std::string to_absolute(std::string_view text, const EscapeFunction& escape = nullptr) const;

 private:
  struct PathMapping {
    std::string absolute_path;
    std::string relative_path;
  };

  std::string replace_paths(std::string_view text, std::string PathMapping::* from,
                            std::string PathMapping::* to, const EscapeFunction& escape) const;

  std::vector<PathMapping> mappings_;
};

}  // namespace fabricast::inline base
