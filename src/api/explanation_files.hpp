// Opens and writes the Perfetto trace, HTML page and CSV tables of `simulate`.
#pragma once

#include <fabricast/simulate.hpp>

#include <string>
#include <vector>

#include "api/output_files.hpp"

namespace fabricast::api {

class ExplanationFiles {
 public:
  /// Opens the output files specified in `request`.
  ExplanationFiles(const SimulateRequest& request, OutputFiles& outputs);

  /// Returns the option placeholder of the first requested file, or an empty string if no file is requested.
  std::string get_first_option_placeholder() const {
    return requested_files_.empty() ? "" : requested_files_.front().option_placeholder;
  }
  /// Writes the requested files. Adds a warning to `result` if the flow table is truncated.
  void write_files(SimulateResult& result);

 private:
  using Formatter = std::string (*)(const SimulateResult&);
  struct RequestedFile {
    std::string option_placeholder;
    formats::OutputFile* file;
    Formatter formatter;
  };

  std::vector<RequestedFile> requested_files_;
  bool writes_csv_;
};

}  // namespace fabricast::api
