#include "config/scenario_snapshot.hpp"

#include <algorithm>
#include <map>

#include "base/abseil.hpp"
#include "base/portable_paths.hpp"
#include "base/strings.hpp"
#include "config/catalog.hpp"
#include "config/referenced_files.hpp"
#include "config/report_files.hpp"
#include "formats/text/text_file.hpp"

namespace fabricast::config {
namespace {

constexpr Bytes kMaxEmbeddedFileSize = mebibytes(4);

class SnapshotBuilder {
 public:
  SnapshotBuilder(std::span<const std::filesystem::path> inputs, const std::filesystem::path& report_path,
                  bool has_trace_job)
      : portable_paths_(inputs, report_path),
        report_directory_(report_path.parent_path()),
        has_trace_job_(has_trace_job) {}

  /// Calls add_file() for each file that `raw_config` references. Returns `text`, the source of `raw_config`,
  /// with the file names replaced by their stored names.
  std::string add_files(const RawConfig& raw_config, const std::string& text) {
    std::map<std::string, std::string> renamed_files;
    for_each_file_name(raw_config,
                       [&](const Section& section, const Setting& setting, const std::string& name) {
                         if (std::string stored_name = add_file(section, setting, name); stored_name != name)
                           renamed_files[name] = std::move(stored_name);
                       });
    return absl::StrReplaceAll(text, renamed_files);
  }

  std::map<std::string, formats::FileSnapshot> take_files() { return std::move(file_snapshots_); }

 private:
  /// Adds the file `name` to `file_snapshots_` and returns its stored name. A catalog model name or a
  /// nonexistent file is not added.
  std::string add_file(const Section& section, const Setting& setting, const std::string& name) {
    const bool is_model = is_model_reference(setting);
    std::filesystem::path path = setting.find_path(name).value_or("");
    std::error_code ignored;
    if (is_model && catalog_.has_entry("model", name)) return name;
    // A missing file is not an error, because a flag may override its setting. Keep a comma-separated `name`
    // unchanged, because for_each_file_name() also visits its items.
    if (!exists(path, ignored)) return name.contains(',') ? name : make_relative_name(name);
    if (is_model && is_directory(path, ignored)) path /= "config.json";

    std::string stored_name = make_relative_name(name);
    // Prefix "./" until `stored_name` is unique for `path`. Flags and the scenario file use different base
    // directories, so one name may refer to two files.
    while (path_by_stored_name_.try_emplace(stored_name, path).first->second != path)
      stored_name.insert(0, "./");
    const bool is_trace = section.kind == "job" && !is_model && has_trace_job_ &&
                          !is_same_name(section.get_text("kind"), "traffic");
    if (!file_snapshots_.contains(stored_name))
      file_snapshots_[stored_name] = make_file_snapshot(path, stored_name, is_trace);
    return stored_name;
  }

  std::string make_relative_name(const std::string& name) const {
    const std::string relative = portable_paths_.to_relative(name);
    // If `relative` is still absolute, as for a name in a stored report that resolves to an extracted file,
    // keep only its file name.
    return relative.starts_with('/') ? ".../" + std::filesystem::path(name).filename().string() : relative;
  }

  /// Returns a unique path, relative to `report_directory_`, at which a rerun locates the non-embedded file
  /// `path`.
  std::filesystem::path assign_external_path(const std::filesystem::path& path,
                                             const std::string& stored_name) {
    std::filesystem::path undotted_name;
    for (const std::filesystem::path& part : std::filesystem::path(stored_name)) {
      if (!part.empty() && !part.string().starts_with('.')) undotted_name /= part;
    }
    std::filesystem::path external = find_path_within(path, report_directory_).value_or(undotted_name);
    const std::filesystem::path resolved = resolve_path(path);
    while (external.empty() || external_paths_.try_emplace(external, resolved).first->second != resolved)
      external = "external" / external;
    return external;
  }

  formats::FileSnapshot make_file_snapshot(const std::filesystem::path& path, const std::string& stored_name,
                                           bool is_trace) {
    if (std::error_code ignored; !is_trace && is_regular_file(path, ignored)) {
      try {
        return {path.filename(), formats::read_text_file(path, "text", kMaxEmbeddedFileSize)};
      } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): a large or binary file is only named
      }
    }
    return {assign_external_path(path, stored_name)};
  }

  Catalog catalog_;
  PortablePaths portable_paths_;
  std::filesystem::path report_directory_;
  bool has_trace_job_;
  std::map<std::string, std::filesystem::path> path_by_stored_name_;
  std::map<std::filesystem::path, std::filesystem::path> external_paths_;
  std::map<std::string, formats::FileSnapshot> file_snapshots_;
};

}  // namespace

formats::ScenarioSnapshot make_scenario_snapshot(ScenarioRequest request,
                                                 const std::filesystem::path& report_path) {
  RawConfig merged_config = read_scenario_config(request);
  merged_config.apply_overrides(build_override_config(request.overrides));
  const bool has_trace_job = std::ranges::any_of(merged_config.sections, [](const Section& section) {
    return section.kind == "job" && is_same_name(section.get_text("kind"), "trace");
  });
  SnapshotBuilder builder(list_scenario_inputs(request), report_path, has_trace_job);
  formats::ScenarioSnapshot snapshot{
      builder.add_files(read_scenario_config(request), request.text.value_or(""))};
  for (const Override& setting : request.overrides)
    snapshot.overrides.emplace_back(setting.key,
                                    builder.add_files(build_override_config({&setting, 1}), setting.value));
  snapshot.referenced_files = builder.take_files();
  return snapshot;
}

ScenarioRequest restore_scenario(const formats::ScenarioSnapshot& snapshot,
                                 const std::filesystem::path& report_path,
                                 std::span<const Override> overrides) {
  ScenarioRequest request{
      .file = report_path,
      .text = snapshot.text,
      .report_files = std::make_shared<const ReportFiles>(snapshot.referenced_files, report_path)};
  for (const auto& [key, value] : snapshot.overrides)
    request.overrides.push_back({key, value, {report_path.string()}, request.report_files});
  request.overrides.append_range(overrides);
  return request;
}

}  // namespace fabricast::config
