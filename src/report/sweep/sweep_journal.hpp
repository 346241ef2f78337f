// Append-only file of completed sweep points, used to resume a sweep. docs/guides/sweeps.md specifies the
// format.
#pragma once

#include <cstdio>
#include <filesystem>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "analysis/sweep/point_storage.hpp"
#include "base/error.hpp"
#include "base/portable_paths.hpp"

namespace fabricast::report {

class SweepJournal final : public sweep::PointJournal {
 public:
  /// Opens or creates the journal at `path`, and locks it. Throws InputError, leaving the file unchanged, if
  /// it is not a journal or does not match `identity`. Points with a different `model_digest` stay in the
  /// file, and take_points() omits them.
  SweepJournal(std::filesystem::path path, const sweep::SweepIdentity& identity,
               std::string_view model_digest, std::span<const std::filesystem::path> inputs,
               Warnings& warnings);

  std::map<std::string, sweep::SweepPoint> take_points() override { return std::move(points_); }
  void append_record(std::string_view record) override;

 private:
  struct Contents;
  struct FileCloser {
    void operator()(std::FILE* file) const { std::fclose(file); }
  };

  void open_and_lock_file();
  Contents read_contents();
  /// Parses `line`, a file digest or point record, and updates `contents` and `points_`. Throws
  /// Json::exception if `line` is corrupt.
  void read_line(const std::string& line, Contents& contents);
  void read_header(std::string_view line, Contents& contents) const;
  void append_line(std::string_view json);
  void validate_identity(const Contents& contents, const sweep::SweepIdentity& identity) const;
  [[noreturn]] void throw_write_error() const;

  std::filesystem::path path_;
  PortablePaths portable_paths_;
  /// JSON suffix, containing the model digest, of each point record computed by the current model version.
  std::string model_digest_suffix_;
  std::unique_ptr<std::FILE, FileCloser> file_;
  std::map<std::string, sweep::SweepPoint> points_;
};

}  // namespace fabricast::report
