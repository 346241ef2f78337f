// Manages the output files of one command. They are opened before the simulation, so that an invalid path
// fails early, and committed together at the end.
#pragma once

#include <deque>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "formats/text/output_file.hpp"

namespace fabricast::api {

class OutputFiles {
 public:
  /// `inputs` are the paths that the command reads, as listed by config::list_scenario_inputs(). No output
  /// may overwrite them.
  explicit OutputFiles(const std::vector<std::filesystem::path>& inputs);
  OutputFiles(const OutputFiles&) = delete;
  OutputFiles& operator=(const OutputFiles&) = delete;
  /// Removes uncommitted files and any empty directories that were created for them.
  ~OutputFiles();

  /// Registers `path` as an output; throws InputError if it is an input or another output. Use instead of
  /// open_file() for a file that is written in place.
  void reserve_path(const Location& option, const std::filesystem::path& path);
  /// Calls reserve_path() and opens the file. Also throws InputError if `path` is not writable.
  formats::OutputFile& open_file(const Location& option, const std::filesystem::path& path);
  /// Calls open_file() with the location of `option`. Returns null if `path` is unset.
  formats::OutputFile* open_file_if_requested(std::string_view option,
                                              const std::optional<std::filesystem::path>& path);
  void make_directory(const Location& option, const std::filesystem::path& directory);

  /// Syncs every written file to disk, then renames each to its destination path.
  void commit_files();

 private:
  struct ReservedPath {
    std::filesystem::path path;
    /// Placeholder of the option that specified `path`. Empty for an input file.
    std::string option_placeholder;
  };

  std::vector<std::filesystem::path> input_paths_;
  std::vector<ReservedPath> reserved_paths_;
  std::deque<formats::OutputFile> files_;
  /// Directories created by make_directory(), from innermost to outermost.
  std::vector<std::filesystem::path> created_directories_;
};

}  // namespace fabricast::api
