#include "formats/benchmark/benchmark_log.hpp"

#include "base/strings.hpp"
#include "formats/benchmark/nccl_log.hpp"
#include "formats/benchmark/point_to_point_log.hpp"
#include "formats/text/text_file.hpp"

namespace fabricast::formats {

BenchmarkLog read_benchmark_log(const std::filesystem::path& path, Warnings& warnings) {
  // With NCCL_DEBUG=INFO a log grows by about 20 kB per rank, hence the 512 MiB limit.
  return parse_benchmark_log(read_text_file(path, "a benchmark log", mebibytes(512)), path.string(),
                             warnings);
}

BenchmarkLog parse_benchmark_log(std::string_view text, const std::string& file, Warnings& warnings) {
  BenchmarkLog log{parse_nccl_log(text, file, warnings), parse_point_to_point_log(text, file, warnings)};
  if (!log.collective_runs.empty() || !log.point_to_point_runs.empty()) return log;
  if (trim_whitespace(text).starts_with('{')) {
    throw InputError({file}, "the file is JSON, not a benchmark's result table",
                     "provide the benchmark's standard output");
  }
  if (text.contains("nThread") || text.contains("busbw")) {
    throw InputError({file}, "the nccl-tests run has no valid result row",
                     "provide the unedited log of a run that measured at least one message size");
  }
  throw InputError({file}, "there is no table of results",
                   "provide the output of nccl-tests, rccl-tests, perftest, osu_latency or osu_bw");
}

}  // namespace fabricast::formats
