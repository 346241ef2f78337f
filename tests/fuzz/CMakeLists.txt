# Built only by ./dev fuzz, with clang. They are declared in every build, so that the linter sees them.
add_library(fuzz_harness STATIC EXCLUDE_FROM_ALL trace_harness.cpp)
target_include_directories(fuzz_harness PUBLIC ..)
target_link_libraries(fuzz_harness PUBLIC fabricast_config fabricast_workload)

add_executable(write_seed_corpus EXCLUDE_FROM_ALL write_seed_corpus.cpp)
target_include_directories(write_seed_corpus PRIVATE ..)
target_link_libraries(write_seed_corpus PRIVATE fabricast_base SQLite3::SQLite3)

add_custom_target(fuzzers DEPENDS write_seed_corpus)
foreach(reader kineto_trace nsight_export chakra_trace aicb_workload benchmark_log diagnostic_inputs qos_config)
  add_executable(${reader}_fuzzer EXCLUDE_FROM_ALL ${reader}_fuzzer.cpp)
  target_link_libraries(${reader}_fuzzer PRIVATE fuzz_harness)
  target_link_options(${reader}_fuzzer PRIVATE -fsanitize=fuzzer)
  add_dependencies(fuzzers ${reader}_fuzzer)
endforeach()
target_link_libraries(qos_config_fuzzer PRIVATE fabricast_report)
