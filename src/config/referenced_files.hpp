// Lists the files that a scenario references, without reading them.
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "config/scenario_loader.hpp"

namespace fabricast::config {

bool is_model_reference(const Setting& setting);

/// Returns true if `path` is absolute, contains no comma and does not exist. Error messages quote such a
/// path, so it is treated as an input when absolute paths are removed from output files.
bool is_missing_input(const std::filesystem::path& path);

/// Calls `visit` for each file name in `raw_config`: each list item, and also each entire value, because a
/// name may contain a comma. The files need not exist.
void for_each_file_name(const RawConfig& raw_config,
                        const std::function<void(const Section&, const Setting&, const std::string&)>& visit);

/// Returns the file `name`, or the files in that directory that its reader accepts; empty if it does not
/// exist.
std::vector<std::filesystem::path> list_referenced_files(const Section& section, const Setting& setting,
                                                         const std::string& name);
/// Returns `path` if it is a file, or all non-hidden files below it if it is a directory.
std::vector<std::filesystem::path> list_files_recursively(const std::filesystem::path& path);

/// Returns the paths of `request.file` and of the files and directories that the scenario and
/// `request.overrides` reference. Stores the scenario's text in `request.text`, because a pipe can be read
/// only once.
std::vector<std::filesystem::path> list_scenario_inputs(ScenarioRequest& request);

}  // namespace fabricast::config
