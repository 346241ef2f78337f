#include "config/referenced_files.hpp"

#include <algorithm>

#include "base/strings.hpp"
#include "formats/trace/trace_reader.hpp"

namespace fabricast::config {

bool is_model_reference(const Setting& setting) {
  return is_same_name(setting.key, "model") || is_same_name(setting.key, "model.base");
}

bool is_missing_input(const std::filesystem::path& path) {
  std::error_code ignored;
  return path.is_absolute() && !path.string().contains(',') && !exists(path, ignored);
}

void for_each_file_name(
    const RawConfig& raw_config,
    const std::function<void(const Section&, const Setting&, const std::string&)>& visit) {
  for (const Section& section : raw_config.sections) {
    for (const Setting& setting : section.settings) {
      const auto has_key = [&](const char* key) { return is_same_name(setting.key, key); };
      if (!is_model_reference(setting) &&
          std::ranges::none_of(std::array{"file", "configs", "quote"}, has_key))
        continue;
      std::vector<std::string> names{std::string(trim_whitespace(setting.value.to_string()))};
      for (const Value& item : detail::to_list_items(setting.value)) names.push_back(item.to_string());
      std::erase(names, "");
      names.erase(std::ranges::unique(names).begin(), names.end());
      for (const std::string& name : names) visit(section, setting, name);
    }
  }
}

std::vector<std::filesystem::path> list_referenced_files(const Section& section, const Setting& setting,
                                                         const std::string& name) {
  const std::filesystem::path path = setting.find_path(name).value_or("");
  if (std::error_code ignored; !is_directory(path, ignored)) return list_files_recursively(path);
  // Use only config.json, because a model directory also contains the weights.
  if (is_model_reference(setting)) return list_files_recursively(path / "config.json");
  std::vector<std::filesystem::path> files = list_files_recursively(path);
  if (section.kind == "job")
    std::erase_if(files, [](const auto& file) { return !formats::has_trace_file_name(file); });
  return files;
}

std::vector<std::filesystem::path> list_files_recursively(const std::filesystem::path& path) {
  std::error_code error;
  if (!exists(path, error)) return {};
  if (!is_directory(path, error)) return {path};
  std::vector<std::filesystem::path> files;
  constexpr int kMaxDirectoryEntries = 1 << 18;
  int entry_count = 0;
  for (std::filesystem::recursive_directory_iterator
           entry(path, std::filesystem::directory_options::skip_permission_denied, error),
       end;
       entry != end && ++entry_count < kMaxDirectoryEntries; entry.increment(error)) {
    if (entry->path().filename().string().starts_with('.')) {
      entry.disable_recursion_pending();
    } else if (entry->is_regular_file(error)) {
      files.push_back(entry->path());
    }
  }
  std::ranges::sort(files);
  return files;
}

std::vector<std::filesystem::path> list_scenario_inputs(ScenarioRequest& request) {
  if (request.file && !request.text) request.text = read_scenario_text(*request.file);
  std::vector<std::filesystem::path> files;
  if (request.file) files.push_back(*request.file);
  const auto add_files = [&](const Section& section, const Setting& setting, const std::string& name) {
    const std::filesystem::path path = setting.find_path(name).value_or("");
    if (std::error_code ignored; is_directory(path, ignored) || is_missing_input(path)) files.push_back(path);
    files.append_range(list_referenced_files(section, setting, name));
  };
  for_each_file_name(read_scenario_config(request), add_files);
  for_each_file_name(build_override_config(request.overrides), add_files);
  return files;
}

}  // namespace fabricast::config
