# One library per layer, each linking only those below it. tools/check-layers holds includes to the same order.
# A unity build compiles a layer as one unit or, with SPLIT, each of its directories as one.
function(add_layer name)
  cmake_parse_arguments(LAYER "SPLIT" "" "ABOVE;USES" ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/main.cpp$")
  list(TRANSFORM LAYER_ABOVE PREPEND fabricast_)
  add_library(fabricast_${name} STATIC ${sources})
  target_include_directories(fabricast_${name} PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}>)
  target_compile_features(fabricast_${name} PUBLIC cxx_std_23)
  set_target_properties(fabricast_${name} PROPERTIES EXPORT_NAME ${name})
  set_property(GLOBAL APPEND PROPERTY FABRICAST_LAYERS fabricast_${name})
  target_link_libraries(fabricast_${name} PUBLIC ${LAYER_ABOVE} PRIVATE ${LAYER_USES})
  if(LAYER_SPLIT)
    set_target_properties(fabricast_${name} PROPERTIES UNITY_BUILD_MODE GROUP)
    foreach(source IN LISTS sources)
      cmake_path(GET source PARENT_PATH directory)
      cmake_path(GET directory FILENAME group)
      set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
    endforeach()
  endif()
  if(name IN_LIST FABRICAST_UNOPTIMISED_LAYERS)
    target_compile_options(fabricast_${name} PRIVATE -O0)
  endif()
endfunction()

add_layer(base)
# Boost.Math is header-only, and conda's libboost-headers has no CMake package.
find_path(BOOST_MATH_INCLUDE_DIR boost/math/tools/roots.hpp REQUIRED)
target_include_directories(fabricast_base SYSTEM PRIVATE ${BOOST_MATH_INCLUDE_DIR})
target_link_libraries(fabricast_base PUBLIC absl::flat_hash_map absl::flat_hash_set absl::inlined_vector absl::strings)

file(GLOB_RECURSE model_files CONFIGURE_DEPENDS *pp ${PROJECT_SOURCE_DIR}/include/*pp ${PROJECT_SOURCE_DIR}/catalog/*.toml)
set(write_model_digest ${PROJECT_SOURCE_DIR}/cmake/write_model_digest.cmake)
add_custom_command(
  OUTPUT version.cpp
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DVERSION=${PROJECT_VERSION} -DOUTPUT=version.cpp -P
          ${write_model_digest}
  DEPENDS ${model_files} ${write_model_digest}
  COMMENT "Computing the model digest"
  VERBATIM)
# A library of its own, as every edit changes it and only the programs that use it should relink.
add_library(fabricast_version STATIC version.cpp)
target_include_directories(fabricast_version PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
set_target_properties(fabricast_version PROPERTIES EXPORT_NAME version UNITY_BUILD OFF)
set_property(GLOBAL APPEND PROPERTY FABRICAST_LAYERS fabricast_version)

add_layer(scenario ABOVE base)
add_layer(network ABOVE scenario)
add_layer(workload ABOVE network)
add_layer(economics ABOVE network)
add_layer(engine ABOVE workload USES Threads::Threads)
add_layer(design ABOVE engine economics)

add_layer(formats SPLIT ABOVE design USES tomlplusplus::tomlplusplus nlohmann_json::nlohmann_json simdjson::simdjson
          SQLite3::SQLite3 TBB::tbb ZLIB::ZLIB Iconv::Iconv ${YAML_LIBRARY} ${PCAP_LIBRARY})
if(PROTOZERO_HEADERS)
  target_include_directories(fabricast_formats SYSTEM PRIVATE ${PROTOZERO_HEADERS})
endif()

add_layer(config ABOVE formats USES ZLIB::ZLIB)
file(GLOB catalog CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/catalog/*.toml)
set(embed_catalog ${PROJECT_SOURCE_DIR}/cmake/embed_catalog.cmake)
add_custom_command(
  OUTPUT catalog_files.cpp
  COMMAND ${CMAKE_COMMAND} "-DFILES=${catalog}" -DOUTPUT=catalog_files.cpp -P ${embed_catalog}
  DEPENDS ${catalog} ${embed_catalog}
  COMMENT "Embedding the catalog"
  VERBATIM)
target_sources(fabricast_config PRIVATE catalog_files.cpp)
set_source_files_properties(catalog_files.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

add_layer(sim ABOVE config USES TBB::tbb)
add_layer(analysis SPLIT ABOVE sim USES Threads::Threads ${CMAKE_DL_LIBS})
add_layer(report SPLIT ABOVE analysis USES nlohmann_json::nlohmann_json)
# These files hold nothing but #embed, which is an extension before C++26. Each is a unit of its own to bypass ccache.
file(GLOB asset_sources CONFIGURE_DEPENDS report/*/assets.cpp)
set_source_files_properties(
  ${asset_sources} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
                              COMPILE_OPTIONS $<IF:$<CXX_COMPILER_ID:Clang>,-Wno-c23-extensions,-Wno-c++26-extensions>)
add_layer(api ABOVE report USES fabricast_version)
target_include_directories(fabricast_api PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
add_layer(cli ABOVE api USES fabricast_version CLI11::CLI11)

add_executable(fabricast cli/main.cpp)
target_link_libraries(fabricast PRIVATE fabricast_cli)
set_target_properties(fabricast PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# Loaded only under mpirun or srun; analysis/sweep/mpi_communicator.cpp says where it is looked for.
if(FABRICAST_MPI AND MPI_CXX_FOUND)
  add_library(fabricast_mpi MODULE mpi/mpi_world_communicator.cpp)
  target_include_directories(fabricast_mpi PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(fabricast_mpi PRIVATE MPI::MPI_CXX)
  set_target_properties(fabricast_mpi PROPERTIES PREFIX "" OUTPUT_NAME fabricast-mpi LIBRARY_OUTPUT_DIRECTORY
                                                 ${PROJECT_BINARY_DIR})
  add_dependencies(fabricast fabricast_mpi)
endif()

if(FABRICAST_PYTHON)
  find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
  find_package(pybind11 CONFIG REQUIRED)
  pybind11_add_module(fabricast_python NO_EXTRAS python/keywords.cpp python/module.cpp python/requests.cpp)
  target_link_libraries(fabricast_python PRIVATE fabricast_cli)
  # The layers' symbols must not meet those of other modules in the interpreter.
  target_link_options(fabricast_python PRIVATE LINKER:--exclude-libs,ALL)
  set_target_properties(fabricast_python PROPERTIES OUTPUT_NAME _core EXCLUDE_FROM_ALL $<NOT:$<BOOL:${SKBUILD}>>)
endif()
