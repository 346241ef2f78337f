#include "formats/trace/trace_reader.hpp"

#include <oneapi/tbb/info.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>
#include <format>
#include <fstream>
#include <sstream>

#include "base/interruption.hpp"
#include "base/strings.hpp"
#include "formats/text/text_file.hpp"
#include "formats/trace/aicb_workload.hpp"
#include "formats/trace/chakra_trace.hpp"
#include "formats/trace/kineto_trace.hpp"
#include "formats/trace/nsight_export.hpp"
#include "formats/trace/trace_assembly.hpp"

namespace fabricast::formats {
namespace {

using TracePath = std::filesystem::path;

constexpr std::string_view kTraceFormatsDescription =
    "a PyTorch profiler trace, an SQLite export of Nsight Systems, a Chakra .et file or a SimAI workload";

bool has_json_prefix(std::string_view text) {
  text = trim_whitespace(strip_utf8_bom(text));
  return text.starts_with('{') || text.starts_with('[');
}

/// Returns true if the first kPrefixLength bytes of `head` contain a non-text control character. This detects
/// a Chakra trace, which has no magic number but has length fields in its first record.
bool has_binary_prefix(std::string_view head) {
  constexpr std::size_t kPrefixLength = 16;
  return !has_utf16_bom(head) && std::ranges::any_of(head.substr(0, kPrefixLength), [](unsigned char byte) {
    return byte < ' ' && byte != '\t' && byte != '\n' && byte != '\r' && byte != '\x1b';
  });
}

bool has_archive_magic(std::string_view head) {
  constexpr std::size_t kTarMagicOffset = 257;
  return head.starts_with("PK\x03\x04") || head.find(std::string_view("\0ustar", 6)) == kTarMagicOffset - 1;
}

std::string read_trace_text(ByteStream& bytes) {
  constexpr std::size_t kMaxTextSize = 1 << 28;
  std::string text;
  std::string block(1 << 16, '\0');
  while (const std::size_t count = bytes.read_bytes(block)) {
    if (text.size() + count > kMaxTextSize) {
      throw InputError({bytes.get_file_name()},
                       "the file is larger than 256 MiB and has no recognized trace header",
                       std::format("provide {}, in UTF-8 if it is text", kTraceFormatsDescription));
    }
    text.append(block, 0, count);
  }
  return normalize_text(std::move(text), kTraceFormatsDescription, {bytes.get_file_name()});
}

TraceFile read_trace_stream(std::istream& contents, const std::string& file, bool is_disk_file,
                            const TraceOptions& options) {
  if (file.ends_with(".nsys-rep") || file.ends_with(".qdrep")) {
    throw InputError(
        {file}, "only Nsight Systems can read this report format",
        "run nsys export --type sqlite --include-blobs true on it, and provide the .sqlite file");
  }
  ByteStream bytes(contents, file);
  if (bytes.get_head().starts_with("SQLite format 3")) {
    return read_nsight_export(
        bytes, is_disk_file && !bytes.is_compressed() ? std::optional<TracePath>(file) : std::nullopt,
        options);
  }
  if (is_disk_file) bytes.validate_size(static_cast<std::int64_t>(std::filesystem::file_size(file)));
  if (has_archive_magic(bytes.get_head()))
    throw InputError({file}, "the file is an archive", "extract it, and provide the directory");
  if (has_binary_prefix(bytes.get_head())) return read_chakra_trace(bytes, options);
  if (has_json_prefix(bytes.get_head())) return read_kineto_trace(bytes, options);

  const std::string text = read_trace_text(bytes);
  if (!has_json_prefix(text)) return read_aicb_workload(text, file);
  std::istringstream decoded(text);
  ByteStream json(decoded, file);
  return read_kineto_trace(json, options);
}

InputError make_not_a_trace_error(const std::string& file) {
  return InputError(
      {file}, "this JSON has no traceEvents",
      "provide what torch.profiler's export_chrome_trace() or tensorboard_trace_handler() wrote");
}

/// Lists the traces in `directory`, or in its subdirectories if it has none. Sorts by name length first, so
/// that rank10 follows rank9.
std::vector<TracePath> list_trace_files(const TracePath& directory) {
  std::vector<TracePath> files;
  const auto collect_files = [&](const auto& entries) {
    for (const std::filesystem::directory_entry& entry : entries) {
      if (entry.is_regular_file() && has_trace_file_name(entry.path())) files.push_back(entry.path());
    }
  };
  try {
    collect_files(std::filesystem::directory_iterator(directory));
    if (files.empty()) collect_files(std::filesystem::recursive_directory_iterator(directory));
  } catch (const std::filesystem::filesystem_error& error) {
    throw InputError({directory.string()}, "the directory cannot be read: " + error.code().message(),
                     "check its permissions");
  }
  if (files.empty()) {
    throw InputError({directory.string()}, "the directory has no .json, .sqlite or .et file, gzipped or not",
                     std::format("provide {}", kTraceFormatsDescription));
  }
  std::ranges::sort(files, {}, [](const TracePath& path) { return std::pair(path.native().size(), path); });
  return files;
}

TraceFile read_trace_file(const TracePath& path, const TraceOptions& options) {
  std::error_code ignored_error;
  std::ifstream contents(path, std::ios::binary);
  if (contents)
    return read_trace_stream(contents, path.string(), is_regular_file(path, ignored_error), options);
  if (exists(path, ignored_error))
    throw InputError({path.string()}, "the file cannot be read", "check its permissions");
  throw InputError({path.string()}, "there is no such file or directory",
                   std::format("provide the path of {}", kTraceFormatsDescription));
}

}  // namespace

bool has_trace_file_name(const TracePath& path) {
  TracePath name = to_lower_case(path.filename().string());
  if (name.extension() == ".gz") name = name.stem();
  return !name.string().starts_with('.') &&
         (name.extension() == ".json" || name.extension() == ".sqlite" || name.extension() == ".et");
}

Trace read_trace(std::span<const TracePath> paths, const TraceOptions& options, Warnings& warnings) {
  std::vector<TracePath> file_paths;
  for (const TracePath& path : paths) {
    std::error_code ignored_error;
    file_paths.append_range(is_directory(path, ignored_error) ? list_trace_files(path) : std::vector{path});
  }
  std::vector<TraceFile> parsed_files(file_paths.size());
  std::vector<std::exception_ptr> errors(file_paths.size());
  const int core_count = tbb::info::default_concurrency();
  const std::stop_token stop_token = InterruptScope::get_current_token();
  tbb::task_arena(options.thread_count > 0 ? std::min(options.thread_count, core_count) : core_count)
      .execute([&] {
        tbb::parallel_for(std::size_t{0}, file_paths.size(), [&](std::size_t i) {
          try {
            const InterruptScope interrupt_scope(stop_token);
            parsed_files[i] = read_trace_file(file_paths[i], options);
          } catch (const ExecutionTraceError&) {
            if (file_paths.size() == 1 || std::ranges::contains(paths, file_paths[i]))
              errors[i] = std::current_exception();
          } catch (...) {
            errors[i] = std::current_exception();
          }
        });
      });

  std::vector<TraceFile> files;
  for (std::size_t i = 0; i < file_paths.size(); ++i) {
    if (errors[i]) std::rethrow_exception(errors[i]);
    if (parsed_files[i].ranks.empty()) {
      if (std::ranges::contains(paths, file_paths[i])) throw make_not_a_trace_error(file_paths[i].string());
      warnings.add({file_paths[i].string()}, "skipped: the file has no traceEvents");
    } else {
      files.push_back(std::move(parsed_files[i]));
    }
  }
  if (files.empty()) throw make_not_a_trace_error(file_paths.front().string());
  Trace trace = assemble_trace(std::move(files), options, warnings);
  trace.path = paths.front().string();
  return trace;
}

Trace read_trace(std::istream& contents, const std::string& file, const TraceOptions& options,
                 Warnings& warnings) {
  std::vector<TraceFile> files;
  files.push_back(read_trace_stream(contents, file, false, options));
  if (files.front().ranks.empty()) throw make_not_a_trace_error(file);
  return assemble_trace(std::move(files), options, warnings);
}

}  // namespace fabricast::formats
