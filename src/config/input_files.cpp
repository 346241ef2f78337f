#include "config/input_files.hpp"

#include <zlib.h>

#include <algorithm>
#include <format>
#include <fstream>
#include <functional>
#include <ranges>

#include "base/portable_paths.hpp"
#include "base/units.hpp"
#include "config/referenced_files.hpp"

namespace fabricast::config {
namespace {

std::filesystem::file_time_type get_last_write_time(const std::filesystem::path& file) {
  std::error_code ignored;
  return std::filesystem::last_write_time(file, ignored);
}

}  // namespace

std::string compute_digest(std::string_view bytes) {
  return std::format("{:08x}-{}", crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()),
                     bytes.size());
}

std::string compute_file_digest(const std::filesystem::path& file) {
  std::error_code error;
  const auto size = static_cast<std::streamsize>(std::filesystem::file_size(file, error));
  if (error) return "unreadable";
  if (size > mebibytes(64).count())
    return std::format("{}-{}", get_last_write_time(file).time_since_epoch().count(), size);
  std::string bytes(size, '\0');
  return std::ifstream(file, std::ios::binary).read(bytes.data(), size) ? compute_digest(bytes)
                                                                        : "unreadable";
}

void InputFiles::add_files(const RawConfig& raw_config) {
  for_each_file_name(raw_config, std::bind_front(&InputFiles::add_referenced_files, this));
}

void InputFiles::add_referenced_files(const Section& section, const Setting& setting,
                                      const std::string& name) {
  const std::filesystem::path path = setting.find_path(name).value_or("");
  if (is_missing_input(path)) referenced_paths_.insert(path);
  if (std::error_code ignored; !exists(path, ignored) || !referenced_paths_.insert(path).second) return;
  std::string digests;
  for (const std::filesystem::path& file : list_referenced_files(section, setting, name)) {
    if (std::error_code ignored; is_other(file, ignored)) {
      throw InputError(setting.value.location,
                       std::format("{} is a pipe or a device, and a sweep reads it for every point", name),
                       "save it to a file first");
    }
    modification_times_[resolve_path(file)] = get_last_write_time(file);
    digests += file.lexically_relative(path).string();
    digests += compute_file_digest(file);
  }
  // Key the digest by `path` if `name` is already a key, because a flag and the scenario file may use one
  // relative name for different files.
  if (!digests.empty()) digests_[digests_.contains(name) ? path.string() : name] = compute_digest(digests);
}

std::vector<std::filesystem::path> InputFiles::get_paths() const {
  std::vector<std::filesystem::path> files(referenced_paths_.begin(), referenced_paths_.end());
  files.append_range(std::views::keys(modification_times_));
  return files;
}

void InputFiles::verify_files_unchanged() const {
  for (const auto& [file, time] : modification_times_) {
    if (get_last_write_time(file) == time) continue;
    throw InputError({file.string()},
                     "the file was modified during the sweep, so the points are not comparable",
                     "run the sweep again, and keep changing files out of its input directories");
  }
}

}  // namespace fabricast::config
