#include "formats/trace/nsight_export.hpp"
#include "fuzz/trace_harness.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  return fabricast::fuzz_trace_reader(
      data, size, [](fabricast::formats::ByteStream& bytes, const fabricast::formats::TraceOptions& options) {
        return fabricast::formats::read_nsight_export(bytes, std::nullopt, options);
      });
}
