#include "formats/text/text_file.hpp"
#include "formats/trace/aicb_workload.hpp"
#include "fuzz/trace_harness.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  return fabricast::fuzz_trace_reader(
      data, size,
      [](fabricast::formats::ByteStream& bytes, const fabricast::formats::TraceOptions& /*unused*/) {
        return fabricast::formats::read_aicb_workload(
            fabricast::formats::normalize_text(std::string(bytes.get_head()), "a workload", {}),
            bytes.get_file_name());
      });
}
