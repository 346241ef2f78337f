include(cmake/require_toolchain.cmake) # first, as it says how to get a newer CMake
cmake_minimum_required(VERSION 4.4)
project(fabricast VERSION 0.2.0 LANGUAGES CXX
        DESCRIPTION "Simulates GPU workloads on network fabrics, prices each, and says which to buy")
include(cmake/require_toolchain.cmake) # now that the compiler is known

option(FABRICAST_TESTS "Build the tests" ON)
option(FABRICAST_THREADS_TEST "Add threads_test: the packet engine's threaded tests alone" OFF)
option(FABRICAST_BENCHMARKS "Build the comparison with SimGrid" OFF)
option(FABRICAST_MPI "Let sweeps use MPI, if it is found" ON)
option(FABRICAST_PYTHON "Add the target fabricast_python; pip sets this" OFF)
option(FABRICAST_WERROR "Treat compiler warnings as errors" OFF)
set(FABRICAST_UNOPTIMISED_LAYERS "" CACHE STRING "Layers that take longer to optimise than to test")

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
include(GNUInstallDirs)
# Libraries outside the system's folders, as in a conda environment, are still found after installing.
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG -fno-semantic-interposition")

# No object holds the checkout's path, so pip's builds, even of a fresh clone, take theirs from ccache.
add_compile_options(-fmacro-prefix-map=${PROJECT_SOURCE_DIR}/=)
find_program(CCACHE ccache)
if(CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CMAKE_COMMAND} -E env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} ${CCACHE})
endif()

# No fused multiply-add, so that results are the same bytes on every processor.
add_compile_options(-ffp-contract=off -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wno-sign-conversion
                    -Wno-missing-field-initializers $<$<BOOL:${FABRICAST_WERROR}>:-Werror>)

# Conda's compiler has a C library of its own, whose headers do not mix with the system's.
if(DEFINED ENV{CONDA_BUILD_SYSROOT})
  list(APPEND CMAKE_IGNORE_PATH /usr/include)
endif()
find_package(absl REQUIRED)
find_package(CLI11 REQUIRED)
find_package(Iconv REQUIRED) # part of the C library, except under conda
find_package(nlohmann_json REQUIRED)
find_package(simdjson REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(TBB REQUIRED)
find_package(Threads REQUIRED)
find_package(tomlplusplus REQUIRED)
find_package(ZLIB REQUIRED)
find_path(PROTOZERO_HEADERS protozero/pbf_reader.hpp)
if(NOT PROTOZERO_HEADERS)
  message(WARNING "protozero was not found, so this build will refuse Chakra's traces")
endif()
find_library(PCAP_LIBRARY pcap REQUIRED)
find_library(YAML_LIBRARY yaml REQUIRED)
if(FABRICAST_MPI)
  set(MPI_CXX_SKIP_MPICXX ON)
  find_package(MPI COMPONENTS CXX)
endif()

add_subdirectory(src)
include(cmake/packages.cmake)
if(FABRICAST_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(FABRICAST_BENCHMARKS)
  add_subdirectory(benchmarks)
endif()
