#pragma once

#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>

#include "base/strings.hpp"
#include "cli/cli.hpp"

namespace fabricast::cli {

struct CliResult {
  int exit_status = 0;
  std::string out;
  std::string err;
};

inline CliResult run_command_line(const std::string& line) {
  std::filesystem::current_path(FABRICAST_SOURCE_DIR);
  std::ostringstream out;
  std::ostringstream err;
  const int status = run_cli(split_trimmed(line, ' '), {out, err});
  return {status, out.str(), err.str()};
}

inline std::string read_file_text(const std::filesystem::path& path) {
  std::ostringstream text;
  text << std::ifstream(std::filesystem::path(FABRICAST_SOURCE_DIR) / path).rdbuf();
  return text.str();
}

}  // namespace fabricast::cli
