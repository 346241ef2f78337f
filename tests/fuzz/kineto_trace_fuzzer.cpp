#include "formats/trace/kineto_trace.hpp"
#include "fuzz/trace_harness.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  return fabricast::fuzz_trace_reader(data, size, fabricast::formats::read_kineto_trace);
}
