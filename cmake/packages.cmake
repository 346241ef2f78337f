# What `cmake --install`, CPack and pip put where. docs/guides/install.md is the user's side of it.

# The module's place beside bin/ is fixed, as src/analysis/sweep/mpi_communicator.cpp looks there.
set(program_directory bin)
set(module_directory lib/fabricast)
if(SKBUILD)
  set(program_directory ${SKBUILD_SCRIPTS_DIR})
  set(module_directory ${SKBUILD_DATA_DIR}/${module_directory})
  install(TARGETS fabricast_python DESTINATION fabricast)
endif()
install(TARGETS fabricast DESTINATION ${program_directory} COMPONENT program)
if(TARGET fabricast_mpi)
  install(TARGETS fabricast_mpi DESTINATION ${module_directory} COMPONENT mpi)
endif()
if(SKBUILD)
  return()
endif()

# Debian 12 has no package of GCC 16's C++ runtime, so an installed program carries the one that it was built with.
foreach(library libstdc++.so.6 libgcc_s.so.1)
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=${library} OUTPUT_VARIABLE library_path
                  OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  file(REAL_PATH "${library_path}" library_path)
  install(FILES "${library_path}" DESTINATION ${module_directory} RENAME ${library} COMPONENT program)
  install(CODE "if(CMAKE_INSTALL_DO_STRIP)
    execute_process(COMMAND \"${CMAKE_STRIP}\" --strip-unneeded
                    \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/${module_directory}/${library}\")
  endif()" COMPONENT program)
endforeach()
set_property(TARGET fabricast PROPERTY INSTALL_RPATH $ORIGIN/../${module_directory})
if(TARGET fabricast_mpi)
  set_property(TARGET fabricast_mpi PROPERTY INSTALL_RPATH $ORIGIN)
endif()

install(DIRECTORY docs examples schemas DESTINATION ${CMAKE_INSTALL_DOCDIR} COMPONENT program)
install(FILES README.md CHANGELOG.md DESTINATION ${CMAKE_INSTALL_DOCDIR} COMPONENT program)

# For C++: find_package(fabricast), and the target fabricast::fabricast.
include(CMakePackageConfigHelpers)
get_property(layers GLOBAL PROPERTY FABRICAST_LAYERS)
add_library(fabricast_all INTERFACE)
target_link_libraries(fabricast_all INTERFACE fabricast_cli)
set_target_properties(fabricast_all PROPERTIES EXPORT_NAME fabricast)
set(layer_header_directory ${CMAKE_INSTALL_INCLUDEDIR}/fabricast/layers)
set(package_directory ${CMAKE_INSTALL_LIBDIR}/cmake/fabricast)
install(TARGETS ${layers} fabricast_all EXPORT fabricast-targets ARCHIVE COMPONENT development
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR} ${layer_header_directory})
install(DIRECTORY include/ TYPE INCLUDE COMPONENT development)
# Requests and results hold the structs of the layers below report/.
install(DIRECTORY src/ DESTINATION ${layer_header_directory} COMPONENT development FILES_MATCHING PATTERN *.hpp
        REGEX "/src/(api|cli|mpi|python|report)$" EXCLUDE)
install(EXPORT fabricast-targets NAMESPACE fabricast:: DESTINATION ${package_directory} COMPONENT development)
write_basic_package_version_file(fabricast-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/fabricast-config.cmake ${PROJECT_BINARY_DIR}/fabricast-config-version.cmake
        DESTINATION ${package_directory} COMPONENT development)

# Two Debian packages, so that only those who want MPI get its libraries.
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The fabricast project")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_COMPONENTS_ALL program)
set(CPACK_DEBIAN_PROGRAM_PACKAGE_NAME fabricast)
set(CPACK_DEBIAN_PROGRAM_DESCRIPTION "The command, with its manual and examples.")
if(TARGET fabricast_mpi)
  list(APPEND CPACK_COMPONENTS_ALL mpi)
  set(CPACK_DEBIAN_PROGRAM_PACKAGE_SUGGESTS fabricast-mpi)
  set(CPACK_DEBIAN_MPI_PACKAGE_DEPENDS "fabricast (= ${PROJECT_VERSION})")
  set(CPACK_DEBIAN_MPI_DESCRIPTION "The module that spreads a sweep over MPI ranks.")
endif()
include(CPack)
