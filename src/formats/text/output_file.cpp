#include "formats/text/output_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <format>
#include <new>
#include <utility>

namespace fabricast::formats {

OutputFile::OutputFile(const std::filesystem::path& path, Location location, TextFilter filter)
    : path_(path), location_(std::move(location)), filter_(std::move(filter)) {
  if (path.empty() || path == "-")
    throw InputError(location_, "a file path is required, because standard output carries the result",
                     "provide a file path");
  std::error_code error_code;
  const std::filesystem::file_status status = std::filesystem::status(path, error_code);
  if (!status_known(status)) throw_write_error(error_code.value());
  if (is_regular_file(status)) {
    for (const char* stream : {"/dev/stdout", "/dev/stderr"}) {
      if (equivalent(path, stream, error_code))
        throw InputError(location_,
                         std::format("{} is the command's standard output or standard error", path.string()),
                         "name another file");
    }
    if (access(path.c_str(), W_OK) != 0) throw_write_error(errno);
    if (is_symlink(path, error_code)) path_ = canonical(path, error_code);
  }
  const bool write_directly = exists(status) && !is_regular_file(status);
  const int descriptor = write_directly ? open(path_.c_str(), O_WRONLY | O_CLOEXEC) : open_temporary_file();
  if (descriptor < 0) throw_write_error(errno);
  // Preserve the permissions of the replaced file, because reports can contain confidential prices.
  if (is_regular_file(status)) fchmod(descriptor, static_cast<mode_t>(status.permissions()));
  stream_ = fdopen(descriptor, "wb");
  if (stream_ == nullptr) throw std::bad_alloc();
}

int OutputFile::open_temporary_file() {
  constexpr mode_t kFilePermissions = 0666;
  const std::filesystem::path directory = path_.has_parent_path() ? path_.parent_path() : ".";
  temporary_path_ =
      directory / std::format(".{}.{}.partial", path_.filename().string().substr(0, 200), gettid());
  unlink(temporary_path_.c_str());  // removes a stale file left by a killed process with the same thread ID
  const int descriptor = open(directory.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, kFilePermissions);
  is_anonymous_ = descriptor >= 0;
  return is_anonymous_
             ? descriptor
             : open(temporary_path_.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, kFilePermissions);
}

OutputFile::~OutputFile() {
  if (stream_ != nullptr) std::fclose(stream_);
  if (!temporary_path_.empty()) unlink(temporary_path_.c_str());
}

std::FILE* OutputFile::get_stream() {
  is_written_ = true;
  return stream_;
}

void OutputFile::write(std::string_view text) {
  const std::string filtered = apply_filter(text);
  std::fwrite(filtered.data(), 1, filtered.size(), get_stream());
  check_write_error();
}

void OutputFile::check_write_error() const {
  if (std::ferror(stream_) != 0) throw_write_error(errno);
}

void OutputFile::flush_and_close() {
  std::fflush(stream_);
  check_write_error();
  if (!temporary_path_.empty() && fsync(fileno(stream_)) != 0 && errno != EINVAL) throw_write_error(errno);
  // linkat() cannot replace an existing file, so link the anonymous file to the temporary path for commit()
  // to rename.
  const std::string descriptor_path = std::format("/proc/self/fd/{}", fileno(stream_));
  if (is_anonymous_ &&
      linkat(AT_FDCWD, descriptor_path.c_str(), AT_FDCWD, temporary_path_.c_str(), AT_SYMLINK_FOLLOW) != 0)
    throw_write_error(errno);
  if (std::fclose(std::exchange(stream_, nullptr)) != 0) throw_write_error(errno);
}

void OutputFile::commit() {
  if (!temporary_path_.empty() && std::rename(temporary_path_.c_str(), path_.c_str()) != 0)
    throw_write_error(errno);
  temporary_path_.clear();
}

void OutputFile::throw_write_error(int error_number) const {
  throw InputError(
      location_,
      std::format("cannot write {}: {}", path_.string(), std::generic_category().message(error_number)),
      "choose a path in an existing, writable directory with free space");
}

}  // namespace fabricast::formats
