// Output file that is written atomically. Commands create instances through api/output_files.hpp.
#pragma once

#include <cstdio>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

#include "base/error.hpp"

namespace fabricast::formats {

/// Until commit(), the data is in an anonymous file (O_TMPFILE), or in a hidden one on file systems such as
/// NFS that lack O_TMPFILE. A pipe or device is written directly.
class OutputFile {
 public:
  using TextFilter = std::function<std::string(std::string_view)>;

  /// Throws InputError at `location` if `path` is not writable.
  OutputFile(const std::filesystem::path& path, Location location, TextFilter filter = nullptr);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  /// Removes the temporary file unless commit() was called.
  ~OutputFile();

  /// Returns `stream_` and sets `is_written_`.
  std::FILE* get_stream();
  std::string apply_filter(std::string_view text) const {
    return filter_ ? filter_(text) : std::string(text);
  }
  /// Writes `apply_filter(text)`.
  void write(std::string_view text);
  bool is_written() const { return is_written_; }
  /// Throws InputError if a write has failed.
  void check_write_error() const;

  /// Flushes, syncs and closes the file. Throws InputError on failure, for example if the disk is full.
  void flush_and_close();
  /// Renames `temporary_path_` to `path_`. Call flush_and_close() first.
  void commit();

 private:
  int open_temporary_file();
  [[noreturn]] void throw_write_error(int error_number) const;

  std::filesystem::path path_;
  /// Hidden temporary path. Empty if `path_` is written directly.
  std::filesystem::path temporary_path_;
  bool is_anonymous_ = false;
  bool is_written_ = false;
  Location location_;
  TextFilter filter_;
  std::FILE* stream_ = nullptr;
};

}  // namespace fabricast::formats
