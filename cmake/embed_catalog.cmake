# Writes OUTPUT, a C++ file that holds the text of FILES. Run by src/CMakeLists.txt with `cmake -P`.
set(entries "")
set(published "")
set(diagnosis "")
foreach(path IN LISTS FILES)
  file(READ "${path}" text)
  cmake_path(GET path FILENAME name)
  set(list entries)
  if(name MATCHES "^published-")
    set(list published)
  elseif(name STREQUAL "diagnosis.toml")
    set(list diagnosis)
  endif()
  string(APPEND ${list} "      {\"catalog/${name}\", R\"catalog_file(${text})catalog_file\"},\n")
endforeach()

file(WRITE "${OUTPUT}" "// Generated from catalog/ by cmake/embed_catalog.cmake.
#include \"config/catalog_files.hpp\"

namespace fabricast::config {

std::vector<CatalogFile> get_catalog_files() {
  return {
${entries}  };
}

std::vector<CatalogFile> get_published_files() {
  return {
${published}  };
}

CatalogFile get_diagnosis_file() {
  return std::vector<CatalogFile>{
${diagnosis}  }.front();
}

}  // namespace fabricast::config
")
