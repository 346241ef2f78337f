find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
include(GoogleTest)
# RapidCheck's templates use std::aligned_storage, which C++23 deprecates; only Clang reports that in a system header.
target_compile_options(rapidcheck INTERFACE $<$<CXX_COMPILER_ID:Clang>:-Wno-deprecated-declarations>)

# One test program per layer, from the folder of the same name.
file(GLOB folders CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *)
get_property(layers GLOBAL PROPERTY FABRICAST_LAYERS)
foreach(layer IN LISTS folders)
  if(NOT fabricast_${layer} IN_LIST layers)
    continue()
  endif()
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${layer}/*.cpp)
  add_executable(${layer}_test ${sources})
  target_include_directories(${layer}_test PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_compile_definitions(${layer}_test PRIVATE FABRICAST_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  target_compile_options(${layer}_test PRIVATE -O0) # compiles three times faster
  target_link_libraries(${layer}_test PRIVATE fabricast_${layer} GTest::gmock_main rapidcheck)
  if(layer MATCHES "^(design|formats)$")
    target_link_libraries(${layer}_test PRIVATE fabricast_analysis) # these tests load and simulate whole scenarios
  endif()
  if(layer STREQUAL "analysis")
    target_link_libraries(${layer}_test PRIVATE fabricast_report nlohmann_json::nlohmann_json) # to check each audit fix
  endif()
  gtest_discover_tests(${layer}_test DISCOVERY_MODE PRE_TEST PROPERTIES ENVIRONMENT "RC_PARAMS=seed=1")
endforeach()

if(FABRICAST_THREADS_TEST)
  add_executable(threads_test engine/packet_threads_test.cpp)
  target_include_directories(threads_test PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_compile_options(threads_test PRIVATE -O0)
  target_link_libraries(threads_test PRIVATE fabricast_engine GTest::gmock_main)
endif()

add_subdirectory(fuzz)

add_test(NAME Dev.InstallsOrNamesWhatIsMissing COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/dev_test.sh ${PROJECT_SOURCE_DIR}/dev)

add_test(NAME Docs.LinksResolve COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/docs/check_links.py)

# One test for each page that holds commands. They are too slow for the sanitizers' builds.
if(CMAKE_BUILD_TYPE STREQUAL Release)
  file(GLOB_RECURSE pages CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/docs/*.md
       ${PROJECT_SOURCE_DIR}/examples/*.toml)
  foreach(page README.md ${pages})
    file(STRINGS ${PROJECT_SOURCE_DIR}/${page} commands REGEX "^(\\./dev run |\\$ fabricast |#   fabricast |```text)")
    if(commands)
      add_test(NAME Documented.${page} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/docs/run_commands.py
                                               $<TARGET_FILE:fabricast> ${PROJECT_SOURCE_DIR}/${page})
    endif()
  endforeach()
endif()

# Debian's interpreter, as the validator is the package python3-jsonschema.
if(CMAKE_BUILD_TYPE STREQUAL Release)
  add_test(NAME Schemas.MatchOutputsAndScenarios
           COMMAND /usr/bin/python3 ${CMAKE_CURRENT_SOURCE_DIR}/schemas/check_schemas.py $<TARGET_FILE:fabricast>)
endif()

# Open MPI leaks by design, so the sanitizers' builds leave this out.
if(CMAKE_BUILD_TYPE STREQUAL Release AND TARGET fabricast_mpi)
  add_test(NAME Sweep.SurvivesAKillAndSpreadsOverRanks
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/sweep_processes_test.sh $<TARGET_FILE:fabricast>)
endif()
