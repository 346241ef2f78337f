// Generates and writes the switch, NIC and NCCL configuration files of `configure` and `tune`.
#pragma once

#include <fabricast/configure.hpp>

#include <map>
#include <optional>
#include <span>

#include "analysis/tune/roce_plan.hpp"
#include "api/output_files.hpp"
#include "api/overwrite_guard.hpp"

namespace fabricast::api {

/// Generates the configuration files for `plan`; the last file is a scenario fragment that defines the fabric
/// `name`. Audits the files and adds each finding of error or warning severity to `warnings`.
std::vector<formats::QosFileText> generate_configuration_files(const ConfigurationOptions& options,
                                                               const tune::RocePlan& plan,
                                                               std::string_view name, Warnings& warnings);

/// Output directory for configuration files. The constructor validates the options, creates the directory and
/// opens all output files. Writes nothing if `output_directory` is unset.
class ConfigurationDirectory {
 public:
  /// Throws InputError if an output file would overwrite one of `input_paths`.
  ConfigurationDirectory(const ConfigurationOptions& options,
                         const std::vector<std::filesystem::path>& input_paths);

  void write_and_commit(std::span<const formats::QosFileText> files);

 private:
  OutputFiles outputs_;
  std::map<std::string, formats::OutputFile*> files_;
  std::optional<ChecksumManifest> manifest_;
  formats::OutputFile* manifest_file_ = nullptr;
};

}  // namespace fabricast::api
