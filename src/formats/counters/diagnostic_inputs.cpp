#include "formats/counters/diagnostic_inputs.hpp"

#include <algorithm>
#include <iterator>
#include <set>

#include "base/strings.hpp"
#include "formats/benchmark/nccl_log.hpp"
#include "formats/benchmark/point_to_point_log.hpp"
#include "formats/text/text_file.hpp"

namespace fabricast::formats {
namespace {

constexpr std::string_view kDiagnosticFormatsHint =
    "fabricast reads the text of nccl-tests, NCCL_DEBUG=INFO and perftest, and two snapshots of: ethtool -S; "
    "rdma statistic; grep -r . over /sys/class/infiniband/*/ports/*/*counters; SONiC's show pfc counters, "
    "show "
    "queue counters, show queue wredcounters and show interfaces counters; perfquery; ibqueryerrors";

InputError make_diagnostic_input_error(const Location& location, std::string cause) {
  return {location, std::move(cause), std::string(kDiagnosticFormatsHint)};
}

InputError append_formats_hint(const InputError& error) {
  return {error.get_location(), error.get_cause(),
          error.get_fix() + ". " + std::string(kDiagnosticFormatsHint)};
}

std::vector<std::filesystem::path> list_diagnostic_files(const std::filesystem::path& path) {
  std::error_code error;
  if (!std::filesystem::is_directory(path, error)) return {path};
  std::vector<std::filesystem::path> files;
  for (std::filesystem::recursive_directory_iterator entry(path, error), end; !error && entry != end;
       entry.increment(error)) {
    if (entry->path().filename().string().starts_with('.')) {
      entry.disable_recursion_pending();
    } else if (std::error_code ignored_error;
               entry->is_regular_file(ignored_error) && entry->path().extension() != ".toml") {
      files.push_back(entry->path());
    }
  }
  if (error)
    throw make_diagnostic_input_error({path.string()}, "the directory cannot be read: " + error.message());
  if (files.empty()) throw make_diagnostic_input_error({path.string()}, "the directory has no files");
  std::ranges::sort(files);
  return files;
}

template <class Item>
bool append_diagnostic_items(std::vector<Item>& target, std::vector<Item> items) {
  std::ranges::move(items, std::back_inserter(target));
  return !items.empty();
}

}  // namespace

std::vector<DiagnosticFile> read_diagnostic_files(std::span<const std::filesystem::path> paths) {
  std::vector<DiagnosticFile> texts;
  std::set<std::filesystem::path> visited_paths;
  for (const std::filesystem::path& path : paths) {
    for (const std::filesystem::path& file : list_diagnostic_files(path)) {
      if (!visited_paths.insert(file.lexically_normal()).second) continue;
      try {
        texts.push_back({file.string(), read_text_file(file, "a log or counters", mebibytes(512))});
      } catch (const InputError& error) {
        throw append_formats_hint(error);
      }
    }
  }
  return texts;
}

DiagnosticInputs parse_diagnostic_inputs(std::span<const DiagnosticFile> texts, Warnings& warnings) {
  DiagnosticInputs inputs;
  BenchmarkLog& runs = inputs.benchmarks;
  std::vector<CounterSnapshot> snapshots;
  for (const auto& [file_name, text] : texts) {
    bool is_recognized = parse_nccl_debug_log(text, file_name, inputs.nccl_debug_log);
    try {
      is_recognized |=
          append_diagnostic_items(runs.collective_runs, parse_nccl_log(text, file_name, warnings));
      is_recognized |= append_diagnostic_items(runs.point_to_point_runs,
                                               parse_point_to_point_log(text, file_name, warnings));
      is_recognized |= append_diagnostic_items(snapshots, parse_counter_snapshots(text, file_name));
    } catch (const InputError& error) {
      throw append_formats_hint(error);
    }
    if (is_recognized) continue;
    const bool is_json = trim_whitespace(text).starts_with('{') || trim_whitespace(text).starts_with("[{");
    throw make_diagnostic_input_error(
        {file_name}, is_json ? "the file is JSON, not the tool's default text output"
                             : "the file has no result table, NCCL message or known counter");
  }
  inputs.port_deltas = compute_counter_deltas(std::move(snapshots), warnings);
  if (runs.collective_runs.empty() && runs.point_to_point_runs.empty() && inputs.port_deltas.empty() &&
      inputs.nccl_debug_log.hosts.empty() && inputs.nccl_debug_log.connectivity_errors.empty() &&
      inputs.nccl_debug_log.completion_errors.empty()) {
    throw make_diagnostic_input_error(
        {texts.empty() ? "diagnose" : texts.front().file_name},
        "the input has no benchmark run, no NCCL network message and no pair of counter snapshots");
  }
  return inputs;
}

}  // namespace fabricast::formats
