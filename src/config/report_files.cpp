#include "config/report_files.hpp"

#include <algorithm>
#include <cstdlib>
#include <format>
#include <fstream>

#include "base/error.hpp"
#include "base/portable_paths.hpp"

namespace fabricast::config {

ReportFiles::TemporaryDirectory::~TemporaryDirectory() {
  if (std::error_code ignored; !path.empty()) std::filesystem::remove_all(path, ignored);
}

ReportFiles::ReportFiles(const std::map<std::string, formats::FileSnapshot>& files,
                         std::filesystem::path report)
    : report_path_(std::move(report)) {
  for (const auto& [name, file] : files) {
    if (file.text) {
      extract_file(name, file);
    } else {
      recorded_paths_[name] = file.path.has_filename() ? file.path : file.path.parent_path();
    }
  }
}

void ReportFiles::extract_file(const std::string& name, const formats::FileSnapshot& file) {
  const auto make_error = [&] {
    return InputError({report_path_.string()}, "its embedded files cannot be extracted",
                      "free space in the temporary directory, or set TMPDIR");
  };
  std::error_code error;
  if (temporary_directory_.path.empty()) {
    std::string pattern = std::filesystem::temp_directory_path(error) / "fabricast-XXXXXX";
    if (error || mkdtemp(pattern.data()) == nullptr) throw make_error();
    temporary_directory_.path = pattern;
  }
  // Only the last component of the recorded path is used, so the file stays in the temporary directory.
  const std::filesystem::path file_name = file.path.filename();
  const std::filesystem::path directory = temporary_directory_.path / std::to_string(extracted_paths_.size());
  const std::filesystem::path path =
      directory / (file_name.empty() || file_name == "." || file_name == ".." ? "file" : file_name);
  std::filesystem::create_directory(directory, error);
  if (!(std::ofstream(path, std::ios::binary) << *file.text << std::flush)) throw make_error();
  extracted_paths_[name] = path;
}

bool ReportFiles::is_path_allowed(const std::filesystem::path& path) const {
  // Deny hidden paths, so that a report in the home directory cannot read .ssh.
  const auto is_hidden = [](const std::filesystem::path& part) {
    return part != "." && part.string().starts_with('.');
  };
  const auto relative = find_path_within(path, report_path_.parent_path());
  return relative && std::ranges::none_of(*relative, is_hidden);
}

std::optional<std::filesystem::path> ReportFiles::find_forbidden_path(
    const std::filesystem::path& path) const {
  if (!is_path_allowed(path)) return path;
  std::error_code error;
  if (!is_directory(path, error)) return std::nullopt;
  for (std::filesystem::recursive_directory_iterator entry(path, error), end; !error && entry != end;
       entry.increment(error)) {
    if (std::error_code ignored; entry->is_symlink(ignored) && !is_path_allowed(entry->path()))
      return entry->path();
  }
  return error ? std::optional(path) : std::nullopt;
}

std::filesystem::path ReportFiles::locate_external_file(const std::string& name) const {
  const std::filesystem::path directory = report_path_.parent_path();
  const auto recorded = recorded_paths_.find(name);
  if (recorded == recorded_paths_.end()) return directory / name;
  std::filesystem::path path = directory / recorded->second;
  std::error_code ignored;
  if (is_path_allowed(path) && exists(path, ignored)) return path;
  // Fall back to a file of the same name in the report's directory, unless another entry of `recorded_paths_`
  // has that file name.
  const std::filesystem::path file_name = recorded->second.filename();
  const bool is_unique = std::ranges::none_of(recorded_paths_, [&](const auto& other) {
    return other.second != recorded->second && other.second.filename() == file_name;
  });
  return is_unique && exists(directory / file_name, ignored) ? directory / file_name : path;
}

std::optional<std::filesystem::path> ReportFiles::find_path(const std::string& name) const {
  if (const auto extracted = extracted_paths_.find(name); extracted != extracted_paths_.end())
    return extracted->second;
  std::filesystem::path path = locate_external_file(name);
  if (find_forbidden_path(path)) return std::nullopt;
  return path;
}

std::filesystem::path ReportFiles::get_path(const std::string& name, std::string_view key) const {
  if (auto path = find_path(name)) return *std::move(path);
  const std::filesystem::path path = locate_external_file(name);
  throw InputError(
      {report_path_.string()},
      std::format("its key '{}' names {}, which the report does not embed, and which is hidden or "
                  "outside the report's directory",
                  key, find_forbidden_path(path).value_or(path).string()),
      std::format("to allow this, copy the file into the report's directory, or pass {} {}=PATH",
                  refer_to_option("set"), key));
}

}  // namespace fabricast::config
