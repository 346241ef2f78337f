#include "api/overwrite_guard.hpp"

#include <format>
#include <fstream>

#include "api/options.hpp"
#include "base/error.hpp"
#include "base/units.hpp"
#include "config/input_files.hpp"

namespace fabricast::api {
namespace {

constexpr std::string_view kChecksumPrefix = "# Checksum of the generated lines above: ";
constexpr Bytes kMaxGeneratedFileSize = mebibytes(1);

/// Returns true if `path` is a non-empty regular file. Writing to a pipe, a device, or an empty or missing
/// file loses no data.
bool has_contents(const std::filesystem::path& path) {
  std::error_code ignored;
  return is_regular_file(path, ignored) && !is_empty(path, ignored);
}

[[noreturn]] void reject_overwrite(const std::filesystem::path& path) {
  throw InputError(
      locate_option("output"),
      std::format("it would replace {}, which this command did not write or which was edited since",
                  path.string()),
      std::format("name another output, or add {} to replace it", refer_to_option("force")));
}

}  // namespace

std::string append_checksum(std::string_view text) {
  return std::format("{}{}{}\n", text, kChecksumPrefix, config::compute_digest(text));
}

void require_generated_file(const std::filesystem::path& path) {
  if (!has_contents(path)) return;
  std::string text(kMaxGeneratedFileSize.count(), '\0');
  text.resize(std::ifstream(path, std::ios::binary).read(text.data(), std::ssize(text)).gcount());
  if (text != append_checksum(text.substr(0, text.rfind(kChecksumPrefix)))) reject_overwrite(path);
}

ChecksumManifest::ChecksumManifest(std::filesystem::path directory) : directory_(std::move(directory)) {
  std::ifstream manifest(directory_ / kFileName);
  for (std::string checksum, name; manifest >> checksum >> name;) checksums_[name] = checksum;
}

void ChecksumManifest::require_generated_file(const std::string& name) const {
  const std::filesystem::path path = directory_ / name;
  const auto checksum = checksums_.find(name);
  if (has_contents(path) &&
      (checksum == checksums_.end() || checksum->second != config::compute_file_digest(path)))
    reject_overwrite(path);
}

void ChecksumManifest::record_checksum(const std::string& name, std::string_view text) {
  checksums_[name] = config::compute_digest(text);
}

std::string ChecksumManifest::format_text() const {
  std::string text;
  for (const auto& [name, checksum] : checksums_) text += std::format("{} {}\n", checksum, name);
  return text;
}

}  // namespace fabricast::api
