# Stops with one message if CMake or the compiler is too old. The top-level CMakeLists.txt includes it before and
# after project(), and ./dev runs it as a script, so it must parse in any CMake 3.
function(reject_toolchain cause)
  message(FATAL_ERROR
    " fabricast needs GCC 16 and CMake 4.4, or later, but ${cause}.\n"
    " Install both from conda-forge, without root, then delete the build directory and try again:\n"
    "   micromamba env create --file environment.yml && micromamba activate fabricast\n"
    " If a newer compiler is already installed, name it in CXX. See docs/guides/install.md.")
endfunction()

if(CMAKE_VERSION VERSION_LESS 4.4)
  reject_toolchain("${CMAKE_COMMAND} is version ${CMAKE_VERSION}")
endif()

if(CMAKE_CXX_COMPILER_ID)
  set(gcc "${CMAKE_CXX_COMPILER}")
  if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
    # Clang builds the linter's, the sanitizers' and the fuzzers' trees, on GCC's standard library.
    find_program(FABRICAST_GCC NAMES g++-16 g++ REQUIRED)
    set(gcc "${FABRICAST_GCC}")
  endif()
  execute_process(COMMAND "${gcc}" -dumpfullversion OUTPUT_VARIABLE gcc_version OUTPUT_STRIP_TRAILING_WHITESPACE)
  if(NOT gcc_version VERSION_GREATER_EQUAL 16)
    reject_toolchain("${gcc} is version ${gcc_version}")
  endif()
  if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
    if(CMAKE_CXX_COMPILER_VERSION VERSION_LESS 22)
      reject_toolchain("${CMAKE_CXX_COMPILER} is Clang ${CMAKE_CXX_COMPILER_VERSION}, and GCC 16's library needs 22")
    endif()
    execute_process(COMMAND "${gcc}" -print-libgcc-file-name OUTPUT_VARIABLE libgcc OUTPUT_STRIP_TRAILING_WHITESPACE)
    cmake_path(GET libgcc PARENT_PATH gcc_directory)
    add_compile_options("--gcc-install-dir=${gcc_directory}")
    add_link_options("--gcc-install-dir=${gcc_directory}")
  endif()
endif()
