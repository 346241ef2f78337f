// Options of `design` and `show` for exporting a topology in another tool's format.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace fabricast::api {

struct NetworkExport {
  std::optional<std::filesystem::path> file;
  /// "ibnetdiscover", "slurm", "htsim" or "graphviz". Empty selects the format by the extension of `file`.
  std::string format;
};

}  // namespace fabricast::api
