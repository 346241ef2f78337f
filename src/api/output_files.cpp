#include "api/output_files.hpp"

#include <unistd.h>

#include <format>
#include <functional>

#include "api/options.hpp"
#include "base/interruption.hpp"
#include "base/portable_paths.hpp"
#include "base/strings.hpp"
#include "config/referenced_files.hpp"
#include "report/common/document_writer.hpp"
#include "report/common/html.hpp"
#include "report/common/json_document.hpp"

namespace fabricast::api {

namespace {

/// Returns `text` with the absolute paths in `paths` replaced by relative paths, so that an output file does
/// not expose local directory names.
std::string remove_absolute_paths(const PortablePaths& paths, std::string_view text) {
  // Replaces the raw, HTML-escaped, Markdown-escaped and JSON-escaped form of each path, because `text` may
  // contain all four.
  std::string result = paths.to_relative(text);
  result = paths.to_relative(result, [](std::string_view path) { return report::Html(path).get_markup(); });
  result = paths.to_relative(result, report::escape_markdown);
  return paths.to_relative(result, report::escape_json);
}

}  // namespace

OutputFiles::OutputFiles(const std::vector<std::filesystem::path>& inputs) : input_paths_(inputs) {
  reserved_paths_.reserve(inputs.size());
  for (const std::filesystem::path& input : inputs) reserved_paths_.push_back({input});
}

OutputFiles::~OutputFiles() {
  files_.clear();
  // rmdir() fails on a non-empty directory, so entries of `created_directories_` that contain committed files
  // are retained.
  for (const std::filesystem::path& directory : created_directories_) rmdir(directory.c_str());
}

void OutputFiles::reserve_path(const Location& option, const std::filesystem::path& path) {
  std::error_code ignored;
  if (path.empty() || is_other(path, ignored)) return;
  const std::filesystem::path resolved = resolve_path(path);
  for (const ReservedPath& other : reserved_paths_) {
    if (!equivalent(other.path, path, ignored) &&
        (other.option_placeholder.empty() || resolve_path(other.path) != resolved))
      continue;
    throw InputError(option,
                     other.option_placeholder.empty()
                         ? std::format("it would overwrite {}, which is an input", other.path.string())
                         : std::format("it would overwrite the file of {}", other.option_placeholder),
                     "name another file");
  }
  // Rejects an existing .toml `path` for any option except `output`. If the option's value is omitted, the
  // scenario path is parsed as the output path.
  if (option != locate_option("output") && to_lower_case(path.extension().string()) == ".toml" &&
      exists(path, ignored))
    throw InputError(option, std::format("it would overwrite {}, and writes no TOML", path.string()),
                     "name another file");
  reserved_paths_.push_back({path, option.file});
}

formats::OutputFile& OutputFiles::open_file(const Location& option, const std::filesystem::path& path) {
  reserve_path(option, path);
  return files_.emplace_back(path, option,
                             std::bind_front(remove_absolute_paths, PortablePaths(input_paths_, path)));
}

formats::OutputFile* OutputFiles::open_file_if_requested(std::string_view option,
                                                         const std::optional<std::filesystem::path>& path) {
  return path ? &open_file(locate_option(option), *path) : nullptr;
}

void OutputFiles::make_directory(const Location& option, const std::filesystem::path& directory) {
  std::error_code error_code;
  for (std::filesystem::path ancestor = directory;
       symlink_status(ancestor, error_code).type() == std::filesystem::file_type::not_found &&
       !ancestor.empty();
       ancestor = ancestor.parent_path())
    created_directories_.push_back(ancestor);
  if (create_directories(directory, error_code) || !error_code) return;
  throw InputError(option,
                   std::format("cannot write the directory {}: {}", directory.string(), error_code.message()),
                   "name a writable directory");
}

void OutputFiles::commit_files() {
  for (formats::OutputFile& file : files_) {
    if (file.is_written()) file.flush_and_close();
  }
  InterruptScope::throw_if_stop_requested();
  for (formats::OutputFile& file : files_) {
    if (file.is_written()) file.commit();
  }
}

}  // namespace fabricast::api
